"""From a recipe to a saved run, through real subprocesses."""

import os
from pathlib import Path

import pytest
from msgspec.structs import replace

from npu_tui.collect.suggest import suggest
from npu_tui.model.errors import CollectionError, UsageError
from npu_tui.model.progress import Monitor
from npu_tui.model.recipe import Recipe
from npu_tui.service.assess.kernel import assess
from npu_tui.service.collect.kernel_choice import list_kernels
from npu_tui.service.collect.planning import inspect_host
from npu_tui.service.collect.run import CollectionFailed, collect
from npu_tui.service.compare.two_runs import compare
from npu_tui.service.runs import saved_runs
from npu_tui.service.runs.captures import open_captures

AWKWARD = ("two words", "", "it's", "$HOME;`x`", "--flag", "line\nend")


def kernels_of(collected):
    return [kernel for capture in saved_runs.open_run(collected.run) for kernel in capture.kernels]


@pytest.mark.parametrize("tool", ["msopprof", "simulator", "npu-compute", "npusim", "msprof"])
def test_every_profiler_gives_a_saved_run_and_passes_arguments_unchanged(stand_ins, tool):
    collected = collect(Recipe(command=(stand_ins.app, *AWKWARD), tool=tool))
    assert [launch["argv"] for launch in stand_ins.recorded("launches")] == [list(AWKWARD)]
    assert collected.warnings == ()
    assert saved_runs.list_runs().runs == (collected.run,)
    assert kernels_of(collected)
    assert list(saved_runs.workspace_folder().glob("collections/*")) == []


def test_the_build_runs_first_and_the_run_keeps_its_recipe_and_log(stand_ins, tmp_path, monkeypatch):
    monkeypatch.setenv("LIBS", "/old")
    recipe = Recipe(
        command=("./built",),
        folder=str(tmp_path),
        build=f"echo compiling $LIBS && cp {stand_ins.app} built",
        environment={"LIBS": "/new:$LIBS"},
        tool="msopprof",
        kernel="add_custom",
        device=0,
    )
    stages = []
    collected = collect(recipe, label="first", monitor=Monitor(lambda stage, _: stages.append(stage)))
    (launch,) = stand_ins.recorded("launches")
    assert launch["folder"] == str(tmp_path)
    assert (launch["environment"]["LIBS"], launch["environment"]["ASCEND_RT_VISIBLE_DEVICES"]) == (
        "/new:/old",
        "0",
    )
    assert "POLARS_MAX_THREADS" not in launch["environment"]
    assert stages == ["Looking for CANN", "Building", "Profiling", "Checking the data", "Saving"]
    assert saved_runs.find_run("first").recipe == saved_runs.last_recipe(str(tmp_path)) == recipe
    assert collected.run.provenance["profiler_version"] == "26.1.0-abc123"
    assert kernels_of(collected)[0].chip.name == "Ascend950PR_957b"
    assert "compiling /new:/old" in collected.log.read_text()


def test_a_run_is_set_against_the_baseline_or_else_the_previous_run(stand_ins):
    first, second = (collect(Recipe(command=(stand_ins.app,))) for _ in range(2))
    assert (first.against, second.against) == (None, first.run)
    saved_runs.set_baseline(first.run)
    assert collect(Recipe(command=(stand_ins.app,))).against == first.run


def test_the_previous_run_is_one_that_can_be_compared(stand_ins, tmp_path):
    (tmp_path / "cases.csv").write_text("case_id\na\n")
    single = Recipe(command=(stand_ins.app,), tool="msopprof", kernel="*", folder=str(tmp_path))
    batch = replace(single, cases="cases.csv")
    stand_ins.set(capture="matmul-load-bound")
    board, cases = collect(single), collect(batch)
    collect(replace(single, tool="simulator"))
    stand_ins.set(capture="add-double-buffer")
    assert collect(single).against == board.run
    assert collect(batch).against == cases.run


def test_the_suggestion_for_a_capture_collects_a_run_that_compares_with_it(stand_ins, samples):
    before = samples / "add-single-buffer"
    kernel = open_captures(before)[0].kernels[0]
    last = Recipe(command=(stand_ins.app,))
    stand_ins.set(capture="add-double-buffer")
    collected = collect(suggest(kernel, assess(kernel).verdict, None, last, inspect_host()))
    assert (collected.warnings, len(kernels_of(collected)[0].traces)) == ((), 1)
    assert [pair.decision for pair in compare(before, collected.run).pairs] == ["KEEP"]


def test_data_that_did_not_change_is_said_to_be_the_same(stand_ins):
    first, second = (collect(Recipe(command=(stand_ins.app,), tool="simulator")) for _ in range(2))
    assert (second.run.id, [warning.code for warning in second.warnings]) == (first.run.id, ["same_data"])


def test_metrics_that_exclude_each_other_are_merged_into_one_capture(stand_ins):
    metrics = ("instrtimeline", "pipetimeline", "default")
    collected = collect(Recipe(command=(stand_ins.app,), metrics=metrics, launches=2))
    assert len(stand_ins.recorded("calls")) == 2
    merged = [(len(kernel.traces), "L2Cache" in kernel.counters.sections) for kernel in kernels_of(collected)]
    assert merged == [(2, True)] * 2


def test_application_counter_groups_are_merged_into_one_capture(stand_ins):
    collected = collect(
        Recipe(command=(stand_ins.app,), tool="msprof", metrics=("PipeUtilization", "Memory"))
    )
    add = next(kernel for kernel in kernels_of(collected) if kernel.name == "Add")
    assert (add.launches, add.counters.sections) == (2, {"PipeUtilization", "Memory"})


@pytest.mark.parametrize(
    ("fault", "fields", "code"),
    [
        ("no-instr", {"metrics": ("Default", "InstrTimeline")}, "metrics_lost"),
        ("incomplete", {"tool": "npu-compute"}, "collection_incomplete"),
        ("flood", {"tool": "msopprof"}, "data_loss"),
        ("lossy", {"tool": "msopprof"}, "data_loss"),
    ],
)
def test_warnings_of_lost_data_stay_with_the_run(stand_ins, fault, fields, code):
    stand_ins.set(fault=fault)
    lines = []
    collected = collect(Recipe(command=(stand_ins.app,), **fields), log=lines.append)
    assert [warning.code for warning in collected.warnings] == [code]
    assert collected.warnings[0] in saved_runs.open_run(collected.run.id)[0].warnings
    assert len(lines) < 10_000
    assert collected.log.stat().st_size < 3 << 20


def test_bytes_that_are_not_text_reach_the_log_as_printable_lines(stand_ins):
    stand_ins.set(fault="bytes")
    lines = []
    collect(Recipe(command=(stand_ins.app,)), log=lines.append)
    assert "red \ufffd\ufffd [/x] ?end" in lines


@pytest.mark.parametrize(
    ("fault", "fields", "reason"),
    [
        ("nothing", {}, "found no kernel to measure"),
        ("nothing", {"tool": "npu-compute"}, "No data was written. npu-compute exited with status 0"),
        ("all-na", {}, "NA"),
        ("", {"kernel": "matmul"}, "No kernel matches matmul. The nearest names: add_custom"),
        ("", {"environment": {"APP_STATUS": "7"}}, "The application failed. The log says: RuntimeError"),
        (
            "",
            {"build": "echo 'k.cpp:3: error: oops'; echo 'make: *** Error 1'; exit 2"},
            "build failed with status 2. The log says: k.cpp:3",
        ),
        ("", {"command": ("./absent",)}, "./absent was not found"),
        ("", {"options": ("--unheard-of=1",)}, "unexpected argument --unheard-of"),
    ],
)
def test_a_failure_says_why_keeps_its_log_and_saves_nothing(stand_ins, fault, fields, reason):
    stand_ins.set(fault=fault)
    with pytest.raises(CollectionFailed, match=reason) as failure:
        collect(Recipe(**{"command": (stand_ins.app,), "tool": "msopprof"} | fields))
    assert "== Failed" in failure.value.log.read_text()
    assert str(failure.value.log) in str(failure.value)
    assert saved_runs.list_runs() == saved_runs.RunList()


def test_nothing_starts_without_an_npu_or_with_a_bad_label(stand_ins, tmp_path):
    stand_ins.set(npu="")
    recipe = Recipe(command=(stand_ins.app,), build=f"touch {tmp_path}/built")
    with pytest.raises(CollectionError, match="no NPU was found"):
        collect(recipe)
    with pytest.raises(UsageError, match="label"):
        collect(recipe, label="a/b")
    assert (stand_ins.recorded("calls"), os.listdir(tmp_path)) == ([], [])


def test_a_workspace_that_a_profiler_would_refuse_as_its_output_still_works(stand_ins, tmp_path, monkeypatch):
    monkeypatch.setenv("NPU_TUI_WORKSPACE", str(tmp_path / "Jo's runs"))
    collected = collect(Recipe(command=(stand_ins.app, "a b"), tool="msprof"))
    assert kernels_of(collected)
    assert not Path(collected.run.source).exists()


def pypto_build(folder, *names):
    (folder / "ptoas").mkdir(parents=True)
    for name in names:
        (folder / "ptoas" / f"{name}.cpp").touch()
        (folder / "ptoas" / f"{name}.pto").touch()
    return folder


def test_a_pypto_builds_kernels_are_listed_without_those_of_earlier_runs(tmp_path):
    os.utime(pypto_build(tmp_path / "case_1", "old"), (1, 1))
    pypto_build(tmp_path / "case_2" / "rank0", "k10", "k2")
    pypto_build(tmp_path / "case_2" / "kernel_insight_all_funcs_1" / "cases", "copy")
    (tmp_path / "case_2/rank0/ptoas/k2.pto").unlink()
    listed = list_kernels(Recipe(command=(str(tmp_path / "case_*"),)))
    assert [(name, problem or None) for name, _, problem in listed] == [
        ("k2", "it has no .pto file"),
        ("k10", None),
    ]


def test_pypto_is_driven_with_absolute_paths_and_its_manifest_opens(stand_ins, tmp_path, monkeypatch):
    monkeypatch.setenv("AICORE_ARCH", "dav-c220")
    pypto_build(tmp_path / "case", "softmax", "rms", "bad_one")
    recipe = {"command": ("case",), "folder": str(tmp_path), "tool": "pypto", "soc": "a5"}
    collected = collect(Recipe(**recipe, kernel="softmax,bad_one"))
    assert [kernel.name for kernel in kernels_of(collected) if kernel.trace] == ["softmax"]
    assert collected.warnings
    with pytest.raises(CollectionFailed, match="no kernel sofmax, only bad_one, rms, softmax"):
        collect(Recipe(**recipe, kernel="sofmax"))
