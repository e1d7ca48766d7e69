"""A trace as Chrome trace JSON, in true microseconds and with no two events overlapping on a thread."""

from __future__ import annotations

import io
from collections.abc import Callable, Iterable, Iterator
from heapq import heappop, heappush
from typing import TYPE_CHECKING, Any

import msgspec
import numpy as np

from npu_tui import __version__
from npu_tui.analysis.source import user_frame
from npu_tui.model.intervals import Ticks
from npu_tui.model.language import tr
from npu_tui.model.progress import UNWATCHED, Monitor
from npu_tui.model.text import printable
from npu_tui.model.trace import Indexes
from npu_tui.service.export.tables import EVENTS_AT_ONCE, KIND_NAMES, ExportedTrace

if TYPE_CHECKING:
    import polars as pl


def assign_rows(start: Ticks, end: Ticks, monitor: Monitor = UNWATCHED) -> Indexes:
    """For events in order of their starts, the first row that is free. An empty event takes one tick."""
    end = np.maximum(end, start + 1)
    opens = np.ones(len(start) + 1, bool)
    opens[1:-1] = start[1:] >= np.maximum.accumulate(end)[:-1]
    crowded = np.flatnonzero(~(opens[:-1] & opens[1:]))
    rows = np.zeros(len(start), np.int32)
    running: list[tuple[int, int]] = []
    free: list[int] = []
    for first in range(0, len(crowded), EVENTS_AT_ONCE):
        monitor.check()
        part, taken = crowded[first : first + EVENTS_AT_ONCE], []
        for begins, ends in zip(start[part].tolist(), end[part].tolist(), strict=True):
            while running and running[0][0] <= begins:
                heappush(free, heappop(running)[1])
            row = heappop(free) if free else len(running)
            heappush(running, (ends, row))
            taken.append(row)
        rows[part] = taken
    return rows


def _json(value: Any) -> str:
    return msgspec.json.encode(value).decode()


def _microseconds(column: str) -> pl.Expr:
    """Nanoseconds written as microseconds, digit for digit."""
    import polars as pl

    return pl.format("{}.{}", pl.col(column) // 1000, (pl.col(column) % 1000).cast(pl.String).str.zfill(3))


class _Writer:
    def __init__(self, timeline: ExportedTrace, monitor: Monitor) -> None:
        self.timeline, self.trace, self.monitor = timeline, timeline.trace, monitor
        self.origin = min(self.trace.start, 0)
        self.pid = np.zeros(len(self.trace.events), np.int32)
        self.tid = np.zeros(len(self.trace.events), np.int32)

    def times_ns(self, rows: slice | Indexes) -> tuple[Ticks, Ticks]:
        """Perfetto keeps whole nanoseconds, and its own rounding of lengths would make events overlap."""
        events, per_us = self.trace.events, self.timeline.ticks_per_us or 0
        start, end = events.start[rows] - self.origin, events.end[rows] - self.origin
        if self.trace.unit == "us":
            return (start + 500) // 1000, (end + 500) // 1000
        ns_per_tick = 1000 / per_us
        return np.rint(start * ns_per_tick).astype(np.int64), np.rint(end * ns_per_tick).astype(np.int64)

    def lay_out(self) -> Iterator[dict[str, Any]]:
        """Gives each event its process and thread, and yields the events that name and order those."""

        def described(scope: str, name: str, index: int, **ids: int) -> Iterator[dict[str, Any]]:
            yield {"ph": "M", "name": f"{scope}_name", **ids, "args": {"name": name}}
            yield {"ph": "M", "name": f"{scope}_sort_index", **ids, "args": {"sort_index": index}}

        # Perfetto takes a thread whose id is that of a process for its main thread.
        next_tid = len(self.trace.cores) + 1
        label = " (synthetic)" if self.timeline.capture.synthetic else ""
        for pid, core in enumerate(self.trace.cores, 1):
            yield from described("process", core.name + label, pid, pid=pid)
            for lane in core.lanes:
                self.monitor.step(tr("Laying out events"), lane.first / len(self.pid))
                events = slice(lane.first, lane.stop)
                rows = assign_rows(*self.times_ns(events), self.monitor)
                self.pid[events], self.tid[events] = pid, next_tid + rows
                for row in range(rows.max(initial=0) + 1):
                    name = f"{lane.name} ({row + 1})" if row else lane.name
                    yield from described("thread", name, next_tid, pid=pid, tid=next_tid)
                    next_tid += 1

    def slices(self) -> Iterator[pl.DataFrame]:
        import polars as pl

        def arguments(values: Iterable[dict[str, str]]) -> pl.Series:
            """Each as the members of a JSON object, without the braces."""
            filled = ({key: text for key, text in value.items() if text} for value in values)
            return pl.Series([_json(value)[1:-1] or None for value in filled], dtype=pl.String)

        trace, events, flags = self.trace, self.trace.events, self.trace.dependencies
        names, kinds = pl.Series([_json(name) for name in trace.names]), pl.Series(KIND_NAMES)
        pcs = arguments({"address": printable(pc)} for pc in trace.pcs)
        codes = arguments(
            {"source": printable(user_frame(code)), "stack": "\n".join(map(printable, code.splitlines()))}
            for code in trace.codes
        )
        flag_arguments = arguments(
            [{}]
            + [
                {"flag_id": flag.id, "set_by": flag.source or "", "awaited_by": flag.target or ""}
                for flag in flags.flags
            ]
        )
        line = pl.format(
            '"ph":"X","name":{},"cat":"{}","pid":{},"tid":{},"ts":{},"dur":{}',
            *("name", "kind", "pid", "tid", _microseconds("start"), _microseconds("length")),
        )
        members = pl.concat_str("pc", "code", "flag", separator=",", ignore_nulls=True)
        args = pl.when(members != "").then(',"args":{' + members + "}").otherwise(pl.lit(""))
        for first in range(0, len(events), EVENTS_AT_ONCE):
            self.monitor.step(tr("Writing events"), first / len(events))
            rows = slice(first, first + EVENTS_AT_ONCE)
            start, end = self.times_ns(rows)
            flag = np.zeros(len(start), np.int32)
            flagged = slice(*np.searchsorted(flags.flagged, (rows.start, rows.stop)))
            flag[flags.flagged[flagged] - first] = flags.flag[flagged] + 1
            columns = {
                "name": names.gather(events.name[rows]),
                "kind": kinds.gather(events.kind[rows]),
                "pid": self.pid[rows],
                "tid": self.tid[rows],
                "start": start,
                "length": end - start,
                "pc": pcs.gather(events.pc[rows]),
                "code": codes.gather(events.code[rows]),
                "flag": flag_arguments.gather(flag),
            }
            yield pl.DataFrame(columns).select(",{" + line + args + "}")

    def flows(self) -> Iterator[pl.DataFrame]:
        """The file's explicit dependencies. A viewer can only tie them to events that last."""
        import polars as pl

        links = self.trace.dependencies
        for first in range(0, len(links.link_source), EVENTS_AT_ONCE):
            self.monitor.check()
            source, target = (
                ends[first : first + EVENTS_AT_ONCE] for ends in (links.link_source, links.link_target)
            )
            (source_start, source_end), (target_start, target_end) = (
                self.times_ns(source),
                self.times_ns(target),
            )
            leaves = np.maximum(
                source_start, np.minimum(source_end, target_end) - 1 - (source_end >= target_end)
            )
            arrives = np.maximum(target_start, leaves + 1)
            drawn = (leaves < source_end) & (arrives < target_end)
            for phase, events, at in (('"s"', source, leaves), ('"f","bp":"e"', target, arrives)):
                columns = {
                    "id": first + np.arange(len(at)),
                    "pid": self.pid[events],
                    "tid": self.tid[events],
                    "at": at,
                }
                line = pl.format(
                    '"name":"dependency","cat":"dependency","id":{},"pid":{},"tid":{},"ts":{}',
                    *("id", "pid", "tid", _microseconds("at")),
                )
                yield pl.DataFrame(columns).filter(drawn).select(f',{{"ph":{phase},' + line + "}")


def write_chrome(
    timeline: ExportedTrace, write: Callable[[bytes], object], monitor: Monitor = UNWATCHED
) -> int:
    """The number of events. A trace in cycles must come with its clock."""
    writer, trace = _Writer(timeline, monitor), timeline.trace
    about = {
        "exported_by": f"npu-tui {__version__}",
        "capture": printable(timeline.capture.name),
        "kernel": timeline.kernel_label,
        "synthetic": timeline.capture.synthetic,
        "converted_at_mhz": timeline.clock_mhz if trace.unit == "cycles" else None,
    }
    names = "\n,".join(map(_json, writer.lay_out()))
    write(f'{{"displayTimeUnit":"ns","otherData":{_json(about)},"traceEvents":[\n{names}\n'.encode())
    for frames in (writer.slices(), writer.flows()):
        for frame in frames:
            frame.write_csv(lines := io.BytesIO(), include_header=False, quote_style="never")
            write(lines.getvalue())
    write(b"]}\n")
    return len(trace.events)
