"""The Actions cache as a folder, $ROCM_CI_LOCAL_CACHE. A ref sees only its own entries and its base's."""

from __future__ import annotations

import hashlib
import os
import shutil
import sys
import tempfile
from pathlib import Path

KEPT = 50  # entries of one ref and one list of paths
PATHS = [line.strip() for line in os.environ["CACHE_PATH"].splitlines() if line.strip()]


def scope(ref: str) -> Path:
    return Path(os.environ["ROCM_CI_LOCAL_CACHE"], hashlib.sha256(repr([ref, PATHS]).encode()).hexdigest()[:16])


def entries(ref: str) -> list[Path]:
    """Newest first."""
    return [key.parent for key in sorted(scope(ref).glob("*/key"), key=lambda key: -key.stat().st_mtime_ns)]


def copy(source: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    if source.is_dir():
        shutil.copytree(source, target, symlinks=True, dirs_exist_ok=True)
    elif source.exists():
        shutil.copy2(source, target)


def save(key: str, ref: str) -> None:
    if any((entry / "key").read_text() == key for entry in entries(ref)):
        print(f"An entry with the key {key!r} exists already")
        return
    scope(ref).mkdir(parents=True, exist_ok=True)
    entry = Path(tempfile.mkdtemp(dir=scope(ref)))
    for number, path in enumerate(PATHS):
        copy(Path(path).expanduser(), entry / str(number))
    (entry / "key").write_text(key)
    for old in entries(ref)[KEPT:]:
        shutil.rmtree(old, ignore_errors=True)
    print(f"Saved {key!r}")


def restore(key: str, ref: str) -> None:
    refs = [ref, *(f"refs/heads/{os.environ.get(name)}" for name in ("GITHUB_BASE_REF", "CACHE_DEFAULT_BRANCH"))]
    prefixes = [key, *filter(None, map(str.strip, os.environ["CACHE_PREFIXES"].splitlines()))]
    matches = (
        entry
        for each in refs
        for prefix in prefixes
        for entry in entries(each)
        if (entry / "key").read_text().startswith(prefix)
    )
    if (entry := next(matches, None)) is None:
        print(f"No entry for {key!r}")
        return
    for number, path in enumerate(PATHS):
        copy(entry / str(number), Path(path).expanduser())
    with open(os.environ["GITHUB_OUTPUT"], "a") as outputs:
        outputs.write(f"cache-hit={str((entry / 'key').read_text() == key).lower()}\n")
    print(f"Restored {(entry / 'key').read_text()!r}")


if __name__ == "__main__":
    if len(os.environ["CACHE_KEY"]) > 512 or "," in os.environ["CACHE_KEY"]:
        sys.exit("A cache key has at most 512 characters, and no comma")
    {"save": save, "restore": restore}[sys.argv[1]](os.environ["CACHE_KEY"], os.environ["GITHUB_REF"])
