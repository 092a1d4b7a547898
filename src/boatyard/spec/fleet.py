"""Fleet's Bundle, GitRepo, HelmOp and ClusterGroup, and its fleet.yaml."""

from datetime import timedelta
from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from boatyard.spec.bundle_options import (
    CorrectDrift,
    InnerPath,
    NameOrEmpty,
    ObjectName,
    Options,
)
from boatyard.spec.labels import Labels
from boatyard.spec.problems import Invalid
from boatyard.spec.references import CredentialName
from boatyard.spec.sources import GitRef, GitUrl
from boatyard.spec.targets import Criteria, LabelSelector, RolloutStrategy
from boatyard.spec.values import Choice, Duration, Name, Section, any_case

FLEET_API = "fleet.cattle.io/v1alpha1"
DEFAULT_WORKSPACE = "fleet-default"
Unheeded = Annotated[Any, Field(exclude=True)]
"""What an API server adds, so that the output of `kubectl get` can be applied."""


class BundleState(Choice):
    READY = "Ready"
    NOT_READY = "NotReady"
    WAIT_APPLIED = "WaitApplied"
    ERR_APPLIED = "ErrApplied"
    OUT_OF_SYNC = "OutOfSync"
    PENDING = "Pending"
    MODIFIED = "Modified"


class CustomizationMode(Choice):
    FIRST_MATCH = "FirstMatch"
    ALL_MATCHES = "AllMatches"


class Target(Criteria, Options):
    """The clusters that meet all of its criteria, and options to lay over the bundle's there."""

    do_not_deploy: bool = False
    """The clusters that it matches do not get the bundle."""


class Dependency(Section):
    name: str = ""
    """Of a bundle that goes to the same cluster."""
    selector: LabelSelector | None = None
    """Picks such bundles by their labels. With `name`, both must hold."""
    accepted_states: list[BundleState] = Field(default_factory=list)
    """The states of those that will do. By default, Ready."""


class Resource(Section):
    name: InnerPath = ""
    """The file's path in the bundle. By default, it is a numbered file under manifests/."""
    content: str = ""
    """What the file holds, written as `encoding` says."""
    encoding: Literal["", "base64", "base64+gz"] = ""
    """By default, plain text."""


class BundleSpec(Options):
    paused: bool = False
    """Deliver no change. What is deployed stays."""
    resources: list[Resource] = Field(default_factory=list)
    """The bundle's files, written out here."""
    targets: list[Target] = Field(default_factory=list)
    """The clusters that get it, and their own options. By default, the group `default`."""
    target_restrictions: list[Criteria] = Field(default_factory=list)
    """If given, a cluster must also meet one of these."""
    target_customization_mode: CustomizationMode = CustomizationMode.FIRST_MATCH
    """Whether only the first target that matches a cluster applies, or all in order."""
    depends_on: list[Dependency] = Field(default_factory=list)
    """Bundles that must be ready first."""
    rollout_strategy: RolloutStrategy | None = None
    """How many clusters take a change at once. By default, all."""


class FleetYaml(BundleSpec):
    """The options of one folder of a GitRepo."""

    name: NameOrEmpty = ""
    """Of the bundle. By default, from the GitRepo's name and the folder's path."""
    labels: Labels = Field(default_factory=dict)
    """For the bundle, besides the GitRepo's. Another's `dependsOn` may select by them."""
    target_customizations: list[Target] = Field(default_factory=list)
    """Other options for the clusters that each picks. They add no cluster."""
    override_targets: list[Criteria] | None = None
    """The clusters that get this bundle, in place of the GitRepo's `targets`."""
    image_scans: list[Any] = Field(default_factory=list)
    """Refused: Boatyard scans no images."""


class HelmOpSpec(BundleSpec):
    labels: Labels = Field(default_factory=dict)
    """For its bundle, besides those of `metadata`. Another's `dependsOn` may select by them."""
    polling_interval: Duration | None = None
    """How often to look for a newer chart within a range of versions. By default, never."""
    helm_secret_name: CredentialName | None = None
    """A stored credential of type `repository`, for the chart."""
    insecure_skip_tls_verify: bool = Field(default=False, alias="insecureSkipTLSVerify")
    """Has no effect, and draws a warning: TLS is always verified."""

    @model_validator(mode="after")
    def _names_a_chart(self) -> Self:
        if not (self.helm.repo or "://" in self.helm.chart):
            raise Invalid("it names no chart repository", "give helm.repo and helm.chart")
        return self


class BundlePath(Section):
    base: InnerPath
    """The bundle's folder in the repository."""
    options: InnerPath = ""
    """The file in `base` that takes the place of fleet.yaml."""


class GitRepoSpec(Section):
    repo: GitUrl
    """The repository's address. One with file:// takes an administrator."""
    branch: GitRef = ""
    """The one to follow. By default, the repository's own default."""
    revision: GitRef = ""
    """A tag or a commit, which outranks `branch`."""
    paths: list[InnerPath] = Field(default_factory=list)
    """The folders to search for bundles, which may hold `*`. By default, the whole repository."""
    bundles: list[BundlePath] = Field(default_factory=list)
    """In place of `paths`: exactly these folders, each as one bundle."""
    targets: list[Criteria] = Field(default_factory=list)
    """A cluster that meets one of these gets its bundles. By default, the group `default`."""
    target_namespace: NameOrEmpty = ""
    """Puts every object in this namespace, and refuses those that are cluster-wide."""
    service_account: NameOrEmpty = ""
    """Install as this account of the namespace cattle-fleet-system, with only its rights."""
    paused: bool = False
    """Deliver no change. What is deployed stays."""
    polling_interval: Duration = timedelta(seconds=15)
    """How often to look for a new commit. Under 2s counts as 2s, and 0 as never."""
    disable_polling: bool = False
    """Look for a new commit only when the webhook is called, or the document is applied."""
    force_sync_generation: int = 0
    """Change it to have its bundles delivered again."""
    keep_resources: bool = False
    """Leave a bundle's objects when it is removed."""
    delete_namespace: bool = False
    """Delete a bundle's namespace when it is removed."""
    correct_drift: CorrectDrift | None = None
    """If it is enabled, it holds for every bundle, whatever its fleet.yaml says."""
    client_secret_name: CredentialName | None = None
    """A stored credential of type `repository`, for `repo`."""
    helm_secret_name: CredentialName | None = None
    """A stored credential of type `repository`, for the charts that its bundles name."""
    webhook_secret: CredentialName | None = None
    """A stored credential of type `git-webhook`. Without one, its webhook is refused."""
    ca_bundle: str = ""
    """The authorities to trust at `repo`: PEM, in base64."""
    insecure_skip_tls_verify: bool = Field(default=False, alias="insecureSkipTLSVerify")
    """Has no effect, and draws a warning: TLS is always verified."""
    helm_repo_url_regex: str = Field(default="", alias="helmRepoURLRegex")
    """Has no effect, and draws a warning."""
    helm_secret_name_for_paths: str = ""
    """Has no effect, and draws a warning."""
    oci_registry_secret: str = ""
    """Has no effect, and draws a warning."""
    image_scan_interval: str = ""
    """Has no effect: Boatyard scans no images."""
    image_scan_commit: Any = None
    """Has no effect, and draws a warning: Boatyard scans no images."""


class ClusterGroupSpec(Section):
    selector: LabelSelector | None = None
    """Picks the project's clusters by their labels. With none, the group is empty."""


class ObjectMeta(Section):
    name: ObjectName
    """Up to 63 lower-case letters, digits, dots and hyphens."""
    namespace: Name = DEFAULT_WORKSPACE
    """The project. fleet-default stands for the project `default`."""
    labels: Labels = Field(default_factory=dict)
    """What a `dependsOn` selects its bundles by, or a `clusterGroupSelector` a group."""
    annotations: Unheeded = None
    """Ignored, so that the output of `kubectl get` can be applied."""
    uid: Unheeded = None
    """Ignored, so that the output of `kubectl get` can be applied."""
    resource_version: Unheeded = None
    """Ignored, so that the output of `kubectl get` can be applied."""
    generation: Unheeded = None
    """Ignored, so that the output of `kubectl get` can be applied."""
    creation_timestamp: Unheeded = None
    """Ignored, so that the output of `kubectl get` can be applied."""
    finalizers: Unheeded = None
    """Ignored, so that the output of `kubectl get` can be applied."""
    managed_fields: Unheeded = None
    """Ignored, so that the output of `kubectl get` can be applied."""
    owner_references: Unheeded = None
    """Ignored, so that the output of `kubectl get` can be applied."""

    @property
    def project(self) -> str:
        return "default" if self.namespace == DEFAULT_WORKSPACE else self.namespace


class FleetObject(Section):
    api_version: Annotated[Literal["fleet.cattle.io/v1alpha1"], any_case(FLEET_API)]
    """Fleet's own, so that its files can be applied as they are."""
    metadata: ObjectMeta
    """Its name, its project and its labels."""
    status: Unheeded = None
    """Ignored, so that the output of `kubectl get` can be applied."""


class Bundle(FleetObject):
    """One add-on with its files, for the clusters that its targets pick."""

    kind: Annotated[Literal["Bundle"], any_case("Bundle")]
    """Says which kind of document this is."""
    spec: BundleSpec
    """What it installs, and where."""


class GitRepo(FleetObject):
    """A git repository, whose bundles go to the clusters that its targets pick."""

    kind: Annotated[Literal["GitRepo"], any_case("GitRepo")]
    """Says which kind of document this is."""
    spec: GitRepoSpec
    """The repository, and where its bundles go."""


class HelmOp(FleetObject):
    """One chart of a repository, for the clusters that its targets pick."""

    kind: Annotated[Literal["HelmOp"], any_case("HelmOp")]
    """Says which kind of document this is."""
    spec: HelmOpSpec
    """As a Bundle's, with the chart under `helm`."""


class ClusterGroup(FleetObject):
    """A name for the clusters that a selector picks, which bundles can target."""

    kind: Annotated[Literal["ClusterGroup"], any_case("ClusterGroup")]
    """Says which kind of document this is."""
    spec: ClusterGroupSpec = ClusterGroupSpec()
    """Which clusters belong to it."""


def workspace_of(project: str) -> str:
    """The namespace that a project is in Fleet's terms."""
    return DEFAULT_WORKSPACE if project == "default" else project
