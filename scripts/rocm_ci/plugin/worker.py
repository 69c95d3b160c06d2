"""Makes a pytest process a worker or the controller. It loads only under a supervisor. PYTEST_DONT_REWRITE"""

from __future__ import annotations

import atexit
import os
import sys
import threading
from collections.abc import Generator
from typing import Any

import pytest

from rocm_ci.plugin import compatibility, coverage, describe, hangs, other_loops, output_files, session_checks
from rocm_ci.plugin.channel import Channel, Message
from rocm_ci.plugin.failures import FailureRecorder
from rocm_ci.plugin.junit import JunitCollector
from rocm_ci.plugin.loop import Loop
from rocm_ci.plugin.reported_failures import ReportedFailures
from rocm_ci.plugin.selection import Selection
from rocm_ci.plugin.startup import Startup
from rocm_ci.plugin.summary import SummaryRecorder

# These make pytest exit 0 with no test run, or wait for a person.
_REFUSED_OPTIONS = {
    "collectonly": "--collect-only",
    "setuponly": "--setup-only",
    "setupplan": "--setup-plan",
    "usepdb": "--pdb",
    "help": "--help",
    "version": "--version",
    "markers": "--markers",
    "showfixtures": "--fixtures",
    "show_fixtures_per_test": "--fixtures-per-test",
    "cacheshow": "--cache-show",
}
_SESSION = pytest.StashKey[pytest.Session]()
_HAS_COVERAGE = pytest.StashKey[bool]()
_LOOP = pytest.StashKey[Loop]()
_SUMMARY = pytest.StashKey[SummaryRecorder]()

channel = Channel()
_spec = channel.spec
_is_controller = bool(_spec.get("is_controller"))
hangs.dump_stacks_on(_spec["stack_signal"], _spec["stack_file"])
_startup = Startup(channel)
_failures = ReportedFailures()


@pytest.hookimpl(hookwrapper=True, trylast=True)  # This is inside the wrapper that starts the capture.
def pytest_load_initial_conftests(early_config: pytest.Config) -> Generator[None, Any, None]:
    channel.share_output()
    compatibility.hide_own_arguments(early_config)
    session_checks.notice_cleanups(early_config, _spec["root"], early_config, "add_cleanup")
    session_checks.notice_cleanups(early_config, _spec["root"], atexit, "register")
    options = early_config.known_args_namespace
    compatibility.turn_off_xdist(options)
    early_config.stash[_HAS_COVERAGE] = coverage.is_on(options)
    if coverage.is_on(options) and not _is_controller:
        coverage.measure_apart(options, _spec["coverage_file"])
    yield


@pytest.hookimpl(hookwrapper=True)
def pytest_cmdline_main(config: pytest.Config) -> Generator[None, Any, None]:
    _startup.notice_progress()
    channel.send("hello", **_take_over_options(config))
    if _spec.get("xdist"):
        _follow_xdist_conventions(config)
    outcome = yield
    exit_code = None if outcome.excinfo else outcome.get_result()
    loop, summary = config.stash.get(_LOOP, None), config.stash.get(_SUMMARY, None)
    if exit_code == pytest.ExitCode.INTERRUPTED and loop and loop.unchecked:
        loop.unchecked.end_interrupted_session()
    channel.send(
        "bye",
        threads=_threads_that_delay_the_exit(),
        objected=not _is_good(exit_code, config),
        warnings=loop.take_warnings() if loop else 0,
        summary=summary.text if summary else "",
        lacks_coverage=_is_controller and coverage.is_below_threshold(config),
    )
    may_exit_quickly = _is_controller or (loop and loop.may_exit_quickly)
    if may_exit_quickly and _is_good(exit_code, config):
        _exit_quickly()


def pytest_configure(config: pytest.Config) -> None:
    plugins = config.pluginmanager
    plugins.register(_failures, "rocm-ci-failure-count")
    config.stash[_SUMMARY] = SummaryRecorder(config, _spec.get("summary_of", ""))
    plugins.register(config.stash[_SUMMARY], "rocm-ci-summary")
    if _is_controller:
        from rocm_ci.plugin.controller import Controller

        _startup.finish()
        plugins.register(Controller(channel, _failures), "rocm-ci-controller")
        return
    selection = Selection(channel)
    config.stash[_LOOP] = Loop(channel, selection, _failures, _startup.finish)
    plugins.register(_startup, "rocm-ci-startup")
    plugins.register(selection, "rocm-ci-selection")
    plugins.register(config.stash[_LOOP], "rocm-ci-loop")
    plugins.register(FailureRecorder(_spec["root"], _spec["stack_file"]), "rocm-ci-failures")
    hangs.report_plugin_timeouts(channel)
    if trace := _spec.get("trace"):
        from rocm_ci.plugin.tracing import Tracing

        path = os.path.join(trace["folder"], f"worker-{_spec['number']}.jsonl")
        plugins.register(Tracing(_spec["root"], trace["sources"], path), "rocm-ci-tracing")


@pytest.hookimpl(tryfirst=True)
def pytest_sessionstart(session: pytest.Session) -> None:
    config = session.config
    config.stash[_SESSION] = session
    if _spec.get("report_prefix"):  # The process that writes the reports also clears away earlier runs' folders.
        output_files.keep_temporary_folders(config)
    max_warnings = compatibility.take_over_max_warnings(config)
    if loop := config.stash.get(_LOOP, None):
        loop.counts_warnings = max_warnings is not None
    channel.send(
        "configured",
        last_failed_file=compatibility.freeze_last_failed(config),
        only_last_failed=bool(getattr(config.option, "lf", False)),
        max_warnings=max_warnings,
        has_session_end_hook=session_checks.has_session_end_hook(config, _spec["root"]),
    )
    config.pluginmanager.register(_AroundOtherLoops(), "rocm-ci-other-loops")


def pytest_runtestloop(session: pytest.Session) -> bool:
    """pytest calls this after the loops of conftest.py files and installed plugins, and before its own."""
    session.config.stash[_LOOP].run(session)
    return True


class _AroundOtherLoops:
    @pytest.hookimpl(hookwrapper=True, trylast=True)
    def pytest_runtestloop(self, session: pytest.Session) -> Generator[None, Any, None]:
        loop = session.config.stash.get(_LOOP, None)
        if loop:
            _failures.subtract_from(session)
            other_loops.make_room(session.config, loop, channel)
        outcome = yield
        if loop and not outcome.excinfo:
            loop.run(session)  # Another loop may have claimed the tests, and run none.


def _is_good(exit_code: object, config: pytest.Config) -> bool:
    """A shard may well have no tests. If it has some, only a hook can have chosen that exit code."""
    session = config.stash.get(_SESSION, None)
    has_tests = session is not None and session.testscollected > 0
    if exit_code == pytest.ExitCode.NO_TESTS_COLLECTED:
        return not has_tests
    return exit_code == pytest.ExitCode.OK


def _take_over_options(config: pytest.Config) -> Message:
    """Turn off what the supervisor does for the whole shard, and return what it needs for that."""
    options = config.option
    if _spec.get("xdist"):
        config.stash[describe.DIST_MODE] = getattr(options, "dist", "")
    compatibility.turn_off_xdist(options)
    max_failures, options.maxfail = options.maxfail, 0
    junit, options.xmlpath = getattr(options, "xmlpath", None), None
    if junit and not _is_controller:
        config.pluginmanager.register(JunitCollector(), "rocm-ci-junit")
    if getattr(options, "basetemp", None) and not _spec.get("xdist"):
        # pytest empties this folder when it starts, though another process may be using it.
        os.makedirs(options.basetemp, exist_ok=True)
        options.basetemp = os.path.join(options.basetemp, f"worker-{_spec['number']}")
    if prefix := _spec.get("report_prefix"):
        output_files.redirect_reports(config, prefix, _spec["run_started"])
    return {
        "max_failures": max_failures or 0,
        "junit": junit and os.path.abspath(os.path.expanduser(os.path.expandvars(junit))),
        "log_file": output_files.redirect_log_file(config, _spec.get("log_part")),
        "live": getattr(options, "capture", "no") in ("no", "tee-sys"),
        "coverage": config.stash[_HAS_COVERAGE],
        "arguments": compatibility.share_seed(options, _spec["seed"]) if "seed" in _spec else [],
        "exit_timeout": _faulthandler_exit_timeout(config),
        "refused": [flag for name, flag in _REFUSED_OPTIONS.items() if getattr(options, name, False)],
    }


def _faulthandler_exit_timeout(config: pytest.Config) -> float:
    try:
        if config.getini("faulthandler_exit_on_timeout"):
            return float(config.getini("faulthandler_timeout"))
    except ValueError:  # This pytest is older, or has that plugin turned off.
        pass
    return 0


def _follow_xdist_conventions(config: pytest.Config) -> None:
    from rocm_ci.plugin import xdist_worker

    if _is_controller:
        compatibility.hide_xdist_conventions(config)
        compatibility.pretend_xdist_is_installed(config)
        config.pluginmanager.register(_ControllerOptions(), "rocm-ci-controller-options")
        return
    configuration = channel.receive()
    if configuration["type"] == "quit":
        os._exit(0)  # The session has not begun, so there is nothing to clean up.
    xdist_worker.become_worker(config, configuration)
    if events_file := _spec.get("events_file"):
        with_collection, with_passes = _spec["reports_collection"], configuration["wants_passes"]
        recorder = xdist_worker.EventRecorder(
            config, events_file, with_collection=with_collection, with_passes=with_passes
        )
        config.pluginmanager.register(recorder, "rocm-ci-events")


class _ControllerOptions:
    @pytest.hookimpl(tryfirst=True)
    def pytest_configure(self, config: pytest.Config) -> None:
        config.option.dist = "load"  # This is what xdist.is_xdist_controller looks at.
        config.option.numprocesses = _spec["worker_count"]


def _exit_quickly() -> None:
    """Tearing the interpreter down takes a second with torch.

    A crash there shows nothing if no test has run here, and changes nothing if the outcome is red already.
    """
    atexit._run_exitfuncs()
    sys.stdout.flush()
    sys.stderr.flush()
    os._exit(0)


def _threads_that_delay_the_exit() -> list[str]:
    others = [thread for thread in threading.enumerate() if thread is not threading.main_thread()]
    return [thread.name for thread in others if not thread.daemon]
