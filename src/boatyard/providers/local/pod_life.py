"""How a simulated pod behaves, as its `sim.boatyard/` annotations say."""

import ipaddress
import zlib
from dataclasses import dataclass
from enum import Enum
from typing import Self

from pydantic import TypeAdapter

from boatyard.processes.listening import LOOPBACK
from boatyard.providers.local.kubelet import timestamp
from boatyard.spec.values import Duration
from boatyard.transport.kube.client import Object

PREFIX = "sim.boatyard/"
POD_RANGE = ipaddress.ip_network("198.18.0.0/16")
DURATION = TypeAdapter(Duration)


class Stage(Enum):
    """The pod's phase, and the reason that its containers give."""

    STARTING = ("Running", "Starting")
    READY = ("Running", "Ready")
    CRASHING = ("Running", "CrashLoopBackOff")
    MISCONFIGURED = ("Running", "BadSimAnnotation")
    SUCCEEDED = ("Succeeded", "Completed")
    FAILED = ("Failed", "Error")


@dataclass(frozen=True)
class Behaviour:
    startup: float = 0
    shutdown: float = 0
    runtime: float | None = None
    broken: Stage | None = None

    @classmethod
    def of(cls, pod: Object) -> Self:
        annotations = pod["metadata"].get("annotations", {})
        try:
            seconds = {
                key: DURATION.validate_python(annotations[PREFIX + key]).total_seconds()
                for key in ("startup", "shutdown", "runtime")
                if PREFIX + key in annotations
            }
        except ValueError:
            return cls(broken=Stage.MISCONFIGURED)
        fails = annotations.get(f"{PREFIX}fail", "false").lower() not in ("false", "0", "no")
        failure = Stage.FAILED if pod["spec"].get("restartPolicy") == "Never" else Stage.CRASHING
        return cls(**seconds, broken=failure if fails else None)

    def at(self, age: float) -> tuple[Stage, float | None]:
        """The stage at an age, and the seconds until the next one."""
        if self.broken:
            return self.broken, None
        if age < self.startup:
            return Stage.STARTING, self.startup - age
        if self.runtime is None:
            return Stage.READY, None
        left = self.startup + self.runtime - age
        return (Stage.READY, left) if left > 0 else (Stage.SUCCEEDED, None)


def shows(pod: Object, stage: Stage) -> bool:
    status = pod.get("status", {})
    ready = [c["status"] for c in status.get("conditions", ()) if c["type"] == "Ready"]
    reason = [
        s["state"].get("waiting", {}).get("reason") for s in status.get("containerStatuses", ())
    ]
    waits = stage in (Stage.CRASHING, Stage.MISCONFIGURED)
    return (status.get("phase"), ready, reason[:1]) == (
        stage.value[0],
        [str(stage is Stage.READY)],
        [stage.value[1] if waits else None],
    )


def status_patch(pod: Object, stage: Stage) -> Object:
    (phase, reason), now, uid = stage.value, timestamp(), pod["metadata"]["uid"]
    started = pod.get("status", {}).get("startTime") or now
    ready = stage is Stage.READY
    state: Object = {"waiting": {"reason": reason}}
    if stage in (Stage.STARTING, Stage.READY):
        state = {"running": {"startedAt": started}}
    elif phase != "Running":
        ended = {"startedAt": started, "finishedAt": now, "exitCode": int(stage is Stage.FAILED)}
        state = {"terminated": {"reason": reason, **ended}}
    conditions = {"Initialized": True, "ContainersReady": ready, "Ready": ready}
    container = {"ready": ready, "started": "running" in state, "restartCount": 0, "state": state}
    return {
        "metadata": {"uid": uid},
        "status": {
            "phase": phase,
            "startTime": started,
            "hostIP": LOOPBACK,
            "podIP": str(POD_RANGE[zlib.crc32(uid.encode()) % POD_RANGE.num_addresses]),
            "conditions": [
                {"type": kind, "status": str(holds), "lastTransitionTime": now, "reason": None}
                for kind, holds in conditions.items()
            ],
            "containerStatuses": [
                {"name": each["name"], "image": each.get("image", ""), "imageID": "", **container}
                for each in pod["spec"]["containers"]
            ],
        },
    }
