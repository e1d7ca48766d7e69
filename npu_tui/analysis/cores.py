"""The cores that ran a kernel: how many blocks they had, how many worked, and for how long."""

from collections import Counter

from npu_tui.analysis.occupancy import SideLoad
from npu_tui.model.capture import Kernel
from npu_tui.model.pipes import Side
from npu_tui.model.trace import Core

_SIDE_MARKS: dict[Side, str] = {"cube": "cubecore", "vector": "veccore"}


def side_blocks(kernel: Kernel, side: Side) -> int | None:
    """A profile can give `vector_blocks` for a kernel that is not `mix`, and it then counts nothing."""
    return (kernel.vector_blocks if side == "vector" and kernel.kind == "mix" else None) or kernel.blocks


def calls_by_core(kernel: Kernel) -> Counter[str]:
    """The instructions that each core ran, by a simulator's tables."""
    calls: Counter[str] = Counter()
    for instruction in kernel.instructions:
        calls[instruction.core] += instruction.calls or 0
    return calls


def cores_at_work(kernel: Kernel, load: SideLoad) -> int | None:
    """How many cores ran the working rows of one launch; None where the capture does not tell."""
    if load.rows_are == "launches":
        return None
    times, chip = load.time[load.working], kernel.chip
    if load.source == "trace":
        return len(times)
    # More blocks than cores run in waves.
    if chip and (cores := chip.cores(load.side)):
        return min(len(times), cores)
    if chip and len(times) <= chip.fewest_cores(load.side):
        return len(times)
    task_us = kernel.duration_us if load.unit == "us" else None
    no_room_for_two = task_us and len(times) and 2 * times.min() > task_us
    return len(times) if no_room_for_two else None


def core_span(core: Core) -> int:
    """From the first work on any of its pipes to the last, in ticks; 0 if there is none."""
    worked = [lane.busy for lane in core.pipes.values() if len(lane.busy)]
    return int(max(busy.end[-1] for busy in worked) - min(busy.start[0] for busy in worked)) if worked else 0


def simulated_side(core: str) -> Side | None:
    """By the name that the simulator gives a core. A 310P's has both sides."""
    return next((side for side, mark in _SIDE_MARKS.items() if mark in core), None)
