"""Each collective, and how much of it waits for a peer: from its parts, or from torch_npu's summary."""

import re
from collections import Counter
from collections.abc import Sequence

import numpy as np
from msgspec import Struct, field
from msgspec.structs import replace

from npu_tui.model.application import UNKNOWN, Collective, Launches
from npu_tui.model.arrays import unique
from npu_tui.model.counters import Values
from npu_tui.model.files import DataFile
from npu_tui.model.intervals import Intervals
from npu_tui.model.operators import exchanges_tokens
from npu_tui.model.text import printable
from npu_tui.model.trace import PS_PER_US, Indexes
from npu_tui.readers.application.tasks import Tasks
from npu_tui.readers.application.timeline import EventRole, RunEvents
from npu_tui.readers.application.times import PS_PER_NS
from npu_tui.readers.dialects.application import TaskRole
from npu_tui.readers.streams import read_json

_NAME = re.compile(r"(?s)(?:hcom_)?(.*?)(?:_+(\d+)(?:_\d+)*)?_*")
_US_PER_MS = 1000
_LONGEST_MS = 1e12


class CallTimes(Struct, frozen=True):
    start_us: float = field(default=0, name="Start Timestamp(us)")
    elapse_ms: float = field(default=0, name="Elapse Time(ms)")
    transit_ms: float = field(default=0, name="Transit Time(ms)")
    wait_ms: float = field(default=0, name="Wait Time(ms)")


class LinkUse(Struct, frozen=True):
    megabytes: float = field(default=0, name="Transit Size(MB)")
    transit_ms: float = field(default=0, name="Transit Time(ms)")


class CallSummary(Struct, frozen=True):
    times: CallTimes = field(default=CallTimes(), name="Communication Time Info")
    links: dict[str, LinkUse] = field(default_factory=dict, name="Communication Bandwidth Info")
    """By transport. `SDMA` is the sum of those inside a host."""


def _collective(name: str, step: int | None, duration_us: float) -> Collective:
    match = _NAME.fullmatch(name)
    kind, group = match.groups() if match else (name, None)
    return Collective(name=name, kind=kind or name, group=group, step=step, duration_us=duration_us)


def summarised(name: str, step: str, summary: CallSummary) -> Collective:
    """Waiting often shows as idle time, and transit as 0 for a real transfer. The links' own times tell."""
    times, links = summary.times, summary.links
    number = re.search(r"\d{1,9}", step)
    call = _collective(printable(name), int(number[0]) if number else None, times.elapse_ms * _US_PER_MS)
    on_links_ms = max((link.transit_ms for link in links.values()), default=0)
    if not (times.transit_ms > 0 or on_links_ms > 0 or times.wait_ms > 0):
        return call
    # Links run side by side, and their times are summed.
    transfer_ms = times.transit_ms or min(on_links_ms, times.elapse_ms - times.wait_ms)
    transfer_us = min(max(transfer_ms * _US_PER_MS, 0), call.duration_us)
    sizes = {transport: link.megabytes for transport, link in links.items() if 0 < link.megabytes < 1e12}
    megabytes = sizes.pop("RDMA", 0) + max(sizes.values(), default=0)
    return replace(
        call, wait_us=call.duration_us - transfer_us, transfer_us=transfer_us, bytes=round(megabytes * 1e6)
    )


class CollectiveSummary(Struct, frozen=True):
    calls: tuple[Collective, ...] = ()
    """In order of start."""
    start_ns: int | None = None

    @classmethod
    def of(cls, entries: Sequence[tuple[str, str, CallSummary]]) -> "CollectiveSummary":
        """From each call's name, step and figures."""
        real = [
            (summary.times.start_us, summarised(name.partition("@")[0], step, summary))
            for name, step, summary in entries
            if not name.startswith("Total") and 0 <= summary.times.elapse_ms < _LONGEST_MS
        ]
        real.sort(key=lambda each: each[0])
        start_ns = round(real[0][0] * 1000) if real and 0 < real[0][0] < 2**52 else None
        return cls(tuple(call for _, call in real), start_ns)


def read_communication(file: DataFile) -> CollectiveSummary:
    steps = read_json(file, dict[str, dict[str, dict[str, CallSummary]]])
    rows = []
    for step, kinds in steps.items():
        for calls in kinds.values():
            rows += [(name, step, summary) for name, summary in calls.items()]
    return CollectiveSummary.of(rows)


def collectives_of(
    tasks: Tasks, launches: Launches, timeline: RunEvents | None, summary: CollectiveSummary
) -> tuple[Collective, ...]:
    """The parts in a timeline are exact, and go before the summary."""
    rows = np.flatnonzero(tasks.role == TaskRole.COLLECTIVE)
    wait_us = transfer_us = np.full(len(rows), np.nan)
    if timeline is not None and len(rows):
        wait_us, transfer_us = _parts_us(timeline, launches.event[rows])
    known = {(call.name, step): call for call in summary.calls for step in (None, call.step)}
    calls = []
    seen: Counter[tuple[str, int]] = Counter()
    for row, wait, transfer in zip(rows.tolist(), wait_us.tolist(), transfer_us.tolist(), strict=True):
        head, step = tasks.heads[tasks.head[row]], int(launches.step[row])
        name = head.name
        call = _collective(name, None if step == UNKNOWN else step, float(tasks.duration_us[row]))
        call = replace(call, launch=row, start=None if launches.start is None else int(launches.start[row]))
        call = replace(call, sequence=seen[name, step])
        seen[name, step] += 1
        if exchanges_tokens(head.operator):
            call = replace(call, kind=head.operator, group=None)
        if other := known.get((name, call.step)) or known.get((name, None)):
            call = replace(call, wait_us=other.wait_us, transfer_us=other.transfer_us, bytes=other.bytes)
        calls.append(replace(call, wait_us=wait, transfer_us=transfer) if wait + transfer > 0 else call)
    return tuple(calls)


def _parts_us(timeline: RunEvents, wanted: Indexes) -> tuple[Values, Values]:
    """Waiting and transfer of these events. Planes run side by side, and any transfer on one counts first."""
    events, calls = timeline.trace.events, timeline.events_of(EventRole.COLLECTIVE)
    parts = timeline.events_of(EventRole.PEER_WAIT, EventRole.TRANSFER)
    wait, transfer = np.zeros((2, len(wanted)))
    for group in unique(timeline.thread[calls]).tolist():
        own, own_parts = calls[timeline.thread[calls] == group], parts[timeline.thread[parts] == group]
        moves = own_parts[timeline.role[own_parts] == EventRole.TRANSFER]
        rows = np.flatnonzero(np.isin(wanted, own))
        start, end = events.start[wanted[rows]], events.end[wanted[rows]] + PS_PER_NS
        for total, chosen in ((wait, own_parts), (transfer, moves)):
            union = Intervals.merged(events.start[chosen], events.end[chosen])
            total[rows] = np.minimum(
                union.covered_until(end) - union.covered_until(start), end - start - PS_PER_NS
            )
    return (wait - transfer) / PS_PER_US, transfer / PS_PER_US
