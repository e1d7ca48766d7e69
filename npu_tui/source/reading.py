"""From a capture's kernel and a place to look, to what the source says of each lever."""

import posixpath
from collections.abc import Sequence

from npu_tui.model.kernel_names import demangled
from npu_tui.model.language import in_sequence, tr
from npu_tui.model.progress import UNWATCHED, Monitor
from npu_tui.model.text import printable
from npu_tui.source.evidence import SoughtKernel, SourceReading
from npu_tui.source.files import SourceFiles
from npu_tui.source.finding import KernelEntry, first_entries, is_anonymous, named_entries, without_copies

_NAMED_AT_MOST = 3
_MOST_VARIANTS = 12


def read_kernel(files: SourceFiles, sought: SoughtKernel, monitor: Monitor = UNWATCHED) -> SourceReading:
    """Finds the kernel and reads it. Bad source is never an error: it gives less evidence."""
    entries = _candidates(files, sought, monitor)
    if not entries:
        return SourceReading(status="no-match", message=_nothing_found(files, sought))
    if not _are_one_kernel(entries, files):
        languages = {each.written_in for each in entries}
        written_in = languages.pop() if len(languages) == 1 and files.chosen else None
        return SourceReading(status="ambiguous", message=_several_found(entries), written_in=written_in)
    first = entries[0]
    try:
        return _read(entries[:_MOST_VARIANTS], files, sought, monitor)
    except RecursionError:
        message = tr("{file} is nested too deeply to be read.", file=first.short_path)
        return SourceReading(
            status="unreadable", message=message, written_in=first.written_in, entry=first.place
        )


def _candidates(files: SourceFiles, sought: SoughtKernel, monitor: Monitor) -> list[KernelEntry]:
    if not files.chosen:
        if is_anonymous(sought) or sought.library:
            return []
        found = named_entries(files, sought, monitor)
        return [] if files.cut_short else found
    if found := named_entries(files, sought, monitor):
        return without_copies(found, files)
    if sought.library or not (files.is_one_file or sought.name is None):
        return []
    found = without_copies(first_entries(files, _MOST_VARIANTS), files)
    return found if sought.name is None or len(found) == 1 else []


def _are_one_kernel(entries: Sequence[KernelEntry], files: SourceFiles) -> bool:
    """A file may build one of several TileLang functions of one name, depending on the shape."""
    return len(entries) == 1 or (files.chosen and len({(each.path, each.name) for each in entries}) == 1)


def _read(
    entries: Sequence[KernelEntry], files: SourceFiles, sought: SoughtKernel, monitor: Monitor
) -> SourceReading:
    from npu_tui.source.patterns import lever_evidence
    from npu_tui.source.variants import cpp_variant, python_variant

    if entries[0].written_in == "ascendc":
        variant = cpp_variant(entries[0], files, sought, monitor)
    else:
        variant = python_variant(entries, files, sought, monitor)
    return SourceReading(
        status="read",
        message=variant.doubt,
        written_in=variant.outline.written_in,
        entry=variant.outline.entry,
        files=variant.files,
        variant=variant.macros,
        levers=lever_evidence(variant.outline),
    )


def _nothing_found(files: SourceFiles, sought: SoughtKernel) -> str:
    place = printable(posixpath.basename(files.root)) or tr("the saved source")
    if sought.name is None:
        sentences = [tr("No kernel was found in {place}.", place=place)]
    else:
        name = printable(demangled(sought.name))
        sentences = [tr("No kernel in {place} matches {name}.", place=place, name=name)]
    if sought.library:
        sentences.append(tr("It looks like one of the library's operators."))
    elif files.is_one_file and files.data(files.root) is None:
        sentences.append(tr("Only C++ and Python files of up to 1 MiB are read."))
    elif files.is_one_file and _is_broken_python(files.root, files):
        sentences.append(tr("The file has a syntax error, or needs a newer Python."))
    if files.cut_short:
        limits = {"count": f"{files.limits.files:,}", "size": files.limits.total_bytes >> 20}
        sentences.append(
            tr("The search stops at {count} files or {size} MiB. Name a smaller folder.", **limits)
        )
    return in_sequence(sentences)


def _is_broken_python(path: str, files: SourceFiles) -> bool:
    from npu_tui.source.python.lowering import parse_python

    return path.endswith(".py") and parse_python(files.text(path) or "") is None


def _several_found(entries: Sequence[KernelEntry]) -> str:
    places = [f"{each.short_path}:{each.line}" for each in entries[:_NAMED_AT_MOST]]
    return tr("Several kernels could be this one, such as {places}. Name its file.", places=", ".join(places))
