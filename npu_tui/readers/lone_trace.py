"""A Chrome trace with no other file beside it."""

import re
from collections.abc import Sequence

from npu_tui.model.capture import Capture
from npu_tui.readers.context import ReadContext
from npu_tui.readers.dialects import BY_NAME
from npu_tui.readers.discovery.roles import Member, Role
from npu_tui.readers.kernel.profile import read_profile
from npu_tui.readers.streams import read_head

_OF_AN_APPLICATION = re.compile(rb'"(Ascend Hardware|torch_to_npu|Fwd thread id|AscendCL@\w+)"')


def read_lone_trace(root: str, members: Sequence[Member], context: ReadContext) -> Capture:
    """Only its events tell a kernel's trace from a whole application's. The first ones mostly do."""
    file = members[0].file
    if not _OF_AN_APPLICATION.search(read_head(file)):
        capture = read_profile(root, [Member(Role.TRACE, file)], context)
        trace = capture.kernels[0].trace
        if not (trace and BY_NAME[trace.dialect].is_application):
            return capture
    from npu_tui.readers.application.profile import read_application

    return read_application(root, [Member(Role.TIMELINE, file)], context)
