"""Files as people save them, files that are wrong, and the command."""

import json

import pytest

from boatyard.errors import BadInput
from boatyard.spec import SpecError, loads
from tests.convert.support import (
    FILES,
    VARIABLES,
    as_text,
    converted,
    documents_of,
    edited,
    of_text,
)
from tests.support.yard import Yard

FORMS = {
    "bom-crlf": lambda text: b"\xef\xbb\xbf" + text.replace("\n", "\r\n").encode(),
    "utf-16": lambda text: text.encode("utf-16"),
    "empty-documents": lambda text: f"---\n# none\n---\n{text}\n---\n...\n",
    "trailing-space": lambda text: text.replace("\n---\n", "\n--- \n").replace(
        "spec:\n", "spec:\t\n"
    ),
}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("name", ["eksctl.yaml", "capi-v1beta1.yaml"])
def test_a_file_as_people_save_it_converts_like_a_clean_one(name, form):
    result = of_text(FORMS[form]((FILES / name).read_text()))
    assert result.conversion.text == converted(name).conversion.text


@pytest.mark.parametrize(
    ("option", "said"),
    [({"version": "new"}, "--kubernetes-version: 'new'"), ({"project": "A b"}, "--project: 'A b'")],
)
def test_a_bad_option_is_not_blamed_on_the_file(option, said):
    with pytest.raises(BadInput, match=f"^{said} is not"):
        converted("eksctl.yaml", **option)


def test_json_and_lists_from_kubectl():
    listed = {"apiVersion": "v1", "kind": "List", "items": documents_of("rancher-ec2.yaml")}
    assert of_text(json.dumps(listed, indent="\t")).spec == converted("rancher-ec2.yaml").spec


def test_a_cluster_may_be_spread_over_a_folder(tmp_path):
    for number, document in enumerate(documents_of("capi-v1beta1.yaml")):
        (tmp_path / f"{number}.yml").write_text(as_text([document]))
    assert converted(tmp_path).spec == converted("capi-v1beta1.yaml").spec


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("apiVersion: apps/v1\nkind: Deployment", "2: kind: 'Deployment' of 'apps' is not a kind"),
        ("apiVersion: kind.x-k8s.io/v1alpha4\nkind: Cluster", "'Cluster' of 'kind.x-k8s.io'"),
        ("apiVersion: v1\nkind: Namespace", "'Namespace' of 'v1' is not a kind"),
        ("apiVersion: boatyard/v1\nkind: Cluster", "Boatyard's own already"),
        ("hello", "has no `kind`"),
        ("# nothing", "there are no documents"),
        ("a: 1\na: 2", "duplicate key"),
        ("a:\n\tb: 1", "a tab in the indentation"),
        ("a: 1\n\u200b\nb: 2", ":2: there is an invisible character (U+200B)"),
        ("a:\u200b 1\nb: 2", ":1: there is an invisible character (U+200B)"),
        ("a: 1\nnodeGroups\u2060: []", "there is an invisible character (U+2060)"),
        (b"a: \xff", "not UTF-8 text"),
        ("[" * 40 + "]" * 40, "nested more than 32 deep"),
        pytest.param("#" * 2**20 + "\n", "larger than 1 MiB", id="large"),
    ],
)
def test_a_file_that_is_wrong_is_named(text, said):
    with pytest.raises(SpecError, match=r"given\.yaml") as caught:
        of_text(text)
    assert said in str(caught.value)


@pytest.mark.parametrize(
    ("name", "kept", "said"),
    [
        ("rancher-ec2.yaml", slice(1, 2), "the Amazonec2Config 'nc-servers' is part of a cluster"),
        ("rafay-v1.yaml", slice(1, 2), "the ClusterConfig 'ledger' is part of a cluster"),
        ("capi-v1beta1.yaml", slice(3, 7), "the RKE2ControlPlane 'servers' is part of a cluster"),
        ("capi-v1beta1.yaml", slice(0, 1), "names the RKE2ControlPlane 'servers', which is in no"),
        (
            "capi-class.yaml",
            slice(-1, None),
            "names the ClusterClass 'amazon', which is in no file",
        ),
    ],
)
def test_a_fragment_is_named(name, kept, said):
    with pytest.raises(SpecError, match=said):
        of_text(as_text(documents_of(name)[kept]))


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ("kind: Cluster\n", "kind: Clustre\n", "'Clustre' of 'cluster.x-k8s.io' is not a kind"),
        ("kind: Cluster\n", "", "the document has no `kind`"),
        ("name: ${CLUSTER_NAME}\n", "name: 港\n", "'港' has nothing that a name can be made of"),
    ],
)
def test_one_slip_in_a_file_of_many_objects_gives_one_error(old, new, said):
    with pytest.raises(SpecError, match=said) as caught:
        edited("capi-v1beta1.yaml", old, new)
    assert len(caught.value.faults) == 1


@pytest.mark.parametrize("name", ["Caf\u00e9 Pool", "Cafe\u0301 Pool"])
def test_a_name_loses_its_accents_however_they_are_stored(name):
    assert list(edited("rancher-vsphere.yaml", "name: all", f"name: {name}").pools) == ["cafe-pool"]


def test_the_same_cluster_twice_is_refused():
    with pytest.raises(SpecError, match="billing is already defined at"):
        of_text(as_text(documents_of("rafay-v3.yaml") * 2))


def test_the_command_prints_specs_and_says_the_rest_aside(tmp_path):
    yard = Yard(tmp_path)
    text = (FILES / "eksctl.yaml").read_text() + "karpenter: {version: 1.2.0}\n"
    variables = tmp_path / "clusterctl.yaml"
    variables.write_text(json.dumps(VARIABLES | {"providers": [{"name": "rke2"}]}))
    files = ("-f", "-", "-f", FILES / "capi-v1beta1.yaml", "--var-file", variables)
    done = yard.run("convert", *files, "--var", "CLUSTER_NAME=own", stdin=text)
    assert [each.metadata.name for each in loads(done.stdout)] == ["shop-eu", "own"]
    assert "<stdin>:55: not carried over: karpenter.version:" in done.stderr

    failed = yard.run("convert", "-f", "-", "--strict", stdin=text, status=1)
    assert (failed.stdout, "1 field is not carried over" in failed.stderr) == ("", True)
    assert yard.json("convert", "-f", FILES / "eksctl.yaml", "--strict")["kind"] == "Cluster"
    assert not yard.home.path.exists()
