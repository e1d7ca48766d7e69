"""All that is known of one saved run, and what a packed file holds."""

from __future__ import annotations

import shlex
from collections.abc import Iterator
from typing import TYPE_CHECKING

from npu_tui.model.language import tr, trn
from npu_tui.model.secrets import masked_recipe
from npu_tui.model.text import first_few
from npu_tui.model.units import byte_size
from npu_tui.render.document.blocks import Block, Bullets, Code, Fields, Paragraph, Section
from npu_tui.render.runs import local_time, run_marks, setting_words, summary_cells
from npu_tui.service.compare.edits import own_diff
from npu_tui.service.runs.saved_runs import SavedRun, data_root, run_log

if TYPE_CHECKING:
    from npu_tui.service.runs.packing import Pack

_COMMIT_DIGITS = 10


def run_blocks(run: SavedRun, baseline_id: str | None) -> list[Block]:
    blocks: list[Block] = [Fields([(name, value) for name, value in _facts(run, baseline_id) if value])]
    diff = own_diff(run)
    if diff and diff.text:
        blocks.append(Section(tr("Its edit"), [Code(diff.text, is_diff=True), *map(Paragraph, diff.notes)]))
    return blocks


def _facts(run: SavedRun, baseline_id: str | None) -> Iterator[tuple[str, str | None]]:
    yield tr("id"), run.id
    yield tr("label"), ", ".join(run.names[1:])
    yield tr("marks"), ", ".join(run_marks(run, baseline_id))
    yield tr("saved"), local_time(run.saved)
    yield from zip(
        (tr("kernel"), tr("chip"), tr("duration"), tr("verdict")), summary_cells(run.summary), strict=True
    )
    yield tr("failure"), tr(run.failure.reason) if run.failure else None
    yield from _tensors(run)
    yield tr("profiler"), run.summary.producer
    yield tr("imported from"), run.source
    size, folder = byte_size(run.size), data_root(run)
    yield (
        tr("data"),
        trn(
            "{count} file, {size}, in {folder}",
            "{count} files, {size}, in {folder}",
            len(run.files),
            size=size,
            folder=folder,
        ),
    )
    yield tr("log"), str(run_log(run) or "")
    yield from _collection_facts(run)
    yield from run.conditions.items()
    yield from ((name, line) for name, text in run.provenance.items() for line in text.splitlines())
    yield from ((tr("warning"), tr(warning.message)) for warning in run.warnings)


def _collection_facts(run: SavedRun) -> Iterator[tuple[str, str | None]]:
    yield tr("project"), run.project
    yield tr("packed"), run.packed_on
    yield from ((tr("note"), note) for note in run.notes)
    if run.recipe and not run.packed_on:
        recipe = masked_recipe(run.recipe)
        yield tr("command"), shlex.join(recipe.command)
        yield tr("build"), recipe.build
        yield tr("check"), recipe.check
    if run.repeats > 1:
        yield tr("repeats"), str(run.repeats)
    if run.edit:
        yield tr("commit"), f"{run.edit.commit[:_COMMIT_DIGITS]}  {run.edit.repository}"
        yield tr("uncommitted"), first_few(run.edit.changed)
    if run.isolation:
        yield tr("compute alone"), run.isolation.compute_only
        yield tr("communication alone"), run.isolation.comm_only
    yield tr("sweep"), run.sweep
    yield tr("values"), setting_words(run)


def pack_blocks(pack: Pack, out: str) -> list[Block]:
    """Every file is named, so that the user sees what is passed on."""
    run = pack.run
    facts = [
        *_tensors(run),
        (tr("edited"), ", ".join(run.edit.in_diff if run.edit else ())),
        *run.conditions.items(),
        *((tr("note"), note) for note in run.notes),
    ]
    return [
        Paragraph(tr("Packed {name} into {file}, with its secrets masked.", name=run.name, file=out)),
        Fields([(name, value) for name, value in facts if value]),
        Bullets([f"{file.name}  ({byte_size(file.size)})" for file in pack.files]),
        Paragraph(tr("`npu-tui {file}` opens it.", file=shlex.quote(out))),
    ]


def _tensors(run: SavedRun) -> Iterator[tuple[str, str]]:
    yield tr("tensors"), " ".join(filter(None, (run.op, run.tensors)))
    for case, tensors in run.case_tensors.items():
        yield tr("tensors"), f"{case}: {tensors}"
