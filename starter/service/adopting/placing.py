"""Gives each node a machine of one of the spec's pools, in a scratch store."""

import uuid
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from boatyard.errors import BadInput, Refused, listing
from boatyard.machines.ssh import fitness
from boatyard.machines.ssh.fleet import Fleet
from boatyard.machines.ssh.settings import DRIVER, Listing
from boatyard.machines.vm import VmDriver, binding
from boatyard.model.claims import Claim
from boatyard.model.state import Machine, Membership
from boatyard.ports import Host
from boatyard.providers.hosts.adoption import accounting
from boatyard.providers.hosts.adoption.accounting import server_roles, unaccounted
from boatyard.providers.hosts.adoption.adopter import Resident, addresses_of
from boatyard.providers.hosts.adoption.looking import Seen
from boatyard.runtime.managed import Managed
from boatyard.spec import Pool, Role
from boatyard.starter.service.adopting.census import Census
from boatyard.starter.service.adopting.orders import AdoptOrder, Binding
from boatyard.transport.kube.api import read_node
from boatyard.transport.kube.client import Object

ZONE = "topology.kubernetes.io/zone"
ROLE = "node-role.kubernetes.io/"
NEEDS_A_LOGIN = "Give --server, --credential and --user, or the keys from `boatyard release`."


@dataclass(frozen=True)
class Place:
    resident: Resident
    pool: Pool
    machine: Machine
    is_new: bool
    """No earlier Boatyard's record of it came with the keys."""


@dataclass
class Placing:
    cluster: Managed
    census: Census
    order: AdoptOrder
    known: Sequence[Machine]
    places: list[Place] = field(default_factory=list)
    _visited: list[tuple[Listing | Machine, Host, Seen | None]] = field(default_factory=list)

    @property
    def is_dated(self) -> bool:
        """The keys are not those of a release, so their owner may have gone on since."""
        return bool(self.order.take_over or self.order.source)

    async def find_a_server(self) -> tuple[Host, Seen] | None:
        """Among the hosts that the spec and the keys lead to, all of which are read."""
        record, fleet = self.cluster.record, Fleet(self.cluster.environment, self.cluster.record)
        for machine in self.known if self.is_dated else ():
            if machine.driver != DRIVER and not await self.cluster.instance(machine):
                await self._write_off(machine)
        made = [each for each in self.known if each.driver != DRIVER]
        hosts: list[Host] = [await fleet.host(each) for each in fleet.listed.values()]
        hosts += [await self.cluster.environment.machines.host(record, each) for each in made]
        ways: list[Listing | Machine] = [*fleet.listed.values(), *made]
        self._visited = list(zip(ways, hosts, await self.census.visit(hosts), strict=True))
        visited = [(host, seen) for _, host, seen in self._visited]
        if login := self.order.server:
            host = await fleet.host(login.listing(login.entry))
            visited.append((host, (await self.census.visit([host]))[0]))
        found = ((host, seen) for host, seen in visited if seen and self.census.serves(seen))
        if (server := next(found, None)) or self.census.findings:
            return server
        raise Refused(
            f"No host that the spec lists runs a control plane of {record.spec.provider}. "
            + ("Check its provider and its hosts." if visited else NEEDS_A_LOGIN)
        )

    async def place_all(self) -> None:
        """Once the Nodes are known."""
        for way, host, seen in self._visited:
            if resident := self.census.settle(host, seen):
                await self._place(resident, way)
        names = [node["metadata"]["name"] for node in self.census.nodes]
        if unknown := self.order.bindings.keys() - set(names):
            raise BadInput(f"There is no node {listing(sorted(unknown))}. Name {listing(names)}.")
        for machine in self.known if self.is_dated else ():
            if machine.driver == DRIVER and machine.name not in names:
                await self._write_off(machine)
        on_record = {each.name for each in self.known}
        strays = [node for node in self.census.strays if node["metadata"]["name"] not in on_record]
        bound = [found for node in strays if (found := await self._bind(node))]
        record, machines = self.cluster.record, self.cluster.environment.machines
        hosts = [await machines.host(record, each) for each in bound]
        for machine, host, seen in zip(bound, hosts, await self.census.visit(hosts), strict=True):
            if resident := self.census.settle(host, seen):
                await self._place(resident, machine)
        for name in sorted(on_record - {each.machine.name for each in self.places}):
            self._object(f"The keys have a machine {name}, which was not found.", "Bring it back.")
        self.places.sort(key=lambda each: each.machine.name)

    async def _write_off(self, machine: Machine) -> None:
        store, uid = self.cluster.store, self.cluster.record.uid
        self.known = [each for each in self.known if each.id != machine.id]
        await store.machines.save(uid, [machine.model_copy(update={"membership": Membership.GONE})])
        for claim in await store.claims.held(uid):
            if claim.instance_id.partition("/")[0] == machine.id:
                await store.claims.free(claim)

    async def _place(self, resident: Resident, way: Listing | Machine) -> None:
        pool, roles = (
            self.cluster.record.spec.pool(way.pool),
            self.census.adopter.roles(resident.seen),
        )
        known = next((each for each in self.known if each.name == resident.name), None)
        if not pool or server_roles(pool) != roles or (known and known.pool != way.pool):
            has = listing(roles or [Role.WORKER])
            self._object(f"{resident.name} ({has}) is not of pool {way.pool}.", "Move it.")
        elif isinstance(way, Machine) and way.name != resident.name:
            evidence = f"The machine that was found for {way.name} runs {resident.name}."
            self._object(evidence, "Check its provider id.")
        elif isinstance(way, Machine):
            self.places.append(Place(resident, pool, way, is_new=not known))
        else:
            machine = known or self._machine(resident.object, pool)
            await self._claim(resident.seen, way, machine)
            self.places.append(Place(resident, pool, machine, is_new=not known))

    async def _claim(self, seen: Seen, host: Listing, machine: Machine) -> None:
        claim = Claim(
            place=Fleet(self.cluster.environment, self.cluster.record).place_of(host),
            identity=seen["id"],
            host_name=seen["name"].lower(),
            cluster_uid=self.cluster.record.uid,
            instance_id=machine.id,
            listing=host.model_dump(mode="json"),
            notes={"marked": True},
        )
        if rival := await self.cluster.store.claims.take(claim):
            self.census.findings += fitness.of_a_rival(host.label, claim, rival, "")

    async def _bind(self, found: Object) -> Machine | None:
        node, record, login = read_node(found), self.cluster.record, self.order.server
        told = self.order.bindings.get(node.name, Binding())
        roles = [role for role in (Role.ETCD, Role.CONTROL_PLANE) if ROLE + role in node.labels]
        if record.spec.provider == "kubeadm" and roles:
            roles = [Role.ETCD, Role.CONTROL_PLANE]
        options = {}
        for pool in record.spec.pools:
            driver = self.cluster.driver(self.cluster.driver_of(pool))
            fits = pool.name == told.pool if told.pool else server_roles(pool) == roles
            if (
                fits
                and isinstance(driver, VmDriver)
                and (wanted := told.provider_id or node.provider_id)
            ):
                estate = driver.estate(record)
                if vm := await binding.find(estate, pool, wanted):
                    options[pool.name] = estate, vm
        pools = accounting.likeliest(node, [p for p in record.spec.pools if p.name in options])
        if len(pools) > 1:
            evidence = f"{node.name} fits the pools {listing(pool.name for pool in pools)}."
            self._object(evidence, f"Choose one with --pool {node.name}=POOL.")
        if len(pools) != 1:
            return None
        machine, (estate, vm) = self._machine(found, pools[0]), options[pools[0].name]
        if tagged := await binding.tagged_as(estate, vm):
            # It was made after the keys were written, and takes the cluster's own.
            machine, given = machine.model_copy(update={"id": tagged}), {}
        elif login:
            given = {"user": login.user, "credential": login.credential}
        else:
            raise BadInput(f"Boatyard has no way to log in to {node.name}. {NEEDS_A_LOGIN}")
        address = vm.private_address or next(iter(addresses_of(found)), None)
        vm = replace(vm, private_address=address, zone=vm.zone or node.labels.get(ZONE))
        return machine if await binding.bind(estate, machine, pools[0], vm, given) else None

    def _machine(self, node: Object, pool: Pool) -> Machine:
        """With the same id in every try, since its host is marked with that."""
        return Machine(
            id=str(uuid.uuid5(uuid.NAMESPACE_URL, f"boatyard:{node['metadata']['uid']}")),
            name=node["metadata"]["name"],
            pool=pool.name,
            slot=0,
            roles=pool.roles,
            driver=self.cluster.driver_of(pool),
            version=node["status"]["nodeInfo"]["kubeletVersion"].removeprefix("v"),
            membership=Membership.JOINED,
        )

    def _object(self, evidence: str, remedy: str) -> None:
        self.census.findings.append(unaccounted(evidence, remedy))
