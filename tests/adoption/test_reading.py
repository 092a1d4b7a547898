"""Reading and judging, with no host."""

import json
import uuid

import pytest

from boatyard.decide.machines import ordinal
from boatyard.errors import Refused
from boatyard.model.records import Life
from boatyard.model.state import Node
from boatyard.providers.hosts.adoption import accounting, views
from boatyard.providers.hosts.adoption.adopter import Harvest
from boatyard.providers.hosts.adoption.deeds import Deed, Title
from boatyard.providers.hosts.adoption.looking import Seen
from boatyard.providers.hosts.adoption.units import flags, variables
from boatyard.providers.kubeadm.adoption.control_plane import MANIFESTS, StaticPod, unusual
from boatyard.providers.kubeadm.adoption.node import CONTAINERD_CONFIG, Services
from boatyard.providers.kubeadm.adoption.view import Stored
from boatyard.providers.rancher.adoption.layout import Layout
from boatyard.providers.rancher.adoption.view import view
from boatyard.providers.rancher.flavour import K3S
from boatyard.spec import Pool

A, B = str(uuid.UUID(int=1)), str(uuid.UUID(int=2))
MAIN = "/etc/rancher/k3s/config.yaml"


def k3s(files, start="", more=""):
    seen = Seen("a", files=files | {"/k3s.service": f"{more}\nExecStart=/bin/k3s server {start}"})
    seen.said |= {"unit": ["k3s"], "unit/k3s": ["/k3s.service"]}
    return Layout(K3S, seen)


@pytest.mark.parametrize(
    ("layout", "keys"),
    [
        (k3s({MAIN: "disable: [a]", f"{MAIN}.d/1.yaml": "disable: b"}), {"disable": ["b"]}),
        (k3s({MAIN: "disable: [a]", f"{MAIN}.d/1.yml": "disable+: b"}), {"disable": ["a", "b"]}),
        (k3s({f"{MAIN}.d/1.yaml.bak": "v: 1", MAIN: "# nothing"}), {}),
        (k3s({MAIN: "disable: a\nv: 1"}, "--disable=b,c -v 2"), {"disable": [*"abc"], "v": ["2"]}),
        (k3s({}, "$MORE", 'Environment="MORE=-d /data"'), {"data-dir": ["/data"]}),
        (k3s({}, more="Environment=K3S_DATA_DIR=/data"), {"data-dir": ["/data"]}),
    ],
)
def test_the_keys_that_a_node_starts_with(layout, keys):
    assert layout.keys == keys


@pytest.mark.parametrize(
    ("one", "other", "alike"),
    [
        ("cluster-cidr: 10.42.0.0/16\nselinux: false\ntoken: a", "", True),
        ("kubelet-arg: [--a=1, b]", "kubelet-arg: [b=true, a=1]", True),
        ("kubelet-arg: [a=1, a=2]", "kubelet-arg: [a=2]", False),
        ("tls-san-security: false", "", False),
        ("disable-apiserver: true\nkube-apiserver-arg: a=1", "disable-apiserver: true", True),
    ],
)
def test_spellings_that_mean_the_same_compare_equal(one, other, alike):
    assert (view(k3s({MAIN: one})) == view(k3s({MAIN: other}))) is alike


def test_flags_and_variables():
    assert flags(["k3s", "--a", "--b", "1", "--c=x=y"]) == [("a", "true"), ("b", "1"), ("c", "x=y")]
    assert variables("# A=0\nB='1 2'\nC=\"\\$3\"\nD=4") == {"B": "1 2", "C": "$3", "D": "4"}


def test_a_difference_is_named_without_its_value():
    live = {"lost": "hush", "other": "hush", "cni": "a"}
    wanted = {"other": "1", "new": "1", "name": views.SPARE, "cni": "b"}

    fixed, free = views.findings("n", live, wanted, ["cni"])

    assert (fixed.id, fixed.waivable, free.waivable) == ("fixed-setting", False, True)
    assert free.evidence.endswith("lacks lost; has other values for other; adds new.")


@pytest.mark.parametrize(
    ("given", "endpoint"),
    [
        ("api.example.com", ("api.example.com", 6443)),
        ("10.0.0.1:443", ("10.0.0.1", 443)),
        ("[fd00::1]:8443", ("fd00::1", 8443)),
        ("fd00::1", ("fd00::1", 6443)),
    ],
)
def test_kubeadms_endpoint(given, endpoint):
    assert Stored({"controlPlaneEndpoint": given}).endpoint == endpoint


def test_only_flags_that_kubeadm_would_not_write_are_extra():
    given = {"etcd-servers": "any", "secure-port": "6443", "authorization-mode": "RBAC", "v": "2"}
    extra = unusual("kube-apiserver", list(given.items()), "cluster.local")
    assert extra == {"authorization-mode": "RBAC", "v": "2"}


def test_a_password_in_containerds_settings_stays_out_of_the_spec():
    text = '[plugins."io.containerd.grpc.v1.cri".registry.configs.a.auth]\npassword = "hush"'
    services = Services(Seen("a", files={CONTAINERD_CONFIG: text}))
    assert "hush" in str(services.containerd_config)
    assert "hush" not in str(services.containerd_for_a_spec)


def test_secrets_that_differ_get_names_that_differ():
    harvest = Harvest("demo")
    names = [harvest.secret("Key.pem", value)["credential"] for value in "aba"]
    assert names == ["demo-key-pem", "demo-key-pem-2", "demo-key-pem"]


@pytest.mark.parametrize(
    ("marked", "deed", "lives", "found"),
    [
        ([], Deed(), {}, []),
        ([A], Deed(), {}, ["owned"]),
        ([A], Deed(former=[A]), {}, []),
        ([A], Deed(), {A: Life.DELETED}, []),
        ([A], Deed(), {A: Life.CREATED}, ["owned-here"]),
        ([A], Deed(owner=B, installation="there", former=[A]), {A: Life.DELETED}, ["owned"]),
        ([A], Deed(owner=B, installation="here", former=[A]), {}, []),
    ],
)
def test_who_owns_it(marked, deed, lives, found):
    title, lives = Title([deed], frozenset(marked)), dict.fromkeys((A, B)) | lives
    assert [each.id for each in title.findings("here", lives, take_over=False)] == found


@pytest.mark.parametrize(
    ("name", "labels", "pools"),
    [
        ("prod-small-x", {"gpu": "yes"}, ["gpu"]),
        ("prod-small-x", {}, ["small"]),
        ("ip-10-0-0-1", {}, ["small", "large"]),
    ],
)
def test_the_pool_of_a_virtual_machine(name, labels, pools):
    given = [Pool(name=each, count=1) for each in ("small", "large")]
    given.append(Pool(name="gpu", count=1, labels={"gpu": "yes"}))
    found = accounting.likeliest(Node(name=name, labels=labels), given)
    assert [each.name for each in found] == pools


def test_an_adopted_name_need_not_end_in_a_number():
    assert [ordinal(name) for name in ("demo-workers-12", "prod-x7k2p", "master")] == [12, 0, 0]


def test_yes_and_no_are_the_booleans_that_k3s_takes_them_for():
    layout = k3s({MAIN: "debug: yes\nsecrets-encryption: On\nselinux: no"})
    assert view(layout) == {"debug": "true", "secrets-encryption": "true"}


def scheduler(pod):
    files = {f"{MANIFESTS}/kube-scheduler.yaml": json.dumps(pod)}
    return StaticPod(Seen("a", files=files), "kube-scheduler")


@pytest.mark.parametrize(
    ("name", "value", "is_kept"),
    [
        ("HTTPS_PROXY", "http://proxy.example.com", True),
        ("HTTPS_PROXY", "http://ann:hunter2@proxy.example.com", False),
        ("AWS_SECRET_ACCESS_KEY", "hunter2", False),
    ],
)
def test_no_secret_among_a_static_pods_variables_goes_into_a_spec(name, value, is_kept):
    pod = scheduler({"spec": {"containers": [{"env": [{"name": name, "value": value}]}]}})
    assert (value in str(pod.patch)) == is_kept


def test_a_file_of_the_wrong_shape_is_named():
    with pytest.raises(Refused, match=r"kube-scheduler\.yaml on host a is no pod"):
        _ = scheduler({"kind": "Pod"}).flags
    with pytest.raises(Refused, match=r"registries\.yaml on host a"):
        view(k3s({"/etc/rancher/k3s/registries.yaml": "mirrors: [docker.io]"}))
