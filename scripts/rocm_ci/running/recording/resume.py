"""Work out what is left to do, given the results that a run has already."""

from __future__ import annotations

import re
import time
from collections import defaultdict
from collections.abc import Collection, Sequence
from pathlib import Path

from rocm_ci.files import read_or_empty
from rocm_ci.model.case import Case
from rocm_ci.model.results import Outcome, Result, Run
from rocm_ci.running.diagnosis.findings import Conditions, Failure

UNCHECKED_FILES = "*.unchecked"  # plugin/session_checks.py explains these.
ALL_UNCHECKED_FILE = "all.unchecked"  # It stands for the tests of all workers.
_START_FILE = "started"
_CLOCK_SLACK_SECONDS = 0.02


def first_start(logs: Path, *, is_resumed: bool) -> float:
    """Return when the run first began, by the clock that stamps files."""
    file = logs / _START_FILE
    if not (is_resumed and file.exists()):
        logs.mkdir(parents=True, exist_ok=True)
        file.touch()
    return file.stat().st_ctime


def elapsed_seconds(run: Run) -> float:
    ends = (attempt.started + attempt.seconds for result in run.results.values() for attempt in result.attempts)
    return max(ends, default=0.0)


def unchecked_ids(run: Run, logs: Path) -> set[str]:
    """Name the tests whose process was stopped before the end of its session could check them."""
    if (logs / ALL_UNCHECKED_FILE).exists():
        return {result.id for result in run.results.values() if result.outcome != Outcome.FAILED}
    first_unchecked = {
        int(re.findall("[0-9]+", file.name)[0]): read_or_empty(file) for file in logs.glob(UNCHECKED_FILES)
    }
    unchecked: set[str] = set()
    for worker, results in results_by_worker(run).items() if first_unchecked else ():
        if worker in first_unchecked:
            ids = [result.id for result in results]
            start = ids.index(first_unchecked[worker]) if first_unchecked[worker] in ids else 0
            unchecked.update(result.id for result in results[start:] if result.outcome != Outcome.FAILED)
    return unchecked


def finished_ids(run: Run, cases: Sequence[Case], invalid: Collection[str]) -> set[str]:
    """Name the cases that need not run again. The results that are `invalid` do not count."""
    finished = {name for test, result in run.results.items() for name in (test, result.within)}
    finished.difference_update(invalid)
    # A chain goes on only in the process that began it. Its failures stand, as they get no retry.
    broken_chains = {case.chain for case in cases if case.chain and case.id not in finished}
    for case in cases if broken_chains else ():
        result = run.results.get(case.id)
        if case.chain in broken_chains and not (result and result.outcome == Outcome.FAILED):
            finished.discard(case.id)
    units_to_retry = {run.results[test].within for test in run.unsettled}
    return finished - units_to_retry


def unsettled_failures(run: Run, cases: Sequence[Case], began: float, *, shares_process: bool) -> dict[str, Failure]:
    """Each comes with what its process had run before it, since that may be why it failed.

    The run `began` at that time. Its attempts' times leave out the pauses, so any later file may be a failure's.
    """
    if not run.unsettled:
        return {}
    by_id = {case.id: case for case in cases}
    failures = {}
    for results in results_by_worker(run).values():
        process = [by_id[result.id] for result in results if result.id in by_id]
        is_in_order = shares_process and run.header is not None and run.header.shards == 1
        for place, case in enumerate(process):
            is_in_order = is_in_order and case.position == place
            if case.id in run.unsettled:
                attempts = run.results[case.id].attempts
                failure = Failure(case, attempts, process, place if shares_process else 0, is_in_order)
                earliest = began + attempts[0].started - _CLOCK_SLACK_SECONDS
                failure.conditions = Conditions(file_times=(earliest, time.time()))
                failures[case.id] = failure
    return failures


def results_by_worker(run: Run) -> dict[int, list[Result]]:
    """Group the results by the process of their first attempt, in the order in which that ran them."""
    by_worker: dict[int, list[Result]] = defaultdict(list)
    for result in run.results.values():
        by_worker[result.attempts[0].worker].append(result)
    for results in by_worker.values():
        results.sort(key=lambda result: result.attempts[0].started)
    return by_worker
