"""From a capture's kernel and a place to look, to what the source says of each lever."""

import posixpath
from collections.abc import Sequence

from npu_tui.model.kernel_names import demangled
from npu_tui.model.language import in_sequence, tr
from npu_tui.model.text import printable
from npu_tui.source.evidence import SoughtKernel, SourcePlace, SourceReading
from npu_tui.source.files import SourceFiles
from npu_tui.source.finding import KernelEntry, first_entries, is_anonymous, named_entries, without_copies

_NAMED_AT_MOST = 3
_MOST_VARIANTS = 12


def read_kernel(files: SourceFiles, sought: SoughtKernel) -> SourceReading:
    """Finds the kernel and reads it. Bad source is never an error: it gives less evidence."""
    entries = _candidates(files, sought)
    if not entries:
        return SourceReading(status="no-match", message=_nothing_found(files, sought))
    if not _are_one_kernel(entries, files):
        languages = {each.written_in for each in entries}
        written_in = languages.pop() if len(languages) == 1 and files.chosen else None
        return SourceReading(status="ambiguous", message=_several_found(entries), written_in=written_in)
    first = entries[0]
    entry = SourcePlace(first.path, first.line, printable(first.name))
    try:
        return _read(entries[:_MOST_VARIANTS], entry, files, sought)
    except RecursionError:
        message = tr("{file} is nested too deeply to be read.", file=_short(first.path))
        return SourceReading(status="unreadable", message=message, written_in=first.written_in, entry=entry)


def _candidates(files: SourceFiles, sought: SoughtKernel) -> list[KernelEntry]:
    anonymous = is_anonymous(sought)
    if not files.chosen:
        found = [] if anonymous or sought.library else named_entries(files, sought)
        return [] if files.cut_short else found
    if found := named_entries(files, sought):
        return without_copies(found, files)
    if sought.library or not (files.is_one_file or sought.name is None):
        return []
    found = without_copies(first_entries(files, _MOST_VARIANTS), files)
    return found if sought.name is None or len(found) == 1 else []


def _are_one_kernel(entries: Sequence[KernelEntry], files: SourceFiles) -> bool:
    """A file may build one of several TileLang functions of one name, depending on the shape."""
    return len(entries) == 1 or (files.chosen and len({(each.path, each.name) for each in entries}) == 1)


def _read(
    entries: Sequence[KernelEntry], entry: SourcePlace, files: SourceFiles, sought: SoughtKernel
) -> SourceReading:
    from npu_tui.source.outline import Outline
    from npu_tui.source.patterns import lever_evidence
    from npu_tui.source.python.program import PythonProgram

    written_in = entries[0].written_in
    if written_in == "ascendc":
        from npu_tui.source.cpp.program import CppProgram, walked_cpp

        program: CppProgram | PythonProgram = walked_cpp(entries[0], files, sought)
    else:
        program = PythonProgram(entries, files)
        program.run()
    walk = program.walk
    message = None
    if len(entries) > 1:
        message = tr(
            "{file} defines {count} kernels of this name, and the capture does not say which one ran.",
            file=_short(entry.file),
            count=len(entries),
        )
    return SourceReading(
        status="read",
        message=message,
        written_in=written_in,
        entry=entry,
        files=tuple(program.read),
        variant=tuple(program.variant),
        levers=lever_evidence(
            Outline(written_in, sought, entry, walk.steps, walk.host, walk.whole, program.macros)
        ),
    )


def _short(path: str) -> str:
    return printable("/".join(path.split("/")[-2:]))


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
    if files.cut_short:
        limits = {"count": f"{files.limits.files:,}", "size": files.limits.total_bytes >> 20}
        sentences.append(
            tr("The search stops at {count} files or {size} MiB. Name a smaller folder.", **limits)
        )
    return in_sequence(sentences)


def _several_found(entries: Sequence[KernelEntry]) -> str:
    places = [f"{_short(each.path)}:{each.line}" for each in entries[:_NAMED_AT_MOST]]
    return tr("Several kernels could be this one, such as {places}. Name its file.", places=", ".join(places))
