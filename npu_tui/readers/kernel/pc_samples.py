"""npu-compute's sampled stalls: a table of summary.db by address, and symbolizer.json for their lines.

The layout is that of its writers, `pm_sampling_sqlite_writer.cpp` and `pm_sampling_artifacts.cpp`.
"""

from collections.abc import Sequence
from contextlib import suppress

from msgspec import Struct

from npu_tui.model.errors import InputError
from npu_tui.model.files import DataFile
from npu_tui.model.language import tr
from npu_tui.model.tables import StallSite, Table
from npu_tui.model.text import printable
from npu_tui.readers.discovery.roles import Member, Role, files_of
from npu_tui.readers.kernel.summary_database import read_table
from npu_tui.readers.streams import read_json
from npu_tui.readers.tables.sheets import Sheet
from npu_tui.readers.warning_log import WarningLog

_TABLE = "PcSampling"
_REASONS = {
    "ibuf_empty": "IBuf_Empty",
    "nop_cycles": "Nop_Cycles",
    "scoreboard_not_ready": "Scoreboard_Not_Ready",
    "register_bank_conflict": "Register_bank_conflict",
    "resource_conflict": "Resource_conflict",
    "warp_level_sync": "Warp_Level_Sync",
    "divergence_stack_spill": "Divergence_Stack_Spill",
    "others": "Others",
}
"""From its columns to msopprof's names, which the vendor's guide explains."""


class _Frame(Struct, rename="pascal"):
    file_name: str = ""
    line: int = 0


class _Symbolized(Struct, rename="pascal"):
    address: str
    symbol: list[_Frame] = []
    """The innermost first."""


def read_pc_samples(members: Sequence[Member], log: WarningLog) -> tuple[list[StallSite], list[Table]]:
    for database in files_of(members, Role.SUMMARY_DB)[:1]:
        if sheet := log.attempt(read_table, database, _TABLE):
            stacks: dict[int, str] = {}
            for file in files_of(members, Role.SYMBOLS)[:1]:
                stacks = log.attempt(_read_stacks, file) or {}
            sites = log.attempt(_sites, sheet, stacks) or []
            return sites, [sheet.table(f"{database.name}: {_TABLE}")]
    return [], []


def _read_stacks(file: DataFile) -> dict[int, str]:
    stacks = {}
    for record in read_json(file, list[_Symbolized]):
        frames = [f"{each.file_name}:{each.line}" for each in record.symbol if each.file_name and each.line]
        with suppress(ValueError):
            stacks[int(record.address, 16)] = "\n".join(map(printable, frames))
    return stacks


def _sites(sheet: Sheet, stacks: dict[int, str]) -> list[StallSite]:
    counts = {_REASONS[name]: values.tolist() for name, values in sheet.numbers(_REASONS).items()}
    if not counts or "address" not in sheet.names:
        raise InputError(sheet.file.path, tr("lacks the column of addresses, or those of the stalls"))
    sites = []
    for row, written in enumerate(sheet.texts("address")):
        try:
            address = int(written, 0)
        except ValueError:
            raise sheet.error(row, "address", tr("is not a number")) from None
        if samples := {reason: column[row] for reason, column in counts.items() if column[row] > 0}:
            sites.append(StallSite(hex(address), stacks.get(address, ""), samples))
    return sites
