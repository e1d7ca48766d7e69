"""cann-profiler-producer.json: a wrapper's note of the profiler's version, with hashes of the files."""

import hashlib
import re
from pathlib import Path

from msgspec import Struct

from npu_tui.model.errors import InputError
from npu_tui.model.files import DataFile
from npu_tui.model.language import tr
from npu_tui.readers.streams import decode_json, read_all
from npu_tui.readers.tables.counter_columns import SECTIONS
from npu_tui.readers.warning_log import WarningLog

_COVERED = (
    "OpBasicInfo.csv",
    *(f"{name}.csv" for name in SECTIONS),
    "visualize_data.bin",
    "trace.json",
    "PipeTrace.json",
)
_LARGEST_NOTE = 1 << 20
_LARGEST_HASHED = 128 << 20
"""The wrapper writes no note for a larger file."""


class _Entry(Struct):
    bytes: int
    sha256: str


class _Note(Struct):
    schema: str
    tool: str
    version: str
    files: dict[str, _Entry]


def read_producer(file: DataFile, log: WarningLog) -> dict[str, str]:
    """The version, if the files are those that it was noted for. Only known names are ever opened."""
    note = decode_json(read_all(file, _LARGEST_NOTE), _Note, file.path)
    if (note.schema, note.tool) != ("cann-profiler-producer/1", "msopprof"):
        raise InputError(file.path, tr("its schema or tool is not known"))
    if not re.fullmatch(r"[0-9]+\.[0-9]+\.[0-9]+", note.version):
        raise InputError(file.path, tr("its version is not three numbers"))
    folder = Path(file.disk).parent
    present = {name for name in _COVERED if (folder / name).is_file()}
    changed = sorted(
        (present ^ set(note.files))
        | {name for name in present & set(note.files) if not _matches(folder / name, note.files[name])}
    )
    if changed:
        names = ", ".join(changed[:4])[:200]
        message = tr(
            "The files do not match the hashes in {file} ({names}), so its version is not shown.",
            file=file.name,
            names=names,
        )
        log.warn("producer_mismatch", message, len(changed))
        return {}
    return {"profiler_version": f"{note.tool} {note.version}"}


def _matches(path: Path, entry: _Entry) -> bool:
    try:
        is_sized = path.stat().st_size == entry.bytes <= _LARGEST_HASHED
        return is_sized and hashlib.sha256(path.read_bytes()).hexdigest() == entry.sha256.lower()
    except OSError:
        return False
