"""Containers and visualize_data.bin."""

import struct

import pytest

from npu_tui.model.errors import InputError
from npu_tui.service.assess.measure import event_arguments, measure
from tests.readers.opening import capture_at, codes, kernel_at, write
from tests.readers.profiles import (
    ADD_ROWS,
    basic_row,
    bin_block,
    code_blocks,
    container,
    counter_blocks,
    summary,
    table,
)
from tests.readers.traces import LOAD_THEN_ADD, envelope, event, npusim, simulator

LAUNCH = {"OpBasicInfo.csv": table([basic_row()]), "PipeUtilization.csv": table(ADD_ROWS)}
TRACE = envelope(simulator(LOAD_THEN_ADD))


@pytest.mark.parametrize(
    ("form", "name"), [(160, "a.npu-rep"), (164, "a.npu.rep"), ("rep", "a.ncrep"), (160, "a")]
)
def test_a_container_opens_in_place(tmp_path, form, name):
    kernel = kernel_at(write(tmp_path / name, container(LAUNCH | {"trace.json": TRACE}, form)))
    assert measure(kernel).active("counters")[0].busy_pct["MTE2"] == pytest.approx(70)
    assert event_arguments(kernel.trace, 0)["pc_addr"] == "0x10"
    assert [path.name for path in tmp_path.iterdir()] == [name]


@pytest.mark.parametrize("form", [160, 164])
def test_nested_archives_are_folders(tmp_path, form):
    pids = [f"process0.result{result}.device0.replay0.group0.veccore0" for result in range(2)]
    members = {
        "summary.jsonl": summary(duration=1),
        "collection-p7-0001.npu.rep": {"summary.jsonl": summary(duration=2)},
        "PipeTrace.json": envelope([event(pid, "MTE2", "MTE2", 0, 1 + n) for n, pid in enumerate(pids)]),
        "device0.npu.rep": {"op-mul.npu.rep": {"0.npu.rep": {"PipeUtilization.csv": table(ADD_ROWS)}}},
    }
    kernels = capture_at(write(tmp_path / "a.npu-rep", container(members, form))).kernels
    assert [(k.label, k.duration_us, k.trace and k.trace.end) for k in kernels] == [
        ("add#0", 1, 1e6),
        ("add#1", 2, 2e6),
        ("mul", None, None),
    ]


@pytest.mark.parametrize("name", ["core_0_tracing_report_0.json", "renamed.json"])
def test_an_npusim_archive(tmp_path, name):
    members = {"manifest.json": "{}", name: envelope(npusim(LOAD_THEN_ADD))}
    kernel = kernel_at(write(tmp_path / "gelu.npu-rep", container(members)))
    assert (kernel.name, kernel.duration_us) == ("gelu", 0.6)


@pytest.mark.parametrize("name", ["../trace.json", "/tmp/trace.json", "a\\b", "..", "", "OpBasicInfo.csv"])
def test_a_name_that_is_a_path_or_a_repeat_is_skipped(tmp_path, name):
    capture = capture_at(write(tmp_path / "a.npu-rep", container([*LAUNCH.items(), (name, TRACE)])))
    assert (codes(capture), capture.kernels[0].traces) == (["file_unreadable"], ())


@pytest.mark.parametrize(("length", "offset"), [(2**64 - 1, 600), (9, 2**63), (9, 0), (9, 520)])
def test_an_entry_outside_the_file_or_over_another_is_skipped(tmp_path, length, offset):
    content = bytearray(container(LAUNCH | {"self.npu.rep": {}}))
    struct.pack_into("<QQ", content, 36 + 2 * 160 + 144, length, offset)
    capture = capture_at(write(tmp_path / "a.npu-rep", bytes(content)))
    assert (codes(capture), capture.kernels[0].duration_us) == (["file_unreadable"], 10)


@pytest.mark.parametrize(
    ("at", "value", "reason"), [(16, 999, "does not fit"), (20, 7, "7 bytes"), (0, 0, "not a")]
)
def test_a_damaged_head_is_named_also_from_its_folder(tmp_path, at, value, reason):
    content = bytearray(container(LAUNCH))
    struct.pack_into("<I", content, at, value)
    write(tmp_path / "a.npu-rep", bytes(content))
    with pytest.raises(InputError, match=reason):
        capture_at(tmp_path)


@pytest.mark.parametrize("name", ["visualize_data.bin", "copy.bin"])
def test_a_bin_alone_gives_the_chip_and_the_counters(tmp_path, name):
    kernel = kernel_at(write(tmp_path / name, b"".join([*counter_blocks(), bin_block(30, "unknown")])))
    assert (kernel.name, kernel.chip.name, kernel.duration_us, codes(kernel)) == (
        "add",
        "Ascend910B4",
        10.5,
        [],
    )
    assert measure(kernel).loads[0].busy_pct == {"MTE2": 75, "VECTOR": 25}
    assert kernel.counters.side("vector").traffic["GM>UB"] == pytest.approx(2 * 2**30 * 8e-6)


def test_a_bin_gives_source_trace_roofline_and_stalls(tmp_path):
    kernel = kernel_at(
        write(tmp_path / "visualize_data.bin", b"".join([*code_blocks(), bin_block(2, TRACE)]))
    )
    assert (kernel.sources, kernel.duration_us) == ({"/src/k.cpp": "int main() {}\n"}, 0.6)
    assert [(line.core, line.code, line.cycles) for line in kernel.lines] == [
        ("core0.veccore0", "k.cpp:7", 90)
    ]
    assert [(each.opcode, each.pipe, each.calls) for each in kernel.instructions] == [("VADD", "VECTOR", 3)]
    (point,) = kernel.rooflines
    assert (point.bandwidth, point.peak_ops, point.intensity, point.ops) == (2**41, 1e13, 0.5, 0.25e12)
    assert kernel.stalls == {"IBuf_Empty": 30, "Others": 10}


def test_a_broken_or_cut_block_hides_no_other(tmp_path):
    content = b"".join([bin_block(13, "{oops"), *counter_blocks(), bin_block(2, TRACE)])
    kernel = kernel_at(write(tmp_path / "visualize_data.bin", content[:-9]))
    assert (kernel.duration_us, sorted(codes(kernel))) == (10.5, ["bin_truncated", "file_unreadable"])
