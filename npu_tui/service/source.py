"""What the source view shows of a kernel."""

from pathlib import Path, PurePosixPath

from msgspec import Struct
from msgspec.structs import replace

from npu_tui.analysis.source import SourceProfile, table_profile, trace_profile
from npu_tui.model.capture import Kernel
from npu_tui.model.errors import UsageError
from npu_tui.model.progress import CancelToken, Monitor, Progress
from npu_tui.model.text import natural_key, printable

SOURCE_BYTES = 4 << 20
SOURCE_FILES = 200
_SOURCE_SUFFIXES = frozenset(
    (".asc", ".c", ".cc", ".cce", ".cpp", ".cxx", ".h", ".hh", ".hpp", ".inc", ".inl", ".mlir", ".pto", ".py")
)
_LINE_CHARACTERS = 400

_COLLECT_SOURCE = (
    "Build the kernel with -g, then profile it with `msprof op simulator`, "
    "or on the device with `msprof op --aic-metrics=Source`."
)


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
    progress: Progress | None = None,
    cancel: CancelToken | None = None,
) -> KernelSource:
    """Time by source line and by instruction, on one core or summed over all."""
    monitor, trace = Monitor(progress, cancel), kernel.trace
    traced = [each.name for each in trace.cores] if trace and len(trace.pcs) + len(trace.codes) > 2 else []
    tabled = {row.core for row in kernel.instructions} | {row.core for row in kernel.lines}
    cores = tuple(sorted(tabled.union(traced), key=natural_key))
    if core is not None and core not in cores:
        raise UsageError(f"{kernel.label} has no instructions on a core named {core!r}")

    # The two sources count differently, so one view never adds them together.
    trace_covers = core in traced if core else bool(traced) and not (kernel.untraced_cores and tabled)
    if trace and trace_covers and (len(trace.codes) > 1 or not kernel.lines):
        profile = trace_profile(trace, core, monitor)
    else:
        profile = table_profile(kernel, core)

    texts, from_disk = _source_texts(kernel, [row.path for row in profile.lines], monitor)
    lines = tuple(replace(row, text=_line_text(texts.get(row.path, []), row.line)) for row in profile.lines)
    profile = replace(profile, lines=lines)
    absent = "No line information." if profile.instructions else "No instructions or source lines."
    return KernelSource(
        profile, cores, _notes(profile, from_disk), None if lines else f"{absent} {_COLLECT_SOURCE}"
    )


def _notes(profile: SourceProfile, from_disk: bool) -> tuple[str, ...]:
    if not (profile.lines or profile.instructions):
        return ()
    tables, lines = profile.source == "tables", bool(profile.lines)
    notes = {
        f"From the {profile.source}, summed over {len(profile.cores)} cores.": len(profile.cores) > 1,
        "Rows run at the same time, so their times do not add up.": True,
        "A line includes its waits and the lines that it calls.": tables and lines,
        "Cycles are sums of latencies, which overlap.": tables and profile.unit == "cycles",
        "The trace does not record how long waits last.": not tables
        and all(row.wait is None for row in profile.instructions + profile.lines),
        "Text is read from disk, and may have changed since the build.": from_disk,
        "No source file was found: run npu-tui in the kernel's source folder.": lines
        and all(row.text is None for row in profile.lines),
    }
    return tuple(note for note, applies in notes.items() if applies)


def _line_text(lines: list[str], number: int | None) -> str | None:
    if number is None or not 0 < number <= len(lines):
        return None
    return printable(lines[number - 1].strip()[:_LINE_CHARACTERS])


def _source_texts(kernel: Kernel, paths: list[str], monitor: Monitor) -> tuple[dict[str, list[str]], bool]:
    """The lines of each file that can be found, and whether any came from disk."""
    texts, from_disk = {}, False
    for path in list(dict.fromkeys(paths))[:SOURCE_FILES]:
        monitor.step("Reading sources")
        text = kernel.sources.get(path)
        if text is None and (text := _read_source(PurePosixPath(path))) is not None:
            from_disk = True
        if text is not None:
            # A compiler counts only newlines; `splitlines` would also break at a form feed.
            texts[path] = text.split("\n")
    return texts, from_disk


def _read_source(path: PurePosixPath) -> str | None:
    """The file at its path, or else the longest tail of that path under the working folder."""
    parts = path.parts[-32:]
    for candidate in (Path(path), *(Path(*parts[first:]) for first in range(len(parts)))):
        try:
            file = candidate.resolve()
            if (
                file.suffix.lower() in _SOURCE_SUFFIXES
                and file.is_file()
                and file.stat().st_size <= SOURCE_BYTES
            ):
                return file.read_text("utf-8-sig", errors="replace")
        except (OSError, RuntimeError, ValueError):
            continue
    return None
