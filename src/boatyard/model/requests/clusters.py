"""Requests that bring a whole cluster to its spec, or end it."""

from boatyard.model.requests.base import Kind, Note, Request, RollingRequest
from boatyard.spec.values import Choice


class CreateRequest(Request):
    kind = Kind.CREATE


class ApplyRequest(RollingRequest):
    kind = Kind.APPLY

    def title(self) -> str:
        return f"Apply the spec of {self.cluster}"


class Resolution(Choice):
    ADOPT = "adopt"
    REVERT = "revert"


class ResolveDriftRequest(RollingRequest):
    """Settles the changes that were made to a hosted cluster in its cloud."""

    kind = Kind.RESOLVE_DRIFT

    resolution: Resolution
    """Write the cloud's values into the spec, or put the spec's back."""
    paths: list[Note] | None = None
    """What to revert, as `drift` names it. By default all, even what drifts while it runs."""

    @property
    def adopts(self) -> bool:
        return self.resolution is Resolution.ADOPT

    def insists_on(self) -> list[str]:
        paths = ["spec.config", "spec.pools"] if self.paths is None else self.paths
        return (
            [] if self.adopts else [p for p in paths if p.startswith(("spec.config", "spec.pools"))]
        )

    def title(self) -> str:
        return f"{self.resolution.capitalize()} the drift of {self.cluster}"


class SettleRequest(Request):
    """Boatyard starts it for each cluster, once its own state has been restored."""

    kind = Kind.SETTLE

    def title(self) -> str:
        return f"Settle {self.cluster} after Boatyard's restore"


class DeleteRequest(Request):
    """Deletes a cluster with its machines. One that was imported by kubeconfig runs on."""

    kind = Kind.DELETE

    skip_unreachable: bool = False
    """Leave as they are the hosts that cannot be cleaned."""
