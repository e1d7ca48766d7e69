"""Ascend C time stamps, from printed lines or from show_kernel_debug_data's tables, as runs by core."""

import re
from typing import NamedTuple

from npu_tui.model.files import DataFile
from npu_tui.model.text import counted
from npu_tui.readers.streams import read_all
from npu_tui.readers.tables.sheets import read_sheet
from npu_tui.readers.warning_log import WarningLog

_STAMP_LINE = re.compile(
    rb"descId\s+is\s+(\d{1,10}),\s*rsv\s+is\s+\d+,\s*timeStamp\s+is\s+(\d{1,20}),\s*pcPtr\s+is\s+\d+"
    rb"(?:,\s*entry\s+is\s+(\d{1,20})[.\s])?",
    re.IGNORECASE,
)
_LOG_ITEM = re.compile(_STAMP_LINE.pattern + rb"|DumpHead:\s*(\w+-\d+)", re.IGNORECASE)
_ID_COLUMN = "打点标识"
_ID = re.compile(r"[0-9]{1,10}|TIME_STAMP_\w+", re.IGNORECASE)
_ENTRY = "entry"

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


class Stamp(NamedTuple):
    name: str
    built_in: bool
    counter: int


class StampRun(NamedTuple):
    """The stamps of one core in one launch."""

    core: str
    stamps: list[Stamp]


def _stamp(identifier: str, counter: int) -> Stamp:
    """Other ids in the reserved range are the user's: the vendor's own example uses 11."""
    if not re.fullmatch("[0-9]{1,10}", identifier):
        return Stamp(identifier.upper().removeprefix("TIME_STAMP_"), True, counter)
    number = int(identifier)
    name = f"MC2_{number:#x}" if number in _MC2_IDS else _BUILT_IN.get(number)
    return Stamp(name or str(number), name is not None, counter)


def has_stamps(text: bytes) -> bool:
    return _STAMP_LINE.search(text) is not None


def is_stamp_table(names: set[str]) -> bool:
    return {_ID_COLUMN, "cycle"} <= names


def table_runs(file: DataFile, log: WarningLog) -> list[StampRun]:
    # The column of differences is not used: its first row holds the absolute counter.
    sheet = read_sheet(file, is_stamp_table)
    log.extend(sheet.warnings)
    counters = [cell or "" for cell in sheet.plain_digits(["cycle"])["cycle"]]
    stamps = []
    for row, (name, counter) in enumerate(zip(sheet.texts(_ID_COLUMN), counters, strict=True)):
        if not re.fullmatch(r"[0-9]{1,20}(\.0*)?", counter):
            raise sheet.error(row, "cycle", "is not a whole number")
        if not (_ID.fullmatch(name) or name.upper() in _BUILT_IN.values()):
            raise sheet.error(row, _ID_COLUMN, "is not the id of a time stamp")
        stamps.append(_stamp(name, int(counter.split(".")[0])))
    match = re.fullmatch(r"time_stamp_core_(.+)\.csv", file.name, re.IGNORECASE)
    return [StampRun(f"core {match[1]}" if match else "core", stamps)]


def log_runs(file: DataFile, log: WarningLog) -> list[StampRun]:
    runs: list[StampRun] = []
    heading, entry, unnamed = None, b"", 0
    content = read_all(file) + b"\n"
    items = _LOG_ITEM.findall(content)
    if (garbled := content.count(b"descId") - sum(not core for *_, core in items)) > 0:
        message = f"Left out of {file.name}: {counted(garbled, 'time stamp')} with a cut or garbled line."
        log.warn("rows_skipped", message, garbled)
    for identifier, counter, own_entry, core in items:
        if core:
            heading = core.decode()
            runs.append(StampRun(heading, []))
            continue
        stamp, stamps = _stamp(identifier.decode(), int(counter)), runs[-1].stamps if runs else None
        if stamps is None or (
            stamps and (stamp.counter < stamps[-1].counter or (own_entry or entry) != entry)
        ):
            runs.append(StampRun(heading or f"core {unnamed}", []))
            unnamed += heading is None
        entry = own_entry or entry
        if not runs[-1].stamps and own_entry and 0 < int(own_entry) <= stamp.counter:
            runs[-1].stamps.append(Stamp(_ENTRY, False, int(own_entry)))
        runs[-1].stamps.append(stamp)
    if unnamed > 1:
        log.warn(
            "cores_inferred", f"The lines name no core. {unnamed} runs were told apart by their counters."
        )
    return runs
