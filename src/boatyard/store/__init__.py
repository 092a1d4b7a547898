"""All that Boatyard remembers, in SQLite or PostgreSQL."""

import asyncio
from typing import Self

from boatyard.store.addons import Addons
from boatyard.store.adoptions import Adoptions
from boatyard.store.approvals import Approvals
from boatyard.store.backups import RecoveryKeys, SnapshotTries
from boatyard.store.budgets import Budgets
from boatyard.store.chronicle import Chronicle
from boatyard.store.claims import Claims
from boatyard.store.clusters import Clusters
from boatyard.store.credentials import Credentials
from boatyard.store.crowd import Crowd
from boatyard.store.database import Database
from boatyard.store.deliveries import Deliveries
from boatyard.store.documents import Documents
from boatyard.store.dossiers import Dossiers
from boatyard.store.drains import Departures, Marks
from boatyard.store.figures import Census
from boatyard.store.health import Healths
from boatyard.store.inventory import Machines, Processes, Snapshots
from boatyard.store.kubeconfigs import Kubeconfigs
from boatyard.store.leases import Cordons, Leases
from boatyard.store.lineage import Lineage
from boatyard.store.master_keys import MasterKeys
from boatyard.store.operations import Operations
from boatyard.store.outlooks import Outlooks
from boatyard.store.passes import Passes
from boatyard.store.payload_keys import PayloadKeys
from boatyard.store.plugins import Plugins
from boatyard.store.policies import Policies
from boatyard.store.projects import Projects
from boatyard.store.registrations import Registrations
from boatyard.store.repairs import Repairs
from boatyard.store.request_counts import RequestCounts
from boatyard.store.request_keys import RequestKeys
from boatyard.store.retention import Retention
from boatyard.store.rollouts import Rollouts
from boatyard.store.sealing import KeySource, Sealer
from boatyard.store.secrets import Secrets
from boatyard.store.shares import Shares
from boatyard.store.signals import Signals
from boatyard.store.sites import Sites
from boatyard.store.state_jobs import StateJobs
from boatyard.store.tokens import Tokens
from boatyard.store.trail import Trail
from boatyard.store.tunnels import Tunnels


class Store:
    def __init__(self, database: Database, sealer: Sealer) -> None:
        self.database = database
        self.master_keys = MasterKeys(database, sealer)
        self.lineage = Lineage(database)
        self.retention = Retention(database)
        self.projects = Projects(database)
        self.tokens = Tokens(database)
        self.kubeconfigs = Kubeconfigs(database)
        self.passes = Passes(database, sealer)
        self.state_jobs = StateJobs(database)
        self.payload_keys = PayloadKeys(database, sealer)
        self.trail = Trail(database)
        self.request_counts = RequestCounts(database)
        self.request_keys = RequestKeys(database, sealer)
        self.clusters = Clusters(database)
        self.operations = Operations(database)
        self.crowd = Crowd(database)
        self.dossiers = Dossiers(database)
        self.approvals = Approvals(database)
        self.signals = Signals(database)
        self.chronicle = Chronicle(database)
        self.policies = Policies(database)
        self.deliveries = Deliveries(database)
        self.leases = Leases(database)
        self.cordons = Cordons(database)
        self.marks = Marks(database)
        self.departures = Departures(database)
        self.machines = Machines(database)
        self.claims = Claims(database)
        self.snapshots = Snapshots(database)
        self.snapshot_tries = SnapshotTries(database)
        self.recovery_keys = RecoveryKeys(database, sealer)
        self.processes = Processes(database)
        self.secrets = Secrets(database, sealer)
        self.adoptions = Adoptions(database, self.secrets)
        self.credentials = Credentials(database, sealer)
        self.sites = Sites(database, self.secrets)
        self.tunnels = Tunnels(database, sealer)
        self.shares = Shares(database)
        self.budgets = Budgets(database)
        self.outlooks = Outlooks(database)
        self.census = Census(database)
        self.health = Healths(database)
        self.repairs = Repairs(database, sealer)
        self.rollouts = Rollouts(database, sealer)
        self.plugins = Plugins(database)
        self.documents = Documents(database, sealer)
        self.addons = Addons(database)
        self.registrations = Registrations(database, sealer)

    @classmethod
    async def open(cls, url: str, keys: str | KeySource) -> Self:
        sealer = Sealer((lambda: [keys]) if isinstance(keys, str) else keys)
        store = cls(Database(url), sealer)
        try:
            await asyncio.to_thread(store.database.migrate, store.master_keys.vet)
            await store.master_keys.claim()
        except BaseException:
            store.close()
            raise
        return store

    def close(self) -> None:
        self.database.engine.dispose()
