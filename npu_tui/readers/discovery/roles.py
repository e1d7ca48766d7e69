"""What a file is to a capture, by the name that a profiler gives it."""

import re
from collections.abc import Iterable
from enum import Enum, auto
from typing import NamedTuple

from npu_tui.model.files import DataFile
from npu_tui.model.text import natural_key
from npu_tui.readers.tables.counter_columns import SECTIONS

CONTAINER_MAGICS = (b"npu-rep\0", b"cann-rep")


class Role(Enum):
    # In a kernel-level profile.
    BASIC_INFO = auto()
    METRICS = auto()
    SUMMARY = auto()
    HARDWARE = auto()
    STATUS = auto()
    PRODUCER = auto()
    VISUALIZE = auto()
    INSTRUCTIONS = auto()
    LINES = auto()
    TRACE = auto()
    CORE_TRACE = auto()
    OTHER_TRACE = auto()
    MANIFEST = auto()
    # In a whole-application profile.
    TASKS = auto()
    TASK_TYPES = auto()
    TIMELINE = auto()
    STATISTICS = auto()
    PROFILER_INFO = auto()
    # Anywhere.
    STAMP_TABLE = auto()
    SYNTHETIC = auto()
    # A capture by itself.
    CONTAINER = auto()
    LOOSE_METRICS = auto()
    STAMP_LOG = auto()
    TASK_LIST = auto()


class Member(NamedTuple):
    role: Role
    file: DataFile


_STAMP = r"(_\d{14,17})?"
_JSON = r"\.json(\.gz)?"
_STATISTICS = r"(api|op|hccl|communication)_statistic|step_trace(_time)?|l2_cache"
_NAMES = {
    Role.BASIC_INFO: rf"OpBasicInfo{_STAMP}\.csv",
    Role.METRICS: rf"({'|'.join(SECTIONS)}){_STAMP}\.csv",
    Role.SUMMARY: r"summary\.jsonl",
    Role.HARDWARE: r"HardwareInfo\.jsonl",
    Role.STATUS: r"collection-status\.json",
    Role.PRODUCER: r"cann-profiler-producer\.json",
    Role.VISUALIZE: rf"visualize_data{_STAMP}\.bin",
    Role.INSTRUCTIONS: rf".*_instr_exe{_STAMP}\.csv",
    Role.LINES: rf".*_code_exe{_STAMP}\.csv",
    Role.CORE_TRACE: rf"((dump2)?trace_core\d+(_\d+)?|core_\d+_tracing_report_\d+){_JSON}",
    Role.TRACE: rf"(Pipe)?trace{_STAMP}{_JSON}|trace_chip\d+_kernel\d+{_JSON}",
    Role.OTHER_TRACE: rf"(trace\.\w+Timeline\w*|trace\.Timeline\w+|(SimtWarp)?Occupancy){_JSON}",
    Role.MANIFEST: r"manifest_export\.csv",
    Role.TASKS: rf"(op_summary(_slice_\d+)?{_STAMP}|kernel_details)\.csv",
    Role.TASK_TYPES: rf"task_time(_slice_\d+)?{_STAMP}\.csv",
    Role.TIMELINE: rf"(msprof(_slice_\d+)?{_STAMP}|trace_view){_JSON}",
    Role.STATISTICS: rf"({_STATISTICS}){_STAMP}\.csv",
    Role.PROFILER_INFO: r"profiler_info(_\d+)?\.json",
    Role.STAMP_TABLE: r"time_stamp_core_.+\.csv",
    Role.SYNTHETIC: "SYNTHETIC",
    Role.CONTAINER: r".*\.(npu-rep|rep|ncrep)",
}
_BY_NAME = re.compile(
    "|".join(f"(?P<{role.name}>{pattern})" for role, pattern in _NAMES.items()), re.IGNORECASE
)
CORE_FOLDER = re.compile(r"core\d+(\.(cube|vec)core\d+)?|core_\d+")


def role_by_name(path: str) -> Role | None:
    *folders, name = path.split("/")
    match = _BY_NAME.fullmatch(name)
    role = Role[match.lastgroup] if match and match.lastgroup else None
    return Role.CORE_TRACE if role == Role.TRACE and folders and CORE_FOLDER.fullmatch(folders[-1]) else role


def files_of(members: Iterable[Member], role: Role) -> list[DataFile]:
    """In natural order. A file that is there both plain and gzipped counts once."""
    files = {member.file.path: member.file for member in members if member.role == role}
    kept = (path for path in files if not (path.endswith(".gz") and path.removesuffix(".gz") in files))
    return [files[path] for path in sorted(kept, key=natural_key)]
