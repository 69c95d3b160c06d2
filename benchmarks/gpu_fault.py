"""One out-of-range index among 44 torch tests, under pytest, pytest-xdist and rocm-ci. Needs torch and any GPU."""

import sys
import tempfile
from collections import Counter
from pathlib import Path

from measure import ROCM_CI, outcomes, seconds

TEST = """
import pytest, torch

@pytest.mark.parametrize("n", range(44))
def test_gather(n):
    values = torch.arange(100.0, device="cuda")
    picked = values[torch.tensor([10_000 if n == 3 else n], device="cuda")]
    if n != 3 or {looks}:
        assert picked.item() == n
"""

for title, looks in (("the test reads its result", True), ("the test ends before its kernel", False)):
    print(title)
    with tempfile.TemporaryDirectory() as scratch:
        work = Path(scratch)
        (work / "test_gather.py").write_text(TEST.format(looks=looks))
        plain = [sys.executable, "-m", "pytest", "--junitxml=out/junit.xml"]
        runs = {"pytest": plain, "pytest -n 4": [*plain, "-n", "4"], "rocm-ci": [*ROCM_CI, "run", "--results", "out"]}
        for name, command in runs.items():
            wall, results = seconds(command, work), outcomes(work / "out", work)
            first = next((test for test, outcome in results.items() if outcome == "failed"), None)
            print(
                f"  {name}: {dict(Counter(results.values()))} in {wall:.0f} s; the first to fail is {first}", flush=True
            )
