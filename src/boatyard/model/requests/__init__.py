"""The one argument of each operation's workflow. People type these into Temporal's CLI and UI."""

from boatyard.model.requests.addons import SyncAddonsRequest
from boatyard.model.requests.base import (
    Answer,
    Kind,
    Note,
    Options,
    Remark,
    Request,
    RollingOptions,
    RollingRequest,
)
from boatyard.model.requests.clusters import (
    ApplyRequest,
    CreateRequest,
    DeleteRequest,
    Resolution,
    ResolveDriftRequest,
    SettleRequest,
)
from boatyard.model.requests.nodes import (
    DrainRequest,
    NodeRequest,
    Power,
    PowerRequest,
    RemediateRequest,
    RemoveMachineRequest,
    UncordonRequest,
)
from boatyard.model.requests.pools import AutoscaleRequest, ScaleRequest, unattended
from boatyard.model.requests.rolling import (
    PoolRequest,
    RollbackRequest,
    RollRequest,
    UpgradeRequest,
)
from boatyard.model.requests.snapshots import (
    RecoverRequest,
    RestoreRequest,
    SnapshotRequest,
    StoredSnapshotRequest,
    VerifySnapshotRequest,
)
from boatyard.model.requests.upkeep import UPKEEP

__all__ = [
    "REQUESTS",
    "Answer",
    "ApplyRequest",
    "AutoscaleRequest",
    "CreateRequest",
    "DeleteRequest",
    "DrainRequest",
    "Kind",
    "NodeRequest",
    "Note",
    "Options",
    "PoolRequest",
    "Power",
    "PowerRequest",
    "RecoverRequest",
    "Remark",
    "RemediateRequest",
    "RemoveMachineRequest",
    "Request",
    "Resolution",
    "ResolveDriftRequest",
    "RestoreRequest",
    "RollRequest",
    "RollbackRequest",
    "RollingOptions",
    "RollingRequest",
    "ScaleRequest",
    "SettleRequest",
    "SnapshotRequest",
    "StoredSnapshotRequest",
    "SyncAddonsRequest",
    "UncordonRequest",
    "UpgradeRequest",
    "VerifySnapshotRequest",
    "unattended",
]

REQUESTS: dict[Kind, type[Request]] = {
    request.kind: request
    for request in (
        CreateRequest,
        ApplyRequest,
        ScaleRequest,
        AutoscaleRequest,
        UpgradeRequest,
        RollRequest,
        RollbackRequest,
        ResolveDriftRequest,
        DrainRequest,
        UncordonRequest,
        RemediateRequest,
        PowerRequest,
        RemoveMachineRequest,
        SnapshotRequest,
        VerifySnapshotRequest,
        RestoreRequest,
        RecoverRequest,
        SyncAddonsRequest,
        SettleRequest,
        DeleteRequest,
        *UPKEEP,
    )
}
