"""A whole model's verdict, fix list, steps and ranks, on runs whose answers were worked out by hand."""

import json
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx

from npu_tui import api
from tests.service.steps import Task, collective, finding, run_of, write_rank


def summarise(output, *calls):
    """`communication.json`, from each call's name, length and transit in us."""
    times = {
        f"hcom_{name}@1": {
            "Communication Time Info": {"Elapse Time(ms)": us / 1e3, "Transit Time(ms)": sent / 1e3}
        }
        for name, us, sent in calls
    }
    (output / "communication.json").write_text(json.dumps({"step1": {"collective": times}}))


def reduce_after(compute_us, step_us=300, repeats=5):
    for number in range(repeats):
        yield Task("MatMul", number * step_us, compute_us)
        yield collective(f"allReduce__5_{number}_1", number * step_us + compute_us, step_us - compute_us)


def test_communication_whose_parts_are_unknown_is_not_told_to_overlap(tmp_path):
    run = run_of(tmp_path, reduce_after(120))
    found = finding(run, "L3_EXPOSED_COMM")
    assert (found["ceiling"], found["confidence"]) == (approx(2.5), "medium")
    assert "overlap-communication" not in found["levers"]
    assert (run["collectives"]["wait_us"], run["collectives"]["unknown_us"]) == (None, 900)


@pytest.mark.parametrize(
    ("compute_us", "ceiling", "lever"),
    [(600, 1000 / 600, "overlap-communication"), (200, 1000 / 800, "less-communication")],
)
def test_overlap_hides_no_more_transfer_than_there_is_compute(tmp_path, compute_us, ceiling, lever):
    sent_us = 1000 - compute_us
    summarise(write_rank(tmp_path, reduce_after(compute_us, 1000, 1)), ("allReduce__5_0_1", sent_us, sent_us))
    (fix,) = api.report(tmp_path)["run"]["fixes"]
    assert (fix["rule_id"], fix["gain"], fix["lever"]) == ("L3_EXPOSED_COMM", approx(ceiling), lever)


@pytest.mark.parametrize(("wait_us", "fires"), [(160, True), (140, False)])
def test_waiting_for_a_peer_counts_above_15_percent(tmp_path, wait_us, fires):
    summarise(write_rank(tmp_path, reduce_after(800, 1000, 1)), ("allReduce__5_0_1", 200, 200 - wait_us))
    run = api.report(tmp_path)["run"]
    assert run["collectives"]["wait_us"] == approx(wait_us)
    assert bool(finding(run, "L3_PEER_WAIT")) == fires


def test_a_long_receive_is_taken_for_waiting_but_not_reported_as_measured(tmp_path):
    tasks = [
        collective("batchSendRecv__7_0_1", 0, 10),
        Task("MatMul", 10, 380),
        collective("batchSendRecv__7_1_1", 390, 610),
    ]
    run = run_of(tmp_path, tasks)
    found = finding(run, "L3_PEER_WAIT")
    assert (found["ceiling"], found["confidence"], found["related"]) == (
        approx(2.5),
        "medium",
        ["L3_EXPOSED_COMM"],
    )
    assert (found["levers"][0], run["collectives"]["wait_us"]) == ("even-stages", None)


def test_idle_time_is_not_blamed_on_a_host_that_was_not_recorded(tmp_path):
    run = run_of(tmp_path, [Task("MatMul", 0, 20), Task("MatMul", 80, 20)])
    found = finding(run, "L3_DEVICE_IDLE")
    assert (found["title"], found["confidence"], found["levers"][0]) == (
        "The device is often idle",
        "medium",
        "trace-host",
    )
    assert (run["gaps"]["unknown_us"], run["gaps"]["python_late_us"]) == (60, 0)


def test_a_graph_whose_kernels_were_not_recorded_is_not_idle_time(tmp_path):
    tasks = [
        ("MatMul", "AI_CORE", 0, 100),
        ("MODEL_EXECUTE", "MODEL_EXECUTE", 100, 1),
        ("NOTIFY_WAIT", "NOTIFY_WAIT", 101, 799),
    ]
    events = [{"ph": "M", "name": "process_name", "pid": 1, "tid": 0, "args": {"name": "Ascend Hardware"}}]
    for name, kind, start, length in (*tasks, ("MatMul", "AI_CORE", 900, 100)):
        events.append(
            {
                "ph": "X",
                "name": name,
                "pid": 1,
                "tid": 2,
                "ts": 1000 + start,
                "dur": length,
                "args": {"Task Type": kind},
            }
        )
    (tmp_path / "trace_view.json").write_text(json.dumps(events))
    run = api.report(tmp_path)["run"]
    assert (run["compute_pct"], run["unrecorded_pct"], run["idle_pct"]) == approx((20, 80, 0))
    assert (run["verdict"]["verdict"], run["verdict"]["findings"]) == ("INSUFFICIENT_DATA", [])


def test_a_launch_is_in_one_entry_and_only_time_alone_counts(tmp_path):
    tasks = [Task("MatMul", 0, 500), Task("Cast", 450, 100, "AI_CPU", stream=3), Task("TransData", 550, 90)]
    for at in range(640, 940, 50):
        tasks += [
            Task("Mul", at, 4),
            Task("Add", at + 4, 9),
            Task("Exp", at + 13, 7),
            Task("Big", at + 20, 30),
        ]
    fixes = {fix["rule_id"]: fix["saves_us"] for fix in run_of(tmp_path, tasks)["fixes"]}
    assert fixes == approx({"L3_CONVERSIONS": 90, "L3_AI_CPU": 50, "L3_SMALL_KERNELS": 6 * (4 + 7)})


@given(
    st.lists(
        st.tuples(
            st.sampled_from(["Cast", "Mul", "Add", "Sort"]),
            st.integers(0, 400),
            st.integers(1, 60),
            st.booleans(),
        ),
        min_size=1,
        max_size=40,
    )
)
def test_the_kernels_and_the_avoidable_work_share_out_the_compute_time(rows):
    tasks = [
        Task(name, start, length, "AI_CPU" if on_cpu else "AI_CORE") for name, start, length, on_cpu in rows
    ]
    with TemporaryDirectory() as folder:
        write_rank(Path(folder), tasks)
        stats = api.assess_run(*api.open_captures(folder)).stats
    work = stats.avoidable
    covered = [
        {us for task in tasks if task.core in cores for us in range(task.start, task.start + task.duration)}
        for cores in (("AI_CORE",), ("AI_CORE", "AI_CPU"))
    ]
    claimed_us = (
        work.ai_cpu.total_us
        + work.conversions.total_us
        + sum(run.launches.total_us for run in work.small_runs)
    )
    assert claimed_us + work.left_us.sum() == approx(len(covered[1]))
    assert work.ai_cpu.total_us == approx(len(covered[1] - covered[0]))
    assert stats.gaps.total_us() == approx(stats.split.span_us - len(covered[1]))


STEPS = [
    Task("MatMul", 0, 60),
    collective("allReduce__5_0_1", 60, 40),
    Task("MatMul", 150, 20, step=2),
    Task("Add", 180, 20, step=2),
]


def test_each_step_has_its_split(tmp_path):
    steps = run_of(tmp_path, STEPS)["steps"]
    assert [(each["step"], each["span_us"], each["compute_pct"], each["idle_pct"]) for each in steps] == [
        (1, 100, 60, 0),
        (2, 50, 80, 20),
    ]


def test_one_step_is_a_run_of_its_own(tmp_path):
    run = run_of(tmp_path, STEPS, step=2)
    assert (run["span_us"], run["collectives"], run["gaps"]["unknown_us"]) == (50, None, 10)
    assert {each["name"]: (each["launches"], each["total_us"]) for each in run["operators"]} == {
        "MatMul": (1, 20),
        "Add": (1, 20),
    }
    with pytest.raises(api.UsageError, match="no step 7: the capture has 1, 2"):
        api.report(tmp_path, step=7)


def test_the_rank_that_computes_longer_is_named_and_overlap_gains_little(tmp_path):
    write_rank(tmp_path, reduce_after(100), 0)
    write_rank(tmp_path, reduce_after(280), 1)
    report = api.report(tmp_path)
    ranks, waiting = report["ranks"], report["captures"][0]["run"]
    assert [(row["rank"], row["compute_us"], row["wait_us"]) for row in ranks["rows"]] == [
        (0, approx(500), 900),
        (1, approx(1400), 0),
    ]
    uneven = finding(ranks, "L3_RANK_IMBALANCE")
    assert (ranks["waited_for"], uneven["evidence"]["rank_imbalance"]) == ([1], approx(1400 / 950))
    assert uneven["ceiling"] == waiting["fixes"][0]["gain"] == approx(1500 / 1050)
    assert waiting["verdict"]["headline"] == "The device waits for rank 1"
    assert any("at most 1.07x" in note for note in finding(waiting, "L3_PEER_WAIT")["counter_evidence"])


@pytest.mark.parametrize(("wait_us", "waits"), [(160, True), (140, False)])
def test_ranks_that_all_wait_are_not_called_even(tmp_path, wait_us, waits):
    for rank in (0, 1):
        output = write_rank(tmp_path, reduce_after(800, 1000, 1), rank)
        summarise(output, ("allReduce__5_0_1", 200, 200 - wait_us))
    assert bool(finding(api.report(tmp_path)["ranks"], "L3_ALL_RANKS_WAIT")) == waits


@pytest.mark.parametrize(
    ("rule_id", "name", "core", "past_us", "short_us"),
    [("L3_AI_CPU", "Sort", "AI_CPU", 21, 20), ("L3_CONVERSIONS", "Cast", "AI_CORE", 11, 9)],
)
def test_avoidable_work_is_listed_past_its_threshold(tmp_path, rule_id, name, core, past_us, short_us):
    past, short = (
        run_of(tmp_path / str(us), [Task("MatMul", 0, 1000 - us), Task(name, 1000 - us, us, core)])
        for us in (past_us, short_us)
    )
    assert [(fix["rule_id"], fix["saves_us"]) for fix in past["fixes"]] == [(rule_id, approx(past_us))]
    assert past["verdict"]["headline"] == "The device is kept busy"
    assert rule_id in short["verdict"]["passed"]


def test_a_rank_that_arrives_late_with_the_same_work_is_named(tmp_path):
    write_rank(tmp_path, [Task("MatMul", 0, 500), collective("allReduce__5_0_1", 500, 500)], 0)
    write_rank(
        tmp_path,
        [Task("MatMul", 0, 250), Task("MatMul", 700, 250), collective("allReduce__5_0_1", 950, 50)],
        1,
    )
    ranks = api.report(tmp_path)["ranks"]
    assert (ranks["waited_for"], [each["rule_id"] for each in ranks["verdict"]["findings"]]) == (
        [1],
        ["L3_LATE_RANK"],
    )


def test_a_rank_that_was_recorded_for_longer_is_not_slow(tmp_path):
    write_rank(tmp_path, reduce_after(200, repeats=10), 0)
    write_rank(tmp_path, reduce_after(200), 1)
    ranks = api.report(tmp_path)["ranks"]
    assert (ranks["waited_for"], ranks["verdict"]["findings"]) == ([], [])


def test_a_row_without_a_step_belongs_to_the_step_around_it(tmp_path):
    tasks = [
        Task("Init", 0, 5, step=""),
        Task("MatMul", 10, 20),
        collective("allReduce__5_0_1", 30, 60, step=""),
        Task("MatMul", 90, 20),
    ]
    run = run_of(tmp_path, tasks, step=1)
    assert (run["span_us"], run["communication_us"], run["idle_us"]) == approx((100, 60, 0))


def test_a_stalled_launch_that_holds_the_run_gives_its_headline(tmp_path):
    tasks = [Task("Dispatch", 40 * place, 40) for place in range(19)]
    verdict = run_of(tmp_path, [*tasks, Task("Dispatch", 760, 60_000)])["verdict"]
    assert verdict["headline"] == "Dispatch: One stalled launch holds most of the time"


def test_even_ranks_wait_for_none(tmp_path):
    write_rank(tmp_path, reduce_after(200), 0)
    write_rank(tmp_path, reduce_after(205), 1)
    ranks = api.report(tmp_path)["ranks"]
    assert (ranks["waited_for"], ranks["verdict"]["headline"]) == ([], "No rank delays the others")


@pytest.mark.parametrize(("rank", "later_us", "step"), [(0, 0, 1), (1, 3600e6, 1), (1, 0, 2)])
def test_runs_that_are_not_one_job_are_not_its_ranks(tmp_path, rank, later_us, step):
    write_rank(tmp_path / "a", reduce_after(100))
    write_rank(
        tmp_path / "b",
        [task._replace(start=task.start + later_us, step=step) for task in reduce_after(280)],
        rank,
    )
    assert api.report(tmp_path)["ranks"] is None


@pytest.mark.parametrize(("compute_us", "waited_for"), [(100, []), (280, [1])])
def test_a_rank_with_more_steps_is_compared_only_in_those_that_both_have(tmp_path, compute_us, waited_for):
    write_rank(tmp_path, [*reduce_after(100), Task("MatMul", 1500, 4000, step=2)], 0)
    write_rank(tmp_path, reduce_after(compute_us), 1)
    report = api.report(tmp_path)
    assert [row["compute_us"] for row in report["ranks"]["rows"]] == approx([500, 5 * compute_us])
    assert report["ranks"]["waited_for"] == waited_for
    assert report["captures"][0]["run"]["compute_us"] == approx(4500)


def test_ranks_with_only_step_sums_wait_for_the_one_that_computes_longer(tmp_path):
    for rank, (compute_us, exposed_us) in enumerate([(300, 700), (600, 400)]):
        output = write_rank(tmp_path, [], rank)
        (output / "kernel_details.csv").unlink()
        (output / "step_trace_time.csv").write_text(
            f"Step,Computing,Communication(Not Overlapped),Free\n1,{compute_us},{exposed_us},0\n"
        )
    (fix,) = api.report(tmp_path)["captures"][0]["run"]["fixes"]
    assert (fix["rule_id"], fix["title"], fix["confidence"]) == (
        "L3_PEER_WAIT",
        "The device waits for rank 1",
        "medium",
    )
    assert fix["saves_us"] == approx(150)


def test_a_slow_rank_saves_no_more_waiting_than_it_has(tmp_path):
    for rank, compute_us in enumerate((300, 700)):
        output = write_rank(tmp_path, reduce_after(compute_us, 1000, 1), rank)
        summarise(output, ("allReduce__5_0_1", 1000 - compute_us, 100))
    report = api.report(tmp_path)
    assert [each["run"]["fixes"][0]["saves_us"] for each in report["captures"]] == approx([400, 200])
    uneven = finding(report["ranks"], "L3_RANK_IMBALANCE")
    assert uneven["ceiling"] == approx(1000 / 800)
    assert any("at most 1.67x" in note for note in uneven["counter_evidence"])


@pytest.mark.parametrize("name", ["Cast12", "trans_TransData_9", "Default/network/Cast-op3"])
def test_a_conversion_is_known_by_its_name_alone(tmp_path, name):
    run = run_of(tmp_path, [Task("BroadcastTo", 0, 900), Task(name, 900, 100)])
    assert [(fix["rule_id"], fix["saves_us"]) for fix in run["fixes"]] == [("L3_CONVERSIONS", approx(100))]


def test_a_run_of_small_kernels_is_not_two_repeats_of_a_shorter_one(tmp_path):
    names = ["Mul", "Add", "Exp"] * 30
    write_rank(tmp_path, [Task(name, 5 * place, 5) for place, name in enumerate(names)])
    (run,) = api.assess_run(*api.open_captures(tmp_path)).stats.avoidable.small_runs
    assert (run.launches.name, run.repeats, run.saves_us) == ("Mul > Add > Exp", 30, approx(300))


def test_a_kernel_can_be_asked_for_by_the_short_name_that_lists_show(tmp_path):
    output = write_rank(tmp_path, [Task("Mul", 0, 10), Task("MatMulV3", 10, 10)])
    table = output / "kernel_details.csv"
    table.write_text(table.read_text().replace("MatMulV3,MatMulV3", "aclnnMm_Common_MatMulV3,MatMulV3"))
    (kernel,) = api.report(tmp_path, kernel="aclnnMm…MatMulV3")["kernels"]
    assert kernel["name"] == "aclnnMm_Common_MatMulV3"


def test_the_sample_leads_with_its_guilty_kernel_on_the_slow_rank(samples):
    report = api.report(samples / "model-two-ranks")
    run = report["captures"][1]["run"]
    first = run["fixes"][0]
    assert (report["ranks"]["waited_for"], first["kernel"], first["lever"]) == (
        [1],
        "softmax_custom",
        "double-buffer",
    )
    assert first["gain"] == approx(run["span_us"] / (run["span_us"] - first["saves_us"]))
    assert (run["callers"][0]["name"], run["lines"][0]["name"]) == ("aten::linear", "model.py(33): forward")
    assert run["gaps"]["largest"][0]["cause"] == "python_late"
