"""Writes what a capture holds to one file that other tools can read."""

import gzip
import os
from collections.abc import Iterable, Sequence
from functools import partial
from pathlib import Path
from typing import Literal, get_args

from msgspec import Struct

from npu_tui.model.capture import Capture, Kernel
from npu_tui.model.disk import replacing, write_whole
from npu_tui.model.errors import InputError, UsageError
from npu_tui.model.language import tr
from npu_tui.model.progress import UNWATCHED, Monitor
from npu_tui.model.text import first_few
from npu_tui.model.warnings import CaptureWarning, distinct
from npu_tui.service.export.chrome import write_chrome
from npu_tui.service.export.tables import ExportedTrace, counter_frames, event_frames, write_table
from npu_tui.service.runs.captures import open_captures, select_kernels

ExportFormat = Literal["chrome", "parquet", "csv"]
ExportWhat = Literal["events", "counters"]

_FORMAT_BY_SUFFIX: dict[str, ExportFormat] = {".parquet": "parquet", ".csv": "csv"}
_CLOCKS_MHZ = (1, 100_000)
_CHOICES_SHOWN = 8


class Exported(Struct, frozen=True):
    path: str
    format: ExportFormat
    what: ExportWhat
    rows: int
    synthetic: bool
    warnings: tuple[CaptureWarning, ...]
    """Of the captures and kernels that were written."""


def export(
    path: str | Path,
    out: str | Path,
    *,
    format: ExportFormat | None = None,
    what: ExportWhat = "events",
    kernel: str | None = None,
    trace: str | None = None,
    soc: str | None = None,
    clock_mhz: float | None = None,
    force: bool = False,
    monitor: Monitor = UNWATCHED,
) -> Exported:
    """Write `out` whole or not at all. Without `format`, its suffix decides."""
    format = format or _FORMAT_BY_SUFFIX.get(Path(out).suffix.lower(), "chrome")
    _check_options(format, what, trace, clock_mhz)
    target = free_target(out, force)
    captures = open_captures(path, soc=soc, monitor=monitor)
    check_apart(target, [capture.path for capture in captures])
    if os.path.isfile(path):
        check_apart(target, [path])
    kernels = select_kernels(captures, kernel)

    if what == "counters":
        kernels = [(capture, each) for capture, each in kernels if each.counters and each.counters.sides]
        if not kernels:
            raise InputError(path, tr("has no counters; `msprof op` collects them on the device"))
        sources: list[tuple[Capture, Kernel | None]] = [*kernels]
        write = partial(write_table, counter_frames(kernels, monitor), format)
    else:
        timelines = _timelines(path, captures if kernel is None else (), kernels, trace, clock_mhz)
        sources = [(timeline.capture, timeline.kernel) for timeline in timelines]
        if format == "chrome":
            write = partial(_write_chrome, _only(timelines), target.suffix.lower() == ".gz", monitor)
        else:
            write = partial(write_table, event_frames(timelines, monitor), format)

    try:
        with replacing(target) as draft:
            rows = write(draft)
            monitor.check()
            free_target(target, force)  # It may have appeared meanwhile.
    except OSError as error:
        raise InputError(out, tr("cannot be written: {reason}", reason=error.strerror or error)) from None
    warnings: list[CaptureWarning] = []
    for capture, source_kernel in sources:
        warnings += capture.warnings
        if source_kernel:
            warnings += source_kernel.warnings
    synthetic = any(capture.synthetic for capture, _ in sources)
    return Exported(str(out), format, what, rows, synthetic, distinct(warnings))


def _check_options(format: str, what: str, trace: str | None, clock_mhz: float | None) -> None:
    low, high = _CLOCKS_MHZ
    if format not in get_args(ExportFormat):
        raise UsageError(tr("unknown format {format}", format=repr(format)))
    if what not in get_args(ExportWhat):
        raise UsageError(tr("cannot export {what}", what=repr(what)))
    if what == "counters" and format == "chrome":
        raise UsageError(tr("counters are a table: give --format parquet or csv"))
    if what == "counters" and trace is not None:
        raise UsageError(tr("--trace chooses events, not counters"))
    if clock_mhz is not None and not low <= clock_mhz <= high:
        raise UsageError(tr("--clock-mhz must be from {low} to {high}", low=low, high=high))


def free_target(out: str | Path, force: bool) -> Path:
    if str(out) == "-":
        raise UsageError(tr("the output goes to a file: give its name"))
    target = Path(os.path.realpath(out))
    if not os.path.isdir(target.parent):
        raise UsageError(tr("{path}: its folder does not exist", path=out))
    if os.path.lexists(target) and not os.path.isfile(target):
        raise UsageError(tr("{path}: is not a regular file", path=out))
    if os.path.exists(target) and not force:
        raise UsageError(tr("{path}: exists; give --force to replace it", path=out))
    return target


def check_apart(target: Path, capture_paths: Iterable[str | Path]) -> None:
    for path in capture_paths:
        # A capture in a container has a path that runs on past the container's file.
        root = Path(os.path.realpath(path))
        if target.is_relative_to(root) or root.is_relative_to(target):
            raise UsageError(
                tr(
                    "{path}: is part of the capture {capture}; choose another place",
                    path=target,
                    capture=path,
                )
            )


def write_page(out: str | Path, page: str, *, force: bool) -> Path:
    """Whole or not at all."""
    target = free_target(out, force)
    try:
        write_whole(target, page.encode())
    except OSError as error:
        raise InputError(out, tr("cannot be written: {reason}", reason=error.strerror or error)) from None
    return target


def _timelines(
    path: str | Path,
    whole: Sequence[Capture],
    kernels: Sequence[tuple[Capture, Kernel]],
    label: str | None,
    clock_mhz: float | None,
) -> list[ExportedTrace]:
    """The streams of the `whole` captures, and the traces of the kernels."""
    found = [ExportedTrace(capture, None, capture.streams, clock_mhz) for capture in whole if capture.streams]
    for capture, kernel in kernels:
        for trace in kernel.traces:
            trace_mhz = clock_mhz or trace.clock_mhz or _clock_of(kernel)
            found.append(ExportedTrace(capture, kernel, trace, trace_mhz))
    if not found and any(capture.streams for capture, _ in kernels):
        raise UsageError(tr("an application's streams hold all its kernels: leave out --kernel"))
    if not found:
        raise InputError(path, tr("has no timeline; --what counters exports its counters, if it has any"))
    chosen = [timeline for timeline in found if label in (None, timeline.trace.label)]
    if not chosen:
        raise UsageError(
            tr(
                "no trace is called {label}; the choices are: {choices}",
                label=repr(label),
                choices=_choices(found),
            )
        )
    return chosen


def _clock_of(kernel: Kernel) -> float | None:
    return kernel.clock_mhz or (kernel.chip.clock_mhz if kernel.chip else None)


def _choices(timelines: Sequence[ExportedTrace]) -> str:
    if len({id(timeline.capture) for timeline in timelines}) > 1:
        names = [timeline.capture.path for timeline in timelines]
    elif len({id(timeline.kernel) for timeline in timelines}) > 1:
        names = [f"--kernel {timeline.kernel.label}" for timeline in timelines if timeline.kernel]
    else:
        names = [
            f"--trace {each.trace.label}" if each.trace.label else tr("no --trace") for each in timelines
        ]
    return first_few(list(dict.fromkeys(names)), _CHOICES_SHOWN)


def _only(timelines: Sequence[ExportedTrace]) -> ExportedTrace:
    if len(timelines) > 1:
        raise UsageError(
            tr(
                "{count} traces count time from different zeros, and a Chrome trace holds one. "
                "Choose: {choices}",
                count=len(timelines),
                choices=_choices(timelines),
            )
        )
    if timelines[0].trace.unit == "cycles" and not timelines[0].clock_mhz:
        raise UsageError(
            tr(
                "this trace counts cycles and names no clock: give --clock-mhz, "
                "or --soc with a full name such as Ascend910B3"
            )
        )
    return timelines[0]


def _write_chrome(timeline: ExportedTrace, packed: bool, monitor: Monitor, path: Path) -> int:
    with gzip.open(path, "wb", compresslevel=1) if packed else path.open("wb") as stream:
        return write_chrome(timeline, stream.write, monitor)
