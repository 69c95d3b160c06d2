"""The dashboard: one page that needs no network."""

from __future__ import annotations

import base64
import hashlib
import json
import os
import re
from pathlib import Path

from rocm_ci import console
from rocm_ci.errors import BadInput
from rocm_ci.files import ignored_by_git, nearest_existing, replacing
from rocm_ci.history import store
from rocm_ci.history.overview import Overview, overview
from rocm_ci.report.dashboard.data import of_history, of_run
from rocm_ci.results.tally import Tally


def write(path: Path, tally: Tally, history: Path | None = None) -> None:
    if path.is_dir() or not nearest_existing(path.parent).is_dir():
        raise BadInput(f"html: no file can be written as {path}; name a file within a folder")
    past = _read(history / store.NAME) if history else None
    data = json.dumps({**of_run(tally), "history": past and of_history(past)}, separators=(",", ":"))
    page, style, script = (
        Path(__file__).with_name(f"page.{kind}").read_text("utf-8") for kind in ("html", "css", "js")
    )
    parts = {
        "style": style,
        "script": script,
        # The browser runs our script and no other.
        "hash": base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        "data": data.replace("<", "\\u003c"),
    }
    ignored_by_git(path)
    with replacing(path) as file:
        file.write(re.sub(r"\{\{(\w+)\}\}", lambda found: parts[found[1]], page))


def _read(path: Path) -> Overview | None:
    if not os.path.isfile(path):
        return None
    try:
        with store.opened(path) as db:
            return overview(db) if db else None
    except store.Damaged as damage:
        console.warn(f"{path} is damaged ({damage}), so the dashboard shows no history")
        return None
