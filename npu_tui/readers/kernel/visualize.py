"""visualize_data.bin: its framing, and the blocks that hold the chip, source, trace, rooflines and stalls.

Ignored: the profiler's advice, per-physical-core load (12), cache lines (14) and unknown block types.
"""

import struct
from collections.abc import Callable
from typing import Any

from msgspec import Struct, field

from npu_tui.model.capture import RooflinePoint
from npu_tui.model.errors import InputError
from npu_tui.model.files import DataFile
from npu_tui.model.language import tr
from npu_tui.model.pipes import pipe_named
from npu_tui.model.tables import Instruction, LineTotal
from npu_tui.model.text import printable
from npu_tui.readers.dialects.instructions import instruction_kind
from npu_tui.readers.kernel.basics import Basics, basics_from
from npu_tui.readers.kernel.visualize_counters import BinCounters, Loads, MemoryMaps, Tables, VisualizedLaunch
from npu_tui.readers.streams import check_entry_count, open_bytes, read_all, read_json
from npu_tui.readers.tables.sheets import number
from npu_tui.readers.warning_log import WarningLog

_HEADER = struct.Struct("<QBBBB")
_RESERVED = 0x5A
_SOURCE, _TRACE = 1, 2
_PATH_BYTES = 4096
_KNOWN_TYPES = range(1, 32)


def looks_like_bin(file: DataFile, head: bytes) -> bool:
    if len(head) < _HEADER.size:
        return False
    size, kind, padding, _, reserved = _HEADER.unpack_from(head)
    return reserved == _RESERVED and kind in _KNOWN_TYPES and padding < 4 and size < 1 << 40


class Visualized(Struct):
    basics: Basics = field(default_factory=Basics)
    counters: BinCounters = field(default_factory=BinCounters)
    trace: DataFile | None = None
    sources: dict[str, str] = {}
    instructions: list[Instruction] = []
    lines: list[LineTotal] = []
    rooflines: list[RooflinePoint] = []
    stalls: dict[str, float] = {}

    @property
    def has_code(self) -> bool:
        return bool(self.sources or self.instructions or self.lines or self.stalls)


def read_visualize_data(file: DataFile, log: WarningLog) -> Visualized:
    result = Visualized()
    for kind, path, payload in _blocks(file, log):
        if kind == _TRACE:
            result.trace = payload
        elif kind == _SOURCE and (text := log.attempt(read_all, payload)) is not None:
            result.sources[path] = text.decode(errors="replace")
        elif kind in _READERS:
            log.attempt(_READERS[kind], payload, result)
    return result


def _blocks(file: DataFile, log: WarningLog) -> list[tuple[int, str, DataFile]]:
    """Each block's type, its path if it is source, and its payload. Stops at the first that does not fit."""
    blocks: list[tuple[int, str, DataFile]] = []
    at = 0
    with open_bytes(file) as stream:
        while at < file.size:
            stream.seek(at)
            header = stream.read(_HEADER.size)
            size, kind, padding, _, _ = _HEADER.unpack(header.ljust(_HEADER.size, b"\xff"))
            start = at + _HEADER.size + (_PATH_BYTES if kind == _SOURCE else 0)
            if start + size > file.size or padding > min(3, size) or not any(header):
                if not blocks:
                    raise InputError(
                        file.path, tr("not a visualize_data.bin: its first block does not fit the file")
                    )
                message = tr(
                    "{file} is cut off or damaged at byte {byte}; later blocks are lost.",
                    file=file.name,
                    byte=f"{at:,}",
                )
                log.warn("bin_truncated", message)
                break
            check_entry_count(len(blocks) + 1, file.path)
            path = stream.read(_PATH_BYTES).partition(b"\0")[0] if kind == _SOURCE else b""
            stream.seek(start + max(0, size - 4))
            tail = stream.read(min(4, size))
            length = size - len(tail) + len(tail.rstrip(b"\0"))
            blocks.append(
                (
                    kind,
                    printable(path.decode(errors="backslashreplace")),
                    file.part(f"block {kind}", start, length),
                )
            )
            at = start + size
    if not blocks:
        raise InputError(file.path, tr("the file is empty"))
    return blocks


def _launch(payload: DataFile, result: Visualized) -> None:
    fields = read_json(payload, dict[str, Any])
    keys = {"name": "op_name", "duration": "task_duration(us)", "cur_freq": "current_freq"}
    result.basics = basics_from({keys.get(key, key): value for key, value in fields.items()})
    result.counters.add_launch(read_json(payload, VisualizedLaunch))


class _Measured(Struct):
    calls: Any = field(default=None, name="Instructions Executed")
    cycles: Any = field(default=None, name="Cycles")

    def by_core(self, cores: tuple[str, ...]) -> list[tuple[str, int, float | None]]:
        """The simulator gives an array with a value per core, -1 for none; a board gives one value."""
        calls, cycles = (value if isinstance(value, list) else [value] for value in (self.calls, self.cycles))
        rows = zip(cores, map(number, calls), map(number, cycles + [None] * len(cores)), strict=False)
        return [
            (printable(core), int(count), None if time is None or time < 0 else time)
            for core, count, time in rows
            if count and count > 0
        ]


class _Line(_Measured, rename="pascal"):
    line: int = 0


class _File(Struct, rename="pascal"):
    source: str = ""
    lines: list[_Line] | None = None


class _Instruction(_Measured, rename="pascal"):
    address: str = ""
    source: str = ""
    pipe: str = ""
    code: str = field(default="", name="AscendC Inner Code")


class _Code(Struct, rename="pascal"):
    cores: tuple[str, ...] = ("ALL",)
    files: list[_File] | None = None
    instructions: list[_Instruction] | None = None


def _code(payload: DataFile, result: Visualized) -> None:
    code = read_json(payload, _Code)
    for file in code.files or ():
        for line in file.lines or ():
            place = printable(f"{file.source}:{line.line}")
            for core, calls, cycles in line.by_core(code.cores):
                result.lines.append(LineTotal(core, place, calls, cycles, None))
    for each in code.instructions or ():
        opcode, _, detail = printable(each.source).strip().partition(" ")
        pipe, kind = pipe_named(each.pipe) or printable(each.pipe), instruction_kind(opcode)
        address, frames = printable(each.address), "\n".join(map(printable, each.code.splitlines()))
        result.instructions += [
            Instruction(core, address, opcode, pipe, kind, calls, cycles, None, detail, frames)
            for core, calls, cycles in each.by_core(code.cores)
        ]


class _Roofline(Struct):
    bw_name: str = ""
    bw: Any = None
    computility: Any = None
    point: list[Any] = []


class _Chart(Struct):
    title: str = ""
    rooflines: list[_Roofline] = []


class _Rooflines(Struct):
    multiple_rooflines: list[_Chart] = []


def _rooflines(payload: DataFile, result: Visualized) -> None:
    for chart in read_json(payload, _Rooflines).multiple_rooflines:
        for line in chart.rooflines:
            values = [number(value) or 0 for value in (line.bw, line.computility, *line.point)]
            if len(values) == 4 and all(0 < value < 1e30 for value in values):
                title = printable(f"{chart.title}: {line.bw_name}")
                point = RooflinePoint(title, values[0] * 2**40, values[1] * 1e12, values[2], values[3] * 1e12)
                result.rooflines.append(point)


class _Stalls(Struct):
    top_stall_reason_table: dict[str, Any] = {}


def _stalls(payload: DataFile, result: Visualized) -> None:
    """PC samples by the reason of the stall, over all cores. Samples that issued are not among them."""
    table = read_json(payload, _Stalls).top_stall_reason_table
    counts = {printable(reason): number(count) or 0 for reason, count in table.items()}
    result.stalls = {reason: count for reason, count in counts.items() if count > 0}


_READERS: dict[int, Callable[[DataFile, Visualized], None]] = {
    3: _code,
    4: _code,
    5: _launch,
    6: lambda payload, result: result.counters.add_loads(read_json(payload, Loads)),
    7: lambda payload, result: result.counters.add_loads(read_json(payload, Loads)),
    8: lambda payload, result: result.counters.add_cycles(read_json(payload, MemoryMaps)),
    9: lambda payload, result: result.counters.add_tables(read_json(payload, Tables)),
    13: _rooflines,
    15: _stalls,
}
