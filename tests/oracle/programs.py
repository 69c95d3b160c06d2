"""Run pytest and rocm-ci, each forked from this process with its imports done. rocm-ci's workers start as usual."""

import atexit
import gc
import importlib
import os
import resource
import signal
import subprocess
import sys
import traceback
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from textwrap import dedent

import pytest

_MAX_SECONDS = 300
_KEPT_VARIABLES = ("HOME", "LANG", "TMPDIR")


@dataclass(frozen=True)
class Finished:
    code: int  # negative for a signal
    out: str
    err: str


def load(scripts):
    """Import the rocm-ci that is in this folder."""
    sys.path.insert(0, str(scripts))
    for name in ("main", "run", "plan", "record", "report"):
        importlib.import_module(f"rocm_ci.cli.{name}")
    assert Path(sys.modules["rocm_ci"].__file__).is_relative_to(scripts), "another rocm-ci was imported first"
    with suppress(ImportError):
        importlib.import_module("msgspec")
    for name in importlib.import_module("_pytest.config").default_plugins:
        importlib.import_module(f"_pytest.{name}")
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    gc.freeze()


class Workspace:
    """The folder of one scenario, with a log of the commands that ran in it."""

    def __init__(self, root):
        self.root = root
        self.log = []
        self.sysroot = root / "sysroot"
        self.sysroot.mkdir()

    def write(self, name, files):
        for path, text in files.items():
            file = self.root / name / path
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_text(dedent(text))
        return self.root / name

    def commit(self, folder, branch="main"):
        if not (folder / ".git").exists():
            self._git(folder, "init", "-q", "--template=", "-b", branch)
            (folder / ".gitignore").write_text("__pycache__/\n.pytest_cache/\n.coverage*\n")
        else:
            self._git(folder, "checkout", "-q", "-B", branch)
        self._git(folder, "add", "-A")
        self._git(folder, "-c", "user.name=oracle", "-c", "user.email=oracle@example.invalid", "commit", "-qm", branch)

    def pytest(self, folder, *args, **variables):
        def main():
            sys.path.insert(0, str(folder))  # as `python -m pytest` does
            atexit._clear()  # The child ends in os._exit, and is to run only the suite's own exit functions.
            code = pytest.main([*map(str, args), f"--basetemp={self.root / 'basetemp'}"])
            atexit._run_exitfuncs()
            return int(code)

        return self._fork(["pytest", *args], main, folder, variables)

    def rocm_ci(self, folder, *args, **variables):
        def main():
            os.environ["ORACLE_SUPERVISOR"] = str(os.getpid())
            return sys.modules["rocm_ci.cli.main"].main([*map(str, args)])

        return self._fork(["rocm-ci", *args], main, folder, variables)

    def _environment(self):
        return {
            **{name: os.environ[name] for name in _KEPT_VARIABLES if name in os.environ},
            "PATH": f"{Path(sys.executable).parent}:{os.defpath}",
            "GIT_CONFIG_GLOBAL": os.devnull,
            "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
            "PYTEST_DEBUG_TEMPROOT": str(self.root),
            "ROCM_CI_SYSROOT": str(self.sysroot),
            "ORACLE_ROOT": str(self.root),
        }

    def _git(self, folder, *args):
        subprocess.run(["git", *args], cwd=folder, env=self._environment(), check=True)

    def _fork(self, command, main, folder, variables):
        out, err = self.root / "out", self.root / "err"
        sys.stdout.flush()
        pid = os.fork()
        if not pid:
            _be_child(main, folder, {**self._environment(), **variables}, out, err)
        code = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
        finished = Finished(code, out.read_text(errors="replace"), err.read_text(errors="replace"))
        self.log.append((" ".join(map(str, command)).replace(f"{self.root}/", "../"), finished))
        return finished


def _be_child(main, folder, environment, out, err):
    code = 1
    try:
        os.chdir(folder)
        os.environ.clear()
        os.environ.update(environment)
        for descriptor, path in enumerate((out, err), 1):
            path.unlink(missing_ok=True)
            os.dup2(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_APPEND), descriptor)
        signal.signal(signal.SIGINT, signal.default_int_handler)
        signal.alarm(_MAX_SECONDS)
        code = main()
    except BaseException:
        traceback.print_exc()
    finally:
        sys.stdout.flush()
        sys.stderr.flush()
        os._exit(code)
