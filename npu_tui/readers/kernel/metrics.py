"""The metric tables of one launch, and what is wrong with them."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from npu_tui.model.files import DataFile
from npu_tui.model.language import tr, trn
from npu_tui.model.tables import Table
from npu_tui.model.text import first_few
from npu_tui.readers.discovery.roles import Member, Role, files_of
from npu_tui.readers.kernel.basics import Basics
from npu_tui.readers.kernel.block_rows import BlockRows, SubBlock, is_metric_table, read_rows, rows_of
from npu_tui.readers.tables.sheets import table_on_demand
from npu_tui.readers.warning_log import WarningLog


def read_metrics(
    members: Sequence[Member], basics: Basics, log: WarningLog
) -> tuple[list[BlockRows], list[Table]]:
    """From the CSVs, and from summary.db for the sections that have none."""
    files = sorted(files_of(members, Role.METRICS), key=_pipes_first)
    read = [(file, log.attempt(read_rows, file, log)) for file in files]
    tables = [table_on_demand(file, is_metric_table) for file, rows in read if rows]
    for database in files_of(members, Role.SUMMARY_DB):
        from npu_tui.readers.kernel.summary_database import read_sections

        present = {file.name.lower().split(".")[0].split("_")[0] for file, rows in read if rows}
        for sheet in log.attempt(read_sections, database, present) or ():
            read.append((sheet.file, log.attempt(rows_of, sheet, log)))
            tables.append(sheet.table(f"{database.name}: {sheet.file.name}"))
    by_name = [
        (file.name, rows) for file, rows in sorted(read, key=lambda each: _pipes_first(each[0])) if rows
    ]
    _check_all_blocks_have_rows([each for each in by_name if _has_counters(*each, log)], basics, log)
    return [rows for _, rows in by_name], tables


def _pipes_first(file: DataFile) -> bool:
    """Where two tables have a pipe's ratio, PipeUtilization's belongs with the pipe times."""
    return not file.name.lower().startswith("pipe")


def _has_counters(name: str, rows: BlockRows, log: WarningLog) -> bool:
    """Warns if it has none, or repeats a block."""
    if rows.blocks and (repeated := len(rows.blocks) - len(set(rows.blocks))):
        message = trn(
            "{file} repeats {count} block; only its last row is used.",
            "{file} repeats {count} blocks; only the last row of each is used.",
            repeated,
            file=name,
        )
        log.warn("blocks_repeated", message, repeated)
    if np.isnan(rows.values).all():
        log.warn("all_na", tr("Every counter in {file} is NA: the collection failed.", file=name))
        return False
    return True


def _check_all_blocks_have_rows(
    tables: Sequence[tuple[str, BlockRows]], basics: Basics, log: WarningLog
) -> None:
    """A table that ends at the end of a row looks whole. Only Block Dim, or a longer table, tells."""
    by_blocks: dict[tuple[SubBlock, ...], list[str]] = defaultdict(list)
    for name, rows in tables:
        if rows.blocks:
            by_blocks[rows.blocks].append(name)
    counts = {blocks: _count_blocks(blocks, basics) for blocks in by_blocks}
    launched = max([basics.blocks or 0, *counts.values()])
    for blocks, names in by_blocks.items():
        if counts[blocks] < launched:
            message = tr(
                "Only {count} of {blocks} blocks have rows in {files}. The file was cut short, or the "
                "profiler lost data. Figures cover only those blocks.",
                count=counts[blocks],
                blocks=launched,
                files=first_few(names, 2),
            )
            log.warn("table_incomplete", message, launched - counts[blocks])


def _count_blocks(blocks: Sequence[SubBlock], basics: Basics) -> int:
    """Those that have all their rows. Only a `mix` kernel's blocks have several."""
    ids = len({block for block, _ in blocks})
    if basics.kind != "mix":
        return len(set(blocks)) if basics.kind else ids
    vectors = sum(sub.startswith(("vec", "aiv")) for _, sub in blocks)
    if vectors and basics.blocks and basics.vector_blocks:
        return min(ids, vectors * basics.blocks // basics.vector_blocks)
    return ids
