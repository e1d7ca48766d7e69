"""The command that sweeps some tilings."""

from collections.abc import Sequence

from msgspec.structs import asdict

from npu_tui.analysis.tiles.tiling import Sides, Tiling


def sweep_values(tiling: Tiling) -> dict[str, int]:
    """By the names that the command gives them."""
    if chunking := tiling.chunking:
        return {
            "LONG_ROWS": chunking.long_rows,
            "LONG_COUNT": chunking.long_count,
            "FIRST_ROWS": chunking.first_rows,
            "LAST_ROWS": chunking.last_rows,
        }
    if isinstance(tiling.tile, Sides):
        return {"BLOCKS": tiling.blocks} | {name.upper(): side for name, side in asdict(tiling.tile).items()}
    return {
        "BLOCKS": tiling.blocks,
        "ROWS": tiling.tile.rows,
        "TILE": tiling.tile.columns,
        "BUFFERS": tiling.buffers,
    }


def sweep_command(tilings: Sequence[Tiling]) -> str | None:
    """With only the values that differ, since a sweep refuses a name that nothing uses."""
    settings = [sweep_values(tiling) for tiling in tilings]
    if len(settings) < 2:
        return None
    names = [name for name in settings[0] if len({setting[name] for setting in settings}) > 1]
    values = ",".join(":".join(str(setting[name]) for name in names) for setting in settings)
    arguments = " ".join(f"{{{name}}}" for name in names)
    return f"npu-tui sweep --vary {','.join(names)}={values} -- ./app {arguments}"
