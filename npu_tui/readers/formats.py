"""The formats that discovery finds, and the reader of each."""

from collections.abc import Callable, Sequence

from npu_tui.model.capture import Capture
from npu_tui.model.errors import InputError
from npu_tui.model.files import DataFile
from npu_tui.model.found import Found
from npu_tui.readers.application.profile import capture_of_timeline, read_application
from npu_tui.readers.context import ReadContext
from npu_tui.readers.dialects import BY_NAME
from npu_tui.readers.discovery.roles import Member, Role, role_by_name
from npu_tui.readers.discovery.sniffing import role_by_content
from npu_tui.readers.kernel.container import read_container
from npu_tui.readers.kernel.manifest import read_manifest
from npu_tui.readers.kernel.profile import read_loose_metrics, read_profile
from npu_tui.readers.stamps.profile import read_stamps
from npu_tui.readers.traces.task_list import read_task_list
from npu_tui.readers.warning_log import WarningLog

LOOKED_FOR = (
    "a pipe trace or other Chrome trace, OpBasicInfo or metric CSVs, summary.jsonl, visualize_data.bin, "
    "a .npu-rep or .rep container, op_summary or kernel_details, simulator CSVs, manifest_export.csv, "
    "or time stamps"
)


def _read_trace(root: str, members: Sequence[Member], context: ReadContext) -> Capture:
    """Only its events tell a kernel's trace from a whole application's."""
    capture = read_profile(root, [Member(Role.TRACE, members[0].file)], context)
    kernel = capture.kernels[0]
    if kernel.trace and BY_NAME[kernel.trace.dialect].is_application:
        return capture_of_timeline(root, kernel.trace, kernel.warnings, context)
    return capture


READERS: dict[str, Callable[[str, Sequence[Member], ReadContext], Capture]] = {
    "kernel profile": read_profile,
    "container": read_container,
    "metric table": read_loose_metrics,
    "trace": _read_trace,
    "in-core run": read_manifest,
    "application profile": read_application,
    "task list": read_task_list,
    "time stamps": read_stamps,
}


def read_capture(found: Found, context: ReadContext) -> Capture:
    log = WarningLog()
    members = [member for path in found.files if (member := log.attempt(_member, path))]
    data = [member for member in members if member.role != Role.SYNTHETIC]
    if not data:
        raise log.errors[0]
    capture = READERS[found.format](found.path, data, context)
    capture.synthetic |= len(data) < len(members)
    capture.warnings += log.warnings
    return capture


def _member(path: str) -> Member:
    try:
        file = DataFile.on_disk(path)
    except OSError as error:
        raise InputError(path, error.strerror or "cannot be examined") from None
    return Member(role_by_name(path) or role_by_content(file, named=True) or Role.TRACE, file)
