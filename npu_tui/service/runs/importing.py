"""Saving captures as a run. Importing this module loads no reader."""

from __future__ import annotations

import os
import re
import statistics
from collections.abc import Callable, Mapping, Sequence
from datetime import datetime, timezone
from itertools import count
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec.structs import asdict, replace

from npu_tui.analysis.compare import attached
from npu_tui.model.chips import find_chip
from npu_tui.model.errors import InputError, UsageError
from npu_tui.model.language import in_english, tr
from npu_tui.model.progress import UNWATCHED, Monitor
from npu_tui.model.project import project_of
from npu_tui.model.recipe import REPEAT_FOLDER, Recipe
from npu_tui.model.text import printable
from npu_tui.model.warnings import CaptureWarning, distinct
from npu_tui.service.runs.names import is_pack, pack_holding
from npu_tui.service.runs.projects import project_of_run
from npu_tui.workspace import contents, store
from npu_tui.workspace.record import LABEL_CHARACTERS, RunList, RunOrigin, SavedRun, Summary, checked_label

if TYPE_CHECKING:
    from npu_tui.model.capture import Capture
    from npu_tui.model.found import Found

_UNTELLING_NAME = re.compile(r"(OP)?PROF_\d+_\w+|mindstudio_profiler_output|ASCEND_PROFILER_OUTPUT")
_FILE_ENDING = re.compile(r"(\.tar)?\.[A-Za-z][\w-]*$")


def import_run(
    path: str | PathLike[str],
    *,
    label: str | None = None,
    name_by_path: bool = False,
    number_label: bool = False,
    link: bool = False,
    recipe: Recipe | None = None,
    provenance: Mapping[str, str] | None = None,
    warnings: Sequence[CaptureWarning] = (),
    conditions: Mapping[str, str] | None = None,
    origin: RunOrigin | None = None,
    log: Path | None = None,
    beside: Callable[[Sequence[Capture]], Mapping[str, bytes]] | None = None,
    monitor: Monitor = UNWATCHED,
) -> SavedRun:
    """Saves the captures under `path` as one run. Data that is already saved gains what is given here.

    A key of `conditions` is a name, such as `shape`, or `CASE/shape` for the capture in sub-folder CASE.
    A label that names other data is a UsageError, or with `number_label` gets a number. With `name_by_path`,
    the folder's name is the default. `beside` gives files to keep beside the record, by name.
    """
    from npu_tui.service.runs.tensors import describe_kernels

    origin = replace(origin or RunOrigin(), project=project_of(recipe.folder if recipe else None))
    label = None if label is None else checked_label(label)
    if is_pack(path):
        return _import_pack(path, label, origin, conditions or {}, monitor)
    root, found = _find_data(path, monitor)
    if pack := _only_pack(path, found):
        return _import_pack(pack, label, origin, conditions or {}, monitor)
    files = contents.hash_files(root, list({file for each in found for file in each.files}), monitor)
    # A simulator can give two settings of a sweep the same data, and each needs its own run.
    salt = ascii((origin.sweep, origin.values)) if origin.sweep else ""
    # An archive is saved whole, also for a run that is one folder of it.
    if not os.path.exists(path):
        salt += os.path.relpath(path, root)
    digest, listed = contents.digest_of(files, salt), store.read_runs()
    twin = listed.with_digest(digest)
    if recipe and twin and twin.recipe and project_of_run(twin) not in (None, origin.project):
        digest = contents.digest_of(files, f"{salt}{origin.project}")  # Each project keeps its own run.
    if label and number_label:
        label = _free_label(label, listed)
    store.check_label_is_free(label, digest, listed)
    if name_by_path:
        label = label or _label_for(path, digest)
    stated = {key: value for key, value in attached.normalised(conditions or {}).items() if value}
    captures = _read(path, stated_soc(stated, recipe), monitor)
    if recipe is None:  # Tensors that fit no kernel are refused. A collection's data is saved in any case.
        describe_kernels(captures, tensors=origin.tensors, op=origin.op)
    draft = SavedRun(
        id="",
        saved=datetime.now(timezone.utc),
        label=label,
        summary=Summary(),
        source=str(root),
        captures=tuple(os.path.relpath(each.path, root) for each in found),
        digest=digest,
        recipe=recipe,
        provenance=dict(provenance or {}),
        conditions=stated,
        warnings=distinct(warnings),
        files=files,
        **asdict(origin),
    )
    with in_english():
        draft = replace(draft, summary=summary_of(described(captures, draft, root), root, monitor))
    # A link into another run would break when that one is deleted.
    in_a_run = root.resolve().is_relative_to(store.run_folder("").resolve())
    kept = dict(beside(captures)) if beside else {}
    if log and log.is_file():
        kept[store.LOG] = log.read_bytes()
    return store.save_run(draft, listed, link=link and not in_a_run, beside=kept, monitor=monitor)


def _only_pack(path: str | PathLike[str], found: Sequence[Found]) -> str | None:
    """Saved as one run with other data, a packed run would lose its record."""
    packs = {pack_holding(each.path, path) for each in found}
    if len(packs) > 1:
        raise InputError(path, tr("holds a packed run beside other data: import each by its own name"))
    return packs.pop()


def _import_pack(
    path: str | PathLike[str],
    label: str | None,
    origin: RunOrigin,
    conditions: Mapping[str, str],
    monitor: Monitor,
) -> SavedRun:
    """Always a copy, with the label that it was packed under unless another is given."""
    from npu_tui.service.runs.packed import open_pack

    packed = open_pack(path)
    folder = store.folder_of(packed)
    if label is None and packed.aliases and store.read_runs().with_digest(packed.digest) is None:
        label = free_label(checked_label(packed.aliases[0]))
    draft = replace(
        packed,
        label=label,
        aliases=(),
        saved=datetime.now(timezone.utc),
        source=str(store.data_root(packed)),
        unpacked_in=None,
        project=origin.project,
        tensors=origin.tensors or packed.tensors,
        op=origin.op or packed.op,
        conditions=packed.conditions | attached.normalised(conditions),
    )
    beside = {name: (folder / name).read_bytes() for name in store.BESIDE if (folder / name).is_file()}
    run = store.save_run(draft, store.read_runs(), link=False, beside=beside, monitor=monitor)
    return store.change_run(run.id, lambda current: replace(current, source=packed.source))


def free_label(label: str) -> str:
    """The label, with a number after it if another run has it."""
    return _free_label(label.strip(), store.read_runs())


def _free_label(label: str, listed: RunList) -> str:
    numbered = (f"{label[: LABEL_CHARACTERS - 5]}-{number}" for number in count(2))
    return next(each for each in numbered if not listed.find(each)) if listed.find(label) else label


def _label_for(path: str | PathLike[str], digest: str) -> str | None:
    """A profiler's own folder name is only a stamp, so the user's folder above it gives the name."""
    if any(run.digest == digest and run.label for run in store.read_runs().runs):
        return None
    whole = Path(os.path.abspath(path))
    names = [_FILE_ENDING.sub("", whole.name) if whole.is_file() else whole.name, *whole.parent.parts[:0:-1]]
    name = next((name for name in names if not _UNTELLING_NAME.fullmatch(name)), "")
    name = printable(name).strip(" .-")[:LABEL_CHARACTERS]
    return free_label(name) if name else None


def _find_data(path: str | PathLike[str], monitor: Monitor) -> tuple[Path, tuple[Found, ...]]:
    """The captures, and the folder or file that holds them all. It may lie above `path`."""
    from npu_tui.service.runs.reading import find_captures, on_disk

    if not os.path.exists(on_disk(path)):
        raise InputError(path, tr("no such file or folder"))
    found = find_captures(path, monitor=monitor).found
    if not found:
        _read(path, None, monitor)  # It knows what is wrong with the path.
        raise InputError(path, tr("holds no profiler output"))
    top = Path(os.path.commonpath([name for each in found for name in (each.path, *each.files)]))
    spellings = (Path(os.path.abspath(path)), Path(path).resolve())
    return next((each for each in spellings if top.is_relative_to(each)), top), found


def stated_soc(conditions: Mapping[str, str], recipe: Recipe | None) -> str | None:
    soc = conditions.get("soc") or (recipe.soc if recipe else None)
    return soc if soc and find_chip(soc) else None


def _read(path: str | PathLike[str], soc: str | None, monitor: Monitor) -> tuple[Capture, ...]:
    """`soc` counts only where the files name no chip."""
    from npu_tui.service.runs.assumed_chip import open_assuming
    from npu_tui.service.runs.reading import read_captures

    return open_assuming(soc, lambda chip: read_captures(path, soc=chip, monitor=monitor))


def _folders(capture: Capture, root: Path) -> list[str]:
    return os.path.relpath(os.path.realpath(capture.path), os.path.realpath(root)).split(os.sep)


def described(captures: Sequence[Capture], run: SavedRun, root: Path) -> tuple[Capture, ...]:
    """With the tensors and the operator type that were saved with the run."""
    from npu_tui.collect.check import matches
    from npu_tui.service.runs.tensors import describe_kernels

    def describe(capture: Capture) -> Capture:
        tensors = run.case_tensors.get(_folders(capture, root)[0], run.tensors)
        wanted = run.recipe and run.recipe.kernel
        chosen = [kernel for kernel in capture.kernels if wanted and matches(kernel.name, wanted)]
        try:
            return describe_kernels([capture], tensors=tensors, op=run.op, chosen=chosen or None)[0]
        except UsageError as error:
            message = tr("The run's tensors are not used: {reason}", reason=error)
            return replace(capture, warnings=(*capture.warnings, CaptureWarning("tensors_unused", message)))

    return tuple(map(describe, captures) if run.tensors or run.case_tensors or run.op else captures)


def summarise(path: str | PathLike[str], *, monitor: Monitor = UNWATCHED) -> Summary:
    """What a saved run's record would say of the captures under `path`. It reads them."""
    return summary_of(_read(path, None, monitor), Path(path), monitor)


def summary_of(captures: Sequence[Capture], root: Path, monitor: Monitor) -> Summary:
    """Of one repeat, with the median times of them all."""
    from npu_tui.analysis.leading import leading_kernel
    from npu_tui.service.assess.summary import summarise_captures

    repeats: dict[str | None, list[Capture]] = {}
    for capture in captures:
        repeats.setdefault(next(filter(REPEAT_FOLDER.fullmatch, _folders(capture, root)), None), []).append(
            capture
        )
    summary = summarise_captures(next(iter(repeats.values())), monitor)
    totals, durations = [], []
    for repeat in repeats.values():
        timed = [(capture, kernel) for capture in repeat for kernel in capture.kernels if kernel.total_us]
        totals.append(sum(kernel.total_us or 0 for _, kernel in timed))
        if leading := leading_kernel(each for each in timed if each[1].name == summary.kernel):
            durations.append(leading[1].duration_us or 0)
    duration_us = statistics.median(durations) if len(durations) > 1 else summary.duration_us
    return replace(summary, duration_us=duration_us, total_us=statistics.median(totals) or None)
