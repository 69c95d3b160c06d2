"""Record which of the project's functions each test runs.

Each line of the file has a `test`, the functions that are `new` to the file, and those that it `ran`, by number.
"""

from __future__ import annotations

import json
import os
import sys
import threading
from collections.abc import Callable, Generator, Sequence
from types import CodeType, FrameType
from typing import Any

import pytest

Function = tuple[str, str]
_encode = json.JSONEncoder(separators=(",", ":")).encode


class _Monitor:
    """On Python 3.12 and later, each function reports its first call and then runs at full speed.

    One tool meets every function once. The other is armed again, before each test, on just those of the project
    that ran. sys.monitoring.restart_events would do that for all code and all tools, coverage among them.
    """

    def __init__(self, note: Callable[[CodeType], bool]) -> None:
        self._api: Any = sys.monitoring  # type: ignore[attr-defined, unused-ignore]
        self._note, self._spent = note, list[CodeType]()
        self._finder, self._watcher = (tool for tool in (3, 4) if self._api.get_tool(tool) is None)
        for tool in (self._finder, self._watcher):
            self._api.use_tool_id(tool, "rocm-ci")
            self._api.register_callback(tool, self._api.events.PY_START, self._started)
        self._api.set_events(self._finder, self._api.events.PY_START)

    def _started(self, code: CodeType, _: int) -> object:
        if self._note(code):
            self._spent.append(code)
        return self._api.DISABLE

    def rearm(self) -> None:
        spent, self._spent = self._spent, []
        for code in spent:
            self._api.set_local_events(self._watcher, code, 0)
            self._api.set_local_events(self._watcher, code, self._api.events.PY_START)

    def stop(self) -> None:
        self._api.set_events(self._finder, 0)
        for tool in (self._finder, self._watcher):
            self._api.register_callback(tool, self._api.events.PY_START, None)


class _Profiler:
    """Before 3.12 every call costs a callback. Coverage uses sys.settrace, so the two do not meet."""

    def __init__(self, note: Callable[[CodeType], bool]) -> None:
        self._note, self._seen = note, set[int]()
        threading.setprofile(self._called)
        self.rearm()

    def _called(self, frame: FrameType, event: str, _: object) -> None:
        if event == "call" and id(frame.f_code) not in self._seen:
            self._seen.add(id(frame.f_code))
            self._note(frame.f_code)

    def rearm(self) -> None:
        self._seen.clear()
        sys.setprofile(self._called)  # a test may have profiled something itself

    def stop(self) -> None:
        sys.setprofile(None)
        threading.setprofile(None)


class Tracing:
    def __init__(self, root: str, sources: Sequence[str], path: str) -> None:
        self._root = root
        self._sources = set(sources)
        # A project that is installed runs from a copy: site-packages/lib/ops.py stands for src/lib/ops.py.
        self._by_tail = {
            "/".join(parts[start:]): source
            for source in sorted(sources, key=len, reverse=True)
            for parts in [source.split("/")]
            for start in range(max(1, len(parts) - 1))
        }
        self._files: dict[str, str] = {}
        self._numbers: dict[Function, int] = {}
        self._ran: set[Function] = set()
        self._by_fixture: dict[object, set[Function]] = {}
        self._path = path
        self._tracer: _Monitor | _Profiler | None = None

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtestloop(self) -> Generator[None, Any, None]:
        try:
            self._tracer = _Monitor(self._note)
        except (AttributeError, ValueError):  # an older Python, or other tools have the ids
            self._tracer = _Profiler(self._note)
        with open(self._path, "w", encoding="utf-8", buffering=1) as self._file:
            yield
        self._tracer.stop()

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_protocol(self, item: pytest.Item) -> Generator[None, Any, None]:
        self._begin()
        yield
        ran, known = list(self._ran), len(self._numbers)
        numbers = [self._numbers.setdefault(function, len(self._numbers)) for function in ran]
        new = [function for function, number in zip(ran, numbers, strict=True) if number >= known]
        self._file.write(_encode({"test": item.nodeid, "new": new, "ran": numbers}) + "\n")

    @pytest.hookimpl(hookwrapper=True)
    def pytest_fixture_setup(self, fixturedef: Any) -> Generator[None, Any, None]:
        if fixturedef.scope == "function":
            yield
            return
        outer = self._begin()
        yield
        self._by_fixture.setdefault(fixturedef, set()).update(self._ran)
        self._ran |= outer

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_teardown(self, item: pytest.Item) -> None:
        """A shared fixture runs once, but a change to what it runs endangers all its users."""
        for fixturedef in getattr(getattr(item, "_request", None), "_fixture_defs", {}).values():
            self._ran |= self._by_fixture.get(fixturedef, set())

    def _begin(self) -> set[Function]:
        earlier, self._ran = self._ran, set()
        if self._tracer:
            self._tracer.rearm()
        return earlier

    def _note(self, code: CodeType) -> bool:
        file = self._files.get(code.co_filename)
        if file is None:
            file = self._files[code.co_filename] = self._source_of(code.co_filename)
        if file:
            # Python 3.10 knows only the bare name. A nested function counts for the one around it.
            self._ran.add((file, getattr(code, "co_qualname", code.co_name).partition(".<")[0]))
        return bool(file)

    def _source_of(self, filename: str) -> str:
        relative = os.path.normpath(os.path.join(self._root, filename)).removeprefix(self._root + "/")
        _, installed, tail = filename.rpartition("-packages/")
        if installed:
            return self._by_tail.get(tail, "")
        return relative if relative in self._sources else ""
