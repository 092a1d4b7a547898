"""Boatyard runs the life of Kubernetes clusters as Temporal workflows.

`boatyard.spec` is public. Every other module may change without notice.
"""

__version__ = "0.1.0"
