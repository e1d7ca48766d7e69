"""Whether a run has data for the kernel that was asked for. The profilers exit 0 after failing."""

import re
from collections.abc import Sequence

import numpy as np

from npu_tui.collect.profilers.profiler import Data
from npu_tui.model.capture import Capture, Kernel
from npu_tui.model.errors import CollectionError
from npu_tui.model.language import in_english, marked, tr
from npu_tui.model.text import first_few
from npu_tui.model.warnings import CaptureWarning

# A name may follow a return type, a namespace, or the length that C++ mangling puts before it.
_NAME_START = r"(?:^|\s|::|^_Z\w*?\d)"
_NOT_WRITTEN: dict[Data, str] = {
    "counters": marked("The profiler was asked for counters, and wrote nothing readable."),
    "timeline": marked("The profiler was asked for a timeline, and wrote nothing readable."),
}


def matches(name: str, wanted: str) -> bool:
    """As msopprof's filter does: prefixes and `*` patterns, joined by `|`."""
    patterns = (".*".join(map(re.escape, re.split(r"\*+", part))) for part in wanted.split("|") if part)
    return re.search(f"{_NAME_START}(?:{'|'.join(patterns)})", name) is not None


def data_of(kernel: Kernel) -> set[Data]:
    sides = kernel.counters.sides if kernel.counters else ()
    columns = []
    for side in sides:
        columns += [*side.share.values(), *side.traffic.values(), *side.metrics.values()]
    has: dict[Data, bool] = {
        "counters": any(np.isfinite(values).any() for values in columns),
        "timeline": any(len(trace.events) for trace in kernel.traces),
    }
    return {data for data, present in has.items() if present}


def check_data(
    captures: Sequence[Capture], wanted: str | None, expected: set[Data], *, time_suffices: bool = False
) -> list[CaptureWarning]:
    """Warnings for what is missing; CollectionError, with a sentence, if nothing of use is there."""
    kernels = _wanted_kernels([kernel for capture in captures for kernel in capture.kernels], wanted)
    sound = [kernel for kernel in kernels if kernel.failure is None]
    if not sound:
        reason = str(kernels[0].failure).rstrip(".")
        raise CollectionError(tr("{kernel} has no data ({reason}).", kernel=kernels[0].name, reason=reason))
    present = {data for kernel in sound for data in data_of(kernel)}
    if not present:
        _check_timed(sound, set() if time_suffices else expected)
    with in_english():
        warnings = [
            CaptureWarning(f"no_{data}", tr(_NOT_WRITTEN[data])) for data in sorted(expected - present)
        ]
        if failed := len(kernels) - len(sound):
            message = tr(
                "The profiler has no data for {failed} of {count} kernels.", failed=failed, count=len(kernels)
            )
            warnings.append(CaptureWarning("kernels_failed", message, failed))
    return warnings


def _wanted_kernels(kernels: list[Kernel], wanted: str | None) -> list[Kernel]:
    if not kernels:
        raise CollectionError(tr("The output has no kernel."))
    if chosen := [one for one in kernels if not (wanted and one.named) or matches(one.name, wanted)]:
        return chosen
    names = first_few(list(dict.fromkeys(kernel.name for kernel in kernels)), 3)
    raise CollectionError(
        tr("The output has no kernel that matches {wanted}, only {names}.", wanted=wanted, names=names)
    )


def _check_timed(kernels: list[Kernel], expected: set[Data]) -> None:
    """A duration alone will do only where nothing more was asked for."""
    if "counters" in expected:
        raise CollectionError(tr("Every counter is missing or NA."))
    if expected:
        raise CollectionError(tr("There is no timeline."))
    if not any(kernel.duration_us for kernel in kernels):
        raise CollectionError(tr("The kernel has no duration."))
