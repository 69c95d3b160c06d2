"""Order tests by their chance of failing."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from rocm_ci.planning.case import Case
from rocm_ci.planning.signals import edited, imports, names
from rocm_ci.planning.situation import Situation

SIGNALS = (edited.clues, imports.clues, names.clues)


@dataclass
class Ranking:
    order: list[Case]
    urgent: int = 0  # how many at the front have a reason to be there
    reasons: dict[Case, str] = field(default_factory=dict)


def rank(situation: Situation, *, keep_order: bool = False) -> Ranking:
    chances: dict[Case, float] = defaultdict(float)
    best: dict[Case, tuple[float, str]] = {}
    for clue in (clue for signal in SIGNALS for clue in signal(situation)):
        total = 1.0 if clue.each else sum(clue.suspects.values())
        for case, weight in clue.suspects.items():
            share = clue.chance * weight / total
            chances[case] += share
            best[case] = max(best.get(case, (0.0, "")), (share, clue.reason))
    if keep_order:
        for case in situation.cases:
            case.groups, case.together = (), case.file
    order = _by_file(situation.cases, chances) if keep_order else _grouped(situation.cases, chances, 0)
    return Ranking(order, len(best), {case: reason for case, (_, reason) in best.items()})


def _by_file(cases: Sequence[Case], scores: Mapping[Case, float]) -> list[Case]:
    files: dict[str, list[Case]] = defaultdict(list)
    for case in cases:
        files[case.file].append(case)
    ranked = sorted(files.values(), key=lambda group: -max(scores.get(case, 0) for case in group))
    return [case for group in ranked for case in group]


def _grouped(cases: Sequence[Case], scores: Mapping[Case, float], depth: int) -> list[Case]:
    """Tests that share a fixture move as one, at the rank of their best. Ties keep the framework's order."""
    groups: dict[object, list[Case]] = defaultdict(list)
    for case in cases:
        groups[case.groups[depth] if depth < len(case.groups) else case].append(case)
    ranked = sorted(groups.values(), key=lambda group: -max(scores.get(case, 0) for case in group))
    return [case for group in ranked for case in (_grouped(group, scores, depth + 1) if len(group) > 1 else group)]
