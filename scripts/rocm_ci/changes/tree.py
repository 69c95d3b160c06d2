"""The text of the project's source files, for signals that follow names from file to file."""

from __future__ import annotations

import os

from rocm_ci.changes.git import Git
from rocm_ci.files import read_or_empty

_MOST_BYTES = 2**28


def read_sources(git: Git, suffixes: tuple[str, ...]) -> dict[str, str]:
    sources, budget = {}, _MOST_BYTES
    for path in git.names("ls-files", "-z", "--cached", "--others", "--exclude-standard"):
        if path.endswith(suffixes) and budget > 0 and os.path.isfile(git.root / path):
            sources[path] = read_or_empty(git.root / path)
            budget -= len(sources[path])
    return sources
