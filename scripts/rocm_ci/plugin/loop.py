"""Run tests one at a time, as the supervisor hands them out."""

from __future__ import annotations

import sys
from collections.abc import Generator
from typing import Any

import pytest

from rocm_ci.plugin import describe, reports
from rocm_ci.plugin.channel import Channel, Message
from rocm_ci.plugin.selection import Selection


class _Untouched(int):
    """An exit status that is equal to the one it was made from, but is another object."""


class Loop:
    def __init__(self, channel: Channel, selection: Selection) -> None:
        self._channel = channel
        self._selection = selection
        self._reports: list[pytest.TestReport] = []
        self._items: list[pytest.Item] = []
        self._next: Message | None = None
        self._failed: int | None = None
        self.objected = False

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self, session: pytest.Session) -> bool:
        self._items = session.items
        ids = describe.unique_ids(self._items)
        self._channel.announce(ids, [index for index, item in enumerate(self._items) if describe.is_skipped(item)])
        order = self._channel.receive()
        while order["type"] != "quit":
            if order["type"] == "run":
                order = self._run(session, order)
                continue
            if order["type"] == "list":
                self._channel.list(
                    [
                        describe.describe(item, test_id, lambda path: self._selection.names(path)[0])
                        for item, test_id in zip(self._items, ids, strict=True)
                    ]
                )
            order = self._channel.receive()
        self._failed = session.testsfailed
        return True

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_sessionfinish(self, session: pytest.Session) -> Generator[None, Any, None]:
        """Did a plugin fail the session? The status cannot tell if a test failed too, which may prove flaky."""
        ours = session.exitstatus = _Untouched(session.exitstatus)
        yield
        changed = session.exitstatus is not ours and session.exitstatus not in (0, 5)
        self.objected = changed or (self._failed is not None and session.testsfailed > self._failed)

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        self._reports.append(report)

    @pytest.hookimpl(trylast=True)
    def pytest_runtest_teardown(self, item: pytest.Item, nextitem: pytest.Item | None) -> None:
        """Only now do we take the next test, so that none waits behind a long one while another GPU is idle."""
        if not self._channel.forked:
            self._claim(item, nextitem)
            _synchronise()

    def _run(self, session: pytest.Session, order: Message) -> Message:
        item, likely = self._items[order["test"]], self._item(order.get("likely"))
        self._reports, self._next = [], None
        item.config.hook.pytest_runtest_protocol(item=item, nextitem=likely)
        attempts = reports.of_test(self._reports, item)
        try:
            self._claim(item, likely)  # if the teardown never reached our hook
        except (Exception, pytest.fail.Exception) as error:
            if attempts[-1]["outcome"] != "failed":
                attempts[-1] |= {"outcome": "failed", "kind": "error", "message": f"In teardown: {error!r}"}
        stop = session.shouldfail or session.shouldstop
        self._channel.send("result", attempts=attempts, **({"stop": str(stop)} if stop else {}))
        assert self._next is not None
        # A failure may have poisoned this process, which is for the supervisor to say.
        suspect = any(attempt["outcome"] == "failed" or "details" in attempt for attempt in attempts)
        if self._next["type"] == "run" and (suspect or stop) and (verdict := self._channel.receive())["type"] == "quit":
            return verdict
        return self._next

    def _claim(self, item: Any, likely: pytest.Item | None) -> None:
        if self._next is not None:
            return
        self._channel.send("next", failed=any(report.failed for report in self._reports))
        self._next = self._channel.receive()
        following = self._item(self._next.get("test"))
        if following is not likely:
            # pytest kept the fixtures that the likely test needs, but another worker took that one.
            item.session._setupstate.teardown_exact(following)

    def _item(self, index: int | None) -> pytest.Item | None:
        return None if index is None else self._items[index]


def _synchronise() -> None:
    """Wait for the test's kernels, so that a fault surfaces in the test that caused it, and in the last test too."""
    cuda = sys.modules.get("torch.cuda")
    if cuda is not None and getattr(cuda, "_initialized", False) is True:
        cuda.synchronize()
