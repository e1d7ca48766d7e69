import hashlib
import json

import pytest

from npu_tui.service.assess.measure import measure
from tests.readers.opening import busy, capture_at, codes, kernel_at, write
from tests.readers.profiles import (
    ADD_ROWS,
    INSTRUCTIONS,
    STAMP,
    basic_row,
    block_row,
    jsonl,
    summary,
    table,
    write_launch,
)
from tests.readers.traces import LOAD_THEN_ADD, event, simulator, write_trace

ADD_PCT = {"vector": {"MTE2": 70, "VECTOR": 30, "SCALAR": 20}}
GB_PER_S = 2**30 / 1e6


def occupancy(kernel):
    loads = measure(kernel).active("counters")
    return {load.side: {pipe: round(pct, 3) for pipe, pct in load.busy_pct.items()} for load in loads}


def test_one_launch(tmp_path):
    kernel = kernel_at(write_launch(tmp_path, name="add<half, 2>(int, int)"))
    assert (kernel.name, kernel.kind, kernel.duration_us) == ("add<half, 2>(int, int)", "vector", 10)
    assert (kernel.blocks, kernel.vector_blocks, kernel.clock_mhz, codes(kernel)) == (2, None, 1800, [])
    assert occupancy(kernel) == ADD_PCT


def test_kernels_launches_and_devices_are_apart_and_in_order(tmp_path):
    launches = [(0, "add", 0), (0, "add", 2), (0, "add", 10), (0, "mul", 0), (1, "add", 0)]
    for index, (device, name, launch) in enumerate(launches):
        folder = tmp_path / f"run/device{device}/{name}/{launch}"
        write_launch(folder, STAMP, name=name, duration=10 + index, **{"Device Id": device})
    write(tmp_path / "run/device0/add/dump/Memory.csv", "")
    kernels = capture_at(tmp_path).kernels
    assert [(kernel.label, kernel.device, kernel.duration_us) for kernel in kernels] == [
        ("add#0", 0, 10),
        ("add#1", 0, 11),
        ("add#2", 0, 12),
        ("mul", 0, 13),
        ("add#3", 1, 14),
    ]


@pytest.mark.parametrize(
    ("column", "family"),
    [
        ("aic_cube_fp_ratio", "a5"),
        ("aiv_read_close_hit", "a5"),
        ("aiv_vec_stu_cflt_ratio", "a5"),
        ("aiv_ub_read_bw_gm(GB/s)", "a5"),
        ("aic_cube_fp16_ratio", "a2"),
        ("aiv_r1_read_cache_hit", "a2"),
        ("L1_to_GM_datas(KB)(estimate)", "a2"),
    ],
)
def test_the_columns_tell_the_chip_and_soc_overrides_them(tmp_path, column, family):
    write_launch(tmp_path, rows=[row | {column: "NA"} for row in ADD_ROWS])
    assert kernel_at(tmp_path).chip.family == family
    overridden = kernel_at(tmp_path, soc="Ascend310P3")
    assert (overridden.chip.name, codes(overridden)) == ("Ascend310P3", ["soc_conflict"])


def test_a_310p_has_one_row_and_one_core_with_every_pipe(tmp_path):
    row = block_row(0, "cube0", 8, cube=0, vec=4, mte2=6) | {"aic_main_mem_read_bw(GB/s)": 1}
    kernel = kernel_at(write_launch(tmp_path, rows=[dict(list(row.items())[2:])], kind="AiCore"))
    assert (kernel.chip.family, kernel.counters.shared_core) == ("310p", True)
    assert occupancy(kernel) == {"vector": {"MTE2": 75, "CUBE": 0, "VECTOR": 50}}


@pytest.mark.parametrize(("ratios_over", "bandwidth_over"), [(20, 20.5), (None, 20.5), (None, None)])
def test_mix_figures_are_of_the_rows_own_time_whatever_they_were_divided_by(
    tmp_path, ratios_over, bandwidth_over
):
    """An A2, an A5, and either with KernelScale."""
    rows = []
    for sub, time in (("vector0", 10), ("vector1", 16)):
        rate = 2048 / (bandwidth_over or time) / GB_PER_S
        memory = {"read_main_memory_datas(KB)": 2, "aiv_main_mem_read_bw(GB/s)": rate}
        more = {
            "aiv_ub_read_bw_vector(GB/s)": 2 * rate,
            "aiv_vec_wait_ratio": time / 4 / (ratios_over or time),
        }
        rows.append(block_row(0, sub, time, ratios_over, vec=time / 2) | memory | more)
    rows.append(block_row(0, "cube0", 0.5, ratios_over, scalar=0.5))
    kernel = kernel_at(write_launch(tmp_path, rows=rows, kind="mix", duration=20.5))
    vector = kernel.counters.side("vector")
    assert occupancy(kernel) == {"vector": {"VECTOR": 50}}
    assert vector.metrics["vec_wait_ratio"] == pytest.approx([0.25, 0.25])
    assert vector.traffic["UB>VECTOR"] == pytest.approx([4096, 4096])


@pytest.mark.parametrize(("sign", "percent"), [("aic_cube_fp16_ratio", 50), ("aic_cube_fp_ratio", 25)])
def test_mix_ratios_without_times_follow_the_chip(tmp_path, sign, percent):
    row = {"block_id": 0, "sub_block_id": "cube0", "aic_time(us)": 10, "aic_cube_ratio": 0.25, sign: 0}
    write(tmp_path / "OpBasicInfo.csv", table([basic_row(kind="mix", duration=20.9)]))
    write(tmp_path / "ArithmeticUtilization.csv", table([row]))
    assert occupancy(kernel_at(tmp_path)) == {"cube": {"CUBE": percent}}


def test_l2_counts_include_misses_without_a_column_and_cube_work_comes_from_l0b(tmp_path):
    counts = {"aic_r0_read_cache_hit": 30, "aic_r1_read_cache_hit": 10, "aic_r0_read_cache_miss_allocate": 20}
    more = {"aic_read_hit_rate(%)": 40, "aic_l0b_read_bw(GB/s)": 1024 / 8 / GB_PER_S, "aic_cube_fops": 1}
    kernel = kernel_at(write_launch(tmp_path, rows=[block_row(0, "cube0", 8, cube=1) | counts | more]))
    metrics = kernel.counters.side("cube").metrics
    assert (metrics["l2_hits"], metrics["l2_requests"]) == (40, 100)
    assert metrics["cube_ops"] == pytest.approx(2 * 8192)


def test_a_side_of_zeros_was_not_launched(tmp_path):
    kernel = kernel_at(write_launch(tmp_path, rows=[block_row(0, "cube0", 0, cube=0), *ADD_ROWS]))
    assert [(load.side, load.unit) for load in measure(kernel).loads] == [("vector", "us")]


def test_a_failed_run_is_called_that(tmp_path):
    write(tmp_path / "a/OpBasicInfo.csv", table([basic_row("NA", duration="NA")]))
    write_launch(tmp_path / "b", rows=[dict.fromkeys(ADD_ROWS[0], "N/A") | {"block_id": 0}])
    for folder, warned in (("a", ["collection_failed"]), ("b", ["all_na", "collection_failed"])):
        kernel = kernel_at(tmp_path / folder)
        assert (kernel.counters, kernel.failure, codes(kernel)) == (
            None,
            "the profiler wrote only NA",
            warned,
        )


@pytest.mark.parametrize(("time", "vec"), [(1e8, 1), (8, 80), (8, 0)])
def test_counters_that_cannot_be_true_are_distrusted(tmp_path, time, vec):
    kernel = kernel_at(write_launch(tmp_path, rows=[block_row(n, "vector0", time, vec=vec) for n in (0, 1)]))
    assert kernel.counters.distrust
    assert codes(kernel) == ["counters_implausible"]


@pytest.mark.parametrize("name", ["Memory.csv", "trace.json", "visualize_data.bin", "summary.jsonl"])
@pytest.mark.parametrize("content", [b"", b"\x00\xff{[" * 9])
def test_one_broken_file_hides_nothing_else(tmp_path, name, content):
    write(tmp_path / name, content)
    kernel = kernel_at(write_launch(tmp_path))
    assert (occupancy(kernel), kernel.duration_us, set(codes(kernel))) == (ADD_PCT, 10, {"file_unreadable"})


def test_npu_compute_launches_get_their_own_traces(tmp_path):
    for folder, duration in ((".", 10), ("collection-p77-0002", 12)):
        write(tmp_path / folder / "summary.jsonl", summary(duration=duration))
        write(tmp_path / folder / "PipeUtilization.csv", table(ADD_ROWS))
    pids = [f"process0.result{result}.device0.replay0.group0.veccore0" for result in range(3)]
    write_trace(tmp_path / "PipeTrace.json", [event(p, "MTE2", "MTE2", 0, 1 + n) for n, p in enumerate(pids)])
    write(tmp_path / "collection-status.json", '{"complete": false, "issues": ["replay 3 failed"]}')
    capture = capture_at(tmp_path)
    loads = {kernel.duration_us: busy(kernel.trace)["group0.veccore0"]["MTE2"] for kernel in capture.kernels}
    assert loads == {10: 1, None: 2, 12: 3}
    assert (capture.producer, codes(capture)) == ("npu-compute", ["collection_incomplete"])


@pytest.mark.parametrize("prefix", ["", "pid-42/"])
def test_npu_compute_application_mode(tmp_path, prefix):
    for folder, name in (("op-add/0", "add"), ("op-add/1", "add"), ("op-instance-2/0", "ns::mul")):
        write(tmp_path / f"{prefix}device0/{folder}/summary.jsonl", summary(name=name))
    capture = capture_at(tmp_path)
    assert [kernel.label for kernel in capture.kernels] == ["add#0", "add#1", "ns::mul"]
    assert (capture.path, codes(*capture.kernels)) == (str(tmp_path), [])


@pytest.mark.parametrize(
    "sums", [{}, {"aiv_time(us)": 400, "aiv_total_cycles": 660000, "aic_time(us)": "NA"}]
)
def test_a_summary_alone_gives_shares_and_no_core_time(tmp_path, sums):
    section = {"category": "PipeUtilization", "aiv_mte2_ratio": 0.9, "aic_cube_ratio": None} | sums
    kernel = kernel_at(write(tmp_path / "Summary.jsonl", summary(section) + '{"category": "Perfor'))
    assert (occupancy(kernel), kernel.chip.family) == ({"vector": {"MTE2": 90}}, "a5")
    assert (kernel.counters.distrust, codes(kernel)) == (None, ["file_unreadable"])


def test_bytes_in_a_summary_of_both_sides_count_once(tmp_path):
    cycles = {"aic_total_cycles": 5, "aiv_total_cycles": 5}
    section = {"category": "Memory", "GM_to_L1_datas(KB)": 1, "GM_to_UB_datas(KB)": 2} | cycles
    counters = kernel_at(write(tmp_path / "summary.jsonl", summary(section, kind="mix"))).counters
    assert [side.traffic for side in counters.sides] == [{"GM>L1": 1024}, {"GM>UB": 2048}]


@pytest.mark.parametrize("space", [" ", "_"])
def test_hardware_information_names_the_chip(tmp_path, space):
    records = [{"chip info": "Ascend 950PR", "arch info": "3510"}, {"ai cube count": 28}]
    write(
        tmp_path / "HardwareInfo.jsonl",
        jsonl(*({k.replace(" ", space): v for k, v in r.items()} for r in records)),
    )
    write(tmp_path / "PipeUtilization.csv", table(ADD_ROWS))
    capture = capture_at(tmp_path)
    chip = capture.kernels[0].chip
    assert (chip.family, chip.cube_cores, capture.producer) == ("a5", 28, "npu-compute")


@pytest.mark.parametrize("change", [None, "PipeUtilization.csv", "trace.json"])
def test_the_producers_version_is_shown_only_for_the_files_it_hashed(tmp_path, change):
    files = {path.name: path.read_bytes() for path in write_launch(tmp_path).iterdir()}
    hashes = {name: {"bytes": len(b), "sha256": hashlib.sha256(b).hexdigest()} for name, b in files.items()}
    note = {"schema": "cann-profiler-producer/1", "tool": "msopprof", "version": "8.5.0", "files": hashes}
    write(tmp_path / "cann-profiler-producer.json", json.dumps(note))
    if change:
        write(tmp_path / change, files["PipeUtilization.csv"].replace(b"8", b"9"))
    capture = capture_at(tmp_path)
    assert capture.provenance == ({} if change else {"profiler_version": "msopprof 8.5.0"})
    assert codes(capture) == (["producer_mismatch"] if change else [])


def test_a_moved_in_core_run_lists_its_kernels_and_flags_the_failed_and_the_empty(tmp_path):
    statuses = {
        "add": ("exported", ""),
        "tiny": ("exported", "degenerate trace"),
        "bad": ("failed", "no nvm"),
    }
    rows = [
        {"func": name, "status": status, "export_dir": f"/gone/funcs/{name}/export", "message": message}
        for name, (status, message) in statuses.items()
    ]
    write(tmp_path / "manifest_export.csv", table(rows, end=""))
    for folder in ("add/export", "add/collect/out/OPPROF_1_A", "tiny/export"):
        write_trace(tmp_path / f"funcs/{folder}/simulator/trace.json", simulator(LOAD_THEN_ADD))
    write(tmp_path / "funcs/add/export/simulator/core0.veccore0/core0.veccore0_instr_exe.csv", INSTRUCTIONS)
    for path in (tmp_path, tmp_path / "manifest_export.csv"):
        assert [(k.name, k.duration_us, k.failure, codes(k)) for k in capture_at(path).kernels] == [
            ("add", 0.6, None, []),
            ("tiny", 0.6, None, ["near_empty"]),
            ("bad", None, "failed: no nvm", ["collection_failed"]),
        ]
