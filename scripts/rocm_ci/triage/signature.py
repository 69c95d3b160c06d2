"""What makes two failures the same one."""

from __future__ import annotations

import hashlib
import re

from rocm_ci.results.records import Attempt
from rocm_ci.text import printable

# What differs between two occurrences. Whole numbers stay: `assert 3 == 4` and `assert 5 == 4` are different bugs.
_INCIDENTAL = re.compile(
    r"""0x[0-9a-f]+
      | [0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}
      | (?<![\w.])/[^\s'":]*/                                   # an absolute path's folders
      | \btmp\w{6,}
      | (?:(?<=\.py:)|(?<=line\ )|(?<=pid\ )|(?<=node-)|(?<=GPU\ )|(?<=port\ ))[0-9]+
      | [-+]?[0-9]+\.[0-9]+(?:e[-+]?[0-9]+)?                    # a measured value
      | [-+]?[0-9]+e[-+]?[0-9]+""",
    re.IGNORECASE | re.VERBOSE,
)


def signature(attempt: Attempt) -> str:
    essence = _INCIDENTAL.sub("#", printable(attempt.message).strip().partition("\n")[0])
    return hashlib.sha256(f"{attempt.kind}\n{attempt.fault}\n{essence}".encode()).hexdigest()[:16]
