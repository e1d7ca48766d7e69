"""What a table of results keeps of one variant in one case, once its captures have been read."""

from collections.abc import Callable, Iterator, Sequence

from msgspec import Struct

from npu_tui.analysis.compare.calls import (
    counts_agree,
    counts_every_launch,
    likely_calls,
    recorded_steps,
    set_up_kernels,
)
from npu_tui.analysis.compare.decision import Sample
from npu_tui.analysis.compare.pairing import Contender, grouped
from npu_tui.analysis.compare.repeats import pool_repeats
from npu_tui.analysis.compare.timing import Times, times_of, why_untimed
from npu_tui.analysis.kernel import KernelStats
from npu_tui.model.language import marked, tr
from npu_tui.model.progress import Monitor
from npu_tui.model.text import first_few
from npu_tui.model.warnings import CaptureWarning
from npu_tui.service.assess.kernel import assess
from npu_tui.service.compare.opening import Opened, contenders_of
from npu_tui.service.compare.promises import Judged, judged
from npu_tui.workspace.record import SavedRun

_PIPES_SHOWN = 2
_FULL_CLOCK = 0.99


class Timed(Struct, frozen=True, eq=False, kw_only=True):
    """Without traces or counters, so that hundreds fit in memory. The verdict is the longest kernel's."""

    parts: tuple[Times, ...]
    """One for each kernel."""
    calls: int
    """As far as this run alone shows."""
    calls_guessed: bool
    """Every launch was recorded, and nothing marks where a call ends."""
    has_set_up: bool
    kernel: str
    shapes: str
    """Empty where they are unknown, or a call has several kernels."""
    throttled: bool
    """It ran below its rated clock."""
    chip: str | None
    synthetic: bool
    judged: Judged
    floor_pct: float | None
    busiest: tuple[tuple[str, float], ...]
    """Pipes and their busy shares, the busiest first."""
    runs: tuple[SavedRun, ...]


_DOUBTS: tuple[tuple[str, Callable[[Timed, Sample], bool], str], ...] = (
    (
        "calls_assumed",
        lambda timed, sample: sample.times.launches < timed.calls,
        marked(
            "{variants} launched more kernels than another variant, and the files do not mark the calls. "
            "The times assume as many calls in each. If it only ran for longer, use --per-launch."
        ),
    ),
    (
        "set_up_left_out",
        lambda timed, sample: timed.has_set_up,
        marked("{variants} ran other kernels once or twice. They are taken as set-up, and left out."),
    ),
    (
        "stalled_launches",
        lambda timed, sample: bool(sample.stalls.sum() > sample.steady.sum() / 10),
        marked("Some launches of {variants} stalled. A median does not show that."),
    ),
    (
        "low_clock",
        lambda timed, sample: timed.throttled,
        marked("{variants} ran below the rated clock. Warm up for longer."),
    ),
    (
        "model_summed",
        lambda timed, sample: sample.times.in_model and len(timed.parts) > 1,
        marked("The time of {variants} is a sum of kernels, without gaps or overlap. compare judges those."),
    ),
)
_WAYS: tuple[Callable[[Timed], str | None], ...] = (
    lambda timed: timed.chip,
    lambda timed: timed.parts[0].method,
    lambda timed: tr("simulator") if timed.parts[0].simulated else tr("board"),
    lambda timed: tr("synthetic") if timed.synthetic else tr("measured"),
)


def case_doubts(
    variants: Sequence[tuple[str, Timed, Sample]], *, per_launch: bool
) -> Iterator[CaptureWarning]:
    """What weakens the ranking of one case."""
    guessed = sorted({sample.times.launches for _, timed, sample in variants if timed.calls_guessed})
    if guessed and not per_launch and not counts_agree(guessed[0], guessed[-1]):
        message = tr(
            "The files do not mark the calls. By their launches, the variants seem to have made {counts}.",
            counts=first_few(list(map(str, guessed))),
        )
        yield CaptureWarning("calls_assumed", message)
    for code, applies, message in _DOUBTS:
        if names := [name for name, timed, sample in variants if applies(timed, sample)]:
            yield CaptureWarning(code, tr(message, variants=first_few(names)))
    for way in _WAYS:
        if len(ways := sorted({found for _, timed, _ in variants if (found := way(timed))})) > 1:
            message = tr(
                "These runs were not measured alike ({ways}). Do not trust their places.",
                ways=first_few(ways),
            )
            yield CaptureWarning("conditions_differ", message)
    if len(shapes := sorted({timed.shapes for _, timed, _ in variants if timed.shapes})) > 1:
        message = tr(
            "These runs have different shapes, so they may not do the same work: {shapes}",
            shapes=first_few([f"[{each}]" for each in shapes]),
        )
        yield CaptureWarning("shapes_differ", message)


def time_cases(side: Sequence[Opened], kernel: str | None, monitor: Monitor) -> dict[str, Timed | str]:
    """By sub-folder. A text says why that case has no time."""
    runs = tuple(opened.run for opened in side if opened.run)
    pooled = pool_repeats(contenders_of(side, kernel)).contenders
    return {
        str(case): _timed(each, runs, monitor) for case, each in grouped(pooled, lambda s: s.case).items()
    }


def _timed(subjects: list[Contender], runs: tuple[SavedRun, ...], monitor: Monitor) -> Timed | str:
    set_up = set_up_kernels(subjects)
    subjects = [subject for subject in subjects if subject not in set_up]
    parts = [times_of(subject) for subject in subjects]
    # Without one of its kernels, a call would look faster than it is.
    untimed = [subject for subject, times in zip(subjects, parts, strict=True) if times is None]
    if untimed := [subject for subject in untimed if subject.kernel.failure or not any(parts)]:
        return tr("{kernel} has no time: {reason}", kernel=untimed[0].name, reason=why_untimed(untimed[0]))
    if len({times.unit for times in parts if times}) > 1:
        return tr("some of its kernels count cycles of an unknown clock")
    leading = max(subjects, key=lambda each: (each.kernel.kind != "communication", each.total_us))
    assessment = assess(leading.kernel, monitor=monitor.silent())
    kernel, floor, steps = leading.kernel, assessment.stats.floor, recorded_steps(subjects)
    return Timed(
        parts=tuple(filter(None, parts)),
        calls=steps or likely_calls(subjects),
        calls_guessed=not steps and counts_every_launch(subjects),
        has_set_up=bool(set_up),
        kernel=kernel.name,
        shapes=kernel.shapes if len(subjects) == 1 else "",
        throttled=bool(kernel.clock_mhz and kernel.clock_mhz < _FULL_CLOCK * (kernel.rated_mhz or 0)),
        chip=kernel.chip.label if kernel.chip else None,
        synthetic=leading.capture.synthetic,
        judged=judged(assessment),
        floor_pct=floor.reached_pct if floor else None,
        busiest=_busiest(assessment.stats),
        runs=runs,
    )


def _busiest(stats: KernelStats) -> tuple[tuple[str, float], ...]:
    counters = stats.kernel.counters
    trusted = () if counters and counters.distrust else stats.active("counters")
    shares: dict[str, float] = {}
    for load in trusted or stats.active("trace"):
        shares |= {pipe: pct for pipe, pct in load.busy_pct.items() if pct > shares.get(pipe, 0)}
    return tuple(sorted(shares.items(), key=lambda each: -each[1])[:_PIPES_SHOWN])
