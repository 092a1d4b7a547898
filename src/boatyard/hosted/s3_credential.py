"""The credential of a bucket that holds snapshots, which belongs to no provider."""

import re
from typing import ClassVar
from urllib.parse import urlsplit

from pydantic import SecretStr, field_validator

from boatyard.hosted.credential import Identity
from boatyard.hosted.web_credentials import WebCredential
from boatyard.spec.actions import Url
from boatyard.spec.problems import Invalid


class S3Credential(WebCredential):
    """Keys for Amazon S3 or a compatible service. They are tried when a spec names a bucket."""

    type_name: ClassVar[str] = "s3"
    endpoint_fields: ClassVar[tuple[str, ...]] = ("endpoint", "ca_certificate")

    access_key_id: str
    """The id of an access key. The worker's own AWS identity is never used."""
    secret_access_key: SecretStr
    """The secret of that key."""
    session_token: SecretStr | None = None
    """For temporary keys, which Boatyard cannot renew."""
    endpoint: Url | None = None
    """Such as https://minio.example.com:9000. By default, Amazon's."""
    region: str = "us-east-1"
    """The bucket's, for which requests are signed."""
    virtual_hosted: bool = False
    """Put the bucket in the endpoint's host name, and not in its path."""

    @field_validator("access_key_id", "secret_access_key", "session_token", mode="before")
    @classmethod
    def _fits_a_header(cls, value: object) -> object:
        if isinstance(value, str) and not re.fullmatch(r"[ -~]+", value := value.strip()):
            raise Invalid("it is not a key", "give one line of ASCII")
        return value

    @field_validator("endpoint")
    @classmethod
    def _is_a_service(cls, endpoint: str | None) -> str | None:
        parts = urlsplit(endpoint or "")
        if parts.query or parts.fragment or not re.fullmatch(r"[A-Za-z0-9.:\[\]-]*", parts.netloc):
            raise Invalid("it is not an endpoint", "write one like https://s3.example.com:9000")
        return endpoint and endpoint.rstrip("/")

    @field_validator("region")
    @classmethod
    def _is_a_region(cls, region: str) -> str:
        if not re.fullmatch(r"(?![0-9]+$)[A-Za-z0-9]([-A-Za-z0-9]{0,61}[A-Za-z0-9])?", region):
            raise Invalid("it is not a region", "write one like eu-west-1")
        return region

    def identify(self) -> Identity:
        place = self.endpoint or f"Amazon S3 in {self.region}"
        return Identity(account="", principal=f"{self.access_key_id} at {place}")
