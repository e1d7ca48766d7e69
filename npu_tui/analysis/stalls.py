"""Sampled stalls by the user's source line."""

from collections import Counter, defaultdict

from msgspec import Struct

from npu_tui.analysis.source import user_frame
from npu_tui.model.capture import Kernel


class StalledLine(Struct, frozen=True):
    place: str
    """`file:line`, or the instruction's address where its line is not known."""
    samples: float
    share_pct: float
    """Of all stalled samples."""
    reason: str
    """The most frequent one."""


def stalled_lines(kernel: Kernel) -> list[StalledLine]:
    """The most samples first."""
    by_place: dict[str, Counter[str]] = defaultdict(Counter)
    for site in kernel.stall_sites:
        by_place[user_frame(site.code) or site.address].update(site.samples)
    total = sum(reasons.total() for reasons in by_place.values())
    lines = [
        StalledLine(place, reasons.total(), 100 * reasons.total() / total, reasons.most_common(1)[0][0])
        for place, reasons in by_place.items()
    ]
    return sorted(lines, key=lambda line: -line.samples)
