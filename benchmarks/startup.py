"""How long `env`, `gpus` and a warm action step take, beside Python's own start."""

import sys
import tempfile
from pathlib import Path

from measure import ROCM_CI, ROOT, medians, seconds, simulate_gpus

with tempfile.TemporaryDirectory() as scratch:
    work = Path(scratch)
    env = simulate_gpus(work / "sysroot", 64) | {"RUNNER_TEMP": scratch, "RUNNER_TOOL_CACHE": scratch}
    for name in ("ENV", "OUTPUT", "PATH"):
        env[f"GITHUB_{name}"] = str(work / name)
        (work / name).touch()
    print(f"the launcher's first start: {seconds([ROOT / 'scripts/launch', '--version'], work, env):.1f} s")
    commands = {
        "python -c pass": [sys.executable, "-c", "pass"],
        "rocm-ci env": [*ROCM_CI, "env"],
        "rocm-ci gpus": [*ROCM_CI, "gpus"],
        "the launcher": [ROOT / "scripts/launch", "--version"],
        "the whole set-up step": [ROOT / "scripts/launch", "step", "setup"],
    }
    times = medians(commands, work, 15, env)
    for name, taken in times.items():
        print(f"{name}: {taken:.3f} s, {taken / times['python -c pass']:.1f} times Python's start")
