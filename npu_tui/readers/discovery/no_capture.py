"""Why a path holds no capture, and what would give one."""

import json
import os
import shlex
from collections.abc import Callable
from contextlib import suppress
from itertools import chain, islice, product
from pathlib import Path

from npu_tui.model import limits
from npu_tui.model.errors import InputError
from npu_tui.model.files import DataFile
from npu_tui.model.language import tr
from npu_tui.model.text import printable
from npu_tui.readers.archives.names import on_disk
from npu_tui.readers.discovery import formats
from npu_tui.readers.discovery.sniffing import SNIFFED_HEADER_BYTES, WORKBOOK
from npu_tui.readers.discovery.unfinished import unfinished_words, unmerged_log
from npu_tui.readers.streams import foreign_kind, read_head

_EXPORT_MSPROF = "msprof --export=on --output={}"
_EXPORT_SIMULATOR = "msprof op simulator --soc-version=SOC --export={}"
_RAW_SIGNS = (
    ("core*.dump", _EXPORT_SIMULATOR),
    ("device_[0-9]*/data", _EXPORT_MSPROF),
    ("host/sample.json", _EXPORT_MSPROF),
    ("npusim.log", "npusim report -e {}"),
    ("cannsim.log", "cannsim report -e {}"),
)
"""What a folder of raw data holds, and the command that exports that folder."""
_RAW_FOLDERS = ("", "*/", "*/dump/")
_FILES_SUSPECTED = 500


def why_no_capture(path: str, shown: Callable[[str], str] = str) -> str:
    for (sign, export), folder in product(_RAW_SIGNS, _RAW_FOLDERS):
        if found := next(Path(path).glob(folder + sign), None):
            raw = str(found.parents[sign.count("/")])
            return not_exported(raw, shown(raw), export).reason
    problem = tr("not a profiler's file")
    if os.path.isdir(path):
        if suspect := _suspect_in(path):
            return suspect
        problem = tr("no capture in this folder")
    elif cause := _why_unreadable(path):
        return cause
    elif path.lower().endswith((".csv", ".tsv")):
        problem = tr(
            "not a profiler's file: no known header within the limit of its first {count} lines",
            count=limits.HEADER_LINES,
        )
    listed = "; ".join(tr(each.looked_for) for each in formats.FORMATS)
    return tr("{problem}; looked for {formats}.", problem=problem, formats=listed)


def _why_unreadable(path: str) -> str | None:
    """If the file's first bytes tell."""
    if log := unmerged_log(path):
        return unfinished_words(log)
    file = DataFile.on_disk(path)
    head = read_head(file)
    if head.startswith(b"SQLite"):
        from npu_tui.readers.tables.database import cut_short

        return cut_short(file, head) or foreign_kind(head)
    return foreign_kind(head)


def _suspect_in(folder: str) -> str | None:
    """The first file that may well be what the user means, and why it was passed over."""
    entries = chain.from_iterable(map(Path(folder).glob, ("*", "*/*")))
    for path in sorted(filter(os.path.isfile, islice(entries, _FILES_SUSPECTED))):
        name, cause = printable(str(path.relative_to(folder))), None
        if path.suffix == ".json" and path.stat().st_size > SNIFFED_HEADER_BYTES:
            cause = tr("if it is a trace whose events begin late, give its path")
        elif path.suffix == ".db" or WORKBOOK.search(path.name):
            with suppress(InputError):
                cause = _why_unreadable(str(path))
        if cause and not any(part.startswith(".") for part in name.split("/")):
            return tr("no capture in this folder. {file}: {cause}", file=name, cause=cause)
    return None


def not_exported(folder: str, shown: str, export: str = _EXPORT_MSPROF) -> InputError:
    """For a folder of raw data. It is shown under another path if it came out of an archive."""
    archive = on_disk(shown) if shown != folder else None
    target = os.path.relpath(shown, archive) if archive else shown
    command = export.format(shlex.quote(target))
    # torch_npu adds the framework's calls to what msprof exports.
    if os.path.dirname(target).endswith("_ascend_pt"):
        quoted = json.dumps(os.path.dirname(target), ensure_ascii=False)
        program = f"from torch_npu.profiler.profiler import analyse; analyse({quoted})"
        command = shlex.join(["python3", "-c", program])
    if archive:
        reason = tr(
            "raw data that was never exported. Unpack the archive on a host with CANN, and run: {command}",
            command=command,
        )
    elif export == _EXPORT_SIMULATOR:
        reason = tr(
            "raw data that was never exported. The export makes a new OPPROF_* folder in the current "
            "folder: open that one. On a host with CANN, run: {command}",
            command=command,
        )
    else:
        reason = tr("raw data that was never exported. On a host with CANN, run: {command}", command=command)
    return InputError(shown, reason)
