"""Tests that ran a changed function when they were last traced. Names, unlike lines, outlast many commits."""

from __future__ import annotations

from collections.abc import Iterator

from rocm_ci.planning.situation import Clue, Situation

_MOST_PAIRS = 2_000_000  # of a test and a function, which bounds the time that a huge change takes


def clues(situation: Situation) -> Iterator[Clue]:
    footprints = situation.evidence.past.footprints
    changed = [
        (file, path, function)
        for file in situation.change
        for path in file.paths
        if path in footprints and path not in situation.by_file
        for function in sorted(file.differences.functions if file.differences and file.hunks else footprints[path])
    ]
    pairs = 0
    for file, path, function in changed:
        cases = situation.ran(path, function)
        reason = f"it runs {function}, which changes in {file.path}"
        yield Clue(reason, 1 / len(changed), dict.fromkeys(cases, 1.0), source=file.path)
        pairs += len(cases)
        if pairs > _MOST_PAIRS:
            return
