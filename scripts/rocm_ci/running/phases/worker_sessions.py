"""End workers' sessions, and keep what each end has shown."""

from __future__ import annotations

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from rocm_ci.files import read_or_empty
from rocm_ci.model.case import Case
from rocm_ci.model.results import Attempt, AttemptKind, Cause, Outcome, RerunKind
from rocm_ci.running.diagnosis.findings import Diagnosis
from rocm_ci.running.diagnosis.rerun_request import RerunRequest
from rocm_ci.running.diagnosis.session_ends import UnfinishedSession
from rocm_ci.running.phases.slot_reruns import SlotReruns
from rocm_ci.running.phases.slots import WorkerSlot
from rocm_ci.running.recording.recorder import ResultRecorder
from rocm_ci.running.recording.session_files import SessionFiles
from rocm_ci.running.workers.pool import WorkerPool
from rocm_ci.running.workers.worker import Ending, EndingKind, Worker


@dataclass
class _Unfinished:
    unchecked: list[Case]
    last_case: Case


class SessionEnds:
    def __init__(
        self,
        pool: WorkerPool,
        recorder: ResultRecorder,
        reruns: SlotReruns,
        ran_like_pytest: Callable[[Worker], bool],
    ) -> None:
        self.objections: list[Attempt] = []  # These stand unless a session like plain pytest's ends well.
        self.summaries: list[str] = []
        self.warnings = 0  # The end of a session has raised this many.
        self.files = SessionFiles(pool.setup.job.root, reruns.ignored_folders)
        self._pool = pool
        self._recorder = recorder
        self._reruns = reruns
        self._ran_like_pytest = ran_like_pytest
        self._unfinished: list[_Unfinished] = []

    async def dismiss(self, slot: WorkerSlot, *, hurry: bool = False) -> None:
        """End the slot's worker. The caller holds the slot's lock."""
        worker, slot.worker = slot.worker, None
        if worker is None:
            return
        quit_time = time.time()
        ending = await self._pool.quit(worker, hurry=hurry)
        # With several workers it is the controller that reports on the run.
        if worker.ran and worker.facts.get("has_session_end_hook") and not self._pool.follows_xdist:
            self.files.keep(quit_time)
        self.warnings = max(self.warnings, ending.warnings)
        if worker.ran:
            self.keep_summary(ending, is_shown=worker.facts.get("live", False))
        self.record_other_failures(worker)
        unchecked_file = self._pool.launcher.unchecked_file(worker.number)
        if ending.kind == EndingKind.LOST:
            self._note_unfinished(worker, read_or_empty(unchecked_file))
            return
        if ending.attempt:
            unchecked_file.write_text("")  # If we are stopped before this is settled, --resume runs its tests again.
        if ending.attempt and self._may_be_our_doing(worker, ending):
            self.objections.append(ending.attempt)
        else:
            await self._record_bad_end(slot, worker, ending)
            unchecked_file.unlink(missing_ok=True)

    def add_objection(self, attempt: Attempt) -> None:
        """It is no one worker's, so if we are stopped before it is settled, --resume runs all tests again."""
        self._pool.launcher.all_unchecked_file.touch()
        self.objections.append(attempt)

    def take_over(self, preview: SessionEnds, cases: Sequence[Case]) -> None:
        """Go on from a preview's sessions, in terms of the whole collection."""
        self.objections += preview.objections
        self.summaries += preview.summaries
        by_id = {case.id: case for case in cases} if preview._unfinished else {}
        for session in preview._unfinished:
            unchecked = [by_id[case.id] for case in session.unchecked if case.id in by_id]
            self._unfinished.append(_Unfinished(unchecked, session.last_case))

    def restore_files(self) -> None:
        self._reruns.earlier_files.restore()
        self.files.restore()

    def record_other_failures(self, worker: Worker) -> None:
        for result in worker.other_failures:
            if result.id not in self._recorder.run.results:
                self._recorder.settle_outside_tests(result)

    def keep_summary(self, ending: Ending, *, is_shown: bool = False) -> None:
        if ending.summary and not is_shown and ending.summary not in self.summaries:
            self.summaries.append(ending.summary)

    def unfinished(self) -> list[UnfinishedSession]:
        """Ask this once all failures have their diagnoses."""
        sessions = []
        for session in self._unfinished:
            unchecked = [case for case in session.unchecked if case not in self._recorder.not_replayable]
            failed_test = session.last_case if self._recorder.has_failed(session.last_case) else None
            if unchecked:
                sessions.append(UnfinishedSession(unchecked, failed_test))
        return sessions

    def record_objections(self) -> None:
        if self.objections:
            self._recorder.fail_session(self.objections[0])
        self.objections = []

    def _may_be_our_doing(self, worker: Worker, ending: Ending) -> bool:
        is_objection = ending.kind == EndingKind.OBJECTED
        return is_objection and self._pool.framework.shares_process and not self._ran_like_pytest(worker)

    def _note_unfinished(self, worker: Worker, first_unchecked: str) -> None:
        if first_unchecked and worker.ran:
            ids = [case.id for case in worker.ran]
            start = ids.index(first_unchecked) if first_unchecked in ids else 0
            last_result = self._recorder.run.results.get(ids[-1])
            # An expected failure that ended this process would end the next one too.
            end = -1 if last_result and last_result.outcome == Outcome.SKIPPED else None
            self._unfinished.append(_Unfinished(list(dict.fromkeys(worker.ran[start:end])), worker.ran[-1]))

    async def _record_bad_end(self, slot: WorkerSlot, worker: Worker, ending: Ending) -> None:
        """A bad end fails the run, as under plain pytest. It fails the last test, if that is the cause."""
        if ending.attempt is None or (ending.kind == EndingKind.OBJECTED and worker.other_failures):
            return
        if ending.kind == EndingKind.CRASHED and worker.ran:
            last = worker.ran[-1]
            result = await self._reruns.run_beside_worker(slot, RerunRequest.of([last], RerunKind.ALONE))
            again = result.attempt_of(last)
            if again and again.kind == AttemptKind.CRASH:
                self._recorder.conclude(Diagnosis(last, Outcome.FAILED, [ending.attempt, again], Cause.DIES_AT_EXIT))
                return
        self._recorder.fail_session(ending.attempt)
