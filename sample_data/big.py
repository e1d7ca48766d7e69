"""The benchmark's big files. Each is streamed, so its size does not bear on memory."""

import math
import random
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import NamedTuple

from npu_tui.model.chips import parse_soc
from sample_data.board import SAMPLED_GROUPS, busy_intervals, pipe_records
from sample_data.chrome import write_trace
from sample_data.pipeline import Machine
from sample_data.runs import simulate, stream
from sample_data.simulator import merged_records

_SIMULATED_CORES = 8
_RICH_EVENTS_PER_TILE = 29
"""Eleven instructions, and six flags of three events each: begin, end and flow."""
_COMPACT_EVENTS_PER_TILE = 5
"""One interval each on MTE2, VECTOR and MTE3, and two on SCALAR."""
_MOST_TILES_PER_BLOCK = 400


def write_rich(path: Path, events: int) -> None:
    """A merged simulator trace of the single-buffered add, in the whole tiles nearest to `events`."""
    chip = parse_soc("Ascend910B1")
    tiles = max(1, round(events / _RICH_EVENTS_PER_TILE / _SIMULATED_CORES))
    streams = stream("add", chip, 1, [tiles] * _SIMULATED_CORES, Machine())
    write_trace(path, merged_records(streams, int(chip.clock_mhz or 0)), schema_version=2)


def _compact_records(events: int) -> Iterator[str]:
    cores = 2 * SAMPLED_GROUPS
    tiles = max(1, round(events / _COMPACT_EVENTS_PER_TILE / cores))
    # An interval takes several instructions to simulate, so each core runs one block over and over.
    blocks = math.ceil(tiles / _MOST_TILES_PER_BLOCK)
    run = simulate("add", iterations=round(tiles / blocks), cores=cores)
    for core in run.cores:
        intervals = list(busy_intervals(core.events))
        for offset in range(0, blocks * core.cycles, core.cycles):
            shifted = ((pipe, start + offset, end + offset) for pipe, start, end in intervals)
            yield from pipe_records(core.seat, shifted, run.clock_mhz)


def write_compact(path: Path, events: int) -> None:
    """A PipeTrace.json of the single-buffered add, in the whole tiles nearest to `events`."""
    write_trace(path, _compact_records(events))


class _Operator(NamedTuple):
    name: str
    ns_per_token: int
    cube: tuple[float, ...] = ()
    """Shares of the pipes in `_CUBE_PIPES`; empty if it runs on vector cores."""
    vector: tuple[float, ...] = ()


_CUBE_PIPES, _VECTOR_PIPES = ("mac", "scalar", "mte1", "mte2", "fixpipe"), ("vec", "scalar", "mte2", "mte3")
_LAYER = (
    _Operator("RmsNorm", 14, vector=(0.55, 0.2, 0.42, 0.18)),
    _Operator("MatMulV3", 180, cube=(0.86, 0.3, 0.61, 0.78, 0.09)),
    _Operator("Transpose", 22, vector=(0.08, 0.35, 0.71, 0.52)),
    _Operator("BatchMatMul", 60, cube=(0.41, 0.28, 0.37, 0.91, 0.22)),
    _Operator("SoftmaxV2", 45, vector=(0.88, 0.12, 0.31, 0.2)),
    _Operator("Cast", 6, vector=(0.12, 0.24, 0.62, 0.33)),
    _Operator("Gelu", 30, vector=(0.48, 0.06, 0.33, 0.17)),
    _Operator("Add", 9, vector=(0.1, 0.15, 0.84, 0.25)),
)
_FEWEST_TOKENS = 512
_CUBE_CORES, _CLOCK_MHZ = 20, 1800
_EPOCH_NS = 1_767_607_200 * 10**9
_VARIANTS = 16
_OP_SUMMARY_HEADER = ",".join(
    [
        "Device_id,Model ID,Task ID,Stream ID,Op Name,OP Type,OP State,Task Type,Task Start Time(us)",
        "Task Duration(us),Task Wait Time(us),Block Dim,Mix Block Dim,HF32 Eligible",
        "Input Shapes,Input Data Types,Input Formats,Output Shapes,Output Data Types,Output Formats",
        "Context ID,aicore_time(us),aic_total_cycles",
        *(f"aic_{pipe}_time(us),aic_{pipe}_ratio" for pipe in _CUBE_PIPES),
        "aic_icache_miss_rate,aiv_time(us),aiv_total_cycles",
        *(f"aiv_{pipe}_time(us),aiv_{pipe}_ratio" for pipe in _VECTOR_PIPES),
        "aiv_icache_miss_rate,cube_utilization(%)",
    ]
)


def _side_cells(shares: tuple[float, ...], pipes: int, core_us: float, cores: int) -> str:
    if not shares:
        return "0.0,0," + "0.0,0.0," * pipes + "0.0"
    cells = "".join(f"{share * core_us:.3f},{share}," for share in shares)
    return f"{core_us:.3f},{round(core_us * _CLOCK_MHZ * cores)},{cells}0.002"


def _launch(operator: _Operator, tokens: int, variant: int) -> tuple[str, int, str]:
    """A row's text before its start time, its duration in ns, and its text after its wait time."""
    core_ns = operator.ns_per_token * tokens * (1000 + 4 * variant) // 1000
    duration_ns = core_ns + 900
    task_type, cores = ("AI_CORE", _CUBE_CORES) if operator.cube else ("AI_VECTOR_CORE", 2 * _CUBE_CORES)
    shape = f"{tokens},4096"
    tensors = (
        f'"""{shape};4096,4096""",FLOAT16;FLOAT16,ND;ND' if operator.cube else f'"""{shape}""",FLOAT16,ND'
    )
    tail = (
        f'{cores},0,NO,{tensors},"""{shape}""",FLOAT16,ND,N/A',
        _side_cells(operator.cube, len(_CUBE_PIPES), core_ns / 1000, cores),
        _side_cells(operator.vector, len(_VECTOR_PIPES), core_ns / 1000, cores),
        f"{100 * core_ns / duration_ns if operator.cube else 0:.3f}",
    )
    name = operator.name
    return f"aclnn{name}_{name}AiCore_{name},{name},dynamic,{task_type}", duration_ns, ",".join(tail)


def _op_summary_rows(rows: int, kernels: int, seed: int) -> Iterator[str]:
    draw, now_ns, launch = random.Random(seed).random, _EPOCH_NS, cache(_launch)
    for task in range(rows):
        batch, operator = divmod(task % kernels, len(_LAYER))
        head, duration_ns, tail = launch(_LAYER[operator], _FEWEST_TOKENS + batch, int(draw() * _VARIANTS))
        wait_ns = int(draw() * 2000)
        now_ns += wait_ns
        times = f"{now_ns // 1000}.{now_ns % 1000:03}\t,{duration_ns / 1000:.3f},{wait_ns / 1000:.3f}"
        yield f"0,4294967295,{task % 65536},2,{head},{times},{tail}\n"
        now_ns += duration_ns


def write_op_summary(path: Path, rows: int, kernels: int = 256, seed: int = 0) -> None:
    """An application's profile: a layer of eight operators, run at as many batch sizes as give `kernels`.

    Its counters are fixed shares, not the pipe model's.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w", encoding="ascii") as file:
        file.write(_OP_SUMMARY_HEADER + "\n")
        file.writelines(_op_summary_rows(rows, kernels, seed))
