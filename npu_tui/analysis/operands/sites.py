"""The copies and vector instructions of a kernel, by address, from its trace and its tables."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence

import numpy as np
from msgspec import Struct

from npu_tui.analysis.cores import simulated_side
from npu_tui.analysis.operands.layouts import (
    WRITES_SPECIAL_REGISTER,
    Copy,
    Operands,
    bits,
    decode_copy,
    decode_repeats,
    has_repeats,
    is_copy,
    shows_950,
)
from npu_tui.analysis.operands.sampling import DetailReader, EventNumbers, sampled_details
from npu_tui.model.arrays import unique
from npu_tui.model.capture import Kernel
from npu_tui.model.pipes import SIDES, Side
from npu_tui.model.tables import Instruction
from npu_tui.model.text import printable
from npu_tui.model.trace import Trace

_KNOWN_FAMILIES = ("a2", "a3", "310p")
_DIALECTS_OF_950 = ("npusim", "cannsim")
_COUNTER_MODE_BIT = 56
_WRITES_LOOKED_BACK = 16


class Call(Struct, frozen=True):
    """What one call does. Both are None where its operands cannot be read."""

    copy: Copy | None = None
    repeats: int | None = None


class CallSite(Struct, frozen=True, kw_only=True):
    """The calls at one address that do the same."""

    side: Side | None
    address: str
    opcode: str
    pipe: str
    call: Call
    calls: int
    estimated: bool
    """Some of the calls were not read, and are taken to be like those that were."""
    repeated: int | None = None
    """How many of them load what their core has loaded before; None where not every call was read."""


def has_known_layout(kernel: Kernel) -> bool:
    if kernel.chip and kernel.chip.family not in _KNOWN_FAMILIES:
        return False
    if (trace := kernel.trace) and (trace.dialect in _DIALECTS_OF_950 or shows_950(trace.names)):
        return False
    return not shows_950({row.opcode for row in kernel.instructions})


def _counts_elements(every: Sequence[Operands]) -> bool:
    return any((each.written_to("CTRL") or 0) >> _COUNTER_MODE_BIT & 1 for each in every)


def _matrices(operands: Operands) -> int | None:
    value = operands.written_to("ND_PARA")
    return None if value is None else bits(value, 0, 15)


def _is_wanted(opcode: str, with_repeats: bool) -> bool:
    return is_copy(opcode) or (with_repeats and has_repeats(opcode))


def _sets_register(opcode: str) -> bool:
    return opcode.upper().startswith(WRITES_SPECIAL_REGISTER)


def table_sites(instructions: Sequence[Instruction], *, with_repeats: bool = False) -> list[CallSite]:
    """A table shows the first call at each address, and the others are taken to be like it."""
    settings: dict[str, list[Operands]] = defaultdict(list)
    for row in instructions:
        if _sets_register(row.opcode):
            settings[row.core].append(Operands(row.opcode, row.detail))
    counting = {core for core, every in settings.items() if _counts_elements(every)}
    # Rows have no order, so the count is known only where all that set it agree.
    counts = {core: set(map(_matrices, every)) - {None} for core, every in settings.items()}
    matrices = {core: min(filter(None, seen), default=0) for core, seen in counts.items() if len(seen) == 1}
    sites = []
    for row in instructions:
        if not row.calls or not _is_wanted(row.opcode, with_repeats):
            continue
        operands = Operands(row.opcode, row.detail)
        copy = decode_copy(operands, matrices.get(row.core))
        site = CallSite(
            side=simulated_side(row.core),
            address=printable(row.address),
            opcode=printable(row.opcode),
            pipe=printable(row.pipe),
            call=Call(copy, decode_repeats(operands, row.core in counting)),
            calls=row.calls,
            estimated=row.calls > 1,
        )
        sites.append(site)
    return sites


def _named(trace: Trace, is_chosen: Callable[[str], bool], first: int, stop: int) -> EventNumbers:
    chosen = np.array([is_chosen(name) for name in trace.names], bool)
    return np.flatnonzero(chosen[trace.events.name[first:stop]]) + first


def _site_numbers(trace: Trace, events: EventNumbers) -> EventNumbers:
    """Cube and vector cores run different code, which may lie at the same addresses."""
    firsts = [core.lanes[0].first for core in trace.cores]
    sides = np.array([(*SIDES, None).index(core.side) for core in trace.cores])
    side = sides[np.searchsorted(firsts, events, "right") - 1]
    return (side * len(trace.pcs) + trace.events.pc[events]) * len(trace.names) + trace.events.name[events]


def _decoded(trace: Trace, details: dict[int, str]) -> Iterator[tuple[int, Call, bool]]:
    """Each event with what it does, and whether it repeats a load. Events come by core, lane and time."""
    every = {event: Operands(trace.name_of(event), detail) for event, detail in details.items()}
    counts_elements = _counts_elements(list(every.values()))
    matrices: dict[str, int] = {}
    loaded: set[tuple[str, int | None, Copy]] = set()
    for event, operands in every.items():
        core = trace.lane_of(event)[0].name
        if (count := _matrices(operands)) is not None:
            matrices[core] = count
        copy, is_repeated = decode_copy(operands, matrices.get(core)), False
        if copy and operands.is_load and (address := operands.number("XN")) is not None:
            is_repeated = (core, address, copy) in loaded
            loaded.add((core, address, copy))
        yield event, Call(copy, decode_repeats(operands, counts_elements)), is_repeated


def _shared_out(seen: Counter[Call], calls: int) -> dict[Call, int]:
    """All of a site's calls, in the proportions of those that were read."""
    if not seen:
        return {Call(): calls}
    shares = {call: count * calls // seen.total() for call, count in seen.items()}
    shares[seen.most_common(1)[0][0]] += calls - sum(shares.values())
    return shares


def trace_sites(
    trace: Trace, read: DetailReader, core_name: str | None = None, *, with_repeats: bool = False
) -> list[CallSite]:
    first, stop = 0, len(trace.events)
    if core_name is not None:
        lanes = trace.core_named(core_name).lanes
        first, stop = lanes[0].first, lanes[-1].stop
    if not any(_is_wanted(name, with_repeats) for name in trace.names):
        return []
    events = _named(trace, lambda name: _is_wanted(name, with_repeats) or _sets_register(name), first, stop)
    numbers = _site_numbers(trace, events)
    details = sampled_details(trace, events, numbers, read)
    read_numbers = numbers[np.searchsorted(events, list(details))].tolist()
    seen: dict[int, Counter[Call]] = defaultdict(Counter)
    repeated: Counter[tuple[int, Call]] = Counter()
    for number, (_, call, is_repeated) in zip(read_numbers, _decoded(trace, details), strict=True):
        seen[number][call] += 1
        repeated[number, call] += is_repeated

    sites = []
    distinct, examples, totals = np.unique(numbers, return_index=True, return_counts=True)
    for number, event, total in zip(
        distinct.tolist(), events[examples].tolist(), totals.tolist(), strict=True
    ):
        if _sets_register(trace.name_of(event)):
            continue
        core, lane = trace.lane_of(event)
        for call, calls in _shared_out(seen[number], total).items():
            site = CallSite(
                side=core.side,
                address=printable(trace.pcs[trace.events.pc[event]]),
                opcode=trace.name_of(event),
                pipe=lane.name,
                call=call,
                calls=calls,
                estimated=seen[number].total() < total,
                repeated=repeated[number, call] if len(details) == len(events) else None,
            )
            sites.append(site)
    return sites


def kernel_sites(kernel: Kernel, traced: Sequence[CallSite]) -> list[CallSite]:
    """`traced` is `trace_sites` of its trace. The tables stand in for the cores that this does not cover."""
    if kernel.trace is None or all(site.call == Call() for site in traced):
        return table_sites(kernel.instructions) or list(traced)
    untraced = [row for row in kernel.instructions if row.core in kernel.untraced_cores]
    return [*traced, *table_sites(untraced)]


def event_call(trace: Trace, event: int, read: DetailReader) -> Call:
    """It also reads the last few writes to special registers on the event's core."""
    if not _is_wanted(trace.name_of(event), with_repeats=True):
        return Call()
    chosen = [event]
    for lane in trace.lane_of(event)[0].lanes:
        writes = _named(trace, _sets_register, lane.first, lane.stop)
        earlier = writes[trace.events.start[writes] <= trace.events.start[event]]
        chosen += earlier[-_WRITES_LOOKED_BACK:].tolist()
    events = unique(np.array(chosen))
    calls = {each: call for each, call, _ in _decoded(trace, sampled_details(trace, events, events, read))}
    return calls.get(event, Call())
