"""Reads events' arguments back from their files. They are not kept in memory."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from npu_tui.model.errors import InputError
from npu_tui.model.language import tr
from npu_tui.model.text import printable
from npu_tui.model.trace import Trace
from npu_tui.readers.chrome.events import parse_event, split
from npu_tui.readers.streams import open_bytes


def event_arguments(trace: Trace, event: int) -> dict[str, str]:
    """The event's `args`, as text. Raises `InputError` if the file has changed since it was read."""
    return dict(arguments_of(trace, [event])).get(event, {})


def arguments_of(trace: Trace, events: Sequence[int]) -> Iterator[tuple[int, dict[str, str]]]:
    """The same for many events, in the order of their files. Each chunk is read once."""
    if trace.chunks is None:
        return
    serials, table = trace.events.serial, trace.chunks.table
    chunks = np.searchsorted(table[:, 0], serials[list(events)], "right") - 1
    by_file: dict[int, dict[int, list[int]]] = defaultdict(lambda: defaultdict(list))
    for chunk, event in sorted(zip(chunks.tolist(), events, strict=True)):
        by_file[int(table[chunk, 1])][chunk].append(event)
    for index, by_chunk in by_file.items():
        file = trace.chunks.files[index]
        with open_bytes(file) as stream:
            for chunk, members in by_chunk.items():
                first, _, offset, length = table[chunk].tolist()
                stream.seek(offset)
                pieces = split(stream.read(length), file.path)
                for event in members:
                    at = int(serials[event]) - first
                    piece = pieces[at] if at < len(pieces) else b""
                    yield event, _arguments(piece, trace.name_of(event), file.path)


def _arguments(piece: bytes, name: str, path: str) -> dict[str, str]:
    written = parse_event(piece)
    if not written or printable(str(written.get("name") or "").strip()) != name:
        raise InputError(path, tr("has changed since it was opened"))
    arguments = written.get("args")
    if not isinstance(arguments, dict):
        return {}
    return {printable(key): printable(str(value)) for key, value in arguments.items()}
