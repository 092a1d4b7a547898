"""What the two providers ask of a spec, and of a change to one."""

import re
from collections.abc import Iterator, Sequence

from boatyard.errors import listing
from boatyard.model.plan import Finding
from boatyard.providers.hosts.checks import CONFIG, network_problems
from boatyard.providers.hosts.virtual_ip import router_id
from boatyard.providers.rancher import k3s_history, key_rules
from boatyard.providers.rancher.config import Config, Method, System
from boatyard.providers.rancher.flavour import FLAVOURS, K3S, Flavour, first_after
from boatyard.providers.rancher.options import SWITCHES, disabled
from boatyard.providers.rancher.settings import Settings
from boatyard.spec import Cluster, ClusterSpec, Pool, Problem, Role
from boatyard.spec.problems import KeyPath, nearest
from boatyard.spec.values import Version

POOLS = ("spec", "pools")
FIRST_RELEASES = {
    ("secretsEncryption", "secretbox"): ("1.30.12", "1.31.8", "1.32.4"),
    ("ingress", "traefik"): ("1.29.7", "1.30.3"),
    ("cni", "flannel"): ("1.29.2",),
    ("cloudProvider", "ovirt"): ("1.36.0",),
}
"""The first patch of each minor that has a choice, which an earlier one skips or dies of. Later
minors have it from their start. Only the first applies to K3s."""


def problems(cluster: Cluster) -> Iterator[Problem]:
    spec, config = cluster.spec, Config.model_validate(cluster.spec.config)
    flavour, host = FLAVOURS[spec.provider], config.endpoint.host if config.endpoint else ""
    yield from _version(flavour, spec, config)
    yield from _roles(spec, config)
    yield from network_problems(config.network, host, config.controller_manager.extra_args)
    yield from _choices(flavour, config)
    if spec.version:
        yield from _too_new(flavour, config, Version.parse(spec.version))
    if flavour is K3S:
        yield from k3s_history.problems(cluster)
    yield from key_rules.of_cluster(flavour, config)
    for number, pool in enumerate(spec.pools):
        settings = Settings.of(cluster, pool)
        yield from _pool((*POOLS, number), settings)
        yield from key_rules.of_pool((*POOLS, number, "config"), settings)


def objections(before: Cluster, after: Cluster) -> Iterator[Finding]:
    if after.spec.provider == K3S.name:
        yield from k3s_history.objections(before, after)
    old, new = _fixed(before), _fixed(after)
    for path, (was, why) in old.items():
        if was != new[path][0]:
            yield Finding(
                id="immutable",
                evidence=f"config.{path} cannot change from {was or 'none'} to "
                f"{new[path][0] or 'none'}: {why}.",
                remedy="Put it back, or make a new cluster.",
            )


def _fixed(cluster: Cluster) -> dict[str, tuple[object, str]]:
    settings = Settings.of(cluster, Pool(name="any", roles=[Role.CONTROL_PLANE], count=0))
    config, alike = settings.config, "a server that differs in that from the others cannot start"
    endpoint, network, cloud = config.endpoint, config.network, config.cloud_provider
    shared = endpoint and endpoint.virtual_ip and f"{endpoint.host} (VRRP id {router_id(endpoint)})"
    critical = disabled(settings) & {*SWITCHES, "servicelb"} - {"scheduler"}
    critical |= k3s_history.not_deployed(cluster) & {"servicelb"}
    default = "aescbc" if settings.flavour.static_pods else None
    return {
        "endpoint.virtualIp": (shared, "nodes and clients find the API by it"),
        "datastore": (config.datastore and "an external one", "the cluster's state does not move"),
        "dataDir": (settings.data, "the nodes' data does not move"),
        "network.podCidr": (network.pod_cidr, "nodes keep the ranges that they were given"),
        "network.serviceCidr": (network.service_cidr, "Services keep their addresses"),
        "network.dnsDomain": (network.dns_domain, alike),
        "network.nodeCidr": (network.node_cidr, "etcd knows its members by their addresses"),
        "cni": (config.cni or settings.flavour.cnis[0], "running pods keep their network"),
        "secretsEncryption": (config.secrets_encryption or default, alike),
        "cloudProvider.name": (cloud and cloud.name, "a Node keeps its provider's id"),
        "disable": (listing(sorted(critical)), alike),
    } | {f"options.{key}": (config.options.get(key), alike) for key in key_rules.CRITICAL}


def _version(flavour: Flavour, spec: ClusterSpec, config: Config) -> Iterator[Problem]:
    at, example = ("spec", "version"), f"1.33.4{flavour.build}1"
    version = Version.parse(spec.version) if spec.version else None
    if config.source.preloaded and not (version and version.revision):
        message = "with source.preloaded, only the hosts know which releases they have."
        yield Problem(at, message, f"Name one exactly, like {example}.")
    elif version is None:
        if not config.channel:
            yield Problem(at, "missing.", f"Write one like 1.33 or {example}, or a config.channel.")
    elif version.suffix and not re.fullmatch(
        rf"{re.escape(flavour.build)}[1-9]\d?", version.suffix
    ):
        message = f"{version} is not a release of {flavour.title}."
        yield Problem(at, message, f"Write one like 1.33, 1.33.4 or {example}.")
    elif flavour.is_too_old(version):
        yield Problem(at, f"{version} is too old.", f"Write {flavour.oldest} or later.")


def _too_new(flavour: Flavour, config: Config, version: Version) -> Iterator[Problem]:
    chosen: dict[str, object] = {"secretsEncryption": config.secrets_encryption}
    if flavour.static_pods:
        cloud = config.cloud_provider and config.cloud_provider.name
        chosen |= {"ingress": config.ingress, "cni": config.cni, "cloudProvider": cloud}
    for (key, choice), releases in FIRST_RELEASES.items():
        if chosen.get(key) == choice and (first := first_after(version, releases)):
            message = f"{flavour.title} {version} has no {choice!r} yet."
            yield Problem((*CONFIG, key), message, f"It came with {first}.")


def _roles(spec: ClusterSpec, config: Config) -> Iterator[Problem]:
    for role in (Role.CONTROL_PLANE,) if config.datastore else (Role.ETCD, Role.CONTROL_PLANE):
        if not sum(pool.count for pool in spec.pools if role in pool.roles):
            other = ", or name an external config.datastore" if role is Role.ETCD else ""
            advice = f"Give it to a pool with a count of 1 or more{other}."
            yield Problem(POOLS, f"no node has the role {role}.", advice)


def _pool(path: KeyPath, settings: Settings) -> Iterator[Problem]:
    title, machine = settings.flavour.title, settings.pool.machine
    if settings.own.os is System.WINDOWS:
        message = f"{title} has no Windows nodes."
        if settings.flavour.static_pods:
            message = "Boatyard cannot run Windows workers for RKE2 yet."
        yield Problem((*path, "config", "os"), message, "Remove this pool, or make it Linux.")
    if settings.etcd and settings.config.datastore:
        message = "with an external datastore, no node runs etcd."
        yield Problem((*path, "roles"), message, "Remove the role, or config.datastore.")
    cloud = settings.config.cloud_provider and settings.flavour.static_pods
    if cloud and {"node-external-ip", "node-external-ip+"} & settings.options.keys():
        message = "RKE2 refuses the option node-external-ip beside a cloudProvider."
        yield Problem(path, message, "Remove that option: the provider reports the address.")
    if machine and machine.driver == "local":
        message = f"{title} needs real hosts, and 'local' machines are simulated."
        yield Problem((*path, "machine", "driver"), message, "Write ssh, or a cloud's driver.")


def _choices(flavour: Flavour, config: Config) -> Iterator[Problem]:
    def among(path: KeyPath, value: str | None, known: Sequence[str]) -> Iterator[Problem]:
        if value is not None and value not in known:
            close = nearest(value, known)
            advice = f"Did you mean '{close}'?" if close else f"Use one of: {listing(known)}."
            yield Problem((*CONFIG, *path), f"{flavour.title} has no {value!r} here.", advice)

    yield from among(("cni",), config.cni, flavour.cnis)
    yield from among(("ingress",), config.ingress, flavour.ingresses)
    cloud = config.cloud_provider.name if config.cloud_provider else None
    yield from among(("cloudProvider", "name"), cloud, flavour.cloud_providers)
    switches = [name for name in SWITCHES if f"disable-{name}" in flavour.keys(server=True)]
    for number, name in enumerate(config.disable):
        yield from among(("disable", number), name, [*flavour.packaged, *switches])
    if config.cis and not flavour.static_pods:
        advice = "Set podSecurity, auditPolicy, secretsEncryption and protect-kernel-defaults."
        yield Problem((*CONFIG, "cis"), "K3s has no CIS profile.", advice)
    if config.multus and not flavour.static_pods:
        yield Problem((*CONFIG, "multus"), "K3s brings no Multus.", "Add its chart in manifests.")
    if config.registration.method is Method.ENDPOINT and not config.endpoint:
        advice = "Add config.endpoint, or choose another method."
        yield Problem((*CONFIG, "registration", "method"), "there is no endpoint.", advice)
