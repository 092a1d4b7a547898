"""Reads specs from files, folders and standard input, and reports all their faults together."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from boatyard.spec.cluster import KIND, Cluster
from boatyard.spec.document import Document, Node
from boatyard.spec.files import STDIN, File, files, refusal, within_limit
from boatyard.spec.problems import Fault, Problem, SpecError, nearest
from boatyard.spec.validation import START, Rules, foreign_problem, validate

if TYPE_CHECKING:
    from boatyard.spec.classes import ShortCluster
    from boatyard.spec.kinds import Written


@dataclass(frozen=True)
class Loaded:
    document: "Cluster | ShortCluster | Written"
    file: str
    line: int


Review = Callable[[Loaded, Sequence[Loaded]], Iterable[Problem]]
"""Checks a document that is sound in itself, given all that are."""


def load(paths: Sequence[str | Path], rules: Rules | None = None) -> list[Cluster]:
    """The clusters in these files and folders, where `-` is standard input. Raises SpecError."""
    return _clusters(load_all(paths, rules))


def load_all(
    paths: Sequence[str | Path], rules: Rules | None = None, review: Review | None = None
) -> list[Loaded]:
    """As `load`, with the documents of every kind, and the clusters that need their class."""
    loader = _Loader(rules)
    for file in files(paths):
        loader.add(file)
    if review:
        loader.review(review)
    return loader.result(", ".join(STDIN if path == "-" else str(path) for path in paths))


def loads(data: bytes | str, name: str = "<input>", rules: Rules | None = None) -> list[Cluster]:
    """The clusters in one file's content, which errors call `name`. Raises SpecError."""
    loader = _Loader(rules)
    loader.add(within_limit(name, data))
    return _clusters(loader.result(name))


def _clusters(loaded: list[Loaded]) -> list[Cluster]:
    advice = "Write it in full, as `boatyard export` does."
    problem = Problem(("spec", "class"), "a class is not expanded here.", advice)
    short = [e for e in loaded if e.document.kind == KIND and not isinstance(e.document, Cluster)]
    if short:
        raise SpecError(Fault(each.file, each.line, problem) for each in short)
    return [each.document for each in loaded if isinstance(each.document, Cluster)]


def _is_short(root: Node) -> bool:
    """It names a class and no provider. A misspelt key counts as the one that was meant."""
    spec = root.value.get("spec") if isinstance(root.value, dict) else None
    entries = spec.value if spec and isinstance(spec.value, dict) else {}
    keys = {nearest(key, ("class", "provider")) for key, node in entries.items() if node.value}
    return "class" in keys and "provider" not in keys


class _Loader:
    def __init__(self, rules: Rules | None) -> None:
        self.rules = rules
        self.loaded: list[Loaded] = []
        self.sound: list[tuple[Loaded, Document]] = []
        self.faults: list[Fault] = []
        self.defined: dict[str, str] = {}

    def add(self, file: File | Fault) -> None:
        # Commands that read no file should not pay for importing ruamel.yaml.
        from boatyard.spec.reader import documents
        from boatyard.spec.syntax import Unreadable

        if isinstance(file, Fault):
            self.faults.append(file)
            return
        name, data = file
        try:
            for document in documents(data):
                self.add_document(document, name)
        except Unreadable as error:
            self.faults.append(Fault(name, error.line, error.problem))

    def add_document(self, document: Document, name: str) -> None:
        read, problems = self.validate(document.root)
        if read:
            self.loaded.append(Loaded(read, name, document.root.line))
            version = f"@{read.spec.version}" if read.kind == "Blueprint" else ""
            kind = "cluster" if read.kind == KIND else read.kind
            identity = f"{kind} '{read.metadata.project}/{read.metadata.name}{version}'"
            path = ("metadata", "name")
            if first := self.defined.get(identity):
                message = f"the {identity} is already defined at {first}."
                problems.append(Problem(path, message, "Rename or remove one of them."))
            self.defined.setdefault(identity, f"{name}:{document.line(path)}")
        found = document.flaws + [(document.line(problem.path), problem) for problem in problems]
        if read and not found:
            self.sound.append((self.loaded[-1], document))
        found.sort(key=lambda each: each[0])
        self.faults += [Fault(name, line, problem) for line, problem in found]

    def review(self, review: Review) -> None:
        sound = [each for each, _ in self.sound]
        for each, document in self.sound:
            self.faults += [Fault(each.file, document.line(p.path), p) for p in review(each, sound)]

    def validate(
        self, root: Node
    ) -> "tuple[Cluster | ShortCluster | Written | None, list[Problem]]":
        kind = root.value.get("kind") if isinstance(root.value, dict) else None
        if kind and kind.value != KIND:
            # Most files hold only clusters, and should not pay for the other models.
            from boatyard.spec import kinds

            if model := kinds.model_for(root):
                return kinds.checked(model, root)
        if _is_short(root) and not foreign_problem(root):
            from boatyard.spec import classes, kinds

            overrides = list(classes.override_problems(root.value["spec"]))
            short, problems = kinds.checked(classes.ShortCluster, root)
            return short, problems + [each for each in overrides if each not in problems]
        return validate(root, self.rules)

    def result(self, name: str) -> list[Loaded]:
        if not self.loaded and not self.faults:
            self.faults.append(refusal(name or "<input>", "there are no documents.", START))
        if self.faults:
            raise SpecError(self.faults)
        return self.loaded
