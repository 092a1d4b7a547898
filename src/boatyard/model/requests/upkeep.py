"""Requests that rotate certificates and keys, and defragment etcd."""

from pydantic import Field

from boatyard.errors import listing
from boatyard.model.requests.base import Kind, Note, Request


class UpkeepRequest(Request):
    """It changes no spec, and drains no node."""


class RotateCertificatesRequest(UpkeepRequest):
    """Renews a cluster's certificates, and keeps its authorities."""

    kind = Kind.ROTATE_CERTIFICATES

    services: list[Note] = Field(default_factory=list, max_length=100)
    """By default, all."""

    def title(self) -> str:
        which = f"{listing(self.services)} " if self.services else ""
        return f"Rotate the {which}certificates of {self.cluster}"


class RotateEncryptionKeyRequest(UpkeepRequest):
    """Replaces the key that encrypts Secrets in etcd, and rewrites them all."""

    kind = Kind.ROTATE_ENCRYPTION_KEY

    def title(self) -> str:
        return f"Rotate the encryption key of {self.cluster}"


class DefragmentRequest(UpkeepRequest):
    """Gives back the space that etcd no longer uses, one member at a time."""

    kind = Kind.DEFRAGMENT

    def title(self) -> str:
        return f"Defragment the etcd of {self.cluster}"


UPKEEP = (RotateCertificatesRequest, RotateEncryptionKeyRequest, DefragmentRequest)
