"""The counter blocks of visualize_data.bin (types 5 to 9), restated as the CSVs' columns."""

import re
from collections import defaultdict
from typing import Any

import numpy as np
from msgspec import Struct, field

from npu_tui.model.pipes import pipe_named
from npu_tui.model.tables import Table
from npu_tui.readers.kernel.block_rows import BlockRows, SubBlock
from npu_tui.readers.tables.cells import column_key
from npu_tui.readers.tables.sheets import number, text_table


class _Row(Struct):
    name: str = ""
    value: list[Any] = []


class _Durations(Struct):
    head_name: list[str] = []
    row: list[_Row] | None = None


class VisualizedLaunch(Struct):
    op_type: str = ""
    block_detail: _Durations | None = None
    mix_block_detail: _Durations | None = None


class _Load(Struct):
    block_id: Any = None
    block_type: str = ""
    name: str = ""
    unit: Any = None
    value: Any = None


class Loads(Struct):
    subblock_detail: list[_Load] | None = None


class _Cycles(Struct):
    total_cycles: Any = None


class _MemoryMap(Struct):
    core_no: Any = None
    cube0: _Cycles | None = field(default=None, name="Cube")
    vector0: _Cycles | None = field(default=None, name="Vector")
    vector1: _Cycles | None = field(default=None, name="Vector1")


class MemoryMaps(Struct):
    core_memory_map: list[_MemoryMap] | None = None


class _Table(Struct):
    table_name: str = ""
    header_name: list[str] = []
    row: list[_Row] | None = None


class _BlockTables(Struct):
    block_id: Any = None
    table_detail: list[_Table] | None = None


class Tables(Struct):
    table_per_block: list[_BlockTables] | None = None


_COUNT, _BYTES, _PERCENT = 1, 2, 3
# A column that ends in `_cycles` becomes a ratio of the row's own cycles.
_LOAD_COLUMNS = {
    ("Cube All Active", _PERCENT): "cube_ratio",
    ("Vector All Active", _PERCENT): "vec_ratio",
    ("Cube All Active", _COUNT): "cube_total_instr_number",
    ("Cube FP", _COUNT): "cube_fp_instr_number",
    ("Cube INT", _COUNT): "cube_int_instr_number",
    ("Vector FP32", _COUNT): "vec_fp32_cycles",
    ("Vector FP16", _COUNT): "vec_fp16_cycles",
    ("Vector S32", _COUNT): "vec_int32_cycles",
    ("Vector S16", _COUNT): "vec_int16_cycles",
    ("Vector Misc", _COUNT): "vec_misc_cycles",
    ("Vector All Block", _COUNT): "vec_total_cflt_cycles",
    ("Vector Bank Group Conflict Block", _COUNT): "vec_bankgroup_cflt_cycles",
    ("Vector Bank Conflict Block", _COUNT): "vec_bank_cflt_cycles",
    ("Vector VALU Resource Conflict Block", _COUNT): "vec_resc_cflt_cycles",
    ("Vector MTE Urgent Request Block", _COUNT): "vec_mte_cflt_cycles",
    ("Vector Compute Data Size", _BYTES): "vec_fops",
}
# These rows invert the CSVs' sense: `L0A Read MTE` is data entering L0A.
_BANDWIDTH_COLUMNS = {
    "Read Main Memory": "main_mem_read_bw",
    "Write Main Memory": "main_mem_write_bw",
    "L1 Read GM": "l1_write_bw",
    "L0A Read MTE": "l0a_write_bw",
    "L0B Read MTE": "l0b_write_bw",
    "L0A Write Cube": "l0a_read_bw",
    "L0B Write Cube": "l0b_read_bw",
    "L0C Read Cube": "l0c_write_bw_cube",
    "L0C Write Cube": "l0c_read_bw_cube",
    "L0C Write GM": "l0c_to_gm_bw",
    "L0C Write L1": "l0c_to_l1_bw",
    "UB Read GM": "gm_to_ub_bw",
    "UB Write GM": "ub_to_gm_bw",
    "UB Write Vector": "ub_read_bw_vector",
    "UB Read Vector": "ub_write_bw_vector",
    "UB Write Scalar": "ub_read_bw_scalar",
    "UB Read Scalar": "ub_write_bw_scalar",
}
_PIPES_OF = {"cube": ("MTE1", "MTE2", "MTE3", "FIXP", "SCALAR"), "vect": ("MTE2", "MTE3", "SCALAR")}


def _with_ratios(values: dict[str, float]) -> dict[str, float]:
    cycles = [name for name in values if name.endswith("_cycles") and name != "total_cycles"]
    total = values.get("total_cycles")
    ratios = {name.replace("_cycles", "_ratio"): values[name] / total for name in cycles if total}
    return {name: value for name, value in values.items() if name not in cycles} | ratios


class BinCounters:
    def __init__(self) -> None:
        self._values: dict[SubBlock, dict[str, float]] = defaultdict(dict)
        self._only_sub_block = "vector0"
        self._tables: list[_BlockTables] = []
        self._loads: list[_Load] = []

    def add_launch(self, launch: VisualizedLaunch) -> None:
        self._only_sub_block = "vector0" if launch.op_type.lower() == "vector" else "cube0"
        durations = launch.mix_block_detail or launch.block_detail or _Durations()
        for row in durations.row or ():
            for title, value in zip(durations.head_name, row.value, strict=False):
                if "duration" in title.lower():
                    self._set(row.value[0], self._sub_block(title), "time(us)", number(value))

    def add_loads(self, loads: Loads) -> None:
        self._loads += loads.subblock_detail or ()

    def add_cycles(self, maps: MemoryMaps) -> None:
        for core in maps.core_memory_map or ():
            for sub_block in ("cube0", "vector0", "vector1"):
                if cycles := getattr(core, sub_block):
                    self._set(core.core_no, sub_block, "total_cycles", number(cycles.total_cycles) or None)

    def add_tables(self, tables: Tables) -> None:
        self._tables += tables.table_per_block or ()

    def _restate(self) -> None:
        """Loads and tables name their cores by the kernel's type, whose block may come after theirs."""
        for load in self._loads:
            column = _LOAD_COLUMNS.get((load.name.rstrip("01"), int(number(load.unit) or 0)))
            value = number(load.value)
            if column and value is not None:
                value = value / 100 if column.endswith("_ratio") else value
                self._set(load.block_id, self._sub_block(load.block_type), column, value)
        for block in self._tables:
            for table in block.table_detail or ():
                keys, sub_block = (
                    list(map(column_key, table.header_name[1:])),
                    self._sub_block(table.table_name),
                )
                for row in table.row or ():
                    name, cells = row.name.replace("HBM", "GM"), dict(zip(keys, row.value, strict=False))
                    self._add_row((block.block_id, sub_block), table.table_name, name, cells)

    def rows(self) -> BlockRows | None:
        self._restate()
        blocks = sorted(
            block for block, values in self._values.items() if {"time(us)", "total_cycles"} & set(values)
        )
        columns: dict[str, Any] = defaultdict(lambda: np.full(len(blocks), np.nan))
        for index, block in enumerate(blocks):
            prefix = "aic_" if block[1].startswith("cube") else "aiv_"
            for name, value in _with_ratios(self._values[block]).items():
                columns[prefix + name][index] = value
        return BlockRows.of(blocks, columns) if blocks else None

    def tables(self, file_name: str) -> list[Table]:
        grouped: dict[tuple[str, ...], list[list[Any]]] = defaultdict(list)
        for block in self._tables:
            for table in block.table_detail or ():
                grouped[tuple(table.header_name[1:])] += [
                    [block.block_id, table.table_name, row.name, *row.value] for row in table.row or ()
                ]
        loads = [[load.block_id, load.block_type, load.name, load.value] for load in self._loads]
        tables = [
            text_table(f"{file_name}: {rows[0][1]}", ("block_id", "table", "row", *header), rows)
            for header, rows in grouped.items()
            if rows
        ]
        if loads:
            tables.append(
                text_table(f"{file_name}: Compute", ("block_id", "sub_block_id", "row", "value"), loads)
            )
        return tables

    def _add_row(self, where: tuple[Any, str], table: str, name: str, cells: dict[str, Any]) -> None:
        block, sub_block = where
        if table.startswith("Pipe") and (pipe := pipe_named(name)) in _PIPES_OF[sub_block[:4]]:
            column, rate = str(pipe).lower(), number(cells.get("active_rate(%)"))
            # The rate reads 0 where it would pass 100, so the cycles are preferred.
            self._set(block, sub_block, f"{column}_ratio", None if rate is None else rate / 100)
            self._set(block, sub_block, f"{column}_cycles", number(cells.get("cycle")))
            if column.startswith("mte"):
                self._set(block, sub_block, f"{column}_instructions", number(cells.get("instructions")))
        elif name in _BANDWIDTH_COLUMNS:
            self._set(block, sub_block, _BANDWIDTH_COLUMNS[name], number(cells.get("throughput(gb/s)")))
        elif table == "Cache":
            self._add_cache_row(block, name, cells)

    def _add_cache_row(self, block: Any, name: str, cells: dict[str, Any]) -> None:
        """The counts are the whole block's. They go to its longest row, so that pooling counts them once."""
        subs = [sub for sub in ("cube0", "vector0", "vector1") if (number(block), sub) in self._values]
        longest = max(
            subs, key=lambda sub: self._values[int(number(block) or 0), sub].get("time(us)", 0), default=""
        )
        hits, misses = number(cells.get("hit")), number(cells.get("miss"))
        if hits is None or misses is None:
            return
        for sub_block in subs:
            if match := re.fullmatch("L2 Cache (Read|Write)", name):
                for what, count in (("hit", hits), ("miss", misses)):
                    self._set(
                        block, sub_block, f"{match[1].lower()}_cache_{what}", count * (sub_block == longest)
                    )
            elif name == "iCache Total" and hits + misses > 0:
                self._set(block, sub_block, "icache_miss_rate", misses / (hits + misses))

    def _sub_block(self, title: str) -> str:
        """Which core a title such as `UB Core1`, `Pipe Cube` or `Vector0 Duration` is about."""
        if match := re.search(r"(?:vector|ub)(?: ?core)? ?([01])?", title.lower().replace("cube", "")):
            return f"vector{match[1] or 0}"
        return "cube0" if re.search(r"cube|\bl[01]", title.lower()) else self._only_sub_block

    def _set(self, block: Any, sub_block: str, column: str, value: float | None) -> None:
        if value is not None and (block_id := number(block)) is not None:
            self._values[int(block_id), sub_block][column] = value
