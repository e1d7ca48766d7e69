"""One small training step, written as torch_npu's text export and as its database. Times are in us."""

import json
import sqlite3
from contextlib import closing
from typing import NamedTuple

from tests.readers.opening import write
from tests.readers.profiles import EPOCH_US, task_row, task_table
from tests.readers.traces import event, process, thread

STEP = 7
STACK = ("/env/site-packages/torch/nn/modules/linear.py(114): forward", "/job/train.py(88): step")


class Task(NamedTuple):
    name: str
    operator: str
    called: int
    launched: int
    start: int
    duration: int


TASKS = (
    Task("MatMul", "aten::linear", 10, 20, 30, 20),
    Task("Relu", "aten::relu", 55, 65, 70, 10),  # Asked for after the device fell idle at 50.
    Task("Mul", "npu::scale", 70, 85, 90, 10),  # Launched after it fell idle at 80.
    Task("hcom_allReduce__170_1_1", "c10d::allreduce_", 80, 95, 105, 100),  # Already queued at 100.
)
PARTS = ((0, "Notify_Wait", 105, 70), (1, "Notify_Wait", 105, 60), (1, "Memcpy", 165, 30))
"""Plane, name, start and duration: 60 of waiting, and 30 of transfer."""
FRAMES = (("train.py(80): step", 1, 200), ("nn.Module: Net_0", 5, 60), ("nn.Module: Linear_0", 8, 10))
_PYTHON, _CANN, _DEVICE, _HCCL = range(1, 5)


def _ns(us):
    return (EPOCH_US + us) * 1000 + 1


def _ts(us):
    return f"{EPOCH_US + us}.001"


def _is_collective(task):
    return task.name.startswith("hcom_")


def trace_events(flows=("async_npu", "HostToDevice")):
    names = {_PYTHON: "Python", _CANN: "CANN", _DEVICE: "Ascend Hardware", _HCCL: "HCCL"}
    events = [process(pid, name) for pid, name in names.items()]
    events += [
        thread(_HCCL, tid, name) for tid, name in enumerate(("Group 0 Communication", "Plane 0", "Plane 1"))
    ]
    events += [event(_PYTHON, 1, name, _ts(at), length, cat="python_function") for name, at, length in FRAMES]
    events += [event(_HCCL, plane + 1, name, _ts(at), length) for plane, name, at, length in PARTS]
    events.append(event(_PYTHON, 1, f"ProfilerStep#{STEP}", _ts(0), 100, cat="cpu_op"))
    for index, task in enumerate(TASKS):
        stack = {"Call stack": ";\r\n".join(STACK)} if index == 0 else {}
        place = (_HCCL, 0) if _is_collective(task) else (_DEVICE, 2)
        kind = {} if _is_collective(task) else {"Task Type": "AI_VECTOR_CORE"}
        events += [
            event(_PYTHON, 1, task.operator, _ts(task.called - 1), 4, cat="cpu_op", args=stack),
            event(_PYTHON, 1, f"aclnn{task.name}", _ts(task.called), 1, cat="cpu_op"),
            event(_CANN, 9, "Node@launch", _ts(task.launched - 2), 2, args={"connection_id": index}),
            event(*place, task.name, _ts(task.start), task.duration, args=kind | {"connection_id": index}),
        ]
        sources = {"async_npu": (_PYTHON, 1, task.called), "HostToDevice": (_CANN, 9, task.launched - 2)}
        for category in flows:
            pid, tid, at = sources[category]
            key = {"cat": category, "id": _ns(task.start) if pid == _PYTHON else str(2**80 + index)}
            events += [
                event(pid, tid, "flow", _ts(at), 0, "s", **key),
                event(*place, "flow", _ts(task.start), 0, "f", **key),
            ]
    return events


def write_text(root, events=None):
    counters = {"aiv_time(us)": 9.0, "aiv_total_cycles": 129_600, "aiv_mte2_time(us)": 4.5}
    rows = [
        task_row(
            task.name, task.start + 0.001, task.duration, "HCCL", **{"Stream ID": "N/A", "Block Dim": "N/A"}
        )
        if _is_collective(task)
        else task_row(
            task.name, task.start + 0.001, task.duration, **counters, **{"Input Shapes": '"""8,64"""'}
        )
        for task in TASKS
    ]
    write(root / "ASCEND_PROFILER_OUTPUT/kernel_details.csv", task_table(rows))
    write(
        root / "ASCEND_PROFILER_OUTPUT/trace_view.json",
        json.dumps(trace_events() if events is None else events),
    )
    write(root / "profiler_info_3.json", '{"rank_id": "3"}')
    return root


def write_tables(path, tables, journal="delete"):
    """Each table is a list of dictionaries."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with closing(sqlite3.connect(path)) as database:
        database.execute(f"PRAGMA journal_mode = {journal}")
        for name, rows in tables.items():
            database.execute(f"CREATE TABLE {name} ({', '.join(rows[0])})")
            marks = ", ".join("?" * len(rows[0]))
            database.executemany(f"INSERT INTO {name} VALUES ({marks})", [list(row.values()) for row in rows])
        database.commit()
    return path


def database_tables(blocks="blockNum"):
    strings, tables = {}, {}

    def key(text):
        return strings.setdefault(text, len(strings))

    def add(table, span=None, **row):
        times = {"startNs": _ns(span[0]), "endNs": _ns(sum(span))} if span else {}
        tables.setdefault(table, []).append(times | row)

    def framework(name, span, kind, connection=None, chain=None):
        add(
            "PYTORCH_API",
            span,
            name=key(name),
            type=kind,
            globalTid=1,
            connectionId=connection,
            callchainId=chain,
        )

    def device(span, task_id, kind, stream):
        add(
            "TASK",
            span,
            deviceId=0,
            streamId=stream,
            globalTaskId=task_id,
            connectionId=task_id,
            taskType=key(kind),
        )

    for index, task in enumerate(TASKS):
        span = task.start, task.duration
        framework(task.operator, (task.called - 1, 4), 50001, chain=index)
        framework(f"aclnn{task.name}", (task.called, 1), 50001, connection=50 + index)
        add("CONNECTION_IDS", id=50 + index, connectionId=index)
        add(
            "CANN_API",
            (task.launched - 2, 2),
            name=key("launch"),
            type=10000,
            globalTid=9,
            connectionId=index,
        )
        if _is_collective(task):
            add(
                "COMMUNICATION_OP",
                span,
                opName=key(task.name),
                opType=key("Op"),
                groupName=5,
                connectionId=index,
            )
            device(span, index, "AI_CORE", 4)
            continue
        device(span, index, "KERNEL_AIVEC", 2)
        described = {"name": task.name, "opType": "Op", "taskType": "AI_VECTOR_CORE", "inputShapes": '"8,64"'}
        add(
            "COMPUTE_TASK_INFO",
            globalTaskId=index,
            **{blocks: 8},
            **{name: key(text) for name, text in described.items()},
        )
        counters = {
            "aiv_total_time": 9000.0,
            "aiv_total_cycles": 129_600,
            "aiv_mte2_time": 4500.0,
            "aiv_mac_ratio": 0,
        }
        tables.setdefault("TASK_PMU_INFO", []).extend(
            {"globalTaskId": index, "name": key(name), "value": value} for name, value in counters.items()
        )
    for task_id, (plane, name, *span) in enumerate(PARTS, 100):
        device(span, task_id, "SDMA" if name == "Memcpy" else "Notify Wait", 4)
        add("COMMUNICATION_TASK_INFO", globalTaskId=task_id, taskType=key(name), planeId=plane, groupName=5)
    for name, *span in FRAMES:
        framework(name, span, 50003)
    for depth, frame in reversed(list(enumerate(STACK))):
        add("PYTORCH_CALLCHAINS", id=0, stack=key(frame), stackDepth=depth)
    add("STEP_TIME", (0, 100), id=STEP)
    add("RANK_DEVICE_MAP", rankId=3, deviceId=0)
    return tables | {"STRING_IDS": [{"id": number, "value": text} for text, number in strings.items()]}


def write_database(root, **options):
    write_tables(root / "ASCEND_PROFILER_OUTPUT/ascend_pytorch_profiler.db", database_tables(**options))
    return root
