"""Run a package manager with its output in the log."""

from __future__ import annotations

import subprocess
from collections.abc import Mapping

from rocm_ci import console
from rocm_ci.rocm.install.request import redact


def run_logged(command: list[str], environ: Mapping[str, str], source: str) -> str | None:
    """None on success, else the line that tells why not."""
    last = error = ""
    with subprocess.Popen(
        command,
        env=environ,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        errors="replace",
    ) as process:
        for line in filter(str.strip, process.stdout or ()):
            last = redact(line.strip(), source)
            error = last if last.startswith(("ERROR:", "E:")) else error
            console.note(f"  {last}")
    return None if process.returncode == 0 else error or last or f"exit status {process.returncode}"
