"""Folding a further run into the first, so that metrics that exclude each other open as one capture."""

import csv
import os
import re
import struct
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from npu_tui.model.errors import CollectionError
from npu_tui.model.language import in_english, tr, trn
from npu_tui.model.text import natural_key
from npu_tui.model.warnings import CaptureWarning

Row = dict[str, str]

_PARSE_STAMP = re.compile(r"_\d{17}(?=\.csv$)")
_BLOCK_HEAD = struct.Struct("<QBBBB")
_SOURCE_BLOCK, _SOURCE_PATH_BYTES = 1, 4096
_TRACE_BLOCK = 2
_TASK_KEY = ("Device_id", "Op Name", "Task Type", "Input Shapes")


def merge_launches(first: Path, other: Path, metrics: tuple[str, ...]) -> list[CaptureWarning]:
    """For two OPPROF folders. Where both have a file, the first's stays."""
    for folder, subfolders, names in os.walk(other):
        subfolders[:] = [name for name in subfolders if name != "dump"]
        target = first / os.path.relpath(folder, other)
        if "OpBasicInfo.csv" in map(_unstamped, names) and not any(target.glob("OpBasicInfo*.csv")):
            raise CollectionError(tr("It measured other launches than the first run."))
        target.mkdir(exist_ok=True)
        present = set(map(_unstamped, os.listdir(target)))
        for name in names:
            if _unstamped(name) not in present:
                Path(folder, name).rename(target / name)
            elif name == "trace.json":
                Path(folder, name).rename(target / f"trace.{metrics[0]}.json")
            elif name == "visualize_data.bin":
                _append_new_blocks(target / name, Path(folder, name))
    return []


def _unstamped(name: str) -> str:
    return _PARSE_STAMP.sub("", name)


def _blocks(content: bytes) -> Iterator[tuple[int, int, int]]:
    """The type, start and end of each whole block of a visualize_data.bin."""
    start = 0
    while start + _BLOCK_HEAD.size <= len(content):
        size, kind, *_ = _BLOCK_HEAD.unpack_from(content, start)
        end = start + _BLOCK_HEAD.size + size + (_SOURCE_PATH_BYTES if kind == _SOURCE_BLOCK else 0)
        if end > len(content):
            return
        yield kind, start, end
        start = end


def _append_new_blocks(first: Path, other: Path) -> None:
    """The roofline, occupancy and source metrics are in this file alone. The trace is also beside it."""
    kept, offered = first.read_bytes(), other.read_bytes()
    whole = list(_blocks(kept))
    present = {_TRACE_BLOCK, *(kind for kind, _, _ in whole)}
    new = [offered[start:end] for kind, start, end in _blocks(offered) if kind not in present]
    if new:
        first.write_bytes(b"".join((kept[: whole[-1][2] if whole else 0], *new)))


def merge_summaries(first: Path, other: Path, metrics: tuple[str, ...]) -> list[CaptureWarning]:
    """For two PROF folders: a task gains the new columns of the same launch in the other run."""
    kept, offered = _summaries(first), _summaries(other)
    tasks, partners = _tasks(kept), _tasks(offered)
    if not tasks or not partners:
        raise CollectionError(tr("There is no op_summary to join its counters to."))
    present = next(iter(tasks.values()))
    new = [name for name in next(iter(partners.values())) if name not in present]
    for key, task in tasks.items():
        task.update({name: partners.get(key, {}).get(name, "N/A") for name in new})
    for path, rows in kept.items():
        with path.open("w", newline="", encoding="utf-8", errors="surrogateescape") as file:
            writer = csv.DictWriter(file, list(present), extrasaction="ignore")
            writer.writeheader()
            writer.writerows(rows)
    unmatched = len(tasks.keys() - partners.keys())
    with in_english():
        message = trn(
            "The run for {metric} launched other tasks, so {count} task got none of it.",
            "The run for {metric} launched other tasks, so {count} tasks got none of it.",
            unmatched,
            metric=metrics[0],
        )
    return [CaptureWarning("runs_differ", message, unmatched)] if unmatched else []


def _summaries(capture: Path) -> dict[Path, list[Row]]:
    tables = {}
    for path in sorted(capture.glob("*/op_summary*.csv"), key=lambda path: natural_key(path.name)):
        with path.open(newline="", encoding="utf-8", errors="surrogateescape") as file:
            tables[path] = list(csv.DictReader(file))
    return tables


def _tasks(tables: dict[Path, list[Row]]) -> dict[tuple[object, int], Row]:
    """By what a task is, and how many like it came before. Times and ids differ from run to run."""
    seen: Counter[object] = Counter()
    tasks: dict[tuple[object, int], Row] = {}
    for rows in tables.values():
        for row in rows:
            key = tuple(row.get(name) for name in _TASK_KEY)
            seen[key] += 1
            tasks[key, seen[key]] = row
    return tasks
