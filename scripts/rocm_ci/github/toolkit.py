"""The one adapter over actions_toolkit, which only the launcher installs.

It has no step summary, so we write that file ourselves.
"""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TypeVar

from actions_toolkit import command, core

from rocm_ci.config import values
from rocm_ci.text import one_line, printable

T = TypeVar("T")


def text(name: str) -> str:
    """An input. Shells drop variables with a dash in their names, so the actions pass them with underscores."""
    return str(core.get_input(name.replace("-", "_")))


def parsed(name: str, parse: Callable[[str], T], default: T) -> T:
    return values.named(name, parse, text(name)) if text(name) else default


def set_output(name: str, value: object) -> None:
    core.set_output(name, "" if value is None else str(value))


def export(name: str, value: str) -> None:
    core.export_variable(name, value)


def add_path(folder: str) -> None:
    core.add_path(folder)


def mask(secret: str) -> None:
    core.set_secret(secret)
    print(end="", flush=True)


@contextmanager
def group(title: str) -> Iterator[None]:
    core.start_group(one_line(title))
    print(end="", flush=True)
    try:
        yield
    finally:
        core.end_group()
        print(end="", flush=True)


def annotate(level: str, message: str, **properties: str | int) -> None:
    # Beneath `core`, whose annotations carry every property, even the empty ones.
    given = {name: one_line(str(value)) for name, value in properties.items() if value}
    command.issue_command(level, given, printable(message))
    print(end="", flush=True)


def add_summary(markdown: str) -> None:
    if path := os.environ.get("GITHUB_STEP_SUMMARY"):
        with open(path, "a", encoding="utf-8") as file:
            file.write(markdown)
