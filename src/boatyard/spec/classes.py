"""The ClusterClass document, and the short spec of a cluster that is made from one."""

from collections.abc import Iterator
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, ConfigDict, Field, ValidationError
from pydantic.json_schema import SkipJsonSchema

from boatyard.spec.cluster import API_VERSION, KIND, Cluster, ClusterSpec, Metadata
from boatyard.spec.document import Node
from boatyard.spec.keys import known_data
from boatyard.spec.messages import problem_from
from boatyard.spec.problems import Problem
from boatyard.spec.references import Reference
from boatyard.spec.values import Lossless, Section, any_case, unique
from boatyard.spec.variables import Variable

CLASS_KEYS = ("class", "variables", "overrides")
"""Those of a spec that tie it to its class."""
DISTINCT_VARIABLES = unique("name", lambda each: f"variable '{each.name}'", "rename one of them")


class TemplateMetadata(Section):
    labels: dict[str, Any] = Field(default_factory=dict)
    """For each cluster of the class. Keys and values may hold `${ }`."""


class Template(Section):
    """Any text in it may hold ${ }. A mapping with a false `$if` is left out."""

    metadata: TemplateMetadata = TemplateMetadata()
    """What each cluster gets besides its spec."""
    spec: dict[str, Any]
    """A cluster's `spec`, whose templates see .Variables, .ClusterName and .ClusterNamespace."""


class ClassSpec(Section):
    variables: Annotated[list[Variable], DISTINCT_VARIABLES] = Field(
        default_factory=list, max_length=200
    )
    """Up to 200, which each cluster may set and the template reads."""
    template: Template
    """What each cluster's spec is made from."""


class ClusterClass(Section):
    """A template for clusters. Its labels are those of the group that they form."""

    api_version: Annotated[Literal["boatyard/v1"], any_case(API_VERSION)]
    """The version of this format."""
    kind: Annotated[Literal["ClusterClass"], any_case("ClusterClass")]
    """Says which kind of document this is."""
    metadata: Metadata
    """Its name and labels are also those of its cluster group."""
    spec: ClassSpec
    """Its variables and its template. A change is stored as the next revision."""


class ShortSpec(Section):
    """Any other key of a spec, except `provider`, overrides the template's."""

    model_config = ConfigDict(extra="allow")

    cluster_class: Reference = Field(alias="class")
    """NAME or NAME@REVISION. With no revision, the one that it has, or else the newest."""
    variables: dict[str, Lossless] = Field(default_factory=dict)
    """The values of the class's variables."""

    @property
    def overrides(self) -> dict[str, Any]:
        return dict(self.model_extra or {})


class ShortCluster(Section):
    """A cluster that takes its spec from a class."""

    api_version: Annotated[Literal["boatyard/v1"], any_case(API_VERSION)]
    """The version of this format."""
    kind: Annotated[Literal["Cluster"], any_case(KIND)]
    """Says which kind of document this is."""
    metadata: Metadata
    """Its name, its project and its labels."""
    spec: ShortSpec
    """Its class, and what it sets for itself."""
    origin: SkipJsonSchema[str] = Field(default="", max_length=4096)
    """Its file and line, for messages."""


def _in_its_form(data: Any) -> Any:
    """A plain union would report each fault once for each form."""
    if isinstance(data, Cluster | ShortCluster):
        return data
    spec = data.get("spec") if isinstance(data, dict) else None
    has_class = isinstance(spec, dict) and spec.get("class") and not spec.get("provider")
    return (ShortCluster if has_class else Cluster).model_validate(data)


AnyCluster = Annotated[Cluster | ShortCluster, BeforeValidator(_in_its_form)]


def override_problems(spec: Node) -> Iterator[Problem]:
    """What is wrong with a short spec's other keys, whatever the template adds to them."""
    own = {k: v for k, v in spec.value.items() if k not in ("class", "variables", "provider")}
    if own.pop("overrides", None):
        advice = "Write the keys that override the template's directly under `spec`."
        yield Problem(("spec", "overrides"), "only Boatyard writes this.", advice)
    problems: list[Problem] = []
    data = known_data(Node(own, spec.line), ClusterSpec, ("spec",), problems)
    yield from problems
    try:
        ClusterSpec.model_validate(data)
    except ValidationError as failure:
        for error in failure.errors():
            # The template may complete a mapping, but a pool is known by its name.
            is_unnamed = len(error["loc"]) == 3 and error["loc"][-1] == "name"
            is_partial = error["type"] == "missing" or (
                error["type"] == "value_error" and isinstance(error["input"], dict)
            )
            if is_unnamed or not is_partial:
                yield problem_from({**error, "loc": ("spec", *error["loc"])})
