"""The capture formats. Each is one record, which discovery and reading follow."""

import re
from collections.abc import Callable, Sequence
from importlib import import_module
from typing import Any

from msgspec import Struct

from npu_tui.model.capture import Capture
from npu_tui.model.files import DataFile
from npu_tui.model.language import marked
from npu_tui.readers.context import ReadContext
from npu_tui.readers.discovery import layout
from npu_tui.readers.discovery.roles import CONTAINER_MAGICS, FileKind, Member, Role
from npu_tui.readers.tables.counter_columns import SECTIONS


class CaptureFormat(Struct, frozen=True, eq=False, kw_only=True):
    name: str
    looked_for: str
    """How it is listed to a user whose path holds no capture."""
    read: Callable[[str, Sequence[Member], ReadContext], Capture | tuple[Capture, ...]]
    """From the capture's root and its files. A table of several ranks gives a capture for each."""
    files: tuple[FileKind, ...]
    group: layout.Grouping | None = None
    """Sorts the files that were known by name into captures. Without it, each file is one."""
    contains: str | None = None
    """A format whose captures are a part of this one's, where they lie below its root."""
    converted_to: str | None = None
    """A pattern for the name of a file that is made from this format's. Beside one, they are not read."""


def _later(where: str) -> Callable[..., Any]:
    """`module:function` under `readers`, imported when it is called, so that unused readers cost nothing."""
    module, _, function = where.partition(":")
    return lambda *arguments: getattr(import_module(f"npu_tui.readers.{module}"), function)(*arguments)


def _json(pattern: bytes) -> Callable[[DataFile, bytes], object]:
    return lambda file, head: re.match(rb"(?s)(\xef\xbb\xbf)?\s*(" + pattern + rb")", head)


def _database(test: Callable[[DataFile], object]) -> Callable[[DataFile, bytes], object]:
    return lambda file, head: head.startswith(b"SQLite") and test(file)


_STAMP = r"(_\d{14,17})?"
_SLICE = rf"(_slice_\d+)?{_STAMP}"
_JSON = r"\.json(\.gz)?"
_STATISTICS = r"(api|hccl|communication)_statistic|step_trace|l2_cache"

KERNEL_PROFILE = CaptureFormat(
    name="kernel profile",
    looked_for=marked("OpBasicInfo.csv, summary.jsonl, summary.db, visualize_data.bin or simulator CSVs"),
    read=_later("kernel.profile:read_profile"),
    group=layout.by_kernel_root,
    files=(
        FileKind(Role.METRICS, rf"({'|'.join(SECTIONS)}){_STAMP}\.csv"),
        FileKind(
            Role.INSTRUCTIONS,
            rf".*_instr_exe{_STAMP}\.csv",
            header=_later("kernel.simulator_tables:is_instruction_table"),
        ),
        FileKind(
            Role.LINES, rf".*_code_exe{_STAMP}\.csv", header=_later("kernel.simulator_tables:is_line_table")
        ),
        FileKind(
            Role.BASIC_INFO,
            rf"OpBasicInfo{_STAMP}\.csv",
            header=lambda names: {"op_name", "task_duration(us)"} <= names,
        ),
        FileKind(
            Role.SUMMARY,
            r"summary\.jsonl",
            begins=_json(rb'\{.*"category"\s*:\s*"(OpInfoSummary|PipeUtilization)"'),
        ),
        FileKind(Role.SUMMARY_DB, r"summary\.db"),
        FileKind(
            Role.VISUALIZE, rf"visualize_data{_STAMP}\.bin", begins=_later("kernel.visualize:looks_like_bin")
        ),
        FileKind(Role.CORE_TRACE, rf"((dump2)?trace_core\d+(_\d+)?|core_\d+_tracing_report_\d+){_JSON}"),
        FileKind(Role.TRACE, rf"(Pipe)?trace{_STAMP}{_JSON}|trace_chip\d+_kernel\d+{_JSON}"),
        FileKind(
            Role.OTHER_TRACE, rf"(trace\.\w+Timeline\w*|trace\.Timeline\w+|(SimtWarp)?Occupancy){_JSON}"
        ),
        FileKind(Role.SYMBOLS, r"symbolizer\.json", companion=True),
        FileKind(Role.HARDWARE, r"HardwareInfo\.jsonl", companion=True),
        FileKind(Role.STATUS, r"collection-status\.json", companion=True),
        FileKind(Role.PRODUCER, r"cann-profiler-producer\.json", companion=True),
    ),
)

FORMATS = (
    CaptureFormat(
        name="trace",
        looked_for=marked("a pipe trace or other Chrome trace"),
        read=_later("lone_trace:read_lone_trace"),
        files=(FileKind(Role.TRACE, begins=_json(rb'(?i:\{.*"traceEvents"\s*:|\[.*"ph"\s*:)')),),
    ),
    CaptureFormat(
        name="cluster table",
        looked_for="cluster_step_trace_time.csv",
        read=_later("cluster_table:read_cluster_table"),
        files=(
            FileKind(
                Role.CLUSTER_STEPS,
                begins=_database(_later("cluster_table:is_cluster_database")),
                header=_later("application.headers:is_cluster_steps"),
            ),
        ),
    ),
    CaptureFormat(
        name="application profile",
        looked_for=marked("op_summary, kernel_details or their database"),
        read=_later("application.profile:read_application"),
        group=layout.by_root(layout.application_root),
        files=(
            FileKind(
                Role.TASKS,
                rf"(op_summary{_SLICE}|kernel_details)\.csv",
                header=_later("application.headers:is_task_table"),
            ),
            FileKind(Role.TIMELINE, rf"(msprof{_SLICE}|trace_view){_JSON}"),
            FileKind(
                Role.DATABASE,
                rf"(msprof{_STAMP}|ascend_(pytorch|mindspore)_profiler(_\d+)?)\.db",
                begins=_later("application.headers:is_profile_database"),
            ),
            FileKind(Role.ANALYSIS_DATABASE, r"analysis\.db"),
            FileKind(
                Role.OPERATOR_TOTALS,
                rf"(op_statistic{_STAMP}|aicore_intermediate_\d+_detail)\.csv",
                header=_later("application.headers:is_operator_totals"),
            ),
            FileKind(
                Role.STEP_TOTALS,
                rf"step_trace_time{_STAMP}\.csv",
                header=_later("application.headers:is_step_totals"),
            ),
            FileKind(
                Role.TASK_TYPES,
                rf"task_time{_SLICE}\.csv",
                header=_later("application.headers:is_task_times"),
            ),
            FileKind(Role.COLLECTIVES, r"communication\.json", companion=True),
            FileKind(Role.JOB_METADATA, r"profiler_metadata\.json", companion=True),
            FileKind(Role.DEVICE_INFO, r"info\.json\.\d+", companion=True),
            FileKind(Role.SAMPLE_SETTINGS, r"sample\.json", folder=r"device_\d+", companion=True),
            FileKind(Role.STATISTICS, rf"({_STATISTICS}){_STAMP}\.csv", companion=True),
            FileKind(Role.PROFILER_INFO, r"profiler_info(_\d+)?\.json", companion=True),
        ),
    ),
    CaptureFormat(
        name="metric table",
        looked_for=marked("metric CSVs"),
        read=_later("kernel.profile:read_loose_metrics"),
        files=(FileKind(Role.LOOSE_METRICS, header=_later("kernel.block_rows:is_metric_table")),),
    ),
    KERNEL_PROFILE,
    CaptureFormat(
        name="container",
        looked_for=marked("a .npu-rep or .rep container"),
        read=_later("kernel.container:read_container"),
        files=(
            FileKind(
                Role.CONTAINER,
                r".*\.(npu-rep|rep|ncrep)",
                begins=lambda file, head: head.startswith(CONTAINER_MAGICS),
            ),
        ),
    ),
    CaptureFormat(
        name="in-core run",
        looked_for="manifest_export.csv",
        read=_later("kernel.manifest:read_manifest"),
        group=layout.by_root(layout.own_folder),
        contains=KERNEL_PROFILE.name,
        files=(
            FileKind(
                Role.MANIFEST,
                r"manifest_export\.csv",
                header=lambda names: {"func", "status", "export_dir"} <= names,
            ),
        ),
    ),
    CaptureFormat(
        name="swimlane records",
        looked_for=marked("PyPTO's swimlane records"),
        read=_later("pypto.swimlane_records:read_swimlane_records"),
        group=layout.by_root(layout.own_folder),
        converted_to=rf"merged_swimlane.*{_JSON}",
        files=(
            FileKind(
                Role.SWIMLANE_RECORDS,
                rf"(chip|l2)_swimlane_records(_\w+)?{_JSON}",
                begins=_json(rb'\{.*"(chip|l2)_swimlane_level"\s*:.*"clock_freq_hz"'),
            ),
            FileKind(Role.TASK_GRAPH, r"deps\.json", companion=True),
            FileKind(Role.KERNEL_NAMES, r"name_map.*\.json", companion=True),
        ),
    ),
    CaptureFormat(
        name="task list",
        looked_for=marked("a PyPTO task list"),
        read=_later("pypto.task_list:read_task_list"),
        files=(FileKind(Role.TASK_LIST, begins=_json(rb'\[.*"coreType"\s*:')),),
    ),
    CaptureFormat(
        name="time stamps",
        looked_for=marked("time stamps"),
        read=_later("stamps.profile:read_stamps"),
        group=layout.by_root(layout.stamp_root),
        files=(
            FileKind(
                Role.STAMP_TABLE, r"time_stamp_core_.+\.csv", header=_later("stamps.runs:is_stamp_table")
            ),
            FileKind(Role.STAMP_LOG, mentions=_later("stamps.runs:has_stamps")),
        ),
    ),
)
"""Where two would take a file, the first does."""


def format_named(name: str) -> CaptureFormat:
    return next(each for each in FORMATS if each.name == name)
