"""Ranks from msprof-analyze's cluster table, and from folders with several captures of each rank."""

import pytest

from npu_tui.analysis.application.ranks import compare_jobs
from npu_tui.model.errors import InputError
from npu_tui.service.runs.captures import open_captures
from tests.readers.model_run import write_tables
from tests.readers.opening import codes, write
from tests.readers.profiles import CLUSTER_HEADER, cluster_table, packed, task_row, task_table

TABLE = "cluster_analysis_output/cluster_step_trace_time.csv"


def jobs_at(path):
    return compare_jobs(open_captures(path))


def waited_for(path):
    return [(job.name, len(job.rows), [row.rank for row in job.waited_for]) for job in jobs_at(path)]


def write_rank(folder, rank, start_us, compute_us, step=None):
    """It computes, and then waits in a collective until 1,000 us have passed."""
    more = {} if step is None else {"Step Id": step}
    rows = [
        task_row("MatMul", start_us, compute_us, **more),
        task_row("hcom_allReduce__1_0_1", start_us + compute_us, 1000 - compute_us, "HCCL", **more),
    ]
    write(folder / "ASCEND_PROFILER_OUTPUT/kernel_details.csv", task_table(rows))
    write(folder / f"profiler_info_{rank}.json", f'{{"rank_id": {rank}}}')


@pytest.mark.parametrize("name", [TABLE, "copy.csv"])
def test_a_cluster_table_gives_each_rank_and_no_stage(tmp_path, name):
    write(tmp_path / name, cluster_table({10: 50, 2: 90, 0: 50}, steps=(4, 5)))
    (job,) = jobs_at(tmp_path)
    assert [(row.rank, row.split.span_us, row.split.compute_us) for row in job.rows] == [
        (0, 200, 100),
        (2, 200, 180),
        (10, 200, 100),
    ]
    assert [row.rank for row in job.waited_for] == [2]
    assert codes(job.rows[0].capture) == ["sums_only"]


@pytest.mark.parametrize("is_zipped", [False, True])
def test_a_rank_of_the_table_opens_by_its_path(tmp_path, is_zipped):
    files = {TABLE: cluster_table({0: 50, 1: 90})}
    for name, content in ({"a.zip": packed(files, "zip")} if is_zipped else files).items():
        write(tmp_path / name, content)
    path = open_captures(tmp_path)[1].path
    assert [capture.application.rank.id for capture in open_captures(path)] == [1]
    with pytest.raises(InputError, match="has no rank17"):
        open_captures(path + "7")


def test_a_cluster_tables_stage_rows_give_the_pipeline(tmp_path):
    write(tmp_path / TABLE, cluster_table({0: 50, 1: 50, 2: 90, 3: 90}, stages=("(2, 3)", "(0, 1)")))
    (job,) = jobs_at(tmp_path)
    assert ([row.stage for row in job.rows], job.slow_stage) == ([0, 0, 1, 1], 1)


def test_the_cluster_database_says_what_the_table_does(tmp_path):
    def row(kind, index, compute):
        times = {"computing": compute, "communication_not_overlapped": 95 - compute, "free": 5}
        return {"step": "4", "type": kind, "[index]": index, "overlapped": 0} | times

    rows = [row("rank", "0", 50), row("rank", "1", 90), row("stage", "(0,1)", 90)]
    write_tables(tmp_path / "cluster_analysis.db", {"ClusterStepTraceTime": rows})
    assert waited_for(tmp_path) == [("", 2, [1])]


def test_a_rank_without_figures_is_left_out_with_a_warning(tmp_path):
    write(tmp_path / TABLE, cluster_table({0: 50, 1: 50}) + "4,rank,2,N/A,N/A,0,0,N/A\n")
    captures = open_captures(tmp_path)
    assert (len(captures), codes(captures[0])) == (2, ["rows_skipped", "sums_only"])
    write(tmp_path / TABLE, CLUSTER_HEADER)
    with pytest.raises(InputError, match="lists no rank"):
        open_captures(tmp_path)


def test_the_ranks_own_folders_replace_the_table_beside_them_once_all_are_there(tmp_path):
    write(tmp_path / TABLE, cluster_table({0: 50, 1: 90}))
    write_rank(tmp_path / "a_ascend_pt", 0, 0, 500)
    assert [row.capture.producer for job in jobs_at(tmp_path) for row in job.rows] == ["msprof-analyze"] * 2
    write_rank(tmp_path / "b_ascend_pt", 1, 0, 900)
    assert [capture.name for capture in open_captures(tmp_path)] == ["a_ascend_pt", "b_ascend_pt"]


def test_sums_without_a_step_number_say_that_idle_time_includes_the_tail(tmp_path):
    header = "Step,Computing,Communication(Not Overlapped),Free\n"
    for step, expected in (("", ["idle_includes_tail", "sums_only"]), ("3", ["sums_only"])):
        write(tmp_path / "step_trace_time.csv", f"{header}{step},60,0,40\n")
        assert codes(*open_captures(tmp_path)) == expected


@pytest.mark.parametrize(
    "layout",
    [
        "{stage}/w{rank}_{start}_ascend_pt",
        "node{rank}/{stage}/w_{start}{rank}_ascend_pt",
        "{stage}/rank_{rank}/w_{start}_ascend_pt",
        "rank{rank}/{stage}",
    ],
)
def test_each_stage_compares_its_own_ranks_and_the_worst_comes_first(tmp_path, layout):
    for stage, start, slow in (("actor", 0, None), ("ref", 5000, 2)):
        for rank in range(3):
            folder = tmp_path / layout.format(stage=stage, rank=rank, start=start)
            write_rank(folder, rank, start, 900 if rank == slow else 500)
    assert waited_for(tmp_path) == [("ref", 3, [2]), ("actor", 3, [])]


@pytest.mark.parametrize("has_steps", [True, False])
@pytest.mark.parametrize("skew_us", [0, 3000, 2_000_000])
def test_windows_side_by_side_go_together_whatever_the_hosts_clocks(tmp_path, has_steps, skew_us):
    for window, slow in enumerate((None, 3)):
        for rank in range(4):
            start = 10_000 * window + skew_us * (rank // 2)
            folder = tmp_path / f"w{rank}_{9 - window}_ascend_pt"
            write_rank(folder, rank, start, 900 if rank == slow else 500, window if has_steps else None)
    assert waited_for(tmp_path) == [("#2", 4, [3]), ("#1", 4, [])]


def test_a_rank_that_lacks_a_window_is_not_compared_with_another_window(tmp_path):
    for window, ranks in enumerate(((0, 1), (0, 1, 2))):
        for rank in ranks:
            write_rank(tmp_path / f"w{rank}_{window}_ascend_pt", rank, 10_000 * window, 500)
    assert waited_for(tmp_path) == [("#1", 2, []), ("#2", 3, [])]


def test_several_captures_of_one_rank_are_no_job(tmp_path):
    for window in range(2):
        write_rank(tmp_path / f"w{window}_ascend_pt", 0, 10_000 * window, 500)
    assert jobs_at(tmp_path) == []


def test_a_real_cluster_table(shared):
    (job,) = jobs_at(shared / "runs/cluster-8-ranks")
    spans_us = [row.split.span_us for row in job.rows]
    assert (len(spans_us), round(sum(spans_us) / 8), round(max(spans_us))) == (8, 1_713_736, 1_754_646)


@pytest.mark.parametrize("name", [TABLE, "step_trace_time.csv"])
@pytest.mark.parametrize("columns", ["Type,Index", "Index", "Rank ID"])
def test_a_cluster_table_is_known_by_its_column_of_ranks(tmp_path, name, columns):
    text = cluster_table({0: 50, 1: 90}).replace("Type,Index", columns)
    if "Type" not in columns:
        text = text.replace(",rank,", ",").replace(",stage,", ",")
    write(tmp_path / name, text)
    (job,) = jobs_at(tmp_path)
    assert [(row.rank, row.split.compute_us) for row in job.rows] == [(0, 50), (1, 90)]


def test_rows_of_several_devices_are_never_averaged_silently(tmp_path):
    header = "Step,Computing,Communication(Not Overlapped),Free"
    write(tmp_path / "step_trace_time.csv", f"{header}\n4,50,45,5\n4,90,5,5\n")
    with pytest.raises(InputError, match="several rows for one step"):
        open_captures(tmp_path)
    write(tmp_path / "step_trace_time.csv", f"{header},Device_id\n4,50,45,5,0\n4,90,5,5,1\n")
    assert "devices_averaged" in codes(*open_captures(tmp_path))


@pytest.mark.parametrize(
    ("row", "outcome"),
    [(",60,0,40", "INSUFFICIENT_DATA"), ("3,60,0,40", "NEEDS_OPTIMIZATION"), (",98,0,2", "NO_BOUND_FOUND")],
)
def test_idle_time_that_may_lie_after_the_run_gives_no_firm_outcome(tmp_path, run, row, outcome):
    write(tmp_path / "step_trace_time.csv", f"Step,Computing,Communication(Not Overlapped),Free\n{row}\n")
    assert outcome in run("report", str(tmp_path), "--brief")[1]
