"""Ask the event and GitHub what this run of the pipeline is to start."""

from __future__ import annotations

import os
from dataclasses import dataclass, field, replace

from rocm_ci import console
from rocm_ci.changes.base import is_trunk
from rocm_ci.config.project import Config
from rocm_ci.github import pulls, runs
from rocm_ci.github.client import GitHub, Unreachable
from rocm_ci.github.event import Event
from rocm_ci.pipeline import labels, work
from rocm_ci.pipeline.choice import UNAPPROVED, Occasion, to_start
from rocm_ci.pipeline.standing import by_work
from rocm_ci.pipeline.work import Work
from rocm_ci.results.summary import Summary


@dataclass
class Request:
    event: Event  # with the labels and the description as they are now
    start: list[Work]
    awaited: list[Work] = field(default_factory=list)
    heeded: list[str] = field(default_factory=list)  # labels
    notes: list[str] = field(default_factory=list)


def request_of(config: Config, event: Event, github: GitHub | None) -> Request:
    if event.name == "pull_request":
        return _for_pull_request(config, event, github)
    elsewhere = event.name in ("push", "schedule") and not is_trunk(event, config.trunk)
    return Request(
        event, [] if elsewhere or event.name not in work.EVENTS else work.triggers(config).get(event.name, [])
    )


def _for_pull_request(config: Config, event: Event, github: GitHub | None) -> Request:
    pull = pulls.pull_of(event.payload.get("pull_request") or {})
    trusted, earlier, files = not pull.fork, list[Summary](), list[str]()
    try:
        if github:
            # A re-run replays its old event, and a label that a workflow adds raises none.
            live = pulls.read_pull(github, pull.number)
            if live.head != pull.head:
                return Request(
                    event, [], work.for_labels(config, live.labels), notes=["A newer commit has replaced this one"]
                )
            pull, trusted = live, pulls.is_trusted(github, live)
            files = pulls.files_of(github, pull) if any(rule.paths for rule in config.labels) else []
            earlier = runs.summaries_for(github, pull, runs.runs_of(github, pull))
    except Unreachable as trouble:
        console.warn(f"going by the event's own labels, and by no earlier run, because {trouble}")
    added = labels.by_rules(config.labels, event.payload, pull.title, files) if trusted else []
    current = sorted({*pull.labels, *map(str.lower, added)})
    rerun, labelled = event.attempt > 1, event.action == "labeled"
    occasion = Occasion(
        current,
        starts=rerun or event.action not in ("labeled", "unlabeled", "edited") or _starts(config, event),
        # Only people with access can label or re-run, and the event names the commit that they saw.
        approved=trusted or rerun or (labelled and event.label in work.starting_labels(config)),
        by_hand=rerun and not os.environ.get("GITHUB_TRIGGERING_ACTOR", "").endswith("[bot]"),
    )
    done = by_work([each for each in earlier if not (occasion.by_hand and each.run == event.run)])
    wanted = work.for_labels(config, current)
    request = Request(
        replace(event, labels=tuple(current), description=f"{pull.title}\n{pull.body}"),
        to_start(wanted, done, occasion),
    )
    request.awaited = [each for each in wanted if each not in done and each not in request.start]
    request.heeded = current if occasion.starts and occasion.approved else []
    request.notes = [UNAPPROVED] if request.awaited and not occasion.approved else []
    return request


def _starts(config: Config, event: Event) -> bool:
    """Taking a test-config label away asks for more suites, and taking any other away for nothing."""
    if event.action == "unlabeled":
        return event.label.startswith(labels.TEST_CONFIG)
    return work.needs_write_access(config, event.label)
