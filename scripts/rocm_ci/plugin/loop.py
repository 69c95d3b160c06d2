"""Run tests one at a time, as the supervisor hands them out."""

from __future__ import annotations

import os
import time
from collections.abc import Callable
from typing import Any

import pytest

from rocm_ci.plugin import describe, reports, torch_gpu
from rocm_ci.plugin.chains import Dependencies
from rocm_ci.plugin.channel import LAST_FAILURE, Channel, Message
from rocm_ci.plugin.random_state import RandomState
from rocm_ci.plugin.reported_failures import ReportedFailures
from rocm_ci.plugin.selection import Selection
from rocm_ci.plugin.session_checks import UncheckedTests
from rocm_ci.plugin.teardown import INTERRUPTIONS, NOT_FAILURES, SharedFailure, Teardown
from rocm_ci.plugin.triton_locks import TritonLocks

_FILE_CLOCK = 5  # This is CLOCK_REALTIME_COARSE, by which Linux stamps files. It ticks every few milliseconds.
_MAX_CLOCK_WAITS = 1_000
_clock_gettime, _sleep = time.clock_gettime, time.sleep  # Bound now, because tests patch the clock.


class Loop:
    def __init__(
        self,
        channel: Channel,
        selection: Selection,
        failures: ReportedFailures,
        describe_collection: Callable[[], Message],
    ) -> None:
        self.has_finished = False
        self.may_exit_quickly = False
        self.counts_warnings = False
        self.unchecked: UncheckedTests | None = None
        self._channel = channel
        self._selection = selection
        self._failures = failures
        self._describe_collection = describe_collection
        scratch = os.path.dirname(channel.spec["stack_file"])
        self._random_state = RandomState(scratch)
        self._triton = TritonLocks(channel.spec.get("lock_folder") or scratch)
        self._has_started = False
        self._warnings = 0  # pytest has recorded this many since we last reported them.
        self._items: list[pytest.Item] = []
        self._ran: set[pytest.Item] = set()
        self._failure_count = 0
        # These are about the running test.
        self._start_time = 0.0
        self._order: Message = {}
        self._reports: list[pytest.TestReport] = []
        self._gpu_use: Message = {}
        self._next_order: Message | None = None

    def run(self, session: pytest.Session) -> None:
        """Serve the supervisor until it says to quit. A second call does nothing."""
        if self._has_started:
            return
        self._has_started = True
        self._failures.forget()  # Another loop has run those tests by itself, so the supervisor does not know of them.
        self._items = session.items
        self._ids = describe.unique_ids(self._items)
        self._teardown = Teardown(session, self._announce_teardown)
        self._dependencies = Dependencies(self._items, is_sharded=self._selection.is_sharded)
        spec = self._channel.spec
        self.unchecked = UncheckedTests(session, self._failures, spec["root"], spec.get("unchecked_file"))
        expectations = list(map(describe.expectations, self._items))
        self._channel.announce(self._ids, expectations, warnings=self.take_warnings(), **self._describe_collection())
        try:
            self._serve(session)
        finally:
            self._teardown.item = None
            self._failures.subtract_from(session)
            self.has_finished = True

    def has_run(self, item: pytest.Item) -> bool:
        return item in self._ran

    def take_warnings(self) -> int:
        count, self._warnings = self._warnings, 0
        return count

    def pytest_warning_recorded(self) -> None:
        self._warnings += 1

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_setup(self) -> None:
        if self._has_started:
            self._teardown.shared_failure = None  # A plugin is running the test again.

    @pytest.hookimpl(tryfirst=True)
    def pytest_fixture_setup(self, fixturedef: Any) -> None:
        if fixturedef.scope != "function" and self.unchecked and self._teardown.item:
            self._teardown.watch(fixturedef)
            self.unchecked.note_shared_fixture(fixturedef, self._teardown.item)

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        self._reports.append(report)
        is_failed_phase = report.failed and report.when != "teardown" and not hasattr(report, "context")
        if is_failed_phase and self._is_serving and self._teardown.item:
            # The supervisor may want the test repeated, with the shared fixtures that it has just failed with.
            self._teardown.is_repeated = self._ask_for_next().get("random_state") == LAST_FAILURE

    @pytest.hookimpl(trylast=True)
    def pytest_runtest_teardown(self, nextitem: pytest.Item | None) -> None:
        """Only now do we take the next test, so that none waits behind a long one while another GPU is idle."""
        if self._is_serving:
            self._take_next(nextitem)
            torch_gpu.synchronize()

    @property
    def _is_serving(self) -> bool:
        return self._has_started and not self.has_finished and not self._channel.is_forked

    def _announce_teardown(self, scope: str) -> None:
        if self._is_serving:
            self._channel.send("tearing_down", shared=scope)

    def _serve(self, session: pytest.Session) -> None:
        order = self._channel.receive()
        while order["type"] != "quit":
            if order["type"] == "run":
                order = self._run_test(session, order)
                continue
            if order["type"] == "list":
                self._channel.list(describe.describe(self._items, self._ids, self._selection.file_of))
            order = self._channel.receive()
        self.may_exit_quickly = bool(order.get("hurry"))

    def _run_test(self, session: pytest.Session, order: Message) -> Message:
        """Return the next order."""
        item, likely_next = self._items[order["test"]], self._item(order.get("likely"))
        self._prepare(item, order)
        item.config.hook.pytest_runtest_protocol(item=item, nextitem=likely_next)
        attempts = reports.of_test(self._reports, item)
        self._finish_teardown(item, likely_next, attempts[-1])
        self._correct_for_our_order(item, attempts[-1])
        result = self._result(session, item, attempts)
        self._channel.send("result", **result)
        assert self._next_order is not None
        # A failure, even an expected one, may have broken this process. That is for the supervisor to say.
        may_be_broken = any(attempt["outcome"] == "failed" or "details" in attempt for attempt in attempts)
        is_held = may_be_broken or "stop" in result or order.get("hold")
        if is_held and self._next_order["type"] == "run":
            decision = self._channel.receive()
            if decision["type"] == "quit":
                return decision
        return self._next_order

    def _prepare(self, item: pytest.Item, order: Message) -> None:
        assert self.unchecked is not None
        self._order, self._reports, self._gpu_use, self._next_order = order, [], {}, None
        self._teardown.item, self._teardown.shared_failure, self._teardown.is_repeated = item, None, False
        if item in self._ran:
            item._report_sections.clear()
            item.user_properties.clear()
        self.unchecked.start_test(self._ids[order["test"]])
        self._triton.install()
        torch_gpu.reset_peak()
        self._random_state.prepare(order)
        self._start_time = _clock_gettime(_FILE_CLOCK)

    def _finish_teardown(self, item: pytest.Item, likely_next: pytest.Item | None, attempt: Message) -> None:
        """The teardown may not have reached our hook, and a plugin may have run the whole test again."""
        try:
            self._take_next(likely_next)
        except NOT_FAILURES:
            pass
        except INTERRUPTIONS:
            raise
        except BaseException as error:
            _fail(attempt, f"In teardown: {error!r}")
            reports.add_failure(attempt, error, "teardown", item.config)

    def _result(self, session: pytest.Session, item: pytest.Item, attempts: list[Message]) -> Message:
        assert self.unchecked is not None
        self._ran.add(item)
        self.unchecked.end_test()
        result: Message = {"attempts": attempts}
        if self._gpu_use:
            attempts[-1]["gpu_memory"] = self._gpu_use["gpu_memory"]
            result["gpu_size"] = self._gpu_use["gpu_size"]
        if compile_seconds := self._triton.take_seconds():
            attempts[-1]["compile_seconds"] = round(compile_seconds, 3)
        if attempts[-1]["outcome"] == "failed":
            result |= self._random_state.describe_failure(item)
            result["file_times"] = self._file_times()
        if (warnings := self.take_warnings()) and self.counts_warnings:
            attempts[0]["warnings"] = warnings
        if stop := session.shouldfail or session.shouldstop:
            result["stop"] = str(stop)
        return result

    def _file_times(self) -> tuple[float, float]:
        """Files that the failed test has changed have a time in this range, and those of later tests do not."""
        self._failure_count += 1
        end_time = _clock_gettime(_FILE_CLOCK)
        while self._failure_count <= _MAX_CLOCK_WAITS and _clock_gettime(_FILE_CLOCK) == end_time:
            _sleep(0.001)
        return self._start_time, _clock_gettime(_FILE_CLOCK)

    def _correct_for_our_order(self, item: pytest.Item, attempt: Message) -> None:
        """Fail a test that pytest calls skipped only because of the order that we gave it."""
        failure = self._teardown.shared_failure
        if failure:
            if attempt.get("kind") == "xfail" and self._is_last_user(item, failure):
                return  # Under plain pytest, too, the xfail marker would take this for its expected failure.
            attempt["shared"] = "file" if failure.is_within_file else "session"
            if attempt["outcome"] != "failed":
                _fail(attempt, f"In teardown: {failure.error!r}")
                reports.add_failure(attempt, failure.error, "teardown", item.config)
        elif attempt["outcome"] == "skipped":
            needed = self._dependencies.unmet(item, attempt["message"], self._ran)
            if needed:
                advice = "give both one shard and like GPUs"
                _fail(attempt, f"It depends on {needed}, which did not run before it; {advice}")

    def _is_last_user(self, item: pytest.Item, failure: SharedFailure) -> bool:
        following = self._item(self._order["test"] + 1) if item is not self._items[-1] else None
        return following is None or (failure.is_within_file and following.path != item.path)

    def _ask_for_next(self) -> Message:
        if self._next_order is None:
            self._gpu_use = torch_gpu.measure(shares_gpu=self._channel.spec.get("shares_gpu", False))
            self._channel.send("next", failed=any(report.failed for report in self._reports))
            self._next_order = self._channel.receive()
        return self._next_order

    def _take_next(self, likely_next: pytest.Item | None) -> None:
        following = self._item(self._ask_for_next().get("test"))
        if following is not likely_next:
            # pytest kept the fixtures that the likely test needs, but another worker took that one.
            self._teardown.prepare_for(following)

    def _item(self, index: Any) -> pytest.Item | None:
        return None if index is None else self._items[index]


def _fail(attempt: Message, message: str) -> None:
    if attempt["outcome"] != "failed":
        attempt |= {"outcome": "failed", "kind": "error", "message": message}
