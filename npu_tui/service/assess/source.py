"""What the source view shows of a kernel."""

from collections.abc import Iterator, Mapping

from msgspec import Struct
from msgspec.structs import replace

from npu_tui.analysis.dependencies.path import CriticalPath
from npu_tui.analysis.source import LineRow, SourceProfile, split_frame, table_profile, trace_profile
from npu_tui.analysis.stalls import StalledLine, stalled_lines
from npu_tui.model.capture import Kernel
from npu_tui.model.errors import UsageError
from npu_tui.model.language import tr
from npu_tui.model.progress import UNWATCHED, Monitor
from npu_tui.model.text import natural_key, printable
from npu_tui.service.assess.listed_files import ListedFile, listed_files
from npu_tui.verdict.languages import line_information
from npu_tui.verdict.result import Language

_LINE_CHARACTERS = 400


class SourceTimes(Struct, frozen=True):
    profile: SourceProfile
    cores: tuple[str, ...]
    """Every core that `source_view` can be asked for."""
    notes: tuple[str, ...]
    """What the figures mean, and what they leave out."""
    missing: str | None
    """Why there are no lines, and how to get them. There may still be instructions."""
    files: list[ListedFile]
    stalls: list[StalledLine]


def source_view(
    kernel: Kernel,
    *,
    core: str | None = None,
    read: Mapping[str, str] | None = None,
    written_in: Language | None = None,
    monitor: Monitor = UNWATCHED,
) -> SourceTimes:
    """Time by source line and by instruction, on one core or summed over all.

    `read` has the text of the files that were found as the kernel's source.
    """
    trace = kernel.trace
    traced = [each.name for each in trace.cores] if trace and len(trace.pcs) + len(trace.codes) > 2 else []
    tabled = {row.core for row in kernel.instructions} | {row.core for row in kernel.lines}
    cores = tuple(sorted(tabled.union(traced), key=natural_key))
    if core is not None and core not in cores:
        raise UsageError(
            tr("{kernel} has no instructions on a core named {core}", kernel=kernel.label, core=repr(core))
        )

    # The two sources count differently, so one view never adds them together.
    trace_covers = core in traced if core else bool(traced) and not (kernel.untraced_cores and tabled)
    if trace and trace_covers and (len(trace.codes) > 1 or not kernel.lines):
        profile = trace_profile(trace, core, monitor)
    else:
        profile = table_profile(kernel, core)

    stalls = stalled_lines(kernel)
    paths = [row.path for row in profile.lines] + [split_frame(each.place)[0] for each in stalls]
    files = listed_files(read or {}, paths, kernel.sources, monitor)
    texts = {file.captured_path: file.lines for file in files}
    lines = tuple(replace(row, text=_line_text(texts.get(row.path, []), row.line)) for row in profile.lines)
    profile = replace(profile, lines=lines)
    notes = tuple(_notes(profile, any(file.from_disk for file in files)))
    missing = None if lines or stalls else _missing(profile, written_in)
    return SourceTimes(profile, cores, notes, missing, files, stalls)


def heaviest_lines(kernel: Kernel, path: CriticalPath | None) -> list[tuple[LineRow, float | None]]:
    """Each with its percentage of the critical path, or else of the cores' time, where that is known."""
    profile, trace = source_view(kernel).profile, kernel.trace
    rows = [row for row in profile.lines if row.frame and row.busy]
    if path and trace and path.span and profile.source == "trace":
        on_path = [(row, sum(path.by_code.get(code, 0) for code in row.codes)) for row in rows]
        on_path.sort(key=lambda each: -each[1])
        return [(row, 100 * time / path.span) for row, time in on_path if time]
    return [(row, 100 * (row.busy or 0) / profile.span if profile.span else None) for row in rows]


def _missing(profile: SourceProfile, written_in: Language | None) -> str:
    if profile.instructions or written_in == "tilelang":
        return line_information(written_in)
    collect = tr("Times by line need `msprof op simulator`, or `msprof op --aic-metrics=Source`.")
    return f"{collect} {line_information(written_in)}"


def _notes(profile: SourceProfile, from_disk: bool) -> Iterator[str]:
    rows, count = profile.instructions + profile.lines, len(profile.cores)
    if not rows:
        return
    from_tables = profile.source == "tables"
    if count > 1 and from_tables:
        yield tr("From the tables, summed over {count} cores.", count=count)
    elif count > 1:
        yield tr("From the trace, summed over {count} cores.", count=count)
    yield tr("Rows run at the same time, so their times do not add up.")
    if from_tables and profile.lines:
        yield tr("A line includes its waits and the lines that it calls.")
    if from_tables and profile.unit == "cycles":
        yield tr("Cycles are sums of latencies, which overlap.")
    if not from_tables and all(row.wait is None for row in rows):
        yield tr("The trace does not record how long waits last.")
    if from_disk:
        yield tr("Text is read from disk, and may have changed since the build.")
    if profile.lines and all(row.text is None for row in profile.lines):
        yield tr("No source was found. Press C to give its path.")


def _line_text(lines: list[str], number: int | None) -> str | None:
    if number is None or not 0 < number <= len(lines):
        return None
    return printable(lines[number - 1].strip()[:_LINE_CHARACTERS])
