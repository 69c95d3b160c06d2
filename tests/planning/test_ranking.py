import pytest

PROJECT = {
    "lib/__init__.py": "",
    "lib/core.py": "X = 1\n",
    "lib/wrapper.py": "from . import (\n    core,  # the heart\n)\n",
    "kernels/fastGemm.hip": "// one\n",
    "tests/test_aaa.py": "def test_unrelated(): pass\n",
    "tests/test_far.py": "def test_far():\n    import lib.wrapper as w\n",
    "tests/test_fast_gemm.py": "def test_gemm(): pass\n",
    "tests/test_near.py": "def test_near():\n    from lib.core import X\n",
    "tests/test_own.py": "def test_first(): pass\nclass TestB:\n    def test_second(self, b=1):\n        0\n        b\n",
    "tests/unit/conftest.py": "",
    "tests/unit/test_unit.py": "def test_unit(): pass\n",
}


def first(project, count):
    return [test.rpartition("::")[2] for test in project.order("--base", "main")[:count]]


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        ({"lib/core.py": "X = 2\n"}, ["test_near", "test_far", "test_unrelated"]),
        ({"kernels/fastGemm.hip": "// two\n"}, ["test_gemm", "test_unrelated"]),
        ({"tests/unit/conftest.py": "A = 1\n"}, ["test_unit", "test_unrelated"]),
        (
            {"tests/test_own.py": PROJECT["tests/test_own.py"].replace("        b\n", "")},
            ["test_second", "test_first"],
        ),
        ({"lib/core.py": "X = 2\n", "tests/test_zzz.py": "def test_new(): pass"}, ["test_new", "test_near"]),
    ],
    ids=["imports", "names", "conftest", "lines cut from a test", "edited before imports"],
)
def test_what_comes_first(project, change, expected):
    project.commit(PROJECT)
    project.branch(change)
    assert first(project, len(expected)) == expected


@pytest.mark.parametrize("command", [["rm", "lib/core.py"], ["mv", "lib/core.py", "lib/heart.py"]])
def test_the_users_of_a_file_that_is_gone_come_first(project, command):
    project.commit(PROJECT)
    project.git(*command)
    assert first(project, 1) == ["test_near"]


def test_the_log_says_why_and_the_run_keeps_the_listed_order(project):
    project.commit(PROJECT)
    project.branch({"lib/core.py": "X = 2\n", "tests/test_zzz.py": "def test_new(): pass"})
    done = project.run()
    assert "tests/test_zzz.py::test_new: it is new\n  tests/test_near.py::test_near: it imports lib/core.py" in done.out
    assert [test["id"] for test in project.report().json["tests"]] == project.order()


def test_ranking_builds_no_parametrised_fixture_more_often_than_pytest(project):
    tests = """
        import pytest
        @pytest.fixture(scope="{scope}", params=[1, 2])
        def {scope}_wide(request): open("builds.log", "a").write(f"{scope} {{request.param}}\\n")
        def test_a({scope}_wide): pass
        def test_b({scope}_wide): pass
    """
    files = {f"test_{scope}.py": tests.format(scope=scope) for scope in ("module", "session")}
    project.commit(files)
    project.branch({name: text.rstrip() + "; 0" for name, text in files.items()})
    assert first(project, 4) == ["test_b[1]", "test_a[1]", "test_b[2]", "test_a[2]"]
    assert project.run().code == 0
    assert sorted(project.lines("builds.log")) == ["module 1", "module 2", "session 1", "session 2"]
