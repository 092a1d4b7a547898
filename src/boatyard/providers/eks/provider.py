"""Amazon EKS.

Stacks hold what supports a cluster: its network, roles, launch templates and self-managed groups.
What EKS has an API for goes through that, so that an imported cluster is changed the same way.
"""

import base64
from collections.abc import Collection, Iterable, Mapping, Sequence
from datetime import UTC, date

from boatyard.plugin import (
    Account,
    AddOn,
    BootstrapNode,
    Change,
    Cost,
    Finding,
    Found,
    Holding,
    HostedProvider,
    KubeAccess,
    LiveCluster,
    Node,
    Option,
    Passing,
    Profile,
    Question,
    Survey,
    Version,
)
from boatyard.providers.eks import bootstrap_node, cost, importing, leftovers, planning, teardown
from boatyard.providers.eks.aws.credential import AwsCredential
from boatyard.providers.eks.aws.token import kube_token
from boatyard.providers.eks.changing import starting, waiting
from boatyard.providers.eks.changing.work import Work
from boatyard.providers.eks.checks import preflight
from boatyard.providers.eks.choices import choices
from boatyard.providers.eks.common import EksDesign, EksSite, aws_of
from boatyard.providers.eks.config import EksConfig
from boatyard.providers.eks.pool_config import EksPoolConfig
from boatyard.providers.eks.profile import TERMINATION_HANDLER, profile
from boatyard.providers.eks.reading.cluster import describe
from boatyard.providers.eks.rules import cluster as rules
from boatyard.providers.eks.rules.pools import IN_THE_TEMPLATE
from boatyard.spec import Pool, Problem

FIXED = (
    "region", "vpc.id", "vpc.cidr", "vpc.zones", "vpc.ranges", "vpc.separateControlPlane",
    "ipFamily", "serviceCidr", "customNetworking", "iam.serviceRole", "access.creatorIsAdmin",
)  # fmt: skip
FIXED_IN_A_POOL = (
    "zones", "config.selfManaged", "config.subnets", "config.privateNetworking", "config.nodeRole",
)  # fmt: skip
FIXED_IN_A_MANAGED_POOL = (
    "config.instanceTypes", "config.spot", "config.amiType", "config.launchTemplate.id",
    "config.launchTemplate.name",
)  # fmt: skip
ROLLERS = {"auto": "EKS Auto Mode", "fargate": "Fargate, as each pod is restarted", "hybrid": "you"}


class EksProvider(HostedProvider[EksConfig, EksPoolConfig, AwsCredential]):
    id = "eks"
    label = "Amazon EKS"
    description = "Clusters on Amazon Elastic Kubernetes Service."
    icon = (
        '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 24 24">'
        '<rect width="24" height="24" rx="5" fill="#c2410c"/><path fill="none" stroke="#fff" '
        'stroke-width="1.5" stroke-linecap="round" stroke-linejoin="round" '
        'd="M12 4.5l6.5 3.5v8L12 19.5 5.5 16V8zM5.5 8l6.5 3.5L18.5 8M12 11.5v8"/></svg>'
    )
    boatyard_versions = ">=0.1"
    config_model = EksConfig
    pool_model = EksPoolConfig
    credential_model = AwsCredential
    can_import = True
    locating = ("region",)
    addon_names = (TERMINATION_HANDLER.name,)
    rollback_rule = "EKS goes back by one minor, and only within 7 days of the upgrade"

    @classmethod
    def validate(cls, design: EksDesign) -> Iterable[Problem]:
        return rules.problems(design)

    def fixed(self, design: EksDesign, pool: Pool | None) -> Collection[str]:
        if pool is None:
            return FIXED
        managed = not design.pool_config(pool).self_managed
        return FIXED_IN_A_POOL + FIXED_IN_A_MANAGED_POOL * managed

    def disrupting(self, design: EksDesign, pool: Pool) -> Collection[str]:
        config = design.pool_config(pool)
        paths = [f"config.{key}" for key in (*IN_THE_TEMPLATE, "launchTemplate")]
        if config.self_managed:
            paths += ["config.instanceTypes", "config.amiType"]
        return [*paths, "labels", "taints"] if config.self_managed or config.ami else paths

    async def offered(self, site: EksSite) -> Sequence[str]:
        found = await aws_of(site).pages("eks", "describe_cluster_versions", "clusterVersions")
        versions = {v["clusterVersion"] for v in found if v.get("versionStatus") != "UNSUPPORTED"}
        return sorted(versions, key=Version.parse)

    async def end_of_support(self, site: EksSite, live: LiveCluster) -> date | None:
        found = await aws_of(site).pages(
            "eks", "describe_cluster_versions", "clusterVersions", clusterVersions=[live.version]
        )
        ends = (each.get("endOfStandardSupportDate") for each in found)
        return next((each.astimezone(UTC).date() for each in ends if each), None)

    async def describe(self, site: EksSite) -> LiveCluster:
        return await describe(site)

    async def changes(self, site: EksSite, live: LiveCluster) -> list[Change]:
        return await planning.changes(site, live, await super().changes(site, live))

    async def check(
        self, site: EksSite, live: LiveCluster, changes: Sequence[Change]
    ) -> list[Finding]:
        return await preflight.check(site, live, changes)

    async def begin(
        self, site: EksSite, live: LiveCluster, change: Change, token: str
    ) -> str | None:
        return await starting.begin(Work(site, live, change, token))

    async def poll(self, site: EksSite, change: Change, handle: str) -> str | None:
        return await waiting.poll(site, handle)

    async def teardown(self, site: EksSite, live: LiveCluster) -> list[Change]:
        return [change async for change in teardown.steps(site, live)]

    async def leftovers(self, site: EksSite) -> list[Holding]:
        return await leftovers.of_cluster(site)

    async def access(self, site: EksSite) -> KubeAccess:
        cluster = (await aws_of(site).read("eks", "describe_cluster", name=site.name))["cluster"]
        ca = cluster.get("certificateAuthority", {}).get("data")
        if not ca or not cluster.get("endpoint"):
            raise Passing(f"Cluster {site.name} is {cluster['status']}, and has no endpoint yet.")
        token, expires_at = await kube_token(site, site.config.region, site.name)
        return KubeAccess(
            server=cluster["endpoint"],
            ca=base64.b64decode(ca).decode(),
            token=token,
            expires_at=expires_at,
        )

    def access_remedy(self, site: EksSite, live: LiveCluster) -> str:
        return importing.access_remedy(live.raw)

    def needs_bootstrap_node(self, design: EksDesign) -> bool:
        return design.config.endpoint.public_access is False

    async def start_bootstrap_node(
        self, site: EksSite, live: LiveCluster, node: BootstrapNode
    ) -> None:
        await bootstrap_node.start(site, live, node)

    async def has_bootstrap_node(self, site: EksSite, key: str) -> bool:
        return await bootstrap_node.stands(site, key)

    async def end_bootstrap_node(self, site: EksSite, key: str) -> str | None:
        return await bootstrap_node.end(site, key)

    def who_rolls(self, node: Node) -> str | None:
        return ROLLERS.get(node.labels.get("eks.amazonaws.com/compute-type", ""))

    async def discover(
        self, account: Account[AwsCredential], where: Mapping[str, str]
    ) -> list[Found]:
        return await importing.discover(account, where)

    async def choices(
        self, account: Account[AwsCredential], question: Question
    ) -> Sequence[Option | str]:
        return await choices(account, question)

    async def survey(self, site: EksSite, live: LiveCluster) -> Survey:
        return importing.survey(site, live)

    async def profile(self, site: EksSite) -> Profile:
        return await profile(site)

    async def addons(self, site: EksSite) -> Sequence[AddOn]:
        return [TERMINATION_HANDLER]

    async def estimate(self, site: EksSite) -> Cost | None:
        return await cost.estimate(site)

    def cost_url(self, site: EksSite) -> str | None:
        return cost.url(site)
