from tests.readers.opening import write
from tests.readers.profiles import task_row, task_table
from tests.ui.driving import SMALL, exploring


def one_launch(folder, name="add"):
    """Loads and arithmetic take turns for 100 us."""
    shares = {"aiv_mte2_ratio": 0.45, "aiv_vec_ratio": 0.4, "aiv_mte3_ratio": 0.1, "aiv_scalar_ratio": 0.05}
    row = task_row(name, 0, 100, "AI_VECTOR_CORE", **{"Block Dim": 40, "aiv_time(us)": 100, **shares})
    return write(folder / "op_summary_1.csv", task_table([row]))


async def test_a_kernel_with_no_timeline_opens_on_its_budget_its_pipes_and_its_edits(tmp_path):
    async with exploring(one_launch(tmp_path), size=SMALL) as user:
        shown = ("Where the 100 us go", "pipes wait", "VECTOR   40%", "1. Give each queue two buffers", "3. ")
        assert [text for text in shown if text not in user.screen] == []
        assert "kept busy" not in user.screen and "L1_SERIAL" not in user.screen
        await user.press("D")
        await user.sees("L1_SERIAL_NO_OVERLAP")


async def test_a_key_makes_a_librarys_kernel_the_users(tmp_path):
    async with exploring(one_launch(tmp_path, "aclnnAdd_AddAiCore_Add"), size=SMALL) as user:
        assert "two buffers" not in user.screen
        await user.press("U")
        await user.sees("Give each queue two buffers")
