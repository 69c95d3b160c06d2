"""A change, as plain data."""

from __future__ import annotations

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Hunk:
    old_start: int
    new_start: int  # with nothing added: the line before the gap
    removed: list[str]
    added: list[str]
    heading: str = ""  # git's guess at the enclosing definition


@dataclass
class FileChange:
    path: str
    old_path: str  # empty for a new file
    deleted: bool = False
    hunks: list[Hunk] = field(default_factory=list)
    text: str = ""  # as it is now

    @property
    def paths(self) -> list[str]:
        """Both names of a renamed file, since users of the old one are in danger too."""
        return list(dict.fromkeys(filter(None, (self.path, self.old_path))))
