"""Which source a kernel's edits were placed in."""

import os
from collections.abc import Sequence
from typing import TypedDict

from npu_tui.model.language import in_sequence, tr
from npu_tui.model.text import first_few, printable
from npu_tui.service.assess.kernel import Assessment
from npu_tui.service.assess.kernel_source import KernelSource
from npu_tui.source.evidence import SourceStatus
from npu_tui.verdict.source_hints import place_name

_FILES_NAMED = 4


class SourceJson(TypedDict):
    status: SourceStatus
    message: str | None
    as_built: bool
    files: list[str]


def source_json(source: KernelSource | None) -> SourceJson | None:
    if source is None:
        return None
    return {
        "status": source.reading.status,
        "message": source.reading.message,
        "as_built": source.as_built,
        "files": list(map(printable, source.reading.files)),
    }


def source_words(judged: Assessment, remedy: str) -> str:
    """`remedy` says how to name the source. Empty where nobody would expect one."""
    source, verdict = judged.source, judged.verdict
    if source is None:
        is_missed = verdict.edits and not verdict.is_librarys and verdict.outcome != "NEAR_LIMIT"
        return in_sequence((tr("No source was read."), remedy)) if is_missed else ""
    if not source.is_read:
        return source.reading.message or ""
    files = _names(source.reading.files)
    if source.as_built:
        said = [tr("Read, not measured: {files}, as built.", files=files)]
    else:
        said = [tr("Read, not measured: {files}, as on disk now.", files=files)]
    if variant := source.reading.variant:
        macros = [f"{source.mask(place.text)} ({place_name(place)})" for place in variant]
        said.append(tr("It assumes {macros}.", macros=first_few(macros, 2)))
    return printable(in_sequence((*said, source.reading.message)))


def _names(paths: Sequence[str]) -> str:
    """The kernel's own file has its folder, which tells it from copies."""
    own = "/".join(paths[0].split("/")[-2:])
    return first_few([own, *map(os.path.basename, paths[1:])], _FILES_NAMED)
