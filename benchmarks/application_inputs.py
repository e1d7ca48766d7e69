"""Big whole-application profiles. The events and their sizes follow a real torch_npu trace at Level1."""

import csv
import json
import tempfile
import zipfile
from collections.abc import Iterator
from itertools import cycle, islice
from pathlib import Path
from typing import Any

from sample_data.big import write_op_summary
from sample_data.decode import DECODE_TOKENS, step_tasks, write_tasks
from sample_data.samples import NOTICE

Event = dict[str, Any]

CHANGED_TABLE = "op_summary_20260105110000.csv"

_PYTHON, _CANN, _DEVICE, _OVERLAP = 4100, 4198655, 4198816, 4199360
_PROCESSES = {_PYTHON: "Python", _CANN: "CANN", _DEVICE: "Ascend Hardware", _OVERLAP: "Overlap Analysis"}
_MAIN_THREAD, _LAUNCH_THREAD, _STREAM = 4100, 4187, 2
_BYTES_PER_TASK = 5850
_BYTES_PER_RANK = 6_000_000
_KERNELS = 500
_TASKS_PER_STEP = 5000
_LAYERS = 32
_HOST_AHEAD_NS = 30_000
_FRAMES = (
    "model.py(212): forward",
    "torch/nn/modules/module.py(1511): _wrapped_call_impl",
    "torch/nn/modules/module.py(1520): _call_impl",
    "torch/nn/functional.py(1460): linear",
    "<built-in function linear>",
)
_CANN_CALLS = (
    "aclCreateTensor",
    "aclCreateTensor",
    "aclrtGetCurrentContext",
    "aclDestroyTensor",
    "aclDestroyTensor",
)


def write_two_tables(path: Path, rows: int) -> None:
    """Beside the table is `CHANGED_TABLE`: the same kernels, with other times."""
    kernels = rows * 2 // 5
    write_op_summary(path, rows, kernels)
    write_op_summary(path.with_name(CHANGED_TABLE), rows, kernels, seed=1)


def write_steps(root: Path, tasks: int) -> None:
    """A server's decode steps with no markers, each layer with a chain that is not fused."""
    write_tasks(root, islice(cycle(step_tasks(DECODE_TOKENS, _LAYERS)), tasks))


def write_ranks(root: Path, ranks: int) -> None:
    for rank in range(ranks):
        write_torch_profile(root / f"rank{rank}_ascend_pt", _BYTES_PER_RANK, rank)


def write_zipped_profile(path: Path, size_bytes: int) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as folder, zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        write_torch_profile(Path(folder), size_bytes)
        Path(folder, "SYNTHETIC").write_text(NOTICE, encoding="utf-8")
        for file in Path(folder).rglob("*"):
            archive.write(file, "synthetic_ascend_pt" / file.relative_to(folder))


def write_torch_profile(root: Path, size_bytes: int, rank: int = 0) -> None:
    """A rank's folder whose trace_view.json has about that size, with its kernel_details.csv."""
    table = root / "ASCEND_PROFILER_OUTPUT" / "kernel_details.csv"
    write_op_summary(table, max(_KERNELS, size_bytes // _BYTES_PER_TASK), _KERNELS, seed=rank)
    (root / f"profiler_info_{rank}.json").write_text(json.dumps({"rank_id": rank}), encoding="ascii")
    with table.open(encoding="ascii") as rows, table.with_name("trace_view.json").open("w") as trace:
        events, opening = _events(csv.DictReader(rows)), "["
        while batch := list(islice(events, 10_000)):
            trace.write(opening + json.dumps(batch)[1:-1])
            opening = ", "
        trace.write("]")


def _events(rows: Iterator[dict[str, str]]) -> Iterator[Event]:
    for pid, name in _PROCESSES.items():
        yield {"name": "process_name", "pid": pid, "tid": 0, "args": {"name": name}, "ph": "M"}
    for task, row in enumerate(rows):
        start_ns = int(row["Task Start Time(us)"].replace(".", ""))
        called_ns, operator = start_ns - _HOST_AHEAD_NS, row["OP Type"]
        if task % _TASKS_PER_STEP == 0:
            step = f"ProfilerStep#{task // _TASKS_PER_STEP}"
            yield _span(_PYTHON, _MAIN_THREAD, step, called_ns - 100, 1, cat="cpu_op")
        yield from _python_events(task, operator, row["Input Shapes"], called_ns)
        yield from _cann_events(task, operator, called_ns + 5000)
        duration_us = float(row["Task Duration(us)"])
        args = {"Model Id": 2**32 - 1, "Task Type": row["Task Type"], "Physic Stream Id": _STREAM}
        args |= {"Task Id": task % 65536, "Batch Id": 0, "Subtask Id": 2**32 - 1, "connection_id": 8 * task}
        yield _span(_DEVICE, _STREAM, row["Op Name"], start_ns, duration_us, args=args)
        yield _span(_OVERLAP, 2, "Computing", start_ns, duration_us, args={})
        yield _span(_OVERLAP, 3, "Free", start_ns - 500, 0.5, args={})
        yield _flow("s", _PYTHON, _MAIN_THREAD, called_ns + 300, "async_npu", start_ns)
        yield _flow("f", _DEVICE, _STREAM, start_ns, "async_npu", start_ns)
        yield _flow("s", _CANN, _LAUNCH_THREAD, called_ns + 5000, "HostToDevice", str(task << 35))
        yield _flow("f", _DEVICE, _STREAM, start_ns, "HostToDevice", str(task << 35))


def _python_events(task: int, operator: str, shapes: str, now_ns: int) -> Iterator[Event]:
    for depth, frame in enumerate((f"nn.Module: {operator}_{task // 8 % _LAYERS}", *_FRAMES)):
        args: Event = {"Python id": 6 * task + depth, "Python parent id": 6 * task + depth - 1}
        yield _span(
            _PYTHON, _MAIN_THREAD, frame, now_ns + depth, 0.9 - depth / 100, cat="python_function", args=args
        )
    args = {"Sequence number": task, "Fwd thread id": 0, "Input Dims": shapes, "Input type": "c10::Half"}
    for depth, name in enumerate(
        (f"aten::{operator.lower()}", "aten::empty", "empty_tensor", f"aclnn{operator}")
    ):
        yield _span(
            _PYTHON, _MAIN_THREAD, name, now_ns + 100 * depth, 0.7 - depth / 7, cat="cpu_op", args=args
        )
    for phase, thread, verb in (("s", _MAIN_THREAD, "enqueue"), ("f", _LAUNCH_THREAD, "dequeue")):
        name = f"{verb.title()}@aclnn{operator}"
        yield _span(_PYTHON, thread, name, now_ns + 400, 0.1, cat=verb, args={"correlation_id": task})
        yield _flow(phase, _PYTHON, thread, now_ns + 400, "async_task_queue", task)


def _cann_events(task: int, operator: str, now_ns: int) -> Iterator[Event]:
    calls = ("Node@launch", f"AscendCL@aclnn{operator}", *(f"AscendCL@{call}" for call in _CANN_CALLS))
    for index, name in enumerate(calls):
        args = {"Thread Id": _LAUNCH_THREAD, "Mode": "ACL_OP", "level": "acl", "id": name.partition("@")[2]}
        args |= {"item_id": "0", "connection_id": 8 * task + index}
        yield _span(_CANN, _LAUNCH_THREAD, name, now_ns + 100 * index, 0.0872174313981, args=args)


def _time(ns: int) -> str:
    return f"{ns // 1000}.{ns % 1000:03}"


def _span(pid: int, tid: int, name: str, start_ns: int, duration_us: float, **more: object) -> Event:
    times = {"ts": _time(start_ns), "dur": round(duration_us, 13)}
    return {"ph": "X", "name": name, "pid": pid, "tid": tid, **times, **more}


def _flow(phase: str, pid: int, tid: int, at_ns: int, category: str, key: int | str) -> Event:
    name = f"{category}{key}" if isinstance(key, str) else category
    return {
        "ph": phase,
        "bp": "e",
        "name": name,
        "id": key,
        "pid": pid,
        "tid": tid,
        "ts": _time(at_ns),
        "cat": category,
    }
