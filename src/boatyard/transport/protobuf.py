"""The little of Protocol Buffers' encoding that etcd's few messages need."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

Fields = defaultdict[int, list[Any]]
"""By field number, each value as an int or as bytes."""


def decode(message: bytes) -> Fields:
    fields: Fields = defaultdict(list)
    at = 0
    while at < len(message):
        tag, at = _varint(message, at)
        if tag & 7 == 0:
            number, at = _varint(message, at)
            fields[tag >> 3].append(number)
            continue
        size, at = _varint(message, at) if tag & 7 == 2 else ({1: 8, 5: 4}[tag & 7], at)
        fields[tag >> 3].append(message[at : at + size])
        at += size
    return fields


def encode(numbers: Iterable[int]) -> bytes:
    """A message whose first few fields are these numbers."""
    encoded = bytearray()
    for field, number in enumerate(numbers, 1):
        encoded.append(field << 3)
        while number > 0x7F:
            encoded.append(number & 0x7F | 0x80)
            number >>= 7
        encoded.append(number)
    return bytes(encoded)


def _varint(message: bytes, at: int) -> tuple[int, int]:
    number = 0
    for shift in range(0, 64, 7):
        byte, at = message[at], at + 1
        number |= (byte & 0x7F) << shift
        if byte < 0x80:
            return number, at
    raise ValueError("A number has over 64 bits.")
