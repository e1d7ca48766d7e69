"""The table of kernels, for the explorer and the reports. The launches of one kernel fold into one row."""

import os
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from functools import cache

from rich.cells import cell_len

from npu_tui.analysis.floor.least_time import Floor, kernel_floor
from npu_tui.analysis.launch_groups import LaunchGroup
from npu_tui.analysis.launch_lengths import stalled_launches, stalls_of
from npu_tui.analysis.occupancy import SideLoad, counter_loads
from npu_tui.model.application import ROLE_WORDS
from npu_tui.model.capture import Capture, Kernel
from npu_tui.model.language import marked, tr
from npu_tui.model.text import printable
from npu_tui.model.units import UNKNOWN, percent
from npu_tui.render.application.breakdown import (
    Breakdown,
    Heading,
    TimeUnit,
    count_heading,
    fine_percent,
    share_heading,
)
from npu_tui.render.application.words import short_shapes
from npu_tui.render.document.blocks import Span, Words, plain
from npu_tui.render.floor.gauge import floor_meter
from npu_tui.render.kernel.figures import shown_loads, spread_pct

_FLAGS = {
    "collection_failed": (marked("failed"), "critical"),
    "near_empty": (marked("near-empty"), "moderate"),
    "counters_implausible": (marked("corrupt"), "moderate"),
}
_KINDS = {"communication": marked("collective"), "aicpu": marked("AI CPU")}
_NAME_WIDTHS = (16, 28, 66)
"""The least, the most in a narrow terminal, and the most in a wide one."""
_SAMPLED = 200


def _busiest_pipe(kernel: Kernel, loads: Sequence[SideLoad]) -> tuple[str, float] | None:
    if kernel.counters and kernel.counters.distrust:
        return None
    shares = [each for load in shown_loads(loads) if not load.idle for each in load.busy_pct.items()]
    return max(shares, key=lambda each: each[1], default=None)


def _share_pct(group: LaunchGroup, capture_us: float) -> float | None:
    """Of the time of all its capture's kernels."""
    return 100 * group.total_us / capture_us if capture_us and group.total_us else None


def _spread_words(group: LaunchGroup) -> Words:
    """Quartiles pass over a launch that stalls, however long it takes."""
    durations_us, stalls = group.typical.steady_us, stalls_of(group.typical)
    if group.is_folded:
        durations_us = group.durations_us
        stalls = stalled_launches(durations_us)
    if len(stalls):
        return Span(tr("stalls"), "critical", bold=True)
    return percent(spread_pct(durations_us))


def floor_of(group: LaunchGroup) -> Floor | None:
    floor = kernel_floor(group.typical, group.median_us)
    return floor if isinstance(floor, Floor) else None


def _name_heading(groups: Sequence[LaunchGroup]) -> Heading[LaunchGroup]:
    """The header says so where all are synthetic."""
    is_mixed = len({bool(group.capture.synthetic) for group in groups}) > 1

    def name(group: LaunchGroup) -> Words:
        if is_mixed and group.capture.synthetic:
            return (group.short_label, Span(" " + tr("(synthetic)"), "moderate"))
        return group.short_label

    least, usual, most = _NAME_WIDTHS
    longest = max((cell_len(plain(name(group))) for group in groups[:_SAMPLED]), default=0)
    width = min(max(longest, least), usual)
    return Heading(
        tr("kernel"),
        width,
        name,
        help=tr("one operator with one set of shapes; Enter opens it"),
        grow=max(min(longest + 4, most) - width, 0),
        search=lambda group: f"{group.label} {group.members[0].operator or ''}",
    )


def _capture_heading(captures: Collection[Capture]) -> Heading[LaunchGroup]:
    """The words that all names start with are left out, so that what tells them apart is in sight."""
    common = os.path.commonprefix([capture.title for capture in captures])  # noqa: RUF071 (names, not paths)
    skipped = max(map(common.rfind, "_/-")) + 1
    mark = "…" if skipped else ""
    return Heading(
        tr("capture"),
        17,
        lambda group: mark + printable(group.capture.title[skipped:]),
        grow=14,
        search=lambda group: group.capture.title,
    )


def _role_heading() -> Heading[LaunchGroup]:
    def cell(group: LaunchGroup) -> Words:
        kernel = group.typical
        if kernel.role is None:
            return ""
        return Span(tr(ROLE_WORDS[kernel.role]), "accent" if kernel.is_tested else "muted")

    return Heading(tr("role"), 11, cell, help=tr("what it does in the test; the harness's are set aside"))


def _has_pipes(kernel: Kernel) -> bool:
    return bool(kernel.counters or kernel.trace or any(each.code in _FLAGS for each in kernel.warnings))


def _busiest_heading() -> Heading[LaunchGroup]:
    @cache
    def busiest(group: LaunchGroup) -> tuple[str, float] | None:
        return _busiest_pipe(group.typical, counter_loads(group.typical))

    def cell(group: LaunchGroup) -> Words:
        kernel = group.typical
        if flag := next((_FLAGS[each.code] for each in kernel.warnings if each.code in _FLAGS), None):
            return Span(tr(flag[0]), flag[1], bold=True)
        if pipe := busiest(group):
            return (Span(f"{pipe[0]:<6}", pipe[0]), f" {percent(pipe[1]):>5}")
        return Span(
            tr("see the pane") if kernel.trace else tr(_KINDS.get(kernel.kind or "", UNKNOWN)), "muted"
        )

    def share(group: LaunchGroup) -> float | None:
        return pipe[1] if (pipe := busiest(group)) else None

    return Heading(
        tr("busiest"), 12, cell, share, tr("its busiest pipe, by the counters"), costly=True, optional=True
    )


def _floor_heading() -> Heading[LaunchGroup]:
    floor = cache(floor_of)
    return Heading(
        tr("of floor"),
        10,
        lambda group: floor_meter(floor(group)),
        lambda group: each.reached_pct if (each := floor(group)) else None,
        tr("the least time that the chip allows, as a share of the median; near 100% little is left"),
        grow=6,
        costly=True,
    )


def kernel_breakdown(
    groups: Sequence[LaunchGroup], verdict: Callable[[LaunchGroup], str] | None = None
) -> Breakdown[LaunchGroup]:
    """A column that would say nothing is left out. With a `verdict`, that stands in place of the shapes."""
    captures = {group.capture for group in groups}
    capture_us = {capture: sum(capture.totals_us) for capture in captures}
    repeats = any(group.launches > 1 or group.capture.is_application for group in groups)
    is_summed = all(group.members[0].summed_us is not None for group in groups)
    typical = tr("mean") if is_summed and groups else tr("median")
    has_shapes = any(group.members[0].tensors for group in groups)
    share: Heading[LaunchGroup] = share_heading(
        tr("share"),
        lambda group: _share_pct(group, capture_us[group.capture]),
        tr("of the sum of all tasks' durations in its capture"),
    )
    shapes: Heading[LaunchGroup] = Heading(
        tr("shapes"),
        34,
        lambda group: short_shapes(group.members[0]),
        help=tr("inputs -> outputs; (2) means two equal tensors"),
        grow=30,
    )
    lists_shapes = has_shapes and verdict is None
    is_one_capture = len(captures) <= 1
    headings: list[tuple[Heading[LaunchGroup], bool]] = [
        (_name_heading(groups), True),
        (_role_heading(), any(group.typical.is_set_aside for group in groups[:_SAMPLED])),
        (_capture_heading(captures), not is_one_capture),
        (Heading(tr("verdict"), 30, verdict or str), verdict is not None),
        (
            TimeUnit(group.median_us for group in groups).heading(
                typical, lambda group: group.median_us, tr("of its launches' durations")
            ),
            True,
        ),
        (_floor_heading(), has_shapes and any(map(floor_of, groups[:_SAMPLED]))),
        (_busiest_heading(), any(_has_pipes(group.typical) for group in groups[:_SAMPLED])),
        # Between captures, shapes say more than a share of each one's own time.
        (shapes, lists_shapes and not is_one_capture),
        (replace(share, width=7, grow=14), len(groups) > len(captures)),
        (count_heading(tr("launches"), lambda group: group.launches, tr("how often it ran")), repeats),
        (shapes, lists_shapes and is_one_capture),
        (
            Heading(
                tr("spread"),
                6,
                _spread_words,
                lambda group: spread_pct(group.durations_us),
                tr("the interquartile range, as a share of the median"),
                costly=True,
                optional=True,
            ),
            repeats,
        ),
    ]
    whole_us = sum(capture_us.values())
    return Breakdown(
        groups,
        [heading for heading, is_shown in headings if is_shown],
        parts=LaunchGroup.unfolded if any(group.is_folded for group in groups) else None,
        time_us=lambda group: group.total_us,
        of_whole=lambda time_us: tr(
            "{share} of all tasks", share=fine_percent(100 * time_us / (whole_us or 1))
        ),
    )
