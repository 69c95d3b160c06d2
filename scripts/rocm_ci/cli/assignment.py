"""Gather what a shard's run needs from git, the event and the machine."""

from __future__ import annotations

import hashlib
import os
import time
from collections.abc import Mapping
from dataclasses import dataclass

from rocm_ci import __version__, console
from rocm_ci.changes.base import find_base
from rocm_ci.changes.diff import read_change
from rocm_ci.changes.git import Git
from rocm_ci.changes.tree import read_sources
from rocm_ci.config.project import Job
from rocm_ci.errors import BadEnvironment
from rocm_ci.github.event import read_event
from rocm_ci.planning.ranking import rank
from rocm_ci.planning.shards import Rule, Shard
from rocm_ci.planning.situation import Situation
from rocm_ci.results.records import Header
from rocm_ci.rocm import devices, sysroot
from rocm_ci.running.frameworks.choose import framework_for
from rocm_ci.running.session import Assignment
from rocm_ci.running.supervisor import Ranker
from rocm_ci.text import count


@dataclass(frozen=True)
class Order:
    """What the user asked for, beside the job's settings."""

    shard: Shard
    base: str = ""
    mode: str = "run"
    leg: str = ""


def assign(job: Job, order: Order, environ: Mapping[str, str]) -> Assignment:
    settings, event, git = job.settings, read_event(environ), Git(job.root)
    framework = framework_for(job)
    environ = {**environ, **dict(settings.env)}
    gpus = devices.survey(sysroot.from_environment(environ), environ).usable
    if len(gpus) < (settings.min_gpus or 0) and order.mode != "dry-run":
        raise BadEnvironment(
            f"{count(len(gpus), 'usable GPU')}, but min-gpus is {settings.min_gpus}; `rocm-ci doctor` says why"
        )
    head = git.commit("HEAD")
    base = find_base(git, head, order.base, event, job.trunk)
    # Where the actions cannot tell us the matrix, the interpreter's version is what most often differs.
    python = os.path.basename(os.path.realpath(getattr(framework, "python", "")))
    header = Header(
        tool=__version__,
        commit=head or environ.get("GITHUB_SHA", ""),
        base=base,
        platform=job.platform,
        suite=job.suite,
        shard=order.shard.index,
        shards=order.shard.total,
        attempt=event.attempt,
        leg=order.leg or f"{event.job} {python if settings.framework == 'pytest' else settings.framework}".strip(),
        selection=_selection(job),
        mode=order.mode,
        started=round(time.time(), 3),
        arch=gpus[0].arch if gpus else "",
        url=event.url,
        allow_all_skipped=settings.allow_all_skipped,
        gpus_optional=settings.min_gpus == 0,
    )

    def prepare() -> Ranker:
        # On GitHub, files that git does not know are a build's leavings. On a laptop they are new work.
        local = not console.on_actions() or "ACT" in environ
        change = (read_change(git, base, untracked=local) if base else None) or []
        sources = read_sources(git, (".py",)) if change else {}
        return lambda cases: rank(Situation(cases, change, sources), keep_order=settings.keep_order)

    return Assignment(job, framework, header, Rule(order.shard.total), environ, gpus, prepare)


def _selection(job: Job) -> str:
    """Arguments are left out, since they often name the shard, as in `--junitxml=part-1.xml`."""
    paths = sorted(os.path.relpath(job.folder / path, job.root) for path in job.settings.paths or ["."])
    return hashlib.sha256(ascii([paths, job.settings.exclude, job.settings.command]).encode()).hexdigest()[:16]
