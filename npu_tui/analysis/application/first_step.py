"""A first step that is unlike the others, as after loading or compiling, must not speak for them."""

from collections.abc import Sequence

from npu_tui.analysis.application.step_groups import StepGroup

_LONG = 1.2
"""Times a typical step."""


def steps_after_odd_first(groups: Sequence[StepGroup]) -> list[int]:
    """Their numbers. Empty where the first step is like a typical one."""
    first = next((group.typical for group in groups if group.apart == "first"), None)
    if first is None:
        return []
    usual = groups[0].typical
    if first.tokens == usual.tokens and first.time_us <= _LONG * usual.time_us:
        return []
    later: list[int] = []
    for group in groups:
        later += [each.step for each in group.steps if each is not first]
    return sorted(later)
