"""An MC² kernel's isolation runs, read from application profiles with one folder for each rank."""

import json

import pytest
from click.testing import CliRunner

from npu_tui.cli import report, tiles
from npu_tui.model.errors import UsageError
from npu_tui.service.runs import saved_runs
from npu_tui.service.runs.importing import import_run
from npu_tui.workspace.record import IsolationRuns

HEADER = (
    "Device_id,Op Name,OP Type,Task Type,Task Start Time(us),Task Duration(us),Block Dim,"
    "aicore_time(us),aic_total_cycles,aic_mac_ratio,aic_mte2_ratio"
)
FUSED = "MatmulAllReduce"


def write_run(folder, ranks_us, name=FUSED, task_type="AI_CORE", mte2=0.5):
    """Five slow launches to warm up, and a longer kernel that is no part of the question."""
    for rank, us in enumerate(ranks_us):
        tasks = [(name, task_type, each) for each in [3 * us] * 5 + [us - 10, us - 10, us + 20]]
        tasks.append(("Fill", "AI_VECTOR_CORE", 50_000))
        rows = [
            f"{rank},{kind},{kind},{core},{1_000_000 + 60_000 * index},{time},20,"
            + (f"{time - 1},{36_000 * (time - 1)},0.4,{mte2}" if core == "AI_CORE" else "N/A,N/A,N/A,N/A")
            for index, (kind, core, time) in enumerate(tasks)
        ]
        table = folder / f"PROF_00000{rank}_20260101120000000_A/mindstudio_profiler_output/op_summary_1.csv"
        table.parent.mkdir(parents=True)
        table.write_text("\n".join([HEADER, *rows, ""]))
    return str(folder)


@pytest.fixture
def halves(tmp_path):
    compute = write_run(tmp_path / "compute", (880, 860), mte2=0.4)
    return ["--compute-only", compute, "--comm-only", write_run(tmp_path / "comm", (400, 420))]


@pytest.fixture
def fused(tmp_path):
    return write_run(tmp_path / "fused", (1000, 960), mte2=0.9)


def run(command, *arguments):
    return CliRunner().invoke(command.command, arguments, catch_exceptions=False).stdout


def kernels(*arguments):
    return json.loads(run(report, *arguments, "--format", "json"))["kernels"]


def test_a_run_takes_as_long_as_its_slowest_rank_after_the_warm_up(fused, halves):
    isolation = next(each["isolation"] for each in kernels(fused, *halves) if each["name"] == FUSED)
    figures = [isolation[key] for key in ("r_value", "mask_ratio", "rank_imbalance", "most_speedup")]
    assert figures == pytest.approx([2.095, 0.714, 1.020, 1.136], abs=5e-4)
    assert isolation["ranks"] == [
        {"rank": 0, "compute_us": 880, "comm_us": 400, "fused_us": 1000},
        {"rank": 1, "compute_us": 860, "comm_us": 420, "fused_us": 960},
    ]
    assert (isolation["mte2_ratio_pure"], isolation["mte2_ratio_full"]) == pytest.approx((40, 90))


def test_the_rules_judge_the_fused_kernel_of_every_rank_and_no_other(fused, halves):
    ceilings = [
        (kernel["name"], finding["ceiling"])
        for kernel in kernels(fused, *halves)
        for finding in kernel["verdict"]["findings"]
        if finding["rule_id"] == "L3_MC2_STRONG_COMPUTE"
    ]
    assert ceilings == [(FUSED, pytest.approx(1000 / 880))] * 2


def test_the_halves_may_be_the_plain_operators(tmp_path, fused):
    compute = write_run(tmp_path / "matmul", (880, 860), "MatMulV3")
    comm = write_run(tmp_path / "hccl", (400,), "hcom_allReduce_", "COMMUNICATION")
    kernel = kernels(fused, "--compute-only", compute, "--comm-only", comm, "--kernel", FUSED)[0]
    assert (kernel["isolation"]["t_compute_us"], kernel["isolation"]["t_comm_us"]) == (880, 400)
    assert "isolation_ranks_differ" in [warning["code"] for warning in kernel["warnings"]]


def test_the_readable_report_lists_the_ranks(fused, halves):
    text = run(report, fused, *halves, "--format", "md")
    assert "Fusing hides 71% of the shorter half, and hiding all of it would gain 1.14x." in text


def test_one_half_alone_is_refused(fused, halves):
    with pytest.raises(UsageError, match="give both"):
        run(report, fused, *halves[:2])


def test_tiles_takes_its_times_from_the_same_runs(halves):
    tensors = "2304x8192:fp16,8192x8192:fp16->2304x8192:fp16"
    assert "R is 2.10" in run(tiles, "--soc", "910b3", "--op", "mc2", "--tensors", tensors, *halves)


def test_a_saved_run_finds_its_halves_and_says_when_one_is_gone(fused, halves):
    compute, comm = (import_run(path) for path in halves[1::2])
    import_run(
        fused, label="fused", origin=saved_runs.RunOrigin(isolation=IsolationRuns(compute.id, comm.id))
    )
    assert kernels("fused", "--kernel", FUSED)[0]["isolation"]["t_comm_us"] == 420
    saved_runs.delete_run(comm)
    document = json.loads(run(report, "fused", "--format", "json"))
    assert "isolation_missing" in [warning["code"] for warning in document["warnings"]]
