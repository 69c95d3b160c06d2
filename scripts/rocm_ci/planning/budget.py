"""Leaving tests out, which happens only when asked for."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from rocm_ci.config import values
from rocm_ci.errors import BadInput
from rocm_ci.planning.case import Case
from rocm_ci.text import quoted, some

_PROSE = (".md", ".rst")


@dataclass(frozen=True)
class Budget:
    text: str
    share: float = 0.0  # of the shard's test time
    seconds: float = 0.0  # of wall time


def parse_budget(text: str) -> Budget:
    text = text.strip()
    if found := re.fullmatch(r"([0-9]{1,3}(?:\.[0-9]+)?)\s*%", text):
        if 0 < float(found[1]) <= 100:
            return Budget(text, share=float(found[1]) / 100)
    elif text[-1:].isalpha():
        return Budget(text, seconds=values.seconds(text))
    raise BadInput(f"{quoted(text)} is neither a share nor a time; write one such as 25% or 20m")


def unmapped(change: Sequence[str], accounted: set[str]) -> str:
    """Why the ranking cannot be trusted to leave anything out, or nothing."""
    files = [path for path in change if path not in accounted]
    if not change:
        return "there is no change to go by"
    if len(files) == len(change):
        return "the change leads to no test"
    unknown = [path for path in files if not path.lower().endswith(_PROSE)]
    return f"nothing is known to test {some(unknown)}" if unknown else ""


def needed(order: Sequence[Case], seconds: Mapping[Case, float], must_run: set[Case]) -> dict[Case, float]:
    """For each test, the seconds of budget that the tests before it use up.

    Those that must run cost none, or one slow edited test would crowd out all the tests of the changed code.
    """
    spent, starts = 0.0, {}
    for case in order:
        starts[case] = 0.0 if case in must_run else spent
        spent += 0.0 if case in must_run else seconds[case]
    return starts
