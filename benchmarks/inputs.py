"""The big files, made on first use and kept."""

import shutil
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

import click

from benchmarks.application_inputs import write_torch_profile
from benchmarks.kernel_inputs import copy_sample, write_launches, write_unrolled
from benchmarks.overlap_input import write_overlapped
from sample_data.big import write_compact, write_op_summary, write_rich
from sample_data.samples import NOTICE

SIZES = {"10k": 10**4, "100k": 10**5, "1M": 10**6, "10M": 10**7}
_OP_SUMMARY = "op_summary_20260105100000.csv"
_JSON_PEERS = ("json.load", "pysimdjson", "Perfetto")


class Shape(NamedTuple):
    name: str
    """Of its file or folder."""
    write: Callable[[Path, int], None]
    baselines: tuple[str, ...] = ()
    """The programs that it is measured beside: keys of `loading.BASELINES`, or Perfetto."""
    sizes: tuple[str, ...] = ()
    """Those that its targets are stated for. Without any, the command line chooses."""


SHAPES = {
    "rich": Shape("trace.json", write_rich, _JSON_PEERS),
    "compact": Shape("PipeTrace.json", write_compact, _JSON_PEERS),
    "overlapped": Shape("trace.json", write_overlapped),
    "distinct-kernels": Shape(_OP_SUMMARY, partial(write_op_summary, kernels=50_000)),
    "op_summary": Shape(_OP_SUMMARY, partial(write_op_summary, kernels=500), ("polars",), ("500k",)),
    "many-kernels": Shape(_OP_SUMMARY, partial(write_op_summary, kernels=20_000), ("polars",), ("50k",)),
    # Its size is that of trace_view.json, in bytes.
    "torch": Shape("synthetic_ascend_pt", write_torch_profile, ("json.load",), ("150M", "1500M")),
    "unrolled": Shape("trace.json", write_unrolled, _JSON_PEERS, ("1M",)),
    "launches": Shape("OPPROF_20260105100000_SYNTHETICLAUNCHS", write_launches, ("csv",), ("500", "5k")),
    "sample": Shape("add-single-buffer", copy_sample, ("imports",), ("1",)),
}


class Input(NamedTuple):
    shape: str
    size: str
    """Such as `500`, `5k` or `1M`."""

    def __str__(self) -> str:
        return f"{self.size} {self.shape}"

    def prepare(self, folder: Path) -> Path:
        """Its path. It is whole, and has just been read, so that no run waits for the disk."""
        shape = SHAPES[self.shape]
        path = folder / f"{self.shape}-{self.size}" / shape.name
        if not path.exists():
            click.echo(f"Writing {path}", err=True)
            unfinished = path.with_name("partial")
            shutil.rmtree(unfinished, ignore_errors=True)
            shape.write(unfinished, int(self.size.replace("k", "000").replace("M", "000000")))
            marker = (unfinished if unfinished.is_dir() else path.parent) / "SYNTHETIC"
            if not marker.exists():
                marker.write_text(NOTICE, encoding="utf-8")
            unfinished.replace(path)
        for file in filter(Path.is_file, (path, *path.rglob("*"))):
            with file.open("rb") as stream:
                while stream.read(1 << 20):
                    pass
        return path
