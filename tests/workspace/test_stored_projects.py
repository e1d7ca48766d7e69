"""What 0.3 adds to a workspace of format 2 must open in every later release."""

import os
import shutil

from npu_tui.model.capture import Kernel
from npu_tui.service.assess.marks import read_marks
from npu_tui.service.runs.saved_code import run_source
from npu_tui.service.runs.saved_runs import require_run
from npu_tui.workspace.state import BASELINE, LAST_RECIPE
from tests.conftest import ROOT

PROJECT = "/data/add"


def test_a_projects_state_and_a_runs_source_open():
    for fixture in ("workspace-v2", "workspace-v2-projects"):
        shutil.copytree(
            ROOT / "tests" / "fixtures" / fixture, os.environ["NPU_TUI_WORKSPACE"], dirs_exist_ok=True
        )

    assert BASELINE.read(PROJECT).run == "06f23df0"
    recipe = LAST_RECIPE.read(PROJECT).recipe
    assert (recipe.command, recipe.kernel_source, recipe.diff) == (("./add",), "/data/add/add.cpp", False)
    marks = {hint.lever: hint.marked for hint in read_marks(PROJECT).hints(Kernel(name="add"))}
    assert marks == {"double-buffer": "tried", "more-blocks": "done"}
    source = run_source(require_run("tile-128"))
    assert source.files == {"/data/add/add.cpp": "constexpr int TILE = 128;\n"}
    assert source.roots == {"add": PROJECT}
