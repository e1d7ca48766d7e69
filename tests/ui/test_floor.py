import shutil

import pytest

from npu_tui.service.runs.captures import open_captures
from npu_tui.service.runs.importing import import_run
from tests.ui.driving import SMALL, exploring

SPEC = "1792x2048:fp16,2048x2048:fp16->1792x2048:fp16"


@pytest.fixture
def shapeless(samples, tmp_path):
    """The matmul as a profiler leaves it, without the marker that gives its tensors."""
    ignored = shutil.ignore_patterns("SYNTHETIC")
    return shutil.copytree(samples / "matmul-load-bound", tmp_path / "matmul", ignore=ignored)


async def test_a_small_first_screen_shows_the_gauge(samples):
    async with exploring(samples / "matmul-near-limit", size=SMALL) as user:
        assert all(text in user.screen for text in ("84%", "of the cube's limit", "317.4 TFLOPS"))


async def test_typed_tensors_give_a_floor_and_a_mistake_is_asked_again(shapeless):
    async with exploring(shapeless, size=SMALL) as user:
        assert "press S" in user.screen
        await user.press("S")
        await user.type(f"MatMul {SPEC}x", "enter")
        assert "unknown type" in user.screen
        await user.press("end", "backspace", "enter")
        await user.sees("171.4 TFLOPS")


async def test_typed_tensors_stay_with_a_saved_run(shapeless):
    import_run(shapeless, label="mm")
    async with exploring("mm", size=SMALL) as user:
        await user.press("S")
        await user.type(f"MatMul {SPEC}", "enter")
        await user.sees("171.4 TFLOPS")
    (kernel,) = open_captures("mm")[0].kernels
    assert (kernel.operator, kernel.shapes) == ("MatMul", "1792x2048, 2048x2048 -> 1792x2048")
