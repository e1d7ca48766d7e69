"""Finds and reads the captures at a path on disk."""

import os

from npu_tui.analysis.floor.cold import with_cold_weights
from npu_tui.model.capture import Capture
from npu_tui.model.chips import parse_soc
from npu_tui.model.progress import UNWATCHED, Monitor
from npu_tui.readers.archives.names import on_disk
from npu_tui.readers.context import ReadContext
from npu_tui.readers.discovery.captures import Discovery, discover
from npu_tui.readers.opening import read_path

__all__ = ["find_captures", "on_disk", "read_captures"]


def find_captures(path: str | os.PathLike[str], *, monitor: Monitor = UNWATCHED) -> Discovery:
    """The captures at or below `path`, without reading their data."""
    return discover(path, monitor)


def read_captures(
    path: str | os.PathLike[str],
    *,
    soc: str | None = None,
    use_cache: bool = True,
    monitor: Monitor = UNWATCHED,
) -> tuple[Capture, ...]:
    """One that cannot be read becomes a warning on the others. Raises `InputError` if there are no others."""
    context = ReadContext(monitor, parse_soc(soc) if soc else None, use_cache)
    return tuple(with_cold_weights(_interpreted(each)) for each in read_path(os.fspath(path), context))


def _interpreted(capture: Capture) -> Capture:
    """A profile of one kernel has neither a harness nor peers, and opens sooner without this code."""
    if not capture.is_application and len({kernel.name for kernel in capture.kernels}) < 2:
        return capture
    from npu_tui.analysis.application.fused_experts import with_fused_waiting
    from npu_tui.analysis.benchmark.roles import with_roles

    return with_roles(with_fused_waiting(capture))
