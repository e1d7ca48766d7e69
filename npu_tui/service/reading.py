"""Finds and reads the captures at a path on disk."""

import os

from npu_tui.model.capture import Capture
from npu_tui.model.chips import parse_soc
from npu_tui.model.errors import InputError
from npu_tui.model.progress import CancelToken, Monitor, Progress
from npu_tui.readers.context import ReadContext
from npu_tui.readers.discovery.captures import Discovery, discover
from npu_tui.readers.discovery.sniffing import why_foreign
from npu_tui.readers.formats import LOOKED_FOR, read_capture
from npu_tui.readers.warning_log import WarningLog


def find_captures(
    path: str | os.PathLike[str], *, progress: Progress | None = None, cancel: CancelToken | None = None
) -> Discovery:
    """The captures at or below `path`, without reading their data."""
    return discover(path, Monitor(progress, cancel))


def read_captures(
    path: str | os.PathLike[str],
    *,
    soc: str | None = None,
    use_cache: bool = True,
    progress: Progress | None = None,
    cancel: CancelToken | None = None,
) -> tuple[Capture, ...]:
    """One that cannot be read becomes a warning on the others. Raises `InputError` if there are no others."""
    context = ReadContext(Monitor(progress, cancel), parse_soc(soc) if soc else None, use_cache)
    discovery, log = discover(path, context.monitor), WarningLog()
    captures = [
        capture for found in discovery.found if (capture := log.attempt(read_capture, found, context))
    ]
    if not captures:
        if log.errors:
            raise log.errors[0]
        unsearched = "".join(f" {warning.message}" for warning in discovery.warnings)
        raise InputError(path, f"{why_foreign(path)}; looked for {LOOKED_FOR}.{unsearched}")
    captures[0].warnings += discovery.warnings + log.warnings
    return tuple(captures)
