"""Reads Chrome trace files, through the cache."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

from npu_tui.model.errors import InputError
from npu_tui.model.files import DataFile
from npu_tui.model.language import in_sequence, tr
from npu_tui.model.trace import Trace
from npu_tui.model.warnings import CaptureWarning
from npu_tui.readers.chrome.build import build_traces
from npu_tui.readers.chrome.ranges import decode_files
from npu_tui.readers.chrome.raw import RawEvents, ending_warnings, join
from npu_tui.readers.chrome.spans import SPAN_PHASES
from npu_tui.readers.context import ReadContext
from npu_tui.readers.dialects import BY_NAME, choose_dialect
from npu_tui.readers.dialects.dialect import Dialect, Survey
from npu_tui.readers.traces import cache
from npu_tui.readers.warning_log import WarningLog, unreadable


class Traces(NamedTuple):
    dialect: Dialect
    traces: tuple[Trace, ...]
    """One per time origin; at least one."""
    warnings: tuple[CaptureWarning, ...]


def read_traces(files: Sequence[DataFile], context: ReadContext) -> Traces:
    """Files that share a time axis, such as the cores or shards of one run. Raises if none has events."""
    log = WarningLog()
    traces, key = cache.read_through(
        files, context, log, "traces", tuple[Trace, ...], partial(_decode, files, context)
    )
    own = (cache.attached(trace, key and f"{key}-{index}", files) for index, trace in enumerate(traces))
    return Traces(BY_NAME[traces[0].dialect], tuple(own), log.warnings)


def _decode(files: Sequence[DataFile], context: ReadContext, log: WarningLog) -> tuple[Trace, ...]:
    decoded, errors = [], []
    for file, parts in zip(files, decode_files(files, context), strict=True):
        if isinstance(parts, InputError):
            errors.append(parts)
        else:
            decoded.append((file, parts))
            log.extend(ending_warnings(file, parts))
    if not decoded:
        raise errors[0]
    context.monitor.step(tr("Sorting events"))
    raw = join(decoded)
    dialect = choose_dialect(_survey(raw))
    context.monitor.check()
    traces, dropped = build_traces(raw, dialect)
    log.extend([*map(unreadable, errors), *dropped])
    if not traces:
        reasons = [tr("the trace holds no events."), *(each.message for each in log.warnings)]
        raise InputError(files[0].path, in_sequence(reasons))
    log.extend(each.translated() for each in dialect.caveats)
    return tuple(traces)


def _survey(raw: RawEvents) -> Survey:
    heads = [head for head in raw.heads if head.phase in SPAN_PHASES]
    return Survey(
        tracks=[raw.tracks[track] for track in {head.track for head in heads}],
        has_addresses=len(raw.pcs) > 1,
        names=frozenset(head.name for head in heads),
        hints=frozenset(head.hint for head in heads),
    )
