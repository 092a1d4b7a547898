"""Writes a cluster's spec from the address of one server."""

import uuid

from boatyard.errors import Refused
from boatyard.machines.ssh.fleet import Fleet
from boatyard.model.access import Caller
from boatyard.model.records import Author, ClusterRecord, Life
from boatyard.providers.hosts.adoption import accounting, looking, rivals
from boatyard.providers.hosts.adoption.adopter import addresses_of, caution
from boatyard.providers.hosts.adoption.drafting import draft
from boatyard.spec import Cluster, ClusterSpec, Metadata
from boatyard.starter.service.adopting.census import Census, adopter_for, distinct
from boatyard.starter.service.adopting.comparing import Promised, differences
from boatyard.starter.service.adopting.orders import AdoptionView, DraftOrder
from boatyard.starter.service.context import Service
from boatyard.starter.service.privileges import require_for
from boatyard.store.trail import cluster_subject

NO_CLOUDS = ("rke2://", "k3s://")


def unborn(document: Cluster) -> ClusterRecord:
    """With no revision, under which nothing is kept."""
    names = {"project": document.metadata.project, "name": document.metadata.name}
    uid = str(uuid.uuid4())
    return ClusterRecord(uid=uid, life=Life.CREATED, revision=0, document=document, **names)


async def discover(
    service: Service, caller: Caller, project: str, order: DraftOrder
) -> AdoptionView:
    login, metadata = order.server, Metadata(name=order.name, project=project)
    if order.site:
        await service.store.sites.named(project, order.site)
    spec = ClusterSpec(provider="imported", site=order.site)
    bare = Cluster(api_version="boatyard/v1", kind="Cluster", metadata=metadata, spec=spec)
    await require_for(service, caller, bare)
    fleet = Fleet(service.boatyard.environment, unborn(bare))
    server = await fleet.host(login.listing(login.entry))
    seen = await looking.look(server)
    if not (adopter := adopter_for(seen.provider or "")):
        raise Refused(f"Host {server.name} runs no kubelet, RKE2 or K3s. Name one of the servers.")
    await looking.read(server, seen, adopter.paths)
    census = Census(adopter)
    async with census.entered(server, seen):
        if not (first := census.settle(server, seen)):
            raise Refused(str(accounting.of_a_stranger(seen)))
    entries = {first.name: login.entry}
    for node in census.strays:
        for address in [*addresses_of(node), *addresses_of(node, "ExternalIP")][:1]:
            entries[node["metadata"]["name"]] = {"address": address}
    hosts = [await fleet.host(login.listing(entry)) for entry in [*entries.values()][1:]]
    for host, other in zip(hosts, await census.visit(hosts), strict=True):
        census.settle(host, other)
    census.conclude()

    document = draft(adopter, metadata, census.residents, login.machine, entries)
    sited = document.spec.model_copy(update={"site": order.site})
    document = document.model_copy(update={"spec": sited})
    # Whoever runs the hosts chose these values.
    await require_for(service, caller, document)
    record, shelf = unborn(document), service.store.credentials
    promised = Promised.of(adopter, record, census.residents, shelf, await shelf.names(project))
    await promised.vet(caller)
    findings = [*census.findings, *rivals.of_nodes(census.nodes)]
    pools = {each.address: each.pool for each in Fleet(fleet.environment, record).listed.values()}
    for each in census.residents:
        if pool := document.spec.pool(pools.get(entries[each.name]["address"])):
            findings += await differences(adopter, record, pool, each, promised)
    if any(
        not (e.node.provider_id or NO_CLOUDS[0]).startswith(NO_CLOUDS) for e in census.residents
    ):
        evidence = "The nodes are a cloud's machines, and are listed here as hosts."
        remedy = "Give a pool that cloud's driver, and its machines are bound by provider id."
        findings.append(caution("virtual-machines", evidence, remedy))
    subject = cluster_subject(project, order.name)
    await service.store.trail.add(
        project, subject, Author(actor=caller.name), "discover", login.address
    )
    return AdoptionView(
        spec=document.model_dump(mode="json", exclude_defaults=True),
        credentials=sorted(promised.new),
        findings=distinct(findings),
    )
