"""The simulator's totals per core: `*_instr_exe.csv` and `*_code_exe.csv`."""

import re
from collections.abc import Callable
from typing import TypeVar

import numpy as np

from npu_tui.model.files import DataFile
from npu_tui.model.language import trn
from npu_tui.model.pipes import pipe_named
from npu_tui.model.tables import Instruction, LineTotal, Table
from npu_tui.model.trace import Kind
from npu_tui.readers.dialects.instructions import instruction_kind
from npu_tui.readers.tables.sheets import Sheet, read_sheet, table_on_demand
from npu_tui.readers.warning_log import WarningLog

T = TypeVar("T")

_CORE = re.compile(r"core\d+([._](cube|vec)core\d+)?")
_SET_UP = re.compile(r"MOV_SPR|MOVEMASK|MOVEVA|SET_")
"""Instructions that only configure a pipe. An idle core runs them too."""


def is_instruction_table(names: set[str]) -> bool:
    return {"instr", "pipe", "cycles"} <= names


def is_line_table(names: set[str]) -> bool:
    return {"call_count", "cycles"} <= names and bool(names & {"code", "line"})


def _core(file: DataFile) -> str:
    match = _CORE.search(file.name) or re.search(r"core[\w.]+(?=/[^/]*$)", file.path)
    return match[0] if match else "core"


def _totals(sheet: Sheet) -> list[tuple[int | None, float | None, float | None]]:
    names = ("call_count", "cycles", "running_time(us)")
    columns = sheet.numbers(names)
    calls, cycles, time = (
        [
            None if np.isnan(value) else value
            for value in columns.get(name, np.full(len(sheet), np.nan)).tolist()
        ]
        for name in names
    )
    # Some versions write a running time of 0 for whatever ran once: that is unknown, not nothing.
    return [
        (None if count is None else int(count), latency, None if latency and not us else us)
        for count, latency, us in zip(calls, cycles, time, strict=True)
    ]


def read_instructions(file: DataFile, log: WarningLog) -> tuple[list[Instruction], Table]:
    sheet, core = read_sheet(file, is_instruction_table), _core(file)
    log.extend(sheet.warnings)
    rows = zip(*map(sheet.texts, ("instr", "addr", "pipe", "detail")), _totals(sheet), strict=True)
    instructions = []
    for opcode, address, pipe, detail, (calls, cycles, time_us) in rows:
        address = hex(int(address)) if re.fullmatch("[0-9]{1,20}", address) else address.lower()
        pipe, kind = pipe_named(pipe) or pipe, instruction_kind(opcode)
        instructions.append(Instruction(core, address, opcode, pipe, kind, calls, cycles, time_us, detail))
    table = table_on_demand(file, is_instruction_table)
    return _kept(instructions, lambda each: bool(each.pipe), file, log), table


def read_lines(file: DataFile, log: WarningLog) -> tuple[list[LineTotal], Table]:
    sheet, core = read_sheet(file, is_line_table, first_is_free_text=True), _core(file)
    log.extend(sheet.warnings)
    rows = zip(sheet.texts(sheet.first_of("code", "line")), _totals(sheet), strict=True)
    lines = [LineTotal(core, code, *totals) for code, totals in rows]
    table = table_on_demand(file, is_line_table, first_is_free_text=True)
    return _kept(lines, lambda each: bool(re.search("[0-9]", each.code)), file, log), table


def _kept(rows: list[T], is_data: Callable[[T], bool], file: DataFile, log: WarningLog) -> list[T]:
    """Without the totals and notes that people add."""
    kept = list(filter(is_data, rows))
    if count := len(rows) - len(kept):
        message = trn(
            "Left out of {file}: {count} row without a pipe or a line number.",
            "Left out of {file}: {count} rows without a pipe or a line number.",
            count,
            file=file.name,
        )
        log.warn("rows_skipped", message, count)
    return kept


def does_work(instruction: Instruction) -> bool:
    """Whether it moves or computes data."""
    on_data_pipe = pipe_named(instruction.pipe) not in (None, "SCALAR")
    return on_data_pipe and instruction.kind == Kind.WORK and not _SET_UP.match(instruction.opcode)
