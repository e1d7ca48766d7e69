"""A big torch_npu database with call stacks. For each task it has about as many rows as a real one."""

import csv
import sqlite3
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from npu_tui.readers.chrome.columns import Interner
from sample_data.big import write_op_summary

Row = tuple[str, tuple[object, ...]]
"""A table's name, and the values of one of its rows."""

_KERNELS = 500
_HOST_AHEAD_NS = 30_000
_THREAD, _STREAM = (4100 << 32) + 4100, 2
_NODE_LEVEL, _OPERATOR, _FRAME = 10000, 50001, 50003
_CANN_CALLS, _FRAMES, _STACK_DEPTH = 4, 12, 25
_TENSORS = ("Input Shapes", "Input Data Types", "Input Formats", "Output Shapes", "Output Data Types")
_TABLES = {
    "STRING_IDS": "id, value",
    "TASK": "startNs, endNs, deviceId, streamId, taskId, globalTaskId, connectionId, taskType",
    "COMPUTE_TASK_INFO": (
        "globalTaskId, blockDim, name, opType, taskType, "
        "inputShapes, inputDataTypes, inputFormats, outputShapes, outputDataTypes"
    ),
    "TASK_PMU_INFO": "globalTaskId, name, value NUMERIC",
    "CANN_API": "startNs, endNs, type, globalTid, connectionId, name",
    "PYTORCH_API": "startNs TEXT, endNs TEXT, type, globalTid, connectionId, name, callchainId",
    "PYTORCH_CALLCHAINS": "id, stack, stackDepth",
    "CONNECTION_IDS": "id, connectionId",
}


def write_database(path: Path, tasks: int) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    tables: dict[str, list[tuple[object, ...]]] = defaultdict(list)
    strings = Interner()
    for task, cells in enumerate(_tasks(tasks)):
        for table, row in (*_device_rows(task, cells, strings), *_host_rows(task, cells, strings)):
            tables[table].append(row)
    tables["STRING_IDS"] = list(enumerate(strings))
    path.unlink(missing_ok=True)
    with closing(sqlite3.connect(path)) as database, database:
        for table, rows in tables.items():
            database.execute(f"CREATE TABLE {table} ({_TABLES[table]})")
            database.executemany(f"INSERT INTO {table} VALUES ({', '.join('?' * len(rows[0]))})", rows)


def _tasks(count: int) -> Iterator[dict[str, str]]:
    with tempfile.TemporaryDirectory() as folder:
        table = Path(folder, "op_summary.csv")
        write_op_summary(table, count, _KERNELS)
        with table.open(encoding="ascii") as lines:
            yield from csv.DictReader(lines)


def _start_ns(cells: dict[str, str]) -> int:
    return int(cells["Task Start Time(us)"].replace(".", ""))


def _device_rows(task: int, cells: dict[str, str], strings: Interner) -> Iterator[Row]:
    key, start_ns = strings.numbers, _start_ns(cells)
    end_ns = start_ns + round(1000 * float(cells["Task Duration(us)"]))
    yield "TASK", (start_ns, end_ns, 0, _STREAM, task % 65536, task, _CANN_CALLS * task, key["KERNEL_AICORE"])
    texts = [key[cells[title]] for title in ("Op Name", "OP Type", "Task Type", *_TENSORS)]
    yield "COMPUTE_TASK_INFO", (task, int(cells["Block Dim"]), *texts)
    for title, value in cells.items():
        if title.startswith(("aic", "aiv")):
            scale = 1000 if title.endswith("(us)") else 1
            yield "TASK_PMU_INFO", (task, key[title.removesuffix("(us)")], scale * float(value))


def _host_rows(task: int, cells: dict[str, str], strings: Interner) -> Iterator[Row]:
    key, now_ns = strings.numbers, _start_ns(cells) - _HOST_AHEAD_NS
    for depth in range(_FRAMES):
        frame = key[f"model.py({depth}): forward"]
        yield "PYTORCH_API", (now_ns + depth, now_ns + 900 - depth, _FRAME, _THREAD, None, frame, None)
    operator = key[f"aten::{cells['OP Type'].lower()}"]
    yield "PYTORCH_API", (now_ns + 100, now_ns + 800, _OPERATOR, _THREAD, task, operator, task)
    for depth in range(_STACK_DEPTH):
        yield "PYTORCH_CALLCHAINS", (task, key[f"model.py({depth}): forward"], depth)
    yield "CONNECTION_IDS", (task, _CANN_CALLS * task)
    for index in range(_CANN_CALLS):
        start_ns, connection = now_ns + 5000 + 100 * index, _CANN_CALLS * task + index
        yield "CANN_API", (start_ns, start_ns + 90, _NODE_LEVEL, _THREAD, connection, key["launch"])
