"""What users write: the models of a spec, and the loader that reads them from files."""

from boatyard.spec.cluster import (
    Approval,
    Cluster,
    ClusterSpec,
    DrainPolicy,
    Metadata,
    Pool,
    Role,
    Taint,
)
from boatyard.spec.problems import Problem

__all__ = [
    "Approval",
    "Cluster",
    "ClusterSpec",
    "DrainPolicy",
    "Metadata",
    "Pool",
    "Problem",
    "Role",
    "Taint",
]
