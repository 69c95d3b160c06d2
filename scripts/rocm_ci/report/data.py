"""A tally for programs: what `rocm-ci report --json` prints."""

from __future__ import annotations

from typing import Any

from rocm_ci.results.tally import Entry, Tally


def as_data(tally: Tally) -> dict[str, Any]:
    return {
        "counts": tally.counts,
        "tests": [_test(entry) for entry in tally.entries],
        "missing": tally.missing,
        "not_run": [{"id": entry.id, "reason": entry.reason} for entry in tally.not_run],
        "vanished": tally.vanished,
        "now_skipped": tally.now_skipped,
        "problems": [problem.reason for problem in tally.problems],
        "notes": tally.notes,
        "dead_jobs": [{"job": job, "line": line} for job, line in tally.deaths],
    }


def _test(entry: Entry) -> dict[str, Any]:
    result, attempt = entry.result, entry.result.telling
    always = {
        "id": result.id,
        "outcome": result.outcome,
        "verdict": entry.verdict,
        "platform": entry.platform,
        "suite": entry.suite,
        "seconds": result.seconds,
        "attempts": len(result.attempts),
    }
    if_known = {
        "evidence": entry.judged and entry.judged.evidence,
        "evidence_url": entry.judged and entry.judged.url,
        "arch": entry.arch,
        "file": result.file,
        "line": attempt.line,
        "message": attempt.message,
        "kind": attempt.kind,
        "fault": attempt.fault,
        "note": result.note,
        "order_dependent": result.order_dependent,
        "reproduce": result.reproduce,
    }
    always |= {"budget_needed": result.budget_needed} if result.budget_needed >= 0 else {}
    return always | {name: value for name, value in if_known.items() if value}
