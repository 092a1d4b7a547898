"""What an agent that Boatyard deploys is started with."""

import base64
from dataclasses import dataclass, field
from typing import Any, Self

from boatyard.errors import Refused
from boatyard.model.sites import SiteRecord
from boatyard.spec import ClusterSpec

TOKEN = "BOATYARD_ENROLMENT_TOKEN"
SETTINGS = ("BOATYARD_URL", "BOATYARD_SITE", "BOATYARD_CA_DATA", "HTTPS_PROXY", "NO_PROXY")


@dataclass(frozen=True)
class AgentLaunch:
    image: str
    environment: dict[str, str]
    """No value is secret, or has more than one line."""
    scheduling: dict[str, Any] = field(default_factory=dict)
    """A pod's `nodeSelector` and `tolerations`."""
    proxy_ca: str | None = None

    @classmethod
    def of(cls, site: SiteRecord, spec: ClusterSpec) -> Self:
        settings = site.settings
        if not (settings.image and settings.url):
            raise Refused(
                f"Site {site.name} does not say how to run its agent. Give it Boatyard's image and "
                f"the API's address: `boatyard site update {site.name} --image IMAGE --url URL`."
            )
        # As EKS spells them, and as the distributions do.
        own = spec.config.get("proxy") or {}
        proxy = next(filter(None, map(own.get, ("httpsProxy", "https", "httpProxy", "http"))), None)
        authorities = "\n".join(filter(None, [settings.ca, own.get("ca")]))
        environment = {
            "BOATYARD_URL": settings.url,
            "BOATYARD_SITE": f"{site.project}/{site.name}",
            "BOATYARD_CA_DATA": base64.b64encode(authorities.encode()).decode(),
            "HTTPS_PROXY": proxy or settings.proxy,
            "NO_PROXY": ",".join(own.get("noProxy", []) if proxy else settings.no_proxy),
        }
        placement = spec.system_components_placement.model_dump(mode="json", exclude_defaults=True)
        placement = placement or spec.config.get("systemComponentsPlacement") or {}
        return cls(
            settings.image,
            {name: value for name, value in environment.items() if value},
            {key: placement[key] for key in ("nodeSelector", "tolerations") if placement.get(key)},
            own.get("ca"),
        )
