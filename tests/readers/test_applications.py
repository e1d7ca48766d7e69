import json

import pytest
from msgspec.structs import astuple

from npu_tui.analysis.run import split_run
from npu_tui.model.errors import InputError
from npu_tui.model.progress import UNWATCHED
from npu_tui.readers.application import task_counters
from npu_tui.readers.context import ReadContext
from npu_tui.readers.opening import read_path
from npu_tui.readers.tables import sheets
from npu_tui.service.assess.measure import measure
from tests.readers.opening import busy, capture_at, codes, kernel_at, write
from tests.readers.profiles import EPOCH_US, task_row, task_table
from tests.readers.traces import event, process

OUTPUT = "PROF_000001_20260101120000000_A/mindstudio_profiler_output"
TORCH_NAMES = {
    "Op Name": "Name",
    "OP Type": "Type",
    "Task Type": "Accelerator Core",
    "Task Start Time(us)": "Start Time(us)",
    "Task Duration(us)": "Duration(us)",
    "Block Dim": "Block Num",
}
STEP = [
    task_row("add", 0.001, 10),
    task_row("hcom_allReduce__868_0_1", 5.001, 25, "COMMUNICATION", **{"Stream ID": "N/A"}),
    task_row("add", 50.001, 30),
    task_row("hcom_allReduce__868_1_1", 90.001, 10, "HCCL", **{"Stream ID": "N/A"}),
]
"""Of 100 us: 40 compute, 30 exposed communication, 30 idle."""


def assert_is_step(capture):
    launches = [(kernel.name, kernel.kind, kernel.durations_us.tolist()) for kernel in capture.kernels]
    assert launches == [("add", "vector", [10, 30]), ("hcom_allReduce", "communication", [25, 10])]
    assert astuple(split_run(capture.devices)) == (100, 40, 30, 30, 1, False)
    assert capture.kernels[0].gaps_us[1] == 20


@pytest.mark.parametrize(
    ("name", "titles", "producer"),
    [
        (f"{OUTPUT}/op_summary_20260101120000.csv", {}, "msprof"),
        ("x_ascend_pt/ASCEND_PROFILER_OUTPUT/kernel_details.csv", TORCH_NAMES, "torch_npu"),
        ("renamed.csv", {"Task Start Time(us)": "Start Time(us)"}, "msprof"),
    ],
)
def test_every_header_gives_the_same_step(tmp_path, name, titles, producer):
    write(tmp_path / name, task_table(STEP, titles).replace("\n", "\r\n"))
    capture = capture_at(tmp_path)
    assert_is_step(capture)
    assert (capture.producer, capture.kernels[0].blocks, codes(capture)) == (producer, 8, [])
    assert busy(capture.streams) == {"Ascend Hardware": {"Communication": 35, "Stream 2": 40}}
    assert capture.tables[0].load(UNWATCHED).height == 4


def test_slices_and_batches_are_one_table_and_an_older_export_is_not_added(tmp_path, monkeypatch):
    monkeypatch.setattr(sheets, "BATCH_BYTES", 1)
    rows = [row | {"Input Formats": '"N\nD"'} for row in STEP]
    for name, part in (
        ("0_20250101120000", rows),
        ("0_20260101120000", rows[:3]),
        ("1_20260101120000", rows[3:]),
    ):
        write(tmp_path / OUTPUT / f"op_summary_slice_{name}.csv", task_table(part))
    capture = capture_at(tmp_path)
    assert_is_step(capture)
    assert codes(capture) == ["older_export"]


def test_torch_npus_inner_profile_is_the_same_capture_and_stands_in_for_a_broken_table(tmp_path):
    own = write(
        tmp_path / "x_ascend_pt/ASCEND_PROFILER_OUTPUT/kernel_details.csv", task_table(STEP, TORCH_NAMES)
    )
    write(tmp_path / "x_ascend_pt" / OUTPUT / "op_summary_20260101120000.csv", task_table(STEP))
    assert_is_step(capture_at(tmp_path))
    write(own, "")
    assert_is_step(capture_at(tmp_path))


def test_shapes_make_kernels(tmp_path):
    def row(start, output):
        tensors = {"Input Shapes": '"""8,64;;64"""', "Input Data Types": "DT_BF16;FLOAT;INT64"}
        return task_row(
            "range", start, 1, **tensors, **{"Input Formats": "FORMAT_ND;ND;ND", "Output Shapes": output}
        )

    kernels = capture_at(write(tmp_path / "t.csv", task_table([row(0, 4), row(2, 5), row(4, 4)]))).kernels
    assert [(k.label, k.launches, k.shapes) for k in kernels] == [
        ("range#0", 2, "8x64, 64 -> 4"),
        ("range#1", 1, "8x64, 64 -> 5"),
    ]
    assert astuple(kernels[0].tensors[0]) == ("input", "8x64", "BF16", "ND")


@pytest.mark.parametrize(
    ("counters", "side"),
    [
        (
            {"aicore_time(us)": 8, "aic_total_cycles": 0, "aiv_total_cycles": 9, "aiv_mte2_ratio": 0.75},
            "vector",
        ),
        (
            {"aic_total_cycles": 9, "aic_mac_ratio": 0.5, "aic_mte2_ratio": 0.75, "aiv_total_cycles": 0},
            "cube",
        ),
        ({"aicore_time(us)": 8, "total_cycles": 9, "mac_ratio": 0.5, "mte2_ratio": 0.75}, "cube"),
        ({"aicore_time(us)": 8, "total_cycles": 9, "vec_exe_ratio": 0.1, "mte2_exe_time(us)": 6}, "vector"),
        (
            {"aiv_time(us)": 0, "aiv_total_cycles": 9, "aiv_mte2_time(us)": 0, "aiv_mte2_ratio": 0.75},
            "vector",
        ),
    ],
)
def test_cycles_pick_the_side_under_every_naming(tmp_path, counters, side):
    kernel = kernel_at(write(tmp_path / "t.csv", task_table([task_row("k", 0, 10, "AI_CORE", **counters)])))
    (load,) = measure(kernel).loads
    assert (kernel.kind, load.side, load.busy_pct["MTE2"]) == (side, side, 75)


@pytest.mark.parametrize(("spoiled", "is_distrusted"), [(1, False), (3, True)])
def test_garbage_launches_are_left_out_or_spoil_the_kernel(tmp_path, spoiled, is_distrusted):
    good = {"aiv_time(us)": 8, "aiv_total_cycles": 9, "aiv_mte2_ratio": 0.75}
    bad = good | {"aiv_time(us)": 1e8, "aiv_mte2_ratio": 0}
    rows = [task_row("k", 20 * n, 10, **(bad if n < spoiled else good)) for n in range(3)]
    kernel = kernel_at(write(tmp_path / "t.csv", task_table(rows)))
    assert (bool(kernel.counters.distrust), codes(kernel)) == (is_distrusted, ["counters_implausible"])
    assert is_distrusted or measure(kernel).loads[0].busy_pct == {"MTE2": 75}


@pytest.mark.parametrize(
    ("cpu", "core"),
    [
        ({}, {}),
        ({}, {"aic_total_cycles": 9, "aic_scalar_ratio": 0.98}),
        ({"kind": "AI_CPU"}, {"kind": "MIX_AIC", "Input Shapes": '"""8,8"""'}),
    ],
)
def test_pyptos_three_rows_are_one_launch(tmp_path, cpu, core):
    parts = ((0, 36, cpu), (5, 59, cpu), (9, 45, core))
    rows = [
        task_row("PYPTO_add", 100 * launch + start, duration, **({"kind": "N/A"} | more))
        for launch in range(2)
        for start, duration, more in parts
    ]
    kernel = kernel_at(write(tmp_path / "t.csv", task_table(rows)))
    assert (kernel.durations_us.tolist(), kernel.gaps_us[1]) == ([45, 45], 36)
    assert "pypto_rows" in codes(kernel)


def test_task_time_supplies_missing_types(tmp_path):
    write(tmp_path / "op_summary.csv", task_table([task_row("k", 0, 1, "N/A")]))
    write(tmp_path / "task_time.csv", "kernel_type,stream_id,task_id\nKERNEL_AICPU,2,1\n")
    assert kernel_at(tmp_path).kind == "aicpu"


@pytest.mark.parametrize(
    ("spelling", "is_timed"),
    [("{}.000", True), ("{}", False), ("1.78417714451494E+15", False), ("N/A", False)],
)
def test_start_times_that_a_spreadsheet_rounded_give_no_timeline(tmp_path, spelling, is_timed):
    starts = [spelling.format(EPOCH_US + 7 + 10 * n) for n in range(9)]
    rows = [task_row("k", 0, 2.5) | {"Task Start Time(us)": start} for start in starts]
    capture = capture_at(write(tmp_path / "t.csv", task_table(rows)))
    assert (capture.streams is not None, capture.kernels[0].launches) == (is_timed, 9)
    assert codes(capture) == ([] if is_timed else ["start_times_unusable"])


@pytest.mark.parametrize("spell", [lambda us: f"{EPOCH_US + us}.001", lambda us: us])
def test_a_timeline_alone_gives_kernels_and_leaves_control_tasks_out(tmp_path, spell):
    events = [
        process(7, "Ascend Hardware"),
        process(8, "CANN"),
        event(8, 1, "launch", spell(0), 99),
        event(7, 2, "add", spell(10), 10, args={"Task Type": "AI_CORE"}),
        event(7, 2, "wait", spell(20), 20, args={"Task Type": "EVENT_WAIT"}),
        event(7, 2, "add", spell(40), 10, args={"Task Type": "AI_CORE"}),
    ]
    capture = capture_at(write(tmp_path / "renamed.json", json.dumps(events)))
    assert [(kernel.name, kernel.launches) for kernel in capture.kernels] == [("add", 2)]
    assert (astuple(split_run(capture.devices)), codes(capture)) == (
        (40, 50, 0, 50, 1, False),
        ["no_task_table"],
    )


def test_devices_are_split_over_their_own_spans(tmp_path):
    rows = [task_row("k", start, 10, Device_id=device) for start, device in ((0, 0), (20, 0), (500, 1))]
    capture = capture_at(write(tmp_path / "t.csv", task_table(rows)))
    assert astuple(split_run(capture.devices)) == (30, 75, 0, 25, 2, False)


def test_durations_whose_comma_may_be_a_decimal_mark_are_refused(tmp_path):
    table = (
        task_table([task_row("k", 0, "100_000", aiv_mte2_ratio=0.5)]).replace(",", ";").replace("0_0", "0,0")
    )
    with pytest.raises(InputError, match="comma for decimals"):
        capture_at(write(tmp_path / "t.csv", table))


def test_a_sample_of_a_long_table_shows_the_chip_and_clock_that_all_its_rows_show(shared, monkeypatch):
    def hardware(path):
        kernels = [kernel for capture in read_path(str(path), ReadContext()) for kernel in capture.kernels]
        return [(kernel.chip, kernel.clock_mhz) for kernel in kernels]

    tables = [*shared.rglob("op_summary*.csv"), *shared.rglob("kernel_details.csv")]
    whole = list(map(hardware, tables))
    monkeypatch.setattr(task_counters, "_ROWS_SAMPLED", 200)
    assert whole
    assert list(map(hardware, tables)) == whole
