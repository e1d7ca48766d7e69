"""Tiny traces in cycles, whose figures can be worked out by hand."""

import json


def write_trace(folder, events, name="kernel.json", args=None):
    """Events are (pipe, name, start, length), on one vector core of the older simulator."""
    written = [
        {
            "ph": "X",
            "pid": "core0_veccore0",
            "tid": pipe,
            "name": opcode,
            "ts": start,
            "dur": length,
            "args": {"addr": hex(4 * at), "note": f"n{at}", **(args or {})},
        }
        for at, (pipe, opcode, start, length) in enumerate(events)
    ]
    (folder / name).write_text(json.dumps({"traceEvents": written}))
    return folder / name


SERIAL = [
    ("MTE2", "LOAD", 0, 300),
    ("VECTOR", "VADD", 300, 100),
    ("MTE2", "LOAD", 400, 100),
    ("VECTOR", "VMUL", 500, 300),
    ("MTE3", "STORE", 800, 200),
]
"""VECTOR idles from 0 to 300, 400 to 500 and 800 to 1000."""
