"""The `kubeadm` provider. What reaches a host is imported when first used, so that checking a spec
stays quick."""

import contextlib
from collections.abc import AsyncIterator, Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from datetime import datetime
from typing import TYPE_CHECKING

from boatyard.concurrency import together
from boatyard.errors import BoatyardError
from boatyard.model.bootstrap import Bootstrap
from boatyard.model.plan import Finding, Severity
from boatyard.model.profile import ApiObject, Profile
from boatyard.model.records import ClusterRecord
from boatyard.model.returning import StoredObject
from boatyard.model.shipped import Footing
from boatyard.model.state import ClusterState, Machine
from boatyard.ports import (
    ClusterApi,
    Distribution,
    Host,
    Kubeconfig,
    Rescue,
    Stream,
    Upkeep,
    Watcher,
)
from boatyard.providers.hosts.profile import profile
from boatyard.providers.kubeadm import catalogue, imprint, rules
from boatyard.providers.kubeadm.config import Config, PoolConfig
from boatyard.providers.kubeadm.settings import Settings
from boatyard.releases.files import fetch
from boatyard.spec import Cluster, Pool, Problem
from boatyard.spec.values import Version

if TYPE_CHECKING:
    from boatyard.providers.hosts.adoption.tenure import Tenure
    from boatyard.providers.kubeadm.site import Site


class KubeadmDistribution(Distribution):
    label = "kubeadm"
    description = "Upstream Kubernetes on Linux hosts, with containerd and stacked etcd."
    default_driver = "ssh"
    config_model = Config
    pool_model = PoolConfig
    undrained = imprint.UNDRAINED
    tied_to_hosts = ("endpoint", "network.nodeCidr")
    prepares_workers = True

    @classmethod
    def validate(cls, cluster: Cluster) -> Iterable[Problem]:
        # The cluster's containerd settings are judged once for each pool.
        return dict.fromkeys(rules.problems(cluster))

    @classmethod
    def imprint(cls, cluster: Cluster, pool: Pool) -> dict[str, str]:
        return imprint.imprint(Settings.of(cluster, pool))

    @classmethod
    def objections(cls, before: Cluster, after: Cluster) -> Iterable[Finding]:
        return rules.objections(before, after)

    @classmethod
    def ports(cls, cluster: Cluster, pool: Pool) -> Sequence[int]:
        return Settings.of(cluster, pool).ports

    @classmethod
    def footing(cls, cluster: Cluster) -> Footing:
        if all(Settings.of(cluster, pool).has_cloud_controller for pool in cluster.spec.pools):
            return Footing()
        return Footing(
            lacks="It needs config.kubelet.extraArgs: {cloud-provider: external}. Set that before "
            "the nodes join, or use the blueprint minimal."
        )

    async def versions(self, cluster: ClusterRecord) -> list[Version]:
        try:
            return await catalogue.offered(self._site(cluster).config.source)
        except BoatyardError:
            return []

    async def check(self, cluster: ClusterRecord) -> list[Finding]:
        return await self._tenure(cluster).findings() + await self._wants(cluster)

    async def _wants(self, cluster: ClusterRecord) -> list[Finding]:
        """Only a warning, since a drain or a restore needs no release file."""
        try:
            await catalogue.offered(self._site(cluster).config.source)
        except BoatyardError as error:
            remedy = "No node can be added or upgraded until config.source can be read."
            kind = Severity.WARNING
            return [Finding(id="no-source", severity=kind, evidence=str(error), remedy=remedy)]
        return []

    async def require_owned(self, cluster: ClusterRecord) -> None:
        await self._tenure(cluster).require()

    async def disown(self, cluster: ClusterRecord) -> bool:
        return await self._tenure(cluster).give_up()

    async def has_begun(self, cluster: ClusterRecord) -> bool:
        return await self._site(cluster).has_begun()

    async def inspect(self, cluster: ClusterRecord, pool: Pool, host: Host) -> list[Finding]:
        from boatyard.providers.kubeadm import inspecting

        return await inspecting.findings(self._site(cluster), pool, host)

    async def observe(self, cluster: ClusterRecord) -> ClusterState:
        from boatyard.providers.kubeadm import health

        return await health.observe(self._site(cluster))

    async def certificates(self, cluster: ClusterRecord) -> dict[str, datetime]:
        from boatyard.providers.kubeadm import health

        return await health.certificates(self._site(cluster))

    async def profile(self, cluster: ClusterRecord) -> Profile:
        site, kind = self._site(cluster), ApiObject.control_plane("KubeadmControlPlane", "v1beta2")
        endpoint = await site.endpoint()
        return profile(kind, site.config.network, endpoint.place if endpoint.host else None)

    async def access(self, cluster: ClusterRecord) -> Kubeconfig:
        from boatyard.providers.hosts.routes import from_outside

        site = self._site(cluster)
        if site.config.endpoint.host:
            return await site.kubeconfig()
        return await from_outside(site, await site.kubeconfig(), await site.believed())

    async def bootstrap(
        self, cluster: ClusterRecord, pool: Pool, version: str, name: str | None
    ) -> Bootstrap:
        from boatyard.providers.kubeadm import unattended

        return await unattended.bootstrap(self._site(cluster), pool, version, name)

    @contextlib.asynccontextmanager
    async def connect(self, cluster: ClusterRecord) -> AsyncIterator[ClusterApi]:
        await self.require_owned(cluster)
        async with self._tenure(cluster).connect() as api:
            yield api

    async def stage(self, cluster: ClusterRecord, version: str, watcher: Watcher) -> None:
        """With a choice of architectures to download, each waits for a host that has it."""
        from boatyard.providers.kubeadm.recipe import cni_manifest

        config = self._site(cluster).config
        if config.cni:
            await cni_manifest(config.cni)
        architectures = await catalogue.architectures(config.source, version)
        for arch in architectures or catalogue.ARCHITECTURES:
            release = await catalogue.release(config.source, version, arch)
            if config.source.folder or len(architectures) == 1:
                await together((fetch(file, watcher.note) for file in release.files), most=4)

    async def stage_node(
        self, cluster: ClusterRecord, machine: Machine, version: str, watcher: Watcher
    ) -> None:
        from boatyard.providers.kubeadm import converging

        await converging.stage(await self._site(cluster).box(machine), version, watcher)

    async def prepare_node(
        self, cluster: ClusterRecord, machine: Machine, pool: Pool, watcher: Watcher
    ) -> None:
        from boatyard.providers.kubeadm import joining

        site = self._site(cluster)
        await site.await_endpoint()
        await joining.prepare(site, await site.box(machine, pool), watcher)

    async def start_node(
        self, cluster: ClusterRecord, machine: Machine, pool: Pool, watcher: Watcher
    ) -> None:
        from boatyard.providers.kubeadm import joining

        site = self._site(cluster)
        await site.choose_endpoint(machine)
        await joining.start(site, await site.box(machine, pool), watcher)

    async def probe(self, cluster: ClusterRecord, machine: Machine) -> str | None:
        from boatyard.providers.kubeadm import health

        site = self._site(cluster)
        return await health.probe(site, await site.box(machine))

    async def converge_node(
        self, cluster: ClusterRecord, machine: Machine, version: str, watcher: Watcher
    ) -> None:
        from boatyard.providers.kubeadm import converging

        site = self._site(cluster)
        await converging.converge(site, await site.box(machine), version, watcher)

    async def restart_node(
        self, cluster: ClusterRecord, machine: Machine, watcher: Watcher
    ) -> None:
        from boatyard.providers.kubeadm import health

        site = self._site(cluster)
        await health.restart(site, await site.box(machine), watcher)

    async def diagnostics(self, cluster: ClusterRecord, machine: Machine) -> dict[str, str]:
        from boatyard.providers.hosts.diagnostics import collect

        host = await self.environment.machines.host(cluster, machine)
        return await collect(host, ["kubelet", "containerd"])

    async def leave(self, cluster: ClusterRecord, machine: Machine) -> None:
        from boatyard.providers.kubeadm import joining

        await joining.leave(self._site(cluster), machine)

    async def reset_node(self, cluster: ClusterRecord, machine: Machine, watcher: Watcher) -> None:
        from boatyard.providers.kubeadm import joining

        await joining.reset(await self._site(cluster).box(machine), watcher)

    def rescue(self, cluster: ClusterRecord) -> Rescue:
        from boatyard.providers.kubeadm.rescue import KubeadmRescue

        return KubeadmRescue(self._site(cluster))

    def upkeep(self, cluster: ClusterRecord) -> Upkeep:
        from boatyard.providers.kubeadm.upkeep import KubeadmUpkeep

        return KubeadmUpkeep(self._site(cluster))

    async def dismantle(self, cluster: ClusterRecord) -> None:
        """It has nothing besides its machines."""

    def save_snapshot(self, cluster: ClusterRecord) -> Stream:
        from boatyard.providers.kubeadm import snapshots

        return snapshots.save(self._site(cluster))

    async def verify_snapshot(self, cluster: ClusterRecord, snapshot: Stream) -> int:
        from boatyard.providers.kubeadm import snapshots

        return await snapshots.verify(self._site(cluster), snapshot)

    def restore_steps(self, cluster: ClusterRecord) -> list[str]:
        from boatyard.providers.kubeadm import restoring

        return list(restoring.STEPS)

    async def restore(
        self, cluster: ClusterRecord, step: str, snapshot: Callable[[], Stream], token: str
    ) -> None:
        from boatyard.providers.kubeadm import restoring

        await restoring.STEPS[step](await restoring.begin(self._site(cluster), snapshot, token))

    async def read_snapshot(self, cluster: ClusterRecord, snapshot: Stream) -> list[StoredObject]:
        from boatyard.transport.etcd_file import read_objects

        return await read_objects(snapshot, self.environment.home.path)

    async def stage_older(
        self, cluster: ClusterRecord, machine: Machine, version: str, watcher: Watcher
    ) -> None:
        from boatyard.providers.kubeadm import returning

        await returning.stage(await self._site(cluster).box(machine), version, watcher)

    def rollback_steps(self, cluster: ClusterRecord) -> list[str]:
        from boatyard.providers.kubeadm import returning

        return list(returning.STEPS)

    async def roll_back(
        self,
        cluster: ClusterRecord,
        step: str,
        snapshot: Callable[[], Stream],
        token: str,
        versions: Mapping[str, str],
    ) -> None:
        from boatyard.providers.kubeadm import restoring, returning

        restore = await restoring.begin(self._site(cluster), snapshot, token)
        await returning.STEPS[step](replace(restore, older=versions))

    async def return_worker(
        self, cluster: ClusterRecord, machine: Machine, version: str, watcher: Watcher
    ) -> None:
        from boatyard.providers.kubeadm import returning

        await returning.take_back_worker(await self._site(cluster).box(machine), version, watcher)

    def _site(self, cluster: ClusterRecord) -> "Site":
        from boatyard.providers.kubeadm.site import Site

        return Site(self.environment, cluster)

    def _tenure(self, cluster: ClusterRecord) -> "Tenure":
        from boatyard.providers.hosts.adoption.tenure import Tenure
        from boatyard.providers.kubeadm import routes

        site = self._site(cluster)
        return Tenure(site, lambda: routes.connect(site))
