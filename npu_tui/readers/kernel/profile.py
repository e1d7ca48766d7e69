"""A kernel-level profile: its launches, and what they share."""

import re
from collections import Counter
from collections.abc import Sequence
from functools import partial
from itertools import groupby
from pathlib import PurePosixPath

import numpy as np
from msgspec import Struct

from npu_tui.model.capture import Capture, Kernel
from npu_tui.model.chips import Chip
from npu_tui.model.files import DataFile
from npu_tui.model.language import tr
from npu_tui.model.progress import UNWATCHED, Monitor
from npu_tui.model.sharing import in_order
from npu_tui.model.text import natural_key
from npu_tui.readers.archives.names import SUFFIX
from npu_tui.readers.context import ReadContext
from npu_tui.readers.dialects import BY_NAME
from npu_tui.readers.discovery.layout import MADE_BY_PROFILER, by_launch
from npu_tui.readers.discovery.roles import Member, Role, files_of
from npu_tui.readers.kernel.basics import basics_by_row, read_hardware
from npu_tui.readers.kernel.block_rows import BlockRows, is_metric_table, rows_of
from npu_tui.readers.kernel.launch import LaunchFiles
from npu_tui.readers.streams import read_json
from npu_tui.readers.tables.sheets import read_sheet
from npu_tui.readers.warning_log import WarningLog

_LAUNCHES_AT_A_TIME, _MOST_BATCHES = 4, 200
_SHARED = (Role.HARDWARE, Role.STATUS, Role.PRODUCER, Role.SYNTHETIC)
_EXTENSION = re.compile(
    r"((\.trace)?\.(json|csv|bin)(\.gz)?|\.(npu[.-]|nc)?rep)$|" + SUFFIX.pattern, re.IGNORECASE
)
_LATER_COLLECTION = re.compile(r"(.*)/collection-p\d+-(\d{1,9})")


def read_profile(root: str, members: Sequence[Member], context: ReadContext) -> Capture:
    log = WarningLog()
    hardware = [
        read
        for file in files_of(members, Role.HARDWARE)[:1]
        if (read := log.attempt(read_hardware, file, log))
    ]
    launches = read_launches(root, members, context, log, hardware[0][0] if hardware else None)
    if not launches:
        raise log.first_error(root, tr("holds no launch: its tables are empty"))
    provenance: dict[str, str] = {}
    for file in files_of(members, Role.PRODUCER):
        from npu_tui.readers.kernel.producer import read_producer

        provenance |= log.attempt(read_producer, file, log) or {}
    for file in files_of(members, Role.STATUS):
        log.attempt(_check_status, file, log)
    dialects = [BY_NAME[launch.traces[0].dialect] for launch in launches.values() if launch.traces]
    return Capture(
        path=root,
        producer=_producer(members, [dialect.producer for dialect in dialects]),
        kernels=numbered([launch.kernel() for launch in launches.values()]),
        tables=tuple(table for _, table in hardware),
        provenance=provenance,
        synthetic=any(dialect.synthetic for dialect in dialects),
        warnings=log.warnings,
    )


def read_launches(
    root: str, members: Sequence[Member], context: ReadContext, log: WarningLog, hardware: Chip | None = None
) -> dict[str, LaunchFiles]:
    """By folder, in launch order. One of which nothing can be read is left out, with a warning."""
    by_folder = by_launch(member for member in members if member.role not in _SHARED)
    folders = sorted(by_folder, key=natural_key)
    named = [(by_folder[folder], _name_from_path(root, folder)) for folder in folders]
    read = partial(_read_launch, context.with_monitor(UNWATCHED), hardware, len(folders) > 1)
    launches = {}
    # The launches that a helper sends together share their names and labels, which saves memory.
    batch = max(_LAUNCHES_AT_A_TIME, len(folders) // _MOST_BATCHES)
    in_turn = in_order(read, named, tr("Reading launches"), context.monitor, batch=batch)
    for folder, launch in zip(folders, in_turn, strict=True):
        if launch.is_empty:
            log.extend(launch.log.warnings)
            log.errors += launch.log.errors
        else:
            launches[folder] = launch
    _deal_traces(launches, context, hardware)
    return {folder: launch for folder, launch in launches.items() if not launch.is_empty}


def _read_launch(
    context: ReadContext,
    hardware: Chip | None,
    is_one_of_many: bool,
    named: tuple[list[Member], str],
    monitor: Monitor,
) -> LaunchFiles:
    members, name = named
    own = context.with_monitor(monitor.silent() if is_one_of_many else monitor)
    return LaunchFiles(members, name, own, hardware)


def _name_from_path(root: str, folder: str) -> str:
    """For files that name no kernel: the kernel's folder, else the capture's own name."""
    path = PurePosixPath(folder)
    if not folder.startswith(root.rstrip("/") + "/"):
        name = PurePosixPath(root).name
        return "unnamed" if MADE_BY_PROFILER.fullmatch(name) else _EXTENSION.sub("", name)
    name = path.parent.name if path.name.isdigit() else path.name
    return re.sub(r"^op-|^\d{4}_|_reports$", "", name)


def _deal_traces(launches: dict[str, LaunchFiles], context: ReadContext, hardware: Chip | None) -> None:
    """One trace file may hold every launch. Each time origin goes to its launch, or becomes one."""
    collections = {
        (match[1], f"process0.result{int(match[2])}"): launch
        for folder, launch in launches.items()
        if (match := _LATER_COLLECTION.fullmatch(folder))
    }
    held = [
        (folder, launch, [trace for trace in launch.traces if re.search(r"result\d|KERNEL\d", trace.label)])
        for folder, launch in launches.items()
    ]
    for folder, holder, mixed in held:
        holder.traces = [trace for trace in holder.traces if trace not in mixed]
        groups = groupby(mixed, key=lambda trace: re.sub(r"\.device\d+\.replay\d+$", "", trace.label))
        for index, (label, traces) in enumerate(groups):
            # The tables beside the trace are those of result 0, and of no other.
            is_later = holder.tables and re.search(r"result0*[1-9]", label)
            target = collections.get((folder, label)) or (holder if index == 0 and not is_later else None)
            if target is None:
                name = holder.basics.name or holder.name
                target = launches[f"{folder}/{label}"] = LaunchFiles([], name, context, hardware)
            target.traces = sorted([*target.traces, *traces], key=lambda trace: not trace.has_pipes)


def numbered(kernels: Sequence[Kernel]) -> tuple[Kernel, ...]:
    """Gives ordinals to the kernels that share a name."""
    total, seen = Counter(kernel.name for kernel in kernels), Counter[str]()
    for kernel in kernels:
        if total[kernel.name] > 1:
            kernel.ordinal = seen[kernel.name]
            seen[kernel.name] += 1
    return tuple(kernels)


def _producer(members: Sequence[Member], of_traces: Sequence[str]) -> str:
    roles = {member.role for member in members}
    is_its_folder = Role.HARDWARE in roles or "npu-compute" in of_traces
    if roles & {Role.SUMMARY, Role.SUMMARY_DB} or (is_its_folder and Role.BASIC_INFO not in roles):
        return "npu-compute"
    if roles & {Role.BASIC_INFO, Role.METRICS} or not (of_traces or roles & {Role.INSTRUCTIONS, Role.LINES}):
        return "msprof op"
    return of_traces[0] if of_traces else "msprof op simulator"


class _Status(Struct):
    complete: bool = True
    issues: list[object] = []


def _check_status(file: DataFile, log: WarningLog) -> None:
    status = read_json(file, _Status)
    if not status.complete:
        issues = "; ".join(map(str, status.issues[:3]))[:400] or tr("no reason is given")
        log.warn(
            "collection_incomplete",
            tr("The profiler says that this capture is partial: {issues}.", issues=issues),
        )


def read_loose_metrics(root: str, members: Sequence[Member], context: ReadContext) -> Capture:
    """A metric CSV under any name. With an `Op Name` column it may hold several kernels."""
    sheet = read_sheet(members[0].file, is_metric_table)
    if "op_name" not in sheet.names or not len(sheet):
        return read_profile(root, [Member(Role.METRICS, members[0].file)], context)
    log = WarningLog()
    basics, (blocks, names, values) = basics_by_row(sheet), rows_of(sheet, log)
    kernels = []
    for name in dict.fromkeys(each.name for each in basics):
        rows = np.flatnonzero([each.name == name for each in basics])
        launch = LaunchFiles([], _name_from_path(root, ""), context)
        launch.basics, launch.tables = basics[rows[0]], [sheet.table()]
        launch.count([BlockRows(blocks and tuple(blocks[row] for row in rows), names, values[:, rows])])
        kernels.append(launch.kernel())
    return Capture(path=root, producer="msprof op", kernels=tuple(kernels), warnings=log.warnings)
