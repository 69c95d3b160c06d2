"""A test may skip itself only because of our order, our split of a file, or the GPUs that its worker saw.

Such a skip is no skip. So they run once more as plain pytest would run them, which is quick if they do skip.
"""

from __future__ import annotations

from collections import defaultdict, deque
from collections.abc import Sequence
from dataclasses import dataclass, replace

from rocm_ci.model.case import Case, family
from rocm_ci.model.results import Attempt, Cause, Outcome, RerunKind
from rocm_ci.running.diagnosis.findings import Diagnosis
from rocm_ci.running.diagnosis.order import REPLAY_SECONDS, PytestOrder
from rocm_ci.running.diagnosis.rerun_request import Rerunner, RerunResult

_MAX_FILES_WITH_NEW_SKIPS = 10  # Each may cost a replay's whole time.
_MAX_TO_REPRODUCE_WITH = 100


@dataclass(frozen=True)
class DoubtfulSkip:
    case: Case
    attempts: Sequence[Attempt]
    is_new: bool  # The change edits the test, or trunk runs it.
    had_other_order: bool
    had_other_environment: bool
    ran_last_on_trunk: bool = False


@dataclass(frozen=True)
class Recheck:
    diagnoses: list[Diagnosis]  # There is one for each test that does run.
    objections: list[Attempt]  # A session in which such a test ran has ended badly.


async def recheck(skips: Sequence[DoubtfulSkip], order: PytestOrder, rerunner: Rerunner) -> Recheck:
    return await _replay(skips, _earlier_tests(skips, order), order, rerunner)


def needing_long_replay(skips: Sequence[DoubtfulSkip], found: Recheck, order: PytestOrder) -> list[DoubtfulSkip]:
    """Return those that trunk ran, that still skip, and that `recheck` had no time to run after all earlier tests."""
    if not order.cases:
        return []
    doubts = {skip.case: skip for skip in skips if skip.ran_last_on_trunk and skip.had_other_order}
    settled = {*(diagnosis.case for diagnosis in found.diagnoses), *order.within_reach(doubts)}
    return [skip for case, skip in doubts.items() if case not in settled]


async def recheck_at_length(
    skips: Sequence[DoubtfulSkip], order: PytestOrder, rerunner: Rerunner, max_seconds: float
) -> Recheck:
    """Replay all earlier tests if they fit into that time, and else a sample from all files."""
    in_order = order.sort(skip.case for skip in skips)
    earlier = order.all_before(in_order[-1]) or []
    if order.total_seconds(earlier) > max_seconds:
        earlier = order.affordable(_likely_providers(earlier, in_order), max_seconds)
    return await _replay(skips, earlier, order, rerunner)


async def _replay(
    skips: Sequence[DoubtfulSkip], earlier: Sequence[Case], order: PytestOrder, rerunner: Rerunner
) -> Recheck:
    doubts = {skip.case: skip for skip in skips}
    remaining = order.sort({*doubts, *earlier}) if order.cases else list(doubts)
    found = Recheck([], [])
    while doubts:
        request = replace(order.request(remaining, RerunKind.PYTEST_ORDER, imports_all=False), is_plain=True)
        result = await rerunner.run(request)
        attempts, diagnoses = result.attempts, []
        if not attempts:
            break
        latest_of_file: dict[str, deque[Case]] = defaultdict(lambda: deque(maxlen=_MAX_TO_REPRODUCE_WITH))
        for case, attempt in attempts:
            latest_of_file[case.file].append(case)
            skip = doubts.pop(case, None)
            if skip and attempt.outcome != Outcome.SKIPPED:
                diagnoses.append(_diagnosis(skip, attempt, latest_of_file[case.file]))
        found.diagnoses.extend(diagnoses)
        if diagnoses and (objection := _objection(result, diagnoses, order)):
            found.objections.append(objection)
        # The process may have died of one test, and the rest go on in the next.
        remaining = remaining[remaining.index(attempts[-1][0]) + 1 :]
        doubts = {case: doubts[case] for case in remaining if case in doubts}
    return found


def _objection(result: RerunResult, diagnoses: Sequence[Diagnosis], order: PytestOrder) -> Attempt | None:
    """A hook may object only because so few tests ran, so that counts if a session of them all can confirm it."""
    diagnosed = {diagnosis.case for diagnosis in diagnoses}
    for case, attempt in result.attempts:
        if attempt.shared and case not in diagnosed:
            return attempt
    return result.objection if order.total_seconds(order.runnable()) <= REPLAY_SECONDS else None


def _earlier_tests(skips: Sequence[DoubtfulSkip], order: PytestOrder) -> list[Case]:
    """Choose the tests to run ahead of the skips: all if that is cheap, and else those of the same files."""
    reordered = {skip.case: skip for skip in skips if skip.had_other_order}
    if not (reordered and order.cases):
        return []
    in_order = order.sort(reordered)
    if (everything := order.all_before(in_order[-1], order.cheap_seconds)) is not None:
        return everything
    new_skips = order.within_reach({case for case in in_order if reordered[case].is_new})
    chosen = (order.all_before(new_skips[-1]) or []) if new_skips else []
    by_file: dict[str, list[Case]] = defaultdict(list)
    for case in in_order:
        by_file[case.file].append(case)
    cheap_seconds_left, sample_seconds_left = order.cheap_seconds, REPLAY_SECONDS
    files_left = _MAX_FILES_WITH_NEW_SKIPS
    for file_skips in by_file.values():
        mates = order.earlier_among(order.file_mates(file_skips[-1]), file_skips[-1])
        seconds = order.total_seconds(mates)
        if seconds <= cheap_seconds_left:
            cheap_seconds_left -= seconds
            chosen += mates
            continue
        if files_left and any(reordered[case].is_new for case in file_skips):
            files_left -= 1
            chosen += order.affordable(mates)
        sample = _likely_providers(mates, file_skips)
        if order.total_seconds(sample) <= sample_seconds_left:
            sample_seconds_left -= order.total_seconds(sample)
            chosen += sample
    return chosen


def _likely_providers(earlier: Sequence[Case], skips: Sequence[Case]) -> list[Case]:
    """A test skips for want of another function's work, so one set of each function's parameters is mostly enough.

    That is its first, and also any that a skipped test has too, as in `test_build[fp8]` and `test_use[fp8]`.
    """
    skipped = set(skips)
    skipped_parameters = {_parameters(case) for case in skips}
    functions: set[str] = set()
    providers = []
    for case in earlier:
        if case in skipped:
            continue
        if family(case.id) not in functions or _parameters(case) in skipped_parameters:
            providers.append(case)
        functions.add(family(case.id))
    return providers


def _parameters(case: Case) -> str:
    return case.id.removeprefix(family(case.id))


def _diagnosis(skip: DoubtfulSkip, attempt: Attempt, ran_of_its_file: Sequence[Case]) -> Diagnosis:
    """`ran_of_its_file` ends with the test itself."""
    is_order = skip.had_other_order and not skip.had_other_environment
    cause = Cause.SKIPPED_IN_RANKED_ORDER if is_order else Cause.SKIPPED_IN_WORKER
    reproduce_with = list(ran_of_its_file) if attempt.outcome == Outcome.FAILED else []
    return Diagnosis(skip.case, attempt.outcome, [*skip.attempts, attempt], cause, reproduce_with=reproduce_with)
