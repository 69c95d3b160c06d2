"""A pull request's runs of the pipeline, and starting them. Only a re-run can: a dispatch would have trunk's rights."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

from rocm_ci.bot.desk import Desk, Refusal
from rocm_ci.github import runs
from rocm_ci.github.client import Refused
from rocm_ci.github.pulls import Pull
from rocm_ci.github.runs import WorkflowRun
from rocm_ci.pipeline import work
from rocm_ci.pipeline.standing import Standing, standing_of
from rocm_ci.report.markdown import code
from rocm_ci.results.summary import PIPELINE, Summary

_MOST_ATTEMPTS = 20  # however things go wrong, re-runs must end


@dataclass
class Testing:
    desk: Desk
    pull: Pull

    @cached_property
    def all_runs(self) -> list[WorkflowRun]:
        return runs.list_runs(self.desk.github, head_sha=self.pull.head)

    @cached_property
    def runs(self) -> list[WorkflowRun]:
        return [run for run in self.all_runs if run.file == self.desk.workflow and runs.is_for(run, self.pull)]

    @cached_property
    def summaries(self) -> list[Summary]:
        """Of any workflow, for the comment."""
        own = [run for run in self.all_runs if runs.is_for(run, self.pull)]
        return runs.summaries_for(self.desk.github, self.pull, own)

    @cached_property
    def pipeline(self) -> list[Summary]:
        ids = {run.id for run in self.runs}
        return [summary for summary in self.summaries if summary.source == PIPELINE and summary.run in ids]

    @property
    def busy(self) -> bool:
        return any(not run.finished for run in self.runs)

    @property
    def held(self) -> str:
        """Why GitHub has not run the pipeline on this commit, and what to do. Empty if it has."""
        if self.runs and self.runs[-1].conclusion == "action_required":
            return "GitHub holds its workflows until someone with write access approves them."
        if self.runs:
            return ""
        return "GitHub has not tested this commit. If it does not start, take a `ciflow/` label off and add it again."

    @cached_property
    def standing(self) -> Standing:
        standing = standing_of(self.desk.config, self.pull, self.pipeline)
        reported = {(summary.run, summary.attempt) for summary in self.pipeline}
        if not (self.busy or self.held) and (self.runs[-1].id, self.runs[-1].attempt) not in reported:
            silent = f"run {self.runs[-1].id} left no report on this commit and base; re-run it, or push"
            return replace(standing, problems=[*standing.problems, silent])
        return standing

    def catch_up(self) -> bool:
        """Re-run if a label that no run has heeded calls for work. Whether tests are now under way."""
        if self.busy or self.held:
            return self.busy
        heeded = {label for summary in self.pipeline for label in summary.labels}
        fresh = {label for label in self.pull.labels if work.needs_write_access(self.desk.config, label)} - heeded
        unsettled = self.standing.pending or any(job.problems or job.partial for job in self.standing.jobs)
        if not (fresh and unsettled) or self.standing.problems or self.runs[-1].attempt >= _MOST_ATTEMPTS:
            return False
        self._replan(self.runs[-1])
        return True

    def rerun_failed(self) -> str:
        if self.busy or self.held:
            raise Refusal(self.held or "Its tests are still running. Ask again when they have ended.")
        red, newest = {job.run for job in self.standing.jobs if not job.green}, self.runs[-1]
        if red == {newest.id} and not self.standing.pending:
            self._post(f"actions/runs/{newest.id}/rerun-failed-jobs")
            return "Re-running the failed shards."
        if not (red or self.standing.pending or self.standing.problems):
            raise Refusal("Nothing blocks, so there is nothing to re-run. Add a `ciflow/` label to start more tests.")
        # GitHub queues one run behind another and no more, and the newest run's gate must be the last to speak.
        for run in [run for run in self.runs if run.id in red and run is not newest][-1:]:
            self._post(f"actions/runs/{run.id}/rerun-failed-jobs")
        if newest.id in red:
            self._post(f"actions/runs/{newest.id}/rerun-failed-jobs")
        else:
            self._replan(newest)
        return "Re-running what failed or is missing."

    def _replan(self, run: WorkflowRun) -> None:
        """A re-run of all jobs drops the run's artifacts, and with them the proof of its finished work."""
        github = self.desk.github
        worked = any(job.run == run.id for summary in self.pipeline for job in summary.jobs)
        jobs = github.pages(f"actions/runs/{run.id}/jobs", "jobs") if worked else iter(())
        plan = next((job["id"] for job in jobs if job["name"].rpartition(" / ")[2] == "plan"), None)
        self._post(f"actions/jobs/{plan}/rerun" if plan else f"actions/runs/{run.id}/rerun")

    def _post(self, path: str) -> None:
        try:
            self.desk.github.create(path)
        except Refused as refusal:
            if not Testing(self.desk, self.pull).busy:  # another event may have got there first
                fix = "Take a `ciflow/` label off and add it again, or push."
                raise Refusal(f"GitHub would not re-run the tests: {code(refusal.reason)}. {fix}") from None
