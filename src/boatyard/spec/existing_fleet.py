"""The ExistingFleet document: a Fleet that delivers a project's bundles in place of Boatyard."""

from typing import Annotated, Literal, Self

from pydantic import Field, field_validator, model_validator

from boatyard.spec.cluster import API_VERSION, Metadata
from boatyard.spec.fleet import workspace_of
from boatyard.spec.placement import Toleration
from boatyard.spec.problems import Invalid
from boatyard.spec.references import CredentialName
from boatyard.spec.targets import LabelSelector
from boatyard.spec.values import Name, Section, any_case


class Naming(Section):
    prefix: str = Field(default="", pattern=r"^([a-z0-9][-a-z0-9]{0,30})?$")
    """Put before the cluster's name."""
    suffix: str = Field(default="", pattern=r"^([-a-z0-9]{0,30}[a-z0-9])?$")
    """Put after the cluster's name."""


class Agent(Section):
    namespace: Name = "boatyard-fleet"
    """In each cluster. It must not exist yet: Boatyard makes it, and deletes it with the
    registration."""
    host_network: bool = True
    """Lets the agent start before the CNI, and so deliver one. Its namespace then allows privileged
    pods."""
    tolerations: list[Toleration] = Field(default_factory=list)
    """Besides one for nodes that are not ready, and those of `systemComponentsPlacement`, whose
    `nodeSelector` applies too."""
    env: dict[str, str] = Field(default_factory=dict)
    """Variables for the agent's container."""

    @field_validator("namespace")
    @classmethod
    def _is_nobody_elses(cls, name: str) -> str:
        if name in ("default", "fleet-system") or name.startswith(("kube-", "cattle-")):
            raise Invalid(f"{name} belongs to Kubernetes or to Rancher", "choose another name")
        return name


class ExistingFleetSpec(Section):
    credential: CredentialName | None = None
    """Of type kubeconfig, for the API server that holds Fleet's objects."""
    cluster: Name | None = None
    """Or the cluster of this project on which Fleet runs."""
    selector: LabelSelector = LabelSelector()
    """The clusters to register. By default, all of the project."""
    namespace: Name | None = None
    """Where the clusters are in Fleet; made if it is missing, and never deleted. By default the
    project's name, or fleet-default for the project `default`."""
    class_namespace: Name | None = None
    """Where Fleet has the groups and bundles of classes, if not beside the clusters."""
    naming: Naming = Naming()
    """What the clusters are called in Fleet. A change registers them anew."""
    agent: Agent = Agent()
    """How Fleet's agent runs in each cluster."""
    rancher: bool | None = None
    """Whether to annotate Rancher's cluster objects. By default, if the server has them."""

    @model_validator(mode="after")
    def _has_one_way_in(self) -> Self:
        if bool(self.credential) == bool(self.cluster):
            raise Invalid("it is unclear where Fleet runs", "give either credential or cluster")
        return self


class ExistingFleet(Section):
    """A Fleet that delivers a project's bundles in place of Boatyard. A project has at most one."""

    api_version: Annotated[Literal["boatyard/v1"], any_case(API_VERSION)]
    """The version of this format."""
    kind: Annotated[Literal["ExistingFleet"], any_case("ExistingFleet")]
    """Says which kind of document this is."""
    metadata: Metadata
    """Its name, and the project whose clusters it registers."""
    spec: ExistingFleetSpec
    """Where Fleet runs, and which clusters go there."""

    @property
    def namespace(self) -> str:
        return self.spec.namespace or workspace_of(self.metadata.project)

    @property
    def class_namespace(self) -> str:
        return self.spec.class_namespace or self.namespace

    def name_for(self, cluster: str) -> str:
        return f"{self.spec.naming.prefix}{cluster}{self.spec.naming.suffix}"
