import json

import pytest

from npu_tui.model.files import DataFile
from npu_tui.readers.chrome import events
from npu_tui.readers.chrome.load import read_traces
from npu_tui.readers.context import ReadContext


@pytest.mark.parametrize(
    "late",
    [
        {"name": "VMUL"},
        {"tid": "MTE2"},
        {"args": {"code": "new.cpp:1"}},
        {"args": None},
        {"ts": "300.0"},
        {"name": 1.5},
        {"args": {"pc_addr": "0x4"}},
    ],
)
def test_a_new_value_after_a_long_repetition_is_read(tmp_path, monkeypatch, late):
    usual = {
        "ph": "X",
        "pid": "core0.veccore0",
        "tid": "VECTOR",
        "name": "VADD",
        "dur": 1,
        "args": {"pc_addr": "0x4", "code": "a.cpp:1"},
    }
    written = [{**usual, "ts": at, **(late if at == 300 else {})} for at in range(600)]
    (tmp_path / "trace.json").write_text(json.dumps(written))
    built, build = [], events.Vocabulary
    monkeypatch.setattr(events, "Vocabulary", lambda *seen: built.append(seen) or build(*seen))

    read = read_traces([DataFile.on_disk(tmp_path / "trace.json")], ReadContext(chunk_bytes=1000))
    (trace,) = read.traces
    assert built
    assert (len(trace.events), read.warnings) == (600, ())
    event = int((trace.events.start == 300 * 10**6).argmax())
    assert trace.pcs[trace.events.pc[event]] == (written[300]["args"] or {}).get("pc_addr", "")
    found = (trace.name_of(event), trace.lane_of(event)[1].name, trace.codes[trace.events.code[event]])
    assert found == (
        str(written[300]["name"]),
        written[300]["tid"],
        (written[300]["args"] or {}).get("code", ""),
    )


def test_known_values_in_a_new_combination_are_read(tmp_path):
    kinds = [("VECTOR", "VADD"), ("MTE2", "MOV")] * 300
    kinds[400] = ("VECTOR", "MOV")
    written = [
        {"ph": "X", "pid": "core0.veccore0", "tid": pipe, "name": name, "dur": 1, "ts": at}
        for at, (pipe, name) in enumerate(kinds)
    ]
    (tmp_path / "trace.json").write_text(json.dumps(written))
    (trace,) = read_traces([DataFile.on_disk(tmp_path / "trace.json")], ReadContext(chunk_bytes=1000)).traces
    by_time = trace.events.start.argsort().tolist()
    assert [(trace.lane_of(event)[1].name, trace.name_of(event)) for event in by_time] == kinds


@pytest.mark.parametrize(
    "odd", [{"tid": 2**70}, {"tid": 2**63}, {"name": "\ud800"}, {"args": {"pc_addr": 2**64}}]
)
def test_a_value_that_no_vocabulary_can_hold_is_read(tmp_path, odd):
    usual = {"ph": "X", "pid": 1, "tid": 1, "name": "f", "dur": 1}
    written = [{**usual, "ts": at, **(odd if at == 3 else {})} for at in range(600)]
    (tmp_path / "trace.json").write_text(json.dumps(written))
    read = read_traces([DataFile.on_disk(tmp_path / "trace.json")], ReadContext(chunk_bytes=1000))
    left_out = sum(warning.count for warning in read.warnings if warning.code == "events_malformed")
    assert len(read.traces[0].events) + left_out == 600
