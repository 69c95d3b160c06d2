"""Wall time and outcomes on networkx and pint, beside plain pytest and pytest-xdist: suites.py WORK [ROUNDS]"""

import sys
from pathlib import Path

from measure import ROCM_CI, checkout, medians, outcomes, peers, seconds

work, rounds = Path(sys.argv[1]).resolve(), int(sys.argv[2]) if sys.argv[2:] else 3
for name in ("networkx", "pint"):
    repo, python, record = checkout(name, work)
    path, *args = record["pytest_args"]
    plain = [python, "-m", "pytest", path, *args]
    xdist = [f"{key}={value}" for key, value in peers(python, work / "xdist", "pytest-xdist", "execnet").items()]
    ours = [*ROCM_CI, "run", path, "--python", python, "--results"]
    # This run also fills the bytecode caches.
    seconds([*plain, "--junitxml=../plain.xml", "-o", "junit_family=xunit1"], repo)
    commands = {
        "pytest": plain,
        "one": [*ours, "../one", "--", *args],
        "xdist": ["env", *xdist, *plain, "-n", "2"],
        "two": [*ours, "../two", "--workers", "2", "--", *args],
    }
    times = medians(commands, repo, rounds)
    print(f"{name}: one worker {times['one']:.1f} s, {times['one'] / times['pytest']:.3f} times pytest's")
    print(f"{name}: two workers {times['two']:.1f} s, {times['two'] / times['xdist']:.3f} times pytest -n 2's")
    expected = outcomes(Path("../plain.xml"), repo)
    for results in ("one", "two"):
        # Through our JUnit, copied away from its journal, so that both sides are read alike.
        copy = repo.with_name(f"{results}.xml")
        copy.write_bytes((repo.parent / results / "junit.xml").read_bytes())
        actual = outcomes(copy, repo)
        different = sorted(test for test in {*expected, *actual} if expected.get(test) != actual.get(test))
        print(
            f"{name}, {results}: {len(different)} of {len(expected):,} outcomes differ from pytest's {different[:5]}",
            flush=True,
        )
