"""What a launch was: OpBasicInfo.csv, summary.jsonl and HardwareInfo.jsonl."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from msgspec import Struct
from msgspec.structs import asdict, replace

from npu_tui.model.chips import FAMILIES, Chip, find_chip
from npu_tui.model.errors import InputError
from npu_tui.model.files import DataFile
from npu_tui.model.language import tr
from npu_tui.model.tables import Table
from npu_tui.model.text import printable
from npu_tui.readers.streams import decode_json, read_all
from npu_tui.readers.tables.cells import column_key
from npu_tui.readers.tables.counter_columns import SECTIONS, Columns, counter_names
from npu_tui.readers.tables.sheets import MISSING, Sheet, number, read_sheet, table_on_demand, text_table
from npu_tui.readers.warning_log import WarningLog

_KINDS = {"vector": "vector", "cube": "cube", "matrix": "cube", "mix": "mix"}
_NUMERIC = ("task_duration(us)", "block_dim", "mix_block_dim", "device_id", "current_freq", "rated_freq")


class Basics(Struct, frozen=True):
    name: str | None = None
    kind: str | None = None
    duration_us: float | None = None
    blocks: int | None = None
    vector_blocks: int | None = None
    device: int | None = None
    clock_mhz: float | None = None
    rated_mhz: float | None = None
    chip: Chip | None = None

    def filled_from(self, other: "Basics") -> "Basics":
        return replace(other, **{key: value for key, value in asdict(self).items() if value is not None})


def basics_from(fields: Mapping[str, Any]) -> Basics:
    """From values under the column keys of OpBasicInfo."""

    def positive(key: str) -> float | None:
        value = number(fields.get(key))
        return value if value and 0 < value < 1e15 else None

    def text(key: str) -> str | None:
        value = printable(str(fields.get(key) or "")).strip()
        return None if value.lower() in MISSING else value

    blocks, vector_blocks, device = (
        positive("block_dim"),
        positive("mix_block_dim"),
        number(fields.get("device_id")),
    )
    kind = (text("op_type") or "").lower()
    return Basics(
        name=text("op_name"),
        kind=_KINDS.get(kind),
        duration_us=positive("task_duration(us)"),
        blocks=int(blocks) if blocks else None,
        vector_blocks=int(vector_blocks) if vector_blocks else None,
        device=int(device) if device is not None and 0 <= device < 1e6 else None,
        clock_mhz=positive("current_freq"),
        rated_mhz=positive("rated_freq"),
        chip=find_chip(text("soc") or "") or (FAMILIES["310p"] if kind == "aicore" else None),
    )


def basics_by_row(sheet: Sheet) -> list[Basics]:
    columns: dict[str, Any] = {
        **sheet.numbers(_NUMERIC),
        **{key: sheet.texts(key) for key in ("op_name", "op_type")},
    }
    return [basics_from({key: values[row] for key, values in columns.items()}) for row in range(len(sheet))]


def is_basic_info(names: set[str]) -> bool:
    return len(names & {"op_name", "op_type", *_NUMERIC}) >= 2


def read_basic_info(file: DataFile, log: WarningLog) -> tuple[Basics, Table]:
    sheet = read_sheet(file, is_basic_info, first_is_free_text=True)
    log.extend(sheet.warnings)
    rows = basics_by_row(sheet)
    if len(rows) != 1:
        raise InputError(file.path, tr("should have one row, and has {count}", count=len(rows)))
    return rows[0], table_on_demand(file, is_basic_info, first_is_free_text=True)


def _records(file: DataFile, log: WarningLog) -> list[dict[str, Any]]:
    """The objects of a JSON Lines file. A broken line does not hide the others."""
    lines = enumerate(read_all(file).splitlines(), 1)
    decoded = [
        log.attempt(decode_json, line, dict[str, Any], f"{file.path}:{at}")
        for at, line in lines
        if line.strip()
    ]
    if not any(decoded):
        raise InputError(file.path, tr("holds no JSON records"))
    return [record for record in decoded if record]


def _record_table(file: DataFile, records: list[dict[str, Any]]) -> Table:
    rows = []
    for record in records:
        rows += [(record.get("category"), key, value) for key, value in record.items() if key != "category"]
    return text_table(file.name, ("category", "name", "value"), rows)


class LaunchSummary(NamedTuple):
    basics: Basics
    totals: Columns
    """The sections' counters as one row. Times and cycles in it are not those of one core."""
    table: Table


def read_summary(file: DataFile, log: WarningLog) -> LaunchSummary:
    records = _records(file, log)
    basics = Basics()
    totals: Columns = {}
    for record in records:
        fields = {column_key(key): value for key, value in record.items()}
        category = str(fields.get("category")).lower()
        if category == "opinfosummary":
            basics = basics_from(fields)
        elif category in map(str.lower, SECTIONS):
            values = {name: number(fields[name]) for name in counter_names(fields)}
            totals |= {name: np.array([value]) for name, value in values.items() if value is not None}
    return LaunchSummary(basics, totals, _record_table(file, records))


def read_hardware(file: DataFile, log: WarningLog) -> tuple[Chip | None, Table]:
    """A failed query leaves 0 or an empty string. The clock is not taken: a failed one leaves 1650."""
    records = _records(file, log)
    fields = {column_key(key): value for record in reversed(records) for key, value in record.items()}
    chip = find_chip(str(fields.get("chip_info") or ""))
    chip = chip or (FAMILIES["a5"] if str(fields.get("arch_info")) == "3510" else None)
    cores = number(fields.get("ai_cube_count"))
    if chip and cores and 1 <= cores <= 1024:
        chip = replace(chip, cube_cores=int(cores))
    return chip, _record_table(file, records)
