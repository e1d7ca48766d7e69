"""Events and counters as tables, written a part at a time."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

import numpy as np
from msgspec import Struct

from npu_tui.analysis.source import user_frame
from npu_tui.model.capture import Capture, Kernel
from npu_tui.model.counters import Counters, SideCounters
from npu_tui.model.language import tr
from npu_tui.model.progress import Monitor
from npu_tui.model.text import printable
from npu_tui.model.trace import PS_PER_US, Kind, Trace

if TYPE_CHECKING:
    import polars as pl

EVENTS_AT_ONCE = 200_000
KIND_NAMES = tuple(kind.name.lower() for kind in Kind)


_PROBE_BYTES = 1 << 20


class ExportedTrace(Struct, frozen=True, eq=False):
    """A trace with what it belongs to. An application's streams belong to no one kernel."""

    capture: Capture
    kernel: Kernel | None
    trace: Trace
    clock_mhz: float | None
    """For a trace that counts cycles."""

    @property
    def kernel_label(self) -> str | None:
        return printable(self.kernel.label) if self.kernel else None

    @property
    def ticks_per_us(self) -> float | None:
        return PS_PER_US if self.trace.unit == "us" else self.clock_mhz


def event_frames(timelines: Sequence[ExportedTrace], monitor: Monitor) -> Iterator[pl.DataFrame]:
    import polars as pl

    def texts(values: Iterable[str | None]) -> pl.Series:
        return pl.Series([printable(value) if value else None for value in values], dtype=pl.String)

    total, done = sum(len(timeline.trace.events) for timeline in timelines), 0
    for timeline in timelines:
        trace, per_us = timeline.trace, timeline.ticks_per_us
        events, lanes = trace.events, list(trace.lanes())
        stops = np.array([lane.stop for _, lane in lanes])
        origin = {"capture": timeline.capture.name, "kernel": timeline.kernel_label, "trace": trace.label}
        by_lane = {
            "core": texts(core.name for core, _ in lanes),
            "lane": texts(lane.name for _, lane in lanes),
            "role": texts(lane.role for _, lane in lanes),
        }
        kinds, names, pcs = texts(KIND_NAMES), texts(trace.names), texts(trace.pcs)
        frames = texts(map(user_frame, trace.codes))
        for first in range(0, len(events), EVENTS_AT_ONCE):
            monitor.step(tr("Writing events"), done / total)
            rows = slice(first, min(first + EVENTS_AT_ONCE, len(events)))
            lane = np.searchsorted(stops, np.arange(rows.start, rows.stop), "right")
            times = {"start": events.start[rows], "duration": events.end[rows] - events.start[rows]}
            done += len(lane)
            columns: dict[str, Any] = dict(
                **{name: pl.lit(texts([value]).item(), pl.String) for name, value in origin.items()},
                **{name: column.gather(lane) for name, column in by_lane.items()},
                kind=kinds.gather(events.kind[rows]),
                name=names.gather(events.name[rows]),
                **{
                    f"{name}_us": pl.lit(pl.Series(ticks / per_us) if per_us else None, pl.Float64)
                    for name, ticks in times.items()
                },
                **{
                    f"{name}_cycles": pl.lit(pl.Series(ticks) if trace.unit == "cycles" else None, pl.Int64)
                    for name, ticks in times.items()
                },
                address=pcs.gather(events.pc[rows]),
                source=frames.gather(events.code[rows]),
                synthetic=pl.lit(timeline.capture.synthetic),
            )
            yield pl.select(**columns)


def _side_columns(capture: Capture, kernel: Kernel, counters: Counters, side: SideCounters) -> dict[str, Any]:
    rows, by_launch = len(side), counters.rows_are == "launches"
    own_durations = by_launch and len(kernel.durations_us) == rows
    columns: dict[str, Any] = {
        "capture": [printable(capture.name)] * rows,
        "kernel": [printable(kernel.label)] * rows,
        "side": ["shared" if counters.shared_core else side.side] * rows,
        "rows_are": [counters.rows_are] * rows,
        "row": [printable(label) for label in side.labels or map(str, range(rows))],
        "synthetic": [capture.synthetic] * rows,
        "trusted": [counters.distrust is None] * rows,
        "duration_us": kernel.durations_us if own_durations else np.full(rows, kernel.duration_us or np.nan),
        "time_us": side.time_us,
        "cycles": side.cycles,
        **{f"{pipe.lower()}_busy_pct": 100 * share for pipe, share in side.share.items()},
        **{f"{edge.lower().replace('>', '_to_')}_bytes": moved for edge, moved in side.traffic.items()},
    }
    # Without counts of reads the files gave only a hit rate, and these two are the weights that pool it.
    weights = () if "l2_read_requests" in side.metrics else ("l2_hits", "l2_requests")
    for name, values in side.metrics.items():
        if name not in weights:
            columns.setdefault(re.sub(r"\W", "_", name), values)
    return columns


def counter_frames(kernels: Sequence[tuple[Capture, Kernel]], monitor: Monitor) -> Iterator[pl.DataFrame]:
    """One table, with every column that any kernel has."""
    import polars as pl

    parts = []
    for index, (capture, kernel) in enumerate(kernels):
        monitor.step(tr("Writing counters"), index / len(kernels))
        if counters := kernel.counters:
            parts += [_side_columns(capture, kernel, counters, side) for side in counters.sides]
    names = dict.fromkeys(chain.from_iterable(parts))
    yield pl.DataFrame({name: _whole_column(name, parts) for name in names}, nan_to_null=True)


def _whole_column(name: str, parts: Sequence[dict[str, Any]]) -> Any:
    """The lists, of texts and flags, are in every part. A counter may be missing from some."""
    if isinstance(parts[0].get(name), list):
        return list(chain.from_iterable(part[name] for part in parts))
    missing = np.full(max(len(part["row"]) for part in parts), np.nan)
    return np.concatenate([part[name] if name in part else missing[: len(part["row"])] for part in parts])


def write_table(frames: Iterable[pl.DataFrame], format: str, path: Path) -> int:
    """The number of rows."""
    with TemporaryDirectory(prefix=".npu-tui-", dir=path.parent) as scratch:
        return _write_frames(frames, format, path, Path(scratch))


def _write_frames(frames: Iterable[pl.DataFrame], format: str, path: Path, scratch: Path) -> int:
    import polars as pl

    parts: list[Path] = []
    rows = 0
    # A spreadsheet would run a cell that starts like a formula.
    as_text = pl.col(pl.String).str.replace(r"^(\s*[=+@-])", "'$1")
    try:
        for frame in frames:
            if format == "csv":
                with path.open("ab") as stream:
                    frame.with_columns(as_text).write_csv(stream, include_header=not rows)
            else:
                parts.append(scratch / f"part{len(parts)}")
                frame.write_parquet(parts[-1], compression="lz4")
            rows += len(frame)
        if parts:
            pl.scan_parquet(parts, glob=False, hive_partitioning=False).sink_parquet(path)
    except (pl.exceptions.ComputeError, OSError) as error:
        raise _write_failure(scratch, error) from None
    return rows


def _write_failure(scratch: Path, error: Exception) -> OSError:
    """polars hides why a Parquet file could not be written, so a write of our own asks the system."""
    try:
        with (scratch / "probe").open("wb") as probe:
            probe.write(bytes(_PROBE_BYTES))
    except OSError as cause:
        return cause
    return error if isinstance(error, OSError) else OSError(str(error).partition("\n")[0])
