"""The report step: judge all shards against their plans, and fold them into the history."""

from __future__ import annotations

from pathlib import Path

from rocm_ci import console
from rocm_ci.changes.git import Git
from rocm_ci.cli.judging import give_verdicts
from rocm_ci.cli.report import show
from rocm_ci.config.project import find_root
from rocm_ci.errors import Exit
from rocm_ci.github import toolkit
from rocm_ci.report import markdown
from rocm_ci.results import plan_file
from rocm_ci.results.gather import gather
from rocm_ci.results.tally import tally
from rocm_ci.steps import caches, shared


def main() -> Exit:
    if shared.is_dry_run():
        console.say("Dry run: would check the shards' results against their plans, and record them")
        return Exit.OK
    folder = shared.downloads()
    folder.mkdir(exist_ok=True)  # with no artifact to download, there is none
    runs = gather([str(folder)])
    total = tally(runs, plans=[plan_file.read(path) for path in sorted(folder.rglob(plan_file.NAME))])
    if caches.enabled() and caches.TRUNK in caches.restored():
        give_verdicts(total, Git(find_root(Path.cwd())), caches.TRUNK)
    toolkit.add_summary(markdown.summary(total, "all shards"))
    for outcome, number in total.counts.items():
        toolkit.set_output(outcome, number)
    show(total)
    if caches.enabled() and runs:
        caches.save(runs, shared.history_scope())
    return total.exit
