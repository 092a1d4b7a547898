"""The Blueprint document: a versioned set of add-ons."""

from datetime import timedelta
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator
from pydantic.json_schema import SkipJsonSchema

from boatyard.spec.bundle_options import (
    InnerPath,
    NameOrEmpty,
    Pointer,
    ReleaseName,
    Values,
    ValuesFrom,
)
from boatyard.spec.cluster import API_VERSION, Metadata
from boatyard.spec.problems import Invalid
from boatyard.spec.references import CredentialName, DocumentVersion, Reference
from boatyard.spec.sources import ChartUrl, GitRef, GitUrl
from boatyard.spec.values import Deadline, Name, Section, Version, VersionText, any_case, unique

USUAL_TIMEOUT = timedelta(minutes=5)


class Chart(Section):
    repo: ChartUrl
    """A chart repository, or an OCI registry's path without the chart's name."""
    name: str = Field(pattern=r"^\w[\w.-]*$")
    """The chart's name in `repo`."""
    version: str = ""
    """Exact or a range; by default the newest. It is settled when the blueprint is stored."""
    credential: CredentialName | None = None
    """A stored credential of type `repository`, for a login or a private CA."""


class Git(Section):
    url: GitUrl
    """The repository. A file:// address takes an administrator."""
    ref: GitRef = ""
    """A branch, tag or commit. It is settled when the blueprint is stored."""
    credential: CredentialName | None = None
    """A stored credential of type `repository`, for a login or a private CA."""


class Minors(Section):
    """Of Kubernetes, with both ends."""

    min: VersionText | None = None
    """The oldest minor, such as 1.31. By default, any."""
    max: VersionText | None = None
    """The newest minor. By default, any."""

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        if self.min and not self.include(self.min):
            raise Invalid(f"no version lies from {self.min} to {self.max}", "raise max")
        return self

    def include(self, version: str) -> bool:
        ends = (self.min or version, version, self.max or version)
        least, it, most = (Version.parse(each).series for each in ends)
        return least <= it <= most

    def __str__(self) -> str:
        if self.min and self.max:
            return f"{self.min} to {self.max}"
        return f"{self.min} and later" if self.min else f"{self.max} and earlier"


class Exemption(Section):
    """What is left empty matches every object."""

    api_version: str = ""
    """Of the objects, such as apps/v1."""
    kind: str = ""
    """Of the objects, such as Deployment."""
    namespace: str = ""
    """Only the objects in this one."""
    name: str = ""
    """Only the objects of this name, in which `.*` stands for any text."""
    paths: list[Pointer] = Field(default_factory=list)
    """JSON pointers, in which `*` stands for any one step. With none, the whole object."""


class DriftPolicy(Section):
    correct: bool | None = None
    """Put back what is changed in the cluster. By default, it is only reported."""
    ignore: list[Exemption] = Field(default_factory=list)
    """Changes that are neither reported nor put back."""


class AddOn(Section):
    """With no source, it amends the add-on of its name in the blueprint that is extended."""

    name: Name
    """It may be listed once for each range under `kubernetes`."""
    enabled: bool = True
    """False drops the add-on of this name from the blueprint that is extended."""
    chart: Chart | None = None
    """A Helm chart, as its source. An add-on has one of `chart`, `git`, `path`, `files` and
    `manifests`."""
    git: Git | None = None
    """A repository, as its source. `path` picks a part of it."""
    path: str | None = None
    """A folder or a manifest in `git`; or else a folder beside the file, which the CLI reads."""
    files: dict[InnerPath, str] = Field(default_factory=dict)
    """A folder's content by file name, as its source."""
    manifests: list[Values] = Field(default_factory=list)
    """Kubernetes objects written out here, as its source."""
    archive: SkipJsonSchema[str] = ""
    """What the command line read from `path`, as a zip file in base64."""
    kustomize: InnerPath = ""
    """The folder to build, if it is not the top one."""
    namespace: NameOrEmpty = ""
    """For the objects that name none; by default, `default`. It is made if it is missing."""
    release_name: ReleaseName = ""
    """Of its Helm release, up to 53 characters. By default, the add-on's name."""
    values: Values = Field(default_factory=dict)
    """Helm values, which may hold `${ }` templates."""
    template_values: dict[str, str] = Field(default_factory=dict)
    """Each is rendered, read as YAML, and replaces the value of its key."""
    values_from: list[ValuesFrom] = Field(default_factory=list)
    """Further values from credentials, Secrets or ConfigMaps, merged over `values` in order."""
    depends_on: list[Name] = Field(default_factory=list)
    """The names of add-ons that must be ready first."""
    kubernetes: Minors = Minors()
    """The minors that it supports. By default, all."""
    timeout: Deadline | None = None
    """How long it gets to become ready. By default, 5m."""
    take_over: bool = False
    """Take a release or objects that exist already, and that Boatyard did not make."""
    keep: bool = False
    """Leave its objects when it is removed."""
    drift: DriftPolicy = DriftPolicy()
    """What to do about changes that are made to its objects in the cluster."""

    @property
    def sources(self) -> list[str]:
        folder = self.git or self.path is not None or self.archive
        given = {
            "chart": self.chart,
            "git" if self.git else "path": folder,
            "files": self.files,
            "manifests": self.manifests,
        }
        return [name for name in given if given[name]]

    @model_validator(mode="after")
    def _has_one_source(self) -> Self:
        if len(self.sources) > 1:
            raise Invalid(f"it has both {' and '.join(self.sources)}", "keep one source")
        if self.git and ".." in (self.path or "").split("/"):
            raise Invalid("the path leaves the repository", "name a folder inside it")
        return self


DISTINCT_ADDONS = unique(
    "name",
    lambda each: (
        f"add-on '{each.name}'" + f" for {each.kubernetes}" * (each.kubernetes != Minors())
    ),
    "rename one, or give each its own range under `kubernetes`",
)


class BlueprintSpec(Section):
    version: DocumentVersion
    """What follows the @ in a cluster's `blueprint`. What a stored version holds never changes."""
    extends: Reference | None = None
    """A base, as NAME or NAME@VERSION. Its version is settled when this one is stored."""
    addons: Annotated[list[AddOn], DISTINCT_ADDONS] = Field(default_factory=list, max_length=200)
    """Up to 200. Each becomes one Helm release."""


class Blueprint(Section):
    """A versioned set of add-ons, which a cluster's `blueprint` names."""

    api_version: Annotated[Literal["boatyard/v1"], any_case(API_VERSION)]
    """The version of this format."""
    kind: Annotated[Literal["Blueprint"], any_case("Blueprint")]
    """Says which kind of document this is."""
    metadata: Metadata
    """Its name and its project."""
    spec: BlueprintSpec
    """Its version and its add-ons."""
