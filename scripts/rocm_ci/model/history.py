"""What the history knows of one suite."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

ESTIMATED = "estimated"  # It stands in place of a commit where a duration is a share of a whole file's time.
MAX_CHANGED_FILES = 200  # The history keeps the names of no more. A larger change says nothing about any one file.

Footprint = tuple[str, list[tuple[str, str]]]  # A test, with the files and functions that it ran.

# A footprint names functions, and branches as the function, this separator and a checksum.
BRANCH_SEPARATOR = ":"
MAX_TESTS_PER_BRANCH = 200  # A worker stops recording a branch that this many tests have entered.


@dataclass(slots=True)
class CaseHistory:
    file: str = ""
    seconds: float | None = None  # It is None until the test has run to its end.
    setup_seconds: float = 0.0
    width: int = 0  # How many GPUs it has to itself, or -1 for the whole machine.
    runs: int = 0  # This and the next two count runs on trunk.
    failures: int = 0
    since_failure: int = 0
    clean_runs: int = 0  # Trunk's runs on this very platform since it last failed or was flaky there.
    ran_last: bool = False  # Its latest result on trunk, on this very platform, is no skip.
    commit: str = ""  # The commit at which it was last seen.
    gpu_memory: int = 0  # Its peak in bytes, or 0 if that is unknown.
    needs_whole_gpu: bool = False  # It has run out of GPU memory beside other tests, and passed alone.


@dataclass
class SuiteHistory:
    tests: dict[str, CaseHistory] = field(default_factory=dict)
    footprints: Mapping[str, Mapping[str, list[str]]] = field(default_factory=dict)  # Tests by file and function.
    failed_here: set[str] = field(default_factory=set)  # These failed in earlier runs of this change.
    failed_with: dict[str, dict[str, float]] = field(default_factory=dict)  # Weights by changed file and test.
    workers: int = 0
    borrowed_from: str = ""  # The platform that stands in for one with no past.

    def unmeasured(self) -> bool:
        return any(known.seconds is None for known in self.tests.values())

    def borrow(self, tests: Mapping[str, CaseHistory], borrowed_from: str = "") -> None:
        """Fill gaps with another platform's tests, scaled by how the two compare on those that both have run."""
        if not self.tests:
            self.tests, self.borrowed_from = dict(tests), borrowed_from
            return
        scale = self._time_ratio_to(tests)
        for test, theirs in tests.items():
            seconds = theirs.seconds and theirs.seconds * scale
            if test not in self.tests:
                self.tests[test] = replace(theirs, seconds=seconds)
            elif self.tests[test].seconds is None and self.tests[test].runs:  # One that only skips here stays cheap.
                self.tests[test].seconds = seconds

    def _time_ratio_to(self, tests: Mapping[str, CaseHistory]) -> float:
        our_seconds = their_seconds = 0.0
        for test, theirs in tests.items():
            ours = self.tests.get(test)
            if ours and ours.seconds and theirs.seconds:
                our_seconds += ours.seconds
                their_seconds += theirs.seconds
        return our_seconds / their_seconds if their_seconds else 1.0

    def add(self, other: SuiteHistory) -> None:
        self.borrow(other.tests, other.borrowed_from)
        self.footprints = self.footprints or other.footprints
        self.failed_here |= other.failed_here
        self.failed_with = other.failed_with | self.failed_with
        self.workers = self.workers or other.workers
