"""What a report leaves out, and that it keeps names and units whole."""

import numpy as np
import pytest
from rich.console import Console

from npu_tui.render.document.blocks import Rows
from npu_tui.render.document.terminal import to_terminal
from npu_tui.render.drawing.palette import load_palette
from npu_tui.render.kernel.budget import budget_lines
from npu_tui.render.kernel.figures import spread_pct
from npu_tui.verdict.result import Budget, BudgetPart


def test_a_long_name_stays_whole_and_shapes_that_do_not_fit_are_left_out():
    name, shapes = "aclnnGroupedMatmulV5…GroupedMatmul#0", "768x2048, 16x2048x1536, 16 -> 768x1536"
    rows = Rows(("task", "time", "shapes"), [(name, "77.3 us", shapes)], text_from=2, optional=[2])

    def printed(width):
        console = Console(width=width, color_system=None)
        with console.capture() as capture:
            console.print(to_terminal([rows], load_palette()))
        return capture.get().splitlines()[1:]

    assert printed(80) == [f"{name}  77.3 us"]
    assert printed(90) == [f"{name}  77.3 us  {shapes}"]


def test_a_budget_has_one_unit():
    parts = (BudgetPart("floor", 0.01, 0.01), BudgetPart("unused-cores", 0.99, 0.99))
    floor, cores = budget_lines(Budget(parts, 300_000, "us", "MTE2"), load_palette(), 80)
    assert " 3.00 ms " in floor.plain
    assert " 297 ms " in cores.plain


@pytest.mark.parametrize("count", [2, 3, 4, 7, 100])
def test_the_spread_is_that_of_numpy_s_quartiles(count):
    durations_us = np.random.default_rng(count).uniform(1, 9, count)
    low, median, high = np.percentile(durations_us, (25, 50, 75))
    assert spread_pct(durations_us) == pytest.approx(100 * (high - low) / median)
