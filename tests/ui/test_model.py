"""The Model view and the kernel list, on the synthetic model of two ranks."""

import shutil

import pytest

from tests.service.steps import Task, write_rank
from tests.ui.driving import LARGE, SMALL, exploring


@pytest.fixture
def model(samples):
    return samples / "model-two-ranks"


@pytest.mark.parametrize("size", [SMALL, LARGE])
async def test_one_key_leads_from_the_first_screen_to_the_guilty_kernels_advice(model, size):
    async with exploring(model, size=size) as user:
        assert (user.explorer.view.ID, user.explorer.subject.kernel.name) == ("model", "softmax_custom")
        assert "rank 1" in user.screen
        assert "idle 4%" in user.screen
        assert "The pipes take turns instead of overlapping" in user.screen.partition("1.30x")[0]
        await user.press("e")
        assert "Give each queue two buffers" in user.screen


async def test_enter_goes_to_the_evidence_and_e_opens_that_entrys_advice(model):
    async with exploring(model) as user:
        await user.press("j", "e")
        assert "Even out the ranks' work" in user.screen
        await user.press("escape", "enter")
        assert "The others wait for rank 1." in user.screen
        await user.press("enter")
        assert "The device waits for rank 1" in user.screen
        await user.press("/")
        await user.type("softmax", "enter", "enter")
        assert (user.explorer.view.ID, user.explorer.subject.kernel.name) == ("cores", "softmax_custom")
        assert user.explorer.subject.capture.name == "rank0_ascend_pt"


async def test_a_total_unfolds_into_shapes_and_a_filter_shows_its_sum(model):
    async with exploring(model) as user:
        await user.press("]", "]", "]", "/")
        await user.type("matmul", "enter")
        assert "3072x8192" not in user.screen
        await user.press("space")
        assert "3072x2048, 8192x2048 -> 3072x8192" in user.screen
        assert "sum 5568 us" in user.screen  # 8 x (336 + 360), with the unfolded rows not counted again


async def test_a_step_is_picked_by_a_key(model):
    async with exploring(model) as user:
        await user.press("p", "j", "j", "enter")
        await user.sees("step 11")
        assert user.explorer.subject.kernel.launches == 4
        await user.press("p", "enter")
        await user.until(lambda: user.explorer.subject.kernel.launches == 8)


async def test_enter_on_a_gap_shows_it_on_the_timeline(model):
    async with exploring(model) as user:
        await user.press("[", "[")
        assert "Most idle time is caused by the host" in user.screen
        await user.press("enter")
        assert user.explorer.view.ID == "timeline"


async def test_names_and_shapes_are_whole_at_120_columns(model):
    async with exploring(model, size=(120, 30)) as user:
        await user.press("K")
        (row,) = (line for line in user.screen.splitlines() if "aclnnMatmul…MatMulV3#0" in line)
        assert "3072x8192, 2048x8192 -> 3072x2048" in row


async def test_e_in_the_kernel_list_is_about_the_kernel(model):
    async with exploring(model) as user:
        await user.press("K", "e")
        assert "Give each queue two buffers" in user.screen


async def test_the_model_is_found_among_other_captures(samples, model):
    async with exploring(samples / "add-single-buffer", model, on_first_kernel=True) as user:
        await user.press("8", "e")
        assert user.explorer.subject.kernel.name == "softmax_custom"
        assert "Give each queue two buffers" in user.screen


async def test_a_long_list_sorts_by_any_column(tmp_path):
    write_rank(tmp_path, [Task(f"op{number}", 10 * number, 1 + number / 1000) for number in range(2500)])
    async with exploring(tmp_path) as user:
        await user.press("K", "s")
        assert user.explorer.subject.kernel.name == "op0"
        await user.press("j", "j")
        assert user.explorer.subject.kernel.name == "op2"
        await user.press("l", "l", "l", "l", "s", "h", "s")
        assert user.explorer.subject.kernel.name == "op2499"


async def test_launches_of_one_kernel_are_one_row_that_unfolds(samples, tmp_path):
    (source,) = (samples / "uneven-cores").iterdir()
    for launch in range(3):
        shutil.copytree(source, tmp_path / source.name / "add_ragged" / str(launch))
    async with exploring(tmp_path, size=SMALL) as user:
        await user.press("K")
        assert "add_ragged#2" not in user.screen
        await user.press("space", "G", "enter")
        assert user.explorer.subject.kernel.label == "add_ragged#2"


@pytest.mark.parametrize("key", ["5", "8", "K"])
async def test_a_terminal_of_one_column_is_survived(model, key):
    async with exploring(model, size=(1, 24)) as user:
        await user.press(key, "j", "]")
        assert key == user.explorer.view.KEY


async def test_typed_tensors_stay_when_a_step_is_picked(tmp_path):
    write_rank(
        tmp_path,
        [Task("Add", 0, 90), Task("Mul", 90, 10), Task("Mul", 200, 50, step=2), Task("Add", 250, 5, step=2)],
    )
    async with exploring(tmp_path) as user:
        await user.press("K", "S")
        await user.type(" 77x64:fp16->77x64:fp16", "enter")
        await user.sees("77x64 -> 77x64")
        await user.press("8", "p", "down", "down", "enter")
        await user.sees("step 2")
        assert {kernel.name: bool(kernel.tensors) for _, kernel in user.app.explorer.session.kernels} == {
            "Add": True,
            "Mul": False,
        }


async def test_sums_alone_say_which_files_have_a_timeline(tmp_path):
    (tmp_path / "step_trace_time.csv").write_text(
        "Step,Computing,Communication(Not Overlapped),Free\n1,4,5,1\n"
    )
    async with exploring(tmp_path) as user:
        await user.press("1")
        await user.sees("These files give no start times")


async def test_the_first_screen_of_a_decode_says_where_its_step_goes(samples):
    async with exploring(samples / "model-decode", size=SMALL) as user:
        assert "Step of 8 tokens: 30.6 ms = head 8.82 ms + 8 layers 19.7 ms + tail 2.11 ms" in user.screen
        assert "7 steps (inferred)" in user.screen
        assert "Quantise the weights" in user.screen
        await user.press("]", "]", "j", "enter")
        assert user.explorer.subject.kernel.shapes == "8x8192, 10240x8192 -> 8x10240"
