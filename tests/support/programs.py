"""Programs that only the tests need, from conda-forge like the product's own."""

import asyncio
from concurrent.futures import ThreadPoolExecutor

from boatyard.processes import programs

OLD, NEW = "1.33.4", "1.34.3"


def fetched(package):
    """A failed download fails the test; nothing is skipped for want of a program."""
    with ThreadPoolExecutor(1) as thread:
        thread.submit(asyncio.run, package.fetch()).result()
    return package


def temporal():
    return fetched(programs.temporal()).program("temporal")


def kubectl():
    package = programs.from_conda_forge("kubectl", f"kubernetes-client=={NEW}")
    return fetched(package).program("kubectl")


def postgresql():
    return fetched(programs.from_conda_forge("PostgreSQL", "postgresql==17.10"))


def compose():
    package = programs.from_conda_forge("Compose", "docker-compose==5.5.1")
    return fetched(package).program("docker-compose")


def helm():
    return fetched(programs.from_conda_forge("Helm", "kubernetes-helm==4.2.0")).program("helm")


def minio():
    package = programs.from_conda_forge("MinIO", "minio-server==2025.01.20.14.49.07")
    return fetched(package).program("minio")


def prometheus():
    return fetched(programs.from_conda_forge("Prometheus", "prometheus==2.34.0"))
