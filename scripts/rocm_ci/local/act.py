"""Run the real act in host mode."""

from __future__ import annotations

import json
import os
import shutil
import signal
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from rocm_ci import console
from rocm_ci.config import nodes
from rocm_ci.config.project import find_config
from rocm_ci.errors import BadEnvironment, BadInput
from rocm_ci.files import cache_folder, ignored_by_git
from rocm_ci.local import mapping
from rocm_ci.local.events import REPOSITORY, LocalEvent
from rocm_ci.local.log import ActResult, read_line
from rocm_ci.local.workflows import Workflow

# A job must see neither the developer's token nor, under CI, the outer job's files.
_HIDDEN_VARIABLES = ("GITHUB_", "GH_", "INPUT_", "RUNNER_", "ACTIONS_")
# act's jobs share one map of local actions with no lock. On several threads, that now and then crashes it.
_GO_THREADS = "GOMAXPROCS"
_CACHE = ".rocm-ci/cache"
_MARKER = ".rocm-ci-artifacts"


@dataclass(frozen=True)
class LocalRun:
    root: Path
    workflows: Sequence[Workflow]
    event: LocalEvent
    toolkit_names: frozenset[str]
    artifacts: Path | None
    dry_run: bool
    act_args: Sequence[str]
    no_gpu: bool = False


def locate() -> str:
    if found := shutil.which("act") or shutil.which("act", path=os.path.dirname(sys.executable)):
        return found
    raise BadEnvironment(
        "act is not on PATH; run dev/install in a clone of rocm-ci, or `micromamba install -c conda-forge act`, "
        "or get it from https://github.com/nektos/act"
    )


def run(program: str, local_run: LocalRun) -> ActResult:
    if {"-n", "--dryrun"} & set(local_run.act_args):
        raise BadInput("act's -n really runs the steps on this machine; use `rocm-ci act --dry-run`")
    artifacts = _emptied(local_run.artifacts or local_run.root / ".rocm-ci/artifacts")
    ignored_by_git(local_run.root / _CACHE)
    environ = {name: value for name, value in os.environ.items() if not name.startswith(_HIDDEN_VARIABLES)}
    environ |= {"ACT_DISABLE_VERSION_CHECK": "1", _GO_THREADS: "1"}
    result = ActResult()
    with tempfile.TemporaryDirectory(prefix="rocm-ci-") as scratch:
        with subprocess.Popen(
            [program, *_arguments(local_run, Path(scratch), artifacts), *local_run.act_args],
            cwd=local_run.root,
            env=environ | {"DOCKER_HOST": f"unix://{scratch}/no-docker"},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
        ) as process:
            try:
                for line in process.stdout or ():
                    if text := read_line(line.decode(errors="replace"), result):
                        console.say(text)
            finally:
                # If this process is interrupted, act gets the chance to end its jobs.
                if sys.exc_info()[0]:
                    process.send_signal(signal.SIGINT)
        result.status = process.returncode
    if any(path.is_dir() for path in artifacts.iterdir()):
        result.artifacts = artifacts
    return result


def _arguments(local_run: LocalRun, scratch: Path, artifacts: Path) -> list[str]:
    (scratch / "event.json").write_text(json.dumps(local_run.event.payload))
    _copy_workflows(local_run.workflows, scratch / "workflows")
    everything = [*local_run.workflows, *_called(local_run.root, local_run.workflows)]
    labels = {"self-hosted", "ubuntu-latest"}.union(*(workflow.labels() for workflow in everything))
    labels.update(find_config(local_run.root)[0].runner_labels())
    used = actions_of(local_run.root, local_run.workflows)
    mapped = mapping.repositories(used, mapping.export_toolkit(scratch / "toolkit"), local_run.toolkit_names)
    variables = {
        "ROCM_CI_LOCAL_ARTIFACTS": artifacts,
        "ROCM_CI_LOCAL_CACHE": local_run.root / _CACHE,
        "ROCM_CI_LOCAL_TOOLKIT": scratch / "toolkit",
        "ROCM_CI_LOCAL_NO_GPU": "1" if local_run.no_gpu else "",
        "ROCM_CI_DRY_RUN": str(local_run.dry_run).lower(),
        "GITHUB_REPOSITORY": REPOSITORY,
        _GO_THREADS: os.environ.get(_GO_THREADS, ""),  # Steps would inherit act's. Go takes an empty one for unset.
    }
    options = [
        ("--workflows", scratch / "workflows"),
        ("--eventpath", scratch / "event.json"),
        ("--action-cache-path", cache_folder() / "act"),
        ("--container-daemon-socket", "-"),
        ("--artifact-server-addr", "127.0.0.1"),
        ("--cache-server-addr", "127.0.0.1"),
        # Without one, act borrows the developer's login.
        ("--secret", "GITHUB_TOKEN=dummy-token"),
        *(("--platform", f"{label}=-self-hosted") for label in sorted(labels)),
        *(("--local-repository", f"{name}={folder}") for name, folder in mapped.items()),
        *(("--env", f"{name}={value}") for name, value in variables.items()),
    ]
    words = [str(word) for option in options for word in option]
    return [local_run.event.name, "--json", "--rm", "--no-cache-server", *words]


def _copy_workflows(workflows: Sequence[Workflow], folder: Path) -> None:
    folder.mkdir()
    for workflow in workflows:
        if text := workflow.without_containers():
            console.warn(f"{workflow.path.name} has a container job, which runs here without its container")
            (folder / workflow.path.name).write_text(text, encoding="utf-8")
        else:
            shutil.copy(workflow.path, folder)


def actions_of(root: Path, workflows: Sequence[Workflow]) -> list[str]:
    return sorted({action for each in (*workflows, *_called(root, workflows)) for action in each.uses()})


def _called(root: Path, workflows: Sequence[Workflow]) -> list[Workflow]:
    """Read the repository's own reusable workflows and composite actions, which may use this toolkit too."""
    paths = {root / name for workflow in workflows for name in workflow.uses() if name.startswith("./")}
    files: list[Path] = []
    for path in sorted(paths):
        files += [path] if path.is_file() else path.glob("action.y*ml")
    return [Workflow(file, nodes.read(file)) for file in files]


def _emptied(folder: Path) -> Path:
    """Each run starts with no artifacts, as on GitHub. We empty only a folder that we made."""
    if folder.is_dir() and any(folder.iterdir()):
        if not (folder / _MARKER).exists():
            raise BadInput(f"--artifacts: {folder} holds other files; name an empty folder")
        shutil.rmtree(folder)
    ignored_by_git(folder)
    folder.mkdir(exist_ok=True)
    (folder / _MARKER).touch()
    return folder.resolve()
