"""msprof-analyze's step table of a cluster, as text or as a database: one capture of sums for each rank.

A row of type `stage` holds the maxima over a pipeline stage's ranks. Only its list of ranks is read.
"""

import re
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from npu_tui.model.application import Application, JobRank, ParallelGroup
from npu_tui.model.capture import Capture, DeviceTime
from npu_tui.model.errors import InputError
from npu_tui.model.files import DataFile
from npu_tui.model.intervals import NO_INTERVALS
from npu_tui.model.language import tr
from npu_tui.model.tables import Table
from npu_tui.readers.application.headers import CLUSTER_RANK, is_step_totals
from npu_tui.readers.application.summaries import (
    StepRow,
    step_rows,
    step_sums,
    warn_of_dropped,
    warn_of_idle_tail,
)
from npu_tui.readers.context import ReadContext
from npu_tui.readers.discovery.roles import Member
from npu_tui.readers.streams import read_head
from npu_tui.readers.tables.database import has_tables, is_database, open_database
from npu_tui.readers.tables.sheets import number, read_sheet
from npu_tui.readers.warning_log import WarningLog

_TABLE = "ClusterStepTraceTime"
_QUERY = (
    f"SELECT type, [index], step, computing, communication_not_overlapped, free, overlapped FROM {_TABLE}"
)


class _Row(NamedTuple):
    kind: str
    """`rank` or `stage`."""
    ranks: str
    """The `Index` column: `3`, or for a stage `(0, 1, 2, 3)`."""
    step: StepRow


def is_cluster_database(file: DataFile) -> bool:
    return has_tables(file, {_TABLE})


def read_cluster_table(root: str, members: Sequence[Member], context: ReadContext) -> tuple[Capture, ...]:
    file, log = members[0].file, WarningLog()
    rows, tables = _read_database(file) if is_database(read_head(file)) else _read_text(file, log)
    by_rank: dict[int, list[StepRow]] = defaultdict(list)
    stages, dropped = set(), 0
    for row in rows:
        rank = number(row.ranks)
        if row.kind.lower() == "stage" or row.ranks.startswith("("):
            stages.add(tuple(sorted(map(int, re.findall(r"\d{1,9}", row.ranks)))))
        elif rank is not None and rank >= 0 and rank.is_integer():
            by_rank[int(rank)].append(row.step)
        else:
            dropped += 1
    pipelines = _pipelines(stages)
    applications = {}
    for rank in sorted(by_rank):
        try:
            steps = step_sums(by_rank[rank], file, log)
        except InputError:
            dropped += len(by_rank[rank])
            continue
        warn_of_idle_tail(steps, file, log)
        groups = (pipelines[rank],) if rank in pipelines else ()
        applications[rank] = Application(steps=steps, rank=JobRank(id=rank, groups=groups))
    if not applications:
        raise InputError(file.path, tr("lists no rank with its Index and its times"))
    warn_of_dropped(dropped, file, log)
    note = tr("These are only the sums of each rank. For its kernels, open that rank's own folder.")
    log.warn("sums_only", note)
    warnings = log.warnings
    return tuple(
        Capture(
            path=f"{root}/rank{rank}",
            producer="msprof-analyze",
            kernels=(),
            devices=(DeviceTime(None, NO_INTERVALS, NO_INTERVALS),),
            application=application,
            tables=tables,
            warnings=warnings,
        )
        for rank, application in applications.items()
    )


def _read_text(file: DataFile, log: WarningLog) -> tuple[list[_Row], tuple[Table, ...]]:
    sheet = read_sheet(file, is_step_totals)
    log.extend(sheet.warnings)
    ranks = sheet.texts(sheet.first_of(*CLUSTER_RANK))
    return list(map(_Row, sheet.texts("type"), ranks, step_rows(sheet))), (sheet.table(),)


def _read_database(file: DataFile) -> tuple[list[_Row], tuple[Table, ...]]:
    with open_database(file) as database:
        return [_Row(str(row[0]), str(row[1]), row[2:]) for row in database.execute(_QUERY)], ()


def _pipelines(stages: set[tuple[int, ...]]) -> dict[int, ParallelGroup]:
    """By rank. The first ranks of the stages form one pipeline, the second ones the next."""
    ordered = sorted(stages - {()})
    if len(ordered) < 2 or len(set(map(len, ordered))) > 1:
        return {}
    pipelines: dict[int, ParallelGroup] = {}
    for ranks in zip(*ordered, strict=True):
        pipelines |= dict.fromkeys(ranks, ParallelGroup("pp", ranks))
    return pipelines
