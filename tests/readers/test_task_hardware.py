import json

import pytest

from npu_tui.analysis.memory import memory_use
from npu_tui.service.runs.captures import open_captures
from tests.readers.opening import codes, kernel_at, write
from tests.readers.profiles import task_row, task_table

ONE_WAVE = {"aiv_time(us)": 10, "aiv_total_cycles": 8 * 10 * 1650}


def kernel_with(tmp_path, counters, duration=12, **options):
    table = task_table([task_row("k", 0, duration, **counters)])
    write(tmp_path / "PROF_1_A/mindstudio_profiler_output/op_summary.csv", table)
    return kernel_at(tmp_path, **options)


@pytest.mark.parametrize(
    ("platform", "cores", "family"), [("5", 20, "a2"), ("15", 28, "a5"), (None, 32, "a5"), ("4", 8, "310p")]
)
def test_the_cores_and_the_clock_come_from_the_devices_info(tmp_path, platform, cores, family):
    device = {"ai_core_num": cores, "aiv_num": 2 * cores, "aic_frequency": "1500"}
    write(
        tmp_path / "PROF_1_A/device_0/info.json.0",
        json.dumps({"platform_version": platform, "DeviceInfo": [device]}),
    )
    kernel = kernel_with(tmp_path, {})
    assert (kernel.chip.family, kernel.chip.cube_cores, kernel.clock_mhz) == (family, cores, 1500)


def test_a_bandwidth_is_one_cores_and_its_bytes_are_uncertain(tmp_path):
    kernel = kernel_with(
        tmp_path, ONE_WAVE | {"aiv_main_mem_read_bw(GB/s)": 20, "aiv_ub_read_bw_mte(GB/s)": 5}
    )
    (side,) = kernel.counters.sides
    moved = {edge: values[0] for edge, values in side.traffic.items()}
    assert moved == pytest.approx({"GM>CORE": 20 * 2**30 * 80e-6, "UB>GM": 5 * 2**30 * 80e-6})
    assert (side.traffic_uncertain, codes(kernel)) == (True, ["traffic_uncertain"])
    assert kernel.chip is None, "an A2 and a 950 both have these columns, cores and clock"


def test_a_950s_l2_columns_give_its_hit_rate_and_its_family(tmp_path):
    counts = {"hit": 31_346, "miss": 529_720, "victim": 8_358_412}
    kernel = kernel_with(
        tmp_path, ONE_WAVE | {f"aiv_read_local_l2_{name}": count for name, count in counts.items()}
    )
    assert (kernel.chip.family, kernel.counters.sections) == ("a5", {"L2Cache"})
    assert memory_use(kernel).l2_hit_pct == pytest.approx(0.35, abs=0.005)


@pytest.mark.parametrize(
    ("duration", "soc", "core_us"),
    [(21.4, None, 20), (9.4, None, 8), (60, None, 8), (60, "310B4", 20), (21.4, "310B1", 8)],
)
def test_a_310bs_times_are_corrected_where_it_ran_at_500_mhz(tmp_path, duration, soc, core_us):
    counters = {"aicore_time(us)": 8, "total_cycles": 10_000, "mte2_exe_time(us)": 4, "Block Dim": 1}
    kernel = kernel_with(tmp_path, counters, duration, soc=soc)
    (side,) = kernel.counters.sides
    assert (side.time_us[0], side.share["MTE2"][0], kernel.chip.family) == (core_us, 0.5, "310b")
    assert ("clock_corrected" in codes(kernel)) == (core_us == 20)


def test_a_first_generation_chip_is_known_by_its_waves_and_clock(tmp_path):
    kernel = kernel_with(tmp_path, {"aicore_time(us)": 10, "total_cycles": 320_000, "Block Dim": 64})
    assert (kernel.chip.family, kernel.chip.cube_cores, kernel.clock_mhz) == ("910a", 32, 1000)


def test_no_real_310b_launch_has_much_overhead(shared):
    kernels = [capture.kernels[0] for capture in open_captures(shared / "runs/310b-addcmul")]
    assert len(kernels) == 12
    assert all(1 < each.duration_us - each.counters.sides[0].time_us[0] < 2 for each in kernels)
