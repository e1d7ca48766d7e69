"""Decodes a trace file by byte ranges: one range here, and for a big file the others in new processes.

msgspec holds the GIL, so threads would not help. Run as a module, this is such a process.
"""

import gzip
import io
import os
import pickle
import select
import subprocess
import sys
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path

from npu_tui.model import limits
from npu_tui.model.errors import InputError
from npu_tui.model.files import DataFile
from npu_tui.model.progress import Monitor
from npu_tui.readers.chrome.columns import Part, PartBuilder
from npu_tui.readers.chrome.cutter import BOUNDARY, Cutter, find_event_array
from npu_tui.readers.chrome.events import ChunkDecoder
from npu_tui.readers.context import ReadContext
from npu_tui.readers.streams import open_bytes, read_available, stored_position

_MOST_PROCESSES = 8
_TRACKS_PER_LANE = 5
"""Lanes are counted once the dialect is known, and may join several threads. This stops a flood sooner."""
_POLL_S = 0.05


def decode_file(file: DataFile, context: ReadContext) -> list[Part]:
    """The file's events, in order."""
    if file.size > limits.TRACE_BYTES:
        raise InputError(file.path, f"larger than the limit of {limits.TRACE_BYTES >> 30} GiB")
    with open_bytes(file) as stream:
        starts = [find_event_array(stream, file.path)]
        if not isinstance(stream, gzip.GzipFile):
            starts += _guess_range_starts(stream, starts[0], file.size, context)
    stops = [*starts[1:], None]

    def report(position: int) -> None:
        context.monitor.step(f"Reading {file.name}", min(1.0, position / (stops[0] or file.size)))

    with ExitStack() as stack:
        helpers = [
            _spawn(stack, file, start, stop, context)
            for start, stop in zip(starts[1:], stops[1:], strict=True)
        ]
        parts = [decode_range(file, starts[0], stops[0], context.chunk_bytes, report)]
        for helper in helpers:
            if parts[-1].ending == "closed":
                break
            # A range counts only if the one before it ended exactly where it begins.
            part = _result(helper, context.monitor) if parts[-1].ending == "between events" else None
            if part is None:
                parts.append(decode_range(file, parts[-1].position, None, context.chunk_bytes, report))
                break
            parts.append(part)
    return parts


def decode_range(
    file: DataFile, start: int, stop: int | None, chunk_bytes: int, report: Callable[[int], None]
) -> Part:
    decoder = ChunkDecoder(file.path)
    builder = PartBuilder(decoder)
    with open_bytes(file) as stream:
        stream.seek(start)

        def read(size: int) -> bytes:
            report(stored_position(stream))
            _check_limits(file, stream, builder)
            return read_available(stream, size if stop is None else min(size, stop - stream.tell()))

        cutter = Cutter(read, start, file.path, decoder.decode, decoder.salvage, chunk_bytes)
        for offset, length, decoded in cutter:
            builder.add(offset, length, decoded)
        part = builder.finish()
        part.position, part.ending = cutter.position, cutter.ending
        part.rest = cutter.rest[:256] + (read(256) if cutter.ending == "closed" else b"")
    return part


def _check_limits(file: DataFile, stream: io.BufferedIOBase, builder: PartBuilder) -> None:
    unpacked = stream.tell()
    if unpacked > limits.TRACE_BYTES:
        raise InputError(file.path, f"unpacks to more than the limit of {limits.TRACE_BYTES >> 30} GiB")
    if unpacked > max(limits.GZIP_GRACE_BYTES, stored_position(stream) * limits.GZIP_RATIO):
        raise InputError(
            file.path,
            f"unpacks to more than the limit of {limits.GZIP_RATIO} times its size; gunzip it first",
        )
    if len(builder.tracks) > _TRACKS_PER_LANE * limits.LANES:
        raise InputError(file.path, f"has far more threads than the limit of {limits.LANES:,} lanes")
    if builder.rows > limits.TRACE_EVENTS:
        raise InputError(file.path, f"has more than the limit of {limits.TRACE_EVENTS:,} events")


def _guess_range_starts(stream: io.BufferedIOBase, first: int, size: int, context: ReadContext) -> list[int]:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    processes = min(cores, _MOST_PROCESSES, size // context.bytes_per_process)
    # This process reads while the others start, so its range is the longest.
    head_start = context.bytes_per_process * 3 // 4
    starts: list[int] = []
    for index in range(1, processes):
        near = max(first, head_start + (size - head_start) * index // processes)
        stream.seek(near)
        if (boundary := BOUNDARY.search(stream.read(65536))) and near + boundary.end() not in starts:
            starts.append(near + boundary.end())
    return starts


def _spawn(
    stack: ExitStack, file: DataFile, start: int, stop: int | None, context: ReadContext
) -> "subprocess.Popen[bytes] | None":
    numbers = (file.offset, file.size, start, stop or 0, context.chunk_bytes)
    try:
        process = subprocess.Popen(
            [sys.executable, "-m", __name__, os.path.abspath(file.disk), *map(str, numbers)],
            # `-m` imports from the working folder, which must not be a stranger's capture.
            cwd=Path(__file__).resolve().parents[3],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
        )
    except OSError:
        return None
    stack.enter_context(process)
    stack.callback(process.kill)
    return process


def _result(process: "subprocess.Popen[bytes] | None", monitor: Monitor) -> Part | None:
    """None if the process failed: its range is then read here, which also names the reason."""
    if process is None or process.stdout is None:
        return None
    while not select.select([process.stdout], [], [], _POLL_S)[0]:
        monitor.check()
    try:
        return pickle.load(process.stdout)
    except (EOFError, pickle.UnpicklingError):
        return None


if __name__ == "__main__":
    offset, size, start, stop, chunk_bytes = map(int, sys.argv[2:])
    file = DataFile(sys.argv[1], sys.argv[1], offset, size)
    pickle.dump(decode_range(file, start, stop or None, chunk_bytes, lambda _: None), sys.stdout.buffer, 5)
