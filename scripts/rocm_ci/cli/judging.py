"""Gather, from git and the history, the evidence for each failure's verdict."""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from rocm_ci import console
from rocm_ci.changes.git import Git
from rocm_ci.changes.lineage import lineage
from rocm_ci.errors import BadInput, Exit
from rocm_ci.history import store
from rocm_ci.history.trunk import TrunkRecord, read_trunk
from rocm_ci.results.records import Header, Run
from rocm_ci.results.tally import Entry, Tally
from rocm_ci.text import quoted
from rocm_ci.triage.signature import signature
from rocm_ci.triage.verdicts import Failure, Verdict, comparable, judge


@dataclass(frozen=True)
class _Change:
    commits: list[str]  # that it may be compared with
    files: frozenset[str]
    own: frozenset[str]
    files_from_runs: bool  # and so the results say which tests are edited


def give_verdicts(total: Tally, git: Git, history: Path, given_base: str = "") -> None:
    path = history / store.NAME
    if not os.path.isfile(path):
        console.warn(f"there is no history in {history}, so no failure can be excused")
        return
    by_suite: dict[tuple[str, str], list[Entry]] = defaultdict(list)
    for entry in total.entries:
        by_suite[entry.platform, entry.suite].append(entry)
    for (platform, suite), entries in by_suite.items():
        runs = [
            run
            for run in total.runs
            if ((header := run.header or Header()).platform, header.suite) == (platform, suite)
        ]
        change = _change_of(runs, git, given_base)
        failed = [entry for entry in entries if entry.verdict == "new"]
        try:
            with store.opened(path) as db:
                tests = {entry.result.id for entry in failed}
                record = read_trunk(db, platform, suite, tests, change.commits, change.own) if db else TrunkRecord()
        except store.Damaged as damage:
            console.warn(f"{path} is damaged ({damage}), so no failure can be excused")
            return
        for entry in failed:
            entry.judged = _verdict(entry, runs, change, record)
        _note_losses(total, entries, record)


def _change_of(runs: Sequence[Run], git: Git, given_base: str) -> _Change:
    headers = [run.header for run in runs if run.header]
    own = frozenset(header.commit for header in headers) or frozenset([git.commit("HEAD")])
    # Trunk's own failures are never excused, or a broken trunk would turn green on its next commit.
    bases = {header.base if header.change else "" for header in headers}
    base = bases.pop() if len(bases) == 1 else ""
    files = frozenset(path for run in runs for path in run.changed)
    if not given_base:
        return _Change(comparable(lineage(git, base), files), files, own - {base}, bool(files))
    if not (tip := git.commit(given_base)):
        raise BadInput(
            f"base: {quoted(given_base)} is no commit here; fetch it, or leave it out to use the results' own"
        )
    tested = next((commit for commit in sorted(own) if git.commit(commit)), "HEAD")
    named = git.text("merge-base", tip, tested)
    known = bool(files) and named == base
    files |= frozenset(git.names("diff", "--name-only", "--no-renames", "-z", named, tested, "--") if named else ())
    on_trunk = named in own and not all(header.change for header in headers or [Header()])
    return _Change([] if on_trunk else comparable(lineage(git, named), files), files, own - {named}, known)


def _verdict(entry: Entry, runs: Sequence[Run], change: _Change, record: TrunkRecord) -> Verdict:
    """Where several legs of a matrix failed the test, each failure needs its own excuse."""
    test = entry.result.id
    # These stand for many tests, or for none, and the same message can hide any number of new failures.
    if any(
        run.header and run.results.get(test) and not run.results[test].within and test not in (run.collected or ())
        for run in runs
    ):
        return Verdict("new", "A file that cannot be imported, or a failed session, hides whatever else fails")
    verdicts = []
    for result in (found for run in runs if (found := run.results.get(test)) and found.outcome == "failed"):
        edited = result.edited or (not change.files_from_runs and _in_files(test, result.file, change.files))
        attempts = [attempt for attempt in result.attempts if attempt.outcome == "failed"]
        for each in sorted(
            {signature(attempt) for attempt in attempts if not attempt.how} or {signature(result.telling)}
        ):
            verdicts.append(judge(Failure(each, len(attempts), edited), record.sightings.get(test, []), change.commits))
    return next((verdict for verdict in verdicts if verdict.name == "new"), verdicts[0])


def _in_files(test: str, file: str, files: frozenset[str]) -> bool:
    """Another tool's JUnit may name no file, only a dotted class."""
    owner = f".{test.partition('::')[0]}."
    return file in files or any(f".{Path(path).stem}." in owner for path in files if not file)


def _note_losses(total: Tally, entries: Sequence[Entry], record: TrunkRecord) -> None:
    """Tests that passed at the base, and now give no evidence. It is only said: deleting a test is no failure."""
    outcomes = {entry.result.id: entry.result.outcome for entry in entries}
    total.now_skipped += sorted(test for test in record.passed_at_base if outcomes.get(test) == "skipped")
    if not any(code in (Exit.INCOMPLETE, Exit.ENVIRONMENT) for code, _ in total.problems):
        total.vanished += sorted(record.passed_at_base - outcomes.keys() - {entry.id for entry in total.not_run})
