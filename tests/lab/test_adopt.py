"""A cluster that plain kubeadm commands built is adopted, upgraded, and moved between Boatyards."""

import pytest

from tests.lab import adopting, by_hand
from tests.lab.cluster import eventually
from tests.lab.specs import credential_arguments
from tests.support.programs import NEW
from tests.support.yard import Yard

pytestmark = [pytest.mark.lab, pytest.mark.timeout(1800)]

HOSTS = 2
MANIFEST = "/etc/kubernetes/manifests/kube-scheduler.yaml"
EDITED = "--kube-api-burst=123"


def describe(lab):
    """Discovery writes the spec."""
    return {}


@pytest.fixture(scope="module")
def second(life):
    (folder := life.yard.folder / "second").mkdir(exist_ok=True)
    yard = Yard(folder, BOATYARD_CACHE=life.yard.env["BOATYARD_CACHE"])
    try:
        yard.run("up")
        if not yard.json("credential", "list"):
            yard.run(*credential_arguments(life.lab))
        yield yard
    finally:
        yard.run("down")


def runs_with_the_edit(host):
    return bool(host.run(f"grep -las -e '{EDITED[:-1]}[3]' /proc/[0-9]*/cmdline || :").strip())


def test_build_it_by_hand(life):
    control = life.lab.hosts[0]
    by_hand.create(life.lab)

    # Outside the folder, where the kubelet would take a draft for another pod.
    edit = f"sed 's/^\\( *\\)- kube-scheduler$/&\\n\\1- {EDITED}/' {MANIFEST} >/root/edited"
    control.run(f"{edit} && cat /root/edited >{MANIFEST}")

    eventually(lambda: runs_with_the_edit(control), "the scheduler to take its new flag")
    wait = "wait --for=condition=Ready pods --all --all-namespaces --timeout=180s"
    by_hand.sudo(life.lab, control, f"{by_hand.KUBECTL} {wait}")


def test_it_is_adopted_with_no_restart_and_an_empty_plan(life):
    found = adopting.discover(life, life.lab.release_folder)

    assert [each for each in found["findings"] if each["severity"] == "blocker"] == []
    assert life.spec["config"]["scheduler"]["extraArgs"] == {"kube-api-burst": "123"}
    adopting.adopt(life, life.yard, life.file)
    assert "deletionProtection" in life.run("delete", "--yes", status=1).text


def test_an_upgrade_keeps_what_was_set_by_hand(life):
    life.log_in()

    life.run("upgrade", "--to", NEW)

    assert life.runs_everywhere(NEW)
    assert life.ready_nodes() == [host.name for host in life.lab.hosts]
    assert runs_with_the_edit(life.lab.hosts[0])
    assert life.cordoned() == []


def test_it_is_released_and_a_second_boatyard_adopts_it(life, second):
    life.spec["version"], folder = NEW, life.yard.folder / "handed"
    assert "--take-over" in second.run("adopt", "-f", life.file, status=1).text
    before = adopting.processes(life)

    life.run("release", "--yes", "--to", folder)

    assert (life.yard.json("list"), adopting.processes(life)) == ([], before)
    life.kubeconfig.write_text((folder / "kubeconfig").read_text())
    assert len(life.ready_nodes()) == HOSTS
    adopting.adopt(life, second, folder / "cluster.yaml", "--keys", folder / "keys.json")
    second.run("snapshot", "create", life.name)


def test_the_first_takes_it_over_and_the_second_is_fenced(life, second):
    adopting.adopt(life, life.yard, life.file, "--take-over")

    refused = second.run("drain", life.name, life.lab.hosts[1].name, "--yes", status=1)

    assert "released or taken over" in refused.text
    assert life.cordoned() == []
    second.run("release", life.name, "--yes")
    life.run("snapshot create")
