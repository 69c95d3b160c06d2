"""Read from the history what one suite's ranking and plan need. This never writes."""

from __future__ import annotations

import difflib
import functools
import os
import sqlite3
import sys
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from rocm_ci.history import bitmaps, store
from rocm_ci.model.history import BRANCH_SEPARATOR, ESTIMATED, CaseHistory, SuiteHistory
from rocm_ci.model.targets import BY_NAME, TARGETS

_MAX_SUITES = 3  # Those from which durations are taken.
_MAX_RELATED_RUNS = 200
_FAILURES = "FROM failures JOIN tests ON tests.id = test JOIN runs ON runs.id = run WHERE outcome = 'failed'"


@dataclass(frozen=True)
class Question:
    """The job and the change that the history is read for."""

    root: Path
    folder: Path  # where the tests run
    platform: str
    suite: str
    arch: str = ""
    change: str = ""  # which pull request or branch
    changed: Sequence[str] = ()


@dataclass(frozen=True)
class _Suite:
    id: int
    platform: str
    name: str
    arch: str
    workers: int


class _Footprints(Mapping[str, list[str]]):
    """One file's tests by function. They are unpacked on demand, since a ranking asks for few."""

    def __init__(self, names: Mapping[int, str]) -> None:
        self.blobs: dict[str, bytes] = {}
        self._names = names

    def __getitem__(self, function: str) -> list[str]:
        ids = bitmaps.to_ids(bitmaps.unpack(self.blobs[function]))
        return [self._names[test] for test in ids if test in self._names]

    def __iter__(self) -> Iterator[str]:
        return iter(self.blobs)

    def __len__(self) -> int:
        return len(self.blobs)


def recall(folders: Sequence[Path], question: Question) -> SuiteHistory:
    """The first history counts most. One that is missing or damaged draws a warning, and the run goes on."""
    past = SuiteHistory()
    for folder in folders:
        past.add(store.consult(folder, lambda db: _read(db, question), "durations are unknown") or SuiteHistory())
    return past


def _read(db: sqlite3.Connection, question: Question) -> SuiteHistory:
    suites = _nearest_suites(db, question)
    if not suites:
        return SuiteHistory()
    past = SuiteHistory(workers=suites[0].workers)
    names: dict[int, str] = {}
    for suite in suites[:_MAX_SUITES]:
        tests = _tests(db, suite, question, names)
        if tests.keys() - past.tests.keys() or past.unmeasured():
            past.borrow(tests, suite.platform if suite.platform != question.platform else "")
    past.footprints = next(filter(None, (_footprints(db, suite, names, question.changed) for suite in suites)), {})
    past.failed_here = _failed_in_change(db, question.change)
    past.failed_with = _failed_with_files(db, set(question.changed))
    return past


def _nearest_suites(db: sqlite3.Connection, question: Question) -> list[_Suite]:
    suites = [_Suite(*row) for row in db.execute("SELECT id, platform, name, arch, workers FROM suites")]
    suites.sort(key=lambda suite: _distance(suite, question))
    # Another suite's tests are not ours, unless ours has no past on any platform.
    return [suite for suite in suites if suite.name == question.suite] or suites


def _distance(suite: _Suite, question: Question) -> tuple[object, ...]:
    """The platform itself comes first, then the nearest GPU of the same product line, then the most alike name."""
    ours, theirs = BY_NAME.get(question.arch), BY_NAME.get(suite.arch)
    targets_apart = len(TARGETS)
    if ours and theirs and ours.line == theirs.line:
        targets_apart = abs(TARGETS.index(ours) - TARGETS.index(theirs))
    likeness = difflib.SequenceMatcher(None, suite.platform, question.platform).ratio()
    return suite.platform != question.platform, targets_apart, -likeness, suite.name != "default", suite.id


def _tests(db: sqlite3.Connection, suite: _Suite, question: Question, names: dict[int, str]) -> dict[str, CaseHistory]:
    """Read one suite's tests, and add their names to `names`, by row id."""
    rows = db.execute(
        """SELECT test, name, file, stats.seconds, setup_seconds, width, stats.runs, failures, since_failure, run, sha
           FROM stats JOIN tests ON tests.id = test JOIN runs ON runs.id = run WHERE stats.suite = ?
           ORDER BY file != '', run""",
        [suite.id],
    )
    is_own = (suite.platform, suite.name) == (question.platform, question.suite)
    commits_since_failure = _commits_since_failure(db, suite) if is_own else {}
    skipped_in = _skipped_by_run(db, suite) if is_own else {}
    tests = {}
    for test, name, file, seconds, setup_seconds, width, runs, failures, since_failure, run, commit in rows:
        is_node_id = ".py::" in name or (file and name.startswith(file))
        if not is_node_id:
            name, file = _as_node_id(name, question.root, question.folder) or (name, file)
        names[test] = name
        known = tests[name] = CaseHistory(
            sys.intern(file),
            seconds and float(seconds),
            float(setup_seconds),
            int(width),
            int(runs),
            int(failures),
            int(since_failure),
            commit=sys.intern(commit),
        )
        if is_own:
            clean_runs = known.since_failure if failures else known.runs
            known.clean_runs = min(clean_runs, commits_since_failure.get(test, clean_runs))
            known.ran_last = known.runs > 0 and test not in skipped_in[run]
    query = "SELECT test, memory, whole_gpu FROM gpu_needs WHERE suite = ?"
    for test, memory, whole_gpu in db.execute(query, [suite.id]):
        if needy := tests.get(names.get(test, "")):
            needy.gpu_memory = int(memory)
            needy.needs_whole_gpu = bool(whole_gpu)
    # The real tests may have other names than the estimates, which would then count twice.
    timed = {known.file for known in tests.values() if known.commit != ESTIMATED}
    return {name: known for name, known in tests.items() if known.commit != ESTIMATED or known.file not in timed}


def _skipped_by_run(db: sqlite3.Connection, suite: _Suite) -> dict[int, set[int]]:
    """Only the runs that are some test's latest are read."""
    query = "SELECT id, skipped FROM runs WHERE id IN (SELECT run FROM stats WHERE suite = ?)"
    return {run: set(bitmaps.to_ids(bitmaps.unpack(blob))) for run, blob in db.execute(query, [suite.id])}


def _commits_since_failure(db: sqlite3.Connection, suite: _Suite) -> dict[int, int]:
    """For each test that has failed or been flaky on trunk, the number of commits that were first tested since."""
    on_trunk = "WHERE suite = ? AND change = ''"
    starts = [start for (start,) in db.execute(f"SELECT min(started) FROM runs {on_trunk} GROUP BY sha", [suite.id])]
    starts.sort()
    query = f"SELECT test, max(started) FROM failures JOIN runs ON runs.id = run {on_trunk} GROUP BY test"
    return {test: len(starts) - bisect_right(starts, last) for test, last in db.execute(query, [suite.id])}


def _footprint_rows(db: sqlite3.Connection, suite: int, changed: Sequence[str]) -> Iterator[tuple[str, str, bytes]]:
    """Branches far outnumber functions, and only those of the changed files are of use."""
    query = "SELECT file, function, tests FROM footprints WHERE suite = ?"
    yield from db.execute(f"{query} AND NOT instr(function, ?)", [suite, BRANCH_SEPARATOR])
    for path in changed:
        values = [suite, store.storable(path), BRANCH_SEPARATOR]
        yield from db.execute(f"{query} AND file = ? AND instr(function, ?)", values)


def _footprints(
    db: sqlite3.Connection, suite: _Suite, names: Mapping[int, str], changed: Sequence[str]
) -> dict[str, _Footprints]:
    files: dict[str, _Footprints] = defaultdict(lambda: _Footprints(names))
    for file, function, blob in _footprint_rows(db, suite.id, changed):
        files[file].blobs[function] = blob
        bitmaps.unpack(blob)  # Damage must show now, and not in the middle of a ranking.
    return dict(files)


def _as_node_id(name: str, root: Path, folder: Path) -> tuple[str, str] | None:
    """pytest's JUnit gives `tests.test_a.TestB::test_c`. Only the files on disk tell where the module's name ends."""
    owner, _, test = name.partition("::")
    prefix, file = _module_of(owner, root, folder) if test else ("", "")
    return (f"{prefix}::{test}", file) if file else None


@functools.cache
def _module_of(owner: str, root: Path, folder: Path) -> tuple[str, str]:
    parts = owner.split(".")
    for end in range(len(parts), 0, -1):
        file = "/".join(parts[:end]) + ".py"
        for base in (folder, root):
            if os.path.isfile(base / file):
                return "::".join([file, *parts[end:]]), os.path.relpath(base / file, root)
    return "", ""


def _failed_in_change(db: sqlite3.Connection, change: str) -> set[str]:
    if not change:
        return set()
    return {name for (name,) in db.execute(f"SELECT name {_FAILURES} AND change = ?", [store.storable(change)])}


def _failed_with_files(db: sqlite3.Connection, files: set[str]) -> dict[str, dict[str, float]]:
    """Weigh the tests that failed when these files were changed. A run of few files and few failures counts most."""
    changed_by_run: dict[int, list[str]] = defaultdict(list)
    for run, path in db.execute("SELECT run, path FROM changed_files ORDER BY run DESC"):
        changed_by_run[run].append(path)
    related = [run for run, paths in changed_by_run.items() if not files.isdisjoint(paths)]
    weights: dict[str, dict[str, float]] = {}
    for run in related[:_MAX_RELATED_RUNS]:
        paths = changed_by_run[run]
        tests = [name for (name,) in db.execute(f"SELECT name {_FAILURES} AND run = ? LIMIT 1000", [run])]
        for path in files.intersection(paths):
            of_file = weights.setdefault(path, {})
            for test in tests:
                of_file[test] = of_file.get(test, 0) + 1 / (len(paths) * len(tests))
    return weights
