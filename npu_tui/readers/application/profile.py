"""A whole-application profile, from its task table, its timeline or both."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from npu_tui.model.capture import Capture, DeviceTime
from npu_tui.model.files import DataFile
from npu_tui.model.intervals import NO_INTERVALS, Intervals
from npu_tui.model.tables import Table
from npu_tui.model.text import printable
from npu_tui.model.trace import PS_PER_US, Indexes, Kind, Trace
from npu_tui.model.units import byte_size
from npu_tui.model.warnings import CaptureWarning
from npu_tui.readers.application.kernels import is_communication, kernels_of, rows_by_device
from npu_tui.readers.application.tasks import TEXT_COLUMNS, Tasks, is_task_table, read_tasks, with_task_types
from npu_tui.readers.context import ReadContext
from npu_tui.readers.dialects.application import COMMUNICATION, DEVICE
from npu_tui.readers.discovery.roles import Member, Role, files_of
from npu_tui.readers.streams import read_head, read_json
from npu_tui.readers.tables.cells import find_header
from npu_tui.readers.tables.sheets import read_sheet
from npu_tui.readers.traces.lanes import LanePlace, check_lane_count, trace_of_tasks
from npu_tui.readers.traces.load import read_traces
from npu_tui.readers.warning_log import WarningLog

if TYPE_CHECKING:
    import polars as pl

_LARGEST_TIMELINE_BESIDE_TABLE = 64 << 20
"""The table has every device task. The timeline adds the host's threads, which are not worth a long wait."""


def read_application(root: str, members: Sequence[Member], context: ReadContext) -> Capture:
    log = WarningLog()
    tasks, tables = None, []
    for files in _exports(files_of(members, Role.TASKS), log):
        if tasks := log.attempt(read_tasks, files, context.monitor, log):
            tables = files
            break
    streams = _read_timeline(files_of(members, Role.TIMELINE), tasks is not None, context, log)
    if tasks is not None:
        if tasks.texts["task_type"].has_nulls():
            for file in next(_exports(files_of(members, Role.TASK_TYPES), log), []):
                log.attempt(with_task_types, tasks, file)
        context.monitor.step("Grouping launches")
        devices, streams = _device_times(tasks), streams or log.attempt(_streams_of, root, tasks)
        kernels = kernels_of(tasks, context.chip)
        capture = Capture(path=root, producer="msprof", devices=devices, streams=streams, kernels=kernels)
    elif streams is not None:
        capture = capture_of_timeline(root, streams, (), context)
    else:
        raise log.first_error(root, "holds neither a table of tasks nor a timeline")
    if files_of(members, Role.PROFILER_INFO) or any(
        log.attempt(_is_torch_table, file) for file in tables[:1]
    ):
        capture.producer = "torch_npu"
    for file in files_of(members, Role.PROFILER_INFO)[:1]:
        info = log.attempt(read_json, file, dict[str, Any]) or {}
        capture.provenance = {
            key: printable(str(info[key])) for key in ("cann_version", "torch_npu_version") if info.get(key)
        }
    others = files_of(members, Role.TASK_TYPES) + files_of(members, Role.STATISTICS)
    capture.tables = tuple(map(_table_on_demand, tables + others))
    capture.warnings += log.warnings
    return capture


def _is_torch_table(file: DataFile) -> bool:
    return find_header(read_head(file), lambda names: "accelerator_core" in names) is not None


def _exports(files: Sequence[DataFile], log: WarningLog) -> Iterator[list[DataFile]]:
    """In order of preference: torch_npu's own file, then all slices of msprof's newest export."""
    own = [file for file in files if file.name.lower().startswith(("kernel_details", "trace_view"))]
    if own:
        yield own[:1]
    others = [file for file in files if file not in own]
    newest = {re.sub(r"_\d{14,17}", "", file.name): file for file in others}
    if len(newest) < len(others):
        message = f"The folder was exported more than once; {others[-1].name} is the newest, and is read."
        log.warn("older_export", message)
    if newest:
        yield [file for file in newest.values() if "_slice_" in file.name] or list(newest.values())[:1]


def _read_timeline(
    found: Sequence[DataFile], has_table: bool, context: ReadContext, log: WarningLog
) -> Trace | None:
    for files in _exports(found, log):
        size = sum(file.size for file in files)
        if has_table and size > _LARGEST_TIMELINE_BESIDE_TABLE:
            log.warn(
                "timeline_not_read",
                f"Streams come from the task table, since {files[0].name} is large ({byte_size(size)}). "
                "For its host threads, open a link to it from another folder.",
            )
            return None
        if read := log.attempt(read_traces, files, context):
            log.extend(warning for warning in read.warnings if warning.code != "no_pipes")
            return read.traces[0]
    return None


def _table_on_demand(file: DataFile) -> Table:
    def is_header(names: set[str]) -> bool:
        return is_task_table(names) or len(names - {""}) > 2

    return Table(printable(file.name), lambda: read_sheet(file, is_header).table().load())


def _device_times(tasks: Tasks) -> tuple[DeviceTime, ...]:
    if tasks.start is None:
        return (DeviceTime(None, NO_INTERVALS, NO_INTERVALS),)
    start, end, communicates = tasks.start, tasks.start + tasks.length, is_communication(tasks)
    devices = []
    for device, rows in rows_by_device(tasks).items():
        compute, communication = rows[~communicates[rows]], rows[communicates[rows]]
        busy = [Intervals.merged(start[own], end[own]) for own in (compute, communication)]
        devices.append(DeviceTime(device, busy[0], busy[1]))
    return tuple(devices)


def _numbered(texts: pl.Series) -> tuple[list[str], Indexes]:
    """The distinct texts, and each row's index among them."""
    distinct = texts.unique(maintain_order=True)
    return distinct.to_list(), texts.replace_strict(distinct, range(len(distinct))).to_numpy().astype(
        np.int32
    )


def _streams_of(root: str, tasks: Tasks) -> Trace | None:
    import polars as pl

    if tasks.start is None:
        return None
    devices = rows_by_device(tasks)
    unnamed = pl.when(pl.Series(is_communication(tasks))).then(pl.lit("Communication"))
    stream = tasks.texts.select(pl.coalesce("Stream " + pl.col("stream"), unnamed, pl.lit("Tasks")))
    (streams, lane), (names, name) = _numbered(stream.to_series()), _numbered(tasks.texts["name"])
    check_lane_count(len(devices) * len(streams), root)
    places: list[LanePlace] = []
    for device, rows in devices.items():
        lane[rows] += len(places)
        places += [
            LanePlace(DEVICE if len(devices) == 1 else f"Device {device}", each, "task") for each in streams
        ]
    return trace_of_tasks(
        root, "application", "us", places, lane, tasks.start, tasks.start + tasks.length, names, name
    )


def capture_of_timeline(
    root: str, trace: Trace, warnings: Sequence[CaptureWarning], context: ReadContext
) -> Capture:
    """Without a table, the device's tasks give names and durations and nothing more."""
    import polars as pl

    lanes = [lane for _, lane in trace.lanes() if lane.role == "task"]
    rows = np.concatenate([np.zeros(0, np.int64), *(np.arange(lane.first, lane.stop) for lane in lanes)])
    rows = rows[trace.events.kind[rows] == Kind.WORK.value]
    start, end = trace.events.start[rows], trace.events.end[rows]
    texts = pl.DataFrame({"name": pl.Series(trace.names, dtype=pl.String).gather(trace.events.name[rows])})
    texts = texts.with_columns(pl.lit(None, pl.String).alias(name) for name in TEXT_COLUMNS if name != "name")
    numbers = {name: np.full(len(rows), np.nan) for name in ("device", "blocks", "vector_blocks")}
    tasks = Tasks(texts, {"duration_us": (end - start) / PS_PER_US, **numbers}, {}, start)

    # The device's lanes also hold the copies that a collective is made of; the derived lanes tell them apart.
    derived = {lane.name: lane.busy for core, lane in trace.lanes() if core.name == "Overlap Analysis"}
    collectives = [lane.busy for core, lane in trace.lanes() if COMMUNICATION.fullmatch(core.name)]
    communication = derived.get("Communication") or max(
        collectives, key=lambda busy: busy.total, default=NO_INTERVALS
    )
    note = "There is no op_summary or kernel_details beside this trace: kernels have durations only."
    return Capture(
        path=root,
        producer="msprof",
        kernels=kernels_of(tasks, context.chip) if len(rows) else (),
        devices=(DeviceTime(None, derived.get("Computing") or Intervals.merged(start, end), communication),),
        streams=trace,
        warnings=(
            *warnings,
            CaptureWarning("no_task_table", note if len(rows) else "No kernel ran on the device."),
        ),
    )
