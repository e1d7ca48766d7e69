"""What the source view shows of a kernel."""

from collections.abc import Iterator

from msgspec import Struct
from msgspec.structs import replace

from npu_tui.analysis.dependencies.path import CriticalPath
from npu_tui.analysis.source import LineRow, SourceProfile, table_profile, trace_profile
from npu_tui.model.capture import Kernel
from npu_tui.model.errors import UsageError
from npu_tui.model.language import tr
from npu_tui.model.progress import UNWATCHED, Monitor
from npu_tui.model.text import natural_key, printable
from npu_tui.service.assess.excerpt import find_source, read_source

SOURCE_FILES = 200
_LINE_CHARACTERS = 400


class KernelSource(Struct, frozen=True):
    profile: SourceProfile
    cores: tuple[str, ...]
    """Every core that `source_view` can be asked for."""
    notes: tuple[str, ...]
    """What the figures mean, and what they leave out."""
    missing: str | None
    """Why there are no lines, and how to get them. There may still be instructions."""


def source_view(
    kernel: Kernel,
    *,
    core: str | None = None,
    monitor: Monitor = UNWATCHED,
) -> KernelSource:
    """Time by source line and by instruction, on one core or summed over all."""
    monitor, trace = monitor, kernel.trace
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

    texts, from_disk = _source_texts(kernel, [row.path for row in profile.lines], monitor)
    lines = tuple(replace(row, text=_line_text(texts.get(row.path, []), row.line)) for row in profile.lines)
    profile = replace(profile, lines=lines)
    return KernelSource(
        profile, cores, tuple(_notes(profile, from_disk)), None if lines else _missing(profile)
    )


def heaviest_lines(kernel: Kernel, path: CriticalPath | None) -> list[tuple[LineRow, float | None]]:
    """Each with its percentage of the critical path, or else of the cores' time, where that is known."""
    profile, trace = source_view(kernel).profile, kernel.trace
    rows = [row for row in profile.lines if row.frame and row.busy]
    if path and trace and path.span and profile.source == "trace":
        on_path = [(row, sum(path.by_code.get(code, 0) for code in row.codes)) for row in rows]
        on_path.sort(key=lambda each: -each[1])
        return [(row, 100 * time / path.span) for row, time in on_path if time]
    return [(row, 100 * (row.busy or 0) / profile.span if profile.span else None) for row in rows]


def _missing(profile: SourceProfile) -> str:
    absent = tr("No line information.") if profile.instructions else tr("No instructions or source lines.")
    remedy = tr(
        "Build the kernel with -g, then profile it with `msprof op simulator`, "
        "or on the device with `msprof op --aic-metrics=Source`."
    )
    return f"{absent} {remedy}"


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
        yield tr("No source file was found: run npu-tui in the kernel's source folder.")


def _line_text(lines: list[str], number: int | None) -> str | None:
    if number is None or not 0 < number <= len(lines):
        return None
    return printable(lines[number - 1].strip()[:_LINE_CHARACTERS])


def _source_texts(kernel: Kernel, paths: list[str], monitor: Monitor) -> tuple[dict[str, list[str]], bool]:
    """The lines of each file that can be found, and whether any came from disk."""
    texts, from_disk = {}, False
    for path in list(dict.fromkeys(paths))[:SOURCE_FILES]:
        monitor.step(tr("Reading sources"))
        text = kernel.sources.get(path)
        if text is None and (file := find_source(path)):
            text, from_disk = read_source(file), True
        if text is not None:
            # A compiler counts only newlines; `splitlines` would also break at a form feed.
            texts[path] = text.split("\n")
    return texts, from_disk
