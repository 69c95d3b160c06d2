import json
from pathlib import Path

import pytest

from rocm_ci.errors import BadInput
from rocm_ci.results import plan_file

SAMPLES = Path(__file__).parent / "released/format-1"


def test_a_plan_that_names_no_command_opens():
    plan = plan_file.read(SAMPLES / "plan-without-command.json")
    assert (plan.rule.total, plan.command) == (1, [])


def test_a_plan_whose_command_was_taken_out_is_refused(tmp_path):
    data = json.loads((SAMPLES / "plan.json").read_text())
    del data["command"]
    (tmp_path / "plan.json").write_text(json.dumps(data))
    with pytest.raises(BadInput, match="was altered"):
        plan_file.read(tmp_path / "plan.json")
