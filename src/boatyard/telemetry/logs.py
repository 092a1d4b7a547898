"""The log of a server, a worker or an agent: one form for all lines, with what each is about."""

import json
import logging
import os
import re
import sys
import threading
import traceback
from collections.abc import Callable, Iterator, Mapping
from contextvars import ContextVar
from datetime import UTC, datetime
from types import MappingProxyType

from boatyard.errors import BadInput, BoatyardError
from boatyard.telemetry.redaction import Redactor, secret_settings

FORMATS, LEVELS = ("text", "json"), ("info", "debug", "warning", "error")
# Any other's words might quote a secret, as a parser's do.
QUOTABLE = (BoatyardError, AttributeError, ImportError, NameError, OSError, TypeError)
PLAIN_VALUE = re.compile(r"[\w@/:.{}-]+")
CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029]")
Fields = Mapping[str, object]
_about: ContextVar[Fields] = ContextVar("about", default=MappingProxyType({}))
sources: list[Callable[[logging.LogRecord], Fields]] = []
"""Each tells more of what a line is about, where no `bind` reaches."""


def bind(**fields: object) -> None:
    """For every later line of this task, and of those that it starts. None takes a field off."""
    _about.set({**_about.get(), **fields})


def begin(**fields: object) -> None:
    """Like `bind`, for a task that may have inherited the fields of other work."""
    _about.set(fields)


def choices() -> tuple[str, str]:
    """The format and the level."""
    return _chosen("BOATYARD_LOG_FORMAT", FORMATS), _chosen("BOATYARD_LOG_LEVEL", LEVELS)


def start_logging() -> None:
    form, name = choices()
    level = logging.getLevelNamesMapping()[name.upper()]
    handler = logging.StreamHandler()
    handler.setFormatter(Lines(form, Redactor(secret_settings(os.environ))))
    # Below warnings, libraries quote headers and bodies. Some set their own levels.
    handler.addFilter(lambda line: line.levelno >= logging.WARNING or _is_ours(line))
    handler.setLevel(level)
    logging.basicConfig(level=max(level, logging.WARNING), handlers=[handler], force=True)
    logging.getLogger("boatyard").setLevel(level)
    # Even in the errors of a failed exec plug-in, the loader quotes what it was given.
    logging.getLogger("kubernetes").setLevel(logging.CRITICAL)
    logging.captureWarnings(True)
    log = logging.getLogger(__name__)
    sys.excepthook = lambda _, error, __: log.critical("The process failed", exc_info=error)
    threading.excepthook = lambda it: log.error("A thread failed", exc_info=it.exc_value)


class Lines(logging.Formatter):
    def __init__(self, form: str, redactor: Redactor) -> None:
        super().__init__()
        self._form, self._redactor = form, redactor

    def format(self, record: logging.LogRecord) -> str:
        known = {**_about.get(), **getattr(record, "fields", {})}
        for source in sources:
            known = {**source(record), **known}
        fields = self._redactor.data({k: v for k, v in known.items() if v is not None})
        moment = datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds")
        time, message = moment.replace("+00:00", "Z"), self._redactor.text(record.getMessage())
        error = record.exc_info[1] if record.exc_info else None
        trace = self._redactor.text("".join(_trace(error, set())).rstrip()) if error else None
        if self._form == "json":
            head = {"time": time, "level": record.levelname.lower(), "logger": record.name}
            tail = {"exception": trace} if trace else {}
            return json.dumps(head | {"message": message} | fields | tail, default=str)
        pairs = "".join(f" {name}={_value(value)}" for name, value in fields.items())
        first, *rest = message.rstrip().split("\n")
        lines = [f"{time} {record.levelname} {record.name} {first}{pairs}", *rest]
        # Indented, so that quoted text cannot pass for a line of its own.
        text = "\n  ".join(lines + (trace.split("\n") if trace else []))
        return CONTROLS.sub("\ufffd", text)


def _trace(error: BaseException, seen: set[int]) -> Iterator[str]:
    seen.add(id(error))
    cause = error.__cause__ or (None if error.__suppress_context__ else error.__context__)
    inner = error.exceptions if isinstance(error, BaseExceptionGroup) else ()
    for each in filter(None, (cause, *inner)):
        if id(each) not in seen:
            yield from _trace(each, seen)
            yield "That led to:\n"
    yield "Traceback (most recent call last):\n"
    yield from traceback.format_tb(error.__traceback__)
    # Temporal's are in a workflow's history anyway.
    is_quotable = isinstance(error, QUOTABLE) or type(error).__module__.startswith("temporalio.")
    yield f"{type(error).__name__}: {error}\n" if is_quotable else f"{type(error).__name__}\n"


def _value(value: object) -> str:
    return str(value) if PLAIN_VALUE.fullmatch(str(value)) else json.dumps(str(value))


def _is_ours(record: logging.LogRecord) -> bool:
    return record.name.partition(".")[0] == "boatyard"


def _chosen(setting: str, allowed: tuple[str, ...]) -> str:
    given = os.environ.get(setting, "").strip()
    if given and given.lower() not in allowed:
        raise BadInput(f"{setting} is {given!r}. Choose one of {', '.join(allowed)}.")
    return given.lower() or allowed[0]
