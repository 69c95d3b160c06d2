"""Run a command in a fresh process that is forked with its imports done, which saves most of a short test's time."""

import multiprocessing
import os
import sys
import tempfile

from rocm_ci.cli import main

_CONTEXT = multiprocessing.get_context("forkserver")
_CONTEXT.set_forkserver_preload([__name__, "requests", *(f"rocm_ci.cli.{name}" for name in main.COMMANDS)])


def run(args, cwd, environ, timeout):
    """The exit code, the output and the errors."""
    with tempfile.NamedTemporaryFile() as out, tempfile.NamedTemporaryFile() as err:
        process = _CONTEXT.Process(target=_child, args=(args, cwd, environ, out.name, err.name))
        process.start()
        process.join(timeout)
        process.kill()
        assert process.exitcode is not None, f"{args} timed out"
        return process.exitcode, *(file.read().decode(errors="replace") for file in (out, err))


def _child(args, cwd, environ, *paths):
    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(environ)
    for descriptor, path in enumerate(paths, 1):
        os.dup2(os.open(path, os.O_WRONLY | os.O_APPEND), descriptor)
    sys.exit(main.main(args))
