"""Which shard owns a test. The plugin imports this, so it needs only the standard library."""

from __future__ import annotations

import hashlib
import re
from dataclasses import dataclass

from rocm_ci.errors import BadInput
from rocm_ci.text import quoted

MOST_SHARDS = 256  # GitHub's limit on a matrix


@dataclass(frozen=True)
class Shard:
    index: int = 1  # from 1
    total: int = 1

    def __str__(self) -> str:
        return f"{self.index}/{self.total}"


def parse_shard(text: str) -> Shard:
    found = re.fullmatch(r"([0-9]{1,9})\s*/\s*([0-9]{1,9})", text.strip())
    if not found:
        raise BadInput(f"{quoted(text)} is not of the form I/N; write 1/3 for the first of three shards")
    shard = Shard(int(found[1]), int(found[2]))
    if not 1 <= shard.total <= MOST_SHARDS:
        raise BadInput(f"there cannot be {shard.total} shards; write I/N with N from 1 to {MOST_SHARDS}")
    if not 1 <= shard.index <= shard.total:
        raise BadInput(
            f"there is no shard {shard}; shards count from 1, so write 1/{shard.total} to {shard.total}/{shard.total}"
        )
    return shard


@dataclass(frozen=True)
class Rule:
    """Gives every test, known or not, one owner. It sees only names, so collection order cannot matter."""

    total: int = 1

    def owner(self, file: str, function: str = "") -> int:
        """`file` starts from the working directory. With no function: who reports on the file as a whole."""
        return _bucket(file, self.total) + 1

    def touches(self, file: str, index: int) -> bool:
        """Whether a shard has to import the file."""
        return self.owner(file) == index


def _bucket(name: str, total: int) -> int:
    return int.from_bytes(hashlib.sha256(name.encode(errors="replace")).digest()[:8], "big") % total
