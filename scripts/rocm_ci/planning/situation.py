"""All that signals may look at, and the clues that they give."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from rocm_ci.planning.case import Case
from rocm_ci.planning.change import FileChange


@dataclass(frozen=True)
class Clue:
    """`chance` that one of `suspects` fails, shared out by their weights. With `each`, every one has that chance."""

    reason: str
    chance: float
    suspects: Mapping[Case, float]
    each: bool = False


@dataclass
class Situation:
    cases: Sequence[Case]
    change: Sequence[FileChange] = ()
    sources: Mapping[str, str] = field(default_factory=dict)

    @cached_property
    def by_file(self) -> Mapping[str, list[Case]]:
        files: dict[str, list[Case]] = defaultdict(list)
        for case in self.cases:
            files[case.file].append(case)
            if case.origin:
                files[case.origin].append(case)
        return dict(files)

    def in_files(self, weights: Mapping[str, float]) -> dict[Case, float]:
        return {case: weight for file, weight in weights.items() for case in self.by_file.get(file, ())}
