"""Suites that take longer than a replay holds. A test reports the seconds that its marker gives, and takes none."""

import pytest

from samples import PRELUDE

CONFTEST = """
    import pytest
    def pytest_configure(config): config.addinivalue_line("markers", "takes")
    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_makereport(item, call):
        report = (yield).get_result()
        if call.when == "call" and item.get_closest_marker("takes"):
            report.duration = item.get_closest_marker("takes").args[0]
    @pytest.fixture(scope="session")
    def pool():
        live = []
        yield live
        assert "leak" not in live
"""


def takes(seconds, name="test_long"):
    return f"import pytest\n@pytest.mark.takes({seconds})\ndef {name}(): open('long.log', 'a').write('{name}\\n')\n"


def test_a_cause_far_back_in_a_shared_fixture_keeps_its_victim_red_with_no_long_replay(project):
    files = {"test_a.py": "def test_cause(pool): pool.append(1)", "test_b.py": takes(40) + takes(1, "test_short")}
    project.write({"conftest.py": CONFTEST, **files, "test_c.py": "def test_victim(pool): assert not pool"})
    assert project.run().code == 1
    assert project.tests()["test_victim"]["order_dependent"]
    assert project.lines("long.log").count("test_long") == 1


def test_a_leak_is_found_though_the_last_test_was_flaky_and_repeated(project):
    tests = "def test_leaks(pool): pool.append('leak')\ndef test_flaky(): assert not first_time('f')\n"
    project.write({"conftest.py": CONFTEST, "test_a.py": takes(40), "test_b.py": PRELUDE + tests})
    assert project.run().code == 1


@pytest.mark.parametrize(("seconds", "verdict"), [(1, "broken-trunk"), (40, "new")])
def test_a_crash_is_not_excused_while_it_hides_the_end_of_a_long_session(project, seconds, verdict):
    tests = f"""
        import os, pytest, lib
        @pytest.mark.takes({seconds})
        def test_leaks(pool): pool.append(lib.NAME)
        def test_crashes(): os.abort()
    """
    project.configure("suites: {unit: {rerun-at-base: true}}")
    project.commit({"conftest.py": CONFTEST, "test_a.py": tests, "lib.py": "NAME = 'kept'"})
    project.branch({"lib.py": "NAME = 'leak'"})
    assert project.run("--base", "main").code == 1
    assert project.tests()["test_crashes"]["verdict"] == verdict


@pytest.mark.slow
def test_a_flaky_test_is_flaky_with_no_long_replay(project):
    flaky = PRELUDE + "def test_flaky(): assert not first_time('f')\ndef test_after(): pass"
    project.write({"conftest.py": CONFTEST, "test_a.py": takes(40) + takes(1, "test_short"), "test_b.py": flaky})
    assert project.run().code == 0
    assert project.outcomes()["test_flaky"] == "flaky"
    assert project.outcomes()["test_after"] == "passed"
    assert project.lines("long.log").count("test_long") == 1


def test_a_test_that_needs_one_of_an_earlier_file_is_cleared_at_the_end(project):
    prepares = "import lib\ndef test_prepares(): lib.READY = True\n" + takes(10)
    project.commit({"conftest.py": CONFTEST, "lib.py": "READY = False", "test_a.py": prepares})
    project.branch({"test_b.py": "import lib\ndef test_needs(): assert lib.READY"})
    assert project.run("--base", "main").code == 0
    assert project.tests()["test_needs"]["order_dependent"]


def test_numbers_from_a_seed_at_import_are_named_and_do_not_block(project):
    seeded = "import random\nrandom.seed(5)\nUNLUCKY = random.Random(5).random()\ndef test_draws(): random.random()\n"
    seeded += takes(40) + "def test_tolerance(): assert random.random() != UNLUCKY{}"
    project.commit({"conftest.py": CONFTEST, "test_a.py": seeded.format("")})
    project.branch({"test_a.py": seeded.format(", 'edited'")})
    assert project.run("--base", "main").code == 0
    assert "depends on the random numbers" in project.tests()["test_tolerance"]["note"]
    assert project.lines("long.log") == ["test_long"]


@pytest.fixture
def recorded_with_a_distant_dependency(project):
    uses = "import kernel, lib, pytest\ndef test_uses():\n if not lib.READY: pytest.skip()\n assert kernel.VALUE == 1"
    prepares = "import lib\ndef test_prepares(): lib.READY = lib.IS_SUPPORTED\n" + takes(40)
    files = {"lib.py": "READY = False\nIS_SUPPORTED = True", "kernel.py": "VALUE = 1"}
    project.commit({"conftest.py": CONFTEST, "test_a.py": prepares, "test_b.py": uses, **files})
    assert project.run().code == 0
    project.cli("record", project.results, "--history", "../history")
    (project.root / "long.log").unlink()
    return project


def test_a_test_that_trunk_ran_cannot_hide_a_failure_by_skipping_in_our_order(recorded_with_a_distant_dependency):
    project = recorded_with_a_distant_dependency
    project.branch({"kernel.py": "VALUE = 2"})
    assert project.run("--base", "main", "--history", "../history").code == 1
    assert project.outcomes()["test_uses"] == "failed"
    assert project.tests()["test_uses"]["order_dependent"]


@pytest.mark.slow
def test_a_skip_that_trunk_has_too_costs_no_long_replay(recorded_with_a_distant_dependency):
    project = recorded_with_a_distant_dependency
    project.commit({"lib.py": "READY = False\nIS_SUPPORTED = False"})
    project.run()
    project.cli("record", project.results, "--history", "../history")
    (project.root / "long.log").unlink()
    project.branch({"kernel.py": "VALUE = 2"})
    assert project.run("--base", "main", "--history", "../history").code == 0
    assert project.outcomes()["test_uses"] == "skipped"
    assert project.lines("long.log") == ["test_long"]
