"""Decodes the files of a trace by byte ranges, which for a big trace are shared with other processes.

msgspec holds the GIL, so threads would not help. Each process takes the next range when it is free: cores
differ in speed, from moment to moment on a shared host, so equal shares would leave some waiting.
"""

import gzip
import os
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import ExitStack, suppress
from functools import partial
from typing import Any, NamedTuple, TypeVar

from npu_tui.model import limits, processes
from npu_tui.model.errors import InputError
from npu_tui.model.files import DataFile
from npu_tui.model.host import usable_cores
from npu_tui.model.language import tr
from npu_tui.readers.chrome.columns import Part, PartBuilder
from npu_tui.readers.chrome.cutter import BOUNDARY, Cutter, find_event_array
from npu_tui.readers.chrome.raw import check_event_count
from npu_tui.readers.context import ReadContext
from npu_tui.readers.streams import (
    fill_available,
    likely_unpacked_bytes,
    open_bytes,
    read_available,
    stored_position,
    too_large,
    unpacks_too_far,
)

T = TypeVar("T")

_TRACKS_PER_LANE = 5
"""Lanes are counted once the dialect is known, and may join several threads. This stops a flood sooner."""
_MOST_TASKS = 256
"""A task is the number of a range, as one byte in a pipe."""
_FORKS_PER_INTERPRETER = 4
"""A fork starts at once, so it pays with that much less work."""

Builder = Callable[[str], Any]
"""From a file's path, what turns its chunks into a `Part`."""
Report = Callable[[int], None]
"""Told how many more of the stored bytes have been read."""


class Range(NamedTuple):
    file: DataFile
    start: int
    stop: int | None
    builder: Builder


def decode_files(
    files: Sequence[DataFile], context: ReadContext, builder: Builder = PartBuilder
) -> list[list[Part] | InputError]:
    """For each file, its events in order, or why it cannot be read.

    If other processes help, this one does the monitor's `meanwhile` first. Otherwise that is not called.
    """
    count = _processes_for(likely_unpacked_bytes(files), context.bytes_per_process)
    stored_bytes = sum(file.size for file in files)
    plans, left = [], stored_bytes
    for file in files:
        context.monitor.check()
        left -= file.size
        plans.append(_or_error(partial(_plan, file, left, count, context, builder)))
    ranges = [each for plan in plans if isinstance(plan, list) for each in plan][:_MOST_TASKS]
    count = max(1, min(count, len(ranges)))
    read_bytes = 0

    def report(size: int) -> None:
        nonlocal read_bytes
        read_bytes += size * count  # The other processes read about as much meanwhile.
        context.monitor.step(tr("Reading {file}", file=files[0].name), min(1.0, read_bytes / stored_bytes))

    with ExitStack() as stack:
        ahead: Callable[[Range], Part | None] = dict[Range, Part]().get
        if count > 1:
            ahead = _read_ahead(stack, ranges, count, context, report)
        return [
            _or_error(partial(_chain, plan, ahead, context, report)) if isinstance(plan, list) else plan
            for plan in plans
        ]


def _processes_for(work_bytes: int, bytes_per_process: int) -> int:
    """How many should share the work, this one included."""
    if processes.is_helper():
        return 1
    if processes.can_fork():
        work_bytes *= _FORKS_PER_INTERPRETER
    return max(1, min(work_bytes // bytes_per_process, usable_cores()))


def _or_error(work: Callable[[], T]) -> T | InputError:
    try:
        return work()
    except InputError as error:
        # Its traceback would keep what has been read of the file.
        return error.with_traceback(None)


def _plan(
    file: DataFile, later_bytes: int, count: int, context: ReadContext, builder: Builder
) -> list[Range]:
    """The ranges get shorter, so that they are few and yet `count` processes finish together."""
    if file.size > limits.TRACE_BYTES:
        raise too_large(file, limits.TRACE_BYTES)
    with open_bytes(file) as stream:
        starts, shortest = [find_event_array(stream, file.path)], context.bytes_per_process // 8 + 1
        near = starts[0] if count > 1 and not isinstance(stream, gzip.GzipFile) else file.size
        while (near := near + max(shortest, (file.size - near + later_bytes) * 2 // (3 * count))) < file.size:
            stream.seek(near)
            if (boundary := BOUNDARY.search(stream.read(65536))) and near + boundary.end() > starts[-1]:
                starts.append(near + boundary.end())
    return [
        Range(file, start, stop, builder) for start, stop in zip(starts, [*starts[1:], None], strict=True)
    ]


def _read_ahead(
    stack: ExitStack, ranges: list[Range], count: int, context: ReadContext, report: Report
) -> Callable[[Range], Part | None]:
    """Decodes `ranges` on `count` processes. What it returns hands out each part once, if there is one."""
    tasks, others = _task_pipe(stack, len(ranges)), []
    job = partial(_help, ranges, context.chunk_bytes, tasks)
    with suppress(OSError):
        for _ in range(1, count):
            others.append(processes.start_helper(stack, job, [tasks]))
    context.monitor.meanwhile()
    decoded = _decode_tasks(ranges, context.chunk_bytes, tasks, report)
    task_of = {each: task for task, each in enumerate(ranges)}

    def part_of(wanted: Range) -> Part | None:
        if (task := task_of.get(wanted)) is None:
            return None
        while task not in decoded and others:
            decoded.update(processes.receive(others.pop(), context.monitor) or {})
        return decoded.pop(task, None)

    return part_of


def _task_pipe(stack: ExitStack, count: int) -> int:
    """A descriptor from which each of the numbers below `count` can be taken once."""
    reading, writing = os.pipe()
    stack.callback(os.close, reading)
    os.write(writing, bytes(range(count)))
    os.close(writing)
    return reading


def _take(tasks: int) -> Iterator[int]:
    while task := os.read(tasks, 1):
        yield task[0]


def _help(ranges: Sequence[Range], chunk_bytes: int, tasks: int) -> Iterator[dict[int, Part]]:
    yield _decode_tasks(ranges, chunk_bytes, tasks, lambda size: None)


def _decode_tasks(ranges: Sequence[Range], chunk_bytes: int, tasks: int, report: Report) -> dict[int, Part]:
    """A range that fails is left out: read again in its turn, it names the reason."""
    parts: dict[int, Part] = {}
    settled: dict[DataFile, Any] = {}
    with suppress(InputError):
        for task in _take(tasks):
            wanted = ranges[task]
            builder = settled.pop(wanted.file, None) or wanted.builder(wanted.file.path)
            parts[task] = _decode_range(wanted, builder, chunk_bytes, report, parts.values())
            # It need not learn a kernel's loop again. A range that was cut at a wrong place ends elsewhere.
            if builder.is_settled and parts[task].position == wanted.stop:
                settled[wanted.file] = builder
    return parts


def _chain(
    plan: list[Range], ahead: Callable[[Range], Part | None], context: ReadContext, report: Report
) -> list[Part]:
    """Each range begins where the one before it really ended. If that was guessed right, it is ready."""
    parts: list[Part] = []
    for planned in plan:
        wanted = planned._replace(start=parts[-1].position) if parts else planned
        part = ahead(wanted) or _decode_range(
            wanted, wanted.builder(wanted.file.path), context.chunk_bytes, report, parts
        )
        parts.append(part)
        if parts[-1].ending == "closed":
            break
    return parts


def _decode_range(
    wanted: Range, builder: Any, chunk_bytes: int, report: Report, earlier: Collection[Part]
) -> Part:
    """The `earlier` parts count towards the limits."""
    file, start, stop, _ = wanted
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

        cutter = Cutter(fill, start, file.path, builder.decode, builder.salvage, chunk_bytes)
        for offset, length, decoded in cutter:
            builder.add(offset, length, decoded)
            decoded.events.clear()  # So that the next chunk's events take the same, cached, memory.
        part: Part = builder.finish()
        part.position, part.ending = cutter.position, cutter.ending
        part.rest = cutter.rest[:256] + (read_available(stream, 256) if cutter.ending == "closed" else b"")
    return part


def _check_limits(file: DataFile, unpacked: int, stored: int, tracks: int, rows: int) -> None:
    if unpacked > min(limits.TRACE_BYTES, max(limits.GZIP_GRACE_BYTES, stored * limits.GZIP_RATIO)):
        raise unpacks_too_far(file, unpacked, limits.TRACE_BYTES)
    if tracks > _TRACKS_PER_LANE * limits.LANES:
        reason = tr("has far more threads than the limit of {limit} lanes", limit=f"{limits.LANES:,}")
        raise InputError(file.path, reason)
    check_event_count(rows, file)
