"""Our own cost per trivial test, beside plain pytest, and the supervisor's memory."""

import sys
import tempfile
from pathlib import Path

from measure import medians

# The supervisor's own peak, without its children's.
SUPERVISOR = """
import pathlib, re, rocm_ci.cli.main as cli
code = cli.main(["run"])
pathlib.Path("peak").write_text(re.search(r"VmHWM:\\s+(\\d+)", open("/proc/self/status").read())[1])
raise SystemExit(code)
"""

for total, rounds in ((10_000, 3), (100_000, 1)):
    with tempfile.TemporaryDirectory() as scratch:
        work = Path(scratch)
        for number in range(total // 100):
            (work / f"test_{number}.py").write_text(
                "import pytest\n@pytest.mark.parametrize('n', range(100))\ndef test_a(n): pass\n"
            )
        env = {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "PYTHONDONTWRITEBYTECODE": "1"}
        commands = {"pytest": [sys.executable, "-m", "pytest"], "rocm-ci": [sys.executable, "-c", SUPERVISOR]}
        times = medians(commands, work, rounds, env)
        print(
            f"{total:,} tests: pytest {times['pytest']:.1f} s, rocm-ci {times['rocm-ci']:.1f} s, "
            f"{(times['rocm-ci'] - times['pytest']) / total * 1000:.2f} ms more a test; "
            f"the supervisor's peak is {int((work / 'peak').read_text()) / 1024:.0f} MB"
        )
