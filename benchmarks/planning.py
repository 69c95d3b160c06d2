"""Time and memory of `rocm-ci plan` at 20,000 and at 200,000 tests, with a history and a change."""

import os
import random
import subprocess
import tempfile
import time
from pathlib import Path

from measure import ROCM_CI


def git(work: Path, *args: str) -> None:
    subprocess.run(
        ["git", "-c", "user.name=benchmark", "-c", "user.email=b@example.invalid", *args],
        cwd=work,
        check=True,
        capture_output=True,
    )


def make(work: Path, total: int) -> None:
    rng, cases = random.Random(0), []
    (work / "tests").mkdir()
    for file in range(total // 100):
        (work / f"module_{file}.py").write_text(
            "".join(f"def op_{file}_{n}(x):\n    return x + {n}\n" for n in range(10))
        )
        tests = "".join(f"def test_{n}():\n    assert lib.op_{file}_{n % 10}(1)\n" for n in range(100))
        (work / f"tests/test_{file}.py").write_text(f"import module_{file} as lib\n{tests}")
        cases += [
            f'<testcase classname="tests.test_{file}" name="test_{n}" time="{rng.lognormvariate(-2, 2):.3f}"/>'
            for n in range(100)
        ]
    (work / ".gitignore").write_text("*.xml\nhistory\n")
    (work / "report.xml").write_text(f"<testsuite>{''.join(cases)}</testsuite>")
    git(work, "init", "-b", "main")
    git(work, "add", "-A")
    git(work, "commit", "-m", "Start")
    subprocess.run(
        [*ROCM_CI, "record", "report.xml", "--history", "history"], cwd=work, check=True, capture_output=True
    )
    git(work, "checkout", "-b", "change")
    for file in range(0, 100, 10):
        path = work / f"module_{file}.py"
        path.write_text(path.read_text().replace("x + 3", "x - 3"))
    git(work, "commit", "-am", "Change")


times = []
for total in (20_000, 200_000):
    with tempfile.TemporaryDirectory() as scratch:
        make(Path(scratch), total)
        start = time.perf_counter()
        plan = subprocess.Popen(
            [*ROCM_CI, "plan", "tests", "--history", "history", "--shards", "16"],
            cwd=scratch,
            stdout=subprocess.DEVNULL,
        )
        _, status, usage = os.wait4(plan.pid, 0)
        times.append(time.perf_counter() - start)
        print(f"{total:,} tests: {times[-1]:.2f} s, {usage.ru_maxrss / 1024:.0f} MB, exit status {status}")
print(f"ten times the tests take {times[1] / times[0]:.1f} times as long")
