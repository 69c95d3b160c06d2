"""Wall time and outcomes on networkx and pint, beside plain pytest and pytest-xdist: suites.py WORK [ROUNDS]

Run ordering.py first, which records the history.
"""

import sys
from pathlib import Path
from xml.etree import ElementTree

from measure import ROCM_CI, checkout, medians, peers, seconds

RATIOS = [("one-worker", "pytest"), ("two-workers", "pytest-n-2"), ("traced", "one-worker"), ("ranked", "one-worker")]


def outcomes(path: Path) -> dict[str, list[str]]:
    tags = ("failure", "error", "skipped")
    cases = ElementTree.parse(path).iter("testcase")
    return {
        f"{case.get('classname')} {case.get('name')}": [tag for tag in tags if case.find(tag) is not None]
        for case in cases
    }


work, rounds = Path(sys.argv[1]).resolve(), int(sys.argv[2]) if sys.argv[2:] else 3
for name in ("networkx", "pint"):
    repo, python, record = checkout(name, work)
    path, *args = record["pytest_args"]
    plain = [python, "-m", "pytest", path, *args]
    xdist = peers(python, work / "xdist", "pytest-xdist", "execnet")["PYTHONPATH"]
    # This run also fills the bytecode caches.
    seconds([*plain, "--junitxml=../plain.xml"], repo)
    options = {
        "one-worker": [],
        "two-workers": ["--workers", "2"],
        "traced": ["--trace"],
        "ranked": ["--history", "../history"],
    }
    commands = {"pytest": plain, "pytest-n-2": ["env", f"PYTHONPATH={xdist}", *plain, "-n", "2"]}
    commands |= {
        run: [*ROCM_CI, "run", path, "--python", python, "--results", f"../{run}", *flags, "--", *args]
        for run, flags in options.items()
    }
    times = medians(commands, repo, rounds)
    expected = outcomes(repo.with_name("plain.xml"))
    for run, peer in RATIOS:
        actual = outcomes(repo.parent / run / "junit.xml")
        different = sorted(test for test in {*expected, *actual} if expected.get(test) != actual.get(test))
        print(f"{name}, {run}: {times[run]:.1f} s, {times[run] / times[peer]:.3f} times {peer}", end="; ")
        print(f"{len(different)} of {len(expected):,} outcomes differ from pytest's {different[:4]}", flush=True)
