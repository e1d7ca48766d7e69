"""`compare`, Results, the history and sweeps decide alike, and are not misled by how a run was measured."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from npu_tui.model.errors import IncomparableError
from npu_tui.model.recipe import Recipe
from npu_tui.render.results.words import conclusion
from npu_tui.service.compare.history import history_of
from npu_tui.service.compare.results import ResultEntry, build_results
from npu_tui.service.compare.two_runs import Opened, compare
from npu_tui.service.runs.importing import import_run
from npu_tui.workspace.record import RunOrigin
from tests.service.test_compare_totals import model, write
from tests.workspace.tiny import capture, kernel

BADGES = {
    "KEEP": "BEST",
    "REVERT": "BEST",
    "NOISE": "TIE",
    "MIXED": "MIXED",
    "UNCLEAR": "UNCLEAR",
    None: "UNCLEAR",
}

runs = st.fixed_dictionaries(
    {
        "tasks": st.dictionaries(
            st.sampled_from(["add", "mul", "cast"]), st.sampled_from([10, 10.2, 100, 150]), min_size=1
        ).map(lambda times: list(times.items()))
        | st.sampled_from([model(), model(MatMul=200), model(Add=150, MatMul=200)]),
        "gap_us": st.sampled_from([1, 110]),
        "steps": st.sampled_from([10, 10, 10, 15]),
        "marked": st.booleans(),
        "shape": st.sampled_from(["64"] * 5 + ["128"]),
    }
)


def ranked(**variants):
    return build_results([ResultEntry(name, runs=repeats) for name, repeats in variants.items()])


def agreed(base, new):
    """The decision of `compare`, once Results and the history are seen to share it."""
    try:
        comparison = compare(base, new)
        decision = None if comparison.refused else comparison.decision
    except IncomparableError:
        decision = None
    results = ranked(base=[base], new=[new])
    assert history_of(results, "")[1].decision == decision
    if not results.is_unclear or decision in (None, "UNCLEAR"):
        assert conclusion(results)[0] == BADGES[decision]
    else:
        assert comparison.totals[0].other_shapes
    if decision in ("KEEP", "REVERT") and results.winner:
        assert results.winner.variant == {"KEEP": "new", "REVERT": "base"}[decision]
    if decision in (None, "UNCLEAR"):
        assert results.winner is None
    return decision


@settings(max_examples=60, deadline=None, derandomize=True)
@given(base=runs, new=runs)
def test_compare_results_and_the_history_agree_on_any_two_runs(tmp_path_factory, base, new):
    folder = tmp_path_factory.mktemp("two")
    agreed(write(folder / "base", **base), write(folder / "new", **new))


def test_runs_of_other_data_types_have_no_winner(tmp_path):
    base, new = (
        import_run(write(tmp_path / dtype, [("add", time)], steps=10), conditions={"dtype": dtype})
        for dtype, time in (("fp32", 200), ("fp16", 100))
    )
    assert agreed(base, new) is None
    assert [row.speedup for row in ranked(base=[base], new=[new]).rows] == [None, None]


def test_more_launches_that_are_faster_are_unclear_everywhere(tmp_path):
    base, new = (
        write(tmp_path / "a", [("add", 100)], steps=50),
        write(tmp_path / "b", [("add", 80)], steps=75),
    )
    assert agreed(base, new) == "UNCLEAR"


def test_a_model_whose_gaps_grew_loses_although_its_kernels_gained_a_little(tmp_path):
    base = write(tmp_path / "a", model(), steps=10, gap_us=20)
    assert agreed(base, write(tmp_path / "b", model(MatMul=399.9), steps=10, gap_us=110)) == "REVERT"


def test_one_cold_trial_makes_no_tie(tmp_path):
    def trials(*times):
        return [write(tmp_path / str(time), [("add", time)], steps=10) for time in times]

    results = ranked(a=trials(900, 100, 101), b=trials(150, 151, 149), c=trials(200, 202, 199))
    assert [(row.time_us, row.place) for row in results.rows] == [(100.5, 1), (150, 2), (200, 3)]
    assert [each.code for each in results.warnings] == ["repeat_set_aside"]


@pytest.mark.parametrize(("other_us", "tied"), [((201, 100), True), ((400, 80), False)])
def test_wins_in_different_cases_tie_only_if_they_cancel_to_within_the_drift(tmp_path, other_us, tied):
    entries = []
    for variant, times in (("ours", (100, 200)), ("other", other_us)):
        for case, time in zip("ab", times, strict=True):
            entries.append(
                ResultEntry(variant, case, runs=[write(tmp_path / variant / case, [("add", time)], steps=10)])
            )
    assert [each.tied for each in build_results(entries).standings] == [tied, tied]


@pytest.mark.parametrize("tasks", [[("add", 100)], model()])
@pytest.mark.parametrize("marked", [False, True])
def test_a_cold_first_call_decides_nothing(tmp_path, tasks, marked):
    rows = [(name, 9 * time) for name, time in tasks] + tasks * 9
    cold, warm = (
        write(tmp_path / "cold", rows, marked=marked),
        write(tmp_path / "warm", tasks * 10, marked=marked),
    )
    assert (agreed(cold, warm), agreed(warm, cold)) == ("NOISE", "NOISE")


def test_a_cold_launch_hides_no_longer_gaps(tmp_path):
    cold = write(tmp_path / "cold", [("add", 1100)] + [("add", 100)] * 9)
    assert compare(cold, write(tmp_path / "gaps", [("add", 100)] * 10, gap_us=90)).decision == "REVERT"


@pytest.mark.parametrize(
    ("base", "new", "decision"),
    [
        ((50, 12), (56, 9), "REVERT"),
        ((56, 9), (50, 12), "KEEP"),
        ((50, 12), (50, 7), "NOISE"),
        ((50, 10), (50, 8), "NOISE"),
        ((50, 24), (50, 19), "NOISE"),
    ],
)
@pytest.mark.parametrize("names", [["add"], ["add", "mul"]])
def test_launches_that_the_profiler_lost_are_no_time_saved(tmp_path, base, new, decision, names):
    paths = [
        write(tmp_path / folder, [(name, time) for name in names], steps=launches)
        for folder, (time, launches) in (("base", base), ("new", new))
    ]
    comparison = compare(*paths, calls=(12, 12))
    assert comparison.decision == decision
    assert "launches_missing" in [each.code for each in comparison.pairs[0].warnings]


def test_a_kernel_profile_with_fewer_launches_than_calls_compares_by_launch():
    base, new = Opened((capture(kernel(*[50] * 12)),)), Opened((capture(kernel(*[56] * 9)),))
    assert compare(base, new, calls=(12, 12)).speedup == 50 / 56


def test_results_count_a_lost_launch_in_the_time_of_a_step(tmp_path):
    path = write(tmp_path / "lost", [("add", 50), ("mul", 10)], steps=12, marked=True)
    header, _, *rows = (path / "kernel_details.csv").read_text().splitlines(keepends=True)
    (path / "kernel_details.csv").write_text("".join([header, *rows]))
    assert ranked(lost=[path]).rows[0].time_us == pytest.approx(60)


def test_the_diff_can_be_left_out(tmp_path, monkeypatch):
    monkeypatch.setattr("npu_tui.service.compare.two_runs.diff_between", lambda *runs: "a diff")
    base, new = collected(tmp_path / "base", 100), collected(tmp_path / "new", 60)
    assert (compare(base, new).edit, compare(base, new, diff=False).edit) == ("a diff", None)


def test_half_the_launches_in_each_call_are_time_saved(tmp_path):
    base, new = (write(tmp_path / str(count), [("add", 50)], steps=count) for count in (24, 12))
    assert compare(base, new, calls=(12, 12)).speedup == 2


def test_a_model_that_ran_a_little_longer_made_more_calls(tmp_path):
    comparison = compare(write(tmp_path / "a", model(), steps=25), write(tmp_path / "b", model(), steps=27))
    assert (comparison.decision, comparison.totals[0].calls) == ("NOISE", pytest.approx((25, 27)))


def traced(folder, span_us, core_us):
    event = {"ph": "X", "name": "CUBE", "pid": "group0.cubecore", "tid": "CUBE", "ts": 2, "dur": span_us}
    folder.mkdir()
    trace = {"displayTimeUnit": "ns", "profilingType": "op", "schemaVersion": 1, "traceEvents": [event]}
    (folder / "PipeTrace.json").write_text(json.dumps(trace))
    if core_us:
        rows = [f"{block},cube0,{core_us},{1650 * core_us},{core_us / 2},0.5" for block in range(4)]
        header = "block_id,sub_block_id,aic_time(us),aic_total_cycles,aic_cube_time(us),aic_cube_ratio"
        (folder / "PipeUtilization.csv").write_text("\n".join([header, *rows]) + "\n")
    return folder


def test_the_counters_decide_where_the_trace_is_stretched(tmp_path):
    base, new = traced(tmp_path / "base", 460, 120), traced(tmp_path / "new", 400, 150)
    assert (agreed(base, new), compare(base, new).speedup) == ("REVERT", 0.8)
    with pytest.raises(IncomparableError, match="against the counters"):
        compare(base, traced(tmp_path / "bare", 130, None))


def collected(folder, time_us, tool="msopprof", options=(), **origin):
    recipe = Recipe(command=("./app",), tool=tool, options=options)
    return import_run(write(folder, [("add", time_us)], steps=10), recipe=recipe, origin=RunOrigin(**origin))


@pytest.mark.parametrize(
    ("how", "decision"),
    [
        ({"options": ("--replay-mode=application",)}, None),
        ({"tool": "npu-compute"}, None),
        ({"tool": "npu-compute", "options": ("--cache-control=all",)}, "KEEP"),
    ],
)
def test_an_emptied_l2_is_not_compared_with_a_warm_one(tmp_path, how, decision):
    assert agreed(collected(tmp_path / "base", 100), collected(tmp_path / "new", 60, **how)) == decision


@pytest.mark.parametrize(("step_us", "new_us", "decision"), [(0.02, 9.5, "KEEP"), (1, 8.5, "NOISE")])
def test_the_drift_that_a_sweep_measured_replaces_the_assumed_one(tmp_path, step_us, new_us, decision):
    base, before = collected(tmp_path / "base", 10), collected(tmp_path / "before", new_us + 0.001)
    for tile, time in (("1", 10.01), ("2", 12)):
        for repeat in range(3):
            folder = tmp_path / f"{tile}-{repeat}"
            collected(folder, time + repeat * step_us, sweep="sweep-000001", values={"TILE": tile})
    assert agreed(base, collected(tmp_path / "new", new_us)) == decision
    assert compare(base, before).decision != decision
