"""The metrics of the whole installation, read from the store at each scrape of any server."""

import asyncio
import logging
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence

from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

from boatyard.decide.admission import LEASE_FREE
from boatyard.decide.checkups import is_stale
from boatyard.errors import BoatyardError
from boatyard.model.figures import ClusterFigures, Figures, OperationFigures
from boatyard.model.own_state import JobRecord, StateJob
from boatyard.model.progress import State
from boatyard.model.records import Life
from boatyard.starter.service.statuses import BUSY_PHASES
from boatyard.store import Store

# With the check of readiness, within the 10 seconds that Prometheus gives a scrape.
READ_SECONDS = 5
# The alarms that `status` would call degraded.
DEGRADING = ("node", "nodes", "pool", "cloud", "etcd-member", "etcd-alarm")
GAUGES = {
    "store_up": ("", "Whether this server could read the store. If not, the rest are absent."),
    "processes": ("role", "Servers and workers that are running."),
    "clusters": ("project phase", "Clusters, as of their last health check."),
    "clusters_stale": ("project", "Clusters whose health check is overdue."),
    "alarms": ("project cluster alarm severity", "Alarms that are raised."),
    "snapshot_timestamp_seconds": ("project cluster", "When the newest snapshot was taken."),
    "certificate_expiry_timestamp_seconds": ("project cluster", "When the first one expires."),
    "operations": ("project kind state", "Operations that are open."),
    "operation_waiting_seconds": ("project cluster kind state", "Time in its wait or its step."),
    "recent_operation_failures": ("project cluster kind", "Those that failed in the last hour."),
    "site_tunnels": ("project site", "Tunnels to a site that has an agent. With 0 it is offline."),
    "undelivered_notifications": ("project cluster state", "Pending, or given up within a week."),
    "state_backup_timestamp_seconds": ("", "When the store was last backed up, or 0."),
    "state_backup_failing": ("", "Whether the last try to back up the store failed."),
}
Series = Mapping[tuple[str, ...], float]
log = logging.getLogger(__name__)


class InstallationMetrics(Collector):
    def __init__(self, store: Store) -> None:
        self._store = store

    def describe(self) -> Iterator[GaugeMetricFamily]:
        return _families({})

    def collect(self) -> Iterator[GaugeMetricFamily]:
        """In the scrape's own thread, so that it takes no turn in the server's loop."""
        try:
            found = asyncio.run(asyncio.wait_for(read(self._store), READ_SECONDS))
        except (BoatyardError, TimeoutError) as error:
            log.warning("The metrics were not read from the store. %s", error)
            found = {"store_up": {(): 0}}
        return _families(found)


async def read(store: Store) -> dict[str, Series]:
    return series_of(await store.census.take(), await store.state_jobs.of(StateJob.BACKUP))


def series_of(figures: Figures, backup: JobRecord) -> dict[str, Series]:
    open_ones = defaultdict(list)
    for operation in figures.operations:
        open_ones[operation.cluster_uid].append(operation)
    found: dict[str, dict[tuple[str, ...], float]] = defaultdict(lambda: defaultdict(float))
    for cluster in figures.clusters:
        project, names, health = cluster.project, (cluster.project, cluster.name), cluster.health
        found["clusters"][project, phase_of(cluster, open_ones[cluster.uid])] += 1
        found["clusters_stale"][project,] += is_stale(health, figures.at)
        # Without the node's name, so that a large cluster has no more series than a small one.
        raised = (each for each in health.alarms if each.raised)
        found["alarms"] |= Counter((*names, _kind(each.id), each.severity) for each in raised)
        if cluster.snapshot_at:
            found["snapshot_timestamp_seconds"][names] = cluster.snapshot_at.timestamp()
        if health.certificates and (expiries := health.certificates.expiries.values()):
            found["certificate_expiry_timestamp_seconds"][names] = min(expiries).timestamp()
        for operation in open_ones[cluster.uid]:
            state, waits = _state(cluster, operation), found["operation_waiting_seconds"]
            found["operations"][project, operation.kind, state] += 1
            since = (
                operation.stepped_at if operation.state is State.RUNNING else operation.halted_at
            )
            seconds = (figures.at - (since or operation.started_at)).total_seconds()
            key = (*names, operation.kind, state)
            waits[key] = max(waits[key], round(seconds))
    backed_up = backup.succeeded_at.timestamp() if backup.succeeded_at else 0
    return {
        **found,
        "store_up": {(): 1},
        "processes": {("api",): 0, ("worker",): 0, **figures.processes},
        "recent_operation_failures": figures.failures,
        "site_tunnels": figures.tunnels,
        "undelivered_notifications": figures.undelivered,
        "state_backup_timestamp_seconds": {(): backed_up},
        "state_backup_failing": {(): backup.failure is not None},
    }


def phase_of(cluster: ClusterFigures, open_ones: Sequence[OperationFigures]) -> str:
    """As `status` has it, but with no look at the cluster."""
    working, health = [each for each in open_ones if each.kind not in LEASE_FREE], cluster.health
    if cluster.life is Life.CREATING:
        return "creating" if working else "failed"
    if cluster.life is not Life.CREATED:
        return cluster.life
    begun = (each for each in working if each.admitted or each.state is State.RUNNING)
    current = min(begun, key=lambda each: each.uid != cluster.holder, default=None)
    if current and current.kind in BUSY_PHASES:
        return BUSY_PHASES[current.kind]
    if health.checked_at is None:
        return "unchecked"
    if health.unreachable:
        return "unreachable"
    return "degraded" if any(_kind(each.id) in DEGRADING for each in health.alarms) else "ready"


def _state(cluster: ClusterFigures, operation: OperationFigures) -> str:
    if operation.state is not State.RUNNING:
        return operation.state
    if operation.uid == cluster.holder or (operation.kind in LEASE_FREE and not operation.queued):
        return State.RUNNING
    return "queued" if operation.queued else "parked"


def _kind(alarm: str) -> str:
    return alarm.partition("/")[0]


def _families(found: Mapping[str, Series]) -> Iterator[GaugeMetricFamily]:
    for name, (labels, meaning) in GAUGES.items():
        family = GaugeMetricFamily(f"boatyard_{name}", meaning, labels=labels.split())
        for values, number in found.get(name, {}).items():
            family.add_metric([str(value) for value in values], float(number))
        yield family
