"""Which flaky tests get an issue, and which issues have had enough clean passes."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from rocm_ci.triage.issues import Claim, Cover, Place
from rocm_ci.triage.verdicts import Sighting

LEAST_FLAKES = 3


@dataclass(frozen=True)
class Flake:
    test: str
    place: Place
    times: list[float]
    runs: int
    message: str
    url: str


@dataclass(frozen=True)
class Repeat:
    """What became of a disabled test that was run again and again."""

    platform: str
    suite: str
    arch: str
    test: str
    passes: int
    clean: bool


def episodes_of(sightings: Sequence[Sighting]) -> list[int]:
    """The places at which a test flaked: it passed on retry, or failed between two passes as it did at other times."""
    outcomes = ["", *(sighting.outcome for sighting in sightings), ""]
    lone = [
        index
        for index in range(len(sightings))
        if outcomes[index + 1] == "failed" and {outcomes[index], outcomes[index + 2]} <= {"passed", "flaky"}
    ]
    retried = [index for index, sighting in enumerate(sightings) if sighting.outcome == "flaky"]
    # One such failure may be a breakage that the next commit mended.
    ways = Counter(sightings[index].signature for index in (*lone, *retried))
    return sorted([*retried, *(index for index in lone if ways[sightings[index].signature] > 1)])


def clean_passes(claims: Sequence[Claim], repeats: Sequence[Repeat], places: Sequence[Place]) -> int:
    """The fewest of any test that one issue names, on any of the platforms that it holds on. After a failure, none."""
    fewest = []
    for claim in claims:
        passes: dict[tuple[str, str, str], int] = defaultdict(int)
        for each in repeats:
            if Cover([claim], Place(each.platform, each.suite, each.arch)).of_test(each.test):
                if not each.clean:
                    return 0
                passes[each.platform, each.suite, each.test] += each.passes
        untried = {place.platform for place in places if claim.holds_in(place)} - {key[0] for key in passes}
        fewest.append(0 if untried else min(passes.values(), default=0))
    return min(fewest, default=0)
