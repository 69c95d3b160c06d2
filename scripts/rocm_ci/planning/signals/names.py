"""Test files that are named like a changed file, in any language: gemm.hip and test_gemm.py."""

from __future__ import annotations

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator

from rocm_ci.planning.case import Case
from rocm_ci.planning.situation import Clue, Situation

_EMPTY_WORDS = {"test", "tests", "py", "init"}


def clues(situation: Situation) -> Iterator[Clue]:
    by_word: dict[str, dict[frozenset[str], list[Case]]] = defaultdict(lambda: defaultdict(list))
    # A ctest test has no file, only its name.
    named = [(_words(file), cases) for file, cases in situation.by_file.items() if file]
    named += [(_words(case.id.replace(".", "_")), [case]) for case in situation.by_file.get("", ())]
    for words, cases in named:
        for word in words:
            by_word[word][words] += cases
    for file in situation.change:
        suspects: dict[Case, float] = {}
        for own in map(_words, file.paths):
            for words, cases in (entry for word in own for entry in by_word.get(word, {}).items()):
                suspects |= dict.fromkeys(cases, (len(own & words) / len(own | words)) ** 2)
        if suspects and file.path not in situation.by_file:
            yield Clue(f"it is named like {file.path}", 0.2 * max(suspects.values()) / len(situation.change), suspects)


def _words(path: str) -> frozenset[str]:
    folder, name = posixpath.split(path)
    stem = posixpath.basename(folder) if name == "__init__.py" else name.partition(".")[0]
    return frozenset(word.lower() for word in re.findall(r"[A-Z]?[a-z0-9]+|[A-Z]+(?![a-z])", stem)) - _EMPTY_WORDS
