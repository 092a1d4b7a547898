"""A cluster that somebody else runs, known only by its kubeconfig."""

import contextlib
import json
from collections.abc import AsyncIterator, Iterator

from boatyard.errors import BoatyardError
from boatyard.model.profile import Profile
from boatyard.model.records import ClusterRecord
from boatyard.model.state import ClusterState
from boatyard.ports import Ability, Capabilities, ClusterApi, Kubeconfig, Provider
from boatyard.spec import Cluster, Problem
from boatyard.transport.kube import api

KUBECONFIG = "kubeconfig"
ONLY_THE_API = (
    "it was imported, so Boatyard has its Kubernetes API but not its machines or its etcd"
)


class ImportedProvider(Provider):
    label = "Imported"
    description = "Any cluster that somebody else runs, known by its kubeconfig."
    can_import = True
    capabilities = Capabilities(
        lacks=dict.fromkeys(Ability, ONLY_THE_API)
        | {Ability.CREATE: "an imported cluster exists already; add it with `boatyard import`"}
    )

    @classmethod
    def validate(cls, cluster: Cluster) -> Iterator[Problem]:
        for key, value in (("version", cluster.spec.version), ("pools", cluster.spec.pools)):
            if value:
                message = f"Boatyard does not control the {key} of an imported cluster."
                yield Problem(("spec", key), message, "Remove this key.")

    async def observe(self, cluster: ClusterRecord) -> ClusterState:
        return await api.look(self.connect(cluster))

    async def profile(self, cluster: ClusterRecord) -> Profile:
        return Profile(endpoint=(await self.access(cluster))["clusters"][0]["cluster"]["server"])

    async def access(self, cluster: ClusterRecord) -> Kubeconfig:
        stored = await self.environment.secrets.get(cluster.uid, KUBECONFIG)
        if stored is None and cluster.spec.site:
            raise BoatyardError(
                f"Cluster {cluster.name} has not registered. Apply the manifest of its import."
            )
        if stored is None:
            raise BoatyardError(f"Cluster {cluster.name} has no kubeconfig. Import it again.")
        kubeconfig: Kubeconfig = json.loads(stored)
        return kubeconfig

    @contextlib.asynccontextmanager
    async def connect(self, cluster: ClusterRecord) -> AsyncIterator[ClusterApi]:
        route = self.environment.route(cluster.document)
        async with api.connect(await self.access(cluster), route) as connection:
            yield connection
