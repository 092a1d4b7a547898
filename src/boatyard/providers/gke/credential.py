"""A service account's key, or the worker's own identity."""

import json
from collections.abc import Iterator
from typing import Annotated, Any, ClassVar, Self
from urllib.parse import urlsplit

from pydantic import SecretStr, field_validator, model_validator

from boatyard.plugin import ITS_IDENTITY, BoatyardError, Certificate, Credential, Identity, Invalid

KEY_FIELDS = ("client_email", "private_key", "token_uri")
KEY_ADVICE = "give the whole file that `gcloud iam service-accounts keys create` writes"


class GcpCredential(Credential):
    """A Google Cloud service account."""

    type_name: ClassVar[str] = "gcp"
    endpoint_fields = ("container_endpoint", "compute_endpoint", "ca_certificate")

    service_account_key: SecretStr | None = None
    """The JSON of a service account's key file. Other kinds of file are refused."""
    use_worker_identity: Annotated[bool, ITS_IDENTITY] = False
    """Instead of a key, the worker's Application Default Credentials."""
    container_endpoint: str = "https://container.googleapis.com"
    """Where GKE's API is."""
    compute_endpoint: str = "https://compute.googleapis.com"
    """Where Compute Engine's API is."""
    ca_certificate: Certificate | None = None
    """The authorities to trust at those addresses, as PEM, instead of the public ones."""

    @field_validator("service_account_key", mode="before")
    @classmethod
    def _as_text(cls, value: object) -> object:
        return json.dumps(value) if isinstance(value, dict) else value

    @field_validator("service_account_key")
    @classmethod
    def _is_a_key(cls, value: SecretStr | None) -> SecretStr | None:
        if value is None:
            return None
        try:
            key = json.loads(value.get_secret_value())
        except (ValueError, RecursionError):
            raise Invalid("it is not JSON", KEY_ADVICE) from None
        # The other types can tell the SDK to read files and run programs on the worker.
        if not isinstance(key, dict) or key.get("type") != "service_account":
            raise Invalid("it is not a service account's key", KEY_ADVICE)
        for name in KEY_FIELDS:
            if not key.get(name) or not isinstance(key[name], str):
                raise Invalid(f"the key has no {name}", KEY_ADVICE)
        if not _is_https(key["token_uri"]):
            raise Invalid("the key's token_uri is not an https address", KEY_ADVICE)
        return value

    @field_validator("container_endpoint", "compute_endpoint")
    @classmethod
    def _address(cls, url: str) -> str:
        if not _is_https(url):
            raise Invalid("it is not an https address", "write one like https://gke.example.com")
        return url.rstrip("/")

    @model_validator(mode="after")
    def _has_one_way_in(self) -> Self:
        if self.use_worker_identity and self.service_account_key:
            raise Invalid("useWorkerIdentity is given along with a key", "keep one of the two")
        if not self.use_worker_identity and not self.service_account_key:
            raise Invalid(
                "there is nothing to sign in with",
                "give serviceAccountKey, or set useWorkerIdentity",
            )
        return self

    @property
    def key(self) -> dict[str, Any] | None:
        given = self.service_account_key
        return json.loads(given.get_secret_value()) if given else None

    def identify(self) -> Identity:
        from boatyard.providers.gke.connection import connection_of

        return connection_of(self).identify()

    @classmethod
    def classify(cls, error: Exception) -> BoatyardError | None:
        from boatyard.providers.gke.errors import classify

        return classify(error)

    def secrets(self) -> Iterator[str]:
        yield from super().secrets()
        if key := self.key:
            yield from (line for line in key["private_key"].splitlines() if "-----" not in line)


def _is_https(url: str) -> bool:
    try:
        parts = urlsplit(url)
    except ValueError:
        return False
    return parts.scheme == "https" and bool(parts.hostname) and not parts.username
