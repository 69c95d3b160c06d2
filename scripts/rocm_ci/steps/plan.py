"""The plan step: freeze a plan, and lay it out with the history for the shards to download."""

from __future__ import annotations

import json
import os
import shutil
import tempfile
from pathlib import Path

from rocm_ci import console
from rocm_ci.cli.context import Context
from rocm_ci.cli.plan import describe, freeze, matrix
from rocm_ci.config.project import resolve
from rocm_ci.errors import Exit
from rocm_ci.github import artifacts, toolkit
from rocm_ci.history import branch
from rocm_ci.report import markdown
from rocm_ci.results import plan_file
from rocm_ci.steps import caches, shared


def main() -> Exit:
    job = resolve(toolkit.text("platform"), toolkit.text("suite"), shared.given_settings(), unbuilt=True)
    context = Context(job, os.environ, toolkit.text("base"))
    if caches.enabled():
        if toolkit.text("history-branch") and caches.TRUNK not in caches.restored():
            branch.pull(context.git, toolkit.text("history-branch"), caches.TRUNK)
        context.histories = caches.restored()
    bundle = Path(tempfile.mkdtemp(prefix="plan-", dir=shared.state_folder()))
    plan = freeze(context, bundle / plan_file.NAME)
    for folder in context.histories:
        shutil.copytree(folder, bundle / folder.name)
    console.say("\n".join(describe(plan)))
    toolkit.add_summary(f"## rocm-ci, plan\n\n{markdown.block(chr(10).join(describe(plan)))}")
    toolkit.set_output("matrix", json.dumps(matrix(plan)))
    toolkit.set_output("shards", plan.rule.total)
    toolkit.set_output("plan", artifacts.name_for_plan(plan, shared.leg()))
    toolkit.set_output("file", bundle / plan_file.NAME)
    toolkit.set_output("upload", "" if shared.is_dry_run() else bundle)
    return Exit.OK
