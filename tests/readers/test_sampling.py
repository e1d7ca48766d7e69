"""Sampled stalls and sampled throughput, in the layout of their producers' source."""

import json

import pytest

from npu_tui.analysis.stalls import StalledLine, stalled_lines
from npu_tui.render.memory.json import memory_json
from npu_tui.service.assess.memory import kernel_memory
from tests.readers.opening import codes, kernel_at, write
from tests.readers.profiles import PC_SAMPLES, container, sampled_database, summary, throughput_events
from tests.readers.traces import event, write_trace


def symbols():
    header = {"FileName": "/usr/local/Ascend/cann/include/simt.h", "Line": 900}
    own = {"FileName": "/src/gather.cpp", "Line": 31}
    stacks = {0x10: [header, own], 0x18: [own], 0x20: [{"FileName": "", "Line": 0}]}
    return json.dumps([{"Address": f"0x{pc:016x}", "Symbol": frames} for pc, frames in stacks.items()])


@pytest.mark.parametrize("is_packed", [False, True])
def test_stalls_add_up_by_reason_and_by_the_users_line(tmp_path, is_packed):
    files = {"summary.db": sampled_database(PC_SAMPLES), "symbolizer.json": symbols()}
    files["summary.jsonl"] = summary()
    for name, content in ({"a.npu-rep": container(files)} if is_packed else files).items():
        write(tmp_path / name, content)
    kernel = kernel_at(tmp_path)
    assert kernel.stalls == {"IBuf_Empty": 25, "Scoreboard_Not_Ready": 70, "Warp_Level_Sync": 5}
    assert stalled_lines(kernel) == [
        StalledLine("/src/gather.cpp:31", 80, 80, "Scoreboard_Not_Ready"),
        StalledLine("0x20", 20, 20, "IBuf_Empty"),
    ]
    assert "summary.db: PcSampling" in [table.title for table in kernel.tables]


def test_stalls_alone_are_no_failed_collection_and_outlive_damaged_symbols(tmp_path):
    write(tmp_path / "summary.db", sampled_database(PC_SAMPLES))
    write(tmp_path / "symbolizer.json", symbols()[:40])
    kernel = kernel_at(tmp_path)
    assert (kernel.failure, codes(kernel)) == (None, ["file_unreadable"])
    assert [line.place for line in stalled_lines(kernel)] == ["0x10", "0x18", "0x20"]


def test_sampled_throughput_gives_bytes_and_rates_and_leaves_the_duration_alone(tmp_path):
    samples = [(0, 0), (1, 102_400), (2, 0), (3, 307_200), (4, 0), (9, 0)]
    events = [event("core0.veccore0", "MTE2", "MOV_OUT_TO_UB", 1, 3), *throughput_events(samples)]
    events += throughput_events([(ts, 0) for ts, _ in samples], "L1_TO_GM")
    kernel = kernel_at(write_trace(tmp_path / "simulator/trace.json", events))
    (path,) = memory_json(kernel_memory(kernel)).sampled
    assert (path.path, kernel.duration_us) == ("GM_TO_UB", 3)
    assert (path.bytes, path.active_gbps, path.highest_gbps) == pytest.approx((400 * 2**30 / 1e6, 200, 300))
