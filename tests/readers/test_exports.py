"""What msprof's and torch_npu's exporters write, and tables of which only a part was kept."""

import numpy as np
import pytest

from tests.readers.opening import capture_at, codes, kernel_at, write
from tests.readers.profiles import task_row, task_table


def shares(tmp_path, counters):
    write(tmp_path / "op_summary.csv", task_table([task_row("k", 0, 100, "MIX_AIC", **counters)]))
    (side,) = kernel_at(tmp_path).counters.sides
    assert np.isnan(side.time_us).all()
    return {pipe: values[0] for pipe, values in side.share.items()}


def test_a_pipe_time_alone_is_a_share_of_the_task(tmp_path):
    counters = {"aic_mte2_time(us)": 90, "aic_mac_time(us)": "N/A", "aiv_time(us)": "N/A"}
    assert shares(tmp_path, counters) == {"MTE2": 0.9}


def test_another_pipes_time_and_ratio_give_the_cores_time(tmp_path):
    counters = {"aic_mte2_time(us)": 60, "aic_mac_time(us)": 20, "aic_mac_ratio": 0.25, "aiv_time(us)": "N/A"}
    assert shares(tmp_path, counters) == {"MTE2": 0.75, "CUBE": 0.25}


def test_torch_npus_own_task_times_are_no_second_export(tmp_path):
    times = "kernel_type,stream_id,task_id\nKERNEL_AIVEC,2,1\n"
    root = tmp_path / "a_ascend_pt"
    write(root / "ASCEND_PROFILER_OUTPUT/kernel_details.csv", task_table([task_row("k", 0, 100)]))
    write(root / "ASCEND_PROFILER_OUTPUT/task_time.csv", times)
    write(root / "PROF_1_A/mindstudio_profiler_output/task_time_20260101120000.csv", times)
    assert codes(capture_at(root)) == []


def test_bytes_do_not_depend_on_the_rated_clock(shared):
    def moved(name):
        kernel = capture_at(shared / "runs/exporter" / name).kernels[0]
        assert "traffic_uncertain" not in codes(kernel)
        return {edge: np.median(values) for edge, values in kernel.counters.sides[0].traffic.items()}

    assert moved("MemoryUB")
    assert moved("MemoryUB-rated-1800") == pytest.approx(moved("MemoryUB"), rel=0.002)


def test_a_real_export_by_torch_npu_has_no_warning(shared):
    assert codes(capture_at(shared / "runs/exporter/div_ascend_pt")) == []
