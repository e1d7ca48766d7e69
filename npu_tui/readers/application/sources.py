"""Reads whichever files an application's profile has. Of two that say the same, one is enough."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache, partial
from typing import Any

from msgspec.structs import replace

from npu_tui.model.application import StepSums
from npu_tui.model.capture import Kernel
from npu_tui.model.files import DataFile
from npu_tui.model.language import tr
from npu_tui.model.tables import Table
from npu_tui.readers.application.collectives import CollectiveSummary, read_communication
from npu_tui.readers.application.hardware import StatedHardware, read_device_info
from npu_tui.readers.application.summaries import read_operator_totals, read_step_totals, warn_of_idle_tail
from npu_tui.readers.application.task_table import add_task_types, read_tasks
from npu_tui.readers.application.tasks import Tasks
from npu_tui.readers.application.timeline import RunEvents
from npu_tui.readers.application.trace_file import read_timeline
from npu_tui.readers.context import ReadContext
from npu_tui.readers.discovery.roles import Member, Role, files_of
from npu_tui.readers.streams import read_json
from npu_tui.readers.warning_log import WarningLog

_EXPORT_TIME = re.compile(r"_\d{14,17}")
_TORCH_FILES = ("kernel_details", "trace_view", "task_time.")


@dataclass
class Sources:
    table: Tasks | None = None
    """The kernels with their shapes and counters."""
    table_files: list[DataFile] = field(default_factory=list)
    raw_tables: list[Table] = field(default_factory=list)
    """Those that are no file of their own."""
    timeline: RunEvents | None = None
    task_times: Tasks | None = None
    """Read only where there is neither of those."""
    operators: tuple[Kernel, ...] = ()
    """Read only where there are no tasks at all."""
    steps: StepSums = field(default_factory=dict)
    collectives: CollectiveSummary = field(default_factory=CollectiveSummary)
    hardware: StatedHardware = field(default_factory=StatedHardware)
    facts: dict[str, Any] = field(default_factory=dict)
    """The keys of profiler_info.json and profiler_metadata.json."""


def read_sources(members: Sequence[Member], context: ReadContext, log: WarningLog) -> Sources:
    sources = Sources()
    table_log = WarningLog()
    table_once = cache(partial(_read_table, sources, members, context, table_log))

    def meanwhile() -> None:
        table_once()
        context.monitor.meanwhile()

    with_table = context.with_monitor(replace(context.monitor, meanwhile=meanwhile))
    for files in _exports(files_of(members, Role.TIMELINE), log):
        sources.timeline = sources.timeline or log.attempt(read_timeline, files, with_table, log)
    table_once()
    log.extend(table_log.warnings)
    log.errors += table_log.errors
    _read_companions(sources, members, log)
    databases = _own_first(files_of(members, Role.DATABASE))
    for file in databases[:1]:
        log.attempt(_read_database, sources, file, context, log)
        # torch_npu's database has all that is in msprof's beside it.
        if sources.raw_tables and sum(each.name[:6] == file.name[:6] for each in databases) > 1:
            _warn_of_older_export(file, log)
    for file in files_of(members, Role.ANALYSIS_DATABASE)[:1]:
        if not (sources.steps and sources.collectives.calls):
            log.attempt(_read_analysis, sources, file, context, log)
    _read_lesser_tables(sources, members, context, log)
    if not (sources.table or sources.timeline or sources.task_times):
        for file in (files_of(members, Role.ANALYSIS_DATABASE) + files_of(members, Role.STEP_TOTALS))[-1:]:
            warn_of_idle_tail(sources.steps, file, log)
    return sources


def _read_table(sources: Sources, members: Sequence[Member], context: ReadContext, log: WarningLog) -> None:
    for files in _exports(files_of(members, Role.TASKS), log):
        if sources.table is None and (table := log.attempt(read_tasks, files, context.monitor, log)):
            sources.table, sources.table_files = table, files


def _read_companions(sources: Sources, members: Sequence[Member], log: WarningLog) -> None:
    for file in files_of(members, Role.JOB_METADATA)[:1] + files_of(members, Role.PROFILER_INFO)[:1]:
        sources.facts |= log.attempt(read_json, file, dict[str, Any]) or {}
    for file in files_of(members, Role.DEVICE_INFO)[:1]:
        sources.hardware = log.attempt(read_device_info, file) or sources.hardware
    for file in files_of(members, Role.STEP_TOTALS)[-1:]:
        sources.steps = log.attempt(read_step_totals, file, log) or {}
    for file in files_of(members, Role.COLLECTIVES)[:1]:
        sources.collectives = log.attempt(read_communication, file) or sources.collectives


def _read_database(sources: Sources, file: DataFile, context: ReadContext, log: WarningLog) -> None:
    """What the text export lacks."""
    from npu_tui.readers.application import database

    with database.open_tables(file, context.monitor) as tables:
        sources.hardware = sources.hardware.completed(database.database_hardware(tables))
        sources.facts = database.database_facts(tables) | sources.facts
        if sources.table is None and (table := database.cached_tasks(tables, context, log)):
            sources.table = table
            sources.raw_tables.append(database.database_table(file))
        if sources.timeline is None:
            sources.timeline = database.cached_timeline(tables, context, log)


def _warn_of_older_export(newest: DataFile, log: WarningLog) -> None:
    message = tr(
        "The folder was exported more than once; {file} is the newest, and is read.", file=newest.name
    )
    log.warn("older_export", message)


def _read_analysis(sources: Sources, file: DataFile, context: ReadContext, log: WarningLog) -> None:
    from npu_tui.readers.application.database import read_analysis

    steps, collectives = read_analysis(file, context.monitor, log)
    sources.steps = sources.steps or steps
    if not sources.collectives.calls:
        sources.collectives = collectives


def _read_lesser_tables(
    sources: Sources, members: Sequence[Member], context: ReadContext, log: WarningLog
) -> None:
    task_times = next(_exports(files_of(members, Role.TASK_TYPES), log), [])
    if sources.table is not None:
        if any(not head.task_type for head in sources.table.heads):
            log.attempt(add_task_types, sources.table, task_times, context.monitor)
    elif sources.timeline is None:
        sources.task_times = log.attempt(read_tasks, task_times, context.monitor, log)
        for file in [] if sources.task_times else _own_first(files_of(members, Role.OPERATOR_TOTALS)):
            sources.operators = (
                sources.operators or log.attempt(read_operator_totals, file, context.chip, log) or ()
            )


def _own_first(files: Sequence[DataFile]) -> list[DataFile]:
    """The framework's file, which has no time in its name, then msprof's from the newest."""
    return sorted(files, key=lambda file: (not _EXPORT_TIME.search(file.name), file.name), reverse=True)


def _exports(files: Sequence[DataFile], log: WarningLog) -> Iterator[list[DataFile]]:
    """In order of preference: torch_npu's own file, then all slices of msprof's newest export."""
    own = [file for file in files if file.name.lower().startswith(_TORCH_FILES)]
    if own:
        yield own[:1]
    others = [file for file in files if file not in own]
    newest = {_EXPORT_TIME.sub("", file.name): file for file in others}
    exported = [file for file in others if _EXPORT_TIME.search(file.name)]
    if len({_EXPORT_TIME.sub("", file.name) for file in exported}) < len(exported) and not own:
        _warn_of_older_export(exported[-1], log)
    if newest:
        yield [file for file in newest.values() if "_slice_" in file.name] or list(newest.values())[:1]
