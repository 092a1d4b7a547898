"""Encrypts what Temporal keeps, with AES-256-GCM under a key that it never sees."""

import dataclasses
import os
import re
from collections.abc import Sequence

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from temporalio.api.common.v1 import Payload
from temporalio.contrib.pydantic import pydantic_data_converter
from temporalio.converter import (
    DataConverter,
    DefaultFailureConverter,
    DefaultFailureConverterWithEncodedAttributes,
    PayloadCodec,
)

from boatyard.errors import BadInput
from boatyard.store.payload_keys import PayloadKeys

ENCODING, KEY_ID = b"binary/encrypted", "encryption-key-id"
NONCE_BYTES = 12


class Codec(PayloadCodec):
    """With no key to write with, it still reads what was or is being encrypted by others."""

    def __init__(self, keys: PayloadKeys, writes_with: str | None) -> None:
        self._keys, self._writes_with = keys, writes_with
        self._ciphers: dict[str, AESGCM] = {}

    async def encode(self, payloads: Sequence[Payload]) -> list[Payload]:
        if not (key_id := self._writes_with):
            return list(payloads)
        cipher, encoded = await self.cipher(key_id), []
        metadata = {"encoding": ENCODING, KEY_ID: key_id.encode()}
        for payload in payloads:
            nonce = os.urandom(NONCE_BYTES)
            body = cipher.encrypt(nonce, payload.SerializeToString(), key_id.encode())
            encoded.append(Payload(metadata=metadata, data=nonce + body))
        return encoded

    async def decode(self, payloads: Sequence[Payload]) -> list[Payload]:
        return [
            await self._decrypt(each) if each.metadata.get("encoding") == ENCODING else each
            for each in payloads
        ]

    async def cipher(self, key_id: str) -> AESGCM:
        if key_id not in self._ciphers:
            if not (key := await self._keys.get(key_id)):
                raise BadInput(
                    f"A payload is encrypted with the key {key_id}, which the database "
                    f"{self._keys.database.name} does not have. Use the database that its "
                    "workflow began with, or a backup of that."
                )
            self._ciphers[key_id] = AESGCM(key)
        return self._ciphers[key_id]

    async def _decrypt(self, payload: Payload) -> Payload:
        key_id = payload.metadata.get(KEY_ID, b"")
        if not re.fullmatch(b"[0-9a-f]{8}", key_id):
            raise BadInput("A payload was encrypted by something other than Boatyard.")
        cipher = await self.cipher(key_id.decode())
        nonce, body = payload.data[:NONCE_BYTES], payload.data[NONCE_BYTES:]
        try:
            return Payload.FromString(cipher.decrypt(nonce, body, key_id))
        except (InvalidTag, ValueError):
            raise BadInput("A payload was changed after it was encrypted.") from None


async def converter(keys: PayloadKeys, *, encrypts: bool) -> DataConverter:
    codec = Codec(keys, key_id := await keys.current() if encrypts else None)
    if key_id:
        # Now, so that a step's result does not depend on the store to be reported.
        await codec.cipher(key_id)
    return dataclasses.replace(
        pydantic_data_converter,
        payload_codec=codec,
        # A failure's message is no payload unless it is moved into one.
        failure_converter_class=(
            DefaultFailureConverterWithEncodedAttributes if encrypts else DefaultFailureConverter
        ),
    )
