"""Finds calls that have a flag from the scalar unit before them and one back after them, and their price."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from msgspec import Struct

from npu_tui.analysis.cores import core_span, simulated_side
from npu_tui.model.capture import Kernel
from npu_tui.model.pipes import Side
from npu_tui.model.tables import Instruction
from npu_tui.model.text import printable
from npu_tui.model.trace import Core, Flag, Kind, Lane, Trace, Unit

FlagReader = Callable[[Instruction], Flag | None]
_MASKS = "MOVEMASK"
"""The API sets the mask around a call, as often as the call itself."""


class RoundTrips(Struct, frozen=True, kw_only=True):
    """Around the calls of one opcode on one core."""

    core: str
    side: Side | None
    opcode: str
    calls: int
    wait: float
    """How long the scalar unit waits for the flags that come back. The calls run meanwhile."""
    unit: Unit
    core_time: float
    """From tables, only the least that it can be."""


class _Total(NamedTuple):
    """All calls at one address."""

    opcode: str
    pipe: str
    kind: Kind
    flag: Flag | None
    calls: int
    time: float


def _by_opcode(totals: Sequence[_Total]) -> dict[str, tuple[int, float]]:
    """The calls and the wait. The rows of one loop are told by their equal counts of calls."""
    outward: Counter[tuple[str | None, int]] = Counter()
    waits: dict[tuple[str | None, int], list[float]] = defaultdict(list)
    work: dict[tuple[str | None, int], list[_Total]] = defaultdict(list)
    for total in totals:
        flag = total.flag
        if total.kind == Kind.WORK and total.opcode.upper() != _MASKS:
            work[total.pipe, total.calls].append(total)
        elif flag and total.kind == Kind.SYNC and flag.source == "SCALAR":
            outward[flag.target, total.calls] += 1
        elif flag and total.kind == Kind.WAIT and flag.target == "SCALAR":
            waits[flag.source, total.calls].append(total.time)
    found: dict[str, tuple[int, float]] = {}
    for loop, times in waits.items():
        if not work[loop] or not outward[loop]:
            continue
        opcode = max(work[loop], key=lambda total: total.time).opcode
        trips = min(len(times), outward[loop], sum(total.opcode == opcode for total in work[loop]))
        calls, wait = found.get(opcode, (0, 0.0))
        found[opcode] = calls + trips * loop[1], wait + sum(times) * trips / len(times)
    return found


def _round_trips(core: str, totals: Sequence[_Total], unit: Unit, core_time: float) -> Iterator[RoundTrips]:
    for opcode, (calls, wait) in _by_opcode(totals).items():
        yield RoundTrips(
            core=core,
            side=simulated_side(core),
            opcode=printable(opcode),
            calls=calls,
            wait=wait,
            unit=unit,
            core_time=core_time,
        )


def _from_table(core: str, rows: Sequence[Instruction], flag_of: FlagReader) -> Iterator[RoundTrips]:
    if not any(row.kind == Kind.WAIT and row.pipe == "SCALAR" for row in rows):
        return
    unit: Unit = "us" if any(row.time_us for row in rows) else "cycles"
    totals = []
    for row in rows:
        flag = None if row.kind == Kind.WORK else flag_of(row)
        time = row.time_us if unit == "us" else row.cycles
        totals.append(_Total(row.opcode, row.pipe, row.kind, flag, row.calls or 0, time or 0))
    yield from _round_trips(core, totals, unit, max(total.time for total in totals))


def _lane_totals(trace: Trace, lane: Lane) -> Iterator[_Total]:
    events, rows = trace.events, slice(lane.first, lane.stop)
    start, end = events.start[rows], events.end[rows]
    waits = events.kind[rows] == Kind.WAIT.value
    if len(lane.busy) and (end[waits] - start[waits] <= 2 * trace.cycle).all():
        # Only the cycle of its release is recorded, so a wait began when the lane's last work ended.
        last_work = np.maximum(lane.busy.start.searchsorted(start, "right") - 1, 0)
        start = np.where(waits, np.minimum(start, lane.busy.end[last_work]), start)
    address = events.pc[rows].astype(np.int64) * len(trace.names) + events.name[rows]
    _, examples, group, calls = np.unique(address, return_index=True, return_inverse=True, return_counts=True)
    times = np.bincount(group, end - start)
    for event, count, time in zip(
        (examples + lane.first).tolist(), calls.tolist(), times.tolist(), strict=True
    ):
        kind = Kind(events.kind[event])
        if kind != Kind.WORK:
            yield _Total(
                trace.name_of(event), lane.name, kind, trace.flag_of(event), count, trace.in_unit(time)
            )
        elif lane.name != "SCALAR":
            yield _Total(trace.name_of(event), lane.name, kind, None, count, trace.in_unit(time))


def _from_core(trace: Trace, core: Core, pipes: set[str | None]) -> Iterator[RoundTrips]:
    totals: list[_Total] = []
    for lane in core.pipes.values():
        if lane.name == "SCALAR" or lane.name in pipes:
            totals += _lane_totals(trace, lane)
    return _round_trips(core.name, totals, trace.unit, trace.in_unit(core_span(core)))


def pipes_with_round_trips(trace: Trace) -> set[str | None]:
    """Those that both wait for the scalar unit and signal it."""
    flags = trace.dependencies.flags
    signalled = {flag.target for flag in flags if flag.source == "SCALAR"}
    return signalled & {flag.source for flag in flags if flag.target == "SCALAR"}


def trace_round_trips(trace: Trace) -> list[RoundTrips]:
    pipes = pipes_with_round_trips(trace)
    found: list[RoundTrips] = []
    for core in trace.cores:
        found += _from_core(trace, core, pipes)
    return found


def table_round_trips(kernel: Kernel, flag_of: FlagReader) -> list[RoundTrips]:
    """Of the cores whose flags are in no trace."""
    has_flags = kernel.trace is not None and bool(kernel.trace.dependencies)
    by_core: dict[str, list[Instruction]] = defaultdict(list)
    for row in kernel.instructions:
        if not has_flags or row.core in kernel.untraced_cores:
            by_core[row.core].append(row)
    found: list[RoundTrips] = []
    for core, rows in by_core.items():
        found += _from_table(core, rows, flag_of)
    return found
