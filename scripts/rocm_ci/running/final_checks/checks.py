"""Run the final checks in turn, and judge the end of the session."""

from __future__ import annotations

import time

from rocm_ci import console
from rocm_ci.model.failures import EvidenceGap
from rocm_ci.model.results import Attempt
from rocm_ci.plugin.channel import Message
from rocm_ci.running.diagnosis import session_ends
from rocm_ci.running.final_checks.order import OrderChecks
from rocm_ci.running.final_checks.skips import SkipChecks
from rocm_ci.running.phases.services import RunServices
from rocm_ci.running.phases.slot_reruns import SlotRerunner
from rocm_ci.running.phases.slots import WorkerSlot
from rocm_ci.running.workers.worker import Ending, EndingKind
from rocm_ci.text import last_line

COVERAGE = "<coverage>"


class FinalChecks:
    def __init__(self, services: RunServices, facts: Message, *, is_trunk: bool) -> None:
        self._services = services
        self._recorder = services.recorder
        self._facts = facts
        cards = tuple(services.gpu_health.usable_gpus) if services.pool.setup.all_cards else ()
        self._slot = WorkerSlot(0, cards)
        self._order_checks = OrderChecks(services, self._slot)
        self._skip_checks = SkipChecks(services, self._slot, facts, is_trunk=is_trunk)

    async def run(self) -> None:
        """A run that has stopped early only ends its session."""
        is_complete = self._services.limits.stop is None
        self._services.time.slots = 1
        if is_complete:
            await self._finish_unfinished_sessions()
            await self._order_checks.confirm_tests_of_broken_processes()
            await self._order_checks.clear_tests_that_need_other_files()
        await self._end_controller(is_complete)
        if is_complete:  # From here on, processes follow none of xdist's conventions.
            await self._order_checks.run_marked_tests_in_whole_suite()
            await self._skip_checks.recheck_skips()
            await self._skip_checks.run_tests_hidden_from_workers()
            await self._settle_objections()
        self._services.sessions.record_objections()

    async def _finish_unfinished_sessions(self) -> None:
        services = self._services
        rerunner = SlotRerunner(services.reruns, self._slot)
        runs_batches = bool(services.pool.framework.lookahead)
        for session in services.sessions.unfinished():
            if runs_batches and session.failed_test:  # The bare binary would not have reached its end either.
                continue
            order = await services.order.get()
            if session_ends.is_worth_finishing(session, order):
                if failure := await session_ends.finish_session(session, order, rerunner):
                    services.sessions.add_objection(failure)
            elif session.failed_test:
                self._recorder.rule_out_excuse(session.failed_test, EvidenceGap.SESSION_NOT_ENDED)

    async def _end_controller(self, is_complete: bool) -> None:
        services = self._services
        has_coverage = is_complete and bool(self._facts.get("coverage"))
        had_xdist, quit_time = services.pool.follows_xdist, time.time()
        ending = await services.pool.finish_session(len(services.catalog.cases), has_coverage=has_coverage)
        if had_xdist and self._facts.get("has_session_end_hook"):
            services.sessions.files.keep(quit_time)
        if ending is None:
            return
        services.sessions.keep_summary(ending, is_shown=False)
        if ending.attempt is None:
            return
        if ending.lacks_coverage:
            if is_complete:
                self._recorder.fail_session(self._coverage_failure(ending, ending.attempt), COVERAGE)
        elif ending.kind == EndingKind.OBJECTED:
            services.sessions.add_objection(ending.attempt)
        else:
            self._recorder.fail_session(ending.attempt)

    def _coverage_failure(self, ending: Ending, attempt: Attempt) -> Attempt:
        attempt.message = last_line(ending.summary) or attempt.message
        if self._services.pool.setup.rule.total > 1:
            attempt.message += " (of this shard alone; give --cov-fail-under=0, and combine the shards' data)"
        return attempt

    async def _settle_objections(self) -> None:
        services = self._services
        if not services.sessions.objections:
            return
        rerunner = SlotRerunner(services.reruns, self._slot, services.suspicions.since_run_began())
        if not await session_ends.stands_under_pytest(await services.order.get(), rerunner):
            services.sessions.objections = []
            console.note("A worker's session failed only for running a part of the tests; one with them all ends well")
