"""The answer comes before the remarks on it, and Compare's key marks one edit only."""

from npu_tui.model.recipe import Recipe
from npu_tui.service.collect.run import collect
from npu_tui.service.runs import saved_runs
from tests.service.kernel_sources import write_capture
from tests.ui.driving import LARGE, exploring


def marked(user):
    return [each.lever for each in user.explorer.subject.assessment.verdict.done if each.marked]


async def test_the_finding_stands_above_the_missing_floor(tmp_path):
    async with exploring(write_capture(tmp_path / "run/op_summary.csv"), size=LARGE) as user:
        await user.press("2")
        assert user.screen.index("The pipes of the vector cores") < user.screen.index("No floor yet")


async def test_the_source_view_opens_on_its_rows(samples):
    async with exploring(samples / "add-single-buffer") as user:
        await user.press("4")
        assert user.screen.index("BUFFER_NUM = 1") < user.screen.index("Read add_custom.cpp")


async def test_in_a_later_session_the_key_takes_its_mark_back_and_marks_no_other(samples):
    saved_runs.set_baseline(saved_runs.import_run(samples / "add-double-buffer"))
    for expected in (["fewer-vector-ops"], [], ["fewer-vector-ops"]):
        async with exploring(samples / "add-single-buffer", size=LARGE) as user:
            await user.press("6", "t")
            assert marked(user) == expected


async def test_a_collected_run_is_compared_with_the_one_before(stand_ins, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for time_us in ("64", "32"):
        run = collect(Recipe(command=(stand_ins.app,), environment={"STAND_IN_US": time_us})).run
    async with exploring(run.id, size=LARGE) as user:
        await user.press("6")
        assert "KEEP" in user.screen and "2.00x faster" in user.screen
        await user.press("P")
        assert f"{run.id}-compare.html" in user.screen
