"""Sites: networks that Boatyard reaches only through an agent that dials out of them."""

from dataclasses import dataclass, field
from datetime import datetime, timedelta
from enum import StrEnum

from pydantic import Field

from boatyard.model.base import Model

AWAITS_SITE = "its site to come back."
INTERRUPTED = "Interrupted"


class SiteSettings(Model):
    allow: list[str] = Field(default_factory=list)
    """The addresses to which its agents relay."""
    url: str | None = None
    """Of the API, for the agents that Boatyard deploys. So are the fields below."""
    image: str | None = None
    ca: str | None = None
    proxy: str | None = None
    no_proxy: list[str] = Field(default_factory=list)


class SiteRecord(Model):
    uid: str
    project: str
    name: str
    settings: SiteSettings


class Purpose(StrEnum):
    HOST = "host"
    IN_CLUSTER = "in-cluster"
    BOOTSTRAP = "bootstrap"
    REGISTRATION = "registration"
    """Not an agent: it hands over an imported cluster's access, once."""


class Invitation(Model):
    purpose: Purpose = Purpose.HOST
    cluster_uid: str | None = None
    """It ends with this cluster."""
    operation_uid: str | None = None
    """Of a bootstrap node, whose row is the undo for its machine."""


class AgentRecord(Invitation):
    """An enrolment token, and the agent that has spent it."""

    id: str
    site_uid: str
    host_name: str | None = None
    expires_at: datetime
    """When the token does, if it is not spent."""
    enrolled_at: datetime | None = None
    revoked_at: datetime | None = None


class Tunnel(Model):
    id: str
    agent_id: str
    host: str
    port: int
    """With `host`, the relay of the API server that holds it."""
    secret: str = Field(repr=False)


class AgentView(Model):
    id: str
    purpose: Purpose
    host_name: str | None
    state: str
    """invited, expired, connected, disconnected or revoked."""
    connections: int
    enrolled_at: datetime | None


class Presence(Model):
    name: str
    online: bool


class SiteView(Presence, SiteSettings):
    project: str
    agents: list[AgentView]
    clusters: list[str]


@dataclass(frozen=True)
class BootstrapNode:
    """A machine that runs `boatyard agent` from an image, and nothing else."""

    key: str
    """Tells it from any other, and is the same on every try."""
    image: str
    environment: dict[str, str] = field(repr=False)
    proxy_ca: str | None
    lifetime: timedelta
    """After this it must end by itself."""
