"""The pytest process that runs no tests, like pytest-xdist's controller.

Suites set up and clean up once in it, and plugins write their reports in it. It receives `add_worker`, which it answers
with `worker_added`, and `worker_done`. The closing `quit` names the files with the workers' coverage.
"""

from __future__ import annotations

import base64
import os
import pickle
import sys
import warnings
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from types import SimpleNamespace
from typing import Any, BinaryIO

import pytest

from rocm_ci.plugin import compatibility, coverage, process_state, session_checks
from rocm_ci.plugin.channel import Channel, Message
from rocm_ci.plugin.reported_failures import ReportedFailures
from rocm_ci.plugin.xdist_worker import EventKind

_PRIVATE_VARIABLES = ("COV_CORE_", "COVERAGE_FILE")
_POLL_SECONDS = 0.2
_IGNORE_PASSES = {
    *("_pytest", "rocm_ci", "xdist", "pytest_cov", "pytest_benchmark", "pytest_rerunfailures"),
    *("pytest_asyncio", "pytest_randomly", "_hypothesis_pytestplugin"),
}


@dataclass(eq=False)
class _Node:
    """Stands for a worker in xdist's hooks."""

    config: pytest.Config
    gateway: SimpleNamespace
    workerinput: dict[str, Any]
    workerinfo: dict[str, Any]
    events: BinaryIO | None  # A rerun has none, since reports show a test's first attempt.
    workeroutput: dict[str, Any] = field(default_factory=dict)


class Controller:
    def __init__(self, channel: Channel, failures: ReportedFailures) -> None:
        self._channel = channel
        self._failures = failures
        self._nodes: dict[int, _Node] = {}

    @pytest.hookimpl(tryfirst=True)
    def pytest_collection(self) -> bool:
        return True

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self, session: pytest.Session) -> bool:
        spec = self._channel.spec
        if count := spec["worker_count"]:
            if session_checks.has_session_end_hook(session.config, spec["root"]):
                Path(spec["unchecked_file"]).touch()  # That hook also judges the tests of workers that have ended.
            specs = [_gateway_spec(f"gw{number}") for number in range(count)]
            _call_xdist_hook(session.config, "pytest_xdist_setupnodes", config=session.config, specs=specs)
        self._channel.announce([])
        while (message := self._next_message())["type"] != "quit":
            if message["type"] == "add_worker":
                self._channel.send("worker_added", **self._add_worker(session.config, message))
            elif message["number"] in self._nodes:
                self._finish_worker(self._nodes.pop(message["number"]))
        coverage.adopt(session.config, message.get("coverage_files", []))
        session.testscollected = message.get("collected", 0)
        self._failures.subtract_from(session)
        return True

    def _next_message(self) -> Message:
        while not self._channel.wait(_POLL_SECONDS):
            for node in self._nodes.values():
                _replay_events(node)
        return self._channel.receive()

    def _add_worker(self, config: pytest.Config, message: Message) -> Message:
        worker_id, number = message["workerinput"]["workerid"], message["number"]
        gateway = SimpleNamespace(id=worker_id, spec=_gateway_spec(worker_id))
        info = {"id": worker_id, "sysplatform": sys.platform, "version_info": tuple(sys.version_info)}
        info |= {"version": sys.version, "executable": sys.executable, "cwd": os.getcwd()}
        events = open(message["events"], "rb") if message["events"] else None  # noqa: SIM115 - see _finish_worker
        node = _Node(config, gateway, {**message["workerinput"], "mainargv": sys.argv}, info, events)
        self._nodes[number] = node
        _call_xdist_hook(config, "pytest_configure_node", node=node)
        _call_xdist_hook(config, "pytest_testnodeready", node=node)
        # Suites share files between workers in the parent of their temporary folders.
        factory = getattr(config, "_tmp_path_factory", None)
        basetemp = str(factory.getbasetemp() / f"popen-{worker_id}-{number}") if factory else ""
        changed = process_state.changed_variables().items()
        return {
            "workerinput": base64.b64encode(pickle.dumps(node.workerinput)).decode(),
            "basetemp": basetemp,
            "wants_passes": _wants_passes(config),
            "environ": {name: value for name, value in changed if not name.startswith(_PRIVATE_VARIABLES)},
        }

    def _finish_worker(self, node: _Node) -> None:
        if node.events is None:
            return
        with node.events:
            _replay_events(node)
        error = None if node.workeroutput else "The worker did not finish its session"
        _call_xdist_hook(node.config, "pytest_testnodedown", node=node, error=error)


def _gateway_spec(worker_id: str) -> SimpleNamespace:
    return SimpleNamespace(id=worker_id, popen=True)


def _wants_passes(config: pytest.Config) -> bool:
    """Sending the report of every test that passes takes time, and most suites have no use for them here."""
    terminal = config.pluginmanager.get_plugin("terminalreporter")
    lists_passes = not {"p", "P", "X"}.isdisjoint(getattr(terminal, "reportchars", ""))
    if lists_passes or getattr(config.option, "durations", None) is not None:
        return True
    hooks = (
        config.hook.pytest_runtest_logreport,
        config.hook.pytest_terminal_summary,
        config.hook.pytest_sessionfinish,
    )
    packages = {compatibility.package_of(implementation) for hook in hooks for implementation in hook.get_hookimpls()}
    return not packages <= _IGNORE_PASSES


def _call_xdist_hook(config: pytest.Config, name: str, /, **arguments: object) -> None:
    if not hasattr(config.hook, name):
        return
    plugins = config.pluginmanager
    left_out = [plugin for plugin in [plugins.get_plugin("_cov")] if plugin is not None]
    plugins.subset_hook_caller(name, left_out)(**arguments)


def _replay_events(node: _Node) -> None:
    for kind, data in _new_events(node.events) if node.events else ():
        if kind == EventKind.WORKER_OUTPUT:
            node.workeroutput = data
        elif kind == EventKind.WARNING:
            _replay_warning(node.config, *data)
        else:
            _replay_report(node.config, kind, data, node)


def _new_events(file: BinaryIO) -> Iterator[tuple[EventKind, Any]]:
    while True:
        position = file.tell()
        try:
            kind, pickled = pickle.load(file)
        except (EOFError, pickle.UnpicklingError):  # The worker has not written the rest yet.
            file.seek(position)
            return
        try:
            data = pickle.loads(pickled)
        except Exception:  # It holds an object of a test module, which this process has not imported.
            continue
        yield EventKind(kind), data


def _replay_report(config: pytest.Config, kind: EventKind, data: Message, node: _Node) -> None:
    report = config.hook.pytest_report_from_serializable(config=config, data=data)
    report.node, report.worker_id = node, node.gateway.id
    if kind == EventKind.COLLECT_REPORT:
        config.hook.pytest_collectreport(report=report)
        return
    if report.when == "setup":
        config.hook.pytest_runtest_logstart(nodeid=report.nodeid, location=report.location)
    config.hook.pytest_runtest_logreport(report=report)
    if report.when == "teardown":
        config.hook.pytest_runtest_logfinish(nodeid=report.nodeid, location=report.location)


def _replay_warning(
    config: pytest.Config, text: str, category: str, place: tuple[str, int], when: str, nodeid: str
) -> None:
    warning_class = _warning_class(category)
    message = warnings.WarningMessage(warning_class(text), warning_class, *place)
    arguments = {"warning_message": message, "when": when, "nodeid": nodeid, "location": None}
    config.hook.pytest_warning_recorded.call_historic(kwargs=arguments)


@cache
def _warning_class(name: str) -> type[Warning]:
    """The summary shows only the name, and the real class may be in a test module."""
    return type(name, (Warning,), {})
