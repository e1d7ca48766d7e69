"""Which captures of one run are repeats of one build, and which are earlier attempts."""

import re
from collections.abc import Hashable, Sequence

from msgspec import Struct
from msgspec.structs import replace

from npu_tui.analysis.compare.drift import known_drift
from npu_tui.analysis.compare.measured import MeasuredKernel, MeasuredRun, Recording
from npu_tui.analysis.compare.pairing import grouped
from npu_tui.analysis.compare.timing import joined
from npu_tui.model.text import natural_key

_ATTEMPTS_DIFFER = 0.1
"""Captures in one folder whose times are further apart than this, and than the drift, are of other code."""


def pool_repeats(kernels: Sequence[MeasuredKernel]) -> MeasuredRun:
    """An output folder gathers a capture per start of the profiler, whether the code changed or not."""
    by_capture = grouped(kernels, lambda each: each.recording)
    if len(by_capture) == 1:
        return MeasuredRun(kernels=tuple(kernels))
    outlines = {recording: _outline(held) for recording, held in by_capture.items()}
    # A scheduler may give each repeat another device.
    repeats = grouped(kernels, lambda each: each.recording.repeat).values()
    roaming = len(repeats) > 1 and all(len({each.device for each in repeat}) == 1 for repeat in repeats)

    def sameness(kernel: MeasuredKernel) -> Hashable:
        return kernel.case, kernel.identity, None if roaming else kernel.device

    kept, earlier = [], []
    presumed: set[Recording] = set()
    for group in grouped(kernels, lambda each: (sameness(each), each.recording.repeat)).values():
        captures = sorted({each.recording for each in group}, key=_stamp_order)
        alike = [captures.pop()]
        while captures and outlines[captures[-1]].agrees_with(outlines[alike[0]]):
            alike.append(captures.pop())
        kept += [each for each in group if each.recording in alike]
        earlier += [(each, alike[0]) for each in group if each.recording not in alike]
        if len(alike) > 1:
            presumed.update(alike)
    pooled = []
    for pool in grouped(kept, lambda each: (sameness(each), each.variant[:-1])).values():
        pooled += _as_repeats(pool)
    return MeasuredRun(kernels=tuple(pooled), earlier_attempts=tuple(earlier), presumed_repeats=len(presumed))


class _Outline(Struct, frozen=True):
    launches: frozenset[Hashable]
    typical_us: float
    """The sum of the kernels' medians, each times its launches."""
    count: int
    fewest: int

    def agrees_with(self, other: "_Outline") -> bool:
        shorter, longer = sorted((self.typical_us, other.typical_us))
        if self.launches != other.launches or not shorter:
            return False
        return longer / shorter - 1 <= max(_ATTEMPTS_DIFFER, known_drift(shorter / self.count, self.fewest))


def _outline(kernels: Sequence[MeasuredKernel]) -> _Outline:
    return _Outline(
        frozenset((each.identity, each.variant, each.launches) for each in kernels),
        sum(each.median_us * each.launches for each in kernels),
        sum(each.launches for each in kernels),
        min(each.launches for each in kernels),
    )


def _as_repeats(pool: list[MeasuredKernel]) -> list[MeasuredKernel]:
    """Kernels that one capture keeps apart stay apart."""
    if len(pool) == 1 or len({each.recording for each in pool}) < len(pool):
        return pool
    timed = [each for each in pool if each.timings] or pool
    typical = sorted(timed, key=lambda each: each.median_us)[(len(timed) - 1) // 2]
    others = tuple(each for each in pool if each is not typical)
    return [replace(typical, others=others, timings=joined([each.timings for each in pool], typical.timings))]


def _stamp_order(recording: Recording) -> tuple[list[str], tuple[str | int, ...]]:
    return re.findall(r"\d{14,}", recording.path)[-1:], natural_key(recording.path)
