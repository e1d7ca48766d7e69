"""The mean times that the ops-tune workbench writes: `perf_data.csv`, and a `result.json` for each variant.

The layouts are from the workbench's source (`collect_cases.py`, `snapshot.py`). No real file confirmed them.
"""

import os
from pathlib import Path
from typing import Any

import numpy as np
from msgspec import Struct

from npu_tui.model.capture import Capture, Kernel, Mode
from npu_tui.model.errors import InputError
from npu_tui.model.files import DataFile
from npu_tui.model.language import tr
from npu_tui.model.text import printable
from npu_tui.readers.streams import read_head, read_json
from npu_tui.readers.tables.sheets import number, plausible, read_sheet

MANIFEST = "collection_manifest.json"
"""It lies in each `case/variant` folder."""
SNAPSHOT = "result.json"
_TABLE = "perf_data.csv"
_MEAN = "kernel_avg_us"
_COLUMNS = {"case_id", "variant", _MEAN}
_SNAPSHOT_LEVELS = ("", "*/", "*/*/")
_MODES: dict[str, Mode] = {"sim": "simulator", "board": "board"}
_CONDITIONS = (
    "soc", "timing_method", "cann_version", "shape", "dtype", "format", "warmup", "repeat", "tiling_key",
    "precision",
)  # fmt: skip


class HarnessTime(Struct, frozen=True, eq=False, kw_only=True):
    folder: str
    """Below the path that was asked for. A row of the table has `case/variant`."""
    capture: Capture
    conditions: dict[str, str]
    is_table_row: bool
    is_case_and_variant: bool


def find_harness_times(path: str) -> list[HarnessTime]:
    """In this file, or in this folder. Those of a `result.json` come first."""
    root = Path(path)
    if root.is_file():
        if root.suffix.lower() == ".json":
            return _snapshot(root, "")
        return _table(root) if root.suffix.lower() == ".csv" else []
    found = []
    for level in _SNAPSHOT_LEVELS:
        for file in sorted(root.glob(level + SNAPSHOT)):
            found += _snapshot(file, "/".join(file.parent.relative_to(root).parts))
    return found + _table(root / _TABLE)


def _harness_file(path: Path) -> DataFile | None:
    if not os.path.isfile(path):
        return None
    file = DataFile.on_disk(path)
    # UTF-16 has a zero beside each letter.
    head = read_head(file).lower().replace(b"\0", b"").replace(b" ", b"_")
    return file if _MEAN.encode() in head else None


def _table(path: Path) -> list[HarnessTime]:
    file = _harness_file(path)
    if file is None:
        return []
    sheet = read_sheet(file, lambda names: _MEAN in names)
    if lacking := _COLUMNS - set(sheet.names):
        raise InputError(file.path, tr("has no column {name}", name=min(lacking)))
    means_us = plausible(sheet.numbers([_MEAN])[_MEAN])
    cases, variants, precisions = map(sheet.texts, ("case_id", "variant", "precision"))
    times = []
    for row, (case, variant) in enumerate(zip(cases, variants, strict=True)):
        if not (case and variant):
            raise sheet.error(row, "variant" if case else "case_id", tr("is empty"))
        time = HarnessTime(
            folder=f"{case}/{variant.replace('/', '_')}",
            capture=_capture(file, variant, float(means_us[row])),
            # The workbench writes `pass` without a check, so only a failure says something.
            conditions={"precision": "fail"} if precisions[row].lower() == "fail" else {},
            is_table_row=True,
            is_case_and_variant=True,
        )
        times.append(time)
    return times


def _snapshot(path: Path, folder: str) -> list[HarnessTime]:
    file = _harness_file(path)
    if file is None:
        return []
    document = read_json(file, dict[str, Any])
    if _MEAN not in document:
        return []
    stated = {name: printable(str(document[name])) for name in _CONDITIONS if document.get(name) is not None}
    conditions = {name: value for name, value in stated.items() if value.lower() not in ("", "unknown")}
    if "precision" in conditions:
        conditions["precision"] = conditions["precision"].lower()
    mean_us = None if document.get("status") == "dry_run" else number(document[_MEAN])
    capture = _capture(file, printable(str(document.get("op") or "kernel")), mean_us)
    capture.kernels[0].mode = _MODES.get(str(document.get("mode")))
    time = HarnessTime(
        folder=folder,
        capture=capture,
        conditions=conditions,
        is_table_row=False,
        is_case_and_variant=path.with_name(MANIFEST).is_file(),
    )
    return [time]


def _capture(file: DataFile, name: str, mean_us: float | None) -> Capture:
    kernel = Kernel(name=name, named=False, timing="harness")
    if mean_us is not None and mean_us > 0:
        kernel.durations_us = np.array([mean_us])
    else:
        kernel.failure = tr("{file} gives none", file=file.name)
    return Capture(path=file.path, producer="ops-tune", kernels=(kernel,))
