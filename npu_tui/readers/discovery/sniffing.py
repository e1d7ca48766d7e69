"""What a file is: by the name that a profiler gives it, or by its first bytes if it has been renamed."""

import re
from contextlib import suppress
from functools import cache

from npu_tui.model.errors import InputError
from npu_tui.model.files import DataFile
from npu_tui.readers.discovery import formats
from npu_tui.readers.discovery.formats import CaptureFormat
from npu_tui.readers.discovery.layout import CORE_FOLDER
from npu_tui.readers.discovery.roles import FileKind, Role
from npu_tui.readers.streams import BOM, open_bytes, read_available, read_head
from npu_tui.readers.tables.cells import column_key, find_header

WORTH_SNIFFING = re.compile(r".*\.(json|jsonl|json\.gz|csv|csv\.gz|tsv|bin|txt|log|db)", re.IGNORECASE)
WORKBOOK = re.compile(r"(\.csv)?\.(xlsx|xlsm|xls|ods|et)$", re.IGNORECASE)
"""Under a table's name it gets that table's role, so that its reader says why it cannot be read."""
SNIFFED_HEADER_BYTES = 4 << 20
"""How far a search looks into a JSON file for its events."""
_NEVER_TEXT = (".json", ".json.gz", ".jsonl", ".bin", ".db")
_NAMED_LOG_BYTES = 64 << 20
_EVENTS = re.compile(rb'"traceEvents"\s*:\s*\[')
_MARKER = FileKind(Role.SYNTHETIC, "SYNTHETIC", companion=True)


class FileIndex:
    """The table of formats, turned round: from a file to its role, and from a role to its format."""

    def __init__(self, table: tuple[CaptureFormat, ...]) -> None:
        owned = [(kind, each) for each in table for kind in each.files]
        self.kinds = [_MARKER, *(kind for kind, _ in owned)]
        patterns = (f"(?P<_{at}>{kind.name})" for at, kind in enumerate(self.kinds) if kind.name)
        self._names = re.compile("|".join(patterns), re.IGNORECASE)
        self.companions = {kind.role for kind in self.kinds if kind.companion}
        self.named_in = {kind.role: each for kind, each in reversed(owned) if kind.name}
        """The format that has a name for the role."""
        self.alone_in = {kind.role: each for kind, each in reversed(owned)}
        """The format of a file that is a capture by itself."""

    def kind_named(self, name: str) -> FileKind | None:
        match = self._names.fullmatch(WORKBOOK.sub(".csv", name))
        return self.kinds[int(match.lastgroup[1:])] if match and match.lastgroup else None


_index_of = cache(FileIndex)


def file_index() -> FileIndex:
    return _index_of(formats.FORMATS)


def role_by_name(path: str) -> str | None:
    folder, _, name = path.rpartition("/")
    kind, folder = file_index().kind_named(name), folder.rpartition("/")[2]
    if kind is None or (kind.folder and not re.fullmatch(kind.folder, folder)):
        return None
    return Role.CORE_TRACE if kind.role == Role.TRACE and CORE_FOLDER.fullmatch(folder) else kind.role


def role_by_content(file: DataFile, *, named: bool = False) -> str | None:
    """`named`: the user gave this very file, so it is searched harder, and a failure to open it is raised."""
    try:
        head = read_head(file)
    except InputError:
        if named:
            raise
        return None
    kinds = file_index().kinds
    if role := next((kind.role for kind in kinds if kind.begins and kind.begins(file, head)), None):
        return role
    if _has_late_events(file, head):
        return Role.TRACE
    if file.name.lower().endswith(_NEVER_TEXT):
        return None
    if header := find_header(head, lambda names: _role_by_header(names) is not None):
        return _role_by_header(set(map(column_key, header.titles)))
    text = read_head(file, _NAMED_LOG_BYTES) if named else head
    return next((kind.role for kind in kinds if kind.mentions and kind.mentions(text)), None)


def _has_late_events(file: DataFile, head: bytes) -> bool:
    """A trace may list its packages, settings or stack frames first."""
    if len(head) == file.size or not head.removeprefix(BOM).lstrip().startswith(b"{"):
        return False
    with suppress(InputError), open_bytes(file) as stream:
        return bool(_EVENTS.search(read_available(stream, SNIFFED_HEADER_BYTES)))
    return False


def _role_by_header(names: set[str]) -> str | None:
    if len(names) < 2:
        return None
    return next((kind.role for kind in file_index().kinds if kind.header and kind.header(names)), None)
