"""Gathers a bundle. A part that cannot be had is named, and stops no other."""

import asyncio
import contextlib
import json
import os
from collections.abc import AsyncIterator
from typing import Any

from pydantic_core import to_jsonable_python
from temporalio.client import Client

from boatyard.errors import BoatyardError, NotFound, Passing, explain, listing
from boatyard.home import Home
from boatyard.model.audit import Search
from boatyard.model.records import ClusterRecord
from boatyard.model.support import SupportBundle, SupportOrder
from boatyard.processes.units import Units
from boatyard.runtime.installation import Installation
from boatyard.starter.service import metrics
from boatyard.starter.service.support import installation
from boatyard.starter.service.support.histories import histories
from boatyard.starter.service.support.known_secrets import KnownSecrets
from boatyard.store import Store
from boatyard.telemetry.redaction import Redactor, secret_settings
from boatyard.worker.vitals import require_store_and_temporal

MOST_CLUSTERS, MOST_AUDITED = 20, 500
OPERATIONS_OF_ONE, OPERATIONS_OF_EACH = 10, 3
PART_SECONDS, HISTORIES_SECONDS = 60, 60


class Gathering:
    def __init__(self, home: Home, store: Store | None, temporal: Client | None) -> None:
        self._home, self._store, self._temporal = home, store, temporal
        self._data: dict[str, Any] = {}
        self._secrets = {*secret_settings(os.environ)}
        self._workflows: dict[str, str] = {}
        self.left_out: list[str] = []

    async def bundle(self, order: SupportOrder, *, administrator: bool) -> SupportBundle:
        """The caller's role in the cluster's project has been checked."""
        self._data["versions.json"] = await asyncio.to_thread(installation.versions)
        async with self._part("The search for the home's own secrets"):
            self._secrets.update(installation.own_secrets(self._home))
        await self._health()
        is_searched = False
        if store := self._store:
            named = None
            # A name that stands for nothing is the caller's mistake, and is raised.
            with contextlib.suppress(Passing):
                if order.cluster:
                    named = await store.clusters.named(
                        order.project, order.cluster, deleted_too=True
                    )
            async with self._part("All that is in the store"):
                is_searched = await self._learn_secrets(
                    store, None if administrator else order.project
                )
                await self._from_the_store(store, order, named, administrator=administrator)
        await self._histories()
        if administrator:
            await self._from_the_home(with_logs=is_searched)
        else:
            self.left_out.append("Settings, processes and logs: those take an administrator.")
        return await asyncio.to_thread(self._redacted)

    @contextlib.asynccontextmanager
    async def _part(self, what: str, seconds: int = PART_SECONDS) -> AsyncIterator[None]:
        try:
            async with asyncio.timeout(seconds):
                yield
        except TimeoutError:
            self.left_out.append(f"{what}: it took over {seconds}s.")
        except (BoatyardError, OSError) as error:
            self.left_out.append(
                f"{what}: {explain(error) if isinstance(error, OSError) else error}"
            )

    async def _health(self) -> None:
        trouble = (
            None if self._store and self._temporal else "The store or Temporal is out of reach."
        )
        if self._store and self._temporal:
            try:
                boatyard = Installation(self._home, self._store)
                await require_store_and_temporal(boatyard, self._temporal)
                trouble = None if await boatyard.has_worker() else "No worker is running."
            except BoatyardError as error:
                trouble = str(error)
        self._data["health.json"] = {"healthy": trouble is None, "trouble": trouble}

    async def _learn_secrets(self, store: Store, project: str | None) -> bool:
        """Whether all of them opened."""
        known, uids = KnownSecrets(store), dict[str, list[str]]()
        for cluster in await store.clusters.all(project):
            uids.setdefault(cluster.project, []).append(cluster.uid)
        owners = {each.project for each in await store.credentials.all()}
        for name in [project] if project else {*uids, *owners}:
            await known.add_project(name, uids.get(name, []))
        self._secrets |= known.values
        if known.unread:
            unread = listing(sorted(set(known.unread)), 5)
            self.left_out.append(f"The search for the secrets of {unread}: they do not open.")
        return not known.unread

    async def _from_the_store(
        self, store: Store, order: SupportOrder, named: ClusterRecord | None, *, administrator: bool
    ) -> None:
        search = (
            Search(projects=[order.project], cluster=order.cluster) if order.cluster else Search()
        )
        self._data["audit.json"] = await store.trail.search(search, None, MOST_AUDITED, newest=True)
        if administrator:
            self._data["processes.json"] = await store.processes.running()
        if named:
            await self._cluster(store, named, OPERATIONS_OF_ONE)
        elif order.cluster:
            self.left_out.append(f"Cluster {order.cluster}: the store did not answer.")
        else:
            for uid in await self._overview(store):
                await self._cluster(store, await store.clusters.get(uid), OPERATIONS_OF_EACH)

    async def _overview(self, store: Store) -> list[str]:
        """Returns the clusters to look at closely: first those in trouble, then the busy."""
        figures = await store.census.take()
        self._data["clusters.json"] = figures.clusters
        self._data["metrics.json"] = {
            f"boatyard_{name}": {",".join(labels): value for labels, value in series.items()}
            for name, series in (await metrics.read(store)).items()
        }
        busy = {each.cluster_uid for each in figures.operations}
        failed = {names[:2] for names in figures.failures}
        ranked = sorted(
            figures.clusters,
            key=lambda c: (
                not c.health.alarms and (c.project, c.name) not in failed,
                c.uid not in busy,
            ),
        )
        if rest := ranked[MOST_CLUSTERS:]:
            self.left_out.append(
                f"The details of {len(rest)} more clusters. Name one to have them."
            )
        return [each.uid for each in ranked[:MOST_CLUSTERS]]

    async def _cluster(self, store: Store, record: ClusterRecord, most: int) -> None:
        uid, folder = record.uid, f"clusters/{record.project}/{record.name}"
        self._data[f"{folder}/spec.json"] = record.document
        dossier = (await store.dossiers.of([uid]))[uid]
        self._data[f"{folder}/health.json"] = dossier.health
        self._data[f"{folder}/machines.json"] = await store.machines.ever(uid)
        self._data[f"{folder}/snapshots.json"] = await store.snapshots.of(uid)
        self._data[f"{folder}/undelivered.json"] = dossier.undelivered
        latest = await store.operations.latest(uid, most + 1)
        if latest[most:]:
            self.left_out.append(f"Operations of {record.name} that ended before its last {most}.")
        chosen = {each.uid: each for each in (*await store.operations.open(uid), *latest[:most])}
        for operation in chosen.values():
            path = f"{folder}/operations/{operation.number}-{operation.kind}"
            self._data[f"{path}.json"] = {
                **operation.model_dump(mode="json"),
                "waitingFor": await store.leases.notes(operation.uid),
                "events": await store.operations.events(operation.uid),
            }
            if operation.workflow_id:
                self._workflows[f"{path}.history.json"] = operation.workflow_id

    async def _histories(self) -> None:
        if self._temporal is None:
            self.left_out.append("Temporal's histories: Temporal is out of reach.")
            return
        async with self._part("Some or all of Temporal's histories", HISTORIES_SECONDS):
            for path, workflow_id in self._workflows.items():
                try:
                    async for history in histories(self._temporal, workflow_id):
                        self._data.setdefault(path, []).append(history)
                except NotFound as error:
                    self.left_out.append(f"A history: {error}")

    async def _from_the_home(self, *, with_logs: bool) -> None:
        self._data["settings.json"] = installation.settings()
        if not with_logs:
            folder = self._home.path / "logs"
            self.left_out.append(
                f"Any logs in {folder}: the store's secrets could not be searched for."
            )
            return
        if (self._home.path / "units").exists():
            async with self._part("The supervisor's processes"):
                self._data["failing-processes.json"] = list(Units(self._home).failing())
        logs = installation.log_files(self._home)
        for log in logs:
            async with self._part(f"The log {log.name}"):
                self._data[f"logs/{log.name}"], is_cut = installation.end_of(log)
                self.left_out += [f"All of {log.name} but its last MiB."] if is_cut else []
        if not logs:
            self.left_out.append("Logs: only the embedded stack keeps them in its home.")

    def _redacted(self) -> SupportBundle:
        redactor = Redactor(self._secrets)

        def text(data: Any) -> str:
            if isinstance(data, str):
                return redactor.text(data)
            return json.dumps(redactor.data(to_jsonable_python(data)), indent=1) + "\n"

        files = {path: text(data) for path, data in sorted(self._data.items())}
        return SupportBundle(files=files, left_out=list(map(redactor.text, self.left_out)))
