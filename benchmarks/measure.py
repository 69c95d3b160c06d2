"""What the benchmarks share: timing commands in turn, and reading what they leave."""

import json
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
ROCM_CI = [sys.executable, "-m", "rocm_ci"]
# Bytecode is cached, as it is by default. Without that, compiling the tests outweighs all else at start-up.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
Command = Sequence[str | Path]


def seconds(command: Command, cwd: Path, env: Mapping[str, str] | None = None) -> float:
    start = time.perf_counter()
    done = subprocess.run(command, cwd=cwd, env={**os.environ, **(env or {})}, capture_output=True, text=True)
    elapsed = time.perf_counter() - start
    if done.returncode not in (0, 1):
        sys.exit(f"{command} exited with {done.returncode}\n{done.stdout[-2000:]}{done.stderr[-2000:]}")
    return elapsed


def medians(
    commands: Mapping[str, Command], cwd: Path, rounds: int, env: Mapping[str, str] | None = None
) -> dict[str, float]:
    """The commands take turns, so that a slow spell of the machine falls on all of them."""
    times = [{name: seconds(command, cwd, env) for name, command in commands.items()} for _ in range(rounds)]
    return {name: statistics.median(each[name] for each in times) for name in commands}


def side_by_side(one: Command, other: Command, cwd: Path, swap: bool) -> tuple[float, float]:
    """Both at once, on a core each, so that a machine whose speed drifts slows both alike."""
    cores = sorted(os.sched_getaffinity(0))[:2][:: -1 if swap else 1]
    with ThreadPoolExecutor() as pool:
        first, second = pool.map(
            lambda core, command: seconds(["taskset", "-c", str(core), *command], cwd), cores, (one, other)
        )
    return first, second


def sharing_a_core(one: Command, other: Command, cwd: Path, core: int) -> tuple[float, float]:
    """The processor time of each, with all its children. Two cores differ in speed by more than a small effect."""
    pids = [
        subprocess.Popen(["taskset", "-c", str(core), *each], cwd=cwd, stdout=subprocess.DEVNULL).pid
        for each in (one, other)
    ]
    first, second = (os.wait4(pid, 0) for pid in pids)
    assert {os.waitstatus_to_exitcode(status) for _, status, _ in (first, second)} <= {0, 1}
    return first[2].ru_utime + first[2].ru_stime, second[2].ru_utime + second[2].ru_stime


def outcomes(results: Path, cwd: Path) -> dict[str, str]:
    report = subprocess.run([*ROCM_CI, "report", "--json", results], cwd=cwd, capture_output=True, text=True)
    return {test["id"]: test["outcome"] for test in json.loads(report.stdout)["tests"]}


def simulate_gpus(sysroot: Path, count: int) -> dict[str, str]:
    files = {"dev/kfd": "", "opt/rocm/include/hip/hip_runtime.h": "", "opt/rocm/.info/version": "7.0.0"}
    for number in range(count):
        files[f"dev/dri/renderD{128 + number}"] = ""
        files[f"sys/class/kfd/kfd/topology/nodes/{number}/properties"] = (
            f"simd_count 1216\ngfx_target_version 90402\ndrm_render_minor {128 + number}\nlocation_id {number << 8}\n"
        )
    for name, text in files.items():
        (sysroot / name).parent.mkdir(parents=True, exist_ok=True)
        (sysroot / name).write_text(text)
    return {"ROCM_CI_SYSROOT": str(sysroot)}


def checkout(name: str, work: Path) -> tuple[Path, Path, dict]:
    """The repository, the interpreter and the record of one of the regression suites, made on first use."""
    record = ROOT / f"benchmarks/regressions/{name}.json"
    if not (work / name / "venv").exists():
        subprocess.run([sys.executable, record.with_name("replay.py"), "checkout", record, work / name], check=True)
    subprocess.run(["git", "checkout", "-q", "main"], cwd=work / name / "repo", check=True)
    return work / name / "repo", work / name / "venv/bin/python", json.loads(record.read_text())


def peers(python: Path, folder: Path, *packages: str) -> dict[str, str]:
    """Install other tools beside the suite's own packages, so that only their runs see them."""
    if not folder.exists():
        subprocess.run([python, "-m", "pip", "install", "-qq", "--no-deps", "--target", folder, *packages], check=True)
    return {"PYTHONPATH": str(folder)}
