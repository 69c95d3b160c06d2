"""The framework that a suite names."""

from __future__ import annotations

from rocm_ci.config.project import Job
from rocm_ci.running.frameworks.interface import Framework


def framework_for(job: Job) -> Framework:
    if job.settings.framework == "ctest":
        from rocm_ci.running.frameworks.ctest import Ctest

        return Ctest(job)
    if job.settings.framework == "command":
        from rocm_ci.running.frameworks.command import Command

        return Command(job)
    from rocm_ci.running.frameworks.pytest import Pytest

    return Pytest(job)
