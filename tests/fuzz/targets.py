"""What the fuzzers check: any bytes open, or are refused with `InputError`, without a numpy warning."""

import gzip
import json
import warnings
from pathlib import Path
from typing import NamedTuple

from npu_tui.analysis.run import split_run
from npu_tui.analysis.stalls import stalled_lines
from npu_tui.model.errors import InputError
from npu_tui.model.progress import UNWATCHED
from npu_tui.readers.context import ReadContext
from npu_tui.readers.opening import read_path
from npu_tui.service.assess.measure import measure
from npu_tui.service.assess.memory import kernel_memory
from tests.readers import profiles
from tests.readers.traces import AWKWARD_ARGS, FORMS, LOAD_THEN_ADD, Span, envelope, event


class Target(NamedTuple):
    file_name: str
    seeds: list[bytes]


def _target(file_name, *seeds):
    return Target(file_name, [seed if isinstance(seed, bytes) else seed.encode() for seed in seeds])


_SPANS = [*LOAD_THEN_ADD, Span("VECTOR", 0, 300, "MTE2")]
_TRACE = envelope(FORMS["simulator"].events(_SPANS))
_SUMMARY = profiles.summary({"category": "Memory", "aiv_total_cycles": 9, "aiv_mte2_ratio": 0.5})
_LAUNCH = {"summary.jsonl": _SUMMARY, "op.npu.rep": {"trace.json": _TRACE}}
_PACKED = {"a/summary.jsonl": _SUMMARY, "b/" + "c" * 100 + "/trace.json": _TRACE}
_MEMORY = {
    "read_main_memory_datas(KB)": 2,
    "aiv_main_mem_read_bw(GB/s)": 1.5,
    "Op Name": "k",
    "Op Type": "mix",
}
_COUNTERS = {"aicore_time(us)": 8, "aic_total_cycles": 115200, "aic_mac_ratio": 0.5, "aiv_total_cycles": 0}
_TASKS = [
    profiles.task_row(name, 9 * n, 10, **_COUNTERS) for n, name in enumerate(("k", "PYPTO_k", "hcom_a_1"))
]

TARGETS = {
    "trace": _target(
        "trace.json",
        *(envelope(form.events(_SPANS)) for form in FORMS.values()),
        json.dumps([event(1, 1, "f", "1784177144514943.513", 1, args=AWKWARD_ARGS)] * 3),
        envelope(profiles.cleaned_events() + profiles.throughput_events([(1, 1024), (2, 0)])),
        gzip.compress(_TRACE.encode(), mtime=0),
    ),
    "container": _target("a.npu-rep", *(profiles.container(_LAUNCH, form) for form in (160, 164))),
    "bin": _target(
        "visualize_data.bin",
        b"".join(profiles.counter_blocks()),
        b"".join([*profiles.code_blocks()[1:], profiles.bin_block(2, _TRACE)]),
    ),
    "stamps": _target(
        "out.log",
        "DumpHead: AIV-0\n" + "".join(profiles.stamp_line(n, 100 + n, 90) for n in (0, 11, 48, 70)),
        profiles.stamp_table(("TIME_STAMP_TPIPE", 5), (70, 9), (71, 12)),
    ),
    "zip": _target("a.zip", profiles.packed(_PACKED, "zip")),
    "tar": _target("a.tar.gz", *(profiles.packed(_PACKED, suffix) for suffix in ("tar", "tar.gz"))),
    "summary": _target("summary.db", profiles.summary_database({"PipeUtilization": profiles.ADD_ROWS})),
    "samples": _target("summary.db", profiles.sampled_database(profiles.PC_SAMPLES)),
    "cluster": _target("steps.csv", profiles.cluster_table({0: 50, 1: 90}, stages=("(0,)", "(1,)"))),
    "records": _target(
        "chip_swimlane_records.json", profiles.swimlane_records([[0, 5, 1, 10, 20, 1, 0], [1, 6, 1, 20, 35]])
    ),
    "metrics": _target("PipeUtilization.csv", profiles.table(profiles.ADD_ROWS)),
    "sheet": _target(
        "table.csv",
        profiles.table([row | _MEMORY for row in profiles.ADD_ROWS]),
        profiles.table([profiles.basic_row()]),
        profiles.task_table(_TASKS),
        profiles.INSTRUCTIONS,
        profiles.LINES,
    ),
}


def _read(path: Path, chunk_bytes: int) -> list[int]:
    """The number of events of each trace."""
    events = []
    for capture in read_path(str(path), ReadContext(use_cache=False, chunk_bytes=chunk_bytes)):
        split_run(capture.devices)
        for kernel in capture.kernels:
            measure(kernel)
            kernel_memory(kernel)
            stalled_lines(kernel)
            events += [len(trace.events) for trace in kernel.traces]
            assert all(trace.start <= trace.end for trace in kernel.traces)
            assert all(table.load(UNWATCHED) is not None for table in kernel.tables)
    return events


def check(name: str, content: bytes, folder: Path) -> None:
    path = folder / TARGETS[name].file_name
    path.write_bytes(content)
    with warnings.catch_warnings():
        warnings.simplefilter("error", RuntimeWarning)
        try:
            events = _read(path, 1 << 18)
        except InputError as error:
            assert "\n" not in error.reason
            return
        if name == "trace" and content[:1] != b"\x1f":
            assert _read(path, 1 + len(content) % 97) == events, "the chunk size changed the result"
