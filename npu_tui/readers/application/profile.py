"""A whole-application profile, from any of its files: tasks, a timeline, a database or only sums."""

from collections.abc import Sequence

from msgspec.structs import replace

from npu_tui.model.application import Application
from npu_tui.model.capture import Capture, DeviceTime
from npu_tui.model.intervals import NO_INTERVALS
from npu_tui.model.language import tr
from npu_tui.readers.application.headers import is_task_table
from npu_tui.readers.application.job import job_rank, provenance
from npu_tui.readers.application.run import capture_of_tasks
from npu_tui.readers.application.sources import Sources, read_sources
from npu_tui.readers.context import ReadContext
from npu_tui.readers.discovery.roles import Member, Role, files_of
from npu_tui.readers.streams import read_head
from npu_tui.readers.tables.cells import column_key, find_header
from npu_tui.readers.tables.sheets import table_on_demand
from npu_tui.readers.warning_log import WarningLog

_OTHER_TABLES = (Role.TASK_TYPES, Role.OPERATOR_TOTALS, Role.STEP_TOTALS, Role.STATISTICS)
_TORCH_ROLES = {Role.PROFILER_INFO, Role.STEP_TOTALS, Role.ANALYSIS_DATABASE}
_MINDSPORE_FILES = ("aicore_intermediate", "ascend_mindspore")


def read_application(root: str, members: Sequence[Member], context: ReadContext) -> Capture:
    log = WarningLog()
    sources = read_sources(members, context, log)
    if sources.table or sources.timeline or sources.task_times:
        capture = capture_of_tasks(root, sources, context, log)
    elif sources.operators or sources.steps:
        capture = _capture_of_sums(root, sources, log)
    else:
        raise log.first_error(root, tr("holds neither a table of tasks nor a timeline"))
    rank = job_rank(sources.facts, root, [member.file.name for member in members])
    capture.application = replace(capture.application or Application(), rank=rank)
    capture.producer, capture.provenance = _producer(members, sources, log), provenance(sources.facts)
    files = sources.table_files + [file for role in _OTHER_TABLES for file in files_of(members, role)]
    capture.tables = (*sources.raw_tables, *(table_on_demand(file, _is_header) for file in files))
    capture.warnings = log.warnings
    return capture


def _capture_of_sums(root: str, sources: Sources, log: WarningLog) -> Capture:
    note = tr(
        "These are only the profiler's sums. For single launches, shapes and counters, open the "
        "kernel_details.csv or op_summary of this run."
    )
    log.warn("sums_only", note)
    application = Application(
        steps=sources.steps,
        collectives=sources.collectives.calls,
        origin_ns=sources.collectives.start_ns,
    )
    device = DeviceTime(None, NO_INTERVALS, NO_INTERVALS)
    return Capture(
        path=root, producer="msprof", kernels=sources.operators, devices=(device,), application=application
    )


def _producer(members: Sequence[Member], sources: Sources, log: WarningLog) -> str:
    names = [member.file.name.lower() for member in members]
    if "mindspore_version" in sources.facts or any(name.startswith(_MINDSPORE_FILES) for name in names):
        return "MindSpore"
    heads = [log.attempt(read_head, file) or b"" for file in sources.table_files[:1]]
    headers = (find_header(head, is_task_table) for head in heads)
    is_torch = (
        any(member.role in _TORCH_ROLES for member in members)
        or any(name.startswith("ascend_pytorch") for name in names)
        or any("accelerator_core" in map(column_key, header.titles) for header in filter(None, headers))
    )
    return "torch_npu" if is_torch else "msprof"


def _is_header(names: set[str]) -> bool:
    return is_task_table(names) or len(names - {""}) > 1
