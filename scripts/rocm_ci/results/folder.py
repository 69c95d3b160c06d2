"""A results folder: claiming it, starting it afresh or going on from it."""

from __future__ import annotations

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from rocm_ci import console
from rocm_ci.errors import BadInput, Exit
from rocm_ci.files import ignored_by_git
from rocm_ci.results import footprints, journal, junit_out
from rocm_ci.results.journal import Journal
from rocm_ci.results.records import End, Header, Run
from rocm_ci.results.tally import tally


@contextmanager
def claimed(folder: Path) -> Iterator[None]:
    try:
        ignored_by_git(folder)
        folder.mkdir(exist_ok=True)
        descriptor = os.open(folder, os.O_RDONLY)
    except OSError as error:
        raise BadInput(f"results: cannot make the folder {folder} ({error.strerror}); choose another") from None
    try:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise BadInput(f"results: another run is writing to {folder}; give each run a folder of its own") from None
        yield
    finally:
        os.close(descriptor)


def cleared(folder: Path) -> Run | None:
    """Only our own files go: the folder may be one that the user keeps other things in."""
    for stale in (
        folder / junit_out.NAME,
        *folder.glob("logs/worker-*.log"),
        *folder.glob(f"{footprints.FOLDER}/worker-*.jsonl"),
    ):
        stale.unlink(missing_ok=True)
    return None


def earlier(folder: Path, header: Header) -> Run | None:
    if not (folder / journal.NAME).exists():
        console.note(f"There is nothing to resume in {folder}, so this run starts from the beginning")
        return None
    run = journal.read(folder / journal.NAME)
    for name in ("commit", "platform", "suite", "shard", "shards", "selection", "inputs", "plan", "mode"):
        if (run.results or run.collected) and getattr(run.header, name) != getattr(header, name):
            what = {"selection": "paths", "inputs": "arguments or uncommitted edits"}.get(name, name)
            raise BadInput(
                f"cannot resume {folder}, whose run differs in its {what}; repeat that run's flags, or start afresh"
            )
    (folder / junit_out.NAME).unlink(missing_ok=True)
    return run


def write_junit(path: Path, run: Run) -> None:
    problems = tally([run], every_shard=False).problems
    path.parent.mkdir(parents=True, exist_ok=True)
    junit_out.write(path, run, "; ".join(reason for code, reason in problems if code != Exit.NO_TESTS))


def record_dry_run(header: Header, folder: Path) -> None:
    with claimed(folder):
        Journal(folder, header, cleared(folder)).end(End())
