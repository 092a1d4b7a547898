"""The signals and the query that every operation answers."""

from typing import Any

from pydantic import ValidationError
from temporalio import workflow

from boatyard.model.plan import Gate
from boatyard.model.progress import NodeProgress, Progress, State
from boatyard.model.requests import Answer
from boatyard.workflows.reporter import Reporter

IGNORED_SHOWN = 5
NODE_PROGRESS = "node-progress"


class Controls:
    """A signal takes nothing, a gate id, or `{gate, by, reason}`.

    Its argument is typed Any because Temporal drops, in silence, one that does not fit its type.
    """

    def __init__(self) -> None:
        self.report = Reporter()
        self.verdict: tuple[bool, str] | None = None
        """Whether the open gate was approved, and by whom."""
        self._early: list[tuple[str, Any]] | None = []

    @workflow.signal(name="pause", description="Stop at the next safe point")
    def pause(self, answer: Any = None) -> None:
        self._receive("pause", answer)

    @workflow.signal(name="resume", description="Go on after a pause")
    def resume(self, answer: Any = None) -> None:
        self._receive("resume", answer)

    @workflow.signal(name="approve", description="Open the gate that the operation waits at")
    def approve(self, answer: Any = None) -> None:
        self._receive("approve", answer)

    @workflow.signal(name="reject", description="End the operation at the gate that it waits at")
    def reject(self, answer: Any = None) -> None:
        self._receive("reject", answer)

    @workflow.signal(name=NODE_PROGRESS, description="Sent by the operation's own children")
    def node_progress(self, news: NodeProgress) -> None:
        self.report.node(news)

    @workflow.query(name="status")
    def status(self) -> Progress:
        return self.report.progress

    @property
    def pause_requested(self) -> bool:
        return self.report.progress.pause_requested

    def start_listening(self) -> None:
        """Signals can arrive before `run` has restored the state of an earlier run."""
        early, self._early = self._early or [], None
        for name, answer in early:
            self._receive(name, answer)

    async def wait_for_resume(self) -> None:
        self.report.tell("Paused")
        self.report.update(state=State.PAUSED, waiting_for="the signal to resume")
        await workflow.wait_condition(lambda: not self.pause_requested)
        self.report.update(state=State.RUNNING, waiting_for=None)

    async def wait_at(self, gate: Gate) -> tuple[bool, str]:
        self.verdict = None
        self.report.tell(f"Waiting for approval at gate {gate.id}: {gate.question}")
        self.report.update(gate=gate, waiting_for=f"approval at gate {gate.id}: {gate.question}")
        self._show_gate()
        await workflow.wait_condition(lambda: self.verdict is not None)
        assert self.verdict
        return self.verdict

    def _receive(self, name: str, argument: Any) -> None:
        if self._early is not None:
            self._early.append((name, argument))
            return
        try:
            given = {"gate": argument} if isinstance(argument, str) else argument
            answer = Answer.model_validate({} if given is None else given)
        except ValidationError:
            self._ignore(name, "it takes nothing, a gate id, or {gate, by, reason}")
            return
        who = f"by {answer.by or 'someone in Temporal'}" + (
            f": {answer.reason}" if answer.reason else ""
        )
        if name in ("pause", "resume"):
            self._set_pause(name, who)
        else:
            self._answer_gate(name, answer, who)

    def _set_pause(self, name: str, who: str) -> None:
        if (name == "pause") == self.pause_requested:
            self._ignore(
                name, "it is paused already" if self.pause_requested else "it is not paused"
            )
            return
        self.report.tell(f"Pause requested {who}" if name == "pause" else f"Resumed {who}")
        self.report.update(pause_requested=name == "pause")
        self._show_gate()

    def _answer_gate(self, name: str, answer: Answer, who: str) -> None:
        gate = self.report.progress.gate
        if gate is None:
            self._ignore(name, "no gate was open, and an answer is never kept for a later one")
        elif answer.gate and answer.gate != gate.id:
            self._ignore(name, f"it named gate '{answer.gate}', and the open one was '{gate.id}'")
        else:
            self.verdict = (name == "approve", who)
            self.report.tell(
                f"Gate {gate.id} {'approved' if name == 'approve' else 'rejected'} {who}"
            )
            state = State.PAUSED if self.pause_requested else State.RUNNING
            self.report.update(gate=None, waiting_for=None, state=state)

    def _show_gate(self) -> None:
        if self.report.progress.gate:
            self.report.update(
                state=State.PAUSED if self.pause_requested else State.AWAITING_APPROVAL
            )

    def _ignore(self, name: str, why: str) -> None:
        ignored = [*self.report.progress.ignored_signals, f"{name}: {why}"][-IGNORED_SHOWN:]
        self.report.tell(f"Ignored the signal {name}: {why}")
        self.report.update(ignored_signals=ignored)
