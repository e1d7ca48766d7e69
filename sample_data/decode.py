"""A server's steps, as vllm-ascend profiles them: with shapes, and with no step markers or host trace.

Its faults are known. The host prepares each step while the device idles, the 16-bit weights stream
from memory, and SwiGLU is written by hand. One prefill comes first, and then decode steps of about 30 ms.
"""

import csv
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

LAYERS, HIDDEN, FFN, VOCABULARY = 8, 8192, 49152, 152064
PREFILL_TOKENS, DECODE_TOKENS, DECODE_STEPS = 64, 8, 6
_HEADS, _KV_HEADS, _HEAD_SIZE = 64, 8, 128
_CLOCK_MHZ, _CUBE_CORES = 1800, 24
_EPOCH_US = 1_767_600_000_000_000
_WEIGHT_BYTES_PER_US, _VECTOR_BYTES_PER_US, _OPERATIONS_PER_US = 1.2e6, 0.5e6, 280e6
_PREPARING_US, _TASK_GAP_US, _LAUNCH_US = 2200, 1, 4


class Task(NamedTuple):
    type: str
    duration_us: float
    inputs: str
    output: str
    core: str = "AI_VECTOR_CORE"
    gap_us: float = _TASK_GAP_US
    """Before it."""
    dtype: str = "DT_BF16"


def _matmul(tokens: int, k: int, n: int) -> Task:
    duration_us = _LAUNCH_US + max(2 * k * n / _WEIGHT_BYTES_PER_US, 2 * tokens * k * n / _OPERATIONS_PER_US)
    return Task("MatMulV2", duration_us, f"{tokens},{k};{n},{k}", f"{tokens},{n}", "AI_CORE")


def _vector(operator: str, tokens: int, width: int, inputs: int = 1) -> Task:
    duration_us = _LAUNCH_US + 2 * (inputs + 1) * tokens * width / _VECTOR_BYTES_PER_US
    return Task(operator, duration_us, ";".join([f"{tokens},{width}"] * inputs), f"{tokens},{width}")


def layer_tasks(tokens: int) -> Iterator[Task]:
    query, cache = f"{tokens},{_HEADS},{_HEAD_SIZE}", f"512,128,{_KV_HEADS * _HEAD_SIZE}"
    block_table = ";" * 12 + f"{min(tokens, DECODE_TOKENS)},64"
    yield _vector("AddRmsNorm", tokens, HIDDEN, inputs=2)
    yield _matmul(tokens, HIDDEN, (_HEADS + 2 * _KV_HEADS) * _HEAD_SIZE)
    yield _vector("ApplyRotaryPosEmb", tokens, HIDDEN)
    yield Task("FusedInferAttentionScore", 140, f"{query};{cache};{cache}{block_table}", query, "MIX_AIC")
    yield _matmul(tokens, HIDDEN, HIDDEN)
    yield _vector("AddRmsNorm", tokens, HIDDEN, inputs=2)
    yield _matmul(tokens, HIDDEN, 2 * FFN)
    yield _vector("Swish", tokens, FFN)
    yield _vector("Mul", tokens, FFN, inputs=2)
    yield _matmul(tokens, FFN, HIDDEN)


def step_tasks(tokens: int, layers: int = LAYERS) -> Iterator[Task]:
    sequences = min(tokens, DECODE_TOKENS)
    for operator in ("Fill", "Sub", "Cast", "Add"):
        yield Task(operator, 2, str(tokens), str(tokens), gap_us=_PREPARING_US, dtype="INT32")
    yield Task("GatherV2", 6, f"{VOCABULARY},{HIDDEN};{tokens}", f"{tokens},{HIDDEN}")
    for _ in range(layers):
        yield from layer_tasks(tokens)
    yield _vector("AddRmsNorm", tokens, HIDDEN, inputs=2)
    yield _matmul(sequences, HIDDEN, VOCABULARY)
    yield Task("ArgMaxV2", 20, f"{sequences},{VOCABULARY}", str(sequences))


def _row(task: Task, start_us: float) -> dict[str, object]:
    on_cube, duration_us = task.core != "AI_VECTOR_CORE", round(task.duration_us, 1)
    inputs = task.inputs.count(";") + 1
    return {
        "Stream ID": 2,
        "Name": f"aclnn{task.type.removesuffix('V2')}_{task.type}_{task.type}",
        "Type": task.type,
        "Accelerator Core": task.core,
        "Start Time(us)": f"{_EPOCH_US + round(start_us)}.000",
        "Duration(us)": duration_us,
        "Block Dim": _CUBE_CORES if on_cube else 2 * _CUBE_CORES,
        "Input Shapes": f'"{task.inputs}"',
        "Input Data Types": ";".join([task.dtype] * inputs),
        "Input Formats": ";".join(["ND"] * inputs),
        "Output Shapes": f'"{task.output}"',
        "Output Data Types": task.dtype,
        **_counters(duration_us, on_cube=on_cube),
    }


def _counters(duration_us: float, *, on_cube: bool) -> dict[str, object]:
    time_us = duration_us - 1.5
    cube_us, vector_us = (time_us, 0) if on_cube else (0, time_us)
    return {
        "aicore_time(us)": round(cube_us, 1),
        "aic_total_cycles": round(cube_us * _CLOCK_MHZ * _CUBE_CORES),
        "aic_mac_ratio": 0.25 * on_cube,
        "aic_scalar_ratio": 0.2 * on_cube,
        "aic_mte2_ratio": 0.93 * on_cube,
        "aiv_time(us)": round(vector_us, 1),
        "aiv_total_cycles": round(vector_us * _CLOCK_MHZ * 2 * _CUBE_CORES),
        "aiv_vec_ratio": 0.3 * (not on_cube),
        "aiv_mte2_ratio": 0.6 * (not on_cube),
        "cube_utilization(%)": round(100 * cube_us / duration_us, 1),
    }


def _rows(tasks: Iterable[Task]) -> Iterator[dict[str, object]]:
    time_us = 0
    for task in tasks:
        yield _row(task, time_us + task.gap_us)
        time_us += round(task.gap_us + task.duration_us)


def write_tasks(root: Path, tasks: Iterable[Task]) -> None:
    rows = _rows(tasks)
    first = next(rows)
    root.mkdir(parents=True, exist_ok=True)
    with (root / "kernel_details.csv").open("w", newline="", encoding="ascii") as file:
        table = csv.DictWriter(file, list(first), lineterminator="\n")
        table.writeheader()
        table.writerow(first)
        table.writerows(rows)


def write_decode(root: Path) -> None:
    write_tasks(root, [*step_tasks(PREFILL_TOKENS), *list(step_tasks(DECODE_TOKENS)) * DECODE_STEPS])
