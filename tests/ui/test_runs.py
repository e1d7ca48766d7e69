import shutil

import pytest

from npu_tui.model.recipe import Recipe
from npu_tui.service.collect.run import CollectionFailed, collect
from npu_tui.service.runs import saved_runs
from tests.collect.test_sweep import TIMED, sweep
from tests.ui.driving import SMALL, exploring
from tests.workspace.tiny import write_profile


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
        assert saved_runs.baseline().label == "slow"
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
        assert {run.label for run in saved_runs.list_runs().runs} == {"try-1", "try-2"}

        await user.press("n")
        await user.type("best", "enter", "*", "c")
        await user.type("dtype=fp16", "enter")
        best = saved_runs.find_run("best")
        assert (best.starred, best.conditions) == (True, {"dtype": "fp16"})

        await user.press("d", "n")
        assert saved_runs.find_run("best")
        await user.press("d", "y")
        assert [run.label for run in saved_runs.list_runs().runs] == ["try-1"]
        assert (empty_folder / "add-single-buffer" / "PipeTrace.json").exists()


async def test_a_sweep_is_one_row_that_opens_its_results_and_deletes_its_trials(empty_folder, stand_ins):
    collect(Recipe(command=(stand_ins.app,), kernel="*"))
    sweep("--vary", "US=64,128,256", *TIMED, "--kernel", "*", "--confirm", "0", "--", stand_ins.app)
    runs = saved_runs.list_runs().runs
    others = [run for run in runs if not run.sweep]
    async with exploring() as user:
        places = user.app.screen.places
        assert [place.run for place in places if place.run] == others
        row = [place.kind for place in places].index("sweep")
        assert "A sweep of 3 settings" in places[row].remark
        await user.press(*["down"] * row, "enter")
        assert "US=64" in user.screen and "US=256" in user.screen
        await user.press("o")
        row = [place.kind for place in user.app.screen.places].index("sweep")
        await user.press(*["down"] * row, "d", "y")
        assert list(saved_runs.list_runs().runs) == others


async def test_a_bad_path_gets_its_reason_and_the_screen_stays(empty_folder):
    (empty_folder / "notes.md").write_text("hello")
    async with exploring() as user:
        await user.press("p")
        await user.type("notes.md", "enter")
        assert "notes.md: not a profiler's file; looked for" in user.screen
        await user.press("escape")
        assert "No saved runs" in user.screen


async def test_a_refused_comparison_says_why_and_can_be_forced(samples):
    saved_runs.set_baseline(
        saved_runs.import_run(samples / "add-single-buffer", conditions={"precision": "fail"})
    )
    async with exploring(samples / "add-double-buffer") as user:
        await user.press("6")
        assert "precision" in user.screen
        assert "F compares them anyway" in user.screen
        assert "1.84x" not in user.screen
        await user.press("F")
        assert "1.84x" in user.screen


async def test_compare_follows_a_baseline_that_changes_while_another_view_is_in_front(samples):
    saved_runs.set_baseline(saved_runs.import_run(samples / "add-single-buffer"))
    async with exploring(samples / "add-double-buffer") as user:
        await user.press("6")
        await user.sees("1.84x")
        await user.press("1")
        saved_runs.set_baseline(saved_runs.import_run(samples / "add-double-buffer"))
        await user.press("6")
        await user.sees("1.00x")
        assert "1.84x" not in user.screen


async def test_from_r_to_compare_while_the_timeline_answers_keys(samples, stand_ins):
    saved_runs.set_baseline(saved_runs.import_run(samples / "add-single-buffer", label="slow"))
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
    saved_runs.remember_recipe(Recipe(command=(stand_ins.app,)))
    stand_ins.set(fault="hang-empty")
    async with exploring(samples / "add-single-buffer") as user:
        await user.press("r", "enter")
        await user.until(stand_ins.alive)
        await user.press("x")
        await user.until(lambda: not user.app.collection.is_running)
        await user.sees("Cancelled")
        assert not stand_ins.alive()
        assert not saved_runs.list_runs().runs


async def test_a_profiler_that_writes_nothing_is_a_failure_with_its_log(samples, stand_ins):
    saved_runs.remember_recipe(Recipe(command=(stand_ins.app,)))
    stand_ins.set(fault="nothing")
    async with exploring(samples / "add-single-buffer") as user:
        await user.press("r", "enter")
        await user.sees("That did not work")
        await user.press("escape")
        await user.sees("The collection failed")
        assert not saved_runs.list_runs().runs


async def test_without_an_npu_the_form_says_so_and_starts_nothing(samples, stand_ins):
    saved_runs.remember_recipe(Recipe(command=(stand_ins.app,), tool="msopprof"))
    stand_ins.set(npu="")
    async with exploring(samples / "add-single-buffer") as user:
        await user.press("r", "enter")
        assert "Cannot start: no NPU was found" in user.screen
        assert not stand_ins.recorded("calls")


async def fill_in(user, field, text):
    next(line for line in user.app.screen.query("Input") if line.name == field).focus()
    await user.type(text)


async def test_the_form_takes_a_label_a_check_and_repeats(samples, stand_ins):
    saved_runs.remember_recipe(Recipe(command=(stand_ins.app,)))
    async with exploring(samples / "add-single-buffer", size=SMALL) as user:
        await user.press("r", "down", "tab")
        await user.type("true", "down", "down")
        await user.type("wide")
        await fill_in(user, "repeat", "2")
        await user.press("enter")
        await user.until(lambda: user.explorer.session.saved)
        await user.sees("add_custom")
        await user.settle()
    run = saved_runs.find_run("wide")
    assert (run.repeats, run.check_passed) == (2, True)


async def test_the_form_opens_with_four_fields_and_shows_the_folded_ones_that_have_a_value(stand_ins):
    saved_runs.remember_recipe(Recipe(command=(stand_ins.app,), repeat=7))
    async with exploring(size=SMALL) as user:
        await user.press("r")
        assert ("Repeats: 7" in user.screen, "Warm-up" in user.screen) == (True, False)
        await user.press("down", "down", "down")
        assert ("Repeats: 7" in user.screen, "Warm-up" in user.screen) == (False, True)
        assert user.app.focused.name == "label"


async def test_the_form_lists_the_kernels_of_a_collection_that_could_not_choose(stand_ins):
    stand_ins.set(launches=[["ln_fwd", "ln_fwd", 10, 8], ["ln_bwd", "ln_bwd", 20, 8]])
    with pytest.raises(CollectionFailed):
        collect(Recipe(command=(stand_ins.app,)))
    async with exploring(size=SMALL) as user:
        await user.press("r", "down", "down", "ctrl+l")
        assert "1 launch, 20.0 us" in user.screen
        await user.press("down", "enter")
        await user.sees("--kernel-name=ln_fwd")


async def test_r_on_a_models_kernel_offers_it_alone_and_the_new_run_has_its_tensors(stand_ins, tmp_path):
    saved_runs.remember_recipe(Recipe(command=(stand_ins.app,), tool="msprof"))
    stand_ins.set(npu="910B3")
    profile = write_profile(tmp_path / "model", add=[50, 50], tiny=[1])
    profile.write_text(profile.read_text().replace("add,Add", "add_custom,add_custom"))
    async with exploring(profile, on_first_kernel=True) as user:
        await user.press("r")
        assert "--kernel-name=add_custom" in user.screen
        await user.press("ctrl+o")
        assert "--aic-mode=task-based" in user.screen
        await user.press("ctrl+o", "enter")
        await user.until(lambda: user.explorer.session.saved)
        await user.sees("add_custom")
        await user.settle()
        assert user.explorer.subject.kernel.shapes == "64 -> 64"


async def test_data_that_a_failed_collection_left_is_listed_and_imported(stand_ins):
    with pytest.raises(CollectionFailed):
        collect(Recipe(command=(stand_ins.app,), kernel="matmul", tool="npu-compute"))
    async with exploring() as user:
        assert "failed" in user.screen
        await user.press("i")
        await user.type("rescued", "enter")
        assert [place.name for place in user.app.screen.places] == ["rescued"]


async def test_a_sweep_from_the_form_fills_results_and_goes_on_after_a_stop(stand_ins, empty_folder):
    build = "test {US} != 400 && while [ {US} = 100 -a ! -e go ]; do sleep 0.05; done"
    saved_runs.remember_recipe(
        Recipe(command=(stand_ins.app,), environment={"STAND_IN_US": "{US}"}, build=build)
    )
    async with exploring() as user:
        await user.press("r")
        await fill_in(user, "vary", "US=300,400,100")
        assert "3 settings to try" in user.screen
        await user.press("enter")
        await user.until(
            lambda: user.explorer and all(text in user.screen for text in ("Trial 3 of", "US=400"))
        )
        assert user.explorer.view.ID == "results"
        await user.press("x")
        await user.sees("Cancelled")
    (empty_folder / "go").touch()
    async with exploring() as user:
        await user.press("r")
        assert "It continues where it stopped" in user.screen
        await user.press("enter")
        await user.until(lambda: user.explorer and user.explorer.session.saved.values == {"US": "100"})
        await user.sees("build failed")
        await user.settle()
    assert sorted(run.values["US"] for run in saved_runs.list_runs().runs) == ["100"] * 3 + ["300"] * 3
