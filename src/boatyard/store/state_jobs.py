"""The last success and the last failure of backing up the store, and of pruning it."""

from datetime import datetime

import sqlalchemy as sa

from boatyard.model.own_state import JobRecord, StateJob
from boatyard.store.database import Shelf, fetch, now, put, reads, writes
from boatyard.store.tables import state_jobs


class StateJobs(Shelf):
    @reads
    def of(self, db: sa.Connection, job: StateJob) -> JobRecord:
        found = fetch(db, JobRecord, sa.select(state_jobs).where(state_jobs.c.name == job))
        return found[0] if found else JobRecord(name=job)

    @writes
    def succeeded(self, db: sa.Connection, job: StateJob, at: datetime | None = None) -> None:
        row = {"name": job, "succeeded_at": at or now(db), "failure": None}
        put(db, state_jobs, row, replace=True)

    @writes
    def failed(self, db: sa.Connection, job: StateJob, failure: str) -> None:
        put(db, state_jobs, {"name": job, "failed_at": now(db), "failure": failure}, replace=True)
