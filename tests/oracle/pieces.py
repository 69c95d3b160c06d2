"""The pieces that suites are made of. None depends on chance, so plain pytest always gives a suite the same result.

In a piece's text, `_N` stands for its number in the suite, and `SCOPE` for a fixture's scope. Test files start with
`PRELUDE`, where `state` is a set that all the tests of one process share.
"""

from dataclasses import dataclass
from enum import Enum

PRELUDE = "import os, signal, sys, threading, unittest, warnings\nimport pytest\nfrom shared import state\n"


class Needs(Enum):
    """A test that fails only after another passes wherever that other does not run before it.

    No runner that reorders or divides tests can see such a failure, so missing it is a fault only if the order is kept.
    """

    NOTHING = "nothing"
    FILE_ORDER = "the order within its file"
    ONE_PROCESS = "pytest's order, in one process"


@dataclass(frozen=True)
class Piece:
    tests: str = ""
    later_tests: str = ""  # They go into the last file.
    own_file: str = ""  # a test file of its own
    conftest: str = ""
    options: str = ""
    ini: str = ""
    needs: Needs = Needs.NOTHING


_FIXTURE_USERS = """
    class TestUsers_N:
        def test_first(self, resource_N): resource_N.append("first")
        def test_second(self, resource_N): resource_N.append("second")
    def test_third_N(resource_N): resource_N.append("third")
"""


def _fixture(body, tests=_FIXTURE_USERS):
    head = '\n    @pytest.fixture(scope="SCOPE")\n    def resource_N(request):\n        items = []\n'
    return Piece(tests, conftest=head + "".join(f"        {line}\n" for line in body.splitlines()))


GREEN = {
    "passes": Piece("def test_passes_N(): pass"),
    "parameters": Piece("""
        @pytest.mark.parametrize("value", [1, 1, "a b", "é", "x::y", None])
        def test_parameters_N(value): pass
    """),
    "skips": Piece("""
        @pytest.mark.skip
        def test_marked_N(): assert False
        def test_skips_N(): pytest.skip("no fp8")
    """),
    "skipped file": Piece(own_file='pytest.importorskip("absent_module")\ndef test_never_N(): assert False'),
    "xfails": Piece("""
        @pytest.mark.xfail(strict=True)
        def test_xfails_N(): assert False
        @pytest.mark.xfail
        def test_xpasses_N(): pass
    """),
    "unittest": Piece("""
        class TestUnit_N(unittest.TestCase):
            @classmethod
            def setUpClass(cls): cls.ready = True
            def test_b(self): self.assertTrue(self.ready)
            @unittest.expectedFailure
            def test_a(self): self.fail()
    """),
    "fixture": _fixture("yield items"),
    "fixture that checks that all its users ran": _fixture(
        'yield items\nassert request.scope in ("function", "class") or len(items) == 3'
    ),
    "parametrized fixture": Piece("""
        @pytest.fixture(scope="SCOPE", params=["f16", "f32"])
        def dtype_N(request):
            assert "dtype_N" not in state
            state.add("dtype_N")
            yield request.param
            state.remove("dtype_N")
        def test_one_N(dtype_N): pass
        def test_two_N(dtype_N): pass
    """),
    "needs an earlier test": Piece("""
        def test_prepares_N(): state.add("ready_N")
        @pytest.mark.parametrize("size", range(3))
        def test_uses_N(size): assert "ready_N" in state
    """),
    "needs an earlier file": Piece(
        'def test_prepares_N(): state.add("ready_N")', later_tests='def test_uses_N(): assert "ready_N" in state'
    ),
    "steps of a class": Piece("""
        class TestSteps_N:
            done = []
            def test_1(self): self.done.append(1)
            def test_2(self):
                assert self.done == [1]
                self.done.append(2)
            def test_3(self): assert self.done == [1, 2]
    """),
    "must precede a polluter": Piece(
        """
        @pytest.mark.parametrize("size", range(3))
        def test_clean_N(size): assert "dirty_N" not in state
        """,
        later_tests='def test_pollutes_N(): state.add("dirty_N")',
    ),
    "skips unless prepared": Piece("""
        def test_prepares_N(): state.add("ready_N")
        def test_uses_N():
            if "ready_N" not in state: pytest.skip("not prepared")
    """),
    "reads an earlier test's file": Piece("""
        def test_writes_N(): open("made_N.txt", "w").close()
        def test_reads_N(): open("made_N.txt").close()
    """),
    "subtests": Piece("""
        def test_subtests_N(subtests):
            for size in range(3):
                with subtests.test(size=size):
                    if size == 1: pytest.skip()
    """),
    "doctest": Piece('def documented_N():\n    """\n    >>> 1 + 1\n    2\n    """', options="--doctest-modules"),
    "changes folder": Piece("""
        def test_moves_N(tmp_path, monkeypatch):
            monkeypatch.chdir(tmp_path)
            assert not os.listdir()
    """),
    "forks": Piece("""
        def test_forks_N():
            pid = os.fork()
            if not pid: os._exit(0)
            assert os.waitpid(pid, 0)[1] == 0
    """),
    "prints": Piece("""
        def test_prints_N(capfd):
            os.write(1, b"Segmentation fault \\xff")
            assert "fault" in capfd.readouterr().out
    """),
    "warns": Piece('def test_warns_N(): warnings.warn("old")', options="--max-warnings=9"),
    "serial": Piece("@pytest.mark.serial\ndef test_serial_N(): pass"),
    "deselected": Piece("def test_unwanted_N(): assert False", options='-k "not unwanted"'),
    "last failed": Piece(options="--lf"),
    "import mode": Piece(options="--import-mode=importlib"),
    "no capture": Piece(options="-s"),
    "stops at a failure": Piece(options="-x"),
    "port by worker": Piece("""
        @pytest.fixture(scope="session")
        def port_N():
            import fcntl
            with open("port_N-" + os.environ.get("PYTEST_XDIST_WORKER", "main"), "w") as file:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                yield
        @pytest.mark.parametrize("size", range(4))
        def test_listens_N(port_N, size): pass
    """),
    "xdist": Piece("def test_worker_N(worker_id, testrun_uid): assert worker_id", options="-p xdist.plugin"),
    "asyncio": Piece("@pytest.mark.asyncio\nasync def test_async_N(): pass", options="-p pytest_asyncio.plugin"),
    "timeout": Piece("@pytest.mark.timeout(200)\ndef test_quick_N(): pass", options="-p pytest_timeout"),
    "rerunfailures": Piece(
        """
        @pytest.mark.flaky(reruns=1)
        def test_second_try_N():
            tried = "tried_N" in state
            state.add("tried_N")
            assert tried
        """,
        options="-p pytest_rerunfailures",
    ),
    "dependency": Piece(
        """
        @pytest.mark.dependency()
        def test_build_N(): pass
        @pytest.mark.dependency(depends=["test_build_N"])
        def test_use_N(): pass
        """,
        options="-p pytest_dependency",
    ),
}

RED = {
    "fails": Piece("def test_fails_N(): assert 1 == 2"),
    "one parameter fails": Piece('@pytest.mark.parametrize("n", range(4))\ndef test_sizes_N(n): assert n != 2'),
    "repeated id fails": Piece("""
        @pytest.mark.parametrize("n", [1, 2], ids=["same", "same"])
        def test_twins_N(n): assert n == 1
    """),
    "strict xfail passes": Piece("@pytest.mark.xfail(strict=True)\ndef test_xpasses_N(): pass"),
    "set-up fails": _fixture('raise RuntimeError("no device")'),
    "teardown fails": _fixture('yield items\nraise RuntimeError("cannot free")'),
    "finalizer fails": _fixture("request.addfinalizer(lambda: 1 / 0)\nreturn items"),
    "teardown finds a leak": _fixture('yield items\nassert "first" not in items'),
    "teardown finds a leak, after a skip": _fixture(
        "yield items\nassert not items",
        "def test_leaks_N(resource_N): resource_N.append(1)\ndef test_last_N(resource_N): pytest.skip()",
    ),
    "teardown crashes": _fixture('yield items\nif "second" in items: os.abort()'),
    "teardown counts a failure": _fixture('yield items\nrequest.session.testsfailed += "first" in items'),
    "tearDownClass fails": Piece("""
        class TestUnit_N(unittest.TestCase):
            leaked = False
            @classmethod
            def tearDownClass(cls): assert not cls.leaked
            def test_a(self): type(self).leaked = True
            def test_b(self): pass
    """),
    "cleanup fails": Piece("""
        class TestUnit_N(unittest.TestCase):
            def test_a(self): self.addCleanup(self.fail)
    """),
    "subtest fails": Piece("""
        def test_subtests_N(subtests):
            for size in range(3):
                with subtests.test(size=size): assert size != 1
    """),
    "subTest fails before a skip": Piece("""
        class TestUnit_N(unittest.TestCase):
            def test_a(self):
                with self.subTest(size=1): self.fail()
                self.skipTest("the rest needs fp8")
    """),
    "doctest fails": Piece('def documented_N():\n    """\n    >>> 1 + 1\n    3\n    """', options="--doctest-modules"),
    "import fails": Piece(own_file="import absent_module"),
    "syntax error": Piece(own_file="def test_broken_N(:"),
    "import crashes": Piece(own_file="os.abort()"),
    "segfault": Piece("def test_crashes_N(): os.kill(os.getpid(), signal.SIGSEGV)"),
    "killed": Piece("def test_killed_N(): os.kill(os.getpid(), signal.SIGKILL)"),
    "xfail crashes": Piece("@pytest.mark.xfail\ndef test_crashes_N(): os.abort()"),
    "os._exit": Piece("def test_exits_N(): os._exit(3)"),
    "sys.exit": Piece("def test_exits_N(): sys.exit(0)"),
    "pytest.exit": Piece('def test_exits_N(): pytest.exit("enough")'),
    "interrupt": Piece("def test_interrupts_N(): raise KeyboardInterrupt"),
    "writes its expected file": Piece("""
        def test_golden_N():
            if not os.path.exists("golden_N.txt"):
                with open("golden_N.txt", "w") as file: file.write("garbage")
                pytest.fail("the expected file was missing, and has been written")
            with open("golden_N.txt") as file: assert file.read() == "garbage"
    """),
    "warning as error": Piece(
        'def test_warns_N(): warnings.warn("old", FutureWarning)', options="-Werror::FutureWarning"
    ),
    "too many warnings": Piece(
        'def test_warns_N(): [warnings.warn(f"a{n}") for n in range(6)]',
        later_tests='def test_warns_too_N(): [warnings.warn(f"b{n}") for n in range(6)]',
        options="--max-warnings=9",
    ),
    "thread fails": Piece(
        """
        def test_thread_N():
            thread = threading.Thread(target=lambda: 1 / 0)
            thread.start()
            thread.join()
        """,
        options="-Werror::pytest.PytestUnhandledThreadExceptionWarning",
    ),
    "destructor fails at the end": Piece(
        """
        class Handle_N:
            def __del__(self): raise RuntimeError("still open")
        def test_leaves_a_handle_N(request):
            held = [Handle_N()]
            request.config.add_cleanup(held.clear)
        """,
        options="-Werror::pytest.PytestUnraisableExceptionWarning",
    ),
    "hook fails the session": Piece(
        'def test_leaks_N(): state.add("leak_N")',
        conftest="""
        def pytest_sessionfinish(session):
            if "leak_N" in state: session.exitstatus = 1
        """,
    ),
    "hook fails a report": Piece(
        "def test_judged_N(): pass",
        conftest="""
        @pytest.hookimpl(wrapper=True)
        def pytest_runtest_makereport(item, call):
            report = yield
            if item.name == "test_judged_N" and call.when == "call":
                report.outcome, report.longrepr = "failed", "too slow"
            return report
        """,
    ),
    "hook fails after the loop": Piece(
        'def test_leaks_N(): state.add("leak_N")',
        conftest="""
        @pytest.hookimpl(wrapper=True)
        def pytest_runtestloop(session):
            result = yield
            if "leak_N" in state: raise session.Failed("a leak")
            return result
        """,
    ),
    "hook fails in the summary": Piece(
        'def test_leaks_N(): state.add("leak_N")',
        conftest='def pytest_terminal_summary(): assert "leak_N" not in state',
    ),
    "hook fails in unconfigure": Piece(
        'def test_leaks_N(): state.add("leak_N")', conftest='def pytest_unconfigure(): assert "leak_N" not in state'
    ),
    "finalizer of the session fails": Piece("def test_adds_N(request): request.session.addfinalizer(lambda: 1 / 0)"),
    "crash at exit": Piece('def test_registers_N(): __import__("atexit").register(os.abort)'),
    "hook fails outside workers": Piece(
        conftest="""
        def pytest_sessionfinish(session):
            if not hasattr(session.config, "workerinput"): session.exitstatus = 1
        """
    ),
    "hook refuses the collection": Piece(conftest='def pytest_collection_modifyitems(): raise pytest.UsageError("no")'),
    "skips unless prepared, then fails": Piece("""
        def test_prepares_N(): state.add("ready_N")
        def test_uses_N():
            if "ready_N" not in state: pytest.skip("not prepared")
            assert False
    """),
    "skips in a worker, else fails": Piece("""
        @pytest.mark.skipif("PYTEST_XDIST_WORKER" in os.environ, reason="needs the whole machine")
        def test_alone_N(): assert False
    """),
    "needs an earlier test, then fails": Piece("""
        def test_prepares_N(): state.add("ready_N")
        def test_uses_N():
            assert "ready_N" in state
            raise ValueError("wrong")
    """),
    "fails the first time in a process": Piece("""
        def test_warms_up_N():
            warm = "warm_N" in state
            state.add("warm_N")
            assert warm
    """),
    "polluted by an earlier test": Piece(
        'def test_pollutes_N(): state.add("dirty_N")\ndef test_clean_N(): assert "dirty_N" not in state',
        needs=Needs.FILE_ORDER,
    ),
    "polluted by an earlier file": Piece(
        'def test_pollutes_N(): state.add("dirty_N")',
        later_tests='def test_clean_N(): assert "dirty_N" not in state',
        needs=Needs.ONE_PROCESS,
    ),
    "polluted by an import": Piece(
        'def test_clean_N(): assert "dirty_N" not in state', own_file='state.add("dirty_N")', needs=Needs.ONE_PROCESS
    ),
    "serial fails": Piece("@pytest.mark.serial\ndef test_serial_N(): assert False"),
    "asyncio fails": Piece(
        "@pytest.mark.asyncio\nasync def test_async_N(): assert False", options="-p pytest_asyncio.plugin"
    ),
    "times out": Piece("@pytest.mark.timeout(0.05)\ndef test_hangs_N(): signal.pause()", options="-p pytest_timeout"),
    "fails every rerun": Piece(
        "@pytest.mark.flaky(reruns=1)\ndef test_fails_N(): assert False", options="-p pytest_rerunfailures"
    ),
    "dependent test fails": Piece(
        """
        def test_build_N(): pass
        def test_use_N(request):
            from pytest_dependency import depends
            depends(request, ["test_build_N"], scope="module")
            assert False
        """,
        options="-p pytest_dependency",
        ini="automark_dependency = true",
    ),
    "too little coverage": Piece(
        "def never_called_N():\n" + "    print()\n" * 20, options="-p pytest_cov.plugin --cov=. --cov-fail-under=99"
    ),
}

PIECES = GREEN | RED
NEED_EARLIER_TESTS = {
    "needs an earlier test",
    "needs an earlier file",
    "steps of a class",
    "reads an earlier test's file",
}
