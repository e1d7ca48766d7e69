"""Ascend C time stamps, as printed lines or as show_kernel_debug_data's tables.

Each core gets a lane of the intervals between the user's own stamps, which is the same with and without
the built-in ones, and a second lane with every stamp where there are built-in ones.
"""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from npu_tui.model.capture import Capture, Kernel
from npu_tui.model.errors import InputError
from npu_tui.model.files import DataFile
from npu_tui.model.text import counted, printable
from npu_tui.model.trace import PS_PER_US
from npu_tui.readers.chrome.columns import Interner
from npu_tui.readers.context import ReadContext
from npu_tui.readers.dialects.dialect import side_named
from npu_tui.readers.isolation import Log
from npu_tui.readers.lanes import Place, trace_of_tasks
from npu_tui.readers.roles import Member, Role
from npu_tui.readers.sheets import read_sheet, text_table
from npu_tui.readers.streams import read_all

STAMP_LINE = re.compile(
    rb"descId\s+is\s+(\d{1,10}),\s*rsv\s+is\s+\d+,\s*timeStamp\s+is\s+(\d{1,20}),\s*pcPtr\s+is\s+\d+(?:,\s*entry\s+is\s+(\d{1,20})[.\s])?",
    re.IGNORECASE,
)
_LOG_ITEM = re.compile(STAMP_LINE.pattern + rb"|DumpHead:\s*(\w+-\d+)", re.IGNORECASE)
_ID_COLUMN = "打点标识"
_ENTRY = "entry"
_LONGEST_TICKS = 2**62 // (PS_PER_US // 50)

_BUILT_IN_RUNS = {
    0x00: ("WRAP_", "FIRST MC2_CTX WK_SPACE INIT_DUMP FFTS_ADDR CLEAR_WK_SPAC"),
    0x30: ("", "TPIPE BUFFER"),
    0x60: ("MATMUL_", "SERVER SERVER_INIT SERVER_OBJ MATRIX_KFC CLIENT_KFC WAIT_EVE OBJ"),
    0x90: ("TILING_", "DATA DATA_STRUCT DATA_MEMBER"),
}
_BUILT_IN = {
    first + offset: prefix + name
    for first, (prefix, names) in _BUILT_IN_RUNS.items()
    for offset, name in enumerate(names.split())
}
_MC2_IDS = range(0x1000, 0x2000)


class _Stamp(NamedTuple):
    name: str
    built_in: bool
    counter: int


class _Run(NamedTuple):
    """The stamps of one core in one launch."""

    core: str
    stamps: list[_Stamp]


def _stamp(identifier: str, counter: int) -> _Stamp:
    """Other ids in the reserved range are the user's: the vendor's own example uses 11."""
    if not re.fullmatch("[0-9]{1,10}", identifier):
        return _Stamp(identifier.upper().removeprefix("TIME_STAMP_"), True, counter)
    number = int(identifier)
    name = f"MC2_{number:#x}" if number in _MC2_IDS else _BUILT_IN.get(number)
    return _Stamp(name or str(number), name is not None, counter)


def is_stamp_table(names: set[str]) -> bool:
    return {_ID_COLUMN, "cycle"} <= names


def _table_runs(file: DataFile, log: Log) -> list[_Run]:
    # The column of differences is not used: its first row holds the absolute counter.
    sheet = read_sheet(file, is_stamp_table)
    log.extend(sheet.warnings)
    counters = [cell or "" for cell in sheet.plain_digits(["cycle"])["cycle"]]
    for row, counter in enumerate(counters):
        if not re.fullmatch(r"[0-9]{1,20}(\.0*)?", counter):
            raise sheet.error(row, "cycle", "is not a whole number")
    match = re.fullmatch(r"time_stamp_core_(.+)\.csv", file.name, re.IGNORECASE)
    stamps = [
        _stamp(name, int(text.split(".")[0]))
        for name, text in zip(sheet.texts(_ID_COLUMN), counters, strict=True)
    ]
    return [_Run(f"core {match[1]}" if match else "core", stamps)]


def _log_runs(file: DataFile, log: Log) -> list[_Run]:
    runs: list[_Run] = []
    heading, entry, unnamed = None, b"", 0
    for identifier, counter, own_entry, core in _LOG_ITEM.findall(read_all(file) + b"\n"):
        if core:
            heading = core.decode()
            runs.append(_Run(heading, []))
            continue
        stamp, stamps = _stamp(identifier.decode(), int(counter)), runs[-1].stamps if runs else None
        if stamps is None or (
            stamps and (stamp.counter < stamps[-1].counter or (own_entry or entry) != entry)
        ):
            runs.append(_Run(heading or f"core {unnamed}", []))
            unnamed += heading is None
        entry = own_entry or entry
        if not runs[-1].stamps and own_entry and 0 < int(own_entry) <= stamp.counter:
            runs[-1].stamps.append(_Stamp(_ENTRY, False, int(own_entry)))
        runs[-1].stamps.append(stamp)
    if unnamed > 1:
        log.warn(
            "cores_inferred", f"The lines name no core. {unnamed} runs were told apart by their counters."
        )
    return runs


def _intervals(run: _Run, with_built_in: bool) -> Iterator[tuple[_Stamp, _Stamp]]:
    return pairwise(stamp for stamp in run.stamps if with_built_in or not stamp.built_in)


def read_stamps(root: str, members: Sequence[Member], context: ReadContext) -> Capture:
    log = Log()
    readers = [
        (_table_runs if member.role == Role.STAMP_TABLE else _log_runs, member.file) for member in members
    ]
    runs = [run for read, file in readers for run in log.attempt(read, file, log) or ()]
    spans = [
        (
            Place(
                run.core,
                "all stamps" if every else "stamps",
                "other" if every else "task",
                side_named(run.core),
            ),
            a,
            b,
        )
        for run in runs
        for every in (False, True)[: 1 + any(stamp.built_in for stamp in run.stamps)]
        for a, b in _intervals(run, every)
    ]
    if backwards := sum(b.counter < a.counter for _, a, b in spans):
        log.warn(
            "stamps_backwards",
            f"Left out: {counted(backwards, 'interval')} in which the counter goes back.",
            backwards,
        )
        spans = [(place, a, b) for place, a, b in spans if b.counter >= a.counter]
    if not spans:
        raise (
            log.errors[0]
            if log.errors
            else InputError(root, "holds fewer than two time stamps of any one core")
        )
    origin = min(a.counter for _, a, _ in spans)
    if max(b.counter for _, _, b in spans) - origin > _LONGEST_TICKS:
        raise InputError(root, "its counters lie too far apart to be those of one run")

    mhz = context.chip.stamp_mhz if context.chip else None
    if mhz is None:
        log.warn(
            "stamp_rate_unknown",
            "Times are cycles of the system counter, not of the core. Give --soc for microseconds: it runs at "
            "50 MHz on A2 and A3, and at 1 GHz on A5.",
        )
    start, end = np.array([(a.counter - origin, b.counter - origin) for _, a, b in spans], np.int64).T
    scale = round(PS_PER_US / mhz) if mhz else 1
    places, names = Interner(), Interner()
    lane = places.column((place for place, _, _ in spans), len(spans))
    name = names.column((f"{a.name} > {b.name}" for _, a, b in spans), len(spans))
    unit = "us" if mhz else "cycles"
    trace = trace_of_tasks(
        root, "time-stamps", unit, list(places), lane, start * scale, end * scale, list(names), name
    )  # type: ignore[arg-type]

    header = ("core", "from", "to", "counter cycles", "time(us)")
    tables = [
        text_table(title, header, rows)
        for title, role in (("Time stamps", "task"), ("Time stamps, with the built-in ones", "other"))
        if (
            rows := [
                (place.core, a.name, b.name, b.counter - a.counter, mhz and (b.counter - a.counter) / mhz)
                for place, a, b in spans
                if place.role == role
            ]
        )
    ]
    kernel = Kernel(
        name=printable(root.rpartition("/")[2]),
        named=False,
        chip=context.chip,
        mode="board",
        traces=(trace,),
        tables=tuple(tables),
        warnings=log.warnings,
    )
    return Capture(path=root, producer="time stamps", kernels=(kernel,))
