"""Two steps of a small model on two ranks, as torch_npu's profiler writes them.

Its faults are known. `softmax_custom` has one buffer, so its pipes take turns. Rank 1 gets longer samples,
so rank 0 waits in the all-reduce. Each step starts with the device idle while Python loads data.
"""

import csv
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from sample_data.chrome import compact

_TOKENS = (2048, 3072)
"""By rank."""
_STEPS = (10, 11)
_LAYERS = 4
_WIDTH = 2048
_CLOCK_MHZ, _CUBE_CORES = 1800, 24
_EPOCH_US = 1_767_600_000_000_000
_LOADING_US, _CALL_US, _LAUNCH_US, _TASK_GAP_US, _TRANSFER_US = 420, 14, 5, 2, 160
_PYTHON, _CANN, _HARDWARE, _HCCL = 100, 200, 300, 400
_STREAM = 2
_PIPES = {"aic": ("mac", "scalar", "mte1", "mte2", "fixpipe"), "aiv": ("vec", "scalar", "mte2", "mte3")}
_SIDES = {"AI_CORE": ("aic", "aicore", _CUBE_CORES), "AI_VECTOR_CORE": ("aiv", "aiv", 2 * _CUBE_CORES)}


class _Operator(NamedTuple):
    name: str
    type: str
    caller: str
    module: str
    line: int
    duration_us: int
    inputs: str
    output: str
    busy: tuple[float, ...] = (0.2, 0.3, 0.3, 0.1)
    """The share of each of its side's pipes."""
    core: str = "AI_VECTOR_CORE"
    dtypes: tuple[str, str] = ("FLOAT16", "FLOAT16")


class _Task(NamedTuple):
    operator: _Operator
    step: int
    called_us: int
    start_us: int
    duration_us: int


def _operators(tokens: int) -> Iterator[_Operator]:
    rows, scores, scale = f"{tokens},{_WIDTH}", f"{tokens},{4 * _WIDTH}", tokens // 512
    for _ in range(_LAYERS):
        yield _Operator(
            "aclnnMatmul_MatMulV3Common_MatMulV3", "MatMulV3", "aten::linear", "Linear_0", 31, 56 * scale,
            f"{rows};{4 * _WIDTH},{_WIDTH}", scores, (0.92, 0.2, 0.55, 0.7, 0.2), "AI_CORE",
        )  # fmt: skip
        yield _Operator(
            "aclnnCast_CastAiCore_Cast", "Cast", "aten::to", "Attention_0", 32, 17 * scale,
            scores, scores, (0.2, 0.05, 0.5, 0.92), dtypes=("FLOAT16", "FLOAT"),
        )  # fmt: skip
        yield _Operator(
            "softmax_custom", "SoftmaxCustom", "custom::softmax", "Attention_0", 33, 104 * scale,
            scores, scores, (0.42, 0.04, 0.3, 0.24), dtypes=("FLOAT", "FLOAT16"),
        )  # fmt: skip
        yield _Operator(
            "aclnnMatmul_MatMulV3Common_MatMulV3", "MatMulV3", "aten::linear", "Linear_1", 34, 60 * scale,
            f"{scores};{_WIDTH},{4 * _WIDTH}", rows, (0.86, 0.2, 0.55, 0.74, 0.1), "AI_CORE",
        )  # fmt: skip
        for name in ("Sigmoid", "Mul", "Add"):
            gate = f"{tokens},8"
            inputs = gate if name == "Sigmoid" else f"{gate};{gate}"
            yield _Operator(
                f"aclnn{name}_{name}AiCore_{name}",
                name,
                f"aten::{name.lower()}",
                "Gate_0",
                48,
                6,
                inputs,
                gate,
            )
    yield _Operator(
        "aclnnArgsort_SortAiCpu_Sort", "Sort", "aten::argsort", "Head_0", 60, 18 * scale,
        str(tokens), str(tokens), (), "AI_CPU", ("INT64", "INT64"),
    )  # fmt: skip


def _schedule() -> list[list[_Task]]:
    """Each rank's tasks. The all-reduce ends on both when the later has sent its part."""
    ranks: list[list[_Task]] = [[] for _ in _TOKENS]
    step_start_us = 0
    for step in _STEPS:
        arrivals = []
        for tasks, tokens in zip(ranks, _TOKENS, strict=True):
            called_us, free_us = step_start_us + _LOADING_US, 0
            for operator in _operators(tokens):
                start_us = max(free_us, called_us + _CALL_US) + _TASK_GAP_US
                tasks.append(_Task(operator, step, called_us, start_us, operator.duration_us))
                called_us, free_us = called_us + _CALL_US, start_us + operator.duration_us
            arrivals.append((called_us, free_us + _TASK_GAP_US))
        step_start_us = max(start_us for _, start_us in arrivals) + _TRANSFER_US
        name = f"hcom_allReduce__101_{step}_1"
        reduce = _Operator(
            name, "hcom_allReduce_", "c10d::allreduce_", "", 75, 0, "", "", (), "COMMUNICATION"
        )
        for tasks, (called_us, start_us) in zip(ranks, arrivals, strict=True):
            tasks.append(_Task(reduce, step, called_us, start_us, step_start_us - start_us))
    return ranks


def _row(rank: int, number: int, task: _Task) -> dict[str, object]:
    operator, inputs = task.operator, task.operator.inputs.count(";") + 1
    row: dict[str, object] = {
        "Step Id": task.step,
        "Device_id": rank,
        "Task ID": number,
        "Stream ID": "N/A" if operator.core == "COMMUNICATION" else _STREAM,
        "Name": operator.name,
        "Type": operator.type,
        "Accelerator Core": operator.core,
        "Start Time(us)": f"{_EPOCH_US + task.start_us}.000",
        "Duration(us)": task.duration_us,
        "Block Dim": _SIDES[operator.core][2] if operator.core in _SIDES else 0,
    }
    if operator.inputs:
        row |= {
            "Input Shapes": f'"{operator.inputs}"',
            "Input Data Types": ";".join([operator.dtypes[0]] * inputs),
            "Input Formats": ";".join(["ND"] * inputs),
            "Output Shapes": f'"{operator.output}"',
            "Output Data Types": operator.dtypes[1],
            "Output Formats": "ND",
        }
    return row | _counters(task) if operator.core in _SIDES else row


def _counters(task: _Task) -> dict[str, object]:
    columns: dict[str, object] = {}
    for core, (side, time_name, cores) in _SIDES.items():
        works = core == task.operator.core
        time_us = task.duration_us - 1.5 if works else 0
        columns[f"{time_name}_time(us)"] = time_us
        columns[f"{side}_total_cycles"] = round(time_us * _CLOCK_MHZ * cores)
        for place, pipe in enumerate(_PIPES[side]):
            share = task.operator.busy[place] if works else 0
            columns[f"{side}_{pipe}_time(us)"] = round(time_us * share, 3)
            columns[f"{side}_{pipe}_ratio"] = share
    return columns


def _at(pid: int, tid: int, time_us: int) -> dict[str, object]:
    return {"pid": pid, "tid": tid, "ts": f"{_EPOCH_US + time_us}.000"}


def _span(name: str, where: dict[str, object], length_us: int, **more: object) -> dict[str, object]:
    return {"ph": "X", "name": name, **where, "dur": length_us, **more}


def _task_events(number: int, task: _Task) -> Iterator[dict[str, object]]:
    operator, called_us = task.operator, task.called_us
    if operator.core == "COMMUNICATION":
        on_device, wait_us = _at(_HCCL, 0, task.start_us), task.duration_us - _TRANSFER_US
        yield _span("Notify_Wait", _at(_HCCL, 1, task.start_us), wait_us)
        yield _span("Reduce_Inline", _at(_HCCL, 1, task.start_us + wait_us), _TRANSFER_US)
        yield _span(operator.name, on_device, task.duration_us)
    else:
        on_device = _at(_HARDWARE, _STREAM, task.start_us)
        yield _span(
            f"nn.Module: {operator.module}",
            _at(_PYTHON, 1, called_us - 2),
            _CALL_US - 1,
            cat="python_function",
        )
        yield _span(operator.name, on_device, task.duration_us, args={"Task Type": operator.core})
    stack = {"Call stack": f"model.py({operator.line}): forward;\r\ntrain.py(90): main"}
    yield _span(operator.caller, _at(_PYTHON, 1, called_us - 1), _CALL_US - 3, cat="cpu_op", args=stack)
    launch = _at(_CANN, 2, called_us + _CALL_US - _LAUNCH_US)
    yield _span("Node@launch", launch, _LAUNCH_US, args={"item_id": operator.name})
    for category, source in (("async_npu", _at(_PYTHON, 1, called_us)), ("HostToDevice", launch)):
        yield {"ph": "s", "name": category, "cat": category, "id": number, **source}
        yield {"ph": "f", "name": category, "cat": category, "id": number, "bp": "e", **on_device}


def _events(tasks: list[_Task]) -> Iterator[dict[str, object]]:
    processes = {_PYTHON: "Python", _CANN: "CANN", _HARDWARE: "Ascend Hardware", _HCCL: "HCCL"}
    threads = {
        (_PYTHON, 1): "Thread 1",
        (_CANN, 2): "Thread 2",
        (_HARDWARE, _STREAM): f"Stream {_STREAM}",
        (_HCCL, 0): "Group 0 Communication",
        (_HCCL, 1): "Plane 0",
    }
    for pid, name in processes.items():
        yield {"ph": "M", "name": "process_name", "pid": pid, "tid": 0, "args": {"name": name}}
    for (pid, tid), name in threads.items():
        yield {"ph": "M", "name": "thread_name", "pid": pid, "tid": tid, "args": {"name": name}}
    for step in _STEPS:
        first, *_, last = (task for task in tasks if task.step == step)
        start_us, end_us, synced_us = (
            first.called_us - _LOADING_US,
            last.start_us + last.duration_us,
            last.called_us + _CALL_US,
        )
        yield _span(f"ProfilerStep#{step}", _at(_PYTHON, 1, start_us), end_us - start_us, cat="cpu_op")
        yield _span("enumerate(DataLoader)", _at(_PYTHON, 1, start_us + 1), _LOADING_US - 5, cat="cpu_op")
        yield _span("aten::item", _at(_PYTHON, 1, synced_us), end_us - synced_us, cat="cpu_op")
    for number, task in enumerate(tasks):
        yield from _task_events(number, task)


def write_rank(root: Path, rank: int) -> None:
    tasks, output = _schedule()[rank], root / "ASCEND_PROFILER_OUTPUT"
    output.mkdir(parents=True, exist_ok=True)
    (root / f"profiler_info_{rank}.json").write_bytes(compact({"rank_id": rank}).encode() + b"\n")
    (output / "trace_view.json").write_bytes(compact(list(_events(tasks))).encode() + b"\n")
    rows = [_row(rank, number, task) for number, task in enumerate(tasks)]
    with (output / "kernel_details.csv").open("w", newline="", encoding="ascii") as file:
        table = csv.DictWriter(file, list(rows[0]), restval="N/A", lineterminator="\n")
        table.writeheader()
        table.writerows(rows)
