"""The captures that ship with the program."""

import re
from collections.abc import Callable
from functools import partial
from pathlib import Path

from sample_data import add, matmul
from sample_data.board import write_msopprof, write_npu_compute
from sample_data.decode import write_decode
from sample_data.runs import Run, simulate
from sample_data.simulator import write_simulator
from sample_data.two_ranks import write_rank

NOTICE = "This capture is synthetic: npu-tui's pipe model wrote it, and no NPU or profiler was involved.\n"


def _add_lines(run: Run, name: str, tiles: int) -> str:
    """Each tile is a row of the two inputs and of the output."""
    tensor = f"{tiles}x{add.tile_elements(run.chip)}:fp16"
    return f"kernel: {name}\ntensors: {tensor},{tensor}->{tensor}\n"


def _write_source(root: Path, name: str, **constants: int) -> None:
    """The kernel's source beside its capture, with the values that this sample has."""
    text = Path(__file__).with_name(name).read_text(encoding="utf-8")
    for constant, value in constants.items():
        text = re.sub(rf"\b{constant} = \d+", f"{constant} = {value}", text)
    (root / name).write_bytes(text.encode())


def _add(root: Path, buffers: int) -> str:
    run = simulate("add", buffers=buffers, iterations=20, cores=56)
    write_npu_compute(run, root, "add_custom")
    _write_source(root, "add_custom.cpp", BUFFER_NUM=buffers, TILE=add.tile_elements(run.chip))
    return _add_lines(run, "add_custom", 20 * 56)


def _matmul(root: Path, kernel: str, tile: matmul.Tile) -> str:
    """The same product with any tile, so that two of them can be compared."""
    m, n, k, cores = 1792, 2048, matmul.DEPTH, 28
    tiles_each = m * n // (tile.m * tile.n * cores)
    run = simulate(kernel, buffers=2, iterations=tiles_each, cores=cores)
    # With all six groups traced, the samples would pass 2 MB.
    write_npu_compute(run, root, "matmul_gelu", groups=3)
    _write_source(root, "matmul_gelu.cpp", TILE_M=tile.m, TILE_N=tile.n, TILE_K=tile.k)
    return f"kernel: matmul_gelu\ntensors: {m}x{k}:fp16,{k}x{n}:fp16,{n}:fp32->{m}x{n}:fp16\n"


def _uneven(root: Path) -> str:
    """Ragged rows, one to a block: four are long, and the last four blocks get none."""
    tiles = [96 if block in (5, 6, 17, 26) else 38 + block % 5 for block in range(36)] + [0] * 4
    run = simulate("add", buffers=2, iterations=tiles, soc="Ascend910B3")
    write_msopprof(run, root, "add_ragged")
    return _add_lines(run, "add_ragged", sum(tiles))


def _simulator(root: Path) -> str:
    run = simulate("add", buffers=1, iterations=16, cores=2, soc="Ascend910B1")
    write_simulator(run, root, {add.SOURCE_PATH: add.SOURCE})
    return _add_lines(run, "add_custom", 16 * 2) + f"soc: {run.chip.label}\n"


SAMPLES: dict[str, Callable[[Path], str | None]] = {
    "add-single-buffer": partial(_add, buffers=1),
    "add-double-buffer": partial(_add, buffers=2),
    "matmul-load-bound": partial(_matmul, kernel="matmul", tile=matmul.SMALL_TILE),
    "matmul-near-limit": partial(_matmul, kernel="matmul-large-tiles", tile=matmul.LARGE_TILE),
    "uneven-cores/OPPROF_20260105093000_SYNTHETICUNEVENS": _uneven,
    "simulator-add/OPPROF_20260105094500_SYNTHETICSIMULAT": _simulator,
    "model-two-ranks/rank0_ascend_pt": partial(write_rank, rank=0),
    "model-two-ranks/rank1_ascend_pt": partial(write_rank, rank=1),
    "model-decode": write_decode,
}
"""By the path of the capture's root. Each writes its files, and may give more lines for its marker."""


def write_samples(folder: Path) -> None:
    for root, write in SAMPLES.items():
        lines = write(folder / root) or ""
        (folder / root / "SYNTHETIC").write_bytes((NOTICE + lines).encode())
