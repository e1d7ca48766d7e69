"""An A2's cross-core flags, whose number and mode are in an operand."""

import json

import pytest

from npu_tui.service.assess.dependencies import critical_path, explain_bubble
from tests.analysis.dependencies.handmade import read

CUBE, VECTOR, SECOND, FAR = "core0.cubecore0", "core0.veccore0", "core0.veccore1", "core1.veccore0"


def event(core, pipe, name, start, end, detail=""):
    args = {"pc_addr": "0x10", "code": "", "detail": detail}
    return {"ph": "X", "name": name, "pid": core, "tid": pipe, "ts": start, "dur": end - start, "args": args}


def signal(core, pipe, at, flag, mode):
    detail = f"PIPE:{pipe},TRIGGERPIPE:UNDEF,FLAGID:0,XT:X2={1 | mode << 4 | flag << 8:#x},id:1"
    return event(core, pipe, "SET_CROSS_CORE", at, at + 0.001, detail)


def wait(core, start, end, operand):
    name = "WAIT_FLAG_DEVI" if operand.startswith("UIMM") else "WAIT_FLAG_DEV"
    return event(core, "FLOWCTRL", name, start, end + 0.001, operand)


def trace_of(tmp_path, events):
    (tmp_path / "trace.json").write_text(json.dumps({"traceEvents": events}))
    return read(tmp_path / "trace.json")


@pytest.mark.parametrize("operand", ["UIMM:{:#x},", "UIMM:{},", "XT:X7={:#x},"])
def test_the_sides_of_a_mix_kernel_wait_for_each_other(tmp_path, operand):
    trace = trace_of(
        tmp_path,
        [
            event(CUBE, "CUBE", "MMAD", 0, 1),
            signal(CUBE, "CUBE", 1, 10, 2),
            wait(CUBE, 1, 10, operand.format(11)),
            event(CUBE, "CUBE", "MMAD", 10.001, 11),
            wait(VECTOR, 0, 1, operand.format(10)),
            event(VECTOR, "VECTOR", "VEXP", 1.001, 10),
            signal(VECTOR, "VECTOR", 10, 11, 2),
        ],
    )
    path = critical_path(trace)
    assert (path.matching.flags, path.matching.unmatched_waits, path.matching.unmatched_sets) == (2, 0, 0)
    assert path.explained_pct > 99.9
    assert trace.in_unit(path.by_pipe["VECTOR"]) == pytest.approx(9, abs=0.01)
    chain = explain_bubble(trace, CUBE, 1_000_000, 10_001_000)
    assert chain.sentence.startswith("CUBE waits for core0.veccore0 VECTOR's VEXP")


@pytest.mark.parametrize(("mode", "slowest"), [(0, FAR), (1, SECOND)])
def test_the_mode_says_which_cores_a_barrier_joins(tmp_path, mode, slowest):
    ends = {VECTOR: 1, SECOND: 4.9, FAR: 5}
    events = [wait(VECTOR, 1, 5, "UIMM:0x3,"), event(VECTOR, "VECTOR", "VADD", 5.001, 9)]
    for core, end in ends.items():
        events += [event(core, "VECTOR", "VEXP", 0, end), signal(core, "VECTOR", end, 3, mode)]
    assert critical_path(trace_of(tmp_path, events)).cores == (slowest, VECTOR)
