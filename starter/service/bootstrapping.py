"""Join data for a worker that somebody starts by other means."""

from pydantic import Field

from boatyard import bootstrap
from boatyard.decide.machines import fresh_names
from boatyard.decide.planning import outage_finding
from boatyard.decide.roles import controls
from boatyard.decide.versions import joining_version
from boatyard.errors import BadInput, NotFound, Refused
from boatyard.model.base import Model
from boatyard.model.records import Author
from boatyard.model.requests import Kind
from boatyard.model.state import ClusterState
from boatyard.runtime.managed import Managed
from boatyard.runtime.vetting import refuse_for, vet_life
from boatyard.spec.bootstrap import Format, Rendering
from boatyard.spec.values import Name


class BootstrapOrder(Model):
    pool: str
    format: Format = Format.CLOUD_INIT
    name: Name | None = None
    """Of the node. By default, its host's."""
    extra: str | None = Field(None, max_length=1 << 20)
    max_bytes: int | None = Field(None, ge=1)


class BootstrapView(Model):
    format: Format
    version: str
    data: str = Field(repr=False)
    """Holds a token with which a machine can join the cluster."""


async def hand_out(cluster: Managed, order: BootstrapOrder, actor: str) -> BootstrapView:
    record, distribution = cluster.record, cluster.distribution
    vet_life(cluster, Kind.SCALE)
    await cluster.require_owned()
    if (pool := record.spec.pool(order.pool)) is None:
        raise NotFound.among("pool", order.pool, (p.name for p in record.spec.pools), record.name)
    if controls(pool):
        raise Refused(
            f"Pool {pool.name} runs etcd or the control plane, whose keys never travel in "
            "bootstrap data. Name a pool of workers, or give this one hosts with the driver ssh."
        )
    settings = Rendering(format=order.format, extra=order.extra)
    # Before the distribution is asked, which may issue a token.
    bootstrap.Extra.of(settings)
    state = await cluster.observe()
    refuse_for(list(filter(None, [outage_finding(state)])))
    if order.name:
        _require_free(order.name, cluster, state)
    version = str(joining_version(pool.name, state.nodes))
    data = await distribution.bootstrap(record, pool, version, order.name)
    text = await bootstrap.render(data, settings)
    bootstrap.fitted(text, order.format, order.max_bytes, may_compress=False)
    what = f"bootstrap data for {pool.name}"
    await cluster.store.operations.audit(record.uid, Author(actor=actor), what, None)
    return BootstrapView(format=order.format, version=version, data=text)


def _require_free(name: str, cluster: Managed, state: ClusterState) -> None:
    record = cluster.record
    if any(node.name == name for node in state.nodes):
        raise BadInput(f"Cluster {record.name} has a node {name} already. Choose another name.")
    stem, _, number = name.rpartition("-")
    firsts = {next(fresh_names(record.name, pool.name, ())) for pool in record.spec.pools}
    if number.isdecimal() and f"{stem}-1" in firsts:
        raise BadInput(f"Boatyard gives names like {name} to its own machines. Choose another.")
