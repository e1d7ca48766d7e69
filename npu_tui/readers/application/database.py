"""msprof's and torch_npu's databases: the same tasks, chip, rank and sums as their text exports hold."""

import json
import re
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any

import numpy as np
from msgspec.structs import replace

from npu_tui.model.application import UNKNOWN, StepSums
from npu_tui.model.arrays import unique
from npu_tui.model.chips import find_chip
from npu_tui.model.errors import InputError
from npu_tui.model.files import DataFile
from npu_tui.model.language import tr
from npu_tui.model.progress import Monitor
from npu_tui.model.tables import Table
from npu_tui.model.text import printable
from npu_tui.readers.application.collectives import CallSummary, CallTimes, CollectiveSummary, LinkUse
from npu_tui.readers.application.database_tables import Integers, ProfileTables, picked
from npu_tui.readers.application.database_timeline import database_timeline, task_infos
from npu_tui.readers.application.hardware import StatedHardware, clock_during
from npu_tui.readers.application.summaries import step_sums
from npu_tui.readers.application.tasks import TaskHead, Tasks, plausible_tasks
from npu_tui.readers.application.timeline import RunEvents
from npu_tui.readers.application.times import NS_PER_US
from npu_tui.readers.chrome.columns import Interner
from npu_tui.readers.context import ReadContext
from npu_tui.readers.tables.counter_columns import Columns, counter_names
from npu_tui.readers.tables.database import open_database
from npu_tui.readers.tables.sheets import number, plausible, text_table
from npu_tui.readers.traces import cache
from npu_tui.readers.warning_log import WarningLog

_TENSORS = [f"{way}{what}" for way in ("input", "output") for what in ("Shapes", "DataTypes", "Formats")]
_NOT_ON_THAT_SIDE = re.compile(r"aiv_(mac|mte1|fixpipe)_(time|ratio)")
"""The database has these too, always as 0."""
_DECIMALS = 3
"""The text export's. With as many, both exports give the same figures."""


@contextmanager
def open_tables(file: DataFile, monitor: Monitor) -> Iterator[ProfileTables]:
    with open_database(file) as database:
        try:
            yield ProfileTables(database, file, monitor)
        except sqlite3.OperationalError as error:
            if str(error) != "interrupted":
                raise
            monitor.check()
            # Ctrl-C during a query is raised in the progress handler, where sqlite3 drops it.
            raise KeyboardInterrupt from None


def cached_timeline(tables: ProfileTables, context: ReadContext, log: WarningLog) -> RunEvents:
    files, read = [tables.file], partial(database_timeline, tables)
    timeline, key = cache.read_through(files, context, log, "timeline", RunEvents, read)
    return replace(timeline, trace=cache.attached(timeline.trace, key, files))


def cached_tasks(tables: ProfileTables, context: ReadContext, log: WarningLog) -> Tasks | None:
    read = partial(database_tasks, tables)
    tasks, _ = cache.read_through([tables.file], context, log, "tasks", Tasks | None, read)
    return None if tasks is None else tasks.writable()


def database_tasks(tables: ProfileTables, log: WarningLog) -> Tasks | None:
    """The rows of op_summary. None if no kernel or collective is described."""
    task, info, call = map(tables.table, ("TASK", "COMPUTE_TASK_INFO", "COMMUNICATION_OP"))
    described = task_infos(task, info)
    rows = np.flatnonzero(described != UNKNOWN)
    task, info = picked(task, rows), picked(info, described[rows])
    if not len(rows) + len(call["opName"]):
        return None
    keys, text = Interner(), tables.text
    columns = (
        info["name"],
        info["opType"],
        info["taskType"],
        task["taskType"],
        *(info[name] for name in _TENSORS),
        info["hf32Eligible"],
    )
    head = keys.column(zip(*(each.tolist() for each in columns), strict=True))
    heads = [
        TaskHead(text(name), text(operator), text(own_type) or text(runtime_type), *map(text, rest))
        for name, operator, own_type, runtime_type, *rest in keys
    ]
    head = np.append(head, len(heads) + np.arange(len(call["opName"]))).astype(np.int32)
    heads += [
        TaskHead(text(name), text(operator), "COMMUNICATION")
        for name, operator in zip(call["opName"].tolist(), call["opType"].tolist(), strict=True)
    ]
    start_ns, end_ns, device = (
        np.append(task[name], call[name]) for name in ("startNs", "endNs", "deviceId")
    )
    of_kernels = {
        "stream": task["streamId"],
        "task": task["taskId"],
        # Schema 1.0.0 has the second spelling.
        "blocks": np.maximum(info["blockNum"], info["blockDim"]),
        "vector_blocks": np.maximum(info["mixBlockNum"], info["mixBlockDim"]),
    }

    def padded(values: np.ndarray) -> np.ndarray:
        return np.append(values, np.full(len(head) - len(rows), np.nan))

    numbers = {
        name: padded(np.where(values == UNKNOWN, np.nan, values)) for name, values in of_kernels.items()
    }
    numbers |= {"duration_us": (end_ns - start_ns) / NS_PER_US, "device": device.astype(np.float64)}
    numbers["duration_us"][start_ns <= UNKNOWN] = np.nan
    tasks = Tasks.of(heads, head, start_ns, numbers)
    tasks.counters = {name: padded(values) for name, values in _counters(tables, task).items()}
    return plausible_tasks(tasks, tables.file.path, log)


def _counters(tables: ProfileTables, task: Integers) -> Columns:
    records = tables.columns("TASK_PMU_INFO", ("name", "value", "globalTaskId"))
    is_known = ~np.isnan(records["value"]) & (records["globalTaskId"] != UNKNOWN)
    counters = {}
    for key in unique(records["name"][is_known]).tolist():
        name = tables.text(key).lower().replace("_extra", "")
        name = (
            "aicore_time" if name in ("aic_total_time", "total_time") else name.replace("total_time", "time")
        )
        if counter_names([name]) and not _NOT_ON_THAT_SIDE.fullmatch(name):
            own = np.flatnonzero(is_known & (records["name"] == key))
            of_task = task_infos(task, {"globalTaskId": records["globalTaskId"][own]})
            values = plausible(np.append(records["value"][own], np.nan))[of_task]
            is_time = name.endswith("_time")
            counters[f"{name}(us)" if is_time else name] = np.round(
                values / (NS_PER_US if is_time else 1), _DECIMALS
            )
    return counters


def database_hardware(tables: ProfileTables) -> StatedHardware:
    chips = (find_chip(str(name)) for (name,) in tables.rows("NPU_INFO", "name"))
    chip, clock = next(filter(None, chips), None), tables.table("AICORE_FREQ")
    starts = tables.columns("TASK", ["startNs"])["startNs"]
    return StatedHardware(
        family=chip.family if chip else None,
        clock_mhz=clock_during(clock["timestampNs"], clock["freq"].astype(np.float64), starts),
    )


def database_facts(tables: ProfileTables) -> dict[str, Any]:
    """Under the keys of profiler_info.json and profiler_metadata.json."""
    facts: dict[str, Any] = {}
    for name, value in tables.rows(
        "META_DATA", "name, value", "WHERE name IN ('distributed_args', 'parallel_group_info')"
    ):
        with suppress(ValueError, TypeError, RecursionError):
            facts[name] = json.loads(value)
    ranks = set(tables.table("RANK_DEVICE_MAP")["rankId"].tolist())
    return facts | ({"rank_id": ranks.pop()} if len(ranks) == 1 else {})


def database_table(file: DataFile) -> Table:
    """Its kernels and collectives, as the rows of a table that is read when it is shown."""
    return Table(printable(file.name), partial(_tasks_as_text, file))


def _tasks_as_text(file: DataFile, monitor: Monitor) -> Any:
    with open_tables(file, monitor) as tables:
        tasks = database_tasks(tables, WarningLog())
    if tasks is None:
        raise InputError(file.path, tr("lists no task with a name and a duration"))
    figures = tasks.numbers | tasks.counters
    columns = (
        ["" if np.isnan(each) else f"{each:.15g}" for each in own.tolist()] for own in figures.values()
    )
    starts = [""] * len(tasks) if tasks.start_ns is None else tasks.start_ns.tolist()
    rows = zip(tasks.head.tolist(), starts, *columns, strict=True)
    header = [*TaskHead._fields, "start_ns", *figures]
    return text_table(file.name, header, [(*tasks.heads[head], *rest) for head, *rest in rows]).load(monitor)


def read_analysis(file: DataFile, monitor: Monitor, log: WarningLog) -> tuple[StepSums, CollectiveSummary]:
    """analysis.db, which holds what step_trace_time.csv and communication.json do."""
    with open_tables(file, monitor) as tables:
        steps = list(
            tables.rows("StepTraceTime", "step, computing, communication_not_overlapped, free, overlapped")
        )
        call = "hccl_op_name, group_name, step"
        links: dict[tuple[object, ...], dict[str, LinkUse]] = {}
        for *key, transport, size, time in tables.rows(
            "CommAnalyzerBandwidth", f"{call}, transport_type, transit_size, transit_time"
        ):
            links.setdefault(tuple(key), {})[str(transport)] = LinkUse(number(size) or 0, number(time) or 0)
        times = tables.rows(
            "CommAnalyzerTime", f"{call}, start_timestamp, elapse_time, transit_time, wait_time"
        )
        entries = [
            (
                str(name),
                str(step),
                CallSummary(
                    CallTimes(*(number(each) or 0 for each in figures)), links.get((name, group, step), {})
                ),
            )
            for name, group, step, *figures in times
        ]
    if not steps and not entries:
        raise InputError(file.path, tr("the database holds neither steps nor collectives"))
    return step_sums(steps, file, log) if steps else {}, CollectiveSummary.of(entries)
