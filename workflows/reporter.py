"""Keeps Temporal's UI and the store in step with an operation's progress."""

import asyncio
from datetime import timedelta

from temporalio import workflow
from temporalio.exceptions import FailureError

from boatyard.activities.operations import report_progress
from boatyard.model.progress import Event, EventKind, NodeProgress, Progress, State
from boatyard.model.requests import Request
from boatyard.model.signals import Heard
from boatyard.model.tasks import Report
from boatyard.workflows import display
from boatyard.workflows.calls import BOOKKEEPING

DONE_NODES_SHOWN = 10
CAPTION_LASTS = timedelta(days=365)


class Reporter:
    def __init__(self) -> None:
        self.progress = Progress()
        self.events_told = 0
        self._title = ""
        self._indexed: State | None = None
        self._captioned: str | None = None
        self._caption_timer: asyncio.Task[None] | None = None
        self._unsent: list[Event] = []
        self.heard: list[Heard] = []
        """The signals that the store has yet to be told of. They go with the next report."""
        self._changed = False
        self._stopping = False
        self._sender: asyncio.Task[None] | None = None

    def begin(self, request: Request) -> None:
        self._title = request.title()
        if request.carried:
            self.progress, self.events_told = request.carried.progress, request.carried.events_told
            self._unsent, self._changed = list(request.carried.unsent), True
            self.heard = list(request.carried.heard)
        names = {
            display.PROJECT: request.project,
            display.CLUSTER: request.cluster,
            display.OPERATION: str(request.kind),
            display.STATE: str(self.progress.state),
        }
        self._indexed = self.progress.state
        workflow.upsert_search_attributes([key.value_set(name) for key, name in names.items()])
        self.update()

    def send_to_store(self, operation: str) -> None:
        self._sender = asyncio.create_task(self._send(operation))

    async def stop(self) -> None:
        """Return once the store has all that was told."""
        self._stopping = True
        await workflow.wait_condition(lambda: self._sender is None or self._sender.done())

    @property
    def unsent(self) -> list[Event]:
        return list(self._unsent)

    def tell(self, message: str, kind: EventKind | None = None, node: str | None = None) -> None:
        self.events_told += 1
        self._unsent.append(
            Event(number=self.events_told, at=workflow.now(), message=message, kind=kind, node=node)
        )
        self._changed = True

    def stage(self, title: str) -> None:
        self.tell(title, EventKind.STAGE)
        self.update(stage=title, waiting_for=None)

    def update(self, **changes: object) -> None:
        updated = self.progress.model_copy(update=changes)
        self._changed |= updated != self.progress
        self.progress = updated
        workflow.set_current_details(display.details(self._title, updated))
        if updated.waiting_for != self._captioned:
            self._caption(updated.waiting_for)
        if updated.state is not self._indexed:
            self._indexed = updated.state
            workflow.upsert_search_attributes([display.STATE.value_set(str(updated.state))])

    def node(self, news: NodeProgress) -> None:
        known = {node.name: node for node in self.progress.nodes}
        before = known.get(news.name)
        if before is None or before.step != news.step:
            kind = EventKind.NODE_DONE if news.done else EventKind.NODE_STEP
            self.tell(f"{news.name}: {news.step}", kind, news.name)
        known[news.name] = news
        done = [node for node in known.values() if node.done][-DONE_NODES_SHOWN:]
        active = [node for node in known.values() if not node.done]
        waits = [node.waiting_for for node in active if node.waiting_for]
        self.update(nodes=done + active, waiting_for="; ".join(waits[:3]) or None)

    def _caption(self, waiting_for: str | None) -> None:
        """A timer that nothing awaits. The UI opens on the timeline, with running rows on top."""
        if self._caption_timer:
            self._caption_timer.cancel()
        self._captioned, self._caption_timer = waiting_for, None
        if waiting_for:
            label = display.summary(f"Waiting for {waiting_for}")
            self._caption_timer = asyncio.create_task(workflow.sleep(CAPTION_LASTS, summary=label))

    async def _send(self, operation: str) -> None:
        while True:
            await workflow.wait_condition(lambda: self._changed or self._stopping)
            if not self._changed:
                return
            report = Report(
                operation=operation, progress=self.progress, events=self._unsent, heard=self.heard
            )
            self._changed, self._unsent, self.heard = False, [], []
            try:
                await workflow.execute_local_activity(
                    report_progress,
                    report,
                    summary="Record progress",
                    start_to_close_timeout=BOOKKEEPING.attempt,
                    retry_policy=BOOKKEEPING.retries,
                )
            except FailureError:
                # One report that cannot be recorded must not silence all that follow.
                self._unsent = [*report.events, *self._unsent]
                self.heard = [*report.heard, *self.heard]
