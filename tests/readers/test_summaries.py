import json

import pytest
from msgspec.structs import astuple

from npu_tui.analysis.run import split_capture
from npu_tui.model.errors import InputError
from npu_tui.service.runs.captures import open_captures
from tests.readers.model_run import write_tables
from tests.readers.opening import capture_at, codes, write

OPERATORS = """\
Device_id,OP Type,Core Type,Count,Total Time(us),Min Time(us),Avg Time(us),Max Time(us),Ratio(%)
0,SwiGlu,AI_VECTOR_CORE,50,1000,15,20,23,10
0,GroupedMatmul,MIX_AIC,100,6000,20,60,95,60
0,MatMulV2,AI_CORE,150,3000,6,20,500,30
"""
STEPS = """\
Device_id,Step,Computing,Communication(Not Overlapped),Overlapped,Communication,Free
0,{},4000,5000,100,5100,1000
"""
TASK_TIMES = """Device_id,kernel_name,kernel_type,stream_id,task_id,task_time(us),task_start(us),task_stop(us)
0,N/A,PROFILING_ENABLE,49,3,0.020,1784177144500000.326\t,1784177144500000.346\t
0,add,KERNEL_AIVEC,46,0,10.000,1784177144514940.513\t,1784177144514950.513\t
0,N/A,EVENT_WAIT,46,1,20.000,1784177144514950.513\t,1784177144514970.513\t
0,add,KERNEL_AIVEC,46,2,20.000,1784177144514970.513\t,1784177144514990.513\t
"""
CALLS = {
    # Elapse, transit and wait, then the time on a link; all in ms.
    "hcom_batchSendRecv__128_5_1": (150, 0, 0, 2),
    "hcom_allReduce__586_2_1": (3, 2, 0.5, 14),
    "hcom_allReduce__586_3_1": (1, 0, 0, 0),
}


@pytest.mark.parametrize("name", ["op_statistic.csv", "op_statistic_20260101120000.csv", "renamed.csv"])
def test_operator_totals_open_by_themselves(tmp_path, name):
    capture = capture_at(write(tmp_path / name, OPERATORS))
    kernels = [
        (each.name, each.kind, each.launches, each.total_us, each.duration_us) for each in capture.kernels
    ]
    assert kernels == [
        ("GroupedMatmul", "mix", 100, 6000, 60),
        ("MatMulV2", "cube", 150, 3000, 20),
        ("SwiGlu", "vector", 50, 1000, 20),
    ]
    assert codes(capture) == ["sums_only"]


@pytest.mark.parametrize("header", ["full_kernel_name,execution_time", "full_op_name,task_duration"])
def test_mindspores_table_has_the_mean_in_milliseconds_and_one_file_a_rank(tmp_path, header):
    for rank in range(2):
        table = f"{header},execution_frequency\nDefault/ReLU-op2,0.1,3\nDefault/Conv2D-op1,0.5,3\n"
        write(tmp_path / f"aicore_intermediate_{rank}_detail.csv", table)
    captures = open_captures(tmp_path)
    assert [(each.producer, each.application.rank.id) for each in captures] == [
        ("MindSpore", 0),
        ("MindSpore", 1),
    ]
    kernels = [(each.name, each.launches, each.total_us) for each in captures[0].kernels]
    assert kernels == [("Default/Conv2D-op1", 3, 1500), ("Default/ReLU-op2", 3, 300)]


@pytest.mark.parametrize(("name", "step"), [("step_trace_time.csv", None), ("renamed.csv", 13)])
def test_step_totals_open_by_themselves(tmp_path, name, step):
    capture = capture_at(write(tmp_path / name, STEPS.format(step or "")))
    assert astuple(split_capture(capture))[:4] == (10_000, 40, 50, 10)
    assert list(capture.application.steps) == [step]


@pytest.mark.parametrize("name", ["task_time_20260101120000.csv", "renamed.csv"])
def test_task_times_open_by_themselves_without_the_runtimes_tasks(tmp_path, name):
    capture = capture_at(write(tmp_path / name, TASK_TIMES))
    assert [(each.name, each.kind, each.durations_us.tolist()) for each in capture.kernels] == [
        ("add", "vector", [10, 20])
    ]
    assert astuple(split_capture(capture))[:4] == (50, 60, 0, 40)


@pytest.mark.parametrize(("name", "table"), [("op_statistic.csv", OPERATORS), ("step_trace_time.csv", STEPS)])
def test_a_table_without_rows_is_refused(tmp_path, name, table):
    with pytest.raises(InputError, match="lists no"):
        capture_at(write(tmp_path / name, table.splitlines(keepends=True)[0]))


def write_text_sums(folder):
    def entry(elapse, transit, wait, link):
        times = {"Elapse Time(ms)": elapse, "Transit Time(ms)": transit, "Wait Time(ms)": wait}
        links = {kind: {"Transit Size(MB)": link, "Transit Time(ms)": link} for kind in ("HCCS", "SDMA")}
        return {"Communication Time Info": times, "Communication Bandwidth Info": links}

    calls = {f"{name}@398": entry(*figures) for name, figures in CALLS.items()}
    write(
        folder / "communication.json",
        json.dumps({"step13": {"collective": calls | {"Total Op Info": entry(9, 9, 9, 9)}}}),
    )
    write(folder / "step_trace_time.csv", STEPS.format(13))


def write_database_sums(folder):
    times, links = [], []
    for name, (elapse, transit, wait, link) in CALLS.items():
        call = {"hccl_op_name": name, "group_name": "398", "step": "step13"}
        times.append(
            call | {"start_timestamp": 0, "elapse_time": elapse, "transit_time": transit, "wait_time": wait}
        )
        links += [
            call | {"transport_type": kind, "transit_size": link, "transit_time": link}
            for kind in ("HCCS", "SDMA")
        ]
    step = {
        "step": "13",
        "computing": 4000,
        "communication_not_overlapped": 5000,
        "overlapped": 100,
        "free": 1000,
    }
    write_tables(
        folder / "analysis.db",
        {"StepTraceTime": [step], "CommAnalyzerTime": times, "CommAnalyzerBandwidth": links},
    )


@pytest.mark.parametrize("write_sums", [write_text_sums, write_database_sums])
def test_a_rank_with_only_sums_has_its_split_collectives_and_groups(tmp_path, write_sums):
    write_sums(tmp_path / "x_ascend_pt/ASCEND_PROFILER_OUTPUT")
    groups = {"group_name_19": {"group_name": "pp", "global_ranks": [0, 2]}}
    metadata = {"distributed_args": {"rank": 2, "world_size": 4}, "parallel_group_info": groups}
    write(tmp_path / "x_ascend_pt/profiler_metadata.json", json.dumps(metadata))
    capture = capture_at(tmp_path)
    rank = capture.application.rank
    assert (rank.id, rank.world_size, [astuple(group) for group in rank.groups]) == (2, 4, [("pp", (0, 2))])
    assert astuple(split_capture(capture))[:4] == (10_000, 40, 50, 10)
    calls = [
        (each.kind, each.step, each.wait_us, each.transfer_us, each.bytes)
        for each in capture.application.collectives
    ]
    assert calls == [
        ("batchSendRecv", 13, 148_000, 2000, 2_000_000),
        ("allReduce", 13, 1000, 2000, 14_000_000),
        ("allReduce", 13, None, None, None),
    ]


@pytest.mark.parametrize(
    ("folder", "rank"), [("rank12_1_ascend_pt", 12), ("rank_3/x_ascend_pt", 3), ("frank2_ascend_pt", None)]
)
def test_a_folders_name_gives_the_rank_where_no_file_does(tmp_path, folder, rank):
    write(tmp_path / "job" / folder / "ASCEND_PROFILER_OUTPUT/step_trace_time.csv", STEPS.format(1))
    found = capture_at(tmp_path).application.rank
    assert (found and found.id) == rank


def test_a_row_that_adds_up_the_others_is_left_out(tmp_path):
    write(tmp_path / "op_statistic.csv", OPERATORS + "0,Total,,300,10000,,,,100\n")
    write(tmp_path / "step_trace_time.csv", STEPS.format(1) + "0,Total,4000,5000,100,5100,1000\n")
    capture = capture_at(tmp_path)
    assert (sum(each.total_us for each in capture.kernels), split_capture(capture).span_us) == (
        10_000,
        10_000,
    )


@pytest.mark.parametrize(
    "table", [OPERATORS.replace("6000", "6.000"), STEPS.format(1).replace("5100", "5.100")]
)
def test_a_point_between_thousands_is_refused_where_the_row_shows_it(tmp_path, table):
    with pytest.raises(InputError, match="between thousands"):
        capture_at(write(tmp_path / "t.csv", table.replace(",", ";")))
