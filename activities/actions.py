"""HTTP calls and Jobs, for hooks and gates alike."""

import asyncio
import hashlib
import logging
from collections.abc import Mapping
from datetime import timedelta
from functools import partial

from pydantic.alias_generators import to_snake
from temporalio import activity

from boatyard.activities.work import Work, working
from boatyard.errors import BoatyardError, Passing
from boatyard.model.actions import ActionFailed, JobOrder, JobTask
from boatyard.model.tasks import Waiting
from boatyard.ports import ClusterApi
from boatyard.runtime.hooks import http_credential
from boatyard.runtime.managed import Managed
from boatyard.spec.actions import HttpCall, Method
from boatyard.spec.values import duration_text
from boatyard.transport import web

JOB_POLL_SECONDS = 0.5
REMOVAL_SECONDS = 20
log = logging.getLogger(__name__)


def facts(work: Work, **more: str | None) -> dict[str, str | None]:
    """What a call, a Job or a command is told."""
    operation = work.operation
    return {
        "project": work.record.project,
        "cluster": work.record.name,
        "operation": str(operation.kind),
        "operationId": operation.workflow_id,
        "actor": operation.actor,
        "reason": operation.reason,
        "ticket": operation.ticket,
    } | more


def variables(told: Mapping[str, str | None]) -> dict[str, str]:
    return {f"BOATYARD_{to_snake(name).upper()}": text or "" for name, text in told.items()}


async def http_answer(
    cluster: Managed,
    call: HttpCall,
    timeout: timedelta,
    query: Mapping[str, str] | None = None,
    headers: Mapping[str, str] | None = None,
) -> web.Answer:
    """One try. The call's own headers outrank those given, and its credential's outrank both."""
    credential = await http_credential(cluster, call)
    layers = [headers or {}, call.headers, credential.headers if credential else {}]
    by_name = {name.lower(): (name, text) for layer in layers for name, text in layer.items()}
    request = web.Request(
        call.method or Method.GET,
        call.url,
        dict(by_name.values()),
        query or {},
        None if call.body is None else call.body.encode(),
        credential.ca_certificate if credential else None,
        list(credential.secrets()) if credential else (),
    )
    return await web.send(request, timeout, cluster.route if call.through_site else None)


async def http_problem(cluster: Managed, call: HttpCall, timeout: timedelta) -> str | None:
    try:
        answer = await http_answer(cluster, call, timeout)
    except (Passing, ActionFailed) as error:
        return str(error)
    return None if answer.ok else str(answer)


@activity.defn(name="await-job")
async def await_job(task: JobTask) -> Waiting | None:
    async with working(task) as work:
        order = _order(work, task)

        # Within the deadline, since an API that is down must neither stretch it nor cut it short.
        async def follow() -> None:
            async with work.connect() as api:
                await work.poll(partial(look, api))

        async def look(api: ClusterApi) -> str | None:
            await work.guard()
            state = await api.run_job(order)
            if state.failure:
                raise ActionFailed(state.failure)
            await asyncio.sleep(JOB_POLL_SECONDS if state.waiting_for and task.waited else 0)
            return state.waiting_for

        deadline = timedelta(seconds=task.seconds)
        remedy = f"Mend it, or give it a timeout of more than {duration_text(deadline)}."
        what = f"Job {order.job.namespace}/{order.name} to finish"
        return await work.within(deadline, work.poll(follow), what, remedy)


@activity.defn(name="clear-job")
async def clear_job(task: JobTask) -> None:
    """Never worth holding an operation for, since Kubernetes removes it in the end."""
    async with working(task) as work:
        order = _order(work, task)
        try:
            async with asyncio.timeout(REMOVAL_SECONDS), work.connect() as api:
                await api.remove_job(order)
        except (BoatyardError, TimeoutError) as error:
            log.warning("Job %s is left for Kubernetes to remove: %r", order.name, error)


def _order(work: Work, task: JobTask) -> JobOrder:
    digest = hashlib.sha256(f"{work.operation.uid}/{task.key}".encode()).hexdigest()[:10]
    return JobOrder(
        name=f"boatyard-{task.name[:36].rstrip('-')}-{digest}",
        job=task.job,
        seconds=task.seconds,
        variables=variables(facts(work, **task.told)),
    )
