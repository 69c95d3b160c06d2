"""What plain pytest fails must not turn green because our order, or our workers, split it up."""

import pytest

from machines import add_gpus
from support import TOOLS

POOL = """
import pytest
@pytest.fixture(scope="{}", autouse=True)
def pool():
    live = []
    yield live
    assert not live, "leaked"
"""
FLAKY = "import os\ndef test_flaky():\n seen = os.path.exists('seen.log')\n open('seen.log', 'w')\n assert seen\n"
CHAIN = """
import time, pytest
@pytest.mark.dependency()
def test_first(): time.sleep(0.3)
@pytest.mark.dependency(depends=["test_first"])
def test_second(): assert {}
"""
DEPENDENCY = {"PYTEST_ADDOPTS": "-p pytest_dependency"}


@pytest.mark.parametrize(
    ("scope", "mark", "major"), [("module", "", 7), ("session", "", 9), ("module", "@pytest.mark.xfail", 8)]
)
def test_a_leak_that_a_shared_teardown_finds_after_another_test(project, scope, mark, major):
    tests = f"import pytest\n{mark}\ndef test_a(): pass\ndef test_b(pool): {{}}".format
    project.commit({"conftest.py": POOL.format(scope), "test_a.py": tests("pass")})
    project.branch({"test_a.py": tests("pool.append(1)")})
    done = project.run("--base", "main", PYTHONPATH=TOOLS / f"pytest{major}")
    blamed = project.tests()["test_a"]
    assert done.code == 1
    assert "leaked" in blamed["message"]
    assert "any test that used it" in blamed["note"]
    assert blamed["reproduce"].endswith("test_a.py::test_a test_a.py::test_b")


def test_a_shared_teardown_that_only_our_order_upsets_does_not_block(project):
    tests = "def test_a(pool): pool.append(1)\ndef test_b(pool): pool.clear(){}".format
    project.commit({"conftest.py": POOL.format("module"), "test_a.py": tests("")})
    project.branch({"test_a.py": tests("; assert 1")})
    assert project.run("--base", "main").code == 0
    assert project.tests()["test_a"]["order_dependent"] is True


@pytest.mark.parametrize(
    ("fixture", "leak"),
    [
        (POOL.format("module").replace("autouse", "params=[1, 2], autouse"), "pool.extend(os.environ.pop('ONCE', ''))"),
        (
            POOL.format("module").replace('assert not live, "leaked"', 'if live: pytest.fail("leaked")'),
            "pool.append(1)",
        ),
    ],
    ids=["when its parameter changes", "by pytest.fail"],
)
def test_other_ways_for_a_shared_fixture_to_fail(project, fixture, leak):
    tests = "import os\ndef test_a(): pass\ndef test_b(pool): {}".format
    project.commit({"conftest.py": fixture, "test_a.py": tests("pass")})
    project.branch({"test_a.py": tests(leak)})
    assert project.run("--base", "main", ONCE="1").code == 1


def test_a_modules_teardown_that_another_file_breaks_is_not_flaky(project):
    project.write({"state.py": "live = []", "test_a.py": "import state\ndef test_a(): state.live.append(1)"})
    project.write({"test_b.py": "import state\ndef teardown_module(): assert not state.live\ndef test_b(): pass"})
    assert project.run().code == 1
    assert project.outcomes()["test_b"] == "failed"


def test_a_shared_teardown_that_skips_hides_no_error_of_the_tests_own(project):
    shared = '@pytest.fixture(scope="module")\ndef wide(): yield; pytest.skip()'
    project.write({"conftest.py": POOL.format("function") + shared, "test_a.py": "def test_a(wide, pool): pool += [1]"})
    assert project.run("--retries", "0").code == 1
    assert project.outcomes() == {"test_a": "failed"}


@pytest.mark.parametrize(
    ("body", "outcome"), [("assert 0", "failed"), ("pass", "passed"), ("pytest.skip()", "skipped")]
)
def test_an_edited_test_that_skips_for_want_of_an_earlier_one_runs_after_it(project, body, outcome):
    tests = "import pytest\nmade = []\ndef test_a(): made.append(1)\ndef test_b():\n if not made: pytest.skip()\n {}"
    project.commit({"test_a.py": tests.format("1")})
    project.branch({"test_a.py": tests.format(body)})
    assert project.run("--base", "main").code == (outcome == "failed")
    assert project.outcomes()["test_b"] == outcome


@pytest.mark.parametrize("scope", ["function", "module"])
def test_an_xfail_still_covers_what_it_would_under_pytest(project, scope):
    project.write({"conftest.py": POOL.format(scope)})
    project.write({"test_a.py": "import pytest\n@pytest.mark.xfail\ndef test_a(pool): pool.append(1)"})
    assert project.run().code == 0


@pytest.mark.parametrize(
    "files",
    [
        {
            "conftest.py": "def pytest_sessionfinish(session, exitstatus):\n if not exitstatus: session.exitstatus = 1",
            "test_a.py": FLAKY,
        },
        {
            "conftest.py": POOL.format("session"),
            "test_a.py": """
                import pytest
                @pytest.mark.xfail
                def test_a(pool): pool.append(1); raise RuntimeError("HIP out of memory")
                def test_b(): pass
            """,
        },
    ],
    ids=["beside a flaky test", "in a worker that is replaced"],
)
def test_a_failure_at_the_sessions_end_is_not_put_down_to_a_test(project, files):
    assert project.write(files).run().code == 1
    assert project.outcomes()["<session>"] == "failed"


def test_a_test_runs_after_the_one_that_it_depends_on(project):
    project.commit({"test_a.py": CHAIN.format(True)})
    project.branch({"test_a.py": CHAIN.format(False)})
    history = project.junit_history({f"test_a.py::test_{name}": 900 for name in ("first", "second")})
    assert "1 split" in project.cli("plan", "--history", history, "--shards", "2", "--out", "../plan.json").out
    project.run_shards(2, "--plan", "../plan.json", "--workers", "2", into="../out", **DEPENDENCY)
    assert project.outcomes("../out") == {"test_first": "passed", "test_second": "failed"}


def test_a_dependency_in_another_process_fails_but_one_that_was_deselected_skips(project):
    project.write({"test_a.py": CHAIN.format(True).replace("def test_second", "@pytest.mark.serial\ndef test_second")})
    assert project.run("--workers", "2", **DEPENDENCY).code == 1
    assert "depends on test_first, which did not run" in project.tests()["test_second"]["message"]
    project.run("--", "-k", "second", **DEPENDENCY)
    assert project.outcomes() == {"test_second": "skipped"}


@pytest.mark.parametrize(("file", "name"), [("test_b.py", "test_b.py"), ("conftest.py", "<session>")])
def test_an_import_that_fails_only_with_all_cards_in_view(project, sysroot, file, name):
    add_gpus(sysroot, "gfx942", "gfx942")
    text = "import os\nassert ',' not in os.environ['ROCR_VISIBLE_DEVICES']\ndef test_b(): pass"
    project.write({"test_a.py": "def test_a(): pass", file: text})
    assert project.run().code == 1
    assert project.outcomes()[name] == "failed"


def test_files_outside_the_rootdir_do_not_hide_each_other(project):
    project.write({"ci/pytest.ini": "[pytest]", "test_a.py": "import gone", "test_c.py": "def test_c(): pass"})
    project.write({"test_b.py": "import pytest\npytest.importorskip('gone')"})
    assert project.run("test_a.py", "test_b.py", "test_c.py", "--", "-c", "ci/pytest.ini").code == 1
    assert project.outcomes() == {"test_a.py": "failed", "test_b.py": "skipped", "test_c": "passed"}


def test_a_plugins_rerun_leaves_no_fixture_to_a_test_that_another_worker_took(project):
    tests = """
        import time
        runs = []
        def test_a(): runs.append(1); time.sleep(0.2); assert len(runs) > 1
        def test_b(): time.sleep(0.1)
    """
    project.write({f"test_{n}.py": tests for n in range(4)})
    project.run("--workers", "2", "--retries", "0", "--", "-p", "rerunfailures", "--reruns", "1")
    assert project.report().json["counts"] == {"passed": 4, "failed": 0, "skipped": 0, "flaky": 4}


def test_a_failure_that_a_fixture_only_counted_outlasts_its_worker(project):
    tests = """
        import pytest
        @pytest.fixture
        def leak_check(request): yield; request.session.testsfailed += 1
        def test_leaks(leak_check): pass
        def test_flaky():
            import os
            if not os.path.exists("seen.log"): open("seen.log", "w"); os.abort()
    """
    assert project.write({"test_a.py": tests}).run().code == 1
    assert project.outcomes()["<session>"] == "failed"
