"""Which captures of one side are repeats of one build, and which are earlier attempts."""

import re
from collections.abc import Hashable, Sequence

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from npu_tui.analysis.compare.drift import known_drift
from npu_tui.analysis.compare.pairing import Contender, grouped
from npu_tui.model.capture import Capture
from npu_tui.model.text import natural_key

_ATTEMPTS_DIFFER = 0.1
"""Captures in one folder whose times are further apart than this, and than the drift, are of other code."""


class Pooled(Struct, frozen=True, eq=False):
    contenders: tuple[Contender, ...]
    """Each is the repeat of median time, with the others in `others`."""
    passed_over: tuple[tuple[Contender, Capture], ...]
    """Earlier attempts, each with the capture that replaces it."""
    presumed: int
    """How many captures are taken as repeats only because they lie in one folder and agree."""


def pool_repeats(subjects: Sequence[Contender]) -> Pooled:
    """An output folder gathers a capture per start of the profiler, whether the code changed or not."""
    held = grouped(subjects, lambda subject: subject.capture)
    outlines = {capture: _outline(each) for capture, each in held.items()}
    # A scheduler may give each repeat another device.
    devices = grouped(subjects, lambda subject: subject.repeat).values()
    roaming = len(devices) > 1 and all(len({subject.device for subject in each}) == 1 for each in devices)

    def kernel(subject: Contender) -> Hashable:
        return subject.case, subject.identity, None if roaming else subject.device

    kept, passed_over, presumed = [], [], set()
    for group in grouped(subjects, lambda subject: (kernel(subject), subject.repeat)).values():
        captures = sorted({subject.capture for subject in group}, key=_stamp_order)
        alike = [captures.pop()]
        while captures and outlines[captures[-1]].agrees_with(outlines[alike[0]]):
            alike.append(captures.pop())
        kept += [subject for subject in group if subject.capture in alike]
        passed_over += [(subject, alike[0]) for subject in group if subject.capture not in alike]
        presumed |= set(alike) if len(alike) > 1 else set()
    pools = grouped(kept, lambda subject: (kernel(subject), subject.variant[:-1])).values()
    return Pooled(
        tuple(each for pool in pools for each in _as_repeats(pool)), tuple(passed_over), len(presumed)
    )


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


def _outline(subjects: Sequence[Contender]) -> _Outline:
    return _Outline(
        frozenset((each.identity, each.variant, each.launches) for each in subjects),
        sum(_median_us(each) * each.launches for each in subjects),
        sum(each.launches for each in subjects),
        min(each.launches for each in subjects),
    )


def _median_us(subject: Contender) -> float:
    return float(np.median(durations)) if len(durations := subject.durations_us) else 0


def _as_repeats(pool: list[Contender]) -> list[Contender]:
    """Kernels that one capture keeps apart stay apart."""
    if len(pool) == 1 or len({subject.capture for subject in pool}) < len(pool):
        return pool
    typical = sorted(pool, key=_median_us)[len(pool) // 2]
    return [replace(typical, others=tuple(subject for subject in pool if subject is not typical))]


def _stamp_order(capture: Capture) -> tuple[list[str], tuple[str | int, ...]]:
    return re.findall(r"\d{14,}", capture.path)[-1:], natural_key(capture.path)
