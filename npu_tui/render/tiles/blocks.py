"""The tilings to try, those left out, and the command that sweeps them."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from npu_tui.analysis.tiles.tiling import BufferUse, Pruned, Sides, Tiling
from npu_tui.model.language import tr, trn
from npu_tui.model.tensors import tensors_spec
from npu_tui.model.units import byte_size, figure, microseconds, percent, times
from npu_tui.render.document.blocks import Block, Bullets, Code, Meter, Paragraph, Rows, Section, Span, Words
from npu_tui.render.tiles.sweep_line import sweep_command
from npu_tui.service.assess.tiles import TileList

_ALL_PRUNED_UP_TO = 10
_PRUNED_OF_ONE_KIND = 2
_FAR_PCT = 200


class _Column(NamedTuple):
    title: str
    cell: Callable[[Tiling], Words | Meter]


def tiles_title(listed: TileList) -> str:
    return tr("Tiles on {chip}: {op}", chip=listed.chip.label, op=listed.request.op)


def tiles_blocks(listed: TileList, top: int) -> list[Block]:
    shown = listed.tilings.candidates[:top]
    command = sweep_command(shown)
    replace_app = tr("Put your program in place of ./app, and rename the values as it names them.")
    blocks: list[Block] = [
        Paragraph(Span(tensors_spec(listed.tensors), "muted")),
        _candidates(listed, shown),
        _pruned(listed.tilings.pruned),
        Section(tr("Notes"), [Bullets(list(_notes(listed, shown)))]),
        Section(tr("Measure them"), [Paragraph(replace_app) if command else None]),
        Code(command or ""),
    ]
    return [Section(tiles_title(listed), blocks, chapter=True)]


def _candidates(listed: TileList, shown: Sequence[Tiling]) -> Section:
    count = len(listed.tilings.candidates)
    if not shown:
        return Section(tr("Candidates"), [Paragraph(tr("There are none."))])
    title = tr("Candidates: the first {shown} of {count}", shown=len(shown), count=f"{count:,}")
    columns = _chunk_columns(listed) if shown[0].chunking else _tile_columns(shown)
    rows = [[column.cell(tiling) for column in columns] for tiling in shown]
    table = Rows([column.title for column in columns], rows, optional=range(len(columns) - 1, 3, -1))
    return Section(title if count > len(shown) else tr("Candidates"), [table])


def _tile_columns(shown: Sequence[Tiling]) -> list[_Column]:
    columns = [
        _Column(tr("Tile"), lambda tiling: tiling.tile_words),
        _Column(tr("Buffers"), lambda tiling: str(tiling.buffers)),
        _Column(tr("Blocks"), lambda tiling: str(tiling.blocks)),
        _Column(tr("Loops"), lambda tiling: f"{tiling.loops:,}"),
    ]
    return columns + [_use_column(use, index, len(shown[0].uses)) for index, use in enumerate(shown[0].uses)]


def _use_column(first: BufferUse, index: int, buffers: int) -> _Column:
    def cell(tiling: Tiling) -> Words | Meter:
        use = tiling.uses[index]
        text = f"{round(use.bytes / 1024, 1):g}"
        return (
            Meter(text, use.pct / 100) if buffers == 1 else (text, Span(f" {percent(use.pct):>4}", "muted"))
        )

    return _Column(f"{first.buffer}, {first.capacity_bytes // 1024} KiB", cell)


def _chunk_columns(listed: TileList) -> list[_Column]:
    stages = listed.stages
    uncut_us = stages.compute_us + stages.comm_us if stages else 2
    columns = [
        _Column(tr("Rows of each chunk"), _name),
        _Column(tr("Blocks"), lambda tiling: str(tiling.blocks)),
        _Column(tr("Model, against uncut"), lambda tiling: times(uncut_us / (tiling.model_us or uncut_us))),
    ]
    if stages:
        columns.append(_Column(tr("Model time"), lambda tiling: microseconds(tiling.model_us, 4)))
    return columns


def _name(tiling: Tiling) -> str:
    if chunking := tiling.chunking:
        long_chunks = f"{chunking.long_count} x {chunking.long_rows}"
        return " + ".join(
            str(part) for part in (chunking.first_rows, long_chunks, chunking.last_rows) if part
        )
    if isinstance(tiling.tile, Sides):
        return tiling.tile_words
    return trn(
        "{tile} in {count} buffer", "{tile} in {count} buffers", tiling.buffers, tile=tiling.tile_words
    )


def _pruned(pruned: Sequence[Pruned]) -> Section:
    """The first few of each kind. A matmul has hundreds, so those far from fitting are left out."""
    seen: Counter[str] = Counter()
    rows = []
    for each in pruned:
        kind, *more = [use.buffer for use in each.tiling.uses if use.pct > 100] or [each.cause]
        is_far = more or any(use.pct > _FAR_PCT for use in each.tiling.uses)
        if len(pruned) <= _ALL_PRUNED_UP_TO or not (is_far or seen[kind] >= _PRUNED_OF_ONE_KIND):
            seen[kind] += 1
            rows.append((_name(each.tiling), each.reason))
    title = tr("Pruned: {shown} of {count}; --format csv has all", shown=len(rows), count=f"{len(pruned):,}")
    table = Rows((tr("Tiling"), tr("Reason")), rows, numeric_from=2)
    return Section(title if len(rows) < len(pruned) else tr("Pruned"), [table])


def _notes(listed: TileList, shown: Sequence[Tiling]) -> Iterator[str]:
    if listed.request.op == "mc2":
        yield from _model_notes(listed, shown)
    else:
        yield tr("This is arithmetic on sizes. It predicts no speed: only a sweep tells which is fastest.")
        yield from _tile_notes(listed, shown[0]) if shown else ()
    if listed.chip_assumed:
        yield tr(
            "The {cores} cores are those of {chip}. Name your chip with --soc.",
            cores=listed.cores,
            chip=listed.chip.label,
        )


def _tile_notes(listed: TileList, first: Tiling) -> Iterator[str]:
    if isinstance(first.tile, Sides):
        yield tr(
            "A tile is m x n x k in L1, and k0 deep in L0. With the first, the busiest core loads least."
        )
        return
    if first.share and first.last_share:
        yield tr(
            "Each core takes {share} elements, and the last takes {last}.",
            share=f"{first.share.elements:,}",
            last=f"{first.last_share.elements:,}",
        )
    if scratch := listed.request.scratch_bytes:
        yield tr("UB includes {size} of temporaries for each element.", size=byte_size(scratch))
    else:
        yield tr("UB holds the inputs and outputs only. Give your temporaries with --scratch.")
    if first.combines:
        yield tr("Several cores reduce into one result, so their partial results need a second pass.")


def _model_notes(listed: TileList, shown: Sequence[Tiling]) -> Iterator[str]:
    yield tr(
        "This order comes from a model, in which chunks pass through two stages and cost nothing to start. "
        "It predicts no speed, and has not been checked on hardware."
    )
    if stages := listed.stages:
        yield tr(
            "Compute alone takes {compute} and communication alone {comm}, so R is {ratio}.",
            compute=microseconds(stages.compute_us),
            comm=microseconds(stages.comm_us),
            ratio=figure(stages.compute_us / stages.comm_us),
        )
    else:
        yield tr(
            "The halves are taken to be equally long. Give their runs with --compute-only and --comm-only."
        )
    if listed.request.comm_first:
        yield tr("Communication comes first. For an AllReduce or a ReduceScatter, give --first compute.")
    if shown:
        yield tr("On a core the tile is {tile}: {use}.", tile=shown[0].tile_words, use=shown[0].use_words)
