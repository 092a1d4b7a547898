"""What happens to a cluster. Each chapter begins and ends with it whole, so any order will do."""

from tests.support.autoscaling import autoscaled
from tests.support.waiting import until

EVERYWHERE = ("memory", "local", "lab")
CHAPTERS = {}
BOOKENDS = ("create", "add-node", "notify", "delete")
LEFT_OUT = {
    "resolve-drift": "Only a hosted cluster drifts, and no round runs on a cloud's double.",
    "vacate-node": "Only a hosted cluster has it, and no round runs on a cloud's double.",
    "settle": "Only a restore of Boatyard itself starts it, which tests/own_state runs.",
}


def covers(*workflows, on=EVERYWHERE):
    """A round fails unless Temporal shows that these ran."""

    def register(chapter):
        chapter.workflows, chapter.grounds = workflows, on
        CHAPTERS[chapter.__name__] = chapter
        return chapter

    return register


def create(lane):
    lane.spec["notifications"] = [{"credential": "chat"}]
    lane.apply("create", 16, gentle=False)
    lane.ground.move_in()


def delete(lane):
    lane.do("delete", 5, gentle=False)


@covers("apply")
def label(lane):
    lane.pool["labels"] = {"tier": "web"}
    lane.apply("apply", 2)


@covers("apply", "reconfigure-node", on=["memory"])
def reconfigure(lane):
    lane.pool["config"] = {"kubelet": "new"}
    lane.apply("apply", 8)


@covers("scale", "remove-node")
def scale(lane):
    for count in (3, 2):
        lane.do("scale", 4, pool="workers", count=count)
        assert len(lane.workers()) == count


@covers("autoscale", "sweep", on=["memory"])
def autoscale(lane):
    cluster = lane.ground.cluster
    autoscaled(cluster, 2, 3)
    lane.apply("apply", 1)
    pods = [{"name": f"web{number}", "cpu": 3} for number in range(3)]
    for wishes, count in ((pods, 3), ([], 2)):
        lane.await_one("autoscale", 4, lambda _, wishes=wishes: cluster.wish_for(*wishes))
        assert len(lane.workers()) == count
    del lane.pool["autoscaling"], lane.spec["autoscaler"]
    lane.apply("apply", 1)


def upgrade(lane):
    lane.do("upgrade", 24, to=lane.ground.versions[1])
    lane.runs(lane.ground.versions[1])


@covers("upgrade", "upgrade-node", "rollback", "rollout")
def roll_back_and_out(lane):
    old, new = lane.ground.versions
    upgrade(lane)
    lane.ground.write("since-the-upgrade")
    lane.do("rollback", 12, gentle=False)
    lane.runs(old)
    assert not lane.ground.has("since-the-upgrade")
    spec = {"to": new, "selector": f"name={lane.name}", "soak": "1s"}
    header = {"apiVersion": "boatyard/v1", "kind": "Rollout", "metadata": {"name": lane.name}}

    def roll_out(key):
        started = lane.client.start_rollout(header | {"spec": spec}, key=key)
        lane.client.wait_rollout(started, timeout=lane.patience)

    lane.await_one("upgrade", 16, roll_out)
    lane.runs(new)


@covers("roll", "remove-node")
def replace(lane):
    before = lane.workers()
    lane.do("roll", 16, pool="workers", replace=True)
    assert not set(before) & set(lane.workers())


@covers("roll", "remove-node", on=["memory"])
def replace_control_plane(lane):
    before = lane.nodes("control")
    lane.do("roll", 24, pool="control", replace=True)
    assert not set(before) & set(lane.nodes("control"))


@covers("roll", "patch-node")
def patch(lane):
    lane.do("roll", 8, pool="workers", reboot=True)


@covers("drain", "uncordon")
def drain(lane):
    node = lane.any_worker()
    lane.do("drain", 2, nodes=[node])
    assert lane.ground.nodes()[node][1]
    lane.do("uncordon", 1, node=node)


@covers("drain", "drain-node", "uncordon", on=["memory"])
def drain_several(lane):
    lane.do("drain", 4, gentle=False, nodes=lane.workers())
    for node in lane.workers():
        lane.do("uncordon", 1, gentle=False, node=node)


@covers("power", "remediate", "repair-node")
def break_and_repair(lane):
    node = lane.any_worker()
    lane.do("power", 1, gentle=False, node=node, action="stop")

    def is_down():
        return not next(n.ready for n in lane.client.status(lane.name).nodes if n.name == node)

    until(is_down, f"{node} to show as down", lane.patience)
    lane.do("remediate", 3, gentle=False)
    assert node in lane.workers(), "a machine that only needed power was replaced"


@covers("remove-machine")
def remove_machine(lane):
    lane.do("scale", 4, pool="workers", count=3)
    node = lane.any_worker()
    lane.do("remove-machine", 4, node=node)
    assert node not in lane.workers()
    lane.do("scale", 1, pool="workers", count=2)


@covers("snapshot", "verify-snapshot", "restore")
def restore(lane):
    _snapshot(lane, "good")
    lane.do("verify-snapshot", 1, snapshot="good")
    lane.do("restore", 3, gentle=False, snapshot="good")
    _is_back_at(lane, "good")


@covers("snapshot", "power", "recover", on=["memory", "local"])
def recover(lane):
    _snapshot(lane, "last")
    lost = lane.nodes("control")
    for node in lost:
        lane.do("power", 1, gentle=False, node=node, action="stop")
    lane.do("recover", 10, gentle=False, snapshot="last")
    _is_back_at(lane, "last")
    assert not set(lost) & set(lane.nodes("control"))


@covers("rotate-certificates", "certify-node")
def rotate_certificates(lane):
    lane.do("rotate-certificates", 6)


@covers("rotate-encryption-key", "rekey-node")
def rotate_encryption_key(lane):
    lane.do("rotate-encryption-key", 12)


@covers("defragment", "defragment-node")
def defragment(lane):
    lane.do("defragment", 3)


@covers("sync-addons", on=["local"])
def sync_addons(lane):
    lane.ground.cluster.kubectl("delete", "deployment", "extra")
    lane.do("sync-addons", 2)
    assert "extra" in lane.ground.cluster.names("deployments")


def _snapshot(lane, name):
    lane.ground.write(f"before-{name}")
    lane.do("snapshot", 1, name=name)
    lane.ground.write(f"after-{name}")


def _is_back_at(lane, name):
    lane.ground.move_in()
    assert lane.ground.has(f"before-{name}")
    assert not lane.ground.has(f"after-{name}")


def chapters_on(ground):
    return [chapter for chapter in CHAPTERS.values() if ground in chapter.grounds]
