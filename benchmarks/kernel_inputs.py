"""Big kernel-level captures, from the sample model."""

import shutil
import tempfile
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path

from npu_tui.model.chips import parse_soc
from npu_tui.model.host import sample_paths, shipped_folder
from sample_data.board import write_msopprof
from sample_data.chrome import write_trace
from sample_data.pipeline import Machine
from sample_data.runs import simulate, stream
from sample_data.simulator import merged_records

CAPTURE, SOURCES = "capture", "src"
"""The folders of a source tree's input."""

_CORES = 8
_EVENTS_PER_TILE = 29
_COPIES_OF_THE_LOOP = 118
"""Of 17 instructions each, which makes 2,000 addresses."""
_ADDRESS = '"pc_addr":"0x'
_KERNELS = 10
_FILES_PER_FOLDER = 20
_DIFFERENT_LAUNCHES = 7


def write_unrolled(path: Path, events: int) -> None:
    """A merged simulator trace. The kernel's loop is unrolled, to have as many addresses as a real one."""
    chip = parse_soc("Ascend910B1")
    tiles = max(1, round(events / _EVENTS_PER_TILE / _CORES))
    records = merged_records(stream("add", chip, 1, [tiles] * _CORES, Machine()), int(chip.clock_mhz or 0))
    write_trace(path, _unrolled(records), schema_version=2)


def _unrolled(records: Iterable[str]) -> Iterator[str]:
    calls = Counter[str]()
    for record in records:
        before, key, rest = record.partition(_ADDRESS)
        address, quote, after = rest.partition('"')
        if key:
            calls[address] += 1
            address = f"{int(address, 16) + 0x1000 * (calls[address] % _COPIES_OF_THE_LOOP):x}"
        yield before + key + address + quote + after


def copy_sample(root: Path, count: int) -> None:
    """It is so small that nearly all its time is that of starting. Its kernel's source is left out."""
    shutil.copytree(sample_paths()[0], root, ignore=shutil.ignore_patterns("*.cpp"))


def write_source_tree(root: Path, files: int) -> None:
    """A launch of one kernel, and that many kernel files, of which one is its own."""
    (root / CAPTURE).mkdir(parents=True)
    for stem, text in _launch_files(0).items():
        (root / CAPTURE / f"{stem}.csv").write_text(text, encoding="ascii")
    source = (shipped_folder("sample_data") / "add_custom.cpp").read_text(encoding="utf-8")
    for number in range(files):
        name = "add_custom" if number == files - 1 else f"op{number}_custom"
        path = root / SOURCES / f"ops{number // _FILES_PER_FOLDER}" / f"{name}.cpp"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(source.replace("add_custom", name), encoding="utf-8")


def write_launches(root: Path, launches: int) -> None:
    """`msprof op`'s folder for that many launches of ten kernels, each with eight CSVs of 40 blocks."""
    models = [_launch_files(seed) for seed in range(_DIFFERENT_LAUNCHES)]
    for launch in range(launches):
        number, kernel = divmod(launch, _KERNELS)
        folder = root / f"add_{kernel}" / str(number)
        folder.mkdir(parents=True, exist_ok=True)
        for stem, text in models[launch % len(models)].items():
            path = folder / f"{stem}_20260105{launch:09}.csv"
            path.write_text(text.replace("add_custom", f"add_{kernel}"), encoding="ascii")


def write_runs(root: Path, runs: int) -> None:
    """That many variants of one kernel, each with one launch."""
    for run in range(runs):
        (folder := root / f"variant{run}").mkdir(parents=True)
        for stem, text in _launch_files(run).items():
            (folder / f"{stem}.csv").write_text(text, encoding="ascii")


def _launch_files(seed: int) -> dict[str, str]:
    run = simulate("add", buffers=2, iterations=8, cores=40, seed=seed, soc="Ascend910B3")
    with tempfile.TemporaryDirectory() as folder:
        write_msopprof(run, Path(folder), "add_custom")
        return {path.stem: path.read_text("ascii") for path in Path(folder).glob("*.csv")}
