"""pytest-cov across workers: each measures into a file of its own, and one last process reports on them all."""

from __future__ import annotations

import os
import shutil
from pathlib import Path
from typing import Any

import pytest


def measure_apart(options: Any, data_file: str) -> bool:
    """Whether coverage is on. A part of the suite makes no report, and cannot fall below a threshold."""
    if not getattr(options, "cov_source", None) or options.no_cov:
        return False
    os.environ["COVERAGE_FILE"] = data_file
    options.cov_report, options.cov_fail_under = {"": None}, 0
    return True


def adopt(config: pytest.Config, data_files: list[str]) -> None:
    """Put the workers' files where pytest-cov combines from."""
    plugin: Any = config.pluginmanager.getplugin("_cov")
    target = Path(config.invocation_params.dir, plugin.cov_controller.cov.config.data_file)
    for number, data_file in enumerate(data_files):
        shutil.copyfile(data_file, f"{target}.rocm-ci.{os.getpid()}.{number}")
