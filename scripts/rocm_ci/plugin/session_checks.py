"""Keep track of the tests that the end of this session has yet to check.

A shared fixture's teardown or a session hook can fail because of any earlier test, and a failure that has no report
shows only in the exit status. If the process dies or is stopped before then, a file names the first such test, so that
the supervisor can run them again.
"""

from __future__ import annotations

import inspect
import os
from contextlib import suppress
from typing import Any

import pytest

from rocm_ci.plugin import compatibility, describe
from rocm_ci.plugin.forking import modules
from rocm_ci.plugin.reported_failures import ReportedFailures

# These plugins only report at the end of a session.
_REPORTING_PACKAGES = {
    *("_pytest", "rocm_ci", "xdist", "pytest_cov", "pytest_benchmark", "pytest_html", "pytest_reportlog"),
    *("pytest_rerunfailures", "pytest_asyncio", "pytest_metadata", "pytest_jsonreport", "_hypothesis_pytestplugin"),
}
_open, _write, _close, _unlink = os.open, os.write, os.close, os.unlink  # Bound now, because tests patch os.


def has_session_end_hook(config: pytest.Config) -> bool:
    """Whether a conftest.py or a plugin may judge the session as a whole, or a conftest.py may act on its end."""
    finishing = config.hook.pytest_sessionfinish.get_hookimpls()
    may_judge = any(compatibility.package_of(each) not in _REPORTING_PACKAGES for each in finishing)
    ending = [*config.hook.pytest_terminal_summary.get_hookimpls(), *config.hook.pytest_unconfigure.get_hookimpls()]
    return may_judge or any(str(each.plugin_name).endswith("conftest.py") for each in ending)


def has_own_sessionfinish(config: pytest.Config, root: str) -> bool:
    return any(_is_in_project(each.function, root) for each in config.hook.pytest_sessionfinish.get_hookimpls())


class UncheckedTests:
    def __init__(self, session: pytest.Session, failures: ReportedFailures, root: str, path: str | None) -> None:
        self._session = session
        self._failures = failures
        self._root = root
        self._path = path
        self._has_session_hook = has_own_sessionfinish(session.config, root)
        self._current_test = ""
        self._first_test = ""
        self._first_users: dict[Any, str] = {}  # For each shared fixture that has a teardown to come.
        self._written = ""

    def start_test(self, test_id: str) -> None:
        self._current_test = test_id
        self._first_test = self._first_test or test_id

    def note_shared_fixture(self, fixturedef: Any, item: pytest.Item) -> None:
        if self._has_teardown(fixturedef, item):
            self._first_users.pop(fixturedef, None)
            self._first_users[fixturedef] = self._current_test

    def end_test(self) -> None:
        if self._first_users:
            live = [fixture for fixture in self._first_users if fixture.cached_result is not None]
            self._first_users = {fixture: self._first_users[fixture] for fixture in live}
        if self._needs_exit_status():
            self._write(self._first_test)
        else:
            self._write(next(iter(self._first_users.values()), ""))

    def end_interrupted_session(self) -> None:
        """All fixtures were torn down without an error, but the exit status says only that it was interrupted."""
        self._write(self._first_test if self._needs_exit_status() else "")

    def _needs_exit_status(self) -> bool:
        return self._has_session_hook or self._failures.has_others(self._session)

    def _has_teardown(self, fixturedef: Any, item: pytest.Item) -> bool:
        if fixturedef.argname.startswith(("_xunit_", "_unittest_")):
            return not describe.is_empty_unittest_fixture(fixturedef.argname, item)
        function = inspect.unwrap(fixturedef.func)
        yields = inspect.isgeneratorfunction(function) or inspect.isasyncgenfunction(function)
        code = getattr(function, "__code__", None)
        adds_finalizer = code is not None and "addfinalizer" in code.co_names
        return (yields or adds_finalizer) and _is_in_project(function, self._root)

    def _write(self, test_id: str) -> None:
        if self._path is None or test_id == self._written:
            return
        self._written = test_id
        with suppress(OSError):
            if not test_id:
                _unlink(self._path)
                return
            file = _open(self._path, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o666)
            _write(file, test_id.encode(errors="replace"))
            _close(file)


def _is_in_project(function: object, root: str) -> bool:
    code = getattr(function, "__code__", None)
    if code is None:
        return False
    return modules.is_in_checkout(code.co_filename, root) or code.co_filename.endswith("/conftest.py")
