"""The big files, made on first use and kept."""

import shutil
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

import click

from benchmarks import application_inputs, kernel_inputs
from benchmarks.database_input import write_database
from benchmarks.overlap_input import write_overlapped
from benchmarks.sweep import write_project
from sample_data.big import write_compact, write_op_summary, write_rich
from sample_data.samples import NOTICE

_OP_SUMMARY = "op_summary_20260105100000.csv"


class Shape(NamedTuple):
    name: str
    """Of its file or folder."""
    write: Callable[[Path, int], None]


SHAPES = {
    "rich": Shape("trace.json", write_rich),
    "compact": Shape("PipeTrace.json", write_compact),
    "overlapped": Shape("trace.json", write_overlapped),
    "unrolled": Shape("trace.json", kernel_inputs.write_unrolled),
    "launches": Shape("OPPROF_20260105100000_SYNTHETICLAUNCHS", kernel_inputs.write_launches),
    "runs": Shape("runs", kernel_inputs.write_runs),
    "sample": Shape("add-single-buffer", kernel_inputs.copy_sample),
    "sources": Shape("project", kernel_inputs.write_source_tree),
    "settings": Shape("project", write_project),
    "distinct-kernels": Shape(_OP_SUMMARY, partial(write_op_summary, kernels=50_000)),
    "op_summary": Shape(_OP_SUMMARY, partial(write_op_summary, kernels=500)),
    "many-kernels": Shape(_OP_SUMMARY, application_inputs.write_two_tables),
    "steps": Shape("synthetic_ascend_pt", application_inputs.write_steps),
    "ranks": Shape("job", application_inputs.write_ranks),
    "database": Shape("ascend_pytorch_profiler_0.db", write_database),
    # Their size is that of trace_view.json, in bytes.
    "torch": Shape("synthetic_ascend_pt", application_inputs.write_torch_profile),
    "zipped-torch": Shape("synthetic_ascend_pt.zip", application_inputs.write_zipped_profile),
}


class Input(NamedTuple):
    shape: str
    size: str
    """Such as `500`, `5k` or `1M`."""

    def __str__(self) -> str:
        return f"{self.size} {self.shape}"

    def write(self, folder: Path) -> Path:
        """Its path. One that is there is whole, and is kept."""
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
        return path

    def prepare(self, folder: Path) -> Path:
        """Its path. It has just been read, so that no run waits for the disk."""
        path = self.write(folder)
        for file in filter(Path.is_file, (path, *path.rglob("*"))):
            with file.open("rb") as stream:
                while stream.read(1 << 20):
                    pass
        return path
