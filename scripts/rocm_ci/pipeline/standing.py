"""Where a commit stands, from the summaries of all its runs."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from rocm_ci.config.project import Config
from rocm_ci.github.pulls import Pull
from rocm_ci.pipeline import work
from rocm_ci.pipeline.work import Work
from rocm_ci.results.summary import PIPELINE, JobSummary, Summary, newest_jobs


@dataclass(frozen=True)
class Standing:
    head: str
    jobs: Sequence[JobSummary]
    pending: Sequence[Work] = ()
    problems: Sequence[str] = ()  # of no one job
    notes: Sequence[str] = ()

    @property
    def obstacles(self) -> list[str]:
        return list(dict.fromkeys([*self.problems, *(problem for job in self.jobs for problem in job.problems)]))


def by_work(summaries: Sequence[Summary]) -> dict[Work, JobSummary]:
    jobs = newest_jobs(summary for summary in summaries if summary.source == PIPELINE)
    return {Work(job.platform, job.suite): job for job in jobs}


def standing_of(config: Config, pull: Pull, summaries: Sequence[Summary]) -> Standing:
    """Work that has run counts even if its label is gone. A run's own problems count until the next run."""
    latest = {summary.source: summary for summary in sorted(summaries, key=lambda summary: summary.time)}
    jobs, pipeline = newest_jobs(summaries), latest.get(PIPELINE)
    done = {Work(job.platform, job.suite) for job in jobs} | set(pipeline.disabled if pipeline else ())
    wanted = [*work.for_labels(config, pull.labels), *work.required(config), *(pipeline.awaited if pipeline else ())]
    problems = [problem for summary in latest.values() for problem in summary.problems]
    return Standing(
        pull.head,
        jobs,
        # Workflows of the user's own need not say which platform they are.
        [
            each
            for each in dict.fromkeys(wanted)
            if each not in done and (pipeline or Work("default", "default") not in done)
        ],
        [*problems, *(work.mistakes(config, pull.labels) if pipeline else ())],
        [note for summary in latest.values() for note in summary.notes],
    )
