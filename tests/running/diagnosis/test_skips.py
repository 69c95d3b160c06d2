import asyncio

import pytest

from fake_suite import (
    FakeSuite,
    crashed,
    failed,
    passed,
    passes,
    prepares,
    skipped,
)
from rocm_ci.running.diagnosis.skips import DoubtfulSkip, needing_long_replay, recheck, recheck_at_length


def fails_once_prepared(state):
    return failed() if "prepared" in state else skipped()


def rechecked(suite, *names, is_new=False, had_other_order=True):
    doubts = [DoubtfulSkip(case, [skipped()], is_new, had_other_order, True) for case in suite.pick(*names)]
    return {each.case.id: each.outcome for each in asyncio.run(recheck(doubts, suite.order, suite)).diagnoses}


def test_a_test_that_skips_under_pytest_too_is_left_alone():
    assert rechecked(FakeSuite({"a::1": lambda state: skipped()}), "a::1") == {}


def test_a_skip_for_want_of_another_files_test_is_no_skip():
    assert rechecked(FakeSuite({"a::1": prepares, "b::1": fails_once_prepared}), "b::1") == {"b::1": "failed"}


def test_a_new_skip_is_worth_a_longer_replay():
    suite = FakeSuite({"a::1": prepares, "b::1": fails_once_prepared}, {"a::1": 20})
    assert rechecked(suite, "b::1", is_new=True) == {"b::1": "failed"}


def test_a_long_file_is_replayed_with_one_test_of_each_function():
    tests = {f"a::slow[{n}]": passes for n in range(50)} | {"a::build": prepares, "a::use": fails_once_prepared}
    suite = FakeSuite(tests, dict.fromkeys(tests, 5))
    assert rechecked(suite, "a::use") == {"a::use": "failed"}
    assert suite.reruns() == [["a::slow[0]", "a::build", "a::use"]]


def test_the_earlier_test_with_the_same_parameters_is_replayed_too():
    tests = {"a::build[1]": passes, "a::build[2]": passes, "a::build[3]": prepares, "a::use[3]": fails_once_prepared}
    assert rechecked(FakeSuite(tests, dict.fromkeys(tests, 5)), "a::use[3]") == {"a::use[3]": "failed"}


def test_thirty_files_with_such_skips_are_all_replayed():
    def pair(file):
        return {
            f"{file}::1": lambda state: state.add(file) or passed(),
            f"{file}::2": lambda state: failed() if file in state else skipped(),
        }

    tests = {name: test for n in range(30) for name, test in pair(f"f{n}").items()}
    suite = FakeSuite(tests, {name: 0.9 for name in tests if name.endswith("1")})
    assert len(rechecked(suite, *(name for name in tests if name.endswith("2")))) == 30


def test_a_skip_in_pytests_order_runs_with_no_earlier_test():
    suite = FakeSuite({"a::1": passes, "a::2": passes})
    assert rechecked(suite, "a::2", had_other_order=False) == {"a::2": "passed"}
    assert suite.reruns() == [["a::2"]]


def test_one_that_crashes_does_not_keep_the_rest_from_running():
    suite = FakeSuite({"a::1": lambda state: crashed(), "a::2": passes})
    assert rechecked(suite, "a::1", "a::2") == {"a::1": "failed", "a::2": "passed"}


def run_by_trunk(suite, *names):
    return [DoubtfulSkip(case, [skipped()], True, True, False, ran_last_on_trunk=True) for case in suite.pick(*names)]


def test_only_a_skip_that_is_left_and_was_out_of_reach_needs_a_long_replay():
    tests = {"a::near": lambda state: skipped(), "a::long": passes, "b::runs": passes, "b::far": fails_once_prepared}
    suite = FakeSuite(tests, {"a::long": 40})
    doubts = run_by_trunk(suite, "a::near", "b::runs", "b::far")
    found = asyncio.run(recheck(doubts, suite.order, suite))
    assert [skip.case.id for skip in needing_long_replay(doubts, found, suite.order)] == ["b::far"]


@pytest.mark.parametrize(("max_seconds", "replayed"), [(300, 52), (60, 3)])
def test_a_long_replay_holds_all_earlier_tests_or_one_of_each_function(max_seconds, replayed):
    tests = {"a::build": prepares} | {f"b::slow[{n}]": passes for n in range(50)} | {"c::use": fails_once_prepared}
    suite = FakeSuite(tests, dict.fromkeys(tests, 5))
    found = asyncio.run(recheck_at_length(run_by_trunk(suite, "c::use"), suite.order, suite, max_seconds))
    assert [each.outcome for each in found.diagnoses] == ["failed"]
    assert [len(rerun) for rerun in suite.reruns()] == [replayed]
