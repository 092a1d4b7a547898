"""Secrets, sealed with AES-256-GCM under the installation's master key."""

import os

import sqlalchemy as sa
from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.kdf.hkdf import HKDF

from boatyard.errors import BadInput, BoatyardError, Refused
from boatyard.model.records import Life, OperationRecord
from boatyard.spec import Cluster
from boatyard.store.database import Database, Shelf, put, reads, writes
from boatyard.store.operations import Entry, add_first_operation
from boatyard.store.tables import secrets, settings

SHORTEST_KEY = 32
FORMAT = b"\x01"
NONCE_END = len(FORMAT) + 12


class Secrets(Shelf):
    def __init__(self, database: Database, master_key: str) -> None:
        super().__init__(database)
        if len(master_key) < SHORTEST_KEY:
            raise BadInput(
                f"The master key has fewer than {SHORTEST_KEY} characters. "
                "Make one with `openssl rand -hex 32`, and put it in BOATYARD_MASTER_KEY."
            )
        self._cipher = AESGCM(_derive(master_key, b"secrets"))
        self._fingerprint = _derive(master_key, b"fingerprint").hex()

    @writes
    def check_key(self, db: sa.Connection) -> None:
        """Refuse a wrong key at start-up, before it seals anything that the others cannot open."""
        put(db, settings, {"name": "master-key", "value": self._fingerprint}, replace=False)
        known = db.scalar(sa.select(settings.c.value).where(settings.c.name == "master-key"))
        if known != self._fingerprint:
            raise Refused(
                f"The database {self.database.name} was sealed with another master key. "
                "Set BOATYARD_MASTER_KEY to that key, or put the home's master.key back."
            )

    @reads
    def get(self, db: sa.Connection, cluster_uid: str, name: str) -> str | None:
        return self._open(db, cluster_uid, name)

    @writes
    def put(self, db: sa.Connection, cluster_uid: str, name: str, value: str) -> None:
        self._seal(db, cluster_uid, name, value, replace=True)

    @writes
    def keep_first(self, db: sa.Connection, cluster_uid: str, name: str, value: str) -> str:
        self._seal(db, cluster_uid, name, value, replace=False)
        return self._open(db, cluster_uid, name) or value

    @writes
    def add_with_cluster(
        self, db: sa.Connection, spec: Cluster, entry: Entry, name: str, value: str
    ) -> OperationRecord:
        """Record a cluster that exists already, together with the secret that opens it."""
        operation = add_first_operation(db, spec, Life.CREATED, entry)
        self._seal(db, operation.cluster_uid, name, value, replace=True)
        return operation

    def _seal(self, db: sa.Connection, uid: str, name: str, value: str, *, replace: bool) -> None:
        nonce = os.urandom(NONCE_END - len(FORMAT))
        sealed = FORMAT + nonce + self._cipher.encrypt(nonce, value.encode(), _place(uid, name))
        put(db, secrets, {"cluster_uid": uid, "name": name, "sealed": sealed}, replace=replace)

    def _open(self, db: sa.Connection, uid: str, name: str) -> str | None:
        sealed = db.scalar(
            sa.select(secrets.c.sealed).where(secrets.c.cluster_uid == uid, secrets.c.name == name)
        )
        if sealed is None:
            return None
        nonce, body = sealed[len(FORMAT) : NONCE_END], sealed[NONCE_END:]
        try:
            return self._cipher.decrypt(nonce, body, _place(uid, name)).decode()
        except (InvalidTag, ValueError):
            raise BoatyardError(
                f"The secret {name} in {self.database.name} is damaged, or was sealed for another "
                "cluster. Restore the database from a backup."
            ) from None


def _place(cluster_uid: str, name: str) -> bytes:
    """Sealed in, so that a secret copied to another row does not open."""
    return f"{cluster_uid}/{name}".encode()


def _derive(master_key: str, purpose: bytes) -> bytes:
    return HKDF(SHA256(), length=32, salt=None, info=purpose).derive(master_key.encode())
