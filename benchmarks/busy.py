"""How busy eight simulated GPUs stay on sleeping tests of uneven length, beside pytest-xdist's eight workers."""

import random
import sys
import tempfile
from pathlib import Path

from measure import ROCM_CI, seconds, simulate_gpus

TEST = """
import time, pytest
@pytest.mark.parametrize("length", {lengths})
def test_sleep(length):
    start = time.time()
    time.sleep(length)
    open("spans", "a").write(f"{{start}} {{time.time()}}\\n")
"""

rng = random.Random(0)
with tempfile.TemporaryDirectory() as scratch:
    work = Path(scratch)
    env = simulate_gpus(work / "sysroot", 8) | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    for number in range(20):
        lengths = [round(min(3.0, rng.lognormvariate(-1.5, 1.1)), 4) for _ in range(40)]
        (work / f"test_{number}.py").write_text(TEST.format(lengths=lengths))
    commands = {"rocm-ci": [*ROCM_CI, "run"], "pytest -n 8": [sys.executable, "-m", "pytest", "-p", "xdist", "-n", "8"]}
    for name, command in commands.items():
        wall = seconds(command, work, env)
        spans = [tuple(map(float, line.split())) for line in (work / "spans").read_text().splitlines()]
        (work / "spans").unlink()
        asleep = sum(end - start for start, end in spans) / 8
        window = max(end for _, end in spans) - min(start for start, _ in spans)
        print(f"{name}: {asleep / window:.1%} busy from first test to last, {asleep / wall:.1%} of all {wall:.1f} s")
