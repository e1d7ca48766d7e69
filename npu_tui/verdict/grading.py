"""Keeps the severities of a kernel's findings in step with their order."""

from collections.abc import Mapping

from npu_tui.verdict.hits import Hit
from npu_tui.verdict.result import SEVERITIES, Severity


def graded(ranked: Mapping[Hit, Severity]) -> dict[Hit, Severity]:
    """The most severe first. The worst severity among them does not change.

    A cause that was ranked above another matters at least as much, so it takes that one's severity.
    What may not be raised, such as a guess, goes down the list instead.
    """
    levels: dict[Hit, int] = {}
    below = 0
    for hit in reversed(list(ranked)):
        levels[hit] = own = SEVERITIES.index(ranked[hit])
        if hit.explains and hit.is_fault and not (hit.is_guess or hit.at_limit):
            levels[hit] = below = max(own, below)
    in_order = sorted(ranked, key=lambda hit: -levels[hit])
    return {hit: SEVERITIES[levels[hit]] for hit in in_order}
