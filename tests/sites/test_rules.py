"""What a site allows, and what its agents are deployed with."""

import base64
import subprocess
import sys
from datetime import UTC, datetime

import pytest

from boatyard.decide.pods import judge
from boatyard.decide.sites import manifest
from boatyard.decide.sites.allowing import Allowance, Rule
from boatyard.decide.sites.launch import AgentLaunch
from boatyard.errors import BadInput, Refused
from boatyard.model.pods import Fate, Pod
from boatyard.model.sites import SiteRecord, SiteSettings
from boatyard.spec import ClusterSpec, DrainPolicy
from boatyard.transport.sites.dialing import Dialer

TOLERATION = {"key": "system", "operator": "Exists"}
PLACEMENT = {"nodeSelector": {"tier": "system"}, "tolerations": [TOLERATION]}


@pytest.mark.parametrize(
    ("rule", "host", "resolved", "port", "permitted"),
    [
        ("10.0.0.0/24", "10.0.0.5", "10.0.0.5", 22, True),
        ("10.0.0.0/24", "10.0.1.5", "10.0.1.5", 22, False),
        ("10.0.0.0/24", "node1", "10.0.0.5", 22, True),
        ("10.0.0.0/24", "node1", "10.9.0.5", 22, False),
        ("10.0.0.0/24:22", "10.0.0.5", "10.0.0.5", 6443, False),
        (" 10.0.0.5:22 ", "10.0.0.5", "10.0.0.5", 22, True),
        ("fd00::/64", "fd00::5", "fd00::5", 22, True),
        ("[FD00::/64]:443", "fd00::5", "fd00::5", 22, False),
        ("bmc.example.com", "BMC.example.com.", "10.9.0.5", 443, True),
        ("*.example.com:443", "a.b.example.com", "10.9.0.5", 443, True),
        ("*.example.com", "example.com", "10.9.0.5", 443, False),
        ("*.example.com", "badexample.com", "10.9.0.5", 443, False),
        ("*.example.com", "a.example.com", "127.0.0.1", 443, False),
        ("0.0.0.0/0", "127.0.0.1", "127.0.0.1", 22, False),
        ("::/0", "::ffff:127.0.0.1", "::ffff:127.0.0.1", 22, False),
        ("127.0.0.0/8", "localhost", "127.0.0.1", 22, True),
        ("0.0.0.0/0", "0.0.0.0", "0.0.0.0", 22, False),
        ("0.0.0.0/0", "near", "169.254.7.7", 80, False),
    ],
)
def test_what_is_permitted(rule, host, resolved, port, permitted):
    allowance = Allowance([rule])
    assert allowance.permits(host, resolved, port) is permitted
    assert allowance.may_permit(host, port) or not permitted


@pytest.mark.parametrize(
    "text", ["", "*", "10.0.0.0/33", "10.0.0", "a:0", "a:70000", "a:b", "https://a", "a b", "a.*.b"]
)
def test_a_bad_rule_is_named(text):
    with pytest.raises(BadInput, match="is not an address to allow"):
        Rule.parse(text)


@pytest.mark.parametrize(
    ("url", "complaint"),
    [
        ("http://boatyard.example.com", "plain HTTP"),
        ("boatyard.example.com", "not a URL"),
        ("https://ann:pw@example.com", "not a URL"),
        ("https://example.com:http", "not a URL"),
    ],
)
def test_an_agent_dials_only_tls_or_loopback(url, complaint):
    with pytest.raises(BadInput, match=complaint):
        Dialer(url)
    assert Dialer("http://localhost:1") != Dialer("http://example.com", allow_http=True)


def launch(settings=None, **spec):
    given = {"url": "https://api.example.com", "image": "boatyard:1"} | (settings or {})
    site = SiteRecord(uid="1", project="shop", name="lab", settings=SiteSettings(**given))
    return AgentLaunch.of(site, ClusterSpec.model_validate({"provider": "any", **spec}))


def pod_of(workload):
    return workload["spec"]["template"]["spec"]


@pytest.mark.parametrize(
    "spec",
    [
        {"systemComponentsPlacement": PLACEMENT},
        {"config": {"systemComponentsPlacement": PLACEMENT}},
    ],
)
def test_its_pods_follow_the_placement(spec):
    job = manifest.registration_objects(launch(**spec), "1", "token")[-1]
    for workload in (manifest.deployment(launch(**spec), "1"), job):
        assert pod_of(workload)["nodeSelector"] == {"tier": "system"}
        assert TOLERATION in pod_of(workload)["tolerations"]


@pytest.mark.parametrize(
    ("own", "proxy", "direct"),
    [
        ({}, "http://site:1", "a"),
        ({"httpProxy": "http://eks:1", "noProxy": ["b", "c"]}, "http://eks:1", "b,c"),
        ({"http": "http://plain:1", "https": "http://hosts:1"}, "http://hosts:1", None),
    ],
)
def test_the_clusters_proxy_outranks_the_sites(own, proxy, direct):
    settings = {"proxy": "http://site:1", "no_proxy": ["a"], "ca": "ours"}
    given = launch(settings, config={"proxy": own | {"ca": "theirs"}}).environment
    assert (given["HTTPS_PROXY"], given.get("NO_PROXY")) == (proxy, direct)
    assert base64.b64decode(given["BOATYARD_CA_DATA"]) == b"ours\ntheirs"


def test_a_deployment_follows_new_settings_and_keeps_what_its_owner_added():
    found = manifest.deployment(
        launch({"proxy": "http://a:1"}, systemComponentsPlacement=PLACEMENT), "1"
    )
    pod_of(found)["imagePullSecrets"] = [{"name": "registry"}]
    wanted = manifest.deployment(launch({"image": "boatyard:2"}), "1")
    pod_of(wanted)["imagePullSecrets"] = [{"name": "registry"}]
    assert manifest.following(found, launch({"image": "boatyard:2"})) == wanted


def test_with_no_image_the_next_step_is_named():
    with pytest.raises(Refused, match="site update lab --image"):
        launch({"image": None})


@pytest.mark.parametrize(
    ("namespace", "fate"), [(manifest.NAMESPACE, Fate.LEAVE), ("a", Fate.EVICT)]
)
def test_a_drain_leaves_the_agent(namespace, fate):
    owned = {"labels": manifest.LABELS, "controller": "apps/v1/ReplicaSet"}
    pod = Pod(namespace=namespace, name="a", uid="1", **owned)
    assert judge(pod, DrainPolicy(), datetime.now(UTC)).fate is fate


def test_the_agent_loads_neither_temporal_nor_the_store():
    script = (
        "import sys, boatyard.starter.cli.main, boatyard.transport.sites.agent; print(*sys.modules)"
    )
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not {"temporalio", "sqlalchemy", "boatyard.store"} & set(loaded)
