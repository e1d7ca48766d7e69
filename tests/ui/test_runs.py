import shutil

from npu_tui.model.recipe import Recipe
from npu_tui.service import runs
from tests.ui.driving import SMALL, exploring


def copy_samples(samples, folder, *names):
    for name in names:
        shutil.copytree(samples / name, folder / name)


async def test_from_the_empty_screen_to_a_comparison_by_keys_alone(samples, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    copy_samples(samples, tmp_path, "add-single-buffer", "add-double-buffer")
    async with exploring(size=SMALL) as user:
        assert "No saved runs, and no captures" in user.screen
        await user.press("i")
        await user.type("~/add-s", "tab", "enter")
        await user.type("slow", "enter", "b")
        assert runs.baseline().label == "slow"
        await user.press("p")
        await user.type("~/add-d", "tab", "enter", "6")
        assert "KEEP" in user.screen
        assert "1.84x faster" in user.screen

        await user.press("tab", "w")
        state = user.app.focused.state
        assert [track.title for track in state.tracks] == ["base", "new"]
        assert state.length == (state.last - state.first) / 2


async def test_found_captures_are_summarised_imported_together_and_managed(samples, empty_folder):
    copy_samples(samples, empty_folder, "add-single-buffer", "uneven-cores")
    (empty_folder / "loop").symlink_to(empty_folder)
    async with exploring() as user:
        assert all(text in user.screen for text in ("add_ragged", "32.1 us", "Ascend950PR", "take turns"))
        await user.press("space", "space", "i")
        await user.type("try", "enter")
        assert {run.label for run in runs.list_runs().runs} == {"try-1", "try-2"}

        await user.press("n")
        await user.type("best", "enter", "*", "c")
        await user.type("dtype=fp16", "enter")
        best = runs.find_run("best")
        assert (best.starred, best.conditions) == (True, {"dtype": "fp16"})

        await user.press("d", "n")
        assert runs.find_run("best")
        await user.press("d", "y")
        assert [run.label for run in runs.list_runs().runs] == ["try-1"]
        assert (empty_folder / "add-single-buffer" / "PipeTrace.json").exists()


async def test_a_bad_path_gets_its_reason_and_the_screen_stays(empty_folder):
    (empty_folder / "notes.md").write_text("hello")
    async with exploring() as user:
        await user.press("p")
        await user.type("notes.md", "enter")
        assert "notes.md: not a profiler's file; looked for" in user.screen
        await user.press("escape")
        assert "No saved runs" in user.screen


async def test_a_refused_comparison_says_why_and_can_be_forced(samples):
    runs.set_baseline(runs.import_run(samples / "add-single-buffer", conditions={"precision": "fail"}))
    async with exploring(samples / "add-double-buffer") as user:
        await user.press("6")
        assert "precision" in user.screen
        assert "F compares them anyway" in user.screen
        assert "1.84x" not in user.screen
        await user.press("F")
        assert "1.84x" in user.screen


async def test_compare_follows_a_baseline_that_changes_while_another_view_is_in_front(samples):
    runs.set_baseline(runs.import_run(samples / "add-single-buffer"))
    async with exploring(samples / "add-double-buffer") as user:
        await user.press("6")
        await user.sees("1.84x")
        await user.press("1")
        runs.set_baseline(runs.import_run(samples / "add-double-buffer"))
        await user.press("6")
        await user.sees("1.00x")
        assert "1.84x" not in user.screen


async def test_from_r_to_compare_while_the_timeline_answers_keys(samples, stand_ins):
    runs.set_baseline(runs.import_run(samples / "add-single-buffer", label="slow"))
    stand_ins.set(capture="add-double-buffer", fault="hang")
    async with exploring("slow") as user:
        await user.press("r")
        await user.type(stand_ins.app)
        assert "replay passes" in user.screen
        assert "--kernel-name=add_custom" in user.screen
        assert not stand_ins.recorded("calls")
        await user.press("enter")
        await user.sees("Collecting: ")
        await user.until(stand_ins.alive)

        whole = user.timeline.length
        await user.press("w")
        assert user.timeline.length == whole / 2

        stand_ins.release()
        await user.sees("1.84x faster")
        assert "KEEP" in user.screen
        assert user.explorer.session.saved.recipe.command == (stand_ins.app,)

        await user.press("r")
        assert user.app.focused.value == stand_ins.app


async def test_x_stops_a_collection_and_leaves_no_process_and_no_run(samples, stand_ins):
    runs.remember_recipe(Recipe(command=(stand_ins.app,)))
    stand_ins.set(fault="hang-empty")
    async with exploring(samples / "add-single-buffer") as user:
        await user.press("r", "enter")
        await user.until(stand_ins.alive)
        await user.press("x")
        await user.until(lambda: not user.app.collection.is_running)
        await user.sees("Cancelled")
        assert not stand_ins.alive()
        assert not runs.list_runs().runs


async def test_a_profiler_that_writes_nothing_is_a_failure_with_its_log(samples, stand_ins):
    runs.remember_recipe(Recipe(command=(stand_ins.app,)))
    stand_ins.set(fault="nothing")
    async with exploring(samples / "add-single-buffer") as user:
        await user.press("r", "enter")
        await user.sees("That did not work")
        await user.press("escape")
        await user.sees("The collection failed")
        assert not runs.list_runs().runs


async def test_without_an_npu_the_form_says_so_and_starts_nothing(samples, stand_ins):
    runs.remember_recipe(Recipe(command=(stand_ins.app,), tool="msopprof"))
    stand_ins.set(npu="")
    async with exploring(samples / "add-single-buffer") as user:
        await user.press("r", "enter")
        assert "Cannot start: no NPU was found" in user.screen
        assert not stand_ins.recorded("calls")
