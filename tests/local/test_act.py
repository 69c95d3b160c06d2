"""`rocm-ci act`, plain act, and the stand-ins for the nested actions."""

import re

import pytest

from acting import DEPS, TESTS, act, artifacts, offline, workflow
from rocm_ci.formats import journal
from rocm_ci.local import events
from rocm_ci.local.mapping import export_toolkit
from support import ROOT, execute, first_yaml


def test_a_job_without_a_runner_is_an_error(project):
    project.write({".github/workflows/ci.yml": "on: push\njobs:\n  a: {runs-on: macos-14, steps: [run: 'true']}"})
    done = act(project)
    assert done.code == 3
    assert "for want of a runner (macos-14)" in done.err


def test_filters_that_act_ignores_are_honoured_and_the_developers_token_is_not_lent(project):
    job = "\njobs:\n  a:\n    runs-on: ${{ matrix.os }}\n    strategy: {matrix: {os: [gpu.1]}}\n    steps:\n"
    job += '      - run: echo "$GITHUB_WORKFLOW $GH_TOKEN" >> "$OUT/ran.log"'
    triggers = {
        "tags": "{push: {tags: [v*]}}",
        "other": "{push: {branches: ['*', '!main']}}",
        "main": "{push: {branches: main}}",
    }
    project.commit({f".github/workflows/{name}.yml": f"name: {name}\non: {on}{job}" for name, on in triggers.items()})
    assert act(project, GH_TOKEN="real").code == 0
    assert project.lines("ran.log") == ["main "]


def test_act_runs_on_one_thread_and_its_steps_do_not(project):
    step = """grep -z ^GOMAXPROCS= /proc/$PPID/environ | tr '\\0' '\\n'; echo "step: $GOMAXPROCS." """
    job = f"runs-on: ubuntu-latest\n    steps:\n      - run: |\n          {step}"
    done = act(project.write({".github/workflows/ci.yml": f"on: push\njobs:\n  a:\n    {job}"}))
    assert "| GOMAXPROCS=1" in done.out
    assert "| step: ." in done.out


@pytest.mark.parametrize(("names", "words"), [(["a:b"], "is not valid"), (["a", "a"], "already exists")])
def test_the_stand_in_refuses_what_github_would(project, names, words):
    steps = "".join(f"- uses: actions/upload-artifact@v4\n  with: {{name: '{name}', path: tests}}\n" for name in names)
    done = act(workflow(project.write(TESTS), steps))
    assert done.code == 1
    assert words in done.out


def test_artifacts_pass_between_jobs(project):
    steps = """
        - uses: actions/upload-artifact@v4
          with: {name: one, path: "tests\\n!tests/test_[b-e].py"}
        - uses: actions/download-artifact@v4
          with: {path: got}
        - run: ls -A got > "$OUT/got.log"
    """
    act(workflow(project.write({**TESTS, "tests/.hidden": ""}), steps))
    assert project.lines("got.log") == ["test_a.py"]


def test_mistakes_in_calling_act(project, tmp_path):
    project.cli("act", PATH=tmp_path).refused(3, "conda-forge")
    project.cli("act").refused(2, "no workflows")
    workflow(project.write(TESTS), "- run: 'true'", on="push")
    project.cli("act", "--label", "x").refused(2, "no workflow takes")
    project.cli("act", "--", "-n").refused(2, "--dry-run")
    project.cli("act", "--artifacts", "tests").refused(2, "holds other files")


def test_plain_act_with_the_documented_flags(project, runner, tmp_path):
    page = (ROOT / "docs/local.md").read_text().partition("## Plain act")[2]
    project.commit(
        {
            **TESTS,
            ".github/workflows/rocm.yml": first_yaml("README.md"),
            "event.json": re.search(r"`(\{.*\})`", page)[1],
        }
    )
    env = {"TOOLKIT": export_toolkit(tmp_path / "toolkit"), "ROCM_CI_DEPS": DEPS, "XDG_CACHE_HOME": tmp_path / "cache"}
    done = execute([*offline(), "bash", "-c", re.search(r"```sh\n(.*?)```", page, re.DOTALL)[1]], project.root, env)
    assert done.code == 0, done.text
    assert project.report(*artifacts(project)).json["counts"]["passed"] == 5, done.text


def test_the_base_is_the_configured_trunk_and_a_builds_files_are_no_part_of_the_change(project):
    project.configure("trunk: develop").commit(TESTS)
    project.git("update-ref", "refs/remotes/origin/develop", "HEAD")
    unpushed = project.branch({"notes.txt": ""}, "develop")
    project.branch({"tests/test_e.py": "def test_e(): pass"})
    assert events.make(project.root, "", ["x"], "", []).payload["pull_request"]["base"]["sha"] == unpushed
    project.write({"a.egg-info/top_level.txt": "", "out/CMakeCache.txt": "", "out/lib/a.h": "", "new.py": ""}).run()
    assert journal.read(project.results / "results.jsonl").changed == ["tests/test_e.py", "new.py"]
