"""Failed applications, checks, repeats, tensors and the halves of an MC² kernel."""

import shutil

import pytest
from msgspec.structs import replace

from npu_tui.collect.signs import RUNTIME_SIGNS, SignWatch
from npu_tui.model.errors import UsageError
from npu_tui.model.progress import Monitor
from npu_tui.model.recipe import Recipe
from npu_tui.service.collect.run import CollectionFailed, collect
from npu_tui.service.compare.lineage import best_before
from npu_tui.service.runs import saved_runs
from tests.collect.stand_ins import write_executable


def codes(collected):
    return [warning.code for warning in collected.run.warnings]


@pytest.mark.parametrize(
    ("tool", "release"),
    [("msopprof", "26.0.0"), ("msopprof", "26.1.0"), ("simulator", "26.0.0"), ("msprof", "")],
)
def test_an_application_that_fails_after_its_kernel_is_no_clean_run(stand_ins, tool, release):
    stand_ins.set(release=release)
    collected = collect(
        Recipe(command=(stand_ins.app,), tool=tool, environment={"APP_STATUS": "2", "APP_RAN": "1"})
    )
    assert (codes(collected), collected.failure.kind) == (["application_failed"], "application")
    assert collected.failure.reason.endswith("RuntimeError: the stream was lost")


def test_the_profilers_own_helper_and_a_training_loss_are_no_warning(stand_ins):
    stand_ins.set(fault="helper")
    collected = collect(Recipe(command=(stand_ins.app,), tool="msopprof"))
    assert (codes(collected), collected.failure) == ([], None)


@pytest.mark.parametrize(
    ("line", "is_loss"),
    [
        ("[WARN] Some records were discarded: the buffer is full", True),
        ("2026-01-01 [WARNING] Profiling data may be lost", True),
        ("[ERROR] Dropped 12 samples", True),
        ("[INFO] no data was lost", False),
        ("[WARNING] loss is nan at step 3, check the data loader", False),
        ("[WARNING] Dropout on data of type int", False),
        ("[WARNING] gradient overflow, data of this step is skipped", False),
    ],
)
def test_lost_data_is_noticed_in_any_wording(line, is_loss):
    watch = SignWatch(RUNTIME_SIGNS)
    watch.read(f"before\n{line}\nafter")
    assert list(watch.meanings("out").values()) == (
        [f"The profiler warned of lost data: {line}"] if is_loss else []
    )


@pytest.mark.parametrize(
    ("fault", "fields", "kind", "reason"),
    [
        ("no-export", {"tool": "msprof"}, "profiler", "its export failed.* msprof --export=on --output=/"),
        (
            "",
            {"tool": "npu-compute", "environment": {"APP_STATUS": "7"}},
            "application",
            "failed with status 7",
        ),
        ("", {"tool": "npusim", "environment": {"APP_STATUS": "7"}}, "profiler", "the stream was lost"),
        ("", {"build": "false"}, "build", "build failed"),
        ("", {"build": "sleep 60", "time_limit_s": 0.2}, "time_limit", "time limit"),
    ],
)
def test_a_failure_is_put_down_to_its_step(stand_ins, fault, fields, kind, reason):
    stand_ins.set(fault=fault)
    with pytest.raises(CollectionFailed, match=reason) as failure:
        collect(Recipe(command=(stand_ins.app,), **fields))
    assert failure.value.kind == kind


def test_npusim_does_not_see_the_users_choice_of_cards(stand_ins, monkeypatch):
    monkeypatch.setenv("ASCEND_RT_VISIBLE_DEVICES", "0")
    collected = collect(Recipe(command=(stand_ins.app,), tool="npusim", soc="Ascend950DT_9581"))
    assert collected.run.conditions["soc"] == "Ascend950DT"


def test_the_check_runs_last_on_the_profilers_device(stand_ins, tmp_path):
    check = f"test -s {stand_ins.root}/launches && echo $ASCEND_RT_VISIBLE_DEVICES > seen"
    run = collect(Recipe(command=(stand_ins.app,), folder=str(tmp_path), device=0, check=check)).run
    assert (run.check_passed, run.failure, run.conditions["precision"]) == (True, None, "pass")
    assert (tmp_path / "seen").read_text() == "0\n"


def test_each_case_has_its_own_check_tensors_and_repeats(stand_ins, tmp_path):
    (tmp_path / "cases.csv").write_text("case_id,shape\nsmall,8x16\nlarge,64x64\n")
    recipe = Recipe(command=(stand_ins.app, "{shape}"), folder=str(tmp_path), cases="cases.csv", repeat=2)
    run = collect(replace(recipe, check="test {shape} = 8x16", tensors="{shape}:fp16->{shape}:fp16")).run
    assert (run.conditions["small/precision"], run.conditions["large/precision"]) == ("pass", "fail")
    assert (run.check_passed, run.failure.reason) == (
        False,
        "Case large failed. The check failed with status 1.",
    )
    assert sorted(path.rpartition("/")[0] for path in run.captures) == [
        "large/repeat-1", "large/repeat-2", "small/repeat-1", "small/repeat-2",
    ]  # fmt: skip
    shapes = {(each.path.split("/")[-3], each.kernels[0].shapes) for each in saved_runs.open_run(run)}
    assert shapes == {("small", "8x16 -> 8x16"), ("large", "64x64 -> 64x64")}


def test_repeats_share_one_build_and_one_run_whose_time_is_their_median(stand_ins, tmp_path, monkeypatch):
    # Each start of the profiler takes the next of three times.
    (tmp_path / "times").write_text("30\n10\n14\n")
    real = (stand_ins.bin / "msprof").rename(stand_ins.root / "msprof")
    next_time = "export STAND_IN_US=$(head -1 times); sed -i 1d times"
    script = f'#!/bin/sh\ncase "$*" in *--output=*) {next_time};; esac; exec {real} "$@"\n'
    write_executable(stand_ins.bin / "msprof", script)
    fractions = []
    recipe = Recipe(
        command=(stand_ins.app,), folder=str(tmp_path), build="echo built >> builds", repeat=3, kernel="add"
    )
    run = collect(
        recipe, monitor=Monitor(lambda stage, done: stage.endswith("Profiling") and fractions.append(done))
    ).run
    assert ((tmp_path / "builds").read_text(), fractions) == ("built\n", [0, 1 / 3, 2 / 3])
    assert (run.repeats, run.summary.duration_us, run.summary.total_us, run.summary.captures) == (
        3,
        14,
        14,
        1,
    )


def test_a_repeat_that_fails_keeps_those_before_it(stand_ins, tmp_path):
    once = write_executable(tmp_path / "once", "#!/bin/sh\nmkdir ran\n")
    collected = collect(Recipe(command=(once,), folder=str(tmp_path), repeat=3, kernel="add"))
    assert (collected.run.repeats, collected.failure.kind, codes(collected)) == (
        1,
        "application",
        ["repeats_missing"],
    )


def test_isolating_makes_three_runs_that_know_each_other(stand_ins):
    recipe = Recipe(command=(stand_ins.app,), isolate=True, check="true")
    first = collect(recipe, label="mc2")
    assert [launch["environment"].get("MC2_MODE") for launch in stand_ins.recorded("launches")] == [
        "COMM_ONLY", "COMPUTE_ONLY", None,
    ]  # fmt: skip
    halves = [
        saved_runs.find_run(name)
        for name in (first.run.isolation.comm_only, first.run.isolation.compute_only)
    ]
    assert [(half.label, half.check_passed) for half in halves] == [
        ("mc2-comm-only", None),
        ("mc2-compute-only", None),
    ]
    assert (first.run.recipe.tool, first.run.check_passed, first.against) == ("msprof", True, None)
    second = collect(recipe)
    assert second.against == best_before(second.run) == first.run
    with pytest.raises(UsageError, match="use msprof"):
        collect(replace(recipe, tool="msopprof"))


def test_the_best_so_far_is_of_the_same_work_and_did_not_fail(stand_ins):
    def timed(time_us, *arguments, **fields):
        environment = {"STAND_IN_US": str(time_us)}
        return collect(Recipe(command=(stand_ins.app, *arguments), environment=environment, **fields))

    timed(100, "a smaller input")
    best, slow = timed(270).run, timed(340).run
    timed(200, check="false")
    last = timed(300)
    assert (last.against, best_before(last.run), best_before(best)) == (slow, best, None)


def test_the_best_so_far_may_be_the_imported_run_that_the_work_began_with(stand_ins, tmp_path):
    def timed(time_us):
        return collect(Recipe(command=(stand_ins.app,), environment={"STAND_IN_US": str(time_us)})).run

    made = timed(270)
    shutil.copytree(saved_runs.data_root(made), tmp_path / "by-hand")
    saved_runs.delete_run(made.id)
    imported = saved_runs.import_run(tmp_path / "by-hand")
    timed(340)
    assert best_before(timed(300)) == imported


def test_settings_of_a_sweep_stay_apart_although_their_data_is_the_same(stand_ins):
    recipe = Recipe(command=(stand_ins.app,), tool="simulator", build="false")
    made = [collect(recipe, build=False, sweep="s", values={"tile": tile}).run for tile in ("1", "2")]
    assert [saved_runs.find_run(run.id).values for run in made] == [{"tile": "1"}, {"tile": "2"}]
    assert saved_runs.last_recipe() is None
