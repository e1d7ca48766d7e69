"""Decodes a trace file by byte ranges, which for a big file are shared with other processes.

msgspec holds the GIL, so threads would not help. Run as a module, this is such a process.
"""

import gzip
import io
import os
import sys
from collections.abc import Callable, Collection, Sequence
from contextlib import ExitStack, suppress
from functools import partial

from npu_tui.model import limits
from npu_tui.model.errors import InputError
from npu_tui.model.files import DataFile
from npu_tui.model.host import usable_cores
from npu_tui.readers.chrome import processes
from npu_tui.readers.chrome.columns import Part, PartBuilder
from npu_tui.readers.chrome.cutter import BOUNDARY, Cutter, find_event_array
from npu_tui.readers.chrome.events import ChunkDecoder
from npu_tui.readers.context import ReadContext
from npu_tui.readers.streams import fill_available, open_bytes, read_available, stored_position

_TRACKS_PER_LANE = 5
"""Lanes are counted once the dialect is known, and may join several threads. This stops a flood sooner."""

Report = Callable[[int], None]
"""Told how many more of the stored bytes have been read."""


def decode_file(file: DataFile, context: ReadContext) -> list[Part]:
    """The file's events, in order."""
    if file.size > limits.TRACE_BYTES:
        raise InputError(file.path, f"larger than the limit of {limits.TRACE_BYTES >> 30} GiB")
    with open_bytes(file) as stream:
        wanted = 1 if isinstance(stream, gzip.GzipFile) else file.size // context.bytes_per_process
        count = max(1, min(wanted, usable_cores()))
        starts = [find_event_array(stream, file.path)]
        if count > 1:
            starts += _guess_later_starts(stream, starts[0], file.size, count, context)
    read_bytes = 0

    def report(size: int) -> None:
        nonlocal read_bytes
        read_bytes += size * count  # The other processes read about as much meanwhile.
        context.monitor.step(f"Reading {file.name}", min(1.0, read_bytes / file.size))

    if len(starts) == 1:
        return [decode_range(file, starts[0], None, context.chunk_bytes, report)]
    with ExitStack() as stack:
        tasks = processes.task_pipe(stack, len(starts))
        work = partial(_decode_tasks, file, starts, context.chunk_bytes, tasks)
        numbers = (file.offset, file.size, context.chunk_bytes, *starts)
        command = [__name__, os.path.abspath(file.disk), *map(str, numbers)]
        others = [other for _ in range(1, count) if (other := processes.start(stack, work, command, tasks))]
        decoded = work(report)

        parts: list[Part] = []
        position = starts[0]
        for start, stop in zip(starts, [*starts[1:], None], strict=True):
            # A range counts only if the one before it ended exactly where it begins.
            while position == start and start not in decoded and others:
                decoded |= processes.receive(others.pop(), context.monitor) or {}
            part = decoded.pop(start, None) if position == start else None
            parts.append(part or decode_range(file, position, stop, context.chunk_bytes, report, parts))
            position = parts[-1].position
            if parts[-1].ending == "closed":
                break
    return parts


def _decode_tasks(
    file: DataFile, starts: Sequence[int], chunk_bytes: int, tasks: int, report: Report = lambda size: None
) -> dict[int, Part]:
    """By where they start. A range that fails is left out: read again in its turn, it names the reason."""
    parts: dict[int, Part] = {}
    stops = [*starts[1:], None]
    with suppress(InputError):
        for task in processes.take(tasks):
            start = starts[task]
            parts[start] = decode_range(file, start, stops[task], chunk_bytes, report, parts.values())
    return parts


def decode_range(
    file: DataFile,
    start: int,
    stop: int | None,
    chunk_bytes: int,
    report: Report,
    earlier: Collection[Part] = (),
) -> Part:
    """The `earlier` parts of the file count towards its limits."""
    decoder = ChunkDecoder(file.path)
    builder = PartBuilder(decoder)
    earlier_rows = sum(part.rows for part in earlier)
    builder.tracks.update(head[1:3] for part in earlier for head in part.heads)
    with open_bytes(file) as stream:
        stream.seek(start)
        reported = stored_position(stream)

        def fill(buffer: memoryview) -> int:
            nonlocal reported
            unpacked, stored = stream.tell(), stored_position(stream)
            report(stored - reported)
            reported = stored
            _check_limits(file, unpacked, stored, len(builder.tracks), earlier_rows + builder.rows)
            return fill_available(stream, buffer if stop is None else buffer[: stop - unpacked])

        cutter = Cutter(fill, start, file.path, decoder.decode, decoder.salvage, chunk_bytes)
        for offset, length, decoded in cutter:
            builder.add(offset, length, decoded)
            decoded.events.clear()  # So that the next chunk's events take the same, cached, memory.
        part = builder.finish()
        part.position, part.ending = cutter.position, cutter.ending
        part.rest = cutter.rest[:256] + (read_available(stream, 256) if cutter.ending == "closed" else b"")
    return part


def _check_limits(file: DataFile, unpacked: int, stored: int, tracks: int, rows: int) -> None:
    if unpacked > limits.TRACE_BYTES:
        raise InputError(file.path, f"unpacks to more than the limit of {limits.TRACE_BYTES >> 30} GiB")
    if unpacked > max(limits.GZIP_GRACE_BYTES, stored * limits.GZIP_RATIO):
        raise InputError(
            file.path,
            f"unpacks to more than the limit of {limits.GZIP_RATIO} times its size; gunzip it first",
        )
    if tracks > _TRACKS_PER_LANE * limits.LANES:
        raise InputError(file.path, f"has far more threads than the limit of {limits.LANES:,} lanes")
    if rows > limits.TRACE_EVENTS:
        raise InputError(file.path, f"has more than the limit of {limits.TRACE_EVENTS:,} events")


def _guess_later_starts(
    stream: io.BufferedIOBase, first: int, size: int, count: int, context: ReadContext
) -> list[int]:
    """The ranges get shorter, so that they are few and yet `count` processes finish together."""
    starts, near, shortest = [first], first, context.bytes_per_process // 8 + 1
    while (near := near + max(shortest, (size - near) // (2 * count))) < size:
        stream.seek(near)
        if (boundary := BOUNDARY.search(stream.read(65536))) and near + boundary.end() > starts[-1]:
            starts.append(near + boundary.end())
    return starts[1 : processes.MOST_TASKS]


if __name__ == "__main__":
    offset, size, chunk_bytes, *starts = map(int, sys.argv[2:])
    file = DataFile(sys.argv[1], sys.argv[1], offset, size)
    processes.send(_decode_tasks(file, starts, chunk_bytes, sys.stdin.fileno()), sys.stdout.buffer)
