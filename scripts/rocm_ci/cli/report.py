"""`rocm-ci report`"""

from __future__ import annotations

import argparse
from pathlib import Path

from rocm_ci import console
from rocm_ci.changes.git import Git
from rocm_ci.cli.judging import give_verdicts
from rocm_ci.config.project import find_root
from rocm_ci.errors import Exit
from rocm_ci.report import data, text
from rocm_ci.results import plan_file
from rocm_ci.results.gather import gather
from rocm_ci.results.tally import Tally, tally

_MOST_PROBLEMS = 20


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "results", nargs="+", metavar="RESULTS", help="Folders of results, at any depth, or JUnit files"
    )
    parser.add_argument(
        "--plan",
        type=Path,
        action="append",
        default=[],
        metavar="FILE",
        help="Demand results for every shard of this plan; may be repeated",
    )
    parser.add_argument("--history", type=Path, metavar="DIR", help="Trunk's history, which may excuse failures")
    parser.add_argument(
        "--base", default="", metavar="REF", help="What to compare with (default: the results' own base)"
    )
    parser.add_argument("--json", action="store_true", help="Print JSON")


def main(args: argparse.Namespace) -> Exit:
    total = tally(gather(args.results), plans=[plan_file.read(path) for path in args.plan])
    if args.history:
        give_verdicts(total, Git(find_root(Path.cwd())), args.history, args.base)
    if args.json:
        console.data_as_json(data.as_data(total))
    else:
        show(total)
    return total.exit


def show(total: Tally) -> None:
    console.say("\n".join(text.lines(total)))
    for _, reason in total.problems[:_MOST_PROBLEMS]:
        console.error(reason)
