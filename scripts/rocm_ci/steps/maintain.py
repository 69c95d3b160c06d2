"""The upkeep step."""

from __future__ import annotations

from dataclasses import replace

from rocm_ci.cli.maintain import NUMBERS, TASKS, Round, keep_up, parse_tasks
from rocm_ci.errors import Exit
from rocm_ci.github import toolkit
from rocm_ci.steps import bot, caches, shared


def main() -> Exit:
    wish = Round(toolkit.parsed("tasks", parse_tasks, list(TASKS)), caches.TRUNK, shared.is_dry_run())
    given = {name.replace("-", "_"): toolkit.parsed(name, parse, None) for name, (parse, _) in NUMBERS.items()}
    wish = replace(wish, **{name: value for name, value in given.items() if value is not None})  # type: ignore[arg-type]
    if not (desk := bot.open_desk()):
        return Exit.OK
    caches.fall_back_on_branch()
    return keep_up(desk, wish)
