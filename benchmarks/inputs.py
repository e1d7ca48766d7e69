"""The big files, made on first use and kept."""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import click

from sample_data.big import write_compact, write_op_summary, write_rich
from sample_data.samples import NOTICE

SIZES = {"10k": 10**4, "100k": 10**5, "1M": 10**6, "10M": 10**7}

_SHAPES: dict[str, tuple[str, Callable[[Path, int], None]]] = {
    "rich": ("trace.json", write_rich),
    "compact": ("PipeTrace.json", write_compact),
    "op_summary": ("op_summary_20260105100000.csv", write_op_summary),
}


class Input(NamedTuple):
    shape: str
    size: str

    def __str__(self) -> str:
        return f"{self.size} {self.shape}"

    def prepare(self, folder: Path) -> Path:
        """The file's path. It is whole, and has just been read, so that no run waits for the disk."""
        name, write = _SHAPES[self.shape]
        path = folder / f"{self.shape}-{self.size}" / name
        if not path.exists():
            click.echo(f"Writing {path}", err=True)
            partial = path.with_name("partial")
            write(partial, SIZES[self.size])
            path.with_name("SYNTHETIC").write_text(NOTICE, encoding="utf-8")
            partial.replace(path)
        with path.open("rb") as file:
            while file.read(1 << 20):
                pass
        return path
