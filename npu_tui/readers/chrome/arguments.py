"""Reads one event's arguments back from its file. They are not kept in memory."""

import numpy as np

from npu_tui.model.errors import InputError
from npu_tui.model.language import tr
from npu_tui.model.text import printable
from npu_tui.model.trace import Trace
from npu_tui.readers.chrome.events import parse_event, split
from npu_tui.readers.streams import open_bytes


def event_arguments(trace: Trace, event: int) -> dict[str, str]:
    """The event's `args`, as text. Raises `InputError` if the file has changed since it was read."""
    if trace.chunks is None:
        return {}
    serial, table = int(trace.events.serial[event]), trace.chunks.table
    first, index, offset, length = table[np.searchsorted(table[:, 0], serial, "right") - 1].tolist()
    file = trace.chunks.files[index]
    with open_bytes(file) as stream:
        stream.seek(offset)
        pieces = split(stream.read(length), file.path)
    written = parse_event(pieces[serial - first]) if serial - first < len(pieces) else {}
    if not written or printable(str(written.get("name") or "").strip()) != trace.name_of(event):
        raise InputError(file.path, tr("has changed since it was opened"))
    arguments = written.get("args")
    if not isinstance(arguments, dict):
        return {}
    return {printable(key): printable(str(value)) for key, value in arguments.items()}
