"""Each value is sealed under a key of its own, which the master key wraps.

    1, the master key's id (8 bytes), the wrapped key (AES-KW, 40), a nonce (12), AES-256-GCM

So a value can be moved to another master key without knowing what it is, or where it belongs.
Keep it in a binary column, or as hex in `settings`: rotation and backups look there.
"""

import os
from collections.abc import Callable, Sequence

import sqlalchemy as sa
from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.kdf.hkdf import HKDF
from cryptography.hazmat.primitives.keywrap import InvalidUnwrap, aes_key_unwrap, aes_key_wrap

from boatyard.errors import BadInput, Refused
from boatyard.home import SHORTEST_KEY
from boatyard.store.settings import MASTER_KEY
from boatyard.store.tables import settings

FORMAT = b"\x01"
ID_END, KEY_END, NONCE_END = 9, 49, 61
KeySource = Callable[[], Sequence[str]]
"""The master key, followed by earlier ones."""


class MasterKey:
    def __init__(self, text: str) -> None:
        if len(text) < SHORTEST_KEY:
            raise BadInput(
                f"The master key has fewer than {SHORTEST_KEY} characters. "
                "Make one with `openssl rand -hex 32`, and put it in BOATYARD_MASTER_KEY."
            )
        self.fingerprint = _derive(text, b"fingerprint").hex()
        self.id = id_of(self.fingerprint)
        self.mark = FORMAT + bytes.fromhex(self.id)
        """How each value under it begins."""
        self.for_backups = _derive(text, b"backups")
        self._wrapping = _derive(text, b"secrets")

    def wrap(self, own_key: bytes) -> bytes:
        return self.mark + aes_key_wrap(self._wrapping, own_key)

    def unwrap(self, sealed: bytes) -> bytes:
        return aes_key_unwrap(self._wrapping, sealed[ID_END:KEY_END])


class Sealer:
    """`place` names the row and is sealed in, so that a value copied to another does not open."""

    def __init__(self, source: KeySource) -> None:
        self._source, self._keys = source, dict[str, MasterKey]()
        self.refresh()

    def refresh(self) -> MasterKey:
        """Returns the newest. A home's files gain a key while its processes run."""
        found = [MasterKey(text) for text in self._source()]
        if found:
            self.newest = found[0]
            self._keys = self._keys | {key.id: key for key in found}
        return self.newest

    def key(self, key_id: str) -> MasterKey | None:
        if key_id not in self._keys:
            self.refresh()
        return self._keys.get(key_id)

    def key_in_use(self, db: sa.Connection, *, hold: bool = False) -> MasterKey:
        """The one that the store names. With `hold`, a rotation waits for this transaction."""
        query = sa.select(settings.c.value).where(settings.c.name == MASTER_KEY)
        key_id = id_of(db.scalar(query.with_for_update(read=True) if hold else query) or "")
        if (key := self.key(key_id)) is None:
            raise Refused(
                f"The master key has been rotated to {key_id}, which this process lacks. "
                "Start it again with that key in BOATYARD_MASTER_KEY."
            )
        return key

    def seal(self, db: sa.Connection, value: str, place: str) -> bytes:
        own_key, nonce = AESGCM.generate_key(256), os.urandom(NONCE_END - KEY_END)
        body = AESGCM(own_key).encrypt(nonce, value.encode(), place.encode())
        return self.key_in_use(db, hold=True).wrap(own_key) + nonce + body

    def open(self, sealed: bytes, place: str) -> str | None:
        """None if it is damaged, or was sealed for another place."""
        if (own_key := self._own_key(sealed)) is None:
            return None
        nonce, body = sealed[KEY_END:NONCE_END], sealed[NONCE_END:]
        try:
            return AESGCM(own_key).decrypt(nonce, body, place.encode()).decode()
        except (InvalidTag, ValueError):
            return None

    def moved(self, value: bytes | str, to: MasterKey) -> bytes | str:
        """Under another master key. What is not sealed, or is damaged, stays as it is."""
        try:
            sealed = bytes.fromhex(value) if isinstance(value, str) else value
        except ValueError:
            return value
        if sealed.startswith(to.mark) or (own_key := self._own_key(sealed)) is None:
            return value
        moved = to.wrap(own_key) + sealed[KEY_END:]
        return moved.hex() if isinstance(value, str) else moved

    def _own_key(self, sealed: bytes) -> bytes | None:
        key = self.key(sealed[len(FORMAT) : ID_END].hex()) if sealed.startswith(FORMAT) else None
        try:
            return key.unwrap(sealed) if key else None
        except (InvalidUnwrap, ValueError):
            return None


def may_be_sealed(column: sa.Column[object]) -> bool:
    is_setting = (column.table.name, column.name) == ("settings", "value")
    return is_setting or isinstance(column.type, sa.LargeBinary)


def id_of(fingerprint: str) -> str:
    """Tells keys apart, and gives none away."""
    return fingerprint[:16]


def _derive(master_key: str, purpose: bytes) -> bytes:
    material = master_key.encode(errors="surrogateescape")
    return HKDF(SHA256(), length=32, salt=None, info=purpose).derive(material)
