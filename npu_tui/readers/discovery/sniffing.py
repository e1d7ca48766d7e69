"""What a file is by its first bytes, for one that has been renamed."""

import os
import re

from npu_tui.model.errors import InputError
from npu_tui.model.files import DataFile
from npu_tui.readers.application.tasks import is_task_table
from npu_tui.readers.discovery.roles import CONTAINER_MAGICS, Role
from npu_tui.readers.kernel.basics import is_basic_info
from npu_tui.readers.kernel.blocks import is_metric_table
from npu_tui.readers.kernel.manifest import is_manifest
from npu_tui.readers.kernel.simulator_tables import is_instruction_table, is_line_table
from npu_tui.readers.kernel.visualize import looks_like_bin
from npu_tui.readers.stamps.runs import STAMP_LINE, is_stamp_table
from npu_tui.readers.streams import BOM, foreign_kind, read_head
from npu_tui.readers.tables.cells import column_key, find_header

WORTH_SNIFFING = re.compile(r".*\.(json|jsonl|json\.gz|csv|csv\.gz|tsv|bin|txt|log)", re.IGNORECASE)
_NAMED_LOG_BYTES = 64 << 20

_TABLES = (
    (Role.TASKS, is_task_table),
    (Role.LOOSE_METRICS, is_metric_table),
    (Role.INSTRUCTIONS, is_instruction_table),
    (Role.LINES, is_line_table),
    (Role.STAMP_TABLE, is_stamp_table),
    (Role.MANIFEST, lambda names: is_manifest(names) and "export_dir" in names),
    (Role.BASIC_INFO, lambda names: is_basic_info(names) and {"op_name", "task_duration(us)"} <= names),
)
_JSON = (
    (Role.TRACE, re.compile(rb'(?is)\{.*"traceEvents"\s*:|\[.*"ph"\s*:')),
    (Role.TASK_LIST, re.compile(rb'(?s)\[.*"coreType"\s*:')),
    (Role.SUMMARY, re.compile(rb'(?s)\{.*"category"\s*:\s*"(OpInfoSummary|PipeUtilization)"')),
)


def role_by_content(file: DataFile, *, named: bool = False) -> Role | None:
    """`named`: the user gave this very file, so it is searched harder, and a failure to open it is raised."""
    try:
        head = read_head(file)
    except InputError:
        if named:
            raise
        return None
    if head.startswith(CONTAINER_MAGICS):
        return Role.CONTAINER
    if looks_like_bin(head):
        return Role.VISUALIZE
    text = head.removeprefix(BOM).lstrip()
    if role := next((role for role, pattern in _JSON if pattern.match(text)), None):
        return role
    if file.name.lower().endswith((".json", ".json.gz", ".jsonl", ".bin")):
        return None
    header = find_header(head, lambda names: len(names) > 1 and any(accepts(names) for _, accepts in _TABLES))
    names = set(map(column_key, header.titles)) if header else set()
    if names:
        return next(role for role, accepts in _TABLES if accepts(names))
    return Role.STAMP_LOG if STAMP_LINE.search(read_head(file, _NAMED_LOG_BYTES) if named else head) else None


def why_foreign(path: str | os.PathLike[str]) -> str:
    """For a path at which no capture was found: what is there instead."""
    if not os.path.isfile(path):
        return "no capture in this folder"
    head = read_head(DataFile.on_disk(os.fspath(path)))
    return foreign_kind(head) or "not a profiler's file"
