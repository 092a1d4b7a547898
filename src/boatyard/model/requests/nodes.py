"""Requests about particular nodes."""

from typing import Any, Self

from pydantic import Field, model_validator
from pydantic.json_schema import SkipJsonSchema

from boatyard.errors import listing
from boatyard.model.remediation import Referral
from boatyard.model.requests.base import Kind, Note, Request
from boatyard.model.requests.pools import unattended
from boatyard.spec import ClusterSpec, DrainPolicy
from boatyard.spec.labels import Selector
from boatyard.spec.values import Choice


class NodeRequest(Request):
    node: Note
    """The node's name."""

    def title(self) -> str:
        return f"{self.kind.capitalize()} {self.node}"


class DrainRequest(Request):
    """Cordons nodes, moves their pods away, and leaves them cordoned."""

    kind = Kind.DRAIN

    nodes: list[Note] = Field(default_factory=list, max_length=5000)
    """Their names."""
    selector: Selector | None = None
    """Drain the nodes whose labels match, in place of named ones."""

    @model_validator(mode="before")
    @classmethod
    def _takes_one_node_as_the_others_do(cls, data: Any) -> Any:
        if isinstance(data, dict) and "node" in data and "nodes" not in data:
            rest = {key: value for key, value in data.items() if key != "node"}
            return rest | {"nodes": [data["node"]]}
        return data

    @model_validator(mode="after")
    def _names_or_selects(self) -> Self:
        if bool(self.nodes) == bool((self.selector or "").strip()):
            raise ValueError("give either nodes or a selector")
        return self

    def title(self) -> str:
        return f"Drain {listing(self.nodes, most=5) or f'the nodes with {self.selector}'}"


class UncordonRequest(NodeRequest):
    """Gives a drained node back to the scheduler and to load balancers."""

    kind = Kind.UNCORDON


class Power(Choice):
    STOP = "stop"
    START = "start"
    REBOOT = "reboot"
    STOP_KUBELET = "stop-kubelet"
    WRECK = "wreck"
    """Stop it so that it never starts again, as dead hardware does."""


class PowerRequest(NodeRequest):
    """Stops, starts or reboots a node's machine through its driver."""

    kind = Kind.POWER

    action: Power
    """What to do to the machine."""

    def title(self) -> str:
        verbs = {Power.STOP_KUBELET: "Stop the kubelet of", Power.WRECK: "Permanently stop"}
        return f"{verbs.get(self.action, self.action.title())} {self.node}"


class RemoveMachineRequest(NodeRequest):
    """Retires a node's machine. Whoever asks vouches that, unless it answers, it is off for
    good."""

    kind = Kind.REMOVE_MACHINE

    def title(self) -> str:
        return f"Remove the machine of {self.node}"


class RemediateRequest(Request):
    """Repairs unhealthy nodes now, whatever the spec's mode and timeouts."""

    kind = Kind.REMEDIATE

    node: Note | None = None
    """By default, every unhealthy node."""
    replace: bool = False
    """Replace the node's machine at once, healthy or not."""
    referral: SkipJsonSchema[Referral | None] = None

    @model_validator(mode="after")
    def _knows_its_node(self) -> Self:
        if (self.replace or self.referral) and self.node is None:
            raise ValueError("name the node")
        return self

    def drain_policy(self, spec: ClusterSpec) -> DrainPolicy:
        policy = super().drain_policy(spec)
        return unattended(policy) if self.referral else policy

    def title(self) -> str:
        if self.replace:
            return f"Replace {self.node}"
        return f"Repair {self.node}" if self.referral else super().title()
