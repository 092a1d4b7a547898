"""Files, folders and standard input as documents, within the limits of any spec."""

import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from ruamel.yaml.reader import Reader, ReaderError

from boatyard.convert.fields import Field, Ledger
from boatyard.convert.notes import Kind, Note
from boatyard.convert.secrecy import SECRET_VARIABLE, SHORTEST_KNOWN
from boatyard.convert.substitution import Substitution
from boatyard.spec.document import Node
from boatyard.spec.files import File, files
from boatyard.spec.problems import Fault, Problem
from boatyard.spec.reader import documents
from boatyard.spec.syntax import Unreadable, invisible

_GROUP = r"""(?i)apiVersion["']?\s*:\s*["']?\s*"""
CLUSTER_API = re.compile(rf"{_GROUP}[\w.]*cluster\.x-k8s\.io/")
OTHER_TOOLS = re.compile(
    rf"{_GROUP}((provisioning|rke-machine-config|elemental|[ega]ks)\.cattle|eksctl|rafay"
    r"|infra\.k8smgmt)\.io/"
)
BEFORE_A_DOCUMENT = re.compile(r"(?<=[\r\n])(?=\ufeff?---(?:\s|\Z))")
CLUSTERCTL_DEFAULTS = {
    "CONTROL_PLANE_MACHINE_COUNT": "1",
    "WORKER_MACHINE_COUNT": "0",
    "NAMESPACE": "default",
}


def read(
    paths: Sequence[str | Path], variables: Mapping[str, str] | None, ledger: Ledger
) -> tuple[list[Field], list[Fault]]:
    """With no `variables`, nothing is substituted."""
    given, found = list(files(paths)), list[Field]()
    faults = [each for each in given if isinstance(each, Fault)]
    contents = [each for each in given if isinstance(each, File)]
    pieces = [_pieces(data) for _, data in contents]
    # Other tools' files have `${` of their own, in scripts and for Elemental.
    are_templates = any(
        CLUSTER_API.search(each) and not OTHER_TOOLS.search(each)
        for all_ in pieces
        for each in all_
    )
    for (name, data), parts in zip(contents, pieces, strict=True):
        try:
            if are_templates and parts and variables is not None:
                data, unset = _filled(name, parts, variables, ledger)
                if unset:
                    faults += unset
                    continue
            for document in documents(data):
                faults += [Fault(name, line, problem) for line, problem in document.flaws]
                found += [ledger.add(each, name) for each in _objects(document.root)]
        except Unreadable as error:
            faults.append(Fault(name, error.line, error.problem))
    faults += [fault for each in found for fault in _unseen_in_keys(each)]
    if not found and not faults:
        problem = Problem((), "there are no documents.", "Name a file that describes a cluster.")
        faults.append(Fault(", ".join(name for name, _ in contents), None, problem))
    return found, faults


def _unseen_in_keys(field: Field) -> Iterator[Fault]:
    """Such a key would be listed as unknown, under what looks like its right name."""
    key = field.path[-1] if field.path else None
    if isinstance(key, str) and (said := invisible(key)):
        yield field.fault(*said)
    for child in field.children:
        yield from _unseen_in_keys(child)


def _pieces(data: bytes | str) -> list[str]:
    """The text of each document. Of what is no text there are none, and the parser says why."""
    try:
        return BEFORE_A_DOCUMENT.split(Reader(data).buffer.removesuffix("\0"))
    except ReaderError:
        return []


def _filled(
    file: str, pieces: list[str], variables: Mapping[str, str], ledger: Ledger
) -> tuple[str, list[Fault]]:
    filling, line, texts = Substitution({**CLUSTERCTL_DEFAULTS, **variables}), 1, []
    for piece in pieces:
        texts.append(piece if OTHER_TOOLS.search(piece) else filling.of(piece, line))
        line += piece.count("\n")
    for name, line in filling.used.items():
        if SECRET_VARIABLE.search(name) and len(variables.get(name, "")) >= SHORTEST_KNOWN:
            ledger.secrets.add(variables[name])
        if name in CLUSTERCTL_DEFAULTS and name not in variables:
            message = f"{name} is not set, so it is {CLUSTERCTL_DEFAULTS[name]}, as in clusterctl."
            ledger.notes.append(Note(Kind.WARNING, file, line, (), message))
    advice = "Export it, or give --var {}=VALUE."
    return "".join(texts), [
        Fault(file, line, Problem((), f"the variable {name} is not set.", advice.format(name)))
        for name, line in filling.unset.items()
    ]


def _objects(root: Node) -> Iterator[Node]:
    """kubectl prints several as one List."""
    entries = root.value if isinstance(root.value, dict) else {}
    kind, items = entries.get("kind"), entries.get("items")
    is_list = kind and str(kind.value).endswith("List") and items and isinstance(items.value, list)
    if is_list and items:
        yield from (each for each in items.value if each.value)
    elif isinstance(root.value, list) and all(isinstance(e.value, dict) for e in root.value):
        yield from root.value
    else:
        yield root


def variables_in(path: str) -> tuple[dict[str, str], list[Fault]]:
    """Of clusterctl's configuration file, whose top-level texts are variables."""
    found, faults = read([path], None, Ledger())
    mappings = [each.value for each in found if isinstance(each.value, dict)]
    if len(mappings) < len(found):
        faults.append(found[0].fault("expected a mapping.", "Write `NAME: value` lines."))
    pairs = [(name, each) for entries in mappings for name, each in entries.items()]
    return {name: each.value or "" for name, each in pairs if not each.children}, faults
