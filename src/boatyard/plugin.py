"""All that a hosted provider imports. The built-in clouds use nothing else of Boatyard."""

from boatyard.decide.cloud.comparing import differing
from boatyard.decide.cloud.quota import nodes_in, shortfall
from boatyard.errors import (
    BadInput,
    BoatyardError,
    Busy,
    Passing,
    Refused,
    Throttled,
    Unauthenticated,
    listing,
)
from boatyard.hosted.account import Account
from boatyard.hosted.credential import Credential, Identity
from boatyard.hosted.provider import HostedProvider
from boatyard.hosted.site import NAME_TAG, OWNER_TAG, ClusterConfig, Design, PoolConfig, Site
from boatyard.model.choices import Option, Question
from boatyard.model.cloud import Change, Cost, CostLine, Holding, Verb
from boatyard.model.live import (
    CloudMachine,
    Found,
    KubeAccess,
    LiveAddon,
    LiveCluster,
    LivePool,
    Roller,
    Survey,
)
from boatyard.model.plan import Finding, Severity
from boatyard.model.profile import UNASSIGNED, ApiObject, Profile
from boatyard.model.sites import BootstrapNode
from boatyard.model.state import Node
from boatyard.spec.blueprint import AddOn, Chart
from boatyard.spec.certificates import Certificate
from boatyard.spec.labels import Labels
from boatyard.spec.marks import ACCESS, ADVANCED, ESSENTIAL, LONG, Form
from boatyard.spec.privileges import A_FILE, ITS_IDENTITY, Privileged
from boatyard.spec.problems import Invalid
from boatyard.spec.references import CredentialName
from boatyard.spec.values import Choice, Duration, Section, Version

__all__ = [
    "ACCESS",
    "ADVANCED",
    "A_FILE",
    "ESSENTIAL",
    "ITS_IDENTITY",
    "LONG",
    "NAME_TAG",
    "OWNER_TAG",
    "UNASSIGNED",
    "Account",
    "AddOn",
    "ApiObject",
    "BadInput",
    "BoatyardError",
    "BootstrapNode",
    "Busy",
    "Certificate",
    "Change",
    "Chart",
    "Choice",
    "CloudMachine",
    "ClusterConfig",
    "Cost",
    "CostLine",
    "Credential",
    "CredentialName",
    "Design",
    "Duration",
    "Finding",
    "Form",
    "Found",
    "Holding",
    "HostedProvider",
    "Identity",
    "Invalid",
    "KubeAccess",
    "Labels",
    "LiveAddon",
    "LiveCluster",
    "LivePool",
    "Node",
    "Option",
    "Passing",
    "PoolConfig",
    "Privileged",
    "Profile",
    "Question",
    "Refused",
    "Roller",
    "Section",
    "Severity",
    "Site",
    "Survey",
    "Throttled",
    "Unauthenticated",
    "Verb",
    "Version",
    "differing",
    "listing",
    "nodes_in",
    "shortfall",
]
