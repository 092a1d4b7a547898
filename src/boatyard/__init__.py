"""Boatyard runs the life of Kubernetes clusters as Temporal workflows.

`spec`, `client`, `plugin` and `testing` are public. Every other module may change without notice.
"""

__version__ = "0.1.0"
