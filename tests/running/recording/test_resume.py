"""A run that is stopped and resumed ends as it would have without that."""

import signal

import pytest

from samples import PRELUDE
from support import wait_for

WAITS = "\ndef test_waits():\n if first_time('waiting'): __import__('time').sleep(600)"


def stop_and_resume(project, number, *args):
    with project.start(*args) as run:
        wait_for((project.root / "waiting.log").exists)
        run.send_signal(number)
        run.communicate()
    return project.run("--resume", *args)


def test_failures_get_their_retries_but_not_against_a_file_that_they_wrote(project):
    tests = """
def test_flaky(): assert not first_time("flaky")
def test_golden():
    if not os.path.exists("golden.txt"):
        open("golden.txt", "w").write("garbage")
        pytest.fail("created the file")
    assert open("golden.txt").read() == "garbage"
"""
    stop_and_resume(project.write({"test_a.py": PRELUDE + tests + WAITS}), signal.SIGTERM)
    assert project.outcomes() == {"test_flaky": "flaky", "test_golden": "failed", "test_waits": "passed"}


@pytest.mark.parametrize("number", [signal.SIGKILL, pytest.param(signal.SIGTERM, marks=pytest.mark.slow)])
def test_a_leak_from_before_the_stop_is_found(project, number):
    tests = """
@pytest.fixture(scope="session", autouse=True)
def leak_check(): yield; assert not state
def test_leaks(): state.add(1)
"""
    assert stop_and_resume(project.write({"test_a.py": PRELUDE + tests + WAITS}), number, "--retries", "0").code == 1


@pytest.mark.parametrize(
    ("scope", "number"),
    [
        ("session", signal.SIGTERM),
        ("function", signal.SIGKILL),
        pytest.param("function", signal.SIGTERM, marks=pytest.mark.slow),
    ],
)
def test_a_failure_that_a_fixture_only_counted_is_found(project, scope, number):
    tests = f"""
@pytest.fixture(scope="{scope}")
def leak_check(request): yield; request.session.testsfailed += len(state)
def test_leaks(leak_check): state.add(1)
"""
    assert stop_and_resume(project.write({"test_a.py": PRELUDE + tests + WAITS}), number).code == 1


def test_a_teardown_that_ends_well_at_the_stop_saves_its_tests_a_second_run(project):
    tests = """
@pytest.fixture(scope="session", autouse=True)
def leak_check(): yield
def test_once(): open("ran.log", "a").write("ran\\n")
def test_fails(): assert False
"""
    stop_and_resume(project.write({"test_a.py": PRELUDE + tests + WAITS}), signal.SIGTERM)
    assert project.lines("ran.log") == ["ran"]


def test_the_controller_judges_the_tests_of_workers_that_ended_before_the_stop(project):
    conftest = """
        seen = []
        def pytest_runtest_logreport(report): seen.append(report.nodeid)
        def pytest_sessionfinish(session):
            if not hasattr(session.config, "workerinput") and "test_a.py::test_leaks" in seen: session.exitstatus = 1
    """
    tests = PRELUDE + "def test_leaks(): pass\ndef test_other(): pass\n@pytest.mark.serial" + WAITS
    project.write({"conftest.py": conftest, "test_a.py": tests})
    assert stop_and_resume(project, signal.SIGKILL, "--workers", "2").code == 1


@pytest.mark.parametrize(
    ("tests", "workers"),
    [
        (
            """
def test_leaks(request):
    if "PYTEST_XDIST_WORKER" in os.environ: pytest.skip()
    request.session.testsfailed += 1
    if not first_time("leaks") and first_time("waiting"): __import__("time").sleep(600)
def test_other(): pass
""",
            "2",
        ),
        (
            """
def test_dies_at_exit():
    __import__("atexit").register(os.abort)
    if not first_time("dies") and first_time("waiting"): __import__("time").sleep(600)
""",
            "1",
        ),
    ],
    ids=["after a test that had skipped", "by a crash at exit"],
)
def test_a_bad_end_that_was_being_confirmed_at_the_stop_is_found_again(project, tests, workers):
    project.write({"test_a.py": PRELUDE + tests})
    assert stop_and_resume(project, signal.SIGKILL, "--workers", workers).code == 1


@pytest.mark.parametrize(
    ("conftest", "body"),
    [
        ("exec('def pytest_unconfigure(): check()')", "pass"),
        ("@pytest.hookimpl(wrapper=True)\ndef pytest_runtestloop(): done = yield; check(); return done", "pass"),
        ("def pytest_configure(config): config.add_cleanup(check)", "pass"),
        pytest.param("", "request.config.add_cleanup(conftest.check)", marks=pytest.mark.slow),
        ("", "request.session.addfinalizer(conftest.check)"),
        ("", "__import__('atexit').register(os.abort)"),
    ],
    ids=["a library's hook", "after the loop", "a cleanup", "a test's cleanup", "a finalizer", "atexit"],
)
def test_any_check_after_the_last_test_sees_those_before_the_stop(project, conftest, body):
    conftest = f"import pytest\nleaks = []\ndef check(): assert not leaks\n{conftest}"
    tests = f"import conftest\ndef test_leaks(request): conftest.leaks.append(1); {body}"
    project.write({"conftest.py": conftest, "test_a.py": PRELUDE + tests + WAITS})
    assert stop_and_resume(project, signal.SIGKILL).code == 1
