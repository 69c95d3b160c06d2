"""Artifact names."""

from __future__ import annotations

import hashlib
import re

from rocm_ci.planning.plan import Plan
from rocm_ci.results.records import Header

PLAN_PREFIX = "rocm-ci-plan-"
_LONGEST = 150


def legal_name(text: str) -> str:
    """Within what GitHub and every file system take. Names that differ before the cleaning differ after it."""
    clean = re.sub(r"[^A-Za-z0-9._-]+", "-", text).strip(".")
    return text if clean == text and len(text) <= _LONGEST else f"{clean[:_LONGEST]}-{digest(text)}"


def name_for(header: Header) -> str:
    """Unique to the matrix leg, and the same when the job is re-run, so that the new results replace the old."""
    labels = [label for label in (header.platform, header.suite) if label != "default"]
    leg = digest(f"{header.leg} {header.selection}")
    return legal_name("-".join(["rocm-ci", *labels, f"{header.shard}of{header.shards}", leg]))


def name_for_plan(plan: Plan, leg: str) -> str:
    return legal_name(f"{PLAN_PREFIX}{plan.platform}-{plan.suite}-{digest(f'{leg} {plan.folder} {plan.paths}')}")


def digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:8]
