"""The HTTP call and the Job that a hook or a gate may be."""

import re
from typing import Annotated, Self
from urllib.parse import urlsplit

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from boatyard.spec.labels import LabelKey, Labels
from boatyard.spec.marks import LONG, Form
from boatyard.spec.privileges import ON_LOOPBACK
from boatyard.spec.problems import Invalid, quoted
from boatyard.spec.references import CredentialName
from boatyard.spec.values import Choice, Name, Section

SECRET_HEADERS = ("authorization", "proxy-authorization", "cookie")
OWN_HEADERS = ("host", "content-length", "transfer-encoding", "idempotency-key")


def web_address(text: str) -> str:
    """Its errors never quote it, since it may hold a secret."""
    text = text.strip()
    try:
        parts = urlsplit(text)
        host = (parts.hostname or "").encode("idna")
        is_sound = parts.scheme in ("http", "https") and host and parts.port != 0
    except ValueError:
        is_sound = False
    if not is_sound or not text.isprintable() or re.search(r"[ \\]", text):
        raise Invalid("it is not an HTTP address", "write one like https://example.com/path")
    if "@" in parts.netloc:
        raise Invalid("the address holds a login", "put that in an `http` credential")
    return text


def header_name(text: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9][\w-]{0,99}", text, re.ASCII):
        raise Invalid(f"{quoted(text)} is not a header's name", "write one like X-Team")
    if text.lower() in OWN_HEADERS:
        raise Invalid(f"Boatyard sets the header {text}", "remove it")
    return text


def _open_header(text: str) -> str:
    if text.lower() in SECRET_HEADERS:
        advice = "store it in an `http` credential, and name that under `credential`"
        raise Invalid(f"the header {text} would put a secret in the spec", advice)
    return text


def _one_line(text: str) -> str:
    if not text.isprintable():
        raise Invalid("it is not one line of text", "remove the control characters")
    return text


def _matching(pattern: str, what: str, example: str) -> AfterValidator:
    def check(text: str) -> str:
        if not re.fullmatch(pattern, text, re.ASCII):
            raise Invalid(f"{quoted(text)} is not {what}", f"write one like {example}")
        return text

    return AfterValidator(check)


def _as_text(value: object) -> object:
    return str(value).lower() if isinstance(value, bool | int) else value


Text = Annotated[str, BeforeValidator(_as_text)]
Url = Annotated[str, AfterValidator(web_address)]
CalledUrl = Annotated[Url, ON_LOOPBACK]
HeaderName = Annotated[str, AfterValidator(header_name), AfterValidator(_open_header)]
ObjectName = Annotated[str, _matching(r"[a-z0-9]([-a-z0-9.]{0,251}[a-z0-9])?", "a name", "smoke")]
Variable = Annotated[str, _matching(r"(?!BOATYARD_)[A-Za-z_]\w*", "a free variable", "TARGET")]


class Method(Choice):
    GET = "GET"
    HEAD = "HEAD"
    POST = "POST"
    PUT = "PUT"
    PATCH = "PATCH"
    DELETE = "DELETE"


class HttpCall(Section):
    """A request from a worker. Any 2xx answer is a success."""

    url: CalledUrl
    """Redirects are not followed. Link-local addresses are refused, and loopback takes an
    administrator."""
    method: Method | None = None
    """By default, POST for a hook and GET for a gate."""
    headers: dict[HeaderName, Annotated[Text, AfterValidator(_one_line)]] = Field(
        default_factory=dict
    )
    """By name. Authorization and Cookie are refused here: put those in the `credential`."""
    body: Annotated[str | None, LONG] = Field(None, max_length=65536)
    """Sent as it is, as application/json unless `headers` say otherwise. By default, a hook sends
    JSON that describes the operation and the node."""
    credential: Annotated[CredentialName | None, Form(credential="http")] = None
    """A stored credential of type `http`, for a secret header or a private CA."""
    through_site: bool = Field(False, exclude_if=lambda given: not given)
    """Call it through the agent of the cluster's site, if it has one."""


class Job(Section):
    """One pod in the cluster, which must run to a successful end."""

    image: Annotated[str, _matching(r"[\w][\w./:@-]*", "an image", "busybox:1.37")] | None = None
    """What the pod runs. Give this or `cronJob`."""
    cron_job: ObjectName | None = None
    """In place of an image: a CronJob, which may be suspended, whose pod template is used. That is
    the way to give volumes, resources or tolerations."""
    namespace: Name = "default"
    """Where the Job is made, and where its CronJob, Secret and service account are."""
    command: list[Text] = Field(default_factory=list)
    """By default, the image's or the template's."""
    env: dict[Variable, Text] = Field(default_factory=dict)
    """Variables for the pod. Names that begin with BOATYARD_ are taken."""
    secret: ObjectName | None = None
    """A Secret in that namespace, whose keys become variables."""
    service_account: ObjectName | None = None
    """What the pod runs as. By default, the template's or the namespace's."""
    labels: Labels = Field(default_factory=dict)
    """For the pod."""
    annotations: dict[LabelKey, Text] = Field(default_factory=dict)
    """For the pod. On `local`, `sim.boatyard/runtime: 1s` makes it succeed."""

    @model_validator(mode="after")
    def _has_one_source(self) -> Self:
        if bool(self.image) == bool(self.cron_job):
            raise Invalid("a job takes either an image or a cronJob", "give exactly one of them")
        return self
