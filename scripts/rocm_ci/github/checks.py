"""A commit's checks and statuses."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from rocm_ci.github.client import GitHub
from rocm_ci.github.runs import WorkflowRun

_STATES = {"success": "passed", "neutral": "skipped", "skipped": "skipped", "pending": "pending", None: "pending"}


@dataclass(frozen=True)
class Check:
    name: str
    state: str  # passed, failed, skipped or pending


def checks_of(github: GitHub, commit: str, runs: Sequence[WorkflowRun], apart: Collection[str]) -> list[Check]:
    """The newest of each name, workflow and event. Of the workflow files in `apart`, only those that passed."""
    workflows = {run.check_suite: (run.file, run.event) for run in runs}
    newest: dict[tuple[str, str, str], Check] = {}
    for each in sorted(github.pages(f"commits/{commit}/check-runs", "check_runs"), key=lambda each: each["id"]):
        suite = (each.get("check_suite") or {}).get("id", 0)
        check = Check(each["name"], _STATES.get(each.get("conclusion"), "failed"))
        key = *workflows.get(suite, (str(suite), "")), check.name
        # A later run that skips a job, as for another label, has not mended it.
        if check.state != "skipped" or key not in newest:
            newest[key] = check
    statuses = github.pages(f"commits/{commit}/status", "statuses")
    return [
        *(check for (file, *_), check in newest.items() if file not in apart or check.state == "passed"),
        *(Check(status["context"], _STATES.get(status["state"], "failed")) for status in statuses),
        # A run that is queued, or between two jobs, has no unfinished check.
        *(Check(run.file, "pending") for run in runs if not run.finished and run.file not in apart),
    ]
