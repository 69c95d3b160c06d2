"""Tests that the change adds or edits, and their neighbours in the file."""

from __future__ import annotations

from collections.abc import Iterator

from rocm_ci.planning.definitions import changed_definitions
from rocm_ci.planning.situation import Clue, Situation


def clues(situation: Situation) -> Iterator[Clue]:
    for file in situation.change:
        cases = situation.by_file.get(file.path, [])
        names = changed_definitions(file) if cases and file.path.endswith(".py") else set()
        edited = [case for case in cases if case.function in names or not file.old_path]
        yield Clue("the change edits it" if file.old_path else "it is new", 1.0, dict.fromkeys(edited, 1.0), each=True)
        yield Clue(f"the change edits its file, {file.path}", 0.5, dict.fromkeys(cases, 1.0), each=True)
