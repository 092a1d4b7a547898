"""Says in the log what each activity and workflow is about, and counts the activities that fail."""

import contextlib
import logging
from typing import Any

from prometheus_client import Counter
from temporalio import activity, workflow
from temporalio.exceptions import ApplicationError, CancelledError
from temporalio.worker import ActivityInboundInterceptor, ExecuteActivityInput, Interceptor

from boatyard.errors import BoatyardError
from boatyard.model.access import DEFAULT_PROJECT
from boatyard.model.requests import REQUESTS
from boatyard.model.tasks import Opening, Report, Task
from boatyard.store import Store
from boatyard.telemetry import logs
from boatyard.workflows.display import CLUSTER, PROJECT

MOST_REMEMBERED = 5000
FAILURES = Counter(
    "boatyard_activity_failures", "Tries of activities that failed.", ["activity", "error"]
)
log = logging.getLogger(__name__)


class Observer(Interceptor):
    def __init__(self, store: Store) -> None:
        self._store = store
        self._names: dict[str, logs.Fields] = {}
        activity.logger.activity_info_on_message = False
        workflow.logger.workflow_info_on_message = False
        logs.sources.append(about_workflow)

    def intercept_activity(self, next: ActivityInboundInterceptor) -> ActivityInboundInterceptor:  # noqa: A002
        return _Observed(next, self)

    async def names_in(self, argument: object) -> logs.Fields:
        """The project and the cluster that an activity is given, if any."""
        if not isinstance(argument, Task | Report):
            given: dict[str, object] = {}
            if isinstance(argument, Opening):
                given = {"project": DEFAULT_PROJECT, **argument.arguments}
            found = {n: getattr(argument, n, given.get(n)) for n in ("project", "cluster")}
            return {key: name for key, name in found.items() if isinstance(name, str)}
        uid = argument.ticket.operation if isinstance(argument, Task) else argument.operation
        if uid not in self._names:
            if len(self._names) >= MOST_REMEMBERED:
                self._names.clear()
            # The activity will meet the same trouble, and knows what to make of it.
            with contextlib.suppress(BoatyardError):
                project, cluster = await self._store.operations.names(uid)
                self._names[uid] = {"project": project, "cluster": cluster}
        return self._names.get(uid, {})


class _Observed(ActivityInboundInterceptor):
    def __init__(self, inner: ActivityInboundInterceptor, observer: Observer) -> None:
        super().__init__(inner)
        self._observer = observer

    async def execute_activity(self, input: ExecuteActivityInput) -> Any:  # noqa: A002
        info = activity.info()
        names = await self._observer.names_in(next(iter(input.args), None))
        logs.begin(
            **names,
            workflow_id=info.workflow_id,
            run_id=info.workflow_run_id,
            activity=info.activity_type,
            attempt=info.attempt,
        )
        log.debug("The activity begins")
        try:
            return await super().execute_activity(input)
        except CancelledError:
            raise
        except ApplicationError as error:
            FAILURES.labels(info.activity_type, error.type).inc()
            log.warning("The activity failed: %s", error.message)
            raise
        except Exception as error:
            # Temporal's SDK logs these, with the traceback.
            FAILURES.labels(info.activity_type, type(error).__name__).inc()
            raise


def about_workflow(record: logging.LogRecord) -> logs.Fields:
    """For lines from a workflow's code, and for those in which the SDK or its core speak of one."""
    core = getattr(record, "temporal_log", None)
    said = core.fields if core else getattr(record, "temporal_workflow", {})
    workflow_id, run_id = said.get("workflow_id"), said.get("run_id")
    project = cluster = None
    if workflow.in_workflow():
        info = workflow.info()
        workflow_id, run_id = info.workflow_id, info.run_id
        project, cluster = (info.typed_search_attributes.get(key) for key in (PROJECT, CLUSTER))
    kind, *names = (workflow_id or "").split("/")
    if not project and kind in REQUESTS and len(names) > 2:
        project, cluster = names[:2]
    return {"project": project, "cluster": cluster, "workflow_id": workflow_id, "run_id": run_id}
