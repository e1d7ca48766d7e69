"""Time by source line and by instruction, with the frames of vendor headers folded into the user's line."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from typing import Any, Literal

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from npu_tui.analysis.cores import core_span
from npu_tui.model.capture import Kernel
from npu_tui.model.intervals import Ticks
from npu_tui.model.language import tr
from npu_tui.model.pipes import PIPES, Side
from npu_tui.model.progress import UNWATCHED, Monitor
from npu_tui.model.regex import Regex
from npu_tui.model.tables import Instruction, LineTotal
from npu_tui.model.text import natural_key, printable
from npu_tui.model.trace import Indexes, Kind, Trace, Unit

_VENDOR_PATH = Regex(
    r"(^|/)(ascend-toolkit|tikcpp|tikcfw|(ccec|bisheng)_compiler|cann-\d[^/]*|(aarch64|x86_64|arm64)-linux)/"
    r"|/Ascend/(cann|latest|nnae|nnrt|toolkit)/|^/usr/(include|lib)/"
)
_PLACEHOLDER = Regex(r"(^|/)(internal|<unknown>|\?\?):[0-9]+(:[0-9]+)?$|:0(:[0-9]+)?$")
"""What a compiler writes for code that is of no line, such as Triton's `internal:0`."""
_FRAME = Regex(r"(.*?):([0-9]{1,9})(?::[0-9]+)?")
_TableTime = Callable[[Sequence[Instruction | LineTotal]], float | None]


def split_frame(frame: str) -> tuple[str, int | None]:
    """The path and the line of `file:line`."""
    if match := _FRAME.fullmatch(frame):
        return match[1], int(match[2])
    return frame, None


class LineRow(Struct, frozen=True, kw_only=True):
    """Times are in the profile's unit, and are summed over its cores."""

    frame: str
    """`file:line`, as `user_frame` gives it."""
    busy: float | None
    """How long at least one instruction of this line was at work."""
    wait: float | None
    """How long at least one was blocked on a flag; None where that is not recorded."""
    calls: int | None
    """Instructions executed."""
    pipes: tuple[str, ...]
    codes: tuple[int, ...]
    """The stacks in `Trace.codes` that belong to this line."""
    text: str | None = None

    @property
    def path(self) -> str:
        return split_frame(self.frame)[0]

    @property
    def line(self) -> int | None:
        return split_frame(self.frame)[1]


class InstructionRow(Struct, frozen=True, kw_only=True):
    address: str
    opcode: str
    pipe: str
    calls: int | None
    busy: float | None
    wait: float | None
    frame: str
    pc: int | None = None
    """Its index in `Trace.pcs`, if the row comes from the trace."""


class SourceProfile(Struct, frozen=True, kw_only=True):
    """Rows are sorted by falling busy time. Lines run at the same time, so their times do not add up."""

    source: Literal["trace", "tables"]
    unit: Unit
    cores: tuple[str, ...]
    """Those that the times are summed over."""
    span: float | None
    """The sum of those cores' own times, of which a row's time is a share; None from tables."""
    lines: tuple[LineRow, ...]
    instructions: tuple[InstructionRow, ...]


def _is_users(frame: str) -> bool:
    """Whether a `file:line` is a real one, outside the installed toolkit."""
    return not (_VENDOR_PATH.search(frame) or _PLACEHOLDER.search(frame))


def user_frame(code: str) -> str:
    """The innermost frame of a stack that is not in a vendor header; the outermost if they all are."""
    frames = [
        frame for line in code.splitlines() if (frame := line.strip()) and not _PLACEHOLDER.search(frame)
    ]
    return next(filter(_is_users, frames), frames[-1] if frames else "")


def union_by_group(group: Indexes, start: Ticks, end: Ticks, groups: int) -> NDArray[np.float64]:
    """For each group, the length of the union of its intervals."""
    totals = np.zeros(groups)
    if not len(group):
        return totals
    # Each group gets a stretch of its own on one axis, so that two plain sorts do for all of them.
    origin = int(start.min())
    stretch = int(end.max()) - origin + 1
    batch = max(1, 2**62 // stretch)
    for first in range(0, groups, batch):
        chosen = (group >= first) & (group < first + batch) if batch < groups else slice(None)
        offset = (group[chosen] - first).astype(np.int64) * stretch - origin
        starts, ends = np.sort(start[chosen] + offset), np.sort(end[chosen] + offset)
        np.maximum(starts[1:], ends[:-1], out=starts[1:])
        totals += np.bincount(ends // stretch + first, ends - starts, groups)
    return totals


class _Tally:
    """Calls, busy time and waiting time by group of events, summed over cores."""

    def __init__(self, groups: int) -> None:
        self.calls = np.zeros(groups, np.int64)
        self.time = {kind: np.zeros(groups) for kind in (Kind.WORK, Kind.WAIT)}
        self.example = np.zeros(groups, np.int64)

    def add(self, trace: Trace, rows: slice, group: Indexes) -> None:
        """Group 0 holds the events that belong to none."""
        events, groups = trace.events, len(self.calls)
        kinds = events.kind[rows]
        counted = (group > 0) & (kinds != Kind.MARK.value)
        self.calls += np.bincount(group[counted], minlength=groups)
        self.example[group[counted]] = np.flatnonzero(counted) + rows.start
        for kind, totals in self.time.items():
            chosen = counted & (kinds == kind.value)
            totals += union_by_group(
                group[chosen], events.start[rows][chosen], events.end[rows][chosen], groups
            )

    def figures(self, trace: Trace, group: int, waits_known: bool) -> dict[str, Any]:
        busy, wait = (trace.in_unit(float(totals[group])) for totals in self.time.values())
        return {"calls": int(self.calls[group]), "busy": busy, "wait": wait if waits_known else None}


def _codes_by_frame(trace: Trace | None) -> dict[str, list[int]]:
    """The first frame is the empty one."""
    codes: dict[str, list[int]] = {"": []}
    for index, code in enumerate(trace.codes if trace else ()):
        codes.setdefault(printable(user_frame(code)), []).append(index)
    return codes


def _in_flow_order(pipes: Iterable[str]) -> tuple[str, ...]:
    return tuple(sorted(pipes, key=lambda pipe: (PIPES.index(pipe) if pipe in PIPES else len(PIPES), pipe)))


def _heaviest_first(row: LineRow | InstructionRow) -> tuple[float, ...]:
    return -(row.busy or 0), -(row.wait or 0), -(row.calls or 0)


def _records_waits(trace: Trace) -> bool:
    """Some traces have no waits, and some only the cycle in which each is released."""
    events = trace.events
    waits = events.kind == Kind.WAIT.value
    return bool((events.end[waits] - events.start[waits] > 2 * trace.cycle).any())


def trace_profile(trace: Trace, core_name: str | None = None, monitor: Monitor = UNWATCHED) -> SourceProfile:
    cores = [core for core in trace.cores if core_name in (None, core.name)]
    events, codes = trace.events, _codes_by_frame(trace)
    frames = list(codes)
    line_of = np.zeros(len(trace.codes), np.int32)
    for index, members in enumerate(codes.values()):
        line_of[members] = index

    by_line = _Tally(len(frames))
    # Cube and vector cores run different code, which may lie at the same addresses.
    by_address: dict[Side | None, _Tally] = defaultdict(lambda: _Tally(len(trace.pcs)))
    pipes: dict[int, set[str]] = defaultdict(set)
    for core in cores:
        rows = slice(core.lanes[0].first, core.lanes[-1].stop)
        monitor.step(tr("Adding up source lines"), rows.start / len(events))
        by_line.add(trace, rows, line_of[events.code[rows]])
        monitor.check()
        by_address[core.side].add(trace, rows, events.pc[rows])
        for lane in core.pipes.values():
            for line in np.flatnonzero(np.bincount(line_of[events.code[lane.first : lane.stop]])).tolist():
                pipes[line].add(lane.name)

    waits_known = _records_waits(trace)
    lines = [
        LineRow(
            frame=frames[line],
            pipes=_in_flow_order(pipes[line]),
            codes=tuple(codes[frames[line]]),
            **by_line.figures(trace, line, waits_known),
        )
        for line in np.flatnonzero(by_line.calls).tolist()
    ]
    instructions = [
        InstructionRow(
            address=printable(trace.pcs[pc]),
            opcode=trace.name_of(event := int(tally.example[pc])),
            pipe=trace.lane_of(event)[1].name,
            frame=frames[line_of[events.code[event]]],
            pc=pc,
            **tally.figures(trace, pc, waits_known),
        )
        for tally in by_address.values()
        for pc in np.flatnonzero(tally.calls).tolist()
    ]
    return SourceProfile(
        source="trace",
        unit=trace.unit,
        cores=tuple(core.name for core in cores),
        span=trace.in_unit(sum(map(core_span, cores))) or None,
        lines=tuple(sorted(lines, key=_heaviest_first)),
        instructions=tuple(sorted(instructions, key=_heaviest_first)),
    )


def _total(values: Iterable[Any]) -> Any:
    known = [value for value in values if value is not None]
    return sum(known) if known else None


def _table_time(row: Instruction | LineTotal, unit: Unit, clock_mhz: float | None) -> float | None:
    if unit == "cycles":
        return row.cycles
    # Some versions write a time of 0 for whatever ran once, and then its latency is its time.
    if not row.time_us and row.calls == 1 and row.cycles:
        return row.cycles / clock_mhz if clock_mhz else None
    return row.time_us


def _table_instructions(instructions: Sequence[Instruction], time: _TableTime) -> list[InstructionRow]:
    by_address: dict[tuple[str, str, str], list[Instruction]] = defaultdict(list)
    for row in instructions:
        by_address[row.address, row.opcode, row.pipe].append(row)
    return [
        InstructionRow(
            address=printable(address),
            opcode=printable(opcode),
            pipe=printable(pipe),
            calls=_total(row.calls for row in rows),
            # The tables give a barrier or a set flag the whole time for which it is held up.
            busy=time(rows) if rows[0].kind == Kind.WORK else None,
            wait=time(rows) if rows[0].kind != Kind.WORK else None,
            frame=printable(user_frame(rows[0].code)),
        )
        for (address, opcode, pipe), rows in by_address.items()
    ]


def _table_lines(
    totals: Sequence[LineTotal], instructions: Sequence[InstructionRow], trace: Trace | None, time: _TableTime
) -> list[LineRow]:
    pipes: dict[str, set[str]] = defaultdict(set)
    for instruction in instructions:
        pipes[instruction.frame].add(instruction.pipe)
    by_frame: dict[str, list[LineTotal]] = defaultdict(list)
    for total in totals:
        if total.code.strip() and _is_users(total.code.strip()):
            by_frame[printable(total.code.strip())].append(total)
    codes = _codes_by_frame(trace)
    return [
        LineRow(
            frame=frame,
            busy=time(rows),
            wait=None,
            calls=_total(row.calls for row in rows),
            pipes=_in_flow_order(pipes[frame]),
            codes=tuple(codes.get(frame, ())),
        )
        for frame, rows in by_frame.items()
    ]


def table_profile(kernel: Kernel, core_name: str | None = None) -> SourceProfile:
    """From the profiler's totals, in which a line includes the lines that it calls, and their waits."""
    instructions = [row for row in kernel.instructions if core_name in (None, row.core)]
    totals = [row for row in kernel.lines if core_name in (None, row.core)]
    everything: list[Instruction | LineTotal] = [*instructions, *totals]
    unit: Unit = "us" if any(row.time_us is not None for row in everything) else "cycles"
    clock_mhz = kernel.clock_mhz or (kernel.trace and kernel.trace.clock_mhz) or None
    clock_mhz = clock_mhz or (kernel.chip.clock_mhz if kernel.chip else None)

    def time(rows: Sequence[Instruction | LineTotal]) -> float | None:
        return _total(_table_time(row, unit, clock_mhz) for row in rows)

    listed = _table_instructions(instructions, time)
    return SourceProfile(
        source="tables",
        unit=unit,
        cores=tuple(sorted({row.core for row in everything}, key=natural_key)),
        span=None,
        lines=tuple(sorted(_table_lines(totals, listed, kernel.trace, time), key=_heaviest_first)),
        instructions=tuple(sorted(listed, key=_heaviest_first)),
    )
