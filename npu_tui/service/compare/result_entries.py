"""Finds the variants and cases among runs and folders, from their names."""

import os
import re
from collections.abc import Sequence
from string import Formatter

from msgspec import Struct
from msgspec.structs import replace

from npu_tui.analysis.compare.pairing import grouped, place_of
from npu_tui.model.capture import Capture
from npu_tui.model.errors import InputError, UsageError
from npu_tui.model.language import tr, trn
from npu_tui.model.progress import UNWATCHED, Monitor
from npu_tui.model.sweep import setting_name
from npu_tui.model.text import first_few, natural_key
from npu_tui.model.warnings import CaptureWarning
from npu_tui.readers.archives.names import SUFFIX
from npu_tui.readers.discovery.layout import MADE_BY_PROFILER
from npu_tui.service.compare.comparison import Comparison
from npu_tui.service.compare.opening import Openable, Opened, open_side
from npu_tui.service.compare.results import ResultEntry
from npu_tui.service.compare.two_runs import compare
from npu_tui.service.runs.saved_runs import list_runs

_ENDS_IN_A_CASE = re.compile(r"(?P<variant>.+)[_-](?P<case>[A-Za-z]{0,8}[0-9][0-9x]*)")
_FULL_GRID = 0.75
_MOST_FIELDS = 6


class EntryList(Struct, frozen=True):
    entries: tuple[ResultEntry, ...]
    warnings: tuple[CaptureWarning, ...] = ()


class _Piece(Struct, frozen=True):
    """The captures in one sub-folder of one source."""

    source: str
    folder: str
    opened: Opened


def find_entries(
    sources: Sequence[Openable],
    *,
    names: str | None = None,
    soc: str | None = None,
    monitor: Monitor = UNWATCHED,
) -> EntryList:
    """A source is a path, a saved run or a sweep's id. `names` is a pattern such as `{variant}_b{case}`."""
    pattern = _pattern(names) if names else None
    opened, left_out = _open_all([each for source in sources for each in _expanded(source)], soc, monitor)
    pieces = [
        piece for name, each in zip(_names(opened), opened, strict=True) for piece in _pieces(name, each)
    ]
    is_tree = len(opened) == 1 and not (opened[0].run and opened[0].run.recipe)
    if is_tree and len(pieces) == 1 and len(opened[0].captures) > 1:
        # A profiler's output folder, which gathers a capture for each attempt.
        pieces = [
            _Piece(each.name, "", replace(pieces[0].opened, captures=(each,))) for each in opened[0].captures
        ]
    found = _by_pattern(pieces, pattern) if pattern else _by_folder(pieces, is_tree=is_tree)
    return replace(found, warnings=(*left_out, *found.warnings))


def _open_all(
    sources: Sequence[Openable], soc: str | None, monitor: Monitor
) -> tuple[list[Opened], list[CaptureWarning]]:
    """Among `runs/*` may be notes, or a run that failed. A name that is mistyped is still an error."""
    opened: list[Opened] = []
    errors = []
    for index, source in enumerate(sources):
        monitor.step(tr("Reading runs"), index / len(sources))
        try:
            opened += open_side(source, soc, monitor.silent())
        except InputError as error:
            if isinstance(source, str) and not os.path.lexists(source):
                raise
            errors.append(error)
    if errors and not opened:
        raise errors[0]
    reasons = (str(error).partition("; ")[0] for error in errors)
    return opened, [CaptureWarning("unreadable", tr("Left out: {reason}", reason=each)) for each in reasons]


def _by_folder(pieces: Sequence[_Piece], *, is_tree: bool) -> EntryList:
    """`is_tree`: they are the sub-folders of one folder, whose first level names the variants."""
    if is_tree and len(pieces) > 1:
        above = os.path.commonpath([piece.folder for piece in pieces])
        pieces = [replace(piece, folder=piece.folder[len(above) :].lstrip("/")) for piece in pieces]
    entries = [_entry(piece, is_tree=is_tree) for piece in pieces]
    if len({entry.variant for entry in entries}) == len(entries) and not any(
        entry.values for entry in entries
    ):
        # With one case in each variant, the names of their folders need not agree.
        entries = [replace(entry, case="") for entry in entries]
    return EntryList(_pooled(_split_by_name(entries) or _split_by_shape(entries) or entries))


def compare_entries(
    base: ResultEntry,
    new: ResultEntry,
    *,
    kernel: str | None = None,
    soc: str | None = None,
    monitor: Monitor = UNWATCHED,
) -> Comparison:
    """Two cells of a table, each with its repeats and its own case alone."""

    def side(entry: ResultEntry) -> list[Opened]:
        if not entry.runs:
            raise UsageError(tr("{variant} has no run: {reason}", variant=entry.variant, reason=entry.reason))
        picked = []
        for opened in open_side(entry.runs, soc, monitor):
            pieces = _pieces(entry.variant, opened)
            own = next((piece.opened for piece in pieces if piece.folder == entry.case), opened)
            picked.append(replace(own, name=" ".join(filter(None, (entry.variant, entry.case)))))
        return picked

    names = base.kernel or kernel, new.kernel or kernel
    kernels = f"{names[0] or ''}={names[1] or ''}" if any(names) else None
    return compare(side(base), side(new), kernel=kernels, monitor=monitor)


def _expanded(source: Openable) -> Sequence[Openable]:
    """A sweep's id stands for its runs."""
    if not isinstance(source, str) or os.path.lexists(source):
        return [source]
    return [run for run in reversed(list_runs().runs) if run.sweep == source] or [source]


def _names(sources: Sequence[Opened]) -> list[str]:
    """The last part of a path that a profiler did not name; or more of it, until all names differ."""
    paths = [
        [
            part
            for part in os.path.abspath(_without_ending(each.name or each.path or "")).split(os.sep)
            if not MADE_BY_PROFILER.fullmatch(part)
        ]
        for each in sources
    ]
    whole = [os.path.abspath(each.name or each.path or "").split(os.sep) for each in sources]
    names: list[str] = []
    for spelling, depth in ((paths, 1), (whole, 1), (paths, 2), (paths, 3), (whole, 0)):
        names = [
            each.run.name if each.run else "/".join(parts[-depth:])
            for each, parts in zip(sources, spelling, strict=True)
        ]
        if len(set(names)) == len(names):
            break
    return names


def _without_ending(path: str) -> str:
    """Of an archive or a table."""
    bare = SUFFIX.sub("", path)
    return _stem(path) if bare == path and os.path.isfile(path) else bare


def _pieces(name: str, source: Opened) -> list[_Piece]:
    folders = grouped(
        source.captures, lambda each: place_of(each.path, source.path or "", MADE_BY_PROFILER)[0]
    )
    cases = sorted(map(str, folders), key=natural_key)
    files = [case for case in cases if case and _is_named_by_file(folders[case][0], case)]
    # A table that is alone in its folder goes by the folder's name.
    parents = [os.path.dirname(case) if case in files else case for case in cases]
    stems = [_stem(case) if case in files else case for case in cases]
    titles = next(each for each in (parents, stems, cases) if len(set(each)) == len(cases))
    return [
        _Piece(name, title, replace(source, captures=tuple(folders[case]), case=case))
        for case, title in zip(cases, titles, strict=True)
    ]


def _is_named_by_file(capture: Capture, case: str) -> bool:
    ending = os.path.splitext(capture.path)[1]
    return bool(ending) and case.endswith(ending) and not os.path.isdir(capture.path)


def _stem(path: str) -> str:
    return os.path.splitext(path)[0]


def _entry(piece: _Piece, *, is_tree: bool) -> ResultEntry:
    run = piece.opened.run
    variant, case = piece.source, piece.folder
    if run and run.values:
        variant = setting_name(run.values)
    elif is_tree and piece.folder:
        variant, _, case = piece.folder.partition("/")
    return ResultEntry(variant, case, dict(run.values) if run else {}, (piece.opened,))


def _pattern(names: str) -> re.Pattern[str]:
    try:
        parts = list(Formatter().parse(names))
        pattern = re.compile(
            "".join(
                re.escape(text) + ("" if field is None else f"(?P<{field}>[^/]+)")
                for text, field, _, _ in parts
            )
        )
    except (ValueError, re.error):
        pattern = re.compile("")
    if not 0 < pattern.groups <= _MOST_FIELDS:
        raise UsageError(
            tr(
                "--names needs a pattern such as {example}, not {pattern}",
                example="'{variant}_b{case}'",
                pattern=repr(names),
            )
        )
    return pattern


def _by_pattern(pieces: Sequence[_Piece], pattern: re.Pattern[str]) -> EntryList:
    """Fields other than `variant`, `case` and `repeat` are the variant's values."""
    entries, strangers = [], []
    for piece in pieces:
        path = "/".join(filter(None, (piece.source, piece.folder)))
        parts = path.split("/")
        depth = pattern.pattern.replace("[^/]", "").count("/") + 1
        starts = range(len(parts) - depth, -1, -1)
        found = ((start, pattern.fullmatch("/".join(parts[start : start + depth]))) for start in starts)
        start, match = next(((start, match) for start, match in found if match), (0, None))
        if match is None:
            strangers.append(path)
            continue
        values = match.groupdict()
        values.pop("repeat", None)
        variant, case = values.pop("variant", ""), values.pop("case", "/".join(parts[start + depth :]))
        variant = " ".join(filter(None, (variant, *(f"{name}={value}" for name, value in values.items()))))
        entries.append(ResultEntry(variant or piece.source, case, values, (piece.opened,)))
    if strangers and not entries:
        raise UsageError(tr("--names matches none of these: {names}", names=first_few(strangers)))
    warnings = []
    message = trn(
        "{count} name does not match --names, and is left out: {names}",
        "{count} names do not match --names, and are left out: {names}",
        len(strangers),
        names=first_few(strangers),
    )
    if strangers:
        warnings.append(CaptureWarning("names_unmatched", message, len(strangers)))
    pooled = _pooled(entries)
    if len(pooled) < len(entries) and "repeat" not in pattern.groupindex:
        message = tr("--names gives several runs the same variant and case, so they are taken as repeats.")
        warnings.append(CaptureWarning("taken_as_repeats", message))
    return EntryList(pooled, tuple(warnings))


def _split_by_name(entries: Sequence[ResultEntry]) -> list[ResultEntry] | None:
    """Where names such as `ascendc_b1` and `torch_b16` fill a grid, their ends are the cases."""
    split = [
        replace(entry, variant=match["variant"], case=match["case"])
        for entry in entries
        if not entry.case and not entry.values and (match := _ENDS_IN_A_CASE.fullmatch(entry.variant))
    ]
    variants, cases = {entry.variant for entry in split}, {entry.case for entry in split}
    # With numbers in the rest of a name too, as in `m64_n128`, both may be parameters.
    numbered = all(re.search("[0-9]", variant) for variant in variants)
    is_grid = min(len(variants), len(cases)) > 1 and len(split) >= _FULL_GRID * len(variants) * len(cases)
    return split if is_grid and len(split) == len(entries) and not numbered else None


def _split_by_shape(entries: Sequence[ResultEntry]) -> list[ResultEntry] | None:
    """One kernel on other shapes does other work, so the shapes are the cases."""
    kernels = [
        {
            (kernel.name, kernel.shapes)
            for each in entry.runs
            if isinstance(each, Opened)
            for capture in each.captures
            for kernel in capture.kernels
        }
        for entry in entries
    ]
    if any(entry.case or entry.values for entry in entries) or any(len(each) != 1 for each in kernels):
        return None
    shapes = [next(iter(each))[1] for each in kernels]
    if len(set(shapes)) < 2 or not all(shapes) or len({name for each in kernels for name, _ in each}) > 1:
        return None
    return [replace(entry, case=shape.replace(" ", "")) for entry, shape in zip(entries, shapes, strict=True)]


def _pooled(entries: Sequence[ResultEntry]) -> tuple[ResultEntry, ...]:
    """Those of one variant and case are repeats. Cases come in their natural order."""
    cells = grouped(entries, lambda entry: (entry.variant, entry.case)).values()
    pooled = [replace(each[0], runs=tuple(run for entry in each for run in entry.runs)) for each in cells]
    return tuple(sorted(pooled, key=lambda entry: natural_key(entry.case)))
