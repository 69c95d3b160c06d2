"""From the collected tests and the evidence to the tests to run, in order."""

from __future__ import annotations

import heapq
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from rocm_ci.model.budget import Budget
from rocm_ci.model.case import Case
from rocm_ci.model.estimates import Estimates
from rocm_ci.model.history import SuiteHistory
from rocm_ci.ranking import budget
from rocm_ci.ranking.chances import Chances, find_chances
from rocm_ci.ranking.context import SignalContext
from rocm_ci.ranking.durations import expected_seconds
from rocm_ci.ranking.evidence import Evidence
from rocm_ci.ranking.ordering import Ordering, finish_together

_URGENT_SHARE = 0.8  # The urgent tests hold this share of the chance that the signals give.


@dataclass(frozen=True)
class RankingOptions:
    keep_order: bool = False  # Only whole files are reordered.
    workers: int = 1
    budget: Budget | None = None
    exempt: str = ""  # This says why no budget applies, whatever the change.
    spared: Collection[Case] = ()  # No budget leaves these tests out.


@dataclass(frozen=True)
class CaseExpectation:
    """What the history says that a test will need."""

    seconds: float
    is_timed: bool = False  # Otherwise the seconds are a guess.
    gpu_memory: int = 0  # This is its peak in bytes, or 0 if that was never measured.
    needs_whole_gpu: bool = False
    skipped_on_trunk: bool = False  # The history knows it, and it has only ever skipped.
    ran_last_on_trunk: bool = False


@dataclass
class Ranking:
    order: list[Case]
    chances: Chances = field(default_factory=Chances)
    seconds: Mapping[Case, float] = field(default_factory=dict)  # Each test's expected time.
    measured: Collection[str] = ()  # The ids of the tests that the history has timed.
    changed: list[str] = field(default_factory=list)  # The changed files.
    moved: list[str] = field(default_factory=list)  # The old names of renamed files.
    urgent: int = 0  # This many tests at the front hold most of the chance.
    left_out: list[Case] = field(default_factory=list)
    budget_note: str = ""  # This says what the budget did.
    budget_waived: bool = False  # A budget was set, but everything runs.
    # For each test, this is the least share of the time at which a budget would run it.
    # It is None where a budget did apply, or where there is no change.
    needed: Mapping[Case, float] | None = None
    history: SuiteHistory = field(default_factory=SuiteHistory)

    @property
    def edited(self) -> list[Case]:
        """These are the tests that the change adds or edits, in running order."""
        return [case for case in self.order if case in self.chances.edited]

    def expectation(self, case: Case) -> CaseExpectation:
        """Tests that run as one unit need as much as the largest of them."""
        seconds = self.seconds.get(case, 0.0)
        ids = {case.id, *case.members}
        records = [self.history.tests[test] for test in ids if test in self.history.tests]
        if not records:
            return CaseExpectation(seconds)
        is_timed = any(record.seconds is not None for record in records)
        return CaseExpectation(
            seconds=seconds,
            is_timed=is_timed,
            gpu_memory=max(record.gpu_memory for record in records),
            needs_whole_gpu=any(record.needs_whole_gpu for record in records),
            skipped_on_trunk=not is_timed and not any(record.runs for record in records),
            ran_last_on_trunk=any(record.ran_last for record in records),
        )

    def nearest_to_change(self, limit: int) -> list[Case]:
        """Return the tests that the change points to most, whatever their times and past failures."""
        chances = self.chances.from_change
        pointed_to = [case for case in self.order if case in chances]
        return heapq.nlargest(limit, pointed_to, key=chances.__getitem__)


def rank(cases: Sequence[Case], evidence: Evidence, options: RankingOptions, elsewhere: Sequence[Case] = ()) -> Ranking:
    """`elsewhere` has the other shards' tests, so that a file which only they test counts as tested."""
    history = evidence.history
    chances = find_chances(SignalContext([*cases, *elsewhere], evidence))
    seconds = expected_seconds(cases, history, chances.extra_seconds)
    ordering = Ordering(chances, seconds, history)
    blocks = ordering.whole_files(cases) if options.keep_order else ordering.blocks(cases)
    _mark_inseparable(cases, options.keep_order)
    ranking = Ranking(
        order=_flatten(blocks),
        chances=chances,
        seconds=seconds,
        measured={test for test, known in history.tests.items() if known.seconds is not None},
        changed=[file.path for file in evidence.change],
        moved=[path for file in evidence.change for path in file.paths[1:]],
        history=history,
    )
    _apply_budget(ranking, evidence, options)
    if ranking.left_out:
        blocks = _without(blocks, set(ranking.left_out))
    if history.tests:
        front = sum(not chances.must_run.isdisjoint(block) for block in blocks)
        blocks[front:] = finish_together(blocks[front:], seconds, options.workers)
    ranking.order = _flatten(blocks)
    ranking.urgent = _count_urgent(ranking.order, chances)
    return ranking


def estimate(cases: Sequence[Case], evidence: Evidence) -> Estimates:
    """Return each test's expected time and its chance of failing, for a plan."""
    chances = find_chances(SignalContext(cases, evidence))
    seconds = expected_seconds(cases, evidence.history, chances.extra_seconds)
    return Estimates(seconds, chances.extra, evidence.history)


def _mark_inseparable(cases: Sequence[Case], keep_order: bool) -> None:
    """Tell the queue which tests must go to one worker."""
    for case in cases:
        if case.chain:
            case.together = case.chain
        elif keep_order:
            case.together = case.file


def _apply_budget(ranking: Ranking, evidence: Evidence, options: RankingOptions) -> None:
    total_seconds = sum(ranking.seconds.values())
    why_unsafe = budget.why_unsafe(ranking.changed, ranking.chances.covered_files)
    free = budget.always_run(ranking.order, evidence).union(ranking.chances.must_run, options.spared)
    before = budget.seconds_before(ranking.order, ranking.seconds, free)

    if options.budget:
        why_waived = options.exempt or why_unsafe
        if not why_waived and options.budget.seconds and not evidence.history.tests:
            why_waived = "no durations are known"
        if not why_waived:
            ranking.left_out = budget.beyond(options.budget, before, total_seconds, options.workers)
            ranking.budget_note = f"left out by the budget of {options.budget.text}; the label ci-no-td runs everything"
            return
        ranking.budget_waived = True
        ranking.budget_note = f"Everything runs despite the budget, because {why_waived}"

    if not evidence.change or not total_seconds:
        return
    if why_unsafe:
        ranking.needed = {}  # Any budget would have run everything.
    else:
        ranking.needed = {case: spent / total_seconds for case, spent in before.items()}


def _count_urgent(order: Sequence[Case], chances: Chances) -> int:
    remaining = _URGENT_SHARE * sum(chances.extra.get(case, 0) for case in order)
    for count, case in enumerate(order):
        if remaining <= 0:
            return count
        remaining -= chances.extra.get(case, 0)
    return len(order)


def _flatten(blocks: Iterable[list[Case]]) -> list[Case]:
    return [case for block in blocks for case in block]


def _without(blocks: Iterable[list[Case]], left_out: Collection[Case]) -> list[list[Case]]:
    remaining = ([case for case in block if case not in left_out] for block in blocks)
    return [block for block in remaining if block]
