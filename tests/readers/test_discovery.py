import os
import threading

import pytest

from npu_tui.model.errors import Cancelled, InputError, UsageError
from npu_tui.model.progress import Monitor
from npu_tui.service.runs.captures import open_captures, select_kernels
from npu_tui.service.runs.reading import find_captures
from tests.readers.opening import capture_at, codes, write
from tests.readers.profiles import (
    ADD_ROWS,
    INSTRUCTIONS,
    STAMP,
    counter_blocks,
    summary,
    table,
    task_row,
    task_table,
    write_launch,
)
from tests.readers.traces import LOAD_THEN_ADD, busy_bits, cannsim, npusim, simulator, write_trace


def one_launch(root):
    write_launch(root)
    write(root / "visualize_data.bin", b"".join(counter_blocks()))
    write_trace(root / "trace.json", busy_bits(LOAD_THEN_ADD, "core0.veccore0"))


def many_launches(root):
    for folder in ("device0/add/0", "device1/mul/0"):
        write_launch(root / folder, STAMP)
        write(root / folder / "visualize_data.bin", b"".join(counter_blocks()))


def simulated_launches(root):
    for folder in ("add/0/simulator", "add/1/simulator"):
        write_trace(root / folder / "trace.json", simulator(LOAD_THEN_ADD))
        write(root / folder / f"core0.veccore0/core0.veccore0_instr_exe{STAMP}.csv", INSTRUCTIONS)


def npu_compute(root):
    for folder in (root, root / "collection-p7-0001"):
        write(folder / "summary.jsonl", summary())
        write(folder / "summary.db", "SQLite format 3")
    write(root / "HardwareInfo.jsonl", '{"category": "Device Info"}')
    write_trace(root / "PipeTrace.json", busy_bits(LOAD_THEN_ADD))


def npusim_report(root):
    write(root / "npusim.log", "done")
    write(root / "report/results/kernel_0_reports/summary.json", "{}")
    write_trace(root / "report/results/kernel_0_reports/core_0/trace_core0.json", npusim(LOAD_THEN_ADD))


def cannsim_report(root):
    for core in (0, 1):
        write_trace(root / f"report/trace_core{core}.json", cannsim(LOAD_THEN_ADD))


def application(root):
    write(
        root / "mindstudio_profiler_output/op_summary_20260101120000.csv", task_table([task_row("k", 0, 1)])
    )
    write(root / "mindstudio_profiler_output/prof_rule_0_20260101120000.json", "{}")
    write(root / "device_0/data/raw.slice_0", "raw")


@pytest.mark.parametrize(
    ("name", "build"),
    [
        ("OPPROF_20260101120000_AB", one_launch),
        ("OPPROF_20260101120000_AB", many_launches),
        ("renamed", one_launch),
        ("renamed", many_launches),
        ("renamed", simulated_launches),
        ("renamed", npu_compute),
        ("npusim_20260101_app", npusim_report),
        ("cannsim_20260101_app", cannsim_report),
        ("PROF_000001_20260101120000000_A", application),
    ],
)
def test_the_parent_the_capture_and_anything_in_it_lead_to_the_same(tmp_path, name, build):
    root = tmp_path / name
    build(root)
    (expected,) = find_captures(root).found
    assert (expected.path, codes(capture_at(root))) == (str(root), [])
    for path in (tmp_path, *root.rglob("*")):
        assert find_captures(path).found == (expected,), path


def test_numbered_folders_of_the_user_are_captures_each(tmp_path):
    for run in ("1", "2"):
        write_launch(tmp_path / "runs" / run)
    assert len(open_captures(tmp_path)) == 2
    assert capture_at(tmp_path / "runs/2/OpBasicInfo.csv").name == "2"


def test_files_that_only_share_a_folder_are_captures_each(tmp_path):
    write_trace(tmp_path / "PipeTrace.json", busy_bits(LOAD_THEN_ADD))
    write_trace(tmp_path / "trace.json", simulator(LOAD_THEN_ADD))
    write(tmp_path / "slow.csv", table(ADD_ROWS))
    write(tmp_path / "._slow.csv", table(ADD_ROWS))
    write(tmp_path / "notes.json", '{"a": 1}')
    assert [each.name for each in open_captures(tmp_path)] == ["PipeTrace.json", "slow.csv", "trace.json"]
    assert capture_at(tmp_path / "trace.json").producer == "msprof op simulator"


def test_links_that_loop_and_pipes_are_passed_by(tmp_path):
    write_launch(tmp_path / "run")
    (tmp_path / "run/up").symlink_to(tmp_path)
    (tmp_path / "again").symlink_to(tmp_path / "run")
    (tmp_path / "self").symlink_to(tmp_path / "self")
    os.mkfifo(tmp_path / "run/trace.json")
    assert capture_at(tmp_path).name == "run"
    for name, reason in (("run/trace.json", "not a regular file"), ("self", "symbolic links")):
        with pytest.raises(InputError, match=reason):
            open_captures(tmp_path / name)


def test_a_locked_folder_or_a_broken_capture_hides_no_other(tmp_path, monkeypatch):
    for name in ("good", "locked"):
        write_launch(tmp_path / name)
    write(tmp_path / "broken/PipeTrace.json", "{")

    def scandir(path, real=os.scandir):
        if str(path).endswith("locked"):
            raise PermissionError(13, "Permission denied")
        return real(path)

    monkeypatch.setattr(os, "scandir", scandir)
    assert codes(capture_at(tmp_path)) == ["folders_unreadable", "file_unreadable"]
    with pytest.raises(InputError, match="locked: Permission denied"):
        open_captures(tmp_path / "locked")


@pytest.mark.parametrize(
    ("name", "content", "reason"),
    [
        ("absent", None, "no such file"),
        (".", None, "no capture in this folder; looked for a pipe trace"),
        ("a.csv", "", "the file is empty$"),
        ("a.csv", "x,y\n1,2\n", "not a profiler's file: no known header within the limit of its first 50"),
        ("a.txt", "x", "not a profiler's file; looked for"),
        ("a.zip", "PK\x03\x04", "cut off or damaged"),
        ("a.csv", "PK\x03\x04", "a zip archive"),
        ("a.tar.bz2", "BZh9", "must be unpacked first"),
        ("a.json", '{"a": 1}', "no traceEvents"),
        ("PipeTrace.json", '{"traceEvents": []}', "holds no events"),
        ("PipeTrace.json", "version https://git-lfs.github.com/spec/v1", "Git LFS pointer"),
    ],
)
def test_a_path_without_a_capture_gets_one_line(tmp_path, name, content, reason):
    path = tmp_path / name if content is None else write(tmp_path / name, content)
    with pytest.raises(InputError, match=reason) as raised:
        open_captures(path)
    assert "\n" not in str(raised.value)


def test_opening_can_be_cancelled_from_its_progress(tmp_path):
    cancel = threading.Event()
    with pytest.raises(Cancelled):
        open_captures(write_launch(tmp_path), monitor=Monitor(lambda *_: cancel.set(), cancel))


def test_kernels_are_selected_by_name_number_or_part(tmp_path):
    for launch, name in enumerate(("add", "add", "add_relu", "lambda#1")):
        write_launch(tmp_path / f"OPPROF_1_A/k/{launch}", name=name)
    captures = open_captures(tmp_path)
    chosen = {"add": ["add#0", "add#1"], "add#1": ["add#1"], "RELU#0": ["add_relu"], "lambda": ["lambda#1"]}
    for wanted, labels in chosen.items():
        assert [kernel.label for _, kernel in select_kernels(captures, wanted)] == labels
    for wanted, reason in (("add#2", "#0 to #1"), ("ad", "several"), ("mul", "no kernel"), ("lamb#7", "#0")):
        with pytest.raises(UsageError, match=reason):
            select_kernels(captures, wanted)
