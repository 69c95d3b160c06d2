"""Find the tests that were skipped, or never collected, only because of how we ran them. Run those after all."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable

from rocm_ci import console
from rocm_ci.model.case import Case, family
from rocm_ci.model.frameworks import FRAMEWORKS
from rocm_ci.model.results import Attempt, AttemptKind, Outcome, RerunKind, Result
from rocm_ci.plugin.channel import Message
from rocm_ci.rocm.masks import selectors
from rocm_ci.running.collection import CannotStart
from rocm_ci.running.diagnosis import skips
from rocm_ci.running.diagnosis.order import REPLAY_SECONDS, PytestOrder
from rocm_ci.running.diagnosis.skips import DoubtfulSkip
from rocm_ci.running.phases.services import RunServices
from rocm_ci.running.phases.slot_reruns import SlotRerunner
from rocm_ci.running.phases.slots import WorkerSlot
from rocm_ci.running.recording.resume import elapsed_seconds
from rocm_ci.running.workers.options import Purpose, WorkerOptions
from rocm_ci.running.workers.pool import Collected
from rocm_ci.running.workers.process import WorkerDied
from rocm_ci.text import some

_XFAIL_CALL = "_pytest.outcomes.XFailed"  # pytest.xfail() raises this, and ends the test as a skip would.


class SkipChecks:
    def __init__(self, services: RunServices, slot: WorkerSlot, facts: Message, *, is_trunk: bool) -> None:
        self._services = services
        self._recorder = services.recorder
        self._slot = slot
        self._rerunner = SlotRerunner(services.reruns, slot)
        self._is_trunk = is_trunk
        self._had_xdist = services.pool.follows_xdist
        self._facts = facts

    async def recheck_skips(self) -> None:
        """These tests skipped as they ran."""
        results = self._recorder.run.results
        changed_files = set(self._recorder.ranking.changed)
        has_markers = FRAMEWORKS[self._services.settings.framework].has_markers
        doubts = []
        for case in self._services.catalog.cases:
            result = results.get(case.id)
            is_candidate = not case.skipped and case not in self._recorder.not_replayable
            if is_candidate and result and _has_skipped(result, may_xfail=case.xfails or not has_markers):
                doubts.append(self._doubt(case, result, is_in_changed_file=case.file in changed_files))
        doubts = [doubt for doubt in doubts if doubt.had_other_order or doubt.had_other_environment]
        if doubts:
            order = await self._services.order.for_skips(has_new_skip=any(doubt.is_new for doubt in doubts))
            await self._run(doubts, order)

    async def run_tests_hidden_from_workers(self) -> None:
        """A suite that asks whether it is in a worker may skip tests or files there, or not collect them."""
        if not self._may_have_hidden_tests():
            return
        recorder = self._recorder
        try:
            plain = await self._collect_plainly()
        except WorkerDied as death:
            recorder.settle(CannotStart(death.attempt).result)
            return
        for result in plain.settled.values():
            if result.outcome == Outcome.FAILED and not self._has_failed(result.id):
                recorder.settle_file(result)
        own = {case.id: case for case in self._services.catalog.cases}
        # Other ids alone may merely be random parameters, so we go by how many tests each function has.
        short_functions = _count_by_function(plain.cases) - _count_by_function(own.values())
        doubts = []
        for case in plain.cases:
            known = own.get(case.id)
            was_marked = known is not None and self._was_skipped_or_xfailed(known, case)
            was_left_out = known is None and family(case.id) in short_functions
            if not case.skipped and (was_marked or was_left_out):
                attempts = [Attempt(Outcome.SKIPPED, message="A worker skips this test, or does not collect it")]
                doubts.append(DoubtfulSkip(case, attempts, False, had_other_order=False, had_other_environment=True))
        if doubts:
            await self._run(doubts, PytestOrder(plain.cases, recorder.seconds_of))

    def _was_skipped_or_xfailed(self, in_worker: Case, plain: Case) -> bool:
        if in_worker in self._recorder.not_replayable:
            return False
        return in_worker.skipped or (in_worker.xfails and not plain.xfails)

    def _may_have_hidden_tests(self) -> bool:
        if not (self._had_xdist and self._facts.get("reads_worker_id")):
            return False
        results = self._recorder.run.results.values()
        has_skipped_file = any(each.outcome == Outcome.SKIPPED and "::" not in each.id for each in results)
        has_marker = any(case.skipped or case.xfails for case in self._services.catalog.cases)
        return has_skipped_file or has_marker or bool(self._facts["collects_by_worker_id"])

    async def _collect_plainly(self) -> Collected:
        """The session runs to its end, since the suite takes it for the one that has to clean up."""
        pool = self._services.pool
        worker = await pool.start(self._slot.cards, 0, WorkerOptions(Purpose.COLLECT, is_plain=True))
        collected = Collected(await worker.list_cases(), worker.settled)
        await pool.quit(worker)
        return collected

    def _has_failed(self, test: str) -> bool:
        result = self._recorder.run.results.get(test)
        return result is not None and result.outcome == Outcome.FAILED

    async def _run(self, doubts: list[DoubtfulSkip], order: PytestOrder) -> None:
        found = await skips.recheck(doubts, order, self._rerunner)
        self._record(found)
        if still_skipped := skips.needing_long_replay(doubts, found, order):
            names = some([skip.case.id for skip in still_skipped])
            console.note(
                f"Ran on trunk, but skipped here: {names}. The earlier tests run again, to rule out our order. "
                "A skip marker would save that"
            )
            max_seconds = max(REPLAY_SECONDS, elapsed_seconds(self._recorder.run))  # This at most doubles the run.
            self._record(await skips.recheck_at_length(still_skipped, order, self._rerunner, max_seconds))

    def _record(self, found: skips.Recheck) -> None:
        for objection in found.objections:
            self._services.sessions.add_objection(objection)
        for diagnosis in found.diagnoses:
            self._recorder.conclude(diagnosis)

    def _doubt(self, case: Case, result: Result, *, is_in_changed_file: bool) -> DoubtfulSkip:
        services, ranking = self._services, self._recorder.ranking
        has_own_order = FRAMEWORKS[services.settings.framework].has_own_order
        had_other_order = has_own_order and not services.order_tracker.ran_in_order(case)
        chose_its_gpus = bool(case.gpus or services.settings.gpus_per_test)
        saw_fewer_gpus = not chose_its_gpus and result.attempts[-1].gpus != selectors(self._slot.cards)
        had_other_environment = self._had_xdist or saw_fewer_gpus
        expectation = ranking.expectation(case)
        # Trunk's runs have checked its skips, and go on checking them against the environment.
        if expectation.skipped_on_trunk and not is_in_changed_file:
            had_other_order = False
            had_other_environment &= self._is_trunk
        if case.has_order_markers:  # It kept its order, and needs the tests before it in any other process too.
            had_other_order = had_other_environment
        ran_last = expectation.ran_last_on_trunk
        is_new = case in ranking.chances.edited or expectation.is_timed or ran_last
        return DoubtfulSkip(case, result.attempts, is_new, had_other_order, had_other_environment, ran_last)


def _count_by_function(cases: Iterable[Case]) -> Counter[str]:
    return Counter(family(case.id) for case in cases if not case.skipped)


def _has_skipped(result: Result, *, may_xfail: bool) -> bool:
    """Whether the test skipped in a worker, as opposed to failing as expected, or having been checked already.

    Unless it was known at collection that it `may_xfail`, an expected failure was decided in the worker, as a skip is.
    """
    attempt = result.attempts[-1]
    is_skip = attempt.kind == AttemptKind.PLAIN or attempt.details.startswith(_XFAIL_CALL) or not may_xfail
    is_first_run_in_worker = attempt.how == RerunKind.NONE and attempt.worker > 0
    return result.outcome == Outcome.SKIPPED and is_skip and is_first_run_in_worker
