"""An embedded stack with the in-memory provider, and what its processes use."""

import contextlib
import shutil
import tempfile
import threading
import time
from collections.abc import Iterator, Sequence
from datetime import datetime
from pathlib import Path

import psutil

from boatyard.starter.cli.connection import Api, Json
from tests.support.memory import MemoryCluster
from tests.support.yard import ENDED, Yard

OLD, NEW = "1.33.1", "1.34.1"
UNITS = ("temporal", "worker", "api")
LONGEST_OPERATION = 3 * 3600


class NotDone(Exception):
    """The work that was to be timed did not happen, so no figure counts."""


def require(holds: object, complaint: str) -> None:
    if not holds:
        raise NotDone(complaint)


class Stack:
    def __init__(self, yard: Yard, interval: int) -> None:
        self.yard, self.interval = yard, interval
        self.api: Api = yard.api
        self.clusters: list[MemoryCluster] = []
        self.processes = {unit: psutil.Process(yard.process(unit).pid) for unit in UNITS}
        self.processes["supervisor"] = psutil.Process(yard.processes()[0].pid)

    def start_create(self, workers: int = 0) -> Json:
        cluster = MemoryCluster(self.yard, f"c{len(self.clusters)}", OLD, workers=workers)
        self.clusters.append(cluster)
        spec = cluster.spec | {"pools": [each for each in cluster.spec["pools"] if each["count"]]}
        header = {"apiVersion": "boatyard/v1", "kind": "Cluster"}
        document = header | {"metadata": {"name": cluster.name}, "spec": spec}
        return self.api.post("/operations/apply", {"spec": document})

    def finish(self, operation: Json, pause: float = 1) -> Json:
        """Its times are the store's, so looking seldom costs no precision."""
        give_up = time.monotonic() + LONGEST_OPERATION
        while operation["state"] not in ENDED:
            require(time.monotonic() < give_up, f"{operation['workflowId']} does not end.")
            seen = self.api.get(f"/operations/{operation['id']}", after=2**31 - 1)
            if (operation := seen["operation"])["state"] not in ENDED:
                time.sleep(pause)
        ending = f"{operation['workflowId']} {operation['state']}: {operation['message']}"
        require(operation["state"] == "succeeded", ending)
        return operation

    def processor_seconds(self) -> dict[str, float]:
        """psutil raises if a process has been replaced meanwhile."""
        return {unit: sum(each.cpu_times()[:2]) for unit, each in self.processes.items()}

    def spent_since(self, before: dict[str, float]) -> dict[str, float]:
        return {unit: now - before[unit] for unit, now in self.processor_seconds().items()}

    @contextlib.contextmanager
    def weighing_the_worker(self) -> Iterator[list[float]]:
        """Its resident megabytes, twice a second."""
        weights, is_over = list[float](), threading.Event()

        def weigh() -> None:
            while not (weights and is_over.wait(0.5)):
                weights.append(self.processes["worker"].memory_info().rss / 1e6)

        scales = threading.Thread(target=weigh)
        scales.start()
        try:
            yield weights
        finally:
            is_over.set()
            scales.join()


@contextlib.contextmanager
def running(interval: int) -> Iterator[Stack]:
    """In a new home, whose clusters are checked every `interval` seconds."""
    folder = Path(tempfile.mkdtemp(prefix="boatyard-bench-"))
    yard = Yard(folder, BOATYARD_HEALTH_INTERVAL=f"{interval}s")
    try:
        yard.run("up")
        yield Stack(yard, interval)
    except BaseException as error:
        error.add_note(f"The home and its logs are kept in {folder}.")
        raise
    finally:
        yard.run("down")
    shutil.rmtree(folder)


def require_built(cluster: MemoryCluster, nodes: int, version: str) -> None:
    """By the provider's own state, and not by Boatyard's word."""
    world = cluster.world.read()
    running_it = [box for box in world["machines"].values() if box.get("version") == version]
    counts = {len(world["machines"]), len(world["nodes"]), len(running_it)}
    require(counts == {nodes}, f"{cluster.name} does not have {nodes} nodes at {version}.")
    require(not cluster.world.cordoned(), f"{cluster.name} was left with a cordon.")


def moment(text: str) -> float:
    return datetime.fromisoformat(text).timestamp()


def seconds_of(operation: Json) -> float:
    return moment(operation["endedAt"]) - moment(operation["startedAt"])


def shares(spent: dict[str, float], among: float, unit: str = "ms", scale: int = 1000) -> str:
    return ", ".join(f"{name} {each / among * scale:.1f} {unit}" for name, each in spent.items())


def turns_of(figures: Sequence[float]) -> str:
    return "turns: " + ", ".join(f"{each:.3f}" for each in figures)
