"""Releases of K3s from before 1.29, and the early patches of that."""

import json

import pytest

from boatyard.decide.versions import outsider_findings
from boatyard.errors import Refused
from boatyard.model.plan import Action
from boatyard.model.state import Membership, Node
from boatyard.providers.rancher import catalogue, restoring
from boatyard.providers.rancher.config import Source
from boatyard.providers.rancher.flavour import K3S
from boatyard.providers.rancher.k3s import K3sDistribution
from boatyard.rules import provider_rules
from boatyard.spec import SpecError, loads
from boatyard.spec.values import Version
from tests.convert.support import of_text
from tests.decide.world import World
from tests.rancher.releases import publish
from tests.rancher.samples import cluster
from tests.rancher.sandbox import Watcher
from tests.rancher.test_nodes import STARTS, make, without_etcd_or_kubernetes  # noqa: F401

OLD = "1.23.7+k3s1"
LAST = ("1.24.17+k3s1", "1.25.16+k3s4", "1.26.15+k3s1", "1.27.16+k3s1", "1.28.15+k3s1")
IPV6_FIRST = {"podCidr": "fd00:42::/56,10.42.0.0/16", "serviceCidr": "fd00:43::/112,10.43.0.0/16"}
PPROF = {"options": {"enable-pprof": True}}
EMBEDDED = {"options": {"embedded-registry": True}}
RUNTIME = {"options": {"default-runtime": "crun"}}


def k3s(version, **changes):
    return cluster("k3s", version, **changes)


def journey(result):
    """The versions in the plans that create a converted cluster, and that take it to 1.28."""
    (document,), world = loads(result.conversion.text, rules=provider_rules), World()
    world.offered = [Version.parse(each) for each in (document.spec.version, *LAST)]
    created = world.plan("create", document)
    for step in created.steps:
        world.take(step, document)
    assert len(world.live) == sum(pool.count for pool in document.spec.pools)
    upgraded = world.plan("upgrade", document, to="1.28")
    assert not [each for each in created.findings + upgraded.findings if each.blocks]
    steps = [s for s in created.steps + upgraded.steps if s.action in (Action.ADD, Action.UPGRADE)]
    return list(dict.fromkeys(step.version for step in steps))


def test_an_old_cluster_of_ranchers_is_planned_as_it_is_and_then_minor_by_minor():
    result = of_text(f"""
apiVersion: provisioning.cattle.io/v1
kind: Cluster
metadata: {{name: demo}}
spec:
  kubernetesVersion: v{OLD}
  rkeConfig:
    machineGlobalConfig: {{default-runtime: crun, selinux: true}}
""")
    assert result.lost == {"spec.rkeConfig.machineGlobalConfig.default-runtime"}
    assert journey(result) == [OLD, *LAST]


@pytest.mark.parametrize(
    ("version", "changes", "said"),
    [
        ("1.22", {}, "too old. Write 1.23.6 or later"),
        ("1.23.5+k3s1", {}, "too old. Write 1.23.6 or later"),
        ("1.24", EMBEDDED, "no key embedded-registry yet. It came with 1.26.13"),
        ("1.29.0", EMBEDDED, "It came with 1.29.1"),
        ("1.24.3", {"options": {"docker": True}}, "It came with 1.24.4"),
        ("1.26", PPROF, "enable-pprof for workers yet. It came with 1.27.15"),
        ("1.27", {"each": {"workers": {"version": "1.25"}}} | RUNTIME, "K3s 1.25 has no key"),
        ("1.25", {"bySelector": [{"selector": ""} | RUNTIME]}, r"bySelector\[0\].options"),
        ("1.25", {"each": {"workers": {"config": RUNTIME}}}, r"pools\[1\].config.options"),
        ("1.27.6", {"network": IPV6_FIRST}, "IPv6 first yet. It came with 1.27.7"),
        ("1.29", {"dataDir": "/data/cluster"}, "a path that ends in /k3s"),
        ("1.26", {"options": {"flannel-backend": "wireguard"}}, "backend wireguard in 1.26"),
        ("1.27", {"options": {"flannel-backend": "ipsec"}}, "backend ipsec in 1.27"),
        ("1.25", {"uncheckedOptions": {"no-deploy": "traefik"}}, "in 1.25. Use disable"),
        ("1.24", {"uncheckedOptions": {"cluster-secret": "a"}}, "sets this itself"),
        ("1.27", {"each": {"workers": {"version": "1.24"}}}, "up to 2 minors older"),
    ],
)
def test_what_a_release_lacks_is_refused_once(version, changes, said):
    with pytest.raises(SpecError, match=said) as refusal:
        k3s(version, **changes)
    assert len(str(refusal.value).splitlines()) == 1


@pytest.mark.parametrize(
    ("version", "changes"),
    [
        ("1.23", {}),
        ("1.23.6+k3s1", {"options": {"docker": True}, "dataDir": "/data/k3s"}),
        ("1.26", EMBEDDED),
        ("1.27.10+k3s2", EMBEDDED | {"network": IPV6_FIRST}),
        ("1.30.0", EMBEDDED),
        ("1.24", {"each": {"servers": {"config": PPROF}}}),
        ("1.24", {"uncheckedOptions": {"no-deploy": "traefik", "default-runtime": "crun"}}),
        ("1.26", {"options": {"flannel-backend": "ipsec"}}),
        ("1.28", {"each": {"workers": {"version": "1.25"}}}),
    ],
)
def test_what_a_release_has_is_accepted(version, changes):
    assert k3s(version, **changes).spec.version == version


def test_a_setting_cannot_come_with_an_upgrade_through_a_minor_that_lacks_it():
    wanted = k3s("1.28", **RUNTIME)
    (finding,) = K3sDistribution.objections(k3s("1.24"), wanted)
    assert "through K3s 1.25, which has no key default-runtime" in finding.evidence
    assert list(K3sDistribution.objections(k3s("1.25"), wanted)) == []


@pytest.mark.parametrize("skipped", ["servicelb", "traefik, servicelb", ["traefik", "servicelb"]])
@pytest.mark.parametrize("in_pool", [False, True])
def test_no_deploy_can_give_way_to_disable_but_not_just_go(skipped, in_pool):
    own = {"uncheckedOptions": {"no-deploy": skipped}}
    before = k3s("1.24", **({"each": {"servers": {"config": own}}} if in_pool else own))
    assert list(K3sDistribution.objections(before, k3s("1.25", disable=["servicelb"]))) == []
    (finding,) = K3sDistribution.objections(before, k3s("1.25"))
    assert "config.disable cannot change from servicelb to none" in finding.evidence


def test_a_conversion_does_not_drop_an_encrypted_network():
    text = f"""
apiVersion: provisioning.cattle.io/v1
kind: Cluster
metadata: {{name: demo}}
spec:
  kubernetesVersion: v{OLD}
  rkeConfig:
    machineGlobalConfig: {{flannel-backend: wireguard}}
"""
    assert of_text(text).config["options"] == {"flannel-backend": "wireguard"}
    with pytest.raises(SpecError, match="Use wireguard-native"):
        of_text(text, version="1.33")
    unheeded = of_text(text.replace(OLD, "1.33.4+rke2r1"))
    assert unheeded.lost == {"spec.rkeConfig.machineGlobalConfig.flannel-backend"}


@pytest.mark.parametrize(("runs", "target", "blocks"), [(24, 26, 0), (24, 27, 1), (25, 28, 0)])
def test_a_kubelet_from_before_1_25_may_lag_only_two_minors(runs, target, blocks):
    world = World()
    world.reserve("servers-1", k3s(OLD).spec.pools[0], f"1.{runs}.8")
    world.change("servers-1", membership=Membership.JOINED)
    outsider = Node(name="other", uid="1", version=f"1.{runs}.8")
    (finding,) = outsider_findings(Version(1, target, 1), [outsider], world.state.nodes)
    assert finding.blocks == blocks


async def test_only_releases_from_the_oldest_on_are_offered(top):
    for version in ("1.22.17+k3s1", "1.23.5+k3s1", OLD):
        publish(top, "k3s", version)
    assert await catalogue.offered(K3S, Source(folder=str(top)), None) == [Version.parse(OLD)]


async def test_pod_security_is_written_as_the_release_on_the_node_reads_it(make, top):  # noqa: F811
    def api():
        (plugin,) = json.loads(host.at(path).read_text())["plugins"]
        return plugin["configuration"]["apiVersion"].rpartition("/")[2]

    async def snapshot():
        yield b"snapshot"

    for version in (OLD, *LAST[:2]):
        publish(top, "k3s", version)
    changes = {"provider": "k3s", "podSecurity": {"enforce": "baseline"}}
    world = await make("servers-1", version=OLD, **changes)
    host, path = world.hosts["servers-1"], "/etc/rancher/k3s/boatyard/pod-security.yaml"
    for step in restoring.STEPS:
        await world.distribution.restore(world.record, step, snapshot, "token")
    assert (api(), host.calls()[-1]) == ("v1beta1", STARTS("k3s"))
    world.document = world.spec(version="1.25")
    for version, wanted in zip(LAST, ("v1beta1", "v1"), strict=False):
        await world.converge("servers-1", version)
        assert (api(), host.calls()) == (wanted, [STARTS("k3s")])


async def test_the_supervisor_is_not_named_to_a_release_that_would_refuse_it(make, top):  # noqa: F811
    publish(top, "k3s", "1.29.3+k3s1")
    world = await make("servers-1", provider="k3s", version="1.29.3+k3s1")
    host, machine = world.hosts["servers-1"], world.machines["servers-1"]
    upkeep = world.distribution.upkeep(world.record)
    host.calls()
    with pytest.raises(Refused, match=r"only from 1\.29\.4"):
        await upkeep.rotate_certificates(machine, ["etcd", "supervisor"], Watcher())
    assert host.calls() == []
    await upkeep.rotate_certificates(machine, list(upkeep.services), Watcher())
    assert "--service" not in host.calls()[0]
