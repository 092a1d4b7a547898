"""A `HostedProvider` as a `Provider`: its credential opened, and its word kept within bounds."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeVar

from pydantic import ValidationError

from boatyard.decide.cloud.facts import KARPENTER, combine
from boatyard.errors import BadInput, BoatyardError, Passing
from boatyard.hosted import access
from boatyard.hosted.account import Account
from boatyard.hosted.provider import HostedProvider
from boatyard.hosted.site import Site
from boatyard.model.live import KubeAccess, LiveCluster
from boatyard.model.profile import Profile
from boatyard.model.records import ClusterRecord, Life
from boatyard.model.state import ClusterState, Node
from boatyard.ports import Ability, Capabilities, Environment, Kubeconfig, Provider
from boatyard.spec import Cluster, Problem
from boatyard.spec.blueprint import AddOn
from boatyard.transport.kube import api

R = TypeVar("R")
AnySite = Site[Any, Any, Any]
ANSWER_SECONDS = 40


@dataclass(frozen=True)
class Sight:
    site: AnySite
    live: LiveCluster
    """Of our cluster alone."""
    usurped: bool = False
    """Another cluster has its name."""


class Cloud(Provider):
    def __init__(self, environment: Environment, kind: type[HostedProvider[Any, Any, Any]]) -> None:
        super().__init__(environment)
        self.hosted = kind()
        self.capabilities = Capabilities(
            lacks={
                Ability.SNAPSHOT: f"{kind.label} runs its etcd, and lets nobody read or replace it",
                Ability.UPKEEP: f"{kind.label} runs its control plane, and does all that itself",
                Ability.POWER: f"{kind.label} runs its machines; `boatyard remediate` replaces one",
            }
        )

    @classmethod
    def validate(cls, cluster: Cluster) -> Iterator[Problem]:
        raise NotImplementedError("`boatyard.rules` asks the hosted provider itself.")

    async def account(self, project: str, name: str) -> Account[Any]:
        record, values = await self.environment.credentials.open(project, name)
        model = self.hosted.credential_model
        if record.type != model.type_name:
            raise BadInput(
                f"Credential {name} is of type {record.type}, and {self.hosted.label} needs one of "
                f"type {model.type_name}. See `boatyard credential list`."
            )
        try:
            credential = model.model_validate(values)
        except ValidationError:
            raise BadInput(f"Credential {name} no longer fits its type. Update it.") from None
        key = f"{record.type}/{record.account or f'{project}/{name}'}"
        return Account(credential=credential, key=key, budgets=self.environment.budgets)

    async def site(self, record: ClusterRecord, document: Cluster | None = None) -> AnySite:
        document = document or record.document
        account = await self.account(record.project, document.spec.credential or "")
        return Site(
            **vars(account),
            document=document,
            config_model=self.hosted.config_model,
            pool_model=self.hosted.pool_model,
            former_names=record.ledger.awaiting([], record.document).dropped,
            uid=record.uid,
            imported=record.ledger.identity is not None,
            holdings=record.ledger.holdings,
        )

    async def ask(self, account: Account[Any], call: Awaitable[R]) -> R:
        """A fault in a plug-in ends one operation, in plain words and with no secret in them."""
        try:
            return await call
        except BoatyardError as raised:
            error = raised
        except Exception as raised:
            frame = raised.__traceback__
            while frame and frame.tb_next:
                frame = frame.tb_next
            place = (
                f" in {frame.tb_frame.f_globals.get('__name__')}:{frame.tb_lineno}" if frame else ""
            )
            error = BoatyardError(
                f"The provider {self.hosted.id} failed with {type(raised).__name__}{place}: "
                f"{raised}. Report that to its authors."
            )
        error.args = (account.blotted(str(error)),)
        raise error from None

    async def sight(self, record: ClusterRecord, document: Cluster | None = None) -> Sight:
        site = await self.site(record, document)
        live = await self.ask(site, self.hosted.describe(site))
        known = record.ledger.identity
        if live.exists and not (live.identity == known if known else live.owner == record.uid):
            return Sight(site, LiveCluster(exists=False, remains=live.remains, raw=live.raw), True)
        # Once a cluster has worked, a failed state must never lead to making it anew.
        return Sight(site, replace(live, failed=live.failed and record.life is not Life.CREATED))

    async def state(self, sight: Sight) -> ClusterState:
        live, label = sight.live, self.hosted.label
        if sight.usurped:
            return ClusterState(unreachable=f"The {sight.site.name} in {label} is another cluster.")
        if not live.exists:
            return ClusterState(unreachable=f"{label} has no cluster {sight.site.name}.")
        seen = await api.look(self.reach(sight.site))
        state = combine(live, seen)
        nodes = [
            n if n.pool else n.model_copy(update={"rolled_by": self._roller(n)})
            for n in state.nodes
        ]
        return state.model_copy(update={"nodes": nodes})

    async def look(self, record: ClusterRecord) -> tuple[Sight | None, ClusterState]:
        """Never raises: the state says why the cloud did not answer."""
        try:
            async with asyncio.timeout(ANSWER_SECONDS):
                sight = await self.sight(record)
        except TimeoutError:
            error: BoatyardError = Passing(
                f"{self.hosted.label} took over {ANSWER_SECONDS}s to answer."
            )
        except BoatyardError as raised:
            error = raised
        else:
            return sight, await self.state(sight)
        return None, ClusterState(unreachable=str(error))

    async def observe(self, cluster: ClusterRecord) -> ClusterState:
        return (await self.look(cluster))[1]

    async def profile(self, cluster: ClusterRecord) -> Profile:
        site = await self.site(cluster)
        return await self.ask(site, self.hosted.profile(site))

    async def addons(self, cluster: ClusterRecord) -> Sequence[AddOn]:
        site = await self.site(cluster)
        return await self.ask(site, self.hosted.addons(site))

    async def fresh_access(self, cluster: ClusterRecord) -> KubeAccess:
        site = await self.site(cluster)
        return await self._asker(site)()

    async def access(self, cluster: ClusterRecord) -> Kubeconfig:
        sight = await self.sight(cluster)
        if not sight.live.exists:
            raise BoatyardError(str((await self.state(sight)).unreachable))
        return access.lasting_kubeconfig(cluster, await self._asker(sight.site)())

    @contextlib.asynccontextmanager
    async def connect(self, cluster: ClusterRecord) -> AsyncIterator[api.KubernetesApi]:
        async with self.reach(await self.site(cluster)) as connection:
            yield connection

    def reach(self, site: AnySite) -> contextlib.AbstractAsyncContextManager[api.KubernetesApi]:
        return access.connect(site, self._asker(site), self.environment.route(site.document))

    def _asker(self, site: AnySite) -> Callable[[], Awaitable[KubeAccess]]:
        return lambda: self.ask(site, self.hosted.access(site))

    def _roller(self, node: Node) -> str | None:
        return self.hosted.who_rolls(node) or ("Karpenter" if KARPENTER in node.labels else None)
