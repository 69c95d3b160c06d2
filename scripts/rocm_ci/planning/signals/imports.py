"""Tests that import a changed file, the nearer the likelier, or that sit beneath a changed conftest.py."""

from __future__ import annotations

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping

from rocm_ci.planning.situation import Clue, Situation

_IMPORT = re.compile(r"^[ \t]*(?:from[ \t]+([\w.]+)[ \t]+import[ \t]*(\([^)]*|.*)|import[ \t]+(.*))", re.MULTILINE)
_DECAY = 0.2
_FARTHEST = 6


def clues(situation: Situation) -> Iterator[Clue]:
    changed = [path for file in situation.change for path in file.paths if path.endswith(".py")]
    importers = importers_by_file(situation.sources, changed) if changed else {}
    for path in changed:
        weights: dict[str, float] = {}
        for file, distance in distances(path, importers).items():
            beneath = _beneath(file, situation.by_file) if posixpath.basename(file) == "conftest.py" else []
            for test_file, steps in [(file, distance), *((each, distance + 1) for each in beneath)]:
                if steps:
                    weights.setdefault(test_file, _DECAY**steps)
        verb = "lies beneath" if path.endswith("conftest.py") else "imports"
        yield Clue(f"it {verb} {path}", 0.2 / len(changed), situation.in_files(weights))


def importers_by_file(sources: Mapping[str, str], also: Iterable[str] = ()) -> dict[str, set[str]]:
    """By pattern, not by parsing, which is twenty times slower. `also` names files that are gone."""
    files = {*(path for path in sources if path.endswith(".py")), *also}
    modules: dict[str, list[str]] = defaultdict(list)
    for path in files:
        for name in _module_names(path, files):
            modules[name].append(path)
    importers: dict[str, set[str]] = defaultdict(set)
    for path in files:
        for name in _imported(path, sources.get(path, "")):
            found = modules.get(name) or modules.get(name.rpartition(".")[0], [])
            for target in found:
                importers[target].add(path)
    return importers


def distances(start: str, importers: Mapping[str, set[str]]) -> dict[str, int]:
    found, ring = {start: 0}, [start]
    for distance in range(1, _FARTHEST + 1):
        ring = sorted({user for file in ring for user in importers.get(file, ()) if user not in found})
        found |= dict.fromkeys(ring, distance)
    return found


def _module_names(path: str, files: set[str]) -> Iterator[str]:
    """Any folder that is no package may be on the import path."""
    parts = path.removesuffix(".py").removesuffix("/__init__").split("/")
    for start in range(len(parts)):
        if start == 0 or "/".join([*parts[:start], "__init__.py"]) not in files:
            yield ".".join(parts[start:])


def _imported(path: str, text: str) -> Iterator[str]:
    for module, members, plain in _IMPORT.findall(text):
        names = [entry.split()[0] for entry in re.sub(r"#.*|[(\\]", "", members or plain).split(",") if entry.strip()]
        dots = len(module) - len(module.lstrip("."))
        prefix = [*(path.split("/")[:-dots] if dots else []), module.lstrip(".")]
        yield from (".".join(filter(None, [*prefix, name])) for name in names)


def _beneath(conftest: str, files: Iterable[str]) -> list[str]:
    return [file for file in files if file.startswith(conftest.removesuffix("conftest.py"))]
