"""Finds the variants and cases among runs and folders, from their names."""

import os
import re
from collections.abc import Sequence

from msgspec import Struct
from msgspec.structs import replace

from npu_tui.analysis.compare.pairing import grouped
from npu_tui.analysis.leading import leading_kernel
from npu_tui.model.errors import UsageError
from npu_tui.model.language import tr, trn
from npu_tui.model.progress import UNWATCHED, Monitor
from npu_tui.model.sweep import setting_name
from npu_tui.model.text import first_few, natural_key
from npu_tui.model.warnings import CaptureWarning
from npu_tui.service.assess.assessor import Assessor
from npu_tui.service.compare.comparison import Comparison
from npu_tui.service.compare.folder_levels import Folder, level_of_cases
from npu_tui.service.compare.name_patterns import NamePattern
from npu_tui.service.compare.opening import Openable, Opened, open_repeats
from npu_tui.service.compare.pieces import Piece, open_pieces, pieces_of
from npu_tui.service.compare.table import ResultEntry
from npu_tui.service.compare.two_runs import compare
from npu_tui.service.runs.captures import select_kernels

_ENDS_IN_A_CASE = re.compile(r"(?P<variant>.+)[_-](?P<case>[A-Za-z]{0,8}[0-9][0-9x]*)")
_FULL_GRID = 0.75


class EntryList(Struct, frozen=True):
    entries: tuple[ResultEntry, ...]
    warnings: tuple[CaptureWarning, ...] = ()


def find_entries(
    sources: Sequence[Openable],
    *,
    names: str | None = None,
    soc: str | None = None,
    monitor: Monitor = UNWATCHED,
) -> EntryList:
    """A source is a path, a saved run or a sweep's id. `names` is a pattern such as `{variant}_b{case}`."""
    pattern = NamePattern(names) if names else None
    opened = open_pieces(sources, soc, monitor)
    if pattern:
        found = _by_pattern(opened.pieces, pattern)
    else:
        found = EntryList(_by_folder(opened.pieces, is_tree=opened.is_tree))
    return replace(found, warnings=(*opened.warnings, *found.warnings))


def compare_entries(
    base: ResultEntry,
    new: ResultEntry,
    *,
    kernel: str | None = None,
    soc: str | None = None,
    whole_run: bool = False,
    assessor: Assessor | None = None,
    monitor: Monitor = UNWATCHED,
) -> Comparison:
    """Two cells of a table, each with its repeats and its own case alone."""

    def repeats(entry: ResultEntry) -> list[Opened]:
        if not entry.runs:
            raise UsageError(tr("{variant} has no run: {reason}", variant=entry.variant, reason=entry.reason))
        picked = []
        for opened in open_repeats(entry.runs, soc, monitor):
            pieces = pieces_of(entry.variant, opened)
            own = next((piece.opened for piece in pieces if piece.folder == entry.case), opened)
            picked.append(replace(own, name=f"{entry.variant} {entry.case}".strip()))
        return picked

    old_name, new_name = base.kernel or kernel or "", new.kernel or kernel or ""
    kernels = f"{old_name}={new_name}" if old_name or new_name else None
    return compare(
        repeats(base), repeats(new), kernel=kernels, whole_run=whole_run, assessor=assessor, monitor=monitor
    )


def _by_folder(pieces: Sequence[Piece], *, is_tree: bool) -> tuple[ResultEntry, ...]:
    if is_tree and len(pieces) > 1:
        above = os.path.commonpath([piece.folder for piece in pieces])
        pieces = [replace(piece, folder=piece.folder[len(above) :].lstrip("/")) for piece in pieces]
    entries = [_entry(piece, is_tree=is_tree) for piece in pieces]
    if turned := _cases_first(pieces, entries, is_tree=is_tree):
        return _pooled(turned)
    has_values = any(entry.values for entry in entries)
    if len({entry.variant for entry in entries}) == len(entries) and not has_values:
        # With one case in each variant, the names of their folders need not agree.
        entries = [replace(entry, case="") for entry in entries]
    return _pooled(_split_by_name(entries) or _split_by_shape(entries) or entries)


def _entry(piece: Piece, *, is_tree: bool) -> ResultEntry:
    """With the outer folder as the variant."""
    run = piece.opened.run
    if run and run.values:
        return ResultEntry(setting_name(run.values), piece.folder, dict(run.values), (piece.opened,))
    variant, case = piece.source, piece.folder
    if is_tree and piece.folder:
        variant, _, case = piece.folder.partition("/")
    return ResultEntry(variant, case, runs=(piece.opened,))


def _cases_first(
    pieces: Sequence[Piece], entries: Sequence[ResultEntry], *, is_tree: bool
) -> list[ResultEntry] | None:
    """The entries of folders laid out as `case/variant`, or of folders that may be. None for all others."""
    folders = []
    for piece, entry in zip(pieces, entries, strict=True):
        path = f"{entry.variant}/{entry.case}".strip("/")
        outer, _, inner = path.rpartition("/")
        is_collected = piece.opened.run is not None and piece.opened.run.recipe is not None
        # Of `before` and `after` that each hold cases and variants, the user asks about those two.
        if not outer or is_collected or (not is_tree and "/" in entry.case):
            return None
        folders.append(Folder(outer, inner, _leading_shapes(piece.opened), piece.is_workbench_variant))
    outer_names, inner_names = {each.outer for each in folders}, {each.inner for each in folders}
    if len(outer_names) == len(inner_names) == len(folders):
        return None  # Each folder holds one, which may have any name.
    level = level_of_cases(folders)
    if level == "outer":
        return [
            replace(entry, variant=folder.inner, case=folder.outer)
            for entry, folder in zip(entries, folders, strict=True)
        ]
    if level is None and is_tree and min(len(outer_names), len(inner_names)) > 1:
        return [replace(entry, case_guessed=True) for entry in entries]
    return None


def _leading_shapes(opened: Opened) -> str:
    leading = leading_kernel(select_kernels(opened.captures, None))
    recorded = leading[1].shapes if leading else ""
    return recorded or opened.conditions.get("shape", "")


def _by_pattern(pieces: Sequence[Piece], pattern: NamePattern) -> EntryList:
    entries, unmatched = [], []
    for piece in pieces:
        path = "/".join(filter(None, (piece.source, piece.folder)))
        if parts := pattern.read(path):
            entries.append(
                ResultEntry(parts.variant or piece.source, parts.case, parts.values, (piece.opened,))
            )
        else:
            unmatched.append(path)
    if unmatched and not entries:
        raise UsageError(tr("--names matches none of these: {names}", names=first_few(unmatched)))
    warnings = []
    if unmatched:
        message = trn(
            "{count} name does not match --names, and is left out: {names}",
            "{count} names do not match --names, and are left out: {names}",
            len(unmatched),
            names=first_few(unmatched),
        )
        warnings.append(CaptureWarning("names_unmatched", message, len(unmatched)))
    pooled = _pooled(entries)
    if len(pooled) < len(entries) and not pattern.has_repeat:
        message = tr("--names gives several runs the same variant and case, so they are taken as repeats.")
        warnings.append(CaptureWarning("taken_as_repeats", message))
    return EntryList(pooled, tuple(warnings))


def _split_by_name(entries: Sequence[ResultEntry]) -> list[ResultEntry] | None:
    """Where names such as `ascendc_b1` and `torch_b16` fill a grid, their ends are the cases."""
    split = []
    for entry in entries:
        match = _ENDS_IN_A_CASE.fullmatch(entry.variant)
        if match is None or entry.case or entry.values:
            return None
        split.append(replace(entry, variant=match["variant"], case=match["case"]))
    variants, cases = {entry.variant for entry in split}, {entry.case for entry in split}
    # With numbers in the rest of a name too, as in `m64_n128`, both may be parameters.
    if all(re.search("[0-9]", variant) for variant in variants):
        return None
    is_grid = min(len(variants), len(cases)) > 1 and len(split) >= _FULL_GRID * len(variants) * len(cases)
    return split if is_grid else None


def _split_by_shape(entries: Sequence[ResultEntry]) -> list[ResultEntry] | None:
    """One kernel on other shapes does other work, so the shapes are the cases."""
    split, names = [], set()
    for entry in entries:
        opened = entry.runs[0]
        assert isinstance(opened, Opened)
        launched = select_kernels(opened.captures, None)
        kernels = {(kernel.name, kernel.shapes) for _, kernel in launched if not kernel.is_set_aside}
        if entry.case or entry.values or len(kernels) != 1:
            return None
        name, shapes = kernels.pop()
        names.add(name)
        split.append(replace(entry, case=shapes.replace(" ", "")))
    cases = {entry.case for entry in split}
    if len(names) > 1 or len(cases) < 2 or "" in cases:
        return None
    return split


def _pooled(entries: Sequence[ResultEntry]) -> tuple[ResultEntry, ...]:
    """Those of one variant and case are repeats. Cases come in their natural order."""
    pooled = []
    for repeats in grouped(entries, lambda entry: (entry.variant, entry.case)).values():
        pooled.append(replace(repeats[0], runs=tuple(entry.runs[0] for entry in repeats)))
    return tuple(sorted(pooled, key=lambda entry: natural_key(entry.case)))
