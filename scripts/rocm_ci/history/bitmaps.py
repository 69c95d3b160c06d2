"""Sets of tests as compressed bitmaps of their row ids: a run of 200,000 tests takes kilobytes."""

from __future__ import annotations

import re
import zlib
from collections.abc import Iterable


def from_ids(ids: Iterable[int]) -> int:
    ids = list(ids)
    bits = bytearray(max(ids, default=0) // 8 + 1)
    for number in ids:
        bits[number >> 3] |= 1 << (number & 7)
    return int.from_bytes(bits, "little")


def to_ids(bitmap: int) -> list[int]:
    return [found.start() for found in re.finditer("1", bin(bitmap)[:1:-1])]


def pack(bitmap: int) -> bytes:
    return zlib.compress(bitmap.to_bytes((bitmap.bit_length() + 7) // 8, "little"), 1)


def unpack(blob: bytes | None) -> int:
    return int.from_bytes(zlib.decompress(blob), "little") if blob else 0
