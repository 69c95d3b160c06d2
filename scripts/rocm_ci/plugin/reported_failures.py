"""Take the tests' own failures out of pytest's exit status.

The supervisor knows of those, and they may prove flaky. A bad exit status then means that something else has failed
the session.
"""

from __future__ import annotations

import pytest


class ReportedFailures:
    def __init__(self) -> None:
        self._count = 0

    def pytest_runtest_logreport(self, report: pytest.TestReport | pytest.CollectReport) -> None:
        if report.failed and not hasattr(report, "wasxfail"):
            self._count += 1

    pytest_collectreport = pytest_runtest_logreport

    def has_others(self, session: pytest.Session) -> bool:
        """Whether a fixture or a plugin has counted a failure with no report. Only the exit status would show it."""
        return session.testsfailed > self._count

    def subtract_from(self, session: pytest.Session) -> None:
        session.testsfailed = max(0, session.testsfailed - self._count)
        self.forget()

    def forget(self) -> None:
        self._count = 0
