"""Reads an etcd snapshot without etcd: a bbolt database, followed by its SHA-256."""

import asyncio
import contextlib
import hashlib
import os
import struct
import tempfile
from collections.abc import AsyncIterator, Callable, Iterator
from itertools import starmap
from pathlib import Path
from typing import IO

from boatyard.errors import BoatyardError, explain
from boatyard.model.returning import StoredObject
from boatyard.ports import Stream
from boatyard.transport.etcd_objects import describe
from boatyard.transport.protobuf import decode

MAGIC = 0xED0CDAED
HASH_BYTES = 32
CHUNK = 1 << 20
BRANCH, LEAF = 1, 2
PAGE = struct.Struct("<QHHI")
META = struct.Struct("<IIIIQQQQQ")
BUCKET = struct.Struct("<QQ")
BRANCH_ENTRY = struct.Struct("<IIQ")
LEAF_ENTRY = struct.Struct("<IIII")
REVISION_BYTES = 17
"""A longer key marks a deletion."""
Read = Callable[[int, int], bytes]
"""So many bytes, from an offset."""
Pages = Callable[[int], bytes]
UNSOUND = (struct.error, LookupError, ValueError, TypeError, AttributeError, RecursionError)


class Unparsed(BoatyardError):
    """Only by Boatyard's own reader. An etcd may still restore it."""


async def count_objects(snapshot: Stream, folder: Path) -> int:
    """Checks what a restore would check, then reads every revision of every key."""
    async with _on_disk(snapshot, folder) as file:
        objects = await asyncio.to_thread(lambda: sum(1 for _ in _living(file)))
    if not objects:
        raise BoatyardError("The snapshot holds no Kubernetes objects.")
    return objects


async def read_objects(snapshot: Stream, folder: Path) -> list[StoredObject]:
    """Those that a person could miss."""
    async with _on_disk(snapshot, folder) as file:
        return await asyncio.to_thread(lambda: list(filter(None, starmap(describe, _living(file)))))


@contextlib.asynccontextmanager
async def _on_disk(snapshot: Stream, folder: Path) -> AsyncIterator[IO[bytes]]:
    try:
        # It has no name, since it holds every Secret.
        with tempfile.TemporaryFile(dir=folder) as file:
            async for chunk in snapshot:
                await asyncio.to_thread(file.write, chunk)
            file.flush()
            yield file
    except OSError as error:
        raise BoatyardError(f"The snapshot cannot be read back. {explain(error)}") from None
    except UNSOUND:
        raise Unparsed("The snapshot is not a sound etcd database.") from None


def _living(file: IO[bytes]) -> Iterator[tuple[bytes, bytes]]:
    """The key and the value of each object. In two passes, so that no values are kept."""
    length = os.fstat(file.fileno()).st_size

    # Not through mmap, whose pages would all count as the worker's memory.
    def read(count: int, offset: int) -> bytes:
        if not 0 <= offset <= offset + count <= length:
            raise ValueError(offset)
        return os.pread(file.fileno(), count, offset)

    end, digest = length - HASH_BYTES, hashlib.sha256()
    for offset in range(0, end, CHUNK):
        digest.update(read(min(CHUNK, end - offset), offset))
    if digest.digest() != read(HASH_BYTES, end):
        raise BoatyardError("The snapshot is damaged: it does not match its own hash.")
    # `etcdutl snapshot restore --bump-revision` leaves a revision that holds nothing.
    latest = {decode(pair)[1][0]: revision for revision, pair in _revisions(read, end) if pair}
    wanted = {
        revision
        for key, revision in latest.items()
        if key.startswith(b"/registry/") and len(revision) == REVISION_BYTES
    }
    for revision, pair in _revisions(read, end):
        if revision in wanted:
            fields = decode(pair)
            yield fields[1][0], b"".join(fields[5])


def _revisions(read: Read, length: int) -> Iterator[tuple[bytes, bytes]]:
    size = META.unpack(read(META.size, PAGE.size))[2]
    metas = [META.unpack(read(META.size, start + PAGE.size)) for start in (0, size)]
    root = max((meta for meta in metas if meta[0] == MAGIC), key=lambda meta: meta[8])[4]
    page = pages_of(read, size, length)
    bucket = {name: value for name, _, value in entries_under(page(root), page)}[b"key"]
    return ((key, value) for key, _, value in entries_under(top_of(bucket, page), page))


def pages_of(read: Read, size: int, length: int) -> Pages:
    """For one walk, which in a sound database meets no page twice."""
    left = length

    def page(number: int) -> bytes:
        nonlocal left
        if number * size >= length:
            raise ValueError(number)
        span = (1 + PAGE.unpack(read(PAGE.size, number * size))[3]) * size
        if (left := left - span) < 0:
            raise ValueError(number)
        return read(span, number * size)

    return page


def children_of(page: bytes) -> list[int]:
    """None for a leaf."""
    _, kind, count, _ = PAGE.unpack_from(page)
    if kind not in (BRANCH, LEAF):
        raise ValueError(kind)
    places = (PAGE.size + number * BRANCH_ENTRY.size for number in range(count))
    return [BRANCH_ENTRY.unpack_from(page, place)[2] for place in places] if kind == BRANCH else []


def in_leaf(page: bytes) -> Iterator[tuple[bytes, int, bytes]]:
    """Each key, with its flags and its value."""
    left = len(page)
    for number in range(PAGE.unpack_from(page)[2]):
        place = PAGE.size + number * LEAF_ENTRY.size
        flags, offset, key_bytes, value_bytes = LEAF_ENTRY.unpack_from(page, place)
        if (left := left - key_bytes - value_bytes) < 0:
            raise ValueError(number)
        value = place + offset + key_bytes
        yield page[place + offset : value], flags, page[value : value + value_bytes]


def entries_under(top: bytes, page: Pages) -> Iterator[tuple[bytes, int, bytes]]:
    if not (children := children_of(top)):
        yield from in_leaf(top)
    for child in children:
        yield from entries_under(page(child), page)


def top_of(bucket: bytes, page: Pages) -> bytes:
    """A small bucket lies inside its own entry."""
    number = BUCKET.unpack_from(bucket)[0]
    return page(number) if number else bucket[BUCKET.size :]
