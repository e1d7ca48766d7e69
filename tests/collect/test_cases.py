from pathlib import Path
from threading import Event

import pytest

from npu_tui.model.errors import Cancelled, InputError, UsageError
from npu_tui.model.progress import Monitor
from npu_tui.model.recipe import Recipe
from npu_tui.service.collect.planning import plan_cases
from npu_tui.service.collect.run import collect
from npu_tui.service.compare.two_runs import compare
from npu_tui.service.runs import saved_runs

CASES = 'case_id,shape,dtype,attrs\nsmall,8x16,fp16,"a=1, b=2"\nlarge,8448x4096,fp32,\nodd,7,int8,\n'


def recipe_for(tmp_path, app, text=CASES, arguments=("--shape={shape}", "{dtype}", "{attrs}"), **rest):
    (tmp_path / "cases.csv").write_bytes(text.encode())
    return Recipe(command=(app, *arguments), folder=str(tmp_path), cases="cases.csv", **rest)


def stop_at_the_last_case(recipe):
    cancel = Event()
    with pytest.raises(Cancelled):
        collect(recipe, monitor=Monitor(lambda stage, _: stage.startswith("Case 3") and cancel.set(), cancel))


def test_cases_become_one_run_that_compares_case_by_case(stand_ins, tmp_path):
    recipe = recipe_for(tmp_path, stand_ins.app, build="echo built >> builds")
    before = collect(recipe)
    assert [launch["argv"] for launch in stand_ins.recorded("launches")] == [
        ["--shape=8x16", "fp16", "a=1, b=2"],
        ["--shape=8448x4096", "fp32", ""],
        ["--shape=7", "int8", ""],
    ]
    assert (tmp_path / "builds").read_text() == "built\n"
    assert before.run.conditions["large/shape"] == "8448x4096"
    stand_ins.set(capture="add-double-buffer")
    after = collect(before.run.recipe)
    pairs = compare(after.against, after.run).pairs
    assert sorted((pair.case, pair.decision) for pair in pairs) == [
        ("large", "KEEP"),
        ("odd", "KEEP"),
        ("small", "KEEP"),
    ]
    assert "arguments" not in {condition.name for pair in pairs for condition in pair.conditions}


@pytest.mark.parametrize(("change", "measured"), [("nothing", 1), ("restart", 3), ("application", 3)])
def test_a_stopped_batch_resumes_unless_the_application_has_changed(stand_ins, tmp_path, change, measured):
    recipe = recipe_for(tmp_path, stand_ins.app, tool="msopprof", kernel="add", metrics=("BasicInfo",))
    stop_at_the_last_case(recipe)
    assert saved_runs.list_runs().runs == ()
    if change == "application":
        Path(stand_ins.app).write_text(Path(stand_ins.app).read_text() + "# rebuilt\n")
    stages = []
    collected = collect(
        recipe, restart=change == "restart", monitor=Monitor(lambda stage, _: stages.append(stage))
    )
    assert sum(stage.endswith("Profiling") for stage in stages) == measured
    assert sorted(path.split("/")[0] for path in collected.run.captures) == ["large", "odd", "small"]
    assert [warning.code for warning in collected.warnings] == (["cases_resumed"] if measured == 1 else [])


def test_a_case_that_fails_is_named_and_the_others_are_saved(stand_ins, tmp_path):
    text = "case_id,status\ngood,0\nbad,3\n"
    collected = collect(recipe_for(tmp_path, stand_ins.app, text, (), environment={"APP_STATUS": "{status}"}))
    assert (collected.failed_cases, len(collected.run.captures)) == (("bad",), 1)
    assert "Case bad failed. The application failed." in collected.warnings[0].message
    assert collected.failure.kind == "application"


def test_a_file_from_a_spreadsheet_reads_the_same(tmp_path):
    text = "\ufeffMy cases;;\r\nCase_ID;Shape;DTYPE\r\n\r\n001; 8x16 ;fp16\r\n"
    (plan,) = plan_cases(recipe_for(tmp_path, "./app", text, ("{case_id}", "{shape}", '{"a":1}'))).values()
    assert plan.commands[-1].endswith("""./app 001 8x16 '{"a":1}'""")


@pytest.mark.parametrize(
    ("text", "arguments", "error", "reason"),
    [
        ("case_id,shape\na,1\na,2\n", ("{shape}",), InputError, "'a' occurs twice"),
        ("case_id,shape\n../up,1\n", ("{shape}",), InputError, "cannot name a folder"),
        ("case_id,shape\n", ("{shape}",), InputError, "no cases"),
        ("name,shape\na,1\n", ("{shape}",), InputError, "case_id"),
        (CASES, ("{size}",), UsageError, "no column for {size}"),
        (CASES, (), UsageError, "the same command"),
    ],
)
def test_bad_cases_are_refused_before_anything_runs(tmp_path, text, arguments, error, reason):
    with pytest.raises(error, match=reason):
        plan_cases(recipe_for(tmp_path, "./app", text, arguments))
