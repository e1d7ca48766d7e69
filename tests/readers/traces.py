"""Writes the same spans of one vector or cube core in every pipe dialect."""

import json
from collections.abc import Callable
from typing import NamedTuple

from tests.readers.opening import write

CYCLE_US = 0.001
AWKWARD_ARGS = {"note": '},{"ph":"X"}]} \\', "nested": [{"a": [1, {}]}, {"b": "]"}]}
"""What a careless search for the end of an event would stop at."""


class Span(NamedTuple):
    """In cycles."""

    pipe: str
    start: int
    end: int
    waits_for: str | None = None


def event(pid, tid, name, ts, dur, ph="X", **more):
    return {"ph": ph, "name": name, "pid": pid, "tid": tid, "ts": ts, "dur": dur, **more}


def process(pid, name):
    return {"ph": "M", "name": "process_name", "pid": pid, "args": {"name": name}}


def thread(pid, tid, name):
    return {"ph": "M", "name": "thread_name", "pid": pid, "tid": tid, "args": {"name": name}}


def envelope(events):
    return json.dumps({"displayTimeUnit": "ns", "traceEvents": events}, separators=(",", ":"))


def write_trace(path, events):
    return write(path, envelope(events))


def _us(span):
    return round(span.start * CYCLE_US, 3), round((span.end - span.start) * CYCLE_US, 3)


def _cycles(span):
    return span.start, span.end - span.start


def _detail(span):
    return f"PIPE:{span.waits_for},TRIGGERPIPE:{span.pipe},FLAGID:0,"


def _opcode(span):
    return "WAIT_FLAG" if span.waits_for else "OP"


def busy_bits(spans, pid="group0.veccore0"):
    marks = [event(pid, "SCALAR", name, 0, 0.5) for name in ("MarkStamp7", "Region3")]
    return [event(pid, span.pipe, span.pipe, *_us(span)) for span in spans] + marks


def pipe_state(spans):
    lanes = {"VECTOR": "V", "CUBE": "M", "SCALAR": "S", "FIXP": "FIX", "MTE1": "MTE1", "MTE2": "MTE2"}
    lanes["MTE3"] = "MTE3"
    tids = {pipe: tid for tid, pipe in enumerate(lanes)}
    return [
        *(thread(2, tids[pipe], f"AIV0/PIPE_{lane}/status") for pipe, lane in lanes.items()),
        *(event(2, tids[s.pipe], "busy", *_cycles(s), cat="pipe_state_busy") for s in spans),
        event(2, tids["SCALAR"], "marker_3", 0, 1, cat="PIPE_STATE"),
    ]


def npusim(spans, merged=False, core="CORE0.AIV0"):
    events = []
    for index, span in enumerate(spans):
        lane = {"VECTOR": ("RVECEX", "RVECLD"), "SCALAR": ("SCALAR", "SCALAR_LDST")}
        lane = lane.get(span.pipe, (span.pipe,) * 2)[index % 2]
        slot, phase = f"{lane}_SLOT0{index % 3}", "i" if span.end - span.start == 1 else "X"
        pid, tid = (core, index % 3) if merged else (sum(lane.encode()), slot)
        events += [] if merged else [process(pid, f"AIV0_{lane} ({lane.lower()}_instr)")]
        events.append(event(pid, tid, "OP", *_us(span), ph=phase, args={"task_id": slot, "pc": "0xe0"}))
    if merged:
        return [*events, event(core, 0, "VF", 0, 1, args={"task_id": "PUSHQ_SLOT00"})]
    dummies = [event(1, "", "TICK_START_EVENT", 0, 0), event(1, "MTE2_SLOT00", "OP", 0, 1)]
    return [process(1, "AIV0_MTE2_DISPATCH"), *dummies, *events]


def _by_thread(spans, name, times):
    pipes = sorted({span.pipe for span in spans})
    named = [thread(1, tid, name(pipe)) for tid, pipe in enumerate(pipes)]
    return named + [event(1, pipes.index(span.pipe), "op", *times(span)) for span in spans]


def viewer_demo(spans):
    return _by_thread(spans, "Core0.Vec0/{}".format, _cycles)


def viewer_emulate(spans):
    flag = {"ph": "i", "name": "SET_FLAG", "pid": 1, "tid": 0, "ts": 0}
    return [process(1, "AIV0"), *_by_thread(spans, str.capitalize, _us), flag]


def _by_process(spans, name, make):
    pipes = sorted({span.pipe for span in spans})
    named = [process(10 + pid, name(pid, pipe)) for pid, pipe in enumerate(pipes)]
    return named + [make(10 + pipes.index(span.pipe), span) for span in spans]


def cannsim(spans):
    def make(pid, span):
        return event(pid, 1, f"WAIT_FLAG_{span.waits_for}" if span.waits_for else "OP", *_cycles(span))

    return _by_process(spans, lambda pid, pipe: f"0{pid}_{pipe.replace('VECTOR', 'VEC')}", make)


def simulator_core(spans):
    def make(pid, span):
        return event(pid, 1, _opcode(span), *_us(span), args={"pc_addr": "0x10", "detail": _detail(span)})

    return _by_process(spans, lambda _, pipe: pipe, make)


def simulator(spans, core="core0.veccore0"):
    events = []
    for span in spans:
        args = {"pc_addr": "0x10", "code": "a.h:1\nk.cpp:7", "detail": _detail(span)}
        if span.waits_for:
            lane = {"name": "WAIT_FLAG", "pid": core, "tid": span.pipe}
            events.append({"ph": "B", "ts": round(span.start * CYCLE_US, 3), "args": args, **lane})
            events.append({"ph": "E", "ts": round(span.end * CYCLE_US, 3), "args": {}, **lane})
        else:
            events.append(event(core, span.pipe, "OP", *_us(span), args=args))
    others = [("SCALAR", "BAR"), ("MTE2", "cache_time"), ("FLOWCTRL", "JUMP"), ("CACHEMISS", "0x10")]
    return events + [event(core, lane, name, 0, 1) for lane, name in others]


def dump2trace(spans, core="core0_veccore0"):
    def args(span):
        return {"addr": "0x10", "detail": f"PIPE:{span.waits_for}, TRIGGER PIPE:{span.pipe}, FLAG ID:0,"}

    return [event(core, span.pipe, _opcode(span), *_cycles(span), args=args(span)) for span in spans]


class Form(NamedTuple):
    dialect: str
    events: Callable
    ticks_per_cycle: int
    has_waits: bool = False


FORMS = {
    "npu-compute": Form("npu-compute", busy_bits, 1000),
    "pipe-state": Form("pipe-state", pipe_state, 1),
    "msopprof": Form("msopprof", lambda spans: busy_bits(spans, "core0.veccore0"), 1000),
    "npusim": Form("npusim", npusim, 1000),
    "npusim merged": Form("npusim", lambda spans: npusim(spans, merged=True), 1000),
    "viewer demo": Form("viewer-demo", viewer_demo, 1000),
    "viewer emulate": Form("viewer-emulate", viewer_emulate, 1000),
    "cannsim": Form("cannsim", cannsim, 1, True),
    "simulator": Form("simulator", simulator, 1000, True),
    "simulator core": Form("simulator", simulator_core, 1000, True),
    "dump2trace": Form("dump2trace", dump2trace, 1, True),
}

LOAD_THEN_ADD = [Span("MTE2", 0, 400), Span("VECTOR", 300, 500), Span("MTE3", 500, 600)]
