"""A worker's line to the supervisor: JSON objects, one a line, over an inherited socket.

worker                                  supervisor
hello, collecting..., settled..., ready
                                        list            ->  cases..., listed
                                        run
next (while tearing down)           ->  run or wait
result                              ->  go or quit, after a failure only
                                        quit            ->  bye
"""

from __future__ import annotations

import hashlib
import json
import os
import socket
from collections.abc import Sequence
from typing import Any

SPEC_VARIABLE = "ROCM_CI_WORKER_SPEC"
Message = dict[str, Any]
# Bound now, because tests patch json and os.
_encode = json.JSONEncoder(separators=(",", ":")).encode
_decode = json.JSONDecoder().decode
_getpid, _exit, _read, _write = os.getpid, os._exit, os.read, os.write


class Channel:
    def __init__(self) -> None:
        with open(os.environ.pop(SPEC_VARIABLE), encoding="utf-8") as file:
            self.spec: Message = json.load(file)
        self._descriptor: int = self.spec["channel"]
        os.set_inheritable(self._descriptor, False)
        self._pid = _getpid()
        self._buffer = b""

    @property
    def forked(self) -> bool:
        return _getpid() != self._pid

    def send(self, kind: str, **content: Any) -> None:
        if self.forked:
            _exit(0)  # a test's child has returned into pytest, and must not run the rest of the suite
        data = (_encode({"type": kind, **content}) + "\n").encode()
        while data:
            data = data[_write(self._descriptor, data) :]

    def share_output(self) -> None:
        """Lend out whatever stands behind stdout and stderr, so that a crash's last words can be read."""
        with socket.socket(fileno=os.dup(self._descriptor)) as line:
            line.setblocking(True)
            socket.send_fds(line, [b"\n"], [1, 2])

    def receive(self) -> Message:
        while b"\n" not in self._buffer:
            data = _read(self._descriptor, 65536)
            if not data:
                return {"type": "quit"}
            self._buffer += data
        line, _, self._buffer = self._buffer.partition(b"\n")
        message: Message = _decode(line.decode())
        return message

    def announce(self, ids: Sequence[str], skipped: Sequence[int] = ()) -> None:
        """Only a digest: a second worker that collected the same need not list it."""
        self.send("ready", count=len(ids), digest=hashlib.sha256(_encode([ids, skipped]).encode()).hexdigest())

    def list(self, cases: Sequence[Message]) -> None:
        for start in range(0, len(cases), 500):
            self.send("cases", cases=cases[start : start + 500])
        self.send("listed")
