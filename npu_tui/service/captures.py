"""Finding and opening captures."""

import os
import re
from collections.abc import Sequence
from difflib import get_close_matches

from npu_tui.model.capture import Capture, Kernel
from npu_tui.model.chips import parse_soc
from npu_tui.model.errors import InputError, UsageError
from npu_tui.model.progress import CancelToken, Monitor, Progress
from npu_tui.readers.context import ReadContext
from npu_tui.readers.discovery import Discovery, discover
from npu_tui.readers.formats import LOOKED_FOR, read_capture
from npu_tui.readers.isolation import Log
from npu_tui.readers.sniffing import why_foreign

__all__ = ["Discovery", "find_captures", "open_captures", "select_kernels"]


def find_captures(
    path: str | os.PathLike[str], *, progress: Progress | None = None, cancel: CancelToken | None = None
) -> Discovery:
    """The captures at or below `path`, without reading their data."""
    return discover(path, Monitor(progress, cancel))


def open_captures(
    path: str | os.PathLike[str],
    *,
    soc: str | None = None,
    use_cache: bool = True,
    progress: Progress | None = None,
    cancel: CancelToken | None = None,
) -> tuple[Capture, ...]:
    """Every capture at `path`: a file, a folder at any level of a capture, or a saved run's id or label.

    One that cannot be read becomes a warning on the others. Raises `InputError` if there are no others.
    """
    context = ReadContext(Monitor(progress, cancel), parse_soc(soc) if soc else None, use_cache)
    if not os.path.lexists(path):
        from npu_tui.service import runs

        run = runs.find_run(os.fspath(path))
        if run is None:
            raise InputError(path, "no such file or folder, and no saved run has this id or label")
        return runs.open_run(run, soc=soc, use_cache=use_cache, progress=progress, cancel=cancel)

    discovery, log = discover(path, context.monitor), Log()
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


def select_kernels(captures: Sequence[Capture], wanted: str | None) -> list[tuple[Capture, Kernel]]:
    """The kernels called `NAME` or `NAME#N`, or all. A part of a name will do if only one name has it."""
    kernels = [(capture, kernel) for capture in captures for kernel in capture.kernels]
    if wanted is None:
        return kernels
    if chosen := [each for each in kernels if wanted in (each[1].name, each[1].label, f"{each[1].label}#0")]:
        return chosen
    names = list(dict.fromkeys(kernel.name for _, kernel in kernels))
    numbered = re.fullmatch(r"(.*)(#[0-9]+)", wanted)
    part, ordinal = numbered.groups() if numbered else (wanted, "")
    containing = [name for name in names if part and part.lower() in name.lower()]
    if part in names:
        last = max(kernel.ordinal or 0 for _, kernel in kernels if kernel.name == part)
        raise UsageError(f"no kernel {wanted!r}: those of that name are numbered #0 to #{last}")
    if len(containing) == 1:
        return select_kernels(captures, containing[0] + ordinal)
    offered = containing or get_close_matches(wanted, names) or names
    listed = ", ".join(offered[:5]) + (", ..." if len(offered) > 5 else "")
    problem = "matches several kernels" if containing else "is no kernel of this capture; it has"
    raise UsageError(f"{wanted!r} {problem}: {listed or 'none'}")
