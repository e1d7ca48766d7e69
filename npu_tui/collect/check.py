"""Whether a run has data for the kernel that was asked for. The profilers exit 0 after failing."""

import re
from collections.abc import Sequence

import numpy as np

from npu_tui.collect.profilers.profiler import Data
from npu_tui.model.capture import Capture, Kernel
from npu_tui.model.errors import CollectionError
from npu_tui.model.text import counted
from npu_tui.model.warnings import CaptureWarning

# A name may follow a return type, a namespace, or the length that C++ mangling puts before it.
_NAME_START = r"(?:^|\s|::|^_Z\w*?\d)"


def matches(name: str, wanted: str) -> bool:
    """As msopprof's filter does: prefixes and `*` patterns, joined by `|`."""
    patterns = (".*".join(map(re.escape, re.split(r"\*+", part))) for part in wanted.split("|") if part)
    return re.search(f"{_NAME_START}(?:{'|'.join(patterns)})", name) is not None


def data_of(kernel: Kernel) -> set[Data]:
    sides = kernel.counters.sides if kernel.counters else ()
    columns = (
        values
        for side in sides
        for group in (side.share, side.traffic, side.metrics)
        for values in group.values()
    )
    has: dict[Data, bool] = {
        "counters": any(np.isfinite(values).any() for values in columns),
        "timeline": any(len(trace.events) for trace in kernel.traces),
    }
    return {data for data, present in has.items() if present}


def check_data(captures: Sequence[Capture], wanted: str | None, expected: set[Data]) -> list[CaptureWarning]:
    """Warnings for what is missing; CollectionError, with a clause, if nothing of use is there."""
    everything = [kernel for capture in captures for kernel in capture.kernels]
    kernels = [one for one in everything if not (wanted and one.named) or matches(one.name, wanted)]
    if not kernels:
        names = list(dict.fromkeys(kernel.name for kernel in everything))
        others = f", only {', '.join(names[:3])}{', ...' * (len(names) > 3)}" if names else ""
        raise CollectionError(
            f"the output has no kernel{f' that matches {wanted}' if wanted else ''}{others}"
        )
    sound = [kernel for kernel in kernels if kernel.failure is None]
    if not sound:
        raise CollectionError(f"{kernels[0].name} has no data ({str(kernels[0].failure).rstrip('.')})")
    present = {data for kernel in sound for data in data_of(kernel)}
    timed = any(kernel.duration_us for kernel in sound)
    if not (present or (timed and not expected)):
        absent = "every counter is missing or NA" if "counters" in expected else "there is no timeline"
        raise CollectionError(absent if expected else "the kernel has no duration")
    warnings = [
        CaptureWarning(f"no_{data}", f"The profiler was asked for {words}, and wrote nothing readable.")
        for data, words in (("counters", "counters"), ("timeline", "a timeline"))
        if data in expected - present
    ]
    if failed := len(kernels) - len(sound):
        message = f"The profiler has no data for {failed} of {counted(len(kernels), 'kernel')}."
        warnings.append(CaptureWarning("kernels_failed", message, failed))
    return warnings
