"""From files to specs, with an account of every field."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any
from unicodedata import normalize

from boatyard.convert import rafay
from boatyard.convert.capi import classes, clusters
from boatyard.convert.common import Draft
from boatyard.convert.eksctl import cluster as eksctl
from boatyard.convert.fields import Field, Ledger
from boatyard.convert.finishing import cluster_of, settled
from boatyard.convert.inputs import Inputs, Options, type_of, used
from boatyard.convert.notes import Kind, Lacking, Note, Unconvertible
from boatyard.convert.rancher import aks, eks, gke, provisioning
from boatyard.convert.reading import read
from boatyard.convert.secrecy import blotted
from boatyard.convert.writing import as_yaml
from boatyard.errors import BadInput, Refused
from boatyard.spec.kinds import as_data
from boatyard.spec.problems import Fault, Invalid, SpecError, nearest, quoted
from boatyard.spec.values import Version, valid_name

CLUSTERS: dict[tuple[str, str], Callable[[Field, Inputs], Draft]] = {
    ("eksctl.io", "clusterconfig"): eksctl.convert,
    ("", "cluster"): rafay.convert_v1,
    ("infra.k8smgmt.io", "cluster"): rafay.convert_v3,
    ("provisioning.cattle.io", "cluster"): provisioning.convert,
    ("eks.cattle.io", "eksclusterconfig"): eks.convert,
    ("gke.cattle.io", "gkeclusterconfig"): gke.convert,
    ("aks.cattle.io", "aksclusterconfig"): aks.convert,
    ("cluster.x-k8s.io", "cluster"): clusters.convert,
}
CLASS = ("cluster.x-k8s.io", "clusterclass")
GROUPS_OF_PARTS = ("cluster.x-k8s.io", "rke-machine-config.cattle.io", "rafay.io")
NEVER_ALONE = ("rke2controlplane", "machinedeployment", "clusterconfig")
"""A file that has one of these and not its cluster is incomplete, whatever else it holds."""
READS = (
    "convert reads eksctl's ClusterConfig, Rafay's and Rancher's clusters, Rancher's EKS, GKE and "
    "AKS configs, and CAPRKE2's clusters and classes."
)


@dataclass(frozen=True)
class Conversion:
    documents: list[dict[str, Any]]
    notes: list[Note]

    @property
    def losses(self) -> list[Note]:
        return [each for each in self.notes if each.kind is Kind.LOST]

    @property
    def text(self) -> str:
        return "---\n".join(map(as_yaml, self.documents))


def convert(paths: Sequence[str | Path], options: Options | None = None) -> Conversion:
    """Raises SpecError for faulty files, and Refused for a cluster that Boatyard cannot have."""
    options, ledger = options or Options(), Ledger()
    _check(options)
    documents, faults = read(paths, options.variables, ledger)
    if faults:
        raise SpecError(_blotted(faults, ledger))
    inputs, errors = Inputs(documents, options), []
    made: dict[object, tuple[Field, dict[str, Any]]] = {}
    for document in sorted(documents, key=lambda each: type_of(each) != CLASS):
        try:
            if data := _converted(document, inputs):
                names = data["metadata"]
                identity = (data["kind"], names.get("project"), names["name"])
                if (first := made.setdefault(identity, (document, data))[0]) is not document:
                    message = f"{names['name']} is already defined at {first.file}:{first.line}."
                    raise document.wrong(message, "Convert them one at a time, or rename one.")
        except Unconvertible as error:
            errors.append(error)
    if faults := _blotted([each for error in errors for each in error.faults], ledger):
        is_sound = all(isinstance(error, Lacking) for error in errors)
        raise Refused("\n".join(map(str, faults))) if is_sound else SpecError(faults)
    if faults := _blotted(list(_strays(documents)), ledger):
        raise SpecError(faults)
    return Conversion([data for _, data in made.values()], _notes(ledger))


def _check(options: Options) -> None:
    """Or the files would be blamed."""
    for flag, text, check in (
        ("--kubernetes-version", options.version, Version.parse),
        ("--project", options.project, valid_name),
    ):
        try:
            if text:
                check(text)
        except Invalid as error:
            raise BadInput(f"{flag}: {error}.") from None


def _converted(document: Field, inputs: Inputs) -> dict[str, Any] | None:
    if type_of(document) == CLASS:
        return classes.convert(used(document), inputs)
    if type_of(document) == ("v1", "namespace") and any(map(_is_whole, inputs.documents)):
        used(document)
    if converter := CLUSTERS.get(type_of(document)):
        return as_data(cluster_of(settled(converter(used(document), inputs))))
    return None


def _is_whole(document: Field) -> bool:
    return type_of(document) in (CLASS, *CLUSTERS)


def _is_used(document: Field) -> bool:
    return any(leaf.is_accounted for leaf in document.leaves())


def _title(document: Field) -> str:
    def text(field: Field, key: str) -> Field:
        return field.key(key) if isinstance(field.value, dict) else field.absent()

    kind, name = text(document, "kind").data(), text(text(document, "metadata"), "name").data()
    kind = quoted(kind)[1:-1] if isinstance(kind, str) else "document"
    return f"the {kind} {quoted(name)}" if isinstance(name, str) else f"the {kind}"


def _strays(documents: list[Field]) -> Iterator[Fault]:
    """In each file only the likeliest cause, since what surrounds it is unused for that reason."""
    in_use = {each.file for each in documents if _is_used(each)}
    found: dict[str, list[tuple[int, Fault]]] = {}
    for document in (each for each in documents if not _is_used(each)):
        group, kind = type_of(document)
        if document.file not in in_use or (group.endswith(GROUPS_OF_PARTS) and kind in NEVER_ALONE):
            found.setdefault(document.file, []).append(_stray(document))
    for faults in found.values():
        yield min(faults, key=lambda each: each[0])[1]


def _stray(document: Field) -> tuple[int, Fault]:
    group, kind = type_of(document)
    if not kind:
        return 0 if group else 3, document.fault("the document has no `kind`.", READS)
    if group == "boatyard":
        return 0, document.fault("this is Boatyard's own already.", "Apply it as it is.")
    wanted = [each for api, each in (*CLUSTERS, CLASS) if api == group]
    is_misspelt = nearest(normalize("NFKC", kind), wanted)
    if group.endswith(GROUPS_OF_PARTS) and not is_misspelt:
        message = f"{_title(document)} is part of a cluster that is in none of these files."
        advice = "Give its Cluster with another -f, or check the names that tie them."
        return 1 if kind in NEVER_ALONE else 2, document.fault(message, advice)
    api = f" of {quoted(group)}" if group else ""
    message = f"{quoted(document['kind'].text)}{api} is not a kind that can be converted."
    return 0 if is_misspelt else 3 + (group == "v1"), document["kind"].fault(message, READS)


def _notes(ledger: Ledger) -> list[Note]:
    for root in ledger.roots:
        for field in list(root.leftovers()):
            whole = f"all of {_title(field)}, for which Boatyard has no place."
            field.lose("a spec has no place for it." if field.path else whole)
    files = list(dict.fromkeys(root.file for root in ledger.roots))
    notes = [replace(each, message=blotted(each.message, ledger.secrets)) for each in ledger.notes]
    return sorted(dict.fromkeys(notes), key=lambda each: (files.index(each.file), each.line))


def _blotted(faults: list[Fault], ledger: Ledger) -> list[Fault]:
    messages = {each: blotted(each.problem.message, ledger.secrets) for each in faults}
    return [replace(k, problem=replace(k.problem, message=v)) for k, v in messages.items()]
