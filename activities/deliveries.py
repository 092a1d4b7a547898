"""Takes notifications from the outbox to their receivers, each in a workflow of its own."""

import asyncio
import contextlib
import logging
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from http import HTTPStatus

from temporalio import activity
from temporalio.client import Client
from temporalio.exceptions import (
    ApplicationError,
    ApplicationErrorCategory,
    WorkflowAlreadyStartedError,
)

from boatyard.activities.work import installation
from boatyard.errors import BoatyardError
from boatyard.hosted.web_credentials import PagerDutyCredential, WebhookCredential
from boatyard.model.notices import ALARM_RAISED, ALARM_RESOLVED, Delivery, DeliveryState, Dispatch
from boatyard.runtime.hooks import open_receiver
from boatyard.store import Store
from boatyard.telemetry import logs
from boatyard.transport import pagerduty, web, webhook

ANSWER_WITHIN = timedelta(seconds=15)
LONGEST_RETRY_AFTER = timedelta(hours=1)
LOOK_SECONDS = 1
# How long a notice gives an earlier one that is on its way, before it leaves it a whole retry.
TURN_SECONDS, TURN_POLL_SECONDS = 3, 0.2
log = logging.getLogger(__name__)


async def keep_dispatching(store: Store, client: Client, task_queue: str) -> None:
    """Every worker does this. No operation waits for it, or knows of it."""
    while True:
        try:
            for delivery in await store.deliveries.queued():
                with contextlib.suppress(WorkflowAlreadyStartedError):
                    await client.start_workflow(
                        "notify",
                        Dispatch(delivery=delivery.id),
                        id=f"notify/{delivery.id}",
                        task_queue=task_queue,
                        static_summary=f"Send {delivery.notice.type} to {delivery.credential}",
                        rpc_timeout=ANSWER_WITHIN,
                    )
                await store.deliveries.dispatched(delivery.id)
        except Exception as error:
            log.warning("Notifications could not be dispatched: %s", error)
        await asyncio.sleep(LOOK_SECONDS)


@activity.defn(name="deliver")
async def deliver(dispatch: Dispatch) -> None:
    store = installation.get().store
    delivery = await store.deliveries.get(dispatch.delivery)
    if delivery.state in (DeliveryState.DELIVERED, DeliveryState.GIVEN_UP):
        return
    answer = None
    try:
        await _await_turn(store, delivery)
        answer = await _send(store, delivery)
        trouble = str(answer) if answer else None
    except BoatyardError as error:
        trouble = str(error)
    await store.deliveries.tried(delivery.id, trouble)
    if trouble:
        # Even a refusal is retried, since `credential update` may mend it meanwhile.
        asked = answer.retry_after if answer else None
        raise ApplicationError(
            trouble,
            type="Undelivered",
            non_retryable=bool(answer and answer.status == HTTPStatus.GONE),
            next_retry_delay=min(asked, LONGEST_RETRY_AFTER) if asked else None,
            category=ApplicationErrorCategory.BENIGN,
        )


@activity.defn(name="give-up-delivery")
async def give_up(dispatch: Dispatch) -> None:
    await installation.get().store.deliveries.give_up(dispatch.delivery, dispatch.trouble or "")


async def _await_turn(store: Store, delivery: Delivery) -> None:
    for _ in range(round(TURN_SECONDS / TURN_POLL_SECONDS)):
        if not await store.deliveries.is_behind_another(delivery):
            return
        await asyncio.sleep(TURN_POLL_SECONDS)
    raise BoatyardError("An earlier notification must arrive first.")


async def _send(store: Store, delivery: Delivery) -> web.Answer | None:
    """The first answer that is no success, if any."""
    cluster = await store.clusters.get(delivery.cluster_uid)
    logs.bind(project=cluster.project, cluster=cluster.name)
    target = await open_receiver(store.credentials, cluster.project, delivery.credential)
    for url, headers, body in _posts(delivery, target):
        request = web.Request(
            "POST",
            url,
            headers,
            body=body,
            ca_certificate=target.ca_certificate,
            secrets=list(target.secrets()),
        )
        if not (answer := await web.send(request, ANSWER_WITHIN)).ok:
            return answer
    return None


def _posts(
    delivery: Delivery, target: WebhookCredential | PagerDutyCredential
) -> Iterator[tuple[str, dict[str, str], bytes]]:
    notice = delivery.notice
    if isinstance(target, WebhookCredential):
        body = webhook.body_of(notice)
        headers = webhook.signed_headers(delivery.id, body, target.key, datetime.now(UTC))
        yield target.url.get_secret_value(), headers, body
    elif notice.type in (ALARM_RAISED, ALARM_RESOLVED):
        # Nothing would ever resolve the news of an operation, so PagerDuty gets none.
        for body in pagerduty.bodies_of(notice, target.routing_key.get_secret_value()):
            yield target.url, pagerduty.HEADERS, body
