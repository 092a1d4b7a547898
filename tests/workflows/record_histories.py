"""Records the histories of this version. Those of released versions stay as they are."""

import asyncio
import contextlib
import gzip
import json
import tempfile
from collections import Counter
from pathlib import Path

from boatyard import __version__
from tests.clouds.eks.double import Double
from tests.clouds.eks.private import Private
from tests.clouds.support import (
    BUDGETS,
    backing_in,
    created,
    guard_every_node,
    guard_waived,
    start_apply,
)
from tests.scale.fleet import crowded
from tests.support.addons import apply, blueprint
from tests.support.approvals import approve, at_rule, set_rule, start
from tests.support.autoscaling import autoscaled, ended
from tests.support.foreground import short_history_yard
from tests.support.healing import healing, repair
from tests.support.histories import histories
from tests.support.isolation import isolate
from tests.support.local import LocalCluster, deployment
from tests.support.memory import MemoryCluster, lend_hosts
from tests.support.receiver import SECRET, Receiver, store_credential
from tests.support.rollouts import Rollout, fleet_of, switch
from tests.support.settling import settle_a_surge
from tests.support.sites import Site
from tests.support.teams import Team
from tests.support.waiting import until
from tests.support.yard import Yard

HISTORIES = Path(__file__).with_name("histories")
OF_THIS_MACHINE = ("identity", "workerIdentity", "stackTrace")


def run_every_workflow(yard):
    cluster = MemoryCluster(yard, "demo", workers=2, remediation={"restartTimeout": "3s"})
    cluster.apply()
    cluster.run("snapshot create", "--name", "good")
    cluster.run("snapshot verify", "good")
    for upkeep in ("rotate certificates", "rotate encryption-key", "defragment"):
        cluster.run(upkeep)

    held = f"drain {cluster.worker(1)}"
    upgrade = cluster.start_held(held, "upgrade", "--to", "1.33.2")
    yard.waits_for(upgrade, held)
    cluster.run("cancel")
    cluster.run("upgrade", "--to", "1.33.2", "--drain-timeout", "3s", status=1)
    cluster.world.clear(held)
    yard.wait(cluster.start("upgrade", "--to", "1.33.2", "--approval", "plan"), "awaiting-approval")
    cluster.run("reject")

    upgrade = cluster.start("upgrade", "--to", "1.33.2", "--approval", "canary")
    yard.wait(upgrade, "awaiting-approval")
    cluster.run("pause")
    cluster.run("approve")
    cluster.world.set_machine(cluster.worker(2), kubelet=False, hopeless=True)
    cluster.run("resume")
    yard.waits_for(upgrade, "a check to pass")
    cluster.run("remediate")
    yard.wait(upgrade, "succeeded")

    cluster.run("machine reboot", cluster.worker(1), "--yes")
    drain = cluster.start_held(held, "drain", cluster.worker(1))
    yard.waits_for(cluster.start("uncordon", cluster.worker(1), "--queue"), drain["workflowId"])
    cluster.world.clear(held)
    cluster.run("scale", "workers", 1, "--yes", "--queue")
    cluster.spec["version"], cluster.spec["pools"][1]["labels"] = "1.34", {"tier": "web"}
    cluster.apply()
    cluster.run("restore", "good", "--yes")
    cluster.run("restore", "good", "--with-config", "--yes")
    cluster.run("machine stop", cluster.control(1), "--yes")
    cluster.run("recover", "good", "--yes")
    for snapshot in cluster.json("snapshot list"):
        cluster.run("snapshot delete", snapshot["name"], "--yes")
    cluster.run("delete", "--yes")

    rolled = MemoryCluster(yard, "rolled", workers=1)
    rolled.spec["provider"] = "memory-eager"
    rolled.apply()
    rolled.run("roll", "--replace", "--yes")


def leave_workflows_open(yard):
    """As they are when a new version is installed: paused, at a gate, queued or at work."""
    parked = MemoryCluster(yard, "parked", workers=0).set_up()
    yard.wait(parked.start("upgrade", "--to", "1.34", "--approval", "batch"), "awaiting-approval")
    parked.run("pause")

    for name, first, *flags in (
        ("upgrade", 1, "--to", "1.33.2"),
        ("roll", 1, "--reboot"),
        ("scale", 2, "workers", 0),
    ):
        cluster = MemoryCluster(yard, f"paused-{name}", workers=2).set_up()
        operation = cluster.start_held(held := f"drain {cluster.worker(first)}", name, *flags)
        cluster.run("pause")
        cluster.world.clear(held)
        yard.wait(operation, "paused")

    busy = MemoryCluster(yard, "busy", workers=1).set_up()
    upgrade = busy.start_held(f"drain {busy.worker(1)}", "upgrade", "--to", "1.33.2")
    yard.waits_for(busy.start("drain", busy.worker(1), "--queue"), upgrade["workflowId"])

    fleet_of(yard, "moored", 2)
    flags = ("--to=1.33.2", "--selector=fleet=moored", "--approval=canary", "--soak=1s")
    rollout = Rollout.start(yard, "winter", *flags)
    rollout.wait("awaiting-approval")
    rollout.run("pause")
    rollout.run("approve")
    rollout.wait("paused")


def run_guarded_workflows(yard):
    with Receiver() as receiver:
        store_credential(yard, "chat", "webhook", url=f"{receiver.url}/chat", secret=SECRET)
        call = {"url": f"{receiver.url}/hook"}
        cluster = MemoryCluster(yard, "guarded", workers=2)
        cluster.apply()
        cluster.spec |= {
            "upgrade": {"soak": "1s", "gates": [{"name": "site", "http": call}]},
            "hooks": [
                {"name": when, "when": when, "http": call}
                for when in ("before-operation", "before-drain", "after-node-upgrade")
            ],
            "notifications": [{"credential": "chat"}],
        }
        cluster.apply()
        cluster.run("upgrade", "--to", "1.34", "--yes")
        cluster.run("rollback", "--yes")
        cluster.run("roll", "--reboot", "--pool", "workers", "--yes")
        cluster.run("drain", cluster.worker(1), cluster.worker(2), "--yes")
        until(lambda: receiver.at("/chat"), "a notification")


def run_ruled_workflows(yard):
    team = Team(yard)
    cluster = team.create(workers=1)
    set_rule(team, approvals=2, otherThanRequester=True)
    upgrade = at_rule(yard, start(team.operator, cluster, "upgrade", to="1.34"))
    yard.signal(upgrade, "approve")
    yard.signal(upgrade, "hurry")
    approve(team.approver, cluster)
    yard.wait(upgrade, holds=lambda seen: len(seen["ignoredSignals"]) == 2)
    approve(team.admin, cluster)
    yard.wait(upgrade, "succeeded")
    delete = at_rule(yard, start(team.operator, cluster, "delete"))
    approve(team.admin, cluster, override=True, reason="an emergency")
    yard.wait(delete, "succeeded")


def run_workflows_on_lent_hosts(yard):
    policy = {"remediation": {"restartTimeout": "3s"}}
    cluster = lend_hosts(MemoryCluster(yard, "lent", control=3, workers=2, **policy))
    cluster.world.inject(f"start {cluster.worker(1)}", "fail")
    cluster.apply(status=1)
    cluster.world.clear(f"start {cluster.worker(1)}")
    cluster.apply()
    cluster.spec["pools"][1]["config"] = {"kubelet": "new"}
    cluster.apply()
    cluster.world.set_machine(cluster.control(1), ailing=True)
    cluster.world.set_machine(cluster.worker(1), kubelet=False, hopeless=True)
    cluster.world.set_machine(cluster.worker(2), unplugged=True)
    repair = yard.wait(cluster.start("remediate"), "awaiting-approval")
    cluster.run("approve")
    yard.wait(repair, "succeeded")
    cluster.run("machine remove", cluster.control(2), "--yes")
    cluster.run("delete", "--yes")


def run_workflows_through_a_site(yard):
    site = Site(yard)
    cluster = MemoryCluster(yard, "remote", workers=1, site=site.name)
    create = yard.waits_for(start_apply(cluster), "its site")
    cluster.run("pause")
    yard.wait(create, "paused")
    cluster.run("resume")
    with site.agent():
        yard.wait(create, "succeeded")
        drain = cluster.start_held(f"drain {cluster.worker(1)}", "drain", cluster.worker(1))
    yard.waits_for(drain, "its site")
    cluster.run("cancel")


def run_bootstrap_workflows(yard, cloud):
    with Private(yard, cloud) as private:
        cloud.fail_next("add-pool", "No capacity")
        create = private.start()
        private.boot()
        yard.wait(create, "failed")
        create = private.start()
        private.boot(2)
        private.run_pod()
        yard.wait(create, "succeeded")
        private.cluster.run("delete", "--yes")


async def run_a_create_in_the_line(yard):
    async with crowded(yard, MemoryCluster(yard, "ahead", workers=0).set_up().name):
        MemoryCluster(yard, "behind", workers=0).set_up()


def run_automatic_repair(yard):
    cluster = MemoryCluster(yard, "watched", workers=1, **healing("ask"))
    cluster.apply()
    cluster.world.set_machine(cluster.worker(1), kubelet=False)
    question = repair(cluster, 1, "awaiting-approval")
    cluster.run("approve")
    yard.wait(question, "succeeded")
    cluster.run("delete", "--yes")


def run_autoscaling_workflows(yard):
    cluster = autoscaled(MemoryCluster(yard, "elastic", workers=0), 0, 2)
    cluster.apply()
    cluster.world.inject(f"start {cluster.worker(1)}", "fail")
    cluster.wish_for({"name": "web", "cpu": 3})
    ended(cluster, "failed", "succeeded")
    cluster.wish_for()
    ended(cluster, "failed", "succeeded", "succeeded")
    cluster.run("delete", "--yes")


def run_rollout(yard):
    first, second, absent = fleet_of(yard, "flotilla", 3)
    switch(absent, on=False)
    first.world.inject("converge", "fail")
    flags = ("--to=1.33.2", "--selector=fleet=flotilla", "--approval=canary", "--soak=1s")
    rollout = Rollout.start(yard, "spring", *flags)
    rollout.wait("stopped")
    first.world.clear("converge")
    rollout.run("retry")
    rollout.wait("awaiting-approval")
    for signal in ("pause", "approve", "resume"):
        rollout.run(signal)
    rollout.wait("catching-up")
    rollout.run("skip", absent.name)
    rollout.wait("succeeded")

    second.world.inject("drain", "hold")
    flags = ("--to=1.34", "--selector=fleet=flotilla", f"--canary={second.name}")
    rollout = Rollout.start(yard, "autumn", *flags)
    until(lambda: second.world.calls("held"), "the drain")
    rollout.run("cancel")


def run_addon_workflows(yard):
    sound = {"name": "web", "manifests": [deployment("web", 1)]}
    stuck = {"name": "stuck", "manifests": [deployment("stuck", 1, node="none")], "timeout": "3s"}
    apply(yard, blueprint("recorded", 1, sound), blueprint("recorded", 2, stuck))
    cluster = LocalCluster(yard, "dressed", workers=1, blueprint="recorded@1").create()
    cluster.kubectl("delete", "deployment", "web")
    cluster.run("addon sync")
    cluster.spec["blueprint"] = "recorded@2"
    cluster.apply("--yes", status=1)
    cluster.run("addon sync", status=1)
    cluster.run("delete", "--yes")


def addon_histories(folder):
    """They need a `local` cluster, and so an embedded stack."""
    folder.mkdir()
    embedded = Yard(folder)
    try:
        run_addon_workflows(embedded)
        return list(histories(embedded))
    finally:
        embedded.run("down")


@contextlib.contextmanager
def double_in(folder):
    """Its control plane needs a supervisor, and so a stack of its own."""
    folder.mkdir()
    embedded = Yard(folder)
    try:
        with backing_in(embedded) as backing, Double(backing) as cloud:
            yield cloud
    finally:
        embedded.run("down")


def run_hosted_workflows(yard):
    with double_in(yard.folder / "backing") as cloud:
        cluster = created(yard, cloud, pools={"workers": 2}, remediation={"restartTimeout": "1s"})
        lift = guard_every_node(cluster, 2)
        scale = cluster.start("scale", "workers", 1, guard_waived(cluster))
        yard.waits_for(scale, f"{cluster.name}-app")
        lift()
        yard.wait(scale, "succeeded")

        cluster.front.break_node(*cluster.front.nodes)
        until(lambda: cluster.status()["phase"] == "degraded", "the node to fail")
        cluster.run("remediate")
        cloud.publish_image()
        cluster.run("roll")
        cluster.run("upgrade", "--to", cloud.versions[1])
        cluster.run("rollback", "--yes")

        for resolution in ("--revert", "--adopt"):
            cloud.resize_directly(cluster.name, "workers", 2)
            until(lambda: cluster.status()["pools"][0]["ready"] == 2, "the console's node")
            cluster.run("drift", resolution, "--yes")
        # With every node tainted, the budget would never let the last pod go, nor would the
        # pods ever be ready again.
        cluster.front.admin.delete(f"{BUDGETS}/{cluster.name}-app")
        cluster.spec.setdefault("upgrade", {})["waitForWorkloads"] = False
        cluster.pool("workers")["taints"] = [{"key": "dedicated", "effect": "NoExecute"}]
        cluster.apply("--yes")
        cluster.run("delete", "--yes")
        run_bootstrap_workflows(yard, cloud)


def main():
    isolate()
    with tempfile.TemporaryDirectory() as folder, short_history_yard(Path(folder)) as yard:
        run_every_workflow(yard)
        run_guarded_workflows(yard)
        run_ruled_workflows(yard)
        run_workflows_on_lent_hosts(yard)
        run_workflows_through_a_site(yard)
        asyncio.run(run_a_create_in_the_line(yard))
        run_automatic_repair(yard)
        run_autoscaling_workflows(yard)
        run_rollout(yard)
        settle_a_surge(MemoryCluster(yard, "settled", workers=1).set_up())
        run_hosted_workflows(yard)
        leave_workflows_open(yard)
        recorded = [*histories(yard), *addon_histories(yard.folder / "addons")]
    recorded.sort(key=lambda each: each.events[0].event_time.ToNanoseconds())
    target, seen = HISTORIES / __version__, Counter()
    target.mkdir(parents=True, exist_ok=True)
    for old in target.iterdir():
        old.unlink()
    for history in recorded:
        kind = history.events[0].workflow_execution_started_event_attributes.workflow_type.name
        seen[kind] += 1
        # Every sweep is like the first.
        if kind == "sweep" and seen[kind] > 1:
            continue
        events = json.loads(history.to_json(), object_hook=_without_this_machine)
        text = json.dumps({"workflowId": history.workflow_id, **events})
        (target / f"{kind}.{seen[kind]}.json.gz").write_bytes(gzip.compress(text.encode(), mtime=0))


def _without_this_machine(node):
    return {key: value for key, value in node.items() if key not in OF_THIS_MACHINE}


if __name__ == "__main__":
    main()
