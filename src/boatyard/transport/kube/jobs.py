"""A Job that runs once, however often it is asked for, and that explains its failure."""

import contextlib
import math
from http import HTTPStatus

from boatyard.errors import BoatyardError
from boatyard.model.actions import JobOrder, JobState
from boatyard.transport.kube.client import Kube, Object

OURS = {"app.kubernetes.io/managed-by": "boatyard"}
# For a Job whose operation was terminated. Much less, and one could run twice across an outage.
KEPT_SECONDS = 24 * 3600
LOG_LINES, LOG_BYTES = 15, 2000


async def run(kube: Kube, order: JobOrder) -> JobState:
    title = f"Job {order.job.namespace}/{order.name}"
    job = await kube.find(f"{_jobs(order)}/{order.name}")
    if job is None:
        template = await _template(kube, order)
        if template is None:
            missing = f"{order.job.namespace}/{order.job.cron_job}"
            return JobState(failure=f"There is no CronJob {missing} to make a Job from.")
        reply = await kube.send("POST", _jobs(order), _manifest(order, template))
        if reply.status in (HTTPStatus.NOT_FOUND, HTTPStatus.UNPROCESSABLE_ENTITY):
            return JobState(failure=f"{title} was refused: {reply.message.rstrip('.')}.")
        job = reply.checked()
    conditions = job.get("status", {}).get("conditions", ())
    holding = {each["type"]: each for each in conditions if each["status"] == "True"}
    if "Complete" in holding:
        return JobState()
    # Its own selector, since the label that names a Job got a prefix only in 1.27.
    selector = ",".join(f"{k}={v}" for k, v in job["spec"]["selector"]["matchLabels"].items())
    pods = await kube.items(f"{_core(order)}/pods", labelSelector=selector)
    if failed := holding.get("Failed") or holding.get("FailureTarget"):
        evidence = _autopsy(pods[0]) if pods else None
        return JobState(failure=f"{title} failed: {evidence or failed.get('message')}")
    why = _holdup(pods[0]) if pods else await _why_no_pod(kube, order, job)
    return JobState(waiting_for=f"{title} to finish ({why.rstrip('.')})")


async def remove(kube: Kube, order: JobOrder) -> None:
    # By default, a Job's pods would outlive it.
    options = {"propagationPolicy": "Background"}
    reply = await kube.send("DELETE", f"{_jobs(order)}/{order.name}", options)
    if reply.status != HTTPStatus.NOT_FOUND:
        reply.checked()


async def _template(kube: Kube, order: JobOrder) -> Object | None:
    job = order.job
    if job.cron_job is None:
        return {"spec": {"containers": [{"name": "main", "image": job.image}]}}
    found = await kube.find(f"/apis/batch/v1/namespaces/{job.namespace}/cronjobs/{job.cron_job}")
    return found and found["spec"]["jobTemplate"]["spec"]["template"]


def _manifest(order: JobOrder, template: Object) -> Object:
    job, pod, given = order.job, template["spec"], template.get("metadata", {})
    # The kubelet would expand a $(NAME) in somebody's reason, and $$ is its way to say $.
    variables = job.env | {name: text.replace("$", "$$") for name, text in order.variables.items()}
    for container in pod["containers"]:
        kept = [each for each in container.get("env", ()) if each["name"] not in variables]
        container["env"] = kept + [{"name": n, "value": text} for n, text in variables.items()]
        container["terminationMessagePolicy"] = "FallbackToLogsOnError"
        if job.secret:
            container.setdefault("envFrom", []).append({"secretRef": {"name": job.secret}})
    if job.command:
        pod["containers"][0] |= {"command": job.command, "args": []}
    if job.service_account:
        pod |= dict.fromkeys(("serviceAccountName", "serviceAccount"), job.service_account)
    metadata = {
        "labels": given.get("labels", {}) | job.labels,
        "annotations": given.get("annotations", {}) | job.annotations,
    }
    return {
        "apiVersion": "batch/v1",
        "kind": "Job",
        "metadata": {"name": order.name, "labels": OURS},
        "spec": {
            "backoffLimit": 0,
            # A little after our own deadline, since this one takes the pod and its evidence away.
            "activeDeadlineSeconds": math.ceil(order.seconds) + 5,
            "ttlSecondsAfterFinished": KEPT_SECONDS,
            "template": {"metadata": metadata, "spec": pod | {"restartPolicy": "Never"}},
        },
    }


def _containers(pod: Object) -> list[Object]:
    status = pod.get("status", {})
    return [*status.get("initContainerStatuses", ()), *status.get("containerStatuses", ())]


def _holdup(pod: Object) -> str:
    status = pod.get("status", {})
    for condition in status.get("conditions", ()):
        if condition["type"] == "PodScheduled" and condition["status"] == "False":
            return f"its pod has no node: {condition.get('message')}"
    for container in _containers(pod):
        if waiting := container.get("state", {}).get("waiting"):
            return ": ".join(filter(None, [waiting.get("reason"), waiting.get("message")]))
    return f"its pod is {status.get('phase', 'Pending')}"


async def _why_no_pod(kube: Kube, order: JobOrder, job: Object) -> str:
    """A quota, a policy or a missing service account shows only in an event."""
    about = f"involvedObject.uid={job['metadata']['uid']},type=Warning"
    with contextlib.suppress(BoatyardError):
        if events := await kube.items(f"{_core(order)}/events", fieldSelector=about):
            return f"it has no pod: {events[-1].get('message')}"
    return "it has no pod yet"


def _autopsy(pod: Object) -> str | None:
    """The kubelet puts the end of the log in the status, so no route to the node is needed."""
    for container in _containers(pod):
        end = container.get("state", {}).get("terminated", {})
        if end.get("exitCode"):
            reason = f" ({end['reason']})" if end.get("reason") else ""
            lines = end.get("message", "")[-LOG_BYTES:].splitlines()[-LOG_LINES:]
            last = "".join(f"\n  {''.join(filter(str.isprintable, line))}" for line in lines)
            said = f"container {container['name']} exited with {end['exitCode']}{reason}."
            return f"{said} Its last lines:{last}" if last else said
    message: str | None = pod.get("status", {}).get("message")
    return message


def _jobs(order: JobOrder) -> str:
    return f"/apis/batch/v1/namespaces/{order.job.namespace}/jobs"


def _core(order: JobOrder) -> str:
    return f"/api/v1/namespaces/{order.job.namespace}"
