"""Fleet's options for a bundle, which every kind of add-on is turned into."""

import re
from typing import Annotated, Any, Self

from pydantic import AfterValidator, Field, JsonValue, model_validator

from boatyard.spec.labels import Labels
from boatyard.spec.problems import Invalid, quoted
from boatyard.spec.references import CredentialName
from boatyard.spec.values import Section

LONGEST_RELEASE_NAME = 53


def _inner_path(text: str) -> str:
    if ".." in text.split("/") or not text.isprintable() or "\\" in text:
        raise Invalid(f"{quoted(text)} leaves its repository or folder", "name a path inside it")
    return "/".join(part for part in text.split("/") if part not in ("", "."))


def _object_name(text: str) -> str:
    if not re.fullmatch(r"[a-z0-9]([-a-z0-9.]{0,61}[a-z0-9])?", text):
        raise Invalid(
            f"{quoted(text)} is not a valid name",
            "use up to 63 lower-case letters, digits, dots and hyphens",
        )
    return text


def _pointer(text: str) -> str:
    if text and not text.startswith("/"):
        raise Invalid(f"{quoted(text)} is not a JSON pointer", "write one like /spec/replicas")
    return text


def _or_unset(text: str) -> str:
    return text and _object_name(text)


InnerPath = Annotated[str, AfterValidator(_inner_path)]
"""With no leading slash, and empty for the top."""
ObjectName = Annotated[str, AfterValidator(_object_name)]
NameOrEmpty = Annotated[str, AfterValidator(_or_unset)]
ReleaseName = Annotated[NameOrEmpty, Field(max_length=LONGEST_RELEASE_NAME)]
Pointer = Annotated[str, AfterValidator(_pointer)]
Values = dict[str, JsonValue]
"""Unlike the rest of a spec, an unquoted number or boolean in it stays one."""


class KeyRef(Section):
    name: str = Field(pattern=r"^[a-z0-9][-a-z0-9.]{0,252}$")
    """Of the Secret or the ConfigMap."""
    namespace: NameOrEmpty = ""
    """By default, the release's."""
    key: str = "values.yaml"
    """The entry that holds the values, as YAML."""


class ValuesFrom(Section):
    credential: CredentialName | None = None
    """A stored credential of type `values`."""
    secret_key_ref: KeyRef | None = None
    """A Secret in the cluster that gets the add-on."""
    config_map_key_ref: KeyRef | None = None
    """A ConfigMap in the cluster that gets the add-on."""

    @model_validator(mode="after")
    def _names_something(self) -> Self:
        if not (self.credential or self.secret_key_ref or self.config_map_key_ref):
            raise Invalid("it names nothing", "give credential, secretKeyRef or configMapKeyRef")
        return self


class HelmOptions(Section):
    chart: str = ""
    """Its name in `repo`. With no `repo`: a folder, an oci:// address, or an archive's address."""
    repo: str = ""
    """A chart repository, or an OCI registry's path without the chart's name."""
    version: str = ""
    """Of a remote chart: exact or a range. By default, the newest."""
    release_name: ReleaseName = ""
    """Up to 53 characters. By default, from the bundle's name."""
    timeout_seconds: int = Field(default=0, le=86400)
    """How long the release gets to become ready before it is rolled back. 0 means 5 minutes."""
    values: Values = Field(default_factory=dict)
    """For the chart. They may hold `${ }` templates."""
    template_values: dict[str, str] = Field(default_factory=dict)
    """Each is rendered, read as YAML, and replaces the value of its key."""
    values_from: list[ValuesFrom] = Field(default_factory=list)
    """Further values from credentials, Secrets or ConfigMaps, merged over the rest in order."""
    values_files: list[str] = Field(default_factory=list)
    """Paths from the bundle's folder, merged over `values` in order."""
    take_ownership: bool = False
    """Take a release or objects that exist already, and that Boatyard did not make."""
    max_history: int = Field(default=0, ge=0)
    """How many revisions Helm keeps. 0 means 10, and at least 3 are kept."""
    wait_for_jobs: bool = False
    """The release is ready only once its Jobs have completed."""
    atomic: bool = False
    """Has no effect: a release that fails is always rolled back."""
    force: bool = False
    """Has no effect, and draws a warning."""
    disable_pre_process: bool = False
    """Leave `${ }` in `values` as text, and ignore `templateValues`."""
    disable_dns: bool = Field(default=False, alias="disableDNS")
    """Has no effect: a chart never looks up names."""
    skip_schema_validation: bool = False
    """Do not check the values against the chart's values.schema.json."""
    disable_dependency_update: bool = False
    """Do not fetch the dependencies of a chart that is a folder."""


class KustomizeOptions(Section):
    dir: InnerPath = ""
    """The folder to build, if it is not the top one."""


class YamlOptions(Section):
    overlays: list[InnerPath] = Field(default_factory=list)
    """Folders under overlays/, whose files replace or patch the manifests, in order."""


class PatchOperation(Section):
    op: str
    """`ignore` exempts the whole object. Any other, such as `remove`, exempts `path`."""
    path: Pointer = ""
    """A JSON pointer, in which `*` stands for any one step."""
    value: Any = None
    """Has no effect."""


class ComparePatch(Section):
    """An exception to drift. What is left empty matches everything."""

    api_version: str = ""
    """Of the objects, such as apps/v1."""
    kind: str = ""
    """Of the objects, such as Deployment."""
    namespace: str = ""
    """Only the objects in this one."""
    name: str = ""
    """Only the objects of this name, in which `.*` stands for any text."""
    json_pointers: list[Pointer] = Field(default_factory=list)
    """The paths that are exempt, in which `*` stands for any one step."""
    operations: list[PatchOperation] = Field(default_factory=list)
    """More that are exempt, in the form of a JSON patch."""


class DiffOptions(Section):
    compare_patches: list[ComparePatch] = Field(default_factory=list)
    """Changes that are neither reported nor put back."""


class IgnoreOptions(Section):
    conditions: list[dict[str, str]] = Field(default_factory=list)
    """Conditions that do not count against readiness, such as {type: Ready, status: "False"}."""


class CorrectDrift(Section):
    enabled: bool = False
    """Put back what is changed in the cluster, rather than only report it."""
    force: bool = False
    """Delete an object and make it again if a field that drifted cannot be changed."""
    keep_fail_history: bool = False
    """Has no effect."""


class Options(Section):
    default_namespace: NameOrEmpty = ""
    """For the objects that name none. By default, `default`."""
    namespace: NameOrEmpty = ""
    """Puts every object in this namespace, and refuses those that are cluster-wide."""
    create_namespace: bool | None = None
    """Make the release's namespace if it is missing. By default, true."""
    namespace_labels: Labels = Field(default_factory=dict)
    """Set on the release's namespace."""
    namespace_annotations: dict[str, str] = Field(default_factory=dict)
    """Set on the release's namespace."""
    service_account: NameOrEmpty = ""
    """Install as this account of the namespace cattle-fleet-system, with only its rights."""
    helm: HelmOptions = HelmOptions()
    """The chart, its values and its release."""
    kustomize: KustomizeOptions = KustomizeOptions()
    """For a bundle that has a kustomization.yaml."""
    yaml: YamlOptions = YamlOptions()
    """For a bundle of plain manifests."""
    diff: DiffOptions = DiffOptions()
    """What does not count as drift."""
    ignore: IgnoreOptions = IgnoreOptions()
    """What does not count against readiness."""
    correct_drift: CorrectDrift | None = None
    """Whether drift is put back. By default, it is only reported."""
    keep_resources: bool = False
    """Leave its objects when it is removed."""
    delete_namespace: bool = False
    """Delete the release's namespace when it is removed."""
    delete_crd_resources: bool = Field(default=False, alias="deleteCRDResources")
    """Let its CRDs be deleted like any other object, and so every object of their kinds."""
    force_sync_generation: int = 0
    """Change it to have the bundle delivered again."""
    downstream_resources: list[Any] = Field(default_factory=list)
    """Has no effect, and draws a warning."""
