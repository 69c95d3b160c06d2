"""Wall time to the first failure on networkx, start-up included, beside `pytest -x`: first_failure.py WORK

Run ordering.py first, which records the history.
"""

import statistics
import subprocess
import sys
from pathlib import Path

from measure import ROCM_CI, checkout, seconds

repo, python, record = checkout("networkx", Path(sys.argv[1]).resolve())
flags = ["--python", python, "--base", "main", "--history", "../history", "--max-failures", "1"]
ours, times = [*ROCM_CI, "run", "networkx", *flags], []
for case in record["cases"]:
    subprocess.run(["git", "checkout", "-q", case["name"]], cwd=repo, check=True)
    subprocess.run(["git", "clean", "-qfdx"], cwd=repo, check=True)  # the first run then fills the bytecode caches
    times.append([seconds(command, repo) for command in (ours, ours, [python, "-m", "pytest", "networkx", "-x"])])
    print(case["name"], *(f"{taken:.1f} s" for taken in times[-1]), flush=True)
cold, ranked, plain = map(statistics.median, zip(*times, strict=True))
print(f"medians: rocm-ci {ranked:.1f} s, with its retry; pytest -x {plain:.1f} s; {plain / ranked:.1f} times sooner")
print(f"with no cached bytecode: rocm-ci {cold:.1f} s")
