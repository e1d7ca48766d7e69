"""`tiles --format json` and `csv`. docs/tiles.md explains the main keys."""

import csv
import io
from typing import Literal, TypedDict

from npu_tui.analysis.tiles.tiling import Patch, PruneCause, Sides, Tiling
from npu_tui.model.tensors import tensors_spec
from npu_tui.render.tiles.sweep_line import sweep_command, sweep_values
from npu_tui.service.assess.tiles import TileList


class BufferUseJson(TypedDict):
    bytes: int
    capacity_bytes: int
    used_pct: float


class TilingJson(TypedDict):
    blocks: int
    tile: int | Sides
    tile_rows: int | None
    buffers: int
    use: dict[str, BufferUseJson]
    loops: int
    per_core: int | None
    last_core: int | None
    combines: bool
    chunks: list[int] | None
    model_us: float | None
    values: dict[str, int]


class PrunedJson(TilingJson):
    cause: PruneCause
    reason: str


class TilesJson(TypedDict):
    schema: Literal["npu-tui.tiles/1"]
    op: str
    tensors: str
    chip: str
    chip_assumed: bool
    cores: int
    ordered_by: Literal["sizes", "two-stage model"]
    predicts_speed: bool
    sweep: str | None
    candidates: list[TilingJson]
    pruned: list[PrunedJson]


def tiles_json(listed: TileList, top: int) -> TilesJson:
    """Has every tiling. `top` says how many of them go into `sweep`."""
    candidates, pruned = listed.tilings.candidates, listed.tilings.pruned
    return {
        "schema": "npu-tui.tiles/1",
        "op": listed.request.op,
        "tensors": tensors_spec(listed.tensors),
        "chip": listed.chip.label,
        "chip_assumed": listed.chip_assumed,
        "cores": listed.cores,
        "ordered_by": "two-stage model" if listed.request.op == "mc2" else "sizes",
        "predicts_speed": False,
        "sweep": sweep_command(candidates[:top]),
        "candidates": [_tiling(listed, each) for each in candidates],
        "pruned": [
            {**_tiling(listed, each.tiling), "cause": each.cause, "reason": each.reason} for each in pruned
        ],
    }


def _tiling(listed: TileList, tiling: Tiling) -> TilingJson:
    tile = tiling.tile
    return {
        "blocks": tiling.blocks,
        "tile": tile.elements if isinstance(tile, Patch) else tile,
        "tile_rows": tile.rows if isinstance(tile, Patch) else None,
        "buffers": tiling.buffers,
        "use": {
            use.buffer: {"bytes": use.bytes, "capacity_bytes": use.capacity_bytes, "used_pct": use.pct}
            for use in tiling.uses
        },
        "loops": tiling.loops,
        "per_core": tiling.share.elements if tiling.share else None,
        "last_core": tiling.last_share.elements if tiling.last_share else None,
        "combines": tiling.combines,
        "chunks": list(tiling.chunking.rows) if tiling.chunking else None,
        "model_us": tiling.model_us if listed.stages else None,
        "values": sweep_values(tiling),
    }


def tiles_csv(listed: TileList) -> str:
    """The candidates, then the pruned, which have a reason."""
    judged = [(each, "") for each in listed.tilings.candidates]
    judged += [(each.tiling, each.reason) for each in listed.tilings.pruned]
    rows = [
        {name.lower(): value for name, value in sweep_values(tiling).items()}
        | {"blocks": tiling.blocks, "buffers": tiling.buffers, "loops": tiling.loops}
        | {f"{use.buffer.lower()}_bytes": use.bytes for use in tiling.uses}
        | ({"model_us": round(tiling.model_us or 0, 3)} if listed.stages else {})
        | {"reason": reason}
        for tiling, reason in judged
    ]
    text = io.StringIO()
    writer = csv.DictWriter(text, list(rows[0]) if rows else ["reason"], lineterminator="\n")
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue()
