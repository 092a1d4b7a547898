"""One snapshot as one file, which is written and read as a stream.

    boatyard-snapshot 1 <key id>\\n
    Cobblestone-256(key, context = the line above) of
        one Zstandard frame of
            <the bundle, as one line of JSON>\\n
            <the etcd snapshot>

Cobblestone is C2SP's chunked encryption, so no byte is believed before it is authenticated, and a
missing end shows. An archive names no file, so it has no say in where anything is written.
"""

import asyncio
import contextlib
import re
import sys
from collections.abc import AsyncIterator

from cryptography.cobblestone import Cobblestone256Decryptor, Cobblestone256Encryptor
from cryptography.exceptions import InvalidTag
from pydantic import ValidationError

from boatyard.errors import BoatyardError
from boatyard.model.backups import Bundle
from boatyard.ports import Stream
from boatyard.snapshots.keys import RecoveryKey
from boatyard.snapshots.streams import CHUNK, Chunks, ahead, closing

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

SUFFIX = ".snapshot"
FORMAT, LEVEL = 1, 3
HEADER = re.compile(rb"boatyard-snapshot ([0-9]{1,4}) ([0-9a-f]{16})\n")
LONGEST_HEADER, LONGEST_BUNDLE = 64, 32 << 20


class Unreadable(BoatyardError):
    """Its message follows the name of the snapshot."""


async def pack(bundle: Bundle, etcd: Stream, key: RecoveryKey) -> Chunks:
    header = f"boatyard-snapshot {FORMAT} {key.id}\n".encode()
    cipher, compressor = Cobblestone256Encryptor(key.secret, header), zstd.ZstdCompressor(LEVEL)

    def seal(plain: bytes) -> bytes:
        return cipher.update(compressor.compress(plain))

    if len(line := bundle.model_dump_json().encode() + b"\n") > LONGEST_BUNDLE:
        raise BoatyardError(f"The secrets and the spec exceed {LONGEST_BUNDLE >> 20} MB together.")
    yield header + seal(line)
    async with closing(ahead(etcd)) as chunks:
        async for chunk in chunks:
            yield await asyncio.to_thread(seal, chunk)
    yield cipher.update(compressor.flush()) + cipher.finalize()


@contextlib.asynccontextmanager
async def unpack(archive: Stream, key: RecoveryKey) -> AsyncIterator[tuple[Bundle, Stream]]:
    """The bundle, and the etcd snapshot, which raises in place of ending unless it is whole."""
    async with closing(archive), closing(expanded(_decrypted(archive, key))) as plain:
        line, rest = await first_line(plain, LONGEST_BUNDLE)
        try:
            bundle = Bundle.model_validate_json(line)
        except ValidationError as error:
            place = ".".join(map(str, error.errors()[0]["loc"][:2])) or "bundle"
            raise Unreadable(f"has no sound {place}.") from None
        yield bundle, after(rest, plain)


async def _decrypted(archive: Stream, key: RecoveryKey) -> Chunks:
    header, rest = await first_line(archive, LONGEST_HEADER)
    if not (found := HEADER.fullmatch(header)):
        raise Unreadable("is not one of Boatyard's archives." if header else "is empty.")
    if int(found[1]) != FORMAT:
        raise Unreadable(f"has format {int(found[1])}, which needs a newer Boatyard.")
    if (sealer := found[2].decode()) != key.id:
        raise Unreadable(f"needs the recovery key with the id {sealer}, and this one is {key.id}.")
    cipher = Cobblestone256Decryptor(key.secret, header)
    try:
        async for chunk in after(rest, archive):
            yield cipher.update(chunk)
        yield cipher.finalize()
    except InvalidTag:
        raise Unreadable("is damaged: it was altered or cut short after it was saved.") from None


async def expanded(compressed: Stream) -> Chunks:
    """A CHUNK at a time, since etcd's free pages shrink to almost nothing."""
    frame = zstd.ZstdDecompressor()
    try:
        async with closing(compressed):
            async for chunk in compressed:
                while chunk or not (frame.needs_input or frame.eof):
                    yield await asyncio.to_thread(frame.decompress, chunk, CHUNK)
                    chunk = b""
    except (zstd.ZstdError, EOFError):
        raise Unreadable("is damaged: it cannot be decompressed.") from None
    if not frame.eof or frame.unused_data:
        raise Unreadable("is damaged: it cannot be decompressed.")


async def first_line(content: Stream, longest: int) -> tuple[bytes, bytes]:
    """With its newline, unless there is none in time; and what was read beyond it."""
    seen = bytearray()
    async for chunk in content:
        seen += chunk
        if b"\n" in chunk or len(seen) > longest:
            break
    line, end, rest = bytes(seen).partition(b"\n")
    return line + end, rest


async def after(first: bytes, content: Stream) -> Chunks:
    if first:
        yield first
    async for chunk in content:
        if chunk:
            yield chunk
