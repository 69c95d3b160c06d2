"""A quick slice of the oracle. `dev/oracle` is the full run."""

import random
import sys

import pytest

from oracle.agreement import Part, Suite
from oracle.excuses import Case, Change
from oracle.findings import Finding
from oracle.launch import Launch
from support import ROOT, execute

FIRST_RELEASE = "cd0c03f"
FAULTS_OF_THE_FIRST_RELEASE = {
    Finding.FALSE_GREEN: Suite((Part("writes its expected file"),)),
    Finding.FALSE_RED: Suite((Part("needs an earlier test"),), Launch(shards=2, plan=True, order=233)),
    Finding.FALSE_EXCUSE: Change(
        (Case("sequence", ("one mismatch", "sound", "sound"), ("all mismatch", "sound", "sound")),)
    ),
}

# The oracle found these faults, and they have been fixed.
FIXED = {
    "a crash in the teardown of a fixture that the last test never used": Suite(
        (Part("port by worker", scope="package"), Part("teardown crashes")), Launch(order=772)
    ),
    "a skip that only a worker makes, in a file with dependencies": Suite(
        (Part("dependency"), Part("skips in a worker, else fails")), Launch(workers=2)
    ),
    "a test that needs one which a plan gave to another shard": Suite(
        (Part("steps of a class"),), Launch(shards=2, plan=True, order=832)
    ),
    "a failure that awaited its retry when the run was stopped": Suite(
        (Part("dependency"), Part("unittest", "test_b.py"), Part("must precede a polluter", "pkg/test_c.py")),
        Launch(order=227, stop="SIGTERM"),
    ),
    "a teardown that only counts its failure, in a session that was stopped": Suite(
        (Part("teardown counts a failure", "test_b.py"), Part("serial", "test_b.py", "class")),
        Launch(stop="SIGTERM", stop_at=4),
    ),
    "a summary hook that fails, in a session that was killed": Suite(
        (Part("xdist", scope="class"), Part("hook fails in the summary")), Launch(stop="SIGKILL", stop_at=14)
    ),
}


def oracle(*args):
    return execute([sys.executable, "-m", "oracle", "--no-shrink", *args], ROOT, {"PYTHONPATH": ROOT / "tests"}, 900)


def given(scenarios):
    return [f"--scenario={scenario!r}" for scenario in scenarios]


def test_a_slice_of_seeds_shows_no_fault():
    done = oracle("--suites", 6, "--verbose")
    assert "6 suites, 0 faults" in done.out, done.text
    assert done.code == 0


@pytest.mark.parametrize("name", FIXED)
def test_a_fault_that_it_found_stays_fixed(name):
    done = oracle("--verbose", *given([FIXED[name]]))
    assert "1 suites, 0 faults" in done.out, done.text


@pytest.mark.parametrize("kind", [Suite, Change])
def test_a_seed_always_gives_the_same_files(kind):
    for seed in range(200):
        assert kind.draw(random.Random(seed)).files() == kind.draw(random.Random(seed)).files()


@pytest.mark.slow
@pytest.mark.parametrize("finding", FAULTS_OF_THE_FIRST_RELEASE, ids=lambda finding: finding.name)
def test_it_finds_the_faults_of_the_first_release_which_are_gone_now(finding):
    scenario = given([FAULTS_OF_THE_FIRST_RELEASE[finding]])
    assert f"FAULT, given: {finding.value}" in oracle("--commit", FIRST_RELEASE, *scenario).out
    assert oracle(*scenario).code == 0
