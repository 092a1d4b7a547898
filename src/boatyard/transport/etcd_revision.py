"""Moves a snapshot's revision forward and marks all before it as compacted, so that every watcher
lists afresh. It stands in for `etcdutl snapshot restore --bump-revision --mark-compacted`, which
etcd 3.4 lacks and which RKE2 and K3s do not offer.

etcd starts at its last compaction if no key is newer, so only the record of that changes. As bbolt
itself would, this writes new pages past the end and points the meta pages at them.
"""

import asyncio
import hashlib
import struct
import tempfile
import time
from pathlib import Path
from typing import IO

from boatyard.errors import BoatyardError, explain
from boatyard.ports import Stream
from boatyard.transport.etcd_file import (
    BUCKET,
    HASH_BYTES,
    LEAF,
    LEAF_ENTRY,
    MAGIC,
    META,
    PAGE,
    UNSOUND,
    Pages,
    children_of,
    entries_under,
    in_leaf,
    pages_of,
    top_of,
)

REVISIONS_A_SECOND = 10_000
LEAST_BUMP = 1_000_000
CHUNK = 1 << 20
REVISION = struct.Struct(">QcQ")
COMPACTIONS = (b"finishedCompactRev", b"scheduledCompactRev")
Entries = dict[bytes, tuple[int, bytes]]
"""By key, the flags and the value."""


def beyond(peak: int = 0) -> int:
    """Past any revision that a watcher has seen. A fixed bump would repeat itself on a second
    restore, and a dead etcd cannot say how far it got, so the clock gives the floor."""
    return max(peak + LEAST_BUMP, int(time.time() * REVISIONS_A_SECOND))


async def moved_forward(snapshot: Stream, revision: int, folder: Path) -> Stream:
    """At `revision`, or further if the snapshot is there already."""
    try:
        # It has no name, since it holds every Secret.
        with tempfile.TemporaryFile(dir=folder) as file:
            async for chunk in snapshot:
                await asyncio.to_thread(file.write, chunk)
            await asyncio.to_thread(_rewrite, file, revision)
            file.seek(0)
            while chunk := await asyncio.to_thread(file.read, CHUNK):
                yield chunk
    except OSError as error:
        raise BoatyardError(f"The snapshot cannot be prepared. {explain(error)}") from None
    except UNSOUND:
        raise BoatyardError("The snapshot is not a sound etcd database.") from None


def _rewrite(file: IO[bytes], revision: int) -> None:
    # The new hash must not vouch for damage that the old one would have shown.
    length = max(file.tell() - HASH_BYTES, 0)
    saved = _read(file, length, HASH_BYTES)
    file.truncate(length)
    if _hash(file) != saved:
        raise BoatyardError("The snapshot is damaged: it does not match its own hash.")

    size = META.unpack(_read(file, PAGE.size, META.size))[2]
    metas = [META.unpack(_read(file, start + PAGE.size, META.size)) for start in (0, size)]
    *head, root, sequence, freelist, end, transaction = max(
        (meta for meta in metas if meta[0] == MAGIC), key=lambda meta: meta[8]
    )
    if not 0 < end * size <= length:
        raise ValueError(end)
    page = pages_of(lambda count, start: _read(file, start, count), size, length)
    buckets = _entries(page(root), page)
    flags, bucket = buckets[b"meta"]
    facts = _entries(top_of(bucket, page), page)

    marks = [facts[name][1] for name in COMPACTIONS if name in facts]
    marks += _last_key(top_of(buckets[b"key"][1], page), page)
    peak = max((REVISION.unpack_from(mark)[0] for mark in marks), default=0)
    facts |= dict.fromkeys(
        COMPACTIONS, (0, REVISION.pack(max(revision, peak + LEAST_BUMP), b"_", 0))
    )

    first = _leaf(facts, end, size)
    buckets[b"meta"] = flags, BUCKET.pack(end, BUCKET.unpack_from(bucket)[1])
    root = end + len(first) // size
    second = _leaf(buckets, root, size)
    file.truncate(end * size)
    file.seek(end * size)
    file.write(first + second)
    for number in (0, 1):
        # bbolt writes each transaction's meta page to the page that its parity names.
        later = transaction + 2 - transaction % 2 + number
        meta = META.pack(*head, root, sequence, freelist, root + len(second) // size, later)
        file.seek(number * size + PAGE.size)
        file.write(meta + struct.pack("<Q", _fnv(meta)))
    file.write(_hash(file))


def _read(file: IO[bytes], start: int, length: int) -> bytes:
    file.seek(start)
    return file.read(length)


def _hash(file: IO[bytes]) -> bytes:
    """Leaves the file at its end."""
    file.seek(0)
    digest = hashlib.sha256()
    while chunk := file.read(CHUNK):
        digest.update(chunk)
    return digest.digest()


def _entries(top: bytes, page: Pages) -> Entries:
    return {key: (flags, value) for key, flags, value in entries_under(top, page)}


def _last_key(top: bytes, page: Pages) -> list[bytes]:
    if children := children_of(top):
        return _last_key(page(children[-1]), page)
    return [key for key, _, _ in in_leaf(top)][-1:]


def _leaf(entries: Entries, number: int, size: int) -> bytes:
    table, data = b"", b""
    for index, (key, (flags, value)) in enumerate(sorted(entries.items())):
        offset = (len(entries) - index) * LEAF_ENTRY.size + len(data)
        table += LEAF_ENTRY.pack(flags, offset, len(key), len(value))
        data += key + value
    pages = -(-(PAGE.size + len(table) + len(data)) // size)
    return (PAGE.pack(number, LEAF, len(entries), pages - 1) + table + data).ljust(
        pages * size, b"\0"
    )


def _fnv(data: bytes) -> int:
    """FNV-1a, the checksum of a meta page."""
    value = 0xCBF29CE484222325
    for byte in data:
        value = (value ^ byte) * 0x100000001B3 % 2**64
    return value
