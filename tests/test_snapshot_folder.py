import asyncio
import errno
import hashlib
import os
from pathlib import Path

import pytest

from boatyard.errors import BoatyardError, Passing
from boatyard.model.records import Snapshot
from boatyard.snapshots.folder import CHUNK, FolderStore
from boatyard.snapshots.integrity import Meter, checked


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "project" / "cluster"


async def stream(*items):
    for item in items:
        if isinstance(item, BaseException):
            raise item
        yield item


async def whole(content):
    return b"".join([chunk async for chunk in content])


async def save(folder, *chunks):
    meter = Meter()
    location = await FolderStore(folder).put("a.db", meter.through(stream(*chunks)))
    return Snapshot.model_construct(
        name="a", location=location, size=meter.size, sha256=meter.sha256
    )


async def test_a_snapshot_is_one_private_file_that_reads_back_and_can_be_deleted(folder):
    store, data = FolderStore(folder), b"x" * CHUNK + b"tail"
    await store.probe()
    snapshot = await save(folder, data[:5], data[5:])
    assert (snapshot.size, snapshot.sha256) == (len(data), hashlib.sha256(data).hexdigest())
    assert list(folder.iterdir()) == [Path(snapshot.location)]
    assert [p.stat().st_mode & 0o777 for p in (folder, folder / "a.db")] == [0o700, 0o600]
    assert await whole(checked(store.get(snapshot.location), snapshot)) == data
    for _ in range(2):
        await store.delete(snapshot.location)
    with pytest.raises(BoatyardError, match=r"cannot be read: No such file.*a\.db"):
        await whole(store.get(snapshot.location))


async def test_nothing_has_the_name_until_it_is_whole_and_a_killed_try_is_cleared(folder):
    folder.mkdir(parents=True)
    (folder / ".a.db.partial").write_bytes(b"left by a killed worker")

    async def content():
        yield b"new"
        assert not (folder / "a.db").exists()

    await FolderStore(folder).put("a.db", content())
    assert {path.name: path.read_bytes() for path in folder.iterdir()} == {"a.db": b"new"}


@pytest.mark.parametrize("error", [Passing("etcd went away"), asyncio.CancelledError()])
async def test_a_broken_stream_leaves_the_folder_as_it_was(folder, error):
    await save(folder, b"old")
    with pytest.raises(type(error)):
        await save(folder, b"new", error)
    assert {path.name: path.read_bytes() for path in folder.iterdir()} == {"a.db": b"old"}


async def test_a_full_disk_gives_one_message_and_leaves_no_file(folder, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(BoatyardError, match=r"cluster cannot be written\. The disk is full"):
        await save(folder, b"new")
    assert list(folder.iterdir()) == []


async def test_the_probe_finds_a_folder_that_cannot_be_made(folder):
    folder.parent.touch()
    with pytest.raises(BoatyardError, match="cluster cannot be written"):
        await FolderStore(folder).probe()


@pytest.mark.parametrize(
    ("found", "how"),
    [(b"", "has 0 bytes, and 4"), (b"dat", "has 3 bytes, and 4"), (b"dada", "checksum")],
)
async def test_content_that_is_not_what_was_saved_is_refused(folder, found, how):
    snapshot = await save(folder, b"data")
    Path(snapshot.location).write_bytes(found)
    with pytest.raises(BoatyardError, match=f"Snapshot a at .* is damaged: .*{how}"):
        await whole(checked(FolderStore(folder).get(snapshot.location), snapshot))
