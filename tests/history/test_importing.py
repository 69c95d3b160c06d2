"""Durations from pytest-split and from PyTorch."""

import json

import pytest

from support import shared

TESTS = {f"test/test_{name}.py": "class TestA:\n def test_x(self): pass\n def test_y(self): pass" for name in "ab"}


def planned(project, *flags):
    assert project.cli("plan", "--history", "../history", "--shards", "2", *flags).code == 0
    return json.loads((project.root / ".rocm-ci/plan.json").read_text())["seconds"]


@pytest.mark.parametrize("shape", [dict, list])
def test_pytest_splits_durations_rank_and_prove_no_pass(project, shape):
    times = [
        (f"test/test_{file}.py::TestA::test_{name}", seconds)
        for file, name, seconds in zip("aabb", "xyxy", (4, 3, 1, 2.0), strict=True)
    ]
    project.commit({**TESTS, ".test_durations": b"\xef\xbb\xbf\r\n" + json.dumps(shape(times)).encode()})
    said = [project.cli("record", ".test_durations", "--history", "../history").out for _ in range(2)]
    assert [text[:10] for text in said] == ["Recorded 1", "Recorded 0"]
    assert project.order("--history", "../history") == [test for test, _ in sorted(times, key=lambda pair: pair[1])]
    project.branch({"test/test_b.py": ""})
    project.run()
    assert project.report(project.results, "--history", "../history").json["vanished"] == []


def test_pytorchs_file_times_balance_the_plan_until_real_ones_replace_them(project):
    times = {"default": {"default": {"test_a": 1}}, "linux-rocm-mi300": {"default": {"test_a": 600, "test_b": 200}}}
    project.commit({**TESTS, "test-times.json": json.dumps(times)})
    done = project.cli("record", "test-times.json", "--history", "../history", "--platform", "rocm-mi300")
    assert "linux-rocm-mi300" in done.err
    assert planned(project, "--platform", "rocm-mi300") == pytest.approx([400, 400], rel=0.01)
    project.commit(dict.fromkeys(TESTS, "def test_renamed(): pass"))
    project.remember("--platform", "rocm-mi300")
    assert sum(planned(project, "--platform", "rocm-mi300")) < 5


@pytest.mark.parametrize("name", ["test-times", "test-class-times"])
def test_pytorchs_real_files(project, name):
    path = shared(f"data/pytorch/{name}.json")
    project.commit({"test/test_nn.py": "def test_a(): pass"})
    assert project.cli("record", path, "--history", "../history").code == 0
    expected = json.loads(path.read_text())["default"]["default"]["test_nn"]
    assert sum(planned(project)) == pytest.approx(sum(expected.values()) if "class" in name else expected, rel=0.01)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ('{"a": "1,5"}', "'a' has no number"),
        ('{"a": NaN}', "no number"),
        ('{"a": 1', "as its tool"),
        ('{"x": {"y": {}}}', "--job"),
    ],
)
def test_what_is_no_table_of_durations(project, text, words):
    project.write({"times.json": text}).cli("record", "times.json", "--history", "history").refused(2, words)
    assert not (project.root / "history").exists()
