"""The captures that ship with the program."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from sample_data import add
from sample_data.board import write_msopprof, write_npu_compute
from sample_data.runs import simulate
from sample_data.simulator import write_simulator

NOTICE = "This capture is synthetic: npu-tui's pipe model wrote it, and no NPU or profiler was involved.\n"


def _add(root: Path, buffers: int) -> None:
    write_npu_compute(simulate("add", buffers=buffers, iterations=20, cores=56), root, "add_custom")


def _matmul(root: Path) -> None:
    write_npu_compute(simulate("matmul", buffers=2, iterations=4, cores=28), root, "matmul_gelu")


def _uneven(root: Path) -> None:
    """Ragged rows, one to a block: four are long, and the last four blocks get none."""
    tiles = [96 if block in (5, 6, 17, 26) else 38 + block % 5 for block in range(36)] + [0] * 4
    write_msopprof(simulate("add", buffers=2, iterations=tiles, soc="Ascend910B3"), root, "add_ragged")


def _simulator(root: Path) -> None:
    run = simulate("add", buffers=1, iterations=16, cores=2, soc="Ascend910B1")
    write_simulator(run, root, {add.SOURCE_PATH: add.SOURCE})


SAMPLES: dict[str, Callable[[Path], None]] = {
    "add-single-buffer": partial(_add, buffers=1),
    "add-double-buffer": partial(_add, buffers=2),
    "matmul-load-bound": _matmul,
    "uneven-cores/OPPROF_20260105093000_SYNTHETICUNEVENS": _uneven,
    "simulator-add/OPPROF_20260105094500_SYNTHETICSIMULAT": _simulator,
}
"""By the path of the capture's root."""


def write_samples(folder: Path) -> None:
    for root, write in SAMPLES.items():
        write(folder / root)
        (folder / root / "SYNTHETIC").write_bytes(NOTICE.encode())
