"""Decisions that the medians of paired kernels cannot make."""

import pytest

from npu_tui.model.errors import IncomparableError
from npu_tui.service.compare.result_entries import find_entries
from npu_tui.service.compare.results import build_results
from npu_tui.service.compare.two_runs import compare

HEADER = (
    "Name,Type,Accelerator Core,Start Time(us),Duration(us),Block Dim,Input Shapes,Input Data Types,Step Id"
)


def write(folder, tasks, *, gap_us=1.0, steps=1, marked=False, shape="64"):
    """`tasks` are the names and durations of one step. A name's operator type ends at its underscore."""
    rows, start = [HEADER], 1000.0
    for step in range(steps):
        mark = step if marked else "N/A"
        for name, duration in tasks:
            unit = "HCCL" if name.startswith("hcom") else "AI_VECTOR_CORE"
            rows.append(f"{name},{name.split('_')[0]},{unit},{start},{duration},8,{shape},FLOAT,{mark}")
            start += duration + gap_us
    folder.mkdir(parents=True)
    (folder / "kernel_details.csv").write_text("\n".join(rows) + "\n")
    return folder


def model(suffix="a", **times):
    return [
        (f"{name}_{suffix}", time)
        for name, time in ({"Add": 100, "Mul": 100, "Cast": 100, "MatMul": 400, "Relu": 100} | times).items()
    ]


def test_twelve_faster_launches_for_one_are_not_kept(tmp_path):
    base, new = (
        write(tmp_path / "base", [("one", 15.3)], steps=50),
        write(tmp_path / "new", [("split", 10)] * 12, steps=50),
    )
    unknown = compare(base, new)
    assert (unknown.decision, unknown.regressed, unknown.pairs[0].outcome.basis) == ("UNCLEAR", True, "count")
    told = compare(base, new, calls=(50, 50))
    assert (told.decision, told.speedup) == ("REVERT", pytest.approx(15.3 / 120))
    assert compare(base, new, calls=(50, 600)).decision == "KEEP"


def test_recorded_steps_count_the_calls(tmp_path):
    base = write(tmp_path / "base", [("add", 15.3)], steps=20, marked=True)
    assert (
        compare(base, write(tmp_path / "split", [("add", 10)] * 12, steps=20, marked=True)).decision
        == "REVERT"
    )
    assert compare(base, write(tmp_path / "longer", [("add", 10)], steps=240, marked=True)).decision == "KEEP"


def test_a_kernel_beside_it_counts_the_calls(tmp_path):
    base = write(tmp_path / "base", [("add", 15.3), ("mul", 5)], steps=20)
    comparison = compare(base, write(tmp_path / "new", [*[("add", 10)] * 12, ("mul", 5)], steps=20))
    assert (comparison.decision, comparison.pairs[0].outcome.new.times.weight) == ("REVERT", 12)


def test_a_model_that_only_ran_for_longer_is_noise(tmp_path):
    comparison = compare(
        write(tmp_path / "base", model(), steps=5), write(tmp_path / "new", model(), steps=15)
    )
    assert (comparison.decision, comparison.regressed, comparison.totals[0].calls) == (
        "NOISE",
        False,
        (5, 15),
    )


@pytest.mark.parametrize(("helper_us", "decision"), [(100, "REVERT"), (50, "NOISE"), (5, "KEEP")])
def test_a_gain_that_a_new_kernel_spends_is_not_kept(tmp_path, helper_us, decision):
    base = write(tmp_path / "base", [("add", 100)], steps=20)
    comparison = compare(base, write(tmp_path / "new", [("add", 50), ("transpose", helper_us)], steps=20))
    assert ([pair.decision for pair in comparison.pairs], comparison.decision) == (["KEEP"], decision)


@pytest.mark.parametrize("tasks", [model(), [("add", 160)]])
def test_a_step_that_grew_by_half_through_its_gaps_is_a_regression(tmp_path, tasks):
    base, new = (
        write(tmp_path / "base", tasks, steps=10, gap_us=20),
        write(tmp_path / "new", tasks, steps=10, gap_us=110),
    )
    comparison = compare(base, new)
    assert {pair.decision for pair in comparison.pairs} == {"NOISE"}
    assert (comparison.decision, comparison.regressed) == ("REVERT", True)
    assert comparison.totals[0].span.speedup == pytest.approx(1 / 1.5, rel=0.05)
    assert compare(new, base).decision == "KEEP"


def test_the_gaps_of_a_benchmark_that_mostly_idles_decide_nothing(tmp_path):
    base, new = (write(tmp_path / str(gap), [("add", 3)], steps=50, gap_us=gap) for gap in (10, 30))
    assert compare(base, new).decision == "NOISE"


def test_models_that_share_no_kernel_name_compare_by_operator_type(tmp_path):
    comparison = compare(
        write(tmp_path / "base", model("v1"), steps=4),
        write(tmp_path / "new", model("v2", MatMul=200, Cast=130), steps=4),
    )
    assert (comparison.decision, comparison.pairs, comparison.speedup) == (
        "KEEP",
        (),
        pytest.approx(800 / 630),
    )
    changes = [(each.name, each.new_launches, each.change_us) for each in comparison.totals[0].operators[:2]]
    assert changes == [("MatMul", 1, -200), ("Cast", 1, 30)]


def test_a_model_on_other_shapes_is_not_compared(tmp_path):
    with pytest.raises(IncomparableError, match="only with other shapes"):
        compare(write(tmp_path / "base", model()), write(tmp_path / "new", model(), shape="128"))


def test_a_collective_that_waited_longer_needs_the_span_to_agree(tmp_path):
    base, near, far = (
        write(tmp_path / str(wait), [*model(), ("hcom_allReduce", wait)]) for wait in (40, 100, 2000)
    )
    assert (compare(base, near).decision, compare(base, far).decision) == ("NOISE", "REVERT")


def test_the_whole_run_figures_leave_out_an_earlier_attempt(tmp_path):
    base = write(tmp_path / "base", model())
    write(tmp_path / "new/host_1_20260101120000_ascend_pt/ASCEND_PROFILER_OUTPUT", model(MatMul=90_000))
    write(tmp_path / "new/host_1_20260102120000_ascend_pt/ASCEND_PROFILER_OUTPUT", model())
    comparison = compare(base, tmp_path / "new")
    assert "is earlier than" in comparison.unpaired[0].reason
    assert [(each.base, each.new) for each in comparison.run_changes if each.key == "span"] == [(804, 804)]


def test_one_real_regression_among_150_kernels_trips_the_gate(tmp_path):
    tasks = [(f"op{index}", 20) for index in range(150)]
    comparison = compare(
        write(tmp_path / "base", tasks, steps=10),
        write(tmp_path / "new", [("op0", 25), *tasks[1:]], steps=10),
    )
    assert [pair.new_kernel.name for pair in comparison.pairs if pair.decision == "REVERT"] == ["op0"]
    assert comparison.regressed


def test_two_real_runs_of_one_model_are_noise(shared):
    base, new = (shared / "runs" / name / "rank0_ascend_pt" for name in ("two-ranks-db", "two-ranks-text"))
    comparison = compare(base, new, force=True)
    assert len(comparison.pairs) > 100
    assert (comparison.unpaired, comparison.decision, comparison.regressed) == ((), "NOISE", False)


def test_the_span_of_one_short_launch_drifts_as_the_launch_does(tmp_path):
    assert (
        compare(write(tmp_path / "base", [("add", 4)]), write(tmp_path / "new", [("add", 5.5)])).decision
        == "NOISE"
    )


def test_fewer_launches_that_are_slower_each_and_in_total_are_a_regression(tmp_path):
    base = write(tmp_path / "base", [("add", 2.5)], steps=70)
    slow = write(tmp_path / "slow", [("add", 45)], steps=30)
    assert (compare(base, slow).decision, compare(slow, base).decision) == ("REVERT", "UNCLEAR")


def test_a_benchmark_s_pause_between_its_rounds_decides_nothing(tmp_path):
    base, new = (
        write(tmp_path / name, [("add", 9)], steps=100, gap_us=gap) for name, gap in (("a", 3), ("b", 1))
    )
    assert (compare(base, new).decision, compare(new, base).decision) == ("NOISE", "NOISE")


def test_the_pause_after_a_benchmark_s_first_launch_decides_nothing(tmp_path):
    base, new = (write(tmp_path / name, [("add", 9)], steps=20) for name in "ab")
    table = new / "kernel_details.csv"
    table.write_text(table.read_text().replace(",1000.0,", ",860.0,"))
    comparison = compare(base, new)
    assert (comparison.totals[0].span.speedup, comparison.decision) == (pytest.approx(199 / 339), "NOISE")


def test_a_benchmark_s_set_up_is_no_part_of_a_call(tmp_path):
    ours = write(tmp_path / "ours", [("ours", 4)] * 100, gap_us=20)
    torch = write(tmp_path / "torch", [("Random", 1500), *[("Mul", 3)] * 100], gap_us=20)
    comparison = compare(ours, torch)
    assert (comparison.decision, comparison.speedup) == ("KEEP", pytest.approx(4 / 3))
    assert [each.kernel for each in comparison.set_aside] == ["Random"]
    results = build_results(find_entries([ours, torch]).entries)
    assert [row.time_us for row in results.rows] == [4, 3]
    assert [warning.code for warning in results.warnings] == ["set_up_left_out"]


def summary(folder, *, idle_us=None, **operators):
    """Each operator has its count and its total time."""
    rows = [
        f"{name},AI_CORE,{count},{total},1,{total / count},99,1" for name, (count, total) in operators.items()
    ]
    header = "OP Type,Core Type,Count,Total Time(us),Min Time(us),Avg Time(us),Max Time(us),Ratio(%)"
    folder.mkdir()
    (folder / "op_statistic.csv").write_text("\n".join((header, *rows)) + "\n")
    if idle_us:
        (folder / "step_trace_time.csv").write_text(
            "Step,Computing,Communication(Not Overlapped),Overlapped,Communication,Free,Stage,Bubble\n"
            f"1,9000,0,0,0,{idle_us},{9000 + idle_us},0\n"
        )
    return folder


@pytest.mark.parametrize(
    ("matmul", "decision", "speedup"),
    [((100, 3000), "KEEP", 1.5), ((100, 6100), "NOISE", 90 / 91), ((1200, 47100), "REVERT", 90 / 501)],
)
def test_summary_tables_compare_by_their_means(tmp_path, matmul, decision, speedup):
    base = summary(tmp_path / "base", MatMul=(100, 6000), Add=(200, 3000))
    comparison = compare(base, summary(tmp_path / "new", MatMul=matmul, Add=(200, 3000)))
    assert (comparison.decision, comparison.totals[0].kernels.speedup) == (decision, pytest.approx(speedup))


def test_a_summary_s_steps_show_longer_gaps(tmp_path):
    base, new = (summary(tmp_path / str(idle), idle_us=idle, Add=(90, 9000)) for idle in (1000, 6000))
    assert compare(base, new).decision == "REVERT"


def test_a_mean_is_not_held_against_a_median(tmp_path):
    with pytest.raises(IncomparableError, match="summary table against application profile"):
        compare(summary(tmp_path / "base", Add=(20, 200)), write(tmp_path / "new", [("Add", 10)], steps=20))


def test_a_kernel_profile_with_twelve_faster_launches_for_one_is_not_kept(tmp_path):
    for name, times in {"base": [15.3], "new": [10] * 12}.items():
        for index, time in enumerate(times):
            folder = tmp_path / name / "OPPROF_20250101000000_ABCDEFGHIJKLMNOP" / "add" / str(index)
            folder.mkdir(parents=True)
            (folder / "OpBasicInfo.csv").write_text(
                f"Op Name,Op Type,Task Duration(us),Block Dim\nadd,vector,{time},8\n"
            )
    unknown, told = (compare(tmp_path / "base", tmp_path / "new", calls=calls) for calls in (None, (1, 12)))
    assert (unknown.decision, unknown.regressed, told.decision) == ("UNCLEAR", True, "KEEP")
