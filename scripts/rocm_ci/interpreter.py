"""The user's interpreter: the one that has their packages and runs their tests."""

from __future__ import annotations

import json
import os
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

from rocm_ci.errors import BadEnvironment, BadInput
from rocm_ci.text import first_line, quoted

_PROBE = (
    "import sys; del sys.path[:sys.path[:1] == ['']]; import json; print(); print(json.dumps([sys.prefix, sys.path]))"
)


@dataclass(frozen=True)
class Interpreter:
    executable: str
    prefix: Path
    search_path: tuple[Path, ...]


def default() -> str | None:
    return shutil.which("python") or shutil.which("python3")


def locate(python: str = "") -> str:
    """An absolute path with links kept, since a virtual environment is known by where its link lies."""
    found = shutil.which(os.path.expanduser(python)) if python else default()
    if found:
        return os.path.abspath(found)
    if python:
        raise BadInput(f"python: {quoted(python)} is not an interpreter that exists; give a path or a name on PATH")
    raise BadEnvironment("there is no python or python3 on PATH; install one, or name it with the python setting")


def inspect(executable: str) -> Interpreter:
    try:
        done = subprocess.run([executable, "-c", _PROBE], capture_output=True, text=True, errors="replace", timeout=60)
    except (OSError, subprocess.TimeoutExpired) as error:
        raise BadInput(f"python: {executable} does not start ({error}); name a working interpreter") from None
    try:
        # The last line, because sitecustomize may print.
        prefix, path = json.loads(done.stdout.splitlines()[-1])
    except (IndexError, TypeError, ValueError):
        cause = first_line(done.stderr) or "it gave no answer"
        raise BadInput(f"python: {executable} is not a working Python ({cause}); name another") from None
    return Interpreter(executable, Path(prefix), tuple(map(Path, path)))
