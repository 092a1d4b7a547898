"""A backup of Boatyard's own state as one file, which is written and read as a stream.

boatyard-state 1 <the master key's id>\\n
Cobblestone-256(a key derived from the master key, context = the line above) of
    one Zstandard frame of the store's lines
"""

import asyncio
import re
import sys
from collections.abc import AsyncGenerator, Callable, Iterator

from cryptography.cobblestone import Cobblestone256Decryptor, Cobblestone256Encryptor
from cryptography.exceptions import InvalidTag

from boatyard.concurrency import to_the_end
from boatyard.ports import Stream
from boatyard.snapshots.archive import LEVEL, Unreadable, after, expanded, first_line
from boatyard.snapshots.streams import Chunks, closing

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

FORMAT, LONGEST_HEADER = 1, 64
HEADER = re.compile(rb"boatyard-state ([0-9]{1,4}) ([0-9a-f]{16})\n")
FindKey = Callable[[str], bytes]
"""By its id. It raises Unreadable for one that is not at hand."""


async def pack(pieces: Iterator[bytes], key_id: str, key: bytes) -> Chunks:
    """`pieces` may block."""
    header = f"boatyard-state {FORMAT} {key_id}\n".encode()
    cipher, compressor = Cobblestone256Encryptor(key, header), zstd.ZstdCompressor(LEVEL)

    def seal_next() -> bytes | None:
        piece = next(pieces, None)
        return None if piece is None else cipher.update(compressor.compress(piece))

    yield header
    while (sealed := await to_the_end(asyncio.to_thread(seal_next))) is not None:
        yield sealed
    yield cipher.update(compressor.flush()) + cipher.finalize()


async def unpack(archive: Stream, find_key: FindKey) -> AsyncGenerator[list[bytes]]:
    """Its lines, some at a time. It raises in place of ending unless the archive is whole."""
    begun = list[bytes]()
    async with closing(archive), closing(expanded(_decrypted(archive, find_key))) as plain:
        async for chunk in plain:
            *lines, rest = chunk.split(b"\n")
            if lines:
                yield [b"".join([*begun, lines[0]]), *lines[1:]]
                begun = []
            begun.append(rest)


async def _decrypted(archive: Stream, find_key: FindKey) -> Chunks:
    header, rest = await first_line(archive, LONGEST_HEADER)
    if not (found := HEADER.fullmatch(header)):
        raise Unreadable("is not a backup of Boatyard's state." if header else "is empty.")
    if int(found[1]) != FORMAT:
        raise Unreadable(f"has format {int(found[1])}, which needs a newer Boatyard.")
    cipher = Cobblestone256Decryptor(find_key(found[2].decode()), header)
    try:
        async for chunk in after(rest, archive):
            yield cipher.update(chunk)
        yield cipher.finalize()
    except InvalidTag:
        raise Unreadable("is damaged: it was altered or cut short after it was saved.") from None
