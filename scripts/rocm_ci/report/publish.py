"""Bring a pull request's one comment up to date."""

from __future__ import annotations

from collections.abc import Sequence

from rocm_ci.config.project import Config
from rocm_ci.github.client import GitHub
from rocm_ci.github.comments import Thread
from rocm_ci.github.pulls import Pull
from rocm_ci.pipeline.standing import standing_of
from rocm_ci.report.comment import comment
from rocm_ci.results.summary import Summary


def publish(github: GitHub, config: Config, pull: Pull, summaries: Sequence[Summary]) -> bool:
    """`pull` is as the API has it now. False if the summaries are older than it, or than the comment."""
    if not summaries or any(summary.head != pull.head for summary in summaries):
        return False
    thread, newest = Thread(github, pull.number), max([summary.run, summary.attempt] for summary in summaries)
    text = comment(standing_of(config, pull, summaries), github.home)
    state = {"kind": "report", "head": pull.head, "run": newest}
    if thread.claim("kind", text, state):
        return True
    existing = thread.find("kind", "report")
    if not existing or (existing.state.get("head") == pull.head and existing.state.get("run", []) > newest):
        return False
    thread.edit(existing, text, **state)
    return True
