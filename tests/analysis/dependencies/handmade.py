"""Small traces, given in cycles and written as each simulator would write them."""

import json
from collections import defaultdict
from typing import NamedTuple

from npu_tui.model.files import DataFile
from npu_tui.readers.chrome.load import read_traces
from npu_tui.readers.context import ReadContext

CORE = "core0.veccore0"


class Op(NamedTuple):
    pipe: str
    name: str
    start: int
    end: int
    flag: tuple | None = None
    code: str = ""
    core: str = CORE
    pc: int = 0


def set_flag(source, target, start, number=0, **rest):
    return Op(source, "SET_FLAG", start, start + 1, (source, target, number), **rest)


def wait_flag(source, target, start, end, number=0, **rest):
    return Op(target, "WAIT_FLAG", start, end, (source, target, number), **rest)


TWO_TILES = (
    Op("MTE2", "MOV_OUT_TO_UB", 0, 1000, code="/opt/ascend-toolkit/copy.h:7\n/src/add.cpp:41"),
    set_flag("MTE2", "VECTOR", 1000),
    wait_flag("MTE2", "VECTOR", 0, 1001),
    Op("VECTOR", "VADD", 1001, 1401, code="/src/add.cpp:52"),
    set_flag("VECTOR", "MTE2", 1401),
    wait_flag("VECTOR", "MTE2", 1001, 1402),
    Op("MTE2", "MOV_OUT_TO_UB", 1402, 2402, code="/opt/ascend-toolkit/copy.h:7\n/src/add.cpp:41"),
    set_flag("MTE2", "VECTOR", 2402),
    wait_flag("MTE2", "VECTOR", 1402, 2403),
    Op("VECTOR", "VADD", 2403, 2803, code="/src/add.cpp:52"),
    Op("MTE3", "MOV_UB_TO_OUT", 0, 700, code="/src/add.cpp:60"),
)
"""One buffer: load 1000, add 400, twice, with three flags of one cycle. The store is hidden."""


def read(path):
    return read_traces([DataFile.on_disk(path)], ReadContext()).traces[0]


def _x(op, pid, tid, per_cycle, **args):
    times = {"ts": op.start * per_cycle, "dur": (op.end - op.start) * per_cycle}
    return {"ph": "X", "name": op.name, "pid": pid, "tid": tid, **times, "args": args}


def _process(pid, name):
    return {"ph": "M", "name": "process_name", "pid": pid, "args": {"name": name}}


def _args(op):
    detail = "PIPE:{},TRIGGERPIPE:{},FLAGID:{},".format(*op.flag).replace("VECTOR", "VEC") if op.flag else ""
    return {"pc_addr": hex(op.pc) if op.pc else "", "code": op.code, "detail": detail}


def _begin_end(ops):
    for op in ops:
        event = _x(op, op.core, op.pipe, 1 / 1800, **_args(op))
        if op.flag:
            del event["dur"]
            yield {**event, "ph": "B"}
            yield {**event, "ph": "E", "ts": op.end / 1800, "args": {}}
        else:
            yield event


def _spans(ops):
    pids = {pipe: 10 * number for number, pipe in enumerate(sorted({op.pipe for op in ops}), 1)}
    yield from (_process(pid, pipe) for pipe, pid in pids.items())
    yield from (_x(op, pids[op.pipe], 1, 1 / 1800, **_args(op)) for op in ops)


def _last_cycle(op):
    return op._replace(start=op.end - 1) if op.name.startswith("WAIT") else op


def _releases(ops):
    for op in map(_last_cycle, reversed(ops)):
        detail = "PIPE:{}, TRIGGER PIPE:{}, FLAG ID:{},".format(*op.flag) if op.flag else ""
        yield _x(op, op.core.replace(".", "_"), op.pipe, 1, addr=hex(op.pc), code=op.code, detail=detail)


def _named_waits(ops):
    for op in ops:
        if op.flag:
            op = op._replace(name=f"{op.name}_{op.flag[op.name == 'SET_FLAG'].replace('VECTOR', 'VEC')}")
        yield _process(op.pipe, f"05_{op.pipe.replace('VECTOR', 'VEC')}")
        yield _x(op, op.pipe, 1, 1, code=op.code)


def _flows(ops):
    """A flow's end follows its instruction, at its start, and whichever starts first is the `s`."""
    turns, started = defaultdict(int), set()
    for op in sorted(ops, key=lambda op: op.start):
        pipe = op.pipe if op.pipe != "VECTOR" else "PUSHQ" if op.flag else "RVECEX"
        slot = f"{pipe}_SLOT00"
        yield _process(pipe, f"AIV0_{pipe} (some_instr)")
        event = _x(op, pipe, slot, 1 / 1650, task_id=slot, code=op.code)
        yield event
        if op.flag:
            turns[op.name, op.flag] += 1
            key = str((op.flag, turns[op.name, op.flag]))
            ends = {"ph": "f" if key in started else "s", "id": key, "cat": "Pipe dependency (flags)"}
            started.add(key)
            yield {**ends, "name": "awaiting", "pid": pipe, "tid": slot, "ts": event["ts"]}


DIALECTS = {
    "begin-end": _begin_end,
    "spans": _spans,
    "releases": _releases,
    "named-waits": _named_waits,
    "flows": _flows,
    "flows-to-releases": lambda ops: _flows(list(map(_last_cycle, ops))),
}


def write(folder, events):
    path = folder / "trace.json"
    path.write_text(json.dumps({"traceEvents": list(events)}))
    return read(path)


def trace_of(folder, ops, dialect="releases"):
    return write(folder, DIALECTS[dialect](ops))


def pipe_trace(folder, ops):
    """Busy intervals only, one nanosecond to the cycle."""
    cores = {op.core: op.core.replace("core", "group", 1) for op in ops}
    return write(folder, (_x(op._replace(name=op.pipe), cores[op.core], op.pipe, 1e-3) for op in ops))


def in_cycles(trace, times):
    return {key: round(time / trace.cycle) for key, time in times.items()}


def event_at(trace, name, cycle):
    """The event of that name which ends at `cycle`."""
    ends = (trace.events.end / trace.cycle).round()
    return next(i for i in range(len(ends)) if ends[i] == cycle and trace.name_of(i).startswith(name))
