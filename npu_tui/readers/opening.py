"""Reads the captures that discovery finds at a path."""

from npu_tui.model.capture import Capture
from npu_tui.model.errors import InputError
from npu_tui.model.files import DataFile
from npu_tui.model.found import Found
from npu_tui.model.language import tr
from npu_tui.readers.context import ReadContext
from npu_tui.readers.discovery.captures import discover
from npu_tui.readers.discovery.no_capture import why_no_capture
from npu_tui.readers.discovery.roles import Member, Role
from npu_tui.readers.discovery.sniffing import role_by_content, role_by_name
from npu_tui.readers.formats import format_named
from npu_tui.readers.warning_log import WarningLog


def read_path(path: str, context: ReadContext) -> tuple[Capture, ...]:
    discovery, log = discover(path, context.monitor), WarningLog()
    captures = [
        capture for found in discovery.found if (capture := log.attempt(read_capture, found, context))
    ]
    if log.errors and not captures:
        raise log.errors[0]
    if not captures:
        raise InputError(
            path, " ".join([why_no_capture(path), *(each.message for each in discovery.warnings)])
        )
    captures[0].warnings += discovery.warnings + log.warnings
    return tuple(captures)


def read_capture(found: Found, context: ReadContext) -> Capture:
    log = WarningLog()
    members = [member for path in found.files if (member := log.attempt(_member, path))]
    data = [member for member in members if member.role != Role.SYNTHETIC]
    if not data:
        raise log.errors[0]
    capture = format_named(found.format).read(found.path, data, context)
    capture.synthetic |= len(data) < len(members)
    capture.warnings += log.warnings
    return capture


def _member(path: str) -> Member:
    try:
        file = DataFile.on_disk(path)
    except OSError as error:
        raise InputError(path, error.strerror or tr("cannot be examined")) from None
    return Member(role_by_name(path) or role_by_content(file, named=True) or Role.TRACE, file)
