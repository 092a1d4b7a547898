"""Archives, damaged outside or sealed with the right key around damage, and etcd's own file."""

import asyncio
import hashlib
import json
import struct
import tempfile
from pathlib import Path

import pytest
from cryptography.cobblestone import Cobblestone256Encryptor
from hypothesis import given
from hypothesis import strategies as st

from boatyard.errors import BoatyardError
from boatyard.snapshots import archive
from boatyard.snapshots.archive import Unreadable, zstd
from boatyard.snapshots.keys import RecoveryKey
from boatyard.snapshots.streams import CHUNK
from boatyard.transport import etcd_file as bolt
from boatyard.transport.etcd_revision import REVISION, _leaf, moved_forward
from tests.backups.streams import SECRET, bundle, stream, whole
from tests.fuzz.fuzzing import fuzzed, mutate, only, spliced

KEY, SIZE = RecoveryKey(bytes(32)), 1024
LINE = bundle().model_dump_json().encode() + b"\n"
BYTES = st.binary(max_size=4)
NUMBERS = st.sampled_from([0, 1, 2, 3, 4, 5, 255, SIZE, 2**31, 2**32 - 1, 2**63 - 1, 2**64 - 1])
JSON = st.recursive(
    st.none() | st.integers() | st.floats() | st.sampled_from(["", "..", "\ud800", "1.33", SECRET]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from("ab"), inner),
    max_leaves=3,
)


def sealed(compressed):
    header = f"boatyard-snapshot 1 {KEY.id}\n".encode()
    cipher = Cobblestone256Encryptor(KEY.secret, header)
    return header + cipher.update(compressed) + cipher.finalize()


def opened(content):
    """The size of etcd's part, which must come in pieces."""

    async def read():
        async with archive.unpack(stream(content), KEY) as (_, etcd):
            sizes = [len(chunk) async for chunk in etcd]
        assert max(sizes, default=0) <= CHUNK
        return sum(sizes)

    try:
        return asyncio.run(read())
    except Unreadable as error:
        said = str(error)
        assert SECRET not in said
        raise


@fuzzed
@given(st.data())
def test_any_change_to_an_archive_is_found(data):
    content = sealed(zstd.compress(LINE + b"etcd"))
    if (changed := spliced(data, content, BYTES)) != content:
        with only(Unreadable):
            opened(changed)
            pytest.fail("It was opened.")


@fuzzed
@given(st.data())
def test_a_sealed_frame_that_is_damaged(data):
    with only(Unreadable):
        opened(sealed(spliced(data, zstd.compress(LINE + bytes(5000)), BYTES)))


@fuzzed
@given(st.data())
def test_a_sealed_bundle_that_is_damaged(data):
    document = json.loads(LINE)
    mutate(data, document, JSON, st.sampled_from(["origin", "machines", "claims", "x"]))
    with only(Unreadable):
        opened(sealed(zstd.compress(json.dumps(document).encode() + b"\netcd")))


def zeros(start, gigabytes):
    """A frame written by hand: each block of four bytes stands for 128 kB."""
    first = (len(start) << 3).to_bytes(3, "little") + start
    block = (1 << 17 << 3 | 2).to_bytes(3, "little") + b"\0"
    return b"\x28\xb5\x2f\xfd\x00\x38" + first + block * int(gigabytes * 8192) + b"\x01\0\0"


def test_a_bomb_in_place_of_the_bundle_is_refused():
    with only(), pytest.raises(Unreadable, match="no sound bundle"):
        opened(sealed(zeros(b"{", 100)))


def test_a_bomb_in_place_of_etcd_comes_in_pieces():
    assert opened(sealed(zeros(LINE, 1 / 16))) == 64 << 20


def test_a_frame_cannot_ask_for_any_memory():
    with pytest.raises(Unreadable, match="cannot be decompressed"):
        opened(sealed(zeros(LINE, 0).replace(b"\x00\x38", b"\x00\xa8", 1)))


@pytest.mark.parametrize("part", ["machines", "claims"])
def test_a_bundle_of_a_million_faults_is_refused_at_the_first(part):
    line = json.dumps(json.loads(LINE) | {part: [{}] * 1_000_000}).encode()
    with only(), pytest.raises(Unreadable, match=f"no sound {part}"):
        opened(sealed(zstd.compress(line + b"\n")))


def field(number, value):
    if isinstance(value, int):
        return bytes([number << 3, value])
    return bytes([number << 3 | 2, len(value) & 0x7F | 0x80, len(value) >> 7]) + value


def branch(*children):
    entries = b"".join(bolt.BRANCH_ENTRY.pack(0, 0, child) for child in children)
    return (bolt.PAGE.pack(0, bolt.BRANCH, len(children), 0) + entries).ljust(SIZE, b"\0")


def pages(pairs, *more):
    """Two meta pages, the root, a branch, the keys, and then `more`."""
    meta = bytes(bolt.PAGE.size) + bolt.META.pack(bolt.MAGIC, 2, SIZE, 0, 2, 0, 0, 5 + len(more), 1)
    buckets = {b"key": (1, bolt.BUCKET.pack(3, 0)), b"meta": (1, bolt.BUCKET.pack(4, 0))}
    keys = {REVISION.pack(n, b"_", 0): (0, pair) for n, pair in enumerate(pairs, 1)}
    head = [meta.ljust(SIZE, b"\0")] * 2
    return [*head, _leaf(buckets, 2, SIZE), branch(4), _leaf(keys, 4, SIZE), *more]


def pair(value, key=b"/registry/pods/shop/web"):
    return field(1, key) + field(5, value)


def forward(snapshot, folder):
    return whole(moved_forward(snapshot, 1, folder))


READERS = (bolt.count_objects, bolt.read_objects, forward)
POD = b"k8s\0" + field(1, field(2, b"Pod")) + field(2, field(1, field(1, b"web") + field(7, 1)))
WIDGET = {"kind": "Widget", "apiVersion": "a.io/v1", "metadata": {"name": "w", "namespace": "n"}}
SOUND = [pair(POD), pair(json.dumps(WIDGET).encode(), b"/registry/a.io/widgets/n/w")]


def read_with(reader, database):
    """With the hash that etcd would have given it."""
    content = stream(bytes(database) + hashlib.sha256(database).digest())
    return asyncio.run(reader(content, Path(tempfile.gettempdir())))


def test_the_database_that_the_others_damage_is_sound():
    count, objects, moved = (read_with(each, b"".join(pages(SOUND))) for each in READERS)
    assert (count, [each.name for each in objects]) == (2, ["web", "n/w"])
    assert read_with(bolt.count_objects, moved[:-32]) == 2


@fuzzed
@given(st.data())
def test_a_database_whose_numbers_are_damaged(data):
    database = bytearray(b"".join(pages(SOUND)))
    for _ in range(data.draw(st.integers(1, 3))):
        form, page = data.draw(st.sampled_from("HIQ")), data.draw(st.integers(0, 4))
        width = struct.calcsize(form)
        place, number = data.draw(st.integers(0, 96 // width)) * width, data.draw(NUMBERS)
        for each in (0, 1) if page < 2 else (page,):
            struct.pack_into(f"<{form}", database, each * SIZE + place, number % 256**width)
    for reader in READERS:
        with only(BoatyardError):
            read_with(reader, database)


@fuzzed
@given(st.data())
def test_a_database_whose_objects_are_damaged(data):
    widget = json.loads(json.dumps(WIDGET))
    mutate(data, widget, JSON, st.sampled_from(["status", "uid"]))
    pieces = BYTES | st.sampled_from([field(1, 1), field(5, 1), field(7, b"a"), b"\xff" * 11])
    choices = [json.dumps(widget).encode(), spliced(data, POD, pieces)]
    damaged = data.draw(st.sampled_from([*map(pair, choices), spliced(data, pair(POD), pieces)]))
    for reader in READERS:
        with only(BoatyardError):
            read_with(reader, b"".join(pages([damaged])))


@pytest.mark.parametrize("reader", READERS)
def test_pages_that_lead_to_each_other_twice_are_refused(reader):
    """Each level doubles the work of a reader that follows them."""
    database = pages(SOUND, *(branch(n + 1, n + 1) for n in range(5, 26)), branch(4))
    database[2] = _leaf(dict.fromkeys((b"key", b"meta"), (1, bolt.BUCKET.pack(5, 0))), 2, SIZE)
    with only(), pytest.raises(BoatyardError, match="not a sound etcd database"):
        read_with(reader, b"".join(database))


def test_a_number_without_end_is_refused():
    with only(), pytest.raises(bolt.Unparsed):
        read_with(bolt.count_objects, b"".join(pages([b"\xff" * 1_000_000])))


def test_an_end_far_past_the_file_is_not_written_up_to():
    database = pages(SOUND)
    meta = bolt.META.pack(bolt.MAGIC, 2, SIZE, 0, 2, 0, 0, 50_000, 1)
    database[:2] = [(bytes(bolt.PAGE.size) + meta).ljust(SIZE, b"\0")] * 2
    with pytest.raises(BoatyardError, match="not a sound etcd database"):
        read_with(forward, b"".join(database))


def test_a_value_of_the_wrong_type_is_refused():
    with pytest.raises(bolt.Unparsed):
        read_with(bolt.count_objects, b"".join(pages([field(1, b"/registry/a") + field(5, 1)])))


def test_a_key_of_the_wrong_type_is_refused():
    with pytest.raises(bolt.Unparsed):
        read_with(bolt.count_objects, b"".join(pages([field(1, 1)])))


def test_an_object_of_the_wrong_shape_is_named_by_its_key():
    odd = pair(json.dumps(WIDGET | {"metadata": 1}).encode())
    assert read_with(bolt.read_objects, b"".join(pages([odd])))[0].name == "shop/web"
