"""`python -m sample_data.stand_in FOLDER` writes a small project to try `sweep` on, with no NPU.

Its profiler runs the add kernel of the pipe model, so every time that it gives is synthetic.
"""

import re
import shlex
import subprocess
import sys
import time
import uuid
from pathlib import Path

import click

from npu_tui.model.chips import parse_soc
from sample_data import add
from sample_data.board import write_msopprof
from sample_data.pipeline import Machine
from sample_data.runs import Core, Run, Seat
from sample_data.samples import NOTICE

SOC = "Ascend910B3"
BLOCKS = 40
ELEMENTS_PER_BLOCK = 196_608
_UB_BYTES = 192 * 1024
_HEADER = """// The tiling of a synthetic add kernel: 40 blocks add 196608 fp16 elements each.
constexpr int TILE = 2048;  // tunable
constexpr int BUFFERS = 1;  // tunable
"""
_SMI = """cat <<END
| NPU   Name   | Health        | Power(W)  |
| Chip         | Bus-Id        | AICore(%) |
| 0     910B3  | OK            | 88.2      |
| 0            | 0000:C1:00.0  | 0         |
END"""
_HELP = "--output --aic-metrics --kernel-name --launch-count --warm-up"
_SCRIPTS = {
    "build": 'exec {run} build "$@"',
    "check": "./add_kernel | {run} check",
    "bin/msprof": 'case "$*" in *--help) echo ' + _HELP + '; exit;; esac\nexec {run} profile "$@"',
    "bin/npu-smi": _SMI,
}


def _build(words: list[str]) -> None:
    """Each buffer holds a tile of both inputs, and two more tiles are in float."""
    constants = dict(re.findall(r"(\w+) = ([0-9]+);", Path("tiling.h").read_text(encoding="utf-8")))
    tile, buffers = int(constants["TILE"]), int(constants["BUFFERS"])
    if (needed := tile * (4 * buffers + 8)) > _UB_BYTES:
        sys.exit(f"error: ub overflow, requires {8 * needed} bits while {8 * _UB_BYTES} bits available")
    _write_script(Path("add_kernel"), f"echo {tile} {buffers}")


def _check(words: list[str]) -> None:
    """The kernel forgets its tail, as real ones do. That makes it faster, and wrong."""
    tile, _ = map(int, sys.stdin.read().split())
    if tail := ELEMENTS_PER_BLOCK % tile:
        sys.exit(f"error: the last {tail} elements of each block were not written")


def _profile(words: list[str]) -> None:
    flags = dict(word.split("=", 1) for word in words if word.startswith("--") and "=" in word)
    application = [word for word in words[1:] if not word.startswith("--")]
    tile, buffers = map(int, subprocess.check_output(application).split())
    machine, cores = Machine(uuid.uuid4().int % 2**31, None), []
    for block in range(BLOCKS):
        seat = Seat(block, "vector0", block // 2, f"veccore{block % 2}")
        program = add.program(buffers, ELEMENTS_PER_BLOCK // tile, tile)
        cores.append(Core(seat, tuple(machine.execute(seat.name, program))))
    root = Path(flags["--output"], f"OPPROF_{time.strftime('%Y%m%d%H%M%S')}_SYNTHETICSTANDIN")
    write_msopprof(Run("vector", parse_soc(SOC), tuple(cores)), root, "add_custom")
    tensor = f"{BLOCKS}x{ELEMENTS_PER_BLOCK}:fp16"
    (root / "SYNTHETIC").write_text(f"{NOTICE}tensors: {tensor},{tensor}->{tensor}\n", encoding="utf-8")
    click.echo(NOTICE, nl=False)


def act(role: str, *words: str) -> None:
    """What the project's scripts call."""
    {"build": _build, "check": _check, "profile": _profile}[role](list(words))


def _write_script(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\n{text}\n", encoding="utf-8")
    path.chmod(0o755)


def write_project(folder: Path) -> None:
    code = "import sys; sys.path[0] = sys.argv[1]; from sample_data.stand_in import act; act(*sys.argv[2:])"
    run = shlex.join((sys.executable, "-c", code, str(Path(__file__).resolve().parent.parent)))
    for name, text in _SCRIPTS.items():
        _write_script(folder / name, text.replace("{run}", run))
    (folder / "tiling.h").write_text(_HEADER, encoding="utf-8")


@click.command()
@click.argument("folder", type=click.Path(file_okay=False, path_type=Path))
def command(folder: Path) -> None:
    """Write a synthetic project for `npu-tui sweep` into FOLDER, which must be new or empty."""
    if folder.exists() and any(folder.iterdir()):
        raise click.ClickException(f"{folder} is not empty")
    write_project(folder)
    click.echo(f"Wrote a synthetic project to {folder}. docs/sweep.md walks through it.")


if __name__ == "__main__":
    command()
