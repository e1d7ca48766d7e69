"""A Chrome trace with no other file beside it."""

from collections.abc import Sequence

from npu_tui.model.capture import Capture
from npu_tui.readers.context import ReadContext
from npu_tui.readers.dialects import BY_NAME
from npu_tui.readers.discovery.roles import Member, Role
from npu_tui.readers.kernel.profile import read_profile


def read_lone_trace(root: str, members: Sequence[Member], context: ReadContext) -> Capture:
    """Only its events tell a kernel's trace from a whole application's."""
    capture = read_profile(root, [Member(Role.TRACE, members[0].file)], context)
    kernel = capture.kernels[0]
    if kernel.trace and BY_NAME[kernel.trace.dialect].is_application:
        from npu_tui.readers.application.profile import capture_of_timeline

        return capture_of_timeline(root, kernel.trace, kernel.warnings, context)
    return capture
