"""`.npu-rep`, `.rep` and `.ncrep`: uncompressed archives of a profile, read in place.

Every offset and length is checked against its archive. A name only labels a member; it is never a path.
"""

import struct
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from npu_tui.model import limits
from npu_tui.model.capture import Capture
from npu_tui.model.errors import InputError
from npu_tui.model.files import DataFile
from npu_tui.model.language import tr
from npu_tui.model.text import printable
from npu_tui.readers.context import ReadContext
from npu_tui.readers.discovery.formats import KERNEL_PROFILE
from npu_tui.readers.discovery.roles import CONTAINER_MAGICS, Member, Role
from npu_tui.readers.discovery.sniffing import role_by_content, role_by_name
from npu_tui.readers.kernel.profile import read_profile
from npu_tui.readers.streams import check_entry_count, open_bytes, read_head
from npu_tui.readers.warning_log import WarningLog

_NPU_REP, _CANN_REP = CONTAINER_MAGICS
_PACKED_ROLES = {kind.role for kind in KERNEL_PROFILE.files} - {Role.PRODUCER}
_HEAD_BYTES = 36
_NPU_REP_HEAD = struct.Struct("<8sIHHIIIQ")
_CANN_REP_HEAD = struct.Struct("<8sIIIQQ")


class _Layout(NamedTuple):
    entry: struct.Struct
    nested_type: int | None


_NPU_REP_LAYOUTS = {
    160: _Layout(struct.Struct("<8s128sHHIQQ"), 1),
    164: _Layout(struct.Struct("<8s128sIIIQQ"), 6),
}
_CANN_REP_LAYOUT = _Layout(struct.Struct("<8s128sHHIQQ"), None)


def read_container(root: str, members: Sequence[Member], context: ReadContext) -> Capture:
    log = WarningLog()
    files = list_members(members[0].file, log)
    known = _with_roles(files, lambda file: role_by_name(file.path)) or _with_roles(files, role_by_content)
    if not known:
        raise log.first_error(root, tr("the container holds no trace and no counters"))
    capture = read_profile(root, known, context)
    capture.synthetic |= any(role_by_name(file.path) == Role.SYNTHETIC for file in files)
    capture.warnings = log.warnings + capture.warnings
    return capture


def _with_roles(files: Sequence[DataFile], role_of: Callable[[DataFile], str | None]) -> list[Member]:
    roles = ((role_of(file), file) for file in files)
    return [Member(role, file) for role, file in roles if role and role in _PACKED_ROLES]


def list_members(container: DataFile, log: WarningLog) -> list[DataFile]:
    """The files in it, with nested archives as folders."""
    files, pending, entries = [], [(container, 1)], 0
    while pending:
        archive, depth = pending.pop()
        if depth > limits.ARCHIVE_DEPTH:
            reason = tr("its archives nest deeper than the limit of {limit}", limit=limits.ARCHIVE_DEPTH)
            raise InputError(container.path, reason)
        listed = (
            list(_entries(archive, log)) if depth == 1 else log.attempt(list, _entries(archive, log)) or []
        )
        entries += len(listed)
        check_entry_count(entries + len(log.errors), container.path)
        pending += [(file, depth + 1) for file, nested in listed if nested]
        files += [file for file, nested in listed if not nested]
    return files


def _head(archive: DataFile) -> tuple[_Layout, int, int]:
    """The layout, where the table starts, and the number of entries."""
    head = read_head(archive, _HEAD_BYTES)
    if len(head) < _HEAD_BYTES or not head.startswith(CONTAINER_MAGICS):
        raise InputError(archive.path, tr("not a report container: its head is missing or cut off"))
    if head.startswith(_CANN_REP):
        _, _, count, start, _, _ = _CANN_REP_HEAD.unpack(head)
        return _CANN_REP_LAYOUT, start, count
    _, _, _, start, count, size, _, _ = _NPU_REP_HEAD.unpack(head)
    if size not in _NPU_REP_LAYOUTS:
        raise InputError(
            archive.path, tr("its entries are {size} bytes long; 160 and 164 are known", size=size)
        )
    return _NPU_REP_LAYOUTS[size], start, count


def _entries(archive: DataFile, log: WarningLog) -> Iterator[tuple[DataFile, bool]]:
    layout, start, count = _head(archive)
    check_entry_count(count, archive.path)
    with open_bytes(archive) as stream:
        stream.seek(start)
        table = stream.read(count * layout.entry.size)
    if start < _HEAD_BYTES or len(table) < count * layout.entry.size:
        raise InputError(
            archive.path, tr("its table of {count} entries does not fit the file", count=f"{count:,}")
        )

    free_from, names = start + len(table), set()
    for _, raw_name, kind, _, _, length, offset in sorted(
        layout.entry.iter_unpack(table), key=lambda entry: entry[-1]
    ):
        name = printable(raw_name.partition(b"\0")[0].decode(errors="backslashreplace"))
        problem = None
        if name in ("", ".", "..") or "/" in name or "\\" in name:
            problem = tr("its name is empty or a path")
        elif name in names:
            problem = tr("its name is used twice")
        elif offset + length > archive.size:
            problem = tr("it runs past the end of the file, which may be cut off")
        elif length and offset < free_from:
            problem = tr("it overlaps the table or another entry")
        if problem:
            log.skip(
                InputError(archive.path, tr("entry {name}: {problem}", name=repr(name), problem=problem))
            )
            continue
        names.add(name)
        free_from = max(free_from, offset + length)
        is_nested = kind == layout.nested_type and role_by_name(name) in (None, Role.CONTAINER)
        # An archive stands for the folder that it was packed from.
        yield archive.part(name.removesuffix(".npu.rep") if is_nested else name, offset, length), is_nested
