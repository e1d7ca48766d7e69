"""A whole-application profile, from its task table, its timeline or both."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from npu_tui.model.capture import Capture, DeviceTime
from npu_tui.model.files import DataFile
from npu_tui.model.intervals import NO_INTERVALS, Intervals
from npu_tui.model.tables import Table
from npu_tui.model.text import printable
from npu_tui.model.trace import PS_PER_US, Kind, Trace
from npu_tui.model.units import byte_size
from npu_tui.model.warnings import CaptureWarning
from npu_tui.readers.application.kernels import is_communication, kernels_of, rows_by_device
from npu_tui.readers.application.tasks import TEXT_COLUMNS, Tasks, is_task_table, read_tasks, with_task_types
from npu_tui.readers.context import ReadContext
from npu_tui.readers.dialects.application import COMMUNICATION, DEVICE
from npu_tui.readers.isolation import Log
from npu_tui.readers.lanes import Place, trace_of_tasks
from npu_tui.readers.roles import Member, Role, files_of
from npu_tui.readers.sheets import read_sheet
from npu_tui.readers.streams import read_json
from npu_tui.readers.traces import read_traces

_LARGEST_TIMELINE_BESIDE_TABLE = 64 << 20
"""The table has every device task. The timeline adds the host's threads, which are not worth a long wait."""


def read_application(root: str, members: Sequence[Member], context: ReadContext) -> Capture:
    log = Log()
    context.monitor.step("Reading tasks")
    files = _one_export(files_of(members, Role.TASKS), log)
    sheets = [sheet for file in files if (sheet := log.attempt(read_sheet, file, is_task_table))]
    log.extend(warning for sheet in sheets for warning in sheet.warnings)
    tasks = log.attempt(read_tasks, sheets, log) if sheets else None
    streams = _read_timeline(
        _one_export(files_of(members, Role.TIMELINE), log), tasks is not None, context, log
    )
    if tasks is not None:
        if tasks.texts["task_type"].has_nulls():
            for file in _one_export(files_of(members, Role.TASK_TYPES), log):
                log.attempt(with_task_types, tasks, file)
        context.monitor.step("Grouping launches")
        devices, streams = _device_times(tasks), streams or _streams_of(root, tasks)
        capture = Capture(
            path=root,
            producer="msprof",
            devices=devices,
            streams=streams,
            kernels=kernels_of(tasks, context.chip),
        )
    elif streams is not None:
        capture = capture_of_timeline(root, streams, (), context)
    else:
        raise log.errors[0]
    if any("accelerator_core" in sheet.names for sheet in sheets) or files_of(members, Role.PROFILER_INFO):
        capture.producer = "torch_npu"
    for file in files_of(members, Role.PROFILER_INFO)[:1]:
        info = log.attempt(read_json, file, dict[str, Any]) or {}
        capture.provenance = {
            key: printable(str(info[key])) for key in ("cann_version", "torch_npu_version") if info.get(key)
        }
    others = files_of(members, Role.TASK_TYPES) + files_of(members, Role.STATISTICS)
    capture.tables = (*(sheet.table() for sheet in sheets), *map(_table_on_demand, others))
    capture.warnings += log.warnings
    return capture


def _one_export(files: Sequence[DataFile], log: Log) -> list[DataFile]:
    """torch_npu's own file if there is one, else all slices of msprof's newest export."""
    if own := [file for file in files if file.name.lower().startswith(("kernel_details", "trace_view"))]:
        return own[:1]
    newest = {re.sub(r"_\d{14,17}", "", file.name): file for file in files}
    if len(newest) < len(files):
        log.warn(
            "older_export",
            f"The folder was exported more than once; {files[-1].name} is the newest, and is read.",
        )
    sliced = [file for file in newest.values() if "_slice_" in file.name]
    return sliced or list(newest.values())[:1]


def _read_timeline(
    files: Sequence[DataFile], has_table: bool, context: ReadContext, log: Log
) -> Trace | None:
    size = sum(file.size for file in files)
    if has_table and size > _LARGEST_TIMELINE_BESIDE_TABLE:
        log.warn(
            "timeline_not_read",
            f"Streams come from the task table, since {files[0].name} is large ({byte_size(size)}). For its host "
            "threads, open a link to it from another folder.",
        )
        return None
    read = log.attempt(read_traces, files, context) if files else None
    if read is None:
        return None
    log.extend(warning for warning in read.warnings if warning.code != "no_pipes")
    return read.traces[0]


def _table_on_demand(file: DataFile) -> Table:
    return Table(
        printable(file.name), lambda: read_sheet(file, lambda names: len(names - {""}) > 2).table().load()
    )


def _device_times(tasks: Tasks) -> tuple[DeviceTime, ...]:
    if tasks.start is None:
        return (DeviceTime(None, NO_INTERVALS, NO_INTERVALS),)
    start, end, communicates = tasks.start, tasks.start + tasks.length, is_communication(tasks)
    return tuple(
        DeviceTime(
            device,
            *(
                Intervals.merged(start[own], end[own])
                for own in (rows[~communicates[rows]], rows[communicates[rows]])
            ),
        )
        for device, rows in rows_by_device(tasks).items()
    )


def _streams_of(root: str, tasks: Tasks) -> Trace | None:
    if tasks.start is None:
        return None
    devices = rows_by_device(tasks)
    stream = ("Stream " + tasks.texts["stream"]).fill_null("Communication")
    streams, names = stream.unique().sort().to_list(), tasks.texts["name"].unique().sort().to_list()
    lane, name = (
        column.rank("dense").to_numpy().astype(np.int32) - 1 for column in (stream, tasks.texts["name"])
    )
    places = []
    for device, rows in devices.items():
        lane[rows] += len(places)
        places += [
            Place(DEVICE if len(devices) == 1 else f"Device {device}", each, "task") for each in streams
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
