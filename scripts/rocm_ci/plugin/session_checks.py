"""Keep track of the tests that the end of this session has yet to check.

A shared fixture's teardown or a session hook can fail because of any earlier test, and a failure that has no report
shows only in the exit status. If the process dies or is stopped before then, a file names the first such test, so that
the supervisor can run them again.
"""

from __future__ import annotations

import inspect
import os
import sys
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
_HAS_OWN_CLEANUP = pytest.StashKey[bool]()
_open, _write, _close, _unlink = os.open, os.write, os.close, os.unlink  # Bound now, because tests patch os.


def has_session_end_hook(config: pytest.Config, root: str) -> bool:
    """Whether a plugin may judge the session as a whole, or any code of the project runs after the last test."""
    hook = config.hook
    may_judge = bool(_unknown_implementations(hook.pytest_sessionfinish))
    last_hooks = (hook.pytest_runtestloop, hook.pytest_terminal_summary, hook.pytest_unconfigure)
    has_own_hook = any(_is_own_hook(each, root) for last in last_hooks for each in _unknown_implementations(last))
    return may_judge or has_own_hook or config.stash.get(_HAS_OWN_CLEANUP, False)


def notice_cleanups(config: pytest.Config, root: str, owner: object, method: str) -> None:
    """This method of `owner` takes a function to call at the end of the session. Note if the project uses it."""
    register = getattr(owner, method)

    def register_and_note(*args: Any, **kwargs: Any) -> Any:
        if _is_project_file(sys._getframe(1).f_code.co_filename, root):
            config.stash[_HAS_OWN_CLEANUP] = True
        return register(*args, **kwargs)

    setattr(owner, method, register_and_note)


class UncheckedTests:
    def __init__(self, session: pytest.Session, failures: ReportedFailures, root: str, path: str | None) -> None:
        self._session = session
        self._failures = failures
        self._root = root
        self._path = path
        self._has_session_hook = has_session_end_hook(session.config, root)
        notice_cleanups(session.config, root, session, "addfinalizer")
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
        has_cleanup = self._session.config.stash.get(_HAS_OWN_CLEANUP, False)  # Any test may add one.
        return self._has_session_hook or has_cleanup or self._failures.has_others(self._session)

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


def _unknown_implementations(hook: Any) -> list[Any]:
    return [each for each in hook.get_hookimpls() if compatibility.package_of(each) not in _REPORTING_PACKAGES]


def _is_own_hook(implementation: Any, root: str) -> bool:
    """A conftest.py may import its hook from a library."""
    return str(implementation.plugin_name).endswith("conftest.py") or _is_in_project(implementation.function, root)


def _is_in_project(function: object, root: str) -> bool:
    code = getattr(function, "__code__", None)
    return code is not None and _is_project_file(code.co_filename, root)


def _is_project_file(path: str, root: str) -> bool:
    return modules.is_in_checkout(path, root) or path.endswith("/conftest.py")
