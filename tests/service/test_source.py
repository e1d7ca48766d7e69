import json
import os
from threading import Event

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from npu_tui.analysis.source import union_by_group, user_frame
from npu_tui.model.capture import Kernel
from npu_tui.model.errors import Cancelled, UsageError
from npu_tui.model.progress import Monitor
from npu_tui.model.tables import Instruction, LineTotal
from npu_tui.model.trace import Kind
from npu_tui.service.assess.source import source_view
from npu_tui.service.runs.captures import open_captures

HEADER = "/usr/local/Ascend/ascend-toolkit/latest/tikcpp/copy.h:9"


@pytest.fixture
def traced(tmp_path):
    def event(core, pipe, name, start, length, address, *stack):
        args = {"pc_addr": address, "code": "\n".join(stack)}
        ids = {"pid": f"core0.veccore{core}", "tid": pipe}
        return {"ph": "X", "name": name, "ts": start, "dur": length, "args": args, **ids}

    events = [
        event(0, "MTE2", "MOV_OUT_TO_UB", 0, 4, "0x10", HEADER, "/build/k.cpp:2", "/build/k.cpp:9"),
        event(0, "MTE2", "MOV_OUT_TO_UB", 2, 4, "0x10", HEADER, "/build/k.cpp:2", "/build/k.cpp:9"),
        event(0, "SCALAR", "ADD", 5, 2, "0x14", "/build/k.cpp:2"),
        event(0, "VECTOR", "WAIT_FLAG", 1, 5, "0x18", "/build/k.cpp:3"),
        event(0, "VECTOR", "VADD", 6, 2, "0x1c", "/build/k.cpp:3"),
        event(1, "MTE2", "MOV_OUT_TO_UB", 0, 3, "0x10", HEADER, "/build/k.cpp:2", "/build/k.cpp:9"),
    ]
    (tmp_path / "trace.json").write_text(json.dumps({"traceEvents": events}))
    return open_captures(tmp_path / "trace.json")[0].kernels[0]


def test_the_users_frame_is_the_innermost_outside_the_toolkit():
    assert user_frame(f"{HEADER}\n/home/me/Ascend/k.cpp:2\n/home/me/k.cpp:9") == "/home/me/Ascend/k.cpp:2"
    assert user_frame(f"/opt/cann-9.0.0/asc/a.h:1\n{HEADER}") == HEADER
    assert user_frame("") == ""


@given(
    st.lists(st.tuples(st.integers(0, 3), st.integers(0, 30), st.integers(0, 9)), max_size=30),
    st.sampled_from([1, 2**55]),
)
def test_unions_match_counting_ticks(spans, scale):
    group, start, length = np.array(spans, np.int64).reshape(-1, 3).T
    expected = [len({t for g, s, n in spans if g == wanted for t in range(s, s + n)}) for wanted in range(4)]
    found = union_by_group(group.astype(np.int32), start * scale, (start + length) * scale, 4)
    assert (found / scale).tolist() == expected


def test_a_lines_time_is_a_union_on_each_core_with_waits_apart(traced):
    profile = source_view(traced).profile
    assert [(row.line, row.busy, row.wait, row.calls, row.pipes) for row in profile.lines] == [
        (2, 7 + 3, 0, 4, ("MTE2", "SCALAR")),
        (3, 2, 5, 2, ("VECTOR",)),
    ]
    assert profile.span == 8 + 3
    assert {traced.trace.codes[code][:6] for code in profile.lines[0].codes} == {"/usr/l", "/build"}
    first = profile.instructions[0]
    assert (first.address, first.opcode, first.pipe, first.calls) == ("0x10", "MOV_OUT_TO_UB", "MTE2", 3)
    assert (first.busy, first.frame) == (6 + 3, "/build/k.cpp:2")


def test_one_core_can_be_chosen(traced):
    assert [row.busy for row in source_view(traced, core="core0.veccore1").profile.lines] == [3]
    with pytest.raises(UsageError, match="core9"):
        source_view(traced, core="core9")


def test_it_can_be_cancelled(traced):
    (cancel := Event()).set()
    with pytest.raises(Cancelled):
        source_view(traced, monitor=Monitor(cancel=cancel))


def test_text_comes_from_the_capture_before_the_disk(traced, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "k.cpp").write_bytes(b"\x0c\r\n  on disk \x1b[2J\r\n")
    view = source_view(traced)
    assert [row.text for row in view.profile.lines] == ["on disk ?[2J", None]
    assert any("from disk" in note for note in view.notes)
    packed = source_view(replace(traced, sources={"/build/k.cpp": "one\ntwo"}))
    assert [row.text for row in packed.profile.lines] == ["two", None]


def test_only_small_regular_source_files_are_read(tmp_path, monkeypatch):
    monkeypatch.setattr("npu_tui.service.assess.excerpt.SOURCE_BYTES", 10)
    (tmp_path / "notes.txt").write_text("private")
    (tmp_path / "link.cpp").symlink_to(tmp_path / "notes.txt")
    (tmp_path / "big.cpp").write_text("x" * 11)
    (tmp_path / "fine.cpp").write_text("int a;")
    os.mkfifo(tmp_path / "pipe.cpp")
    names = ("notes.txt", "link.cpp", "big.cpp", "pipe.cpp", "x" * 300 + ".cpp", "fine.cpp")
    lines = tuple(LineTotal("core0", f"{tmp_path / name}:1", 2, 1, 1) for name in names)
    found = source_view(Kernel(name="k", lines=lines)).profile.lines
    assert [row.text for row in found] == [None] * 5 + ["int a;"]


def test_tables_stand_in_when_a_working_core_has_no_trace(traced):
    kernel = replace(
        traced,
        clock_mhz=1000.0,
        untraced_cores=("core1",),
        lines=(LineTotal("core1", "/build/k.cpp:2", 8, 900, 50.0), LineTotal("core1", HEADER, 8, 900, 50.0)),
        instructions=(
            Instruction("core1", "0x10", "MOV", "MTE2", Kind.WORK, 1, 500, 0.0),
            Instruction("core1", "0x18", "BAR", "ALL", Kind.SYNC, 4, 900, 2.0),
        ),
    )
    view = source_view(kernel)
    (line,) = view.profile.lines
    assert (view.profile.source, line.busy, len(line.codes)) == ("tables", 50, 2)
    assert [(row.busy, row.wait) for row in view.profile.instructions] == [(0.5, None), (None, 2)]
    assert source_view(kernel, core="core0.veccore0").profile.source == "trace"


def test_without_lines_it_says_how_to_build():
    assert "-g" in source_view(Kernel(name="k")).missing


def test_waits_that_are_only_releases_have_no_time(corpus):
    profile = source_view(open_captures(corpus / "camodel__hgemv-dump2trace")[0].kernels[0]).profile
    assert {row.wait for row in profile.instructions} == {None}
    assert profile.unit == "cycles"


def test_tritons_placeholder_frame_takes_no_lines_time(tmp_path):
    stacks = {
        "internal:0\n/k/attn.py:10": 4,
        "internal:0\n/k/attn.py:12\n/k/attn.py:30": 6,
        "/k/attn.py:13": 1,
    }
    events = [
        {"ph": "X", "name": "VADD", "pid": "core0.veccore0", "tid": "VECTOR", "ts": 10 * at, "dur": length}
        | {"args": {"pc_addr": hex(at), "code": code}}
        for at, (code, length) in enumerate(stacks.items())
    ]
    (tmp_path / "trace.json").write_text(json.dumps({"traceEvents": events}))
    lines = source_view(open_captures(tmp_path)[0].kernels[0]).profile.lines
    assert [(row.line, row.busy) for row in lines] == [(12, 6), (10, 4), (13, 1)]
