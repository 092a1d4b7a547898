"""What the `rke2` and `k3s` providers both are. What reaches a host is imported when first used,
so that checking a spec stays quick."""

import contextlib
from collections.abc import AsyncIterator, Callable, Iterable, Mapping, Sequence
from datetime import datetime
from typing import TYPE_CHECKING

from boatyard.errors import BoatyardError
from boatyard.model.bootstrap import Bootstrap
from boatyard.model.plan import Finding, Severity
from boatyard.model.profile import Profile
from boatyard.model.records import ClusterRecord, Snapshot
from boatyard.model.returning import StoredObject
from boatyard.model.shipped import Footing
from boatyard.model.state import ClusterState, Machine
from boatyard.ports import (
    Ability,
    ClusterApi,
    Distribution,
    Host,
    Kubeconfig,
    Rescue,
    Stream,
    Upkeep,
    Watcher,
)
from boatyard.providers.rancher import catalogue, credentials, imprint, rules
from boatyard.providers.rancher.config import Config, PoolConfig
from boatyard.providers.rancher.profile import footing, profile
from boatyard.providers.rancher.settings import Settings
from boatyard.spec import Cluster, Pool, Problem
from boatyard.spec.values import Version

if TYPE_CHECKING:
    from boatyard.providers.hosts.adoption.tenure import Tenure
    from boatyard.providers.rancher.site import Site

EXTERNAL = "its state is in an external datastore, which is backed up with that one's own tools"


class RancherDistribution(Distribution):
    brings_etcd = False
    default_driver = "ssh"
    config_model = Config
    pool_model = PoolConfig
    credential_models = credentials.MODELS
    undrained = imprint.UNDRAINED
    tied_to_hosts = ("endpoint", "network.nodeCidr", "registration")

    @classmethod
    def validate(cls, cluster: Cluster) -> Iterable[Problem]:
        return rules.problems(cluster)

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
        return footing(cluster)

    def lacks(self, cluster: Cluster) -> Mapping[Ability, str]:
        external = dict.fromkeys((Ability.SNAPSHOT, Ability.ROLL_BACK), EXTERNAL)
        return {
            **self.capabilities.lacks,
            **(external if cluster.spec.config.get("datastore") else {}),
        }

    async def versions(self, cluster: ClusterRecord) -> list[Version]:
        try:
            return await self._offered(cluster)
        except BoatyardError:
            return []

    async def channel(self, cluster: ClusterRecord) -> Version | None:
        try:
            return await self._channel(cluster)
        except BoatyardError:
            return None

    async def check(self, cluster: ClusterRecord) -> list[Finding]:
        return await self._tenure(cluster).findings() + await self._wants(cluster)

    async def _wants(self, cluster: ClusterRecord) -> list[Finding]:
        """Only warnings, since a drain or a delete needs neither a release nor these secrets."""
        site, found = self._site(cluster), {}
        try:
            await self._offered(cluster)
            await self._channel(cluster)
        except BoatyardError as error:
            found["no-source"] = error
        try:
            for pool in cluster.spec.pools:
                await site.vault(site.settings(pool))
        except BoatyardError as error:
            found["no-credential"] = error
        remedy = "Until that is mended, no node can be added or changed."
        return [
            Finding(id=name, severity=Severity.WARNING, evidence=str(error), remedy=remedy)
            for name, error in found.items()
        ]

    async def require_owned(self, cluster: ClusterRecord) -> None:
        await self._tenure(cluster).require()

    async def disown(self, cluster: ClusterRecord) -> bool:
        return await self._tenure(cluster).give_up()

    async def has_begun(self, cluster: ClusterRecord) -> bool:
        return await self._site(cluster).has_begun()

    async def inspect(self, cluster: ClusterRecord, pool: Pool, host: Host) -> list[Finding]:
        from boatyard.providers.rancher import inspecting

        return await inspecting.findings(self._site(cluster), pool, host)

    async def observe(self, cluster: ClusterRecord) -> ClusterState:
        from boatyard.providers.rancher import health

        return await health.observe(self._site(cluster))

    async def certificates(self, cluster: ClusterRecord) -> dict[str, datetime]:
        from boatyard.providers.rancher import health

        return await health.certificates(self._site(cluster))

    async def profile(self, cluster: ClusterRecord) -> Profile:
        return await profile(self._site(cluster))

    async def access(self, cluster: ClusterRecord) -> Kubeconfig:
        from boatyard.providers.rancher import access

        return await access.for_user(self._site(cluster))

    @contextlib.asynccontextmanager
    async def connect(self, cluster: ClusterRecord) -> AsyncIterator[ClusterApi]:
        await self.require_owned(cluster)
        async with self._tenure(cluster).connect() as api:
            yield api

    async def bootstrap(
        self, cluster: ClusterRecord, pool: Pool, version: str, name: str | None
    ) -> Bootstrap:
        from boatyard.providers.rancher import unattended

        return await unattended.bootstrap(self._site(cluster), pool, version, name)

    async def stage(self, cluster: ClusterRecord, version: str, watcher: Watcher) -> None:
        from boatyard.providers.rancher import staging

        await staging.verify(self._site(cluster), version, watcher)

    async def stage_node(
        self, cluster: ClusterRecord, machine: Machine, version: str, watcher: Watcher
    ) -> None:
        from boatyard.providers.rancher import joining

        await joining.stage(await self._site(cluster).box(machine), version, watcher)

    async def start_node(
        self, cluster: ClusterRecord, machine: Machine, pool: Pool, watcher: Watcher
    ) -> None:
        from boatyard.providers.rancher import joining

        site = self._site(cluster)
        await joining.start(site, await site.box(machine, pool), watcher)

    async def probe(self, cluster: ClusterRecord, machine: Machine) -> str | None:
        from boatyard.providers.rancher import health

        site = self._site(cluster)
        return await health.probe(site, await site.box(machine))

    async def converge_node(
        self, cluster: ClusterRecord, machine: Machine, version: str, watcher: Watcher
    ) -> None:
        from boatyard.providers.rancher import joining

        site = self._site(cluster)
        await joining.converge(site, await site.box(machine), version, watcher)

    async def restart_node(
        self, cluster: ClusterRecord, machine: Machine, watcher: Watcher
    ) -> None:
        from boatyard.providers.rancher import health

        site = self._site(cluster)
        await health.restart(site, await site.box(machine), watcher)

    async def diagnostics(self, cluster: ClusterRecord, machine: Machine) -> dict[str, str]:
        from boatyard.providers.hosts.diagnostics import collect

        box = await self._site(cluster).box(machine)
        settings, logs = box.settings, ("logs/kubelet.log", "containerd/containerd.log")
        files = [f"{settings.data}/agent/{name}" for name in logs]
        return await collect(box.host, [settings.unit], files, f"{settings.flavour.state}/hidden")

    async def leave(self, cluster: ClusterRecord, machine: Machine) -> None:
        from boatyard.providers.rancher import joining

        await joining.leave(self._site(cluster), machine)

    async def reset_node(self, cluster: ClusterRecord, machine: Machine, watcher: Watcher) -> None:
        from boatyard.providers.rancher import joining

        await joining.reset(await self._site(cluster).box(machine), watcher)

    def rescue(self, cluster: ClusterRecord) -> Rescue:
        from boatyard.providers.rancher.rescue import RancherRescue

        return RancherRescue(self._site(cluster))

    def upkeep(self, cluster: ClusterRecord) -> Upkeep:
        from boatyard.providers.rancher.upkeep import RancherUpkeep

        return RancherUpkeep(self._site(cluster))

    async def dismantle(self, cluster: ClusterRecord) -> None:
        """It has nothing besides its machines. An external datastore is the user's."""

    def save_snapshot(self, cluster: ClusterRecord) -> Stream:
        from boatyard.providers.rancher import restoring

        return restoring.save(self._site(cluster))

    async def own_snapshots(self, cluster: ClusterRecord) -> Mapping[str, Sequence[Snapshot]]:
        from boatyard.providers.rancher import own_snapshots

        return await own_snapshots.of(self._site(cluster))

    async def verify_snapshot(self, cluster: ClusterRecord, snapshot: Stream) -> int:
        """Without a scratch etcd, since neither brings one that runs apart from its cluster."""
        from boatyard.transport.etcd_file import count_objects

        return await count_objects(snapshot, self.environment.home.path)

    def restore_steps(self, cluster: ClusterRecord) -> list[str]:
        from boatyard.providers.rancher import restoring

        return list(restoring.STEPS)

    async def restore(
        self, cluster: ClusterRecord, step: str, snapshot: Callable[[], Stream], token: str
    ) -> None:
        from boatyard.providers.rancher import restoring

        await restoring.STEPS[step](await restoring.begin(self._site(cluster), snapshot, token))

    async def read_snapshot(self, cluster: ClusterRecord, snapshot: Stream) -> list[StoredObject]:
        from boatyard.transport.etcd_file import read_objects

        return await read_objects(snapshot, self.environment.home.path)

    async def stage_older(
        self, cluster: ClusterRecord, machine: Machine, version: str, watcher: Watcher
    ) -> None:
        from boatyard.providers.rancher import returning

        await returning.stage(await self._site(cluster).box(machine), version, watcher)

    def rollback_steps(self, cluster: ClusterRecord) -> list[str]:
        from boatyard.providers.rancher import returning

        return returning.titles()

    async def roll_back(
        self,
        cluster: ClusterRecord,
        step: str,
        snapshot: Callable[[], Stream],
        token: str,
        versions: Mapping[str, str],
    ) -> None:
        from boatyard.providers.rancher import restoring, returning

        restore = await restoring.begin(self._site(cluster), snapshot, token)
        await returning.take_step(restore, step, versions)

    async def return_worker(
        self, cluster: ClusterRecord, machine: Machine, version: str, watcher: Watcher
    ) -> None:
        from boatyard.providers.rancher import returning

        site = self._site(cluster)
        await returning.take_back_worker(site, await site.box(machine), version, watcher)

    async def _offered(self, cluster: ClusterRecord) -> list[Version]:
        site, version = self._site(cluster), cluster.spec.version
        wanted = Version.parse(version) if version else None
        return await catalogue.offered(site.flavour, site.config.source, wanted)

    async def _channel(self, cluster: ClusterRecord) -> Version | None:
        site = self._site(cluster)
        if cluster.spec.version or not site.config.channel:
            return None
        return await catalogue.channel(site.flavour, site.config.source, site.config.channel)

    def _site(self, cluster: ClusterRecord) -> "Site":
        from boatyard.providers.rancher.site import Site

        return Site(self.environment, cluster)

    def _tenure(self, cluster: ClusterRecord) -> "Tenure":
        from boatyard.providers.hosts.adoption.tenure import Tenure

        site = self._site(cluster)
        return Tenure(site, site.connect)
