import pytest

from npu_tui.service.compare.results import ResultEntry
from npu_tui.service.runs import saved_runs
from tests.ui.driving import exploring
from tests.workspace.tiny import write_profile


@pytest.fixture
def grid(tmp_path):
    for name, time in {"ours_b1": 100, "ours_b2": 400, "torch_b1": 200, "torch_b2": 300}.items():
        write_profile(tmp_path / "grid" / name, add=[time] * 10)
    return tmp_path / "grid"


def pane_text(view):
    return view.query_one(".fills").text


async def test_two_marked_rows_compare_and_enter_opens_one_without_losing_the_table(grid):
    async with exploring(grid) as user:
        await user.press("7", "space", "j", "space")
        assert "REVERT" in pane_text(user.explorer.results)
        assert "2.00x slower" in pane_text(user.explorer.results)
        await user.press("escape", "enter")
        assert user.explorer.subject.kernel.duration_us == 200
        await user.press("7")
        assert [row.time_us for row in user.explorer.results.results.rows] == [100, 200, 400, 300]


async def test_the_reference_and_the_names_can_be_changed(grid):
    async with exploring(grid) as user:
        await user.press("7", "j", "b")
        assert user.explorer.results.results.reference == "torch"
        await user.press("n", *"{case}_{variant}", "enter")
        assert user.explorer.results.results.variants == ["b1", "b2"]


async def test_a_saved_run_shows_its_kernel_s_history(tmp_path):
    for index, time in enumerate((270, 340, 300)):
        saved_runs.import_run(write_profile(tmp_path / str(index), add=[time]), label=f"edit{index}")
    async with exploring("edit2") as user:
        await user.press("7", "p")
        assert "edit0 ★" in pane_text(user.explorer.results)


async def test_the_table_fills_under_a_progress_bar(grid):
    entries = [ResultEntry(name, runs=[grid / name]) for name in ("torch_b1", "ours_b1")]
    async with exploring(grid / "ours_b1") as user:
        await user.press("7")
        view = user.explorer.results
        assert "ranks many runs" in pane_text(view)
        for count in range(3):
            view.show_entries(entries[:count], progress=(count / 2, "2 min left"))
            await user.settle()
            assert len(view.results.rows) == count
        assert all(words in view.query_one("Banner").text for words in ("2 min left", "SO FAR", "ours_b1"))
