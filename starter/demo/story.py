"""What the demo does, and what it claims."""

import asyncio
import os
import signal
from itertools import count
from typing import Any

from boatyard.concurrency import alongside
from boatyard.errors import Refused
from boatyard.processes import programs
from boatyard.processes.units import Pid, Units
from boatyard.providers.local.kubelet import STARTS
from boatyard.starter.cli.connection import Api, cluster_path
from boatyard.starter.cli.output import say
from boatyard.starter.cli.spec_commands import STARTER
from boatyard.starter.cli.stack_commands import download
from boatyard.starter.demo.stage import Stage
from boatyard.starter.demo.workload import BUDGET, CONFIG_MAPS, REPLICAS, Workload
from boatyard.transport.kube.client import open_kube
from boatyard.worker.stack import GROUP


def fetch_programs() -> tuple[str, str]:
    """Download all that the story needs, and return the versions that it goes from and to."""
    offered = programs.kubernetes()
    newest_of_each = {version.series: version for version in offered}
    if len(newest_of_each) < 2:
        raise Refused(
            "The demo needs two minor versions of Kubernetes, and conda-forge has none for this "
            "platform. Name folders that hold your own in BOATYARD_PROGRAMS."
        )
    old, new = list(newest_of_each.values())[-2:]
    for package in (programs.temporal(), programs.etcd(), offered[old], offered[new]):
        download(package)
    return str(old), str(new)


class Story:
    def __init__(self, stage: Stage, old: str, new: str) -> None:
        self.stage, self.old, self.new = stage, old, new
        self.name = "demo"

    async def tell(self) -> None:
        await self._create()
        async with open_kube(await self.stage.ask("kubeconfig", self.name)) as self.kube:
            self.app = Workload(self.kube)
            await self.app.deploy()
            await self._claim_ready(
                f"A Deployment has {REPLICAS} ready pods, under a budget of {BUDGET}."
            )
            await alongside(self._upgrade_and_drain(), self.app.witness())
            await self._repair()
            await self._restore()

    async def _create(self) -> None:
        stage = self.stage
        stage.chapter("Start Temporal, a worker and the API, and create a cluster")
        await stage.run("up")
        taken = {cluster["name"] for cluster in await stage.ask("list")}
        names = (f"demo-{number}" if number > 1 else "demo" for number in count(1))
        self.name = next(name for name in names if name not in taken)
        (stage.folder / "demo.yaml").write_text(STARTER.format(name=self.name, version=self.old))
        await stage.run("apply", "-f", "demo.yaml")
        status = await self._status()
        stage.claim(f"The API server and 4 ready nodes run {self.old}.", _all_run(status, self.old))

    async def _upgrade_and_drain(self) -> None:
        stage, name = self.stage, self.name
        stage.chapter(
            f"Upgrade to {self.new} through an approval gate, and kill the worker on the way"
        )
        upgrade = stage.run("upgrade", name, "--to", self.new, "--approval", "canary")
        await alongside(upgrade, self._approve_and_kill())
        stage.claim(
            f"The API server and every node run {self.new}.",
            _all_run(await self._status(), self.new),
        )
        starts = [
            node["metadata"]["annotations"][STARTS]
            for node in await self.kube.items("/api/v1/nodes")
        ]
        stage.claim("Each kubelet was restarted once: no node was done twice.", starts == ["2"] * 4)

        stage.chapter("Drain a node")
        node = min(await self.app.nodes_in_use())
        await stage.run("drain", name, node)
        stage.claim(f"No pod is left on {node}.", node not in await self.app.nodes_in_use())
        await stage.run("uncordon", name, node)
        moved = len(self.app.pods_seen) - REPLICAS
        stage.claim(
            f"Through {moved} evictions, never fewer than {BUDGET} pods were ready.",
            moved >= REPLICAS and self.app.fewest_ready >= BUDGET,
        )

    async def _approve_and_kill(self) -> None:
        stage = self.stage
        while (await self._operation())["state"] != "awaiting-approval":
            await asyncio.sleep(0.3)
        status = await self._status()
        upgraded = [
            n for n in status["nodes"] if n["pool"] == "workers" and n["version"] == self.new
        ]
        stage.claim(
            "It waits for approval with just one worker, the canary, upgraded.", len(upgraded) == 1
        )
        await stage.pause_for_reader(
            f"See it at {status['operation']['url']}\nPress Enter to approve", 20
        )
        await stage.run("approve", self.name, "--reason", "the canary is healthy")
        while not any(node["step"] == "draining" for node in (await self._operation())["nodes"]):
            await asyncio.sleep(0.1)
        self.killed = self._worker()
        assert self.killed
        say(f"$ kill -9 {self.killed.pid}  # the worker, in mid-drain", bold=True)
        os.kill(self.killed.pid, signal.SIGKILL)

        async def replaced() -> bool:
            return self._worker() not in (None, self.killed)

        await stage.claim_soon("The supervisor has started another worker.", replaced)

    async def _repair(self) -> None:
        stage, name = self.stage, self.name
        stage.chapter("Lose a machine for good, and repair the cluster")
        node = max(await self.app.nodes_in_use())
        await stage.run("machine", "stop", name, node, "--permanently", "--yes")
        await stage.run("remediate", name)
        status = await self._status()
        stage.claim(
            f"{node} would not restart, so it was replaced, and 4 nodes are ready.",
            _all_run(status, self.new) and all(each["name"] != node for each in status["nodes"]),
        )
        await self._claim_ready(f"The Deployment has {REPLICAS} ready pods again.")

    async def _restore(self) -> None:
        stage, name = self.stage, self.name
        stage.chapter("Take a snapshot, make a mistake, and restore")
        await self.app.create(CONFIG_MAPS, {"metadata": {"name": "precious"}})
        await stage.run("snapshot", "create", name, "--name", "good")
        say("Deleting the ConfigMap `precious`, and creating the ConfigMap `mistake`.")
        (await self.kube.send("DELETE", f"{CONFIG_MAPS}/precious")).checked()
        await self.app.create(CONFIG_MAPS, {"metadata": {"name": "mistake"}})
        await stage.run("restore", name, "good", "--yes")
        found = {item["metadata"]["name"] for item in await self.kube.items(CONFIG_MAPS)}
        stage.claim(
            "`precious` is back, and `mistake` is gone.",
            "precious" in found and "mistake" not in found,
        )
        await self.app.scale(REPLICAS + 1)
        await self._claim_ready("The controllers work: the Deployment scales up.", REPLICAS + 1)
        await stage.run("status", name)

    async def _claim_ready(self, statement: str, replicas: int = REPLICAS) -> None:
        await self.stage.claim_soon(statement, lambda: self.app.has_ready(replicas))

    async def _status(self) -> Any:
        return await asyncio.to_thread(Api.find().get, cluster_path("default", self.name))

    async def _operation(self) -> Any:
        return await asyncio.to_thread(
            Api.find().get, cluster_path("default", self.name, "operation")
        )

    def _worker(self) -> Pid | None:
        return Units(self.stage.home).runs(GROUP)["worker"].process


def _all_run(status: Any, version: str) -> bool:
    nodes = [(node["version"], node["ready"], node["cordoned"]) for node in status["nodes"]]
    return status["version"] == version and nodes == [(version, True, False)] * 4
