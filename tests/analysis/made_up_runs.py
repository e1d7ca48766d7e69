"""Synthetic kernels and runs, from a line of text for each task."""

import numpy as np

from npu_tui.model.application import UNKNOWN, Application, Launches
from npu_tui.model.capture import Capture, DeviceTime, Kernel, Tensor
from npu_tui.model.chips import parse_soc
from npu_tui.model.counters import Counters, SideCounters
from npu_tui.model.intervals import NO_INTERVALS
from npu_tui.model.tensors import data_type


def _tensors(role, text):
    """`8x64` is bf16, `8:int32` has its type, `8x64:int8:FRACTAL_NZ` its format too, and `-` is empty."""
    for written in filter(None, text.split(",")):
        shape, dtype, layout = (*written.split(":"), "", "")[:3]
        yield Tensor(role, shape.strip("-"), data_type(dtype or "bf16").name, layout or "ND")


def task(line, us=1e5, soc="Ascend910B2", cube_us=None, **fields):
    """Such as `Add 8x64,8x64->8x64`. With only a type, it has no shapes."""
    operator, _, spec = line.partition(" ")
    inputs, _, outputs = spec.partition("->")
    if cube_us:
        time_us, share = np.array([us]), {"CUBE": np.array([cube_us / us])}
        side = SideCounters(
            side="cube",
            labels=(),
            time_us=time_us,
            cycles=1800 * time_us,
            share=share,
            traffic={},
            metrics={},
        )
        fields["counters"] = Counters(rows_are="launches", sides=(side,), sections=frozenset())
    return Kernel(
        name=operator,
        operator=operator,
        tensors=(*_tensors("input", inputs), *_tensors("output", outputs)),
        chip=soc and parse_soc(soc),
        durations_us=np.array([us]),
        timing="application profile",
        **fields,
    )


def run_of(lines, us=100, soc="Ascend910B2", streams=0, steps=UNKNOWN):
    numbers = {line: number for number, line in enumerate(dict.fromkeys(lines))}
    count, ticks = len(lines), round(us * 1e6)
    launches = Launches(
        start=np.arange(count) * ticks,
        duration=np.full(count, ticks),
        kernel=np.array([numbers[line] for line in lines]),
        counted=np.ones(count, bool),
        task_class=np.zeros(count, np.uint8),
        device=np.zeros(count, int),
        stream=np.broadcast_to(streams, count),
        step=np.broadcast_to(steps, count),
        layer=np.full(count, UNKNOWN),
        is_backward=np.zeros(count, bool),
        event=np.arange(count),
    )
    return Capture(
        path="synthetic",
        producer="test",
        kernels=tuple(task(line, us, soc) for line in numbers),
        devices=(DeviceTime(0, NO_INTERVALS, NO_INTERVALS),),
        application=Application(launches=launches),
    )
