"""Start each worker's process, by a fork if that is safe and afresh if not, and see that none outlives the run."""

from __future__ import annotations

import asyncio
import os
import random
import re
import signal
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from rocm_ci.config.project import Job
from rocm_ci.model.shards import ShardRule
from rocm_ci.plugin.channel import SPEC_VARIABLE, XDIST_VARIABLES, Message
from rocm_ci.rocm import masks
from rocm_ci.running.frameworks.interface import Framework, Launch
from rocm_ci.running.recording.resume import ALL_UNCHECKED_FILE
from rocm_ci.running.scheduling.layout import Cards
from rocm_ci.running.workers.fork_server import ForkServer, ServerSetup
from rocm_ci.running.workers.options import Purpose, WorkerOptions
from rocm_ci.running.workers.process import WorkerProcess

LOG_PART = "log-part"
COVERAGE_PART = "coverage"
_WORKER_VARIABLES = ("ROCM_CI_WORKER", SPEC_VARIABLE)
_MASKS = (masks.ROCR, *masks.HIP_MASKS, "GPU_DEVICE_ORDINAL")
_CONTROLLER_NUMBER = 0
_GRACE_SECONDS = 1.5  # Twice this, and writing the results, fit into the 5 s in which a stopped run ends.


@dataclass(frozen=True)
class PoolSetup:
    job: Job
    framework: Framework
    environ: Mapping[str, str]
    logs: Path
    seed: int
    rule: ShardRule = field(default_factory=ShardRule)
    shard: int = 1
    trace: Message | None = None
    all_cards: Cards = ()
    shares_gpus: bool = False
    cores: int = 1
    preloads_at_once: bool = False  # Otherwise the fork server starts with the first rerun.
    elapsed: float = 0.0  # A resumed run has been going for this long already.


class Launcher:
    def __init__(self, setup: PoolSetup, scratch: Path) -> None:
        self.environ = {**setup.environ, "PYTHONHASHSEED": hash_seed(setup.environ, setup.seed)}
        self.avoided_files: list[str] = []  # Importing these has killed a worker.
        self.fork_server: ForkServer | None = None
        self._setup = setup
        self._scratch = scratch
        self._processes: list[WorkerProcess] = []
        self._run_started = time.time()
        self._lock_folder = scratch / "locks"
        self._lock_folder.mkdir()
        # A resumed run keeps its logs.
        numbers = [re.findall("[0-9]+", log.name) for log in setup.logs.glob("worker-*.log")]
        self._last_number = max((int(found[0]) for found in numbers if found), default=0)

    def new_number(self, options: WorkerOptions) -> int:
        if options.purpose == Purpose.CONTROLLER:
            return _CONTROLLER_NUMBER
        self._last_number += 1
        return self._last_number

    def scratch_of(self, number: int) -> Path:
        return self._scratch / f"worker-{number}"

    def unchecked_file(self, number: int) -> Path:
        """See plugin/session_checks.py."""
        return self._setup.logs / f"worker-{number}.unchecked"

    @property
    def all_unchecked_file(self) -> Path:
        """While this file exists, no test's result is final. A run that ends removes it."""
        return self._setup.logs / ALL_UNCHECKED_FILE

    def parts(self, name: str) -> list[Path]:
        """Return the workers' files of this name, in the order in which the workers started."""
        folders = [self.scratch_of(number) for number in range(self._last_number + 1)]
        files = [file for folder in folders for file in (folder / name, *sorted(folder.glob(f"{name}-rank-*")))]
        return [file for file in files if file.exists()]

    async def launch(
        self,
        number: int,
        cards: Cards,
        options: WorkerOptions,
        xdist: Mapping[str, str] | None,
        extra_spec: Message,
    ) -> tuple[WorkerProcess, bool]:
        """Return the process, and whether it was forked. `xdist` has the variables of a worker's identity."""
        setup, scratch = self._setup, self.scratch_of(number)
        scratch.mkdir(exist_ok=True)
        environ = masks.pinned(self.environ, masks.selectors(cards)) if cards else dict(self.environ)
        seed = setup.seed
        if options.new_seed:
            seed = new_seed()
            environ["PYTHONHASHSEED"] = hash_seed(setup.environ, seed)
        launch = setup.framework.launch(self._scratch, environ)
        environ |= launch.environ | dict(xdist or {}) | {"ROCM_CI_WORKER": str(number)}
        spec = self._spec(number, options) | launch.spec | extra_spec | {"seed": seed, "xdist": xdist is not None}
        command = [*launch.command, *options.arguments] if launch.is_pytest else launch.command
        log = setup.logs / f"worker-{number}.log"
        server = self._server_for(launch, environ, options)
        if server and not options.is_first and self._may_fork(server, cards, options):
            process = self._new_process(spec, scratch, log)
            try:
                if await server.fork(process, command, environ):
                    return process, True
            except asyncio.CancelledError:
                process.kill()
                raise
        process = self._new_process(spec, scratch, log)
        process.start_fresh(command, setup.job.folder, environ)
        return process, False

    async def stop_all(self) -> None:
        """Each worker that is still there gets a moment to tear its fixtures down, and is then killed."""
        for process in self._alive():
            process.send({"type": "quit"})
            process.signal(signal.SIGINT)
        await self._wait_for_all()
        for process in self._alive():
            process.kill()
        if self.fork_server:
            self.fork_server.stop()
        await self._wait_for_all()

    def _alive(self) -> list[WorkerProcess]:
        return [process for process in self._processes if not process.ended.is_set()]

    async def _wait_for_all(self) -> None:
        if waits := [asyncio.ensure_future(process.ended.wait()) for process in self._alive()]:
            await asyncio.wait(waits, timeout=_GRACE_SECONDS)

    def _new_process(self, spec: Message, scratch: Path, log: Path) -> WorkerProcess:
        self._processes = [*self._alive(), WorkerProcess(spec, scratch, log)]
        return self._processes[-1]

    def _may_fork(self, server: ForkServer, cards: Cards, options: WorkerOptions) -> bool:
        # With one GPU a preloaded library may have read the mask, so an unpinned process must start afresh.
        has_expected_mask = bool(cards) == bool(self._setup.all_cards)
        return options.may_fork and has_expected_mask and not options.new_seed and not server.is_off

    def _server_for(self, launch: Launch, environ: Mapping[str, str], options: WorkerOptions) -> ForkServer | None:
        setup = self._setup
        may_start_server = launch.is_pytest and not options.new_seed and options.purpose != Purpose.CONTROLLER
        if self.fork_server or not may_start_server:
            return self.fork_server
        varying: Sequence[str] = (*_WORKER_VARIABLES, *XDIST_VARIABLES)
        if len(setup.all_cards) > 1:
            varying = (*varying, *_MASKS)
        server_setup = ServerSetup(launch.command, setup.job.folder, environ, setup.job.root, varying)
        log = setup.logs / "fork-server.log"
        self.fork_server = ForkServer(server_setup, self._scratch, log, is_eager=setup.preloads_at_once)
        return self.fork_server

    def _spec(self, number: int, options: WorkerOptions) -> Message:
        setup, scratch = self._setup, self.scratch_of(number)
        rule, shard = (ShardRule(), 1) if options.whole_suite else (setup.rule, setup.shard)
        spec: Message = {
            "number": number,
            "root": str(setup.job.root),
            "folder": str(setup.job.folder),
            "rule": rule.as_data(),
            "shard": shard,
            "only": None if options.files is None else sorted(options.files),
            "avoid": self.avoided_files,
            "arguments": list(options.arguments),
            "coverage_file": str(scratch / COVERAGE_PART),
            "lock_folder": str(self._lock_folder),
            "shares_gpu": setup.shares_gpus,
            "watch_imports": options.is_first,
            "is_controller": options.purpose == Purpose.CONTROLLER,
            "run_started": self._run_started,
        }
        if options.purpose == Purpose.TESTS:
            spec["trace"] = setup.trace
            spec["unchecked_file"] = os.path.abspath(self.unchecked_file(number))
        if options.purpose == Purpose.CONTROLLER:
            spec["unchecked_file"] = os.path.abspath(self.all_unchecked_file)
        if not options.owns_reports:
            spec["report_prefix"] = os.path.abspath(setup.logs / f"worker-{number}")
            spec["log_part"] = str(scratch / LOG_PART)
        return spec


def new_seed() -> int:
    return random.SystemRandom().randrange(1, 2**32)


def hash_seed(environ: Mapping[str, str], seed: int) -> str:
    """All processes of a run get one, so that they build the same parameters from a set."""
    given = environ.get("PYTHONHASHSEED", "")
    return given if given not in ("", "random") else str(seed)
