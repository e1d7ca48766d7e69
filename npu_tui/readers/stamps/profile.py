"""Time stamps as a trace and as tables.

Each core gets a lane of the intervals between the user's own stamps, which is the same with and without
the built-in ones, and a second lane with every stamp where there are built-in ones.
"""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from npu_tui.model.capture import Capture, Kernel
from npu_tui.model.errors import InputError
from npu_tui.model.language import tr, trn
from npu_tui.model.tables import Table
from npu_tui.model.text import printable
from npu_tui.model.trace import PS_PER_US, Trace, Unit
from npu_tui.readers.chrome.columns import Interner
from npu_tui.readers.context import ReadContext
from npu_tui.readers.dialects.dialect import side_named
from npu_tui.readers.discovery.roles import Member, Role
from npu_tui.readers.stamps.runs import Stamp, StampRun, log_runs, table_runs
from npu_tui.readers.tables.sheets import text_table
from npu_tui.readers.traces.lanes import LanePlace, trace_of_tasks
from npu_tui.readers.warning_log import WarningLog

_LONGEST_COUNT = 2**62 // (PS_PER_US // 50)


class _Interval(NamedTuple):
    place: LanePlace
    first: Stamp
    second: Stamp

    @property
    def length(self) -> int:
        return self.second.counter - self.first.counter


def read_stamps(root: str, members: Sequence[Member], context: ReadContext) -> Capture:
    log = WarningLog()
    intervals = []
    for role, file in members:
        read_runs = table_runs if role == Role.STAMP_TABLE else log_runs
        for run in log.attempt(read_runs, file, log) or ():
            intervals += list(_intervals(run))
    if backwards := sum(interval.length < 0 for interval in intervals):
        message = trn(
            "Left out: {count} interval in which the counter goes back.",
            "Left out: {count} intervals in which the counter goes back.",
            backwards,
        )
        log.warn("stamps_backwards", message, backwards)
        intervals = [interval for interval in intervals if interval.length >= 0]
    if not intervals:
        raise log.first_error(root, tr("holds fewer than two time stamps of any one core"))
    mhz = context.chip.stamp_mhz if context.chip else None
    if mhz is None:
        log.warn(
            "stamp_rate_unknown",
            tr(
                "Times are cycles of the system counter, not of the core. Give --soc for microseconds: "
                "it runs at 50 MHz on A2 and A3, and at 1 GHz on A5."
            ),
        )
    kernel = Kernel(
        name=printable(root.rpartition("/")[2]),
        named=False,
        chip=context.chip,
        mode="board",
        traces=(_trace(root, intervals, mhz),),
        tables=tuple(_tables(intervals, mhz)),
        warnings=log.warnings,
    )
    return Capture(path=root, producer="time stamps", kernels=(kernel,))


def _intervals(run: StampRun) -> Iterator[_Interval]:
    own, side = [stamp for stamp in run.stamps if not stamp.built_in], side_named(run.core)
    lanes = {LanePlace(run.core, "stamps", "task", side): own}
    if len(own) < len(run.stamps):
        lanes[LanePlace(run.core, "all stamps", "other", side)] = run.stamps
    return (_Interval(place, *pair) for place, stamps in lanes.items() for pair in pairwise(stamps))


def _trace(root: str, intervals: Sequence[_Interval], mhz: float | None) -> Trace:
    origin = min(each.first.counter for each in intervals)
    if max(each.second.counter for each in intervals) - origin > _LONGEST_COUNT:
        raise InputError(root, tr("its counters lie too far apart to be those of one run"))
    counts = np.array([(each.first.counter - origin, each.second.counter - origin) for each in intervals])
    start, end = counts.T * (round(PS_PER_US / mhz) if mhz else 1)
    places, names = Interner(), Interner()
    lane = places.column(each.place for each in intervals)
    name = names.column(f"{each.first.name} > {each.second.name}" for each in intervals)
    unit: Unit = "us" if mhz else "cycles"
    return trace_of_tasks(root, "time-stamps", unit, list(places), lane, start, end, list(names), name)


def _tables(intervals: Sequence[_Interval], mhz: float | None) -> Iterator[Table]:
    for title, role in ((tr("Time stamps"), "task"), (tr("Time stamps, with the built-in ones"), "other")):
        rows = [
            (each.place.core, each.first.name, each.second.name, each.length, mhz and each.length / mhz)
            for each in intervals
            if each.place.role == role
        ]
        if rows:
            yield text_table(title, ("core", "from", "to", "counter cycles", "time(us)"), rows)
