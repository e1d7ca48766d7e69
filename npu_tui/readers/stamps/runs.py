"""Ascend C time stamps, from printed lines or from show_kernel_debug_data's tables, as runs by core."""

import re
from collections import defaultdict, deque
from dataclasses import dataclass
from typing import NamedTuple

from npu_tui.model.files import DataFile
from npu_tui.model.language import tr, trn
from npu_tui.readers.streams import read_all
from npu_tui.readers.tables.sheets import read_sheet
from npu_tui.readers.warning_log import WarningLog

_STAMP_LINE = re.compile(
    rb"descId\s+is\s+(\d{1,10}),\s*rsv\s+is\s+\d+,\s*timeStamp\s+is\s+(\d{1,20}),\s*pcPtr\s+is\s+\d+"
    rb"(?:,\s*entry\s+is\s+(\d{1,20})[.\s])?",
    re.IGNORECASE,
)
_LOG_ITEM = re.compile(
    _STAMP_LINE.pattern
    # Some kernels name the core in a line of their own, straight after each stamp.
    + rb"(?:\s*[^\n]{0,80}?coreType=(\w+)\s+coreIndex=(\d+)[^\n]{0,80}?descId=\1\s+entry=\3)?"
    + rb"|DumpHead:\s*(\w+-\d+)",
    re.IGNORECASE,
)
_MENTION = re.compile(rb"descId(?!=)")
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
_FIRST = _BUILT_IN[0]
_MOST_CORES = 128
_MC2_IDS = range(0x1000, 0x2000)


class Stamp(NamedTuple):
    name: str
    built_in: bool
    counter: int


@dataclass(eq=False)
class StampRun:
    """The stamps of one core in one launch."""

    core: str
    """Empty until it is known."""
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
    counters = sheet.digits(["cycle"])["cycle"]
    stamps = []
    for row, (name, counter) in enumerate(zip(sheet.texts(_ID_COLUMN), counters, strict=True)):
        if not re.fullmatch(r"[0-9]{1,20}(\.0*)?", counter):
            raise sheet.error(row, "cycle", tr("is not a whole number"))
        if not (_ID.fullmatch(name) or name.upper() in _BUILT_IN.values()):
            raise sheet.error(row, _ID_COLUMN, tr("is not the id of a time stamp"))
        stamps.append(_stamp(name, int(counter.split(".")[0])))
    match = re.fullmatch(r"time_stamp_core_(.+)\.csv", file.name, re.IGNORECASE)
    return [StampRun(f"core {match[1]}" if match else "core", stamps)]


def log_runs(file: DataFile, log: WarningLog) -> list[StampRun]:
    """Cores print at the same time. Their lines are told apart by the counter at which each core entered."""
    content = read_all(file) + b"\n"
    items = _LOG_ITEM.findall(content)
    _warn_of_garbled(len(_MENTION.findall(content)) - sum(not item[-1] for item in items), file, log)
    runs: list[StampRun] = []
    by_entry: dict[bytes, deque[StampRun]] = defaultdict(lambda: deque(maxlen=_MOST_CORES))
    heading, entry = "", b""
    for identifier, counter, own_entry, side, index, new_heading in items:
        if new_heading:
            heading = new_heading.decode()
            by_entry.clear()
            continue
        stamp, entry = _stamp(identifier.decode(), int(counter)), own_entry or entry
        core = heading or (f"{side.decode()}-{index.decode()}" if side else "")
        run = _take_run(by_entry[entry], stamp, core, may_interleave=bool(entry and not heading))
        if run is None:
            has_entry = own_entry and 0 < int(own_entry) <= stamp.counter
            runs.append(run := StampRun(core, [Stamp(_ENTRY, False, int(own_entry))] if has_entry else []))
        run.core = run.core or core
        run.stamps.append(stamp)
        by_entry[entry].appendleft(run)
    _name_cores([run for run in runs if not run.core], log)
    return runs


def _take_run(runs: deque[StampRun], stamp: Stamp, core: str, *, may_interleave: bool) -> StampRun | None:
    """Removes the run that `stamp` continues. `runs` share an entry value; the first printed last."""
    if not runs or stamp.name == _FIRST:
        return None
    latest = runs[0]
    if core:
        choices = [run for run in runs if run.core == core] or [run for run in runs if not run.core][::-1]
    elif may_interleave and latest.stamps[-1].name == stamp.name:
        # Cores that entered in the same tick run the same code, so this is the one that is a stamp behind.
        choices = [*(run for run in reversed(runs) if len(run.stamps) == len(latest.stamps) - 1), latest]
    else:
        choices = [latest]
    run = next((run for run in choices if run.stamps[-1].counter <= stamp.counter), None)
    if run is not None:
        runs.remove(run)
    return run


def _warn_of_garbled(count: int, file: DataFile, log: WarningLog) -> None:
    if count > 0:
        message = trn(
            "Left out of {file}: {count} time stamp with a cut or garbled line.",
            "Left out of {file}: {count} time stamps with a cut or garbled line.",
            count,
            file=file.name,
        )
        log.warn("rows_skipped", message, count)


def _name_cores(unnamed: list[StampRun], log: WarningLog) -> None:
    for number, run in enumerate(unnamed):
        run.core = f"core {number}"
    if len(unnamed) > 1:
        message = tr(
            "The lines name no core. {count} runs were told apart by their counters.", count=len(unnamed)
        )
        log.warn("cores_inferred", message)
