"""Opens the sources of Results, and cuts them into the folders that may each be a variant in a case."""

import os
from collections.abc import Sequence

from msgspec import Struct
from msgspec.structs import replace

from npu_tui.analysis.compare.pairing import grouped, place_of
from npu_tui.model.capture import Capture
from npu_tui.model.errors import InputError
from npu_tui.model.language import tr
from npu_tui.model.progress import Monitor
from npu_tui.model.sharing import in_order
from npu_tui.model.text import natural_key
from npu_tui.model.warnings import CaptureWarning
from npu_tui.readers.archives.names import SUFFIX
from npu_tui.readers.discovery.layout import MADE_BY_PROFILER
from npu_tui.readers.harness_times import MANIFEST, SNAPSHOT, HarnessTime, find_harness_times
from npu_tui.service.compare.opening import Openable, Opened, open_repeats
from npu_tui.service.runs.names import is_path, with_packs_apart
from npu_tui.service.runs.saved_runs import list_runs

_OF_THE_SOURCE = (
    "not_utf8", "archive_truncated", "archives_unopened", "not_exported", "database_unfinished",
    "search_stopped",
)  # fmt: skip
"""The warnings of a capture that mean that a row is misnamed, missing or partial."""


class Piece(Struct, frozen=True):
    """The captures in one sub-folder of one source."""

    source: str
    folder: str
    opened: Opened
    is_workbench_variant: bool = False


class Pieces(Struct, frozen=True):
    pieces: list[Piece]
    is_tree: bool
    """They are the sub-folders of one folder that the user laid out."""
    warnings: list[CaptureWarning]


def open_pieces(sources: Sequence[Openable], soc: str | None, monitor: Monitor) -> Pieces:
    """Among `runs/*` may be notes, or a run that failed. A name that is mistyped is still an error."""
    sources = _expanded(sources)

    def read(source: Openable, monitor: Monitor) -> tuple[Opened, list[HarnessTime]] | InputError:
        try:
            return _open(source, soc, monitor.silent() if len(sources) > 1 else monitor)
        except InputError as error:
            if isinstance(source, str) and not is_path(source):
                raise
            return error

    results = list(in_order(read, sources, tr("Reading runs"), monitor))
    errors = [each for each in results if isinstance(each, InputError)]
    opened = [each for each in results if not isinstance(each, InputError)]
    if errors and not opened:
        raise errors[0]
    warnings = []
    for each in errors:
        reason = str(each).partition("; ")[0]
        warnings.append(CaptureWarning("unreadable", tr("Left out: {reason}", reason=reason)))

    pieces = []
    for name, (whole, timed) in zip(_names([each for each, _ in opened]), opened, strict=True):
        for capture in whole.captures:
            warnings += [each for each in capture.warnings if each.code in _OF_THE_SOURCE]
        pieces += _with_harness_times(pieces_of(name, whole), name, timed)
    first = opened[0][0] if len(opened) == 1 else None
    is_tree = first is not None and not (first.run and first.run.recipe)
    if first and is_tree and len(pieces) == 1 and len(first.captures) > 1:
        # A profiler's output folder, which gathers a capture for each attempt.
        pieces = [
            Piece(each.name, "", replace(pieces[0].opened, captures=(each,))) for each in first.captures
        ]
    return Pieces(pieces, is_tree, list(dict.fromkeys(warnings)))


def _expanded(sources: Sequence[Openable]) -> list[Openable]:
    """A sweep's id stands for its runs, and a folder of packed runs for those."""
    names = {each for each in sources if isinstance(each, str) and not is_path(each)}
    swept = grouped(reversed(list_runs().runs), lambda run: run.sweep) if names else {}
    expanded: list[Openable] = []
    for source in sources:
        if isinstance(source, str) and source in names and source in swept:
            expanded += swept[source]
        elif isinstance(source, str):
            expanded += with_packs_apart(source)
        else:
            expanded.append(source)
    return expanded


def _open(source: Openable, soc: str | None, monitor: Monitor) -> tuple[Opened, list[HarnessTime]]:
    path = source.path if isinstance(source, Opened) else source
    if not isinstance(path, str | os.PathLike) or not is_path(path):
        return open_repeats(source, soc, monitor)[0], []
    path = os.fspath(path)
    timed = find_harness_times(path)
    name = os.path.dirname(os.path.abspath(path)) if os.path.basename(path) == SNAPSHOT else path
    if timed and os.path.isfile(path):
        return Opened((), path=path, name=name), timed
    try:
        return open_repeats(source, soc, monitor)[0], timed
    except InputError:
        if not timed:
            raise
        return Opened((), path=path, name=name), timed


def _with_harness_times(profiled: Sequence[Piece], name: str, timed: Sequence[HarnessTime]) -> list[Piece]:
    """A folder's profile is preferred to its harness time, and so is its own file to a row of the table."""
    pieces = list(profiled)
    places = {piece.folder: index for index, piece in enumerate(pieces)}
    for time in timed:
        if time.folder not in places:
            opened = Opened((time.capture,), path=time.capture.path, conditions=time.conditions)
            pieces.append(Piece(name, time.folder, opened, time.is_case_and_variant))
            if not time.is_table_row:
                places[time.folder] = len(pieces) - 1
            continue
        piece = pieces[places[time.folder]]
        if time.conditions.get("precision") == "fail":
            piece = replace(piece, opened=replace(piece.opened, conditions={"precision": "fail"}))
        is_variant = piece.is_workbench_variant or time.is_case_and_variant
        pieces[places[time.folder]] = replace(piece, is_workbench_variant=is_variant)
    return pieces


def _names(sources: Sequence[Opened]) -> list[str]:
    """The last part of a path that a profiler did not name; or more of it, until all names differ."""
    typed = [each.name or each.path or "" for each in sources]
    whole = [os.path.abspath(path).split(os.sep) for path in typed]
    unstamped = list(map(_unstamped_parts, typed))
    names: list[str] = []
    for spellings, depth in ((unstamped, 1), (whole, 1), (unstamped, 2), (unstamped, 3), (whole, 0)):
        names = []
        for source, parts in zip(sources, spellings, strict=True):
            names.append(source.run.name if source.run else "/".join(parts[-depth:]))
        if len(set(names)) == len(names):
            break
    return names


def _unstamped_parts(path: str) -> list[str]:
    """Without the ending of an archive or a table, too."""
    bare = SUFFIX.sub("", path)
    if bare == path and os.path.isfile(path):
        bare = os.path.splitext(path)[0]
    return [part for part in os.path.abspath(bare).split(os.sep) if not MADE_BY_PROFILER.fullmatch(part)]


def pieces_of(name: str, source: Opened) -> list[Piece]:
    root = source.path or ""
    folders = grouped(source.captures, lambda each: place_of(each.path, root, MADE_BY_PROFILER)[0])
    cases = sorted(folders, key=natural_key)
    # A table that is alone in its folder goes by the folder's name, and another by its own.
    parents, stems = list(cases), list(cases)
    for index, case in enumerate(cases):
        if _is_named_by_file(folders[case][0], case):
            parents[index], stems[index] = os.path.dirname(case), os.path.splitext(case)[0]
    titles = next(each for each in (parents, stems, cases) if len(set(each)) == len(cases))
    pieces = []
    for case, title in zip(cases, titles, strict=True):
        has_manifest = os.path.isfile(os.path.join(root, title, MANIFEST))
        pieces.append(
            Piece(name, title, replace(source, captures=tuple(folders[case]), case=case), has_manifest)
        )
    return pieces


def _is_named_by_file(capture: Capture, case: str) -> bool:
    ending = os.path.splitext(capture.path)[1]
    return bool(ending) and case.endswith(ending) and not os.path.isdir(capture.path)
