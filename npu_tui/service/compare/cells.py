"""What a table of results keeps of one variant in one case, once its captures have been read."""

from collections.abc import Callable, Iterator, Sequence

from msgspec import Struct
from msgspec.structs import replace

from npu_tui.analysis.compare.calls import (
    counts_agree,
    counts_every_launch,
    likely_calls,
    marked_calls,
)
from npu_tui.analysis.compare.measured import MeasuredKernel, MeasuredRun
from npu_tui.analysis.compare.pairing import grouped
from npu_tui.analysis.compare.samples import Sample
from npu_tui.analysis.compare.steps import AlikeSteps, alike_steps
from npu_tui.analysis.compare.timing import Times
from npu_tui.analysis.kernel import KernelStats
from npu_tui.analysis.leading import leading_kernel
from npu_tui.model.language import marked, tr
from npu_tui.model.progress import Monitor
from npu_tui.model.text import first_few
from npu_tui.model.warnings import CaptureWarning
from npu_tui.service.assess.kernel import assess
from npu_tui.service.compare.opening import OpenRun
from npu_tui.service.compare.promises import Judged, judged
from npu_tui.workspace.record import SavedRun

_PIPES_SHOWN = 2
_FULL_CLOCK = 0.99


class Timed(Struct, frozen=True, eq=False, kw_only=True):
    """Without traces or counters, so that hundreds fit in memory. The verdict is the leading kernel's."""

    measured: MeasuredRun
    parts: tuple[Times, ...]
    """One for each kernel of a call."""
    calls: int
    """As far as this run alone shows."""
    calls_guessed: bool
    """Every launch was recorded, and nothing marks where a call ends."""
    in_each_call: dict[str, list[Times]]
    """By name: what looks like set-up, and counts only if some variant does without it."""
    has_harness: bool
    steps: tuple[AlikeSteps, ...]
    """Of a model. The commonest kind first."""
    kernel: str
    throttled: bool
    """It ran below its rated clock."""
    synthetic: bool
    judged: Judged
    floor_pct: float | None
    busiest: tuple[tuple[str, float], ...]
    """Pipes and their busy shares, the busiest first."""
    runs: tuple[SavedRun, ...]

    @property
    def timing(self) -> str:
        return self.parts[0].method


_DOUBTS: tuple[tuple[str, Callable[[Timed, Sample], bool], str], ...] = (
    (
        "calls_assumed",
        lambda timed, sample: sample.times.launches < timed.calls and sample.times.kind != "step",
        marked(
            "{variants} launched more kernels than another variant, and the files do not mark the calls. "
            "The times assume the same number of calls in each. If it only ran for longer, use --per-launch."
        ),
    ),
    (
        "set_up_left_out",
        lambda timed, sample: timed.has_harness,
        marked(
            "The harness of {variants} is set aside: set-up, cache flushes, autotune, checks and the "
            "reference. --whole-run counts it."
        ),
    ),
    (
        "repeat_set_aside",
        lambda timed, sample: bool(sample.disturbed),
        marked("A repeat of {variants} took far longer than the others, and is set aside."),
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
        lambda timed, sample: sample.times.in_model and len(timed.parts) > 1 and sample.times.kind != "step",
        marked("The time of {variants} is a sum of kernels. The first place counts gaps and overlap too."),
    ),
)


def case_doubts(
    variants: Sequence[tuple[str, Timed, Sample]], *, per_launch: bool
) -> Iterator[CaptureWarning]:
    """What weakens the times of one case."""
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


def time_cases(run: OpenRun, monitor: Monitor) -> dict[str, Timed | str]:
    """By sub-folder. A text says why that case has no time."""
    whole = run.measured
    earlier = grouped(whole.earlier_attempts, lambda attempt: attempt[0].case)
    cells = {}
    for case, kernels in grouped(whole.kernels, lambda each: each.case).items():
        faults = {case: whole.faults[case]} if case in whole.faults else {}
        measured = replace(
            whole, kernels=tuple(kernels), earlier_attempts=tuple(earlier[case]), faults=faults
        )
        cells[case] = _timed(run, measured, monitor)
    return cells


def _timed(run: OpenRun, measured: MeasuredRun, monitor: Monitor) -> Timed | str:
    kernels = [each for each in measured.kernels if not each.is_set_aside]
    if reason := _why_no_sum(kernels):
        return reason
    leading = leading_kernel(run.launches[each.key] for each in kernels)
    assert leading is not None
    capture, kernel = leading
    assessment = assess(kernel, monitor=monitor.silent())
    floor, steps = assessment.stats.floor, marked_calls(kernels)
    in_each_call: dict[str, list[Times]] = {}
    for each in measured.kernels:
        if each.may_be_work and each.times:
            in_each_call.setdefault(each.name, []).append(each.times)
    has_harness = len(kernels) < len(measured.kernels)
    return Timed(
        measured=measured,
        parts=tuple(filter(None, (each.times for each in kernels))),
        calls=steps or likely_calls(kernels),
        calls_guessed=not steps and counts_every_launch(kernels),
        in_each_call=in_each_call,
        has_harness=has_harness,
        steps=() if has_harness else tuple(alike_steps(kernels)),
        kernel=kernel.name,
        throttled=bool(kernel.clock_mhz and kernel.clock_mhz < _FULL_CLOCK * (kernel.rated_mhz or 0)),
        synthetic=capture.synthetic,
        judged=judged(assessment),
        floor_pct=floor.reached_pct if floor else None,
        busiest=_busiest(assessment.stats),
        runs=tuple(opened.run for opened in run.repeats if opened.run),
    )


def _why_no_sum(kernels: Sequence[MeasuredKernel]) -> str | None:
    """Without one of its kernels, a call would look faster than it is."""
    units = {times.unit for each in kernels if (times := each.times)}
    for kernel in kernels:
        if kernel.times is None and (kernel.failure or not units):
            return tr("{kernel} has no time: {reason}", kernel=kernel.name, reason=kernel.why_untimed)
    if len(units) > 1:
        return tr("some of its kernels count cycles of an unknown clock")
    return None


def _busiest(stats: KernelStats) -> tuple[tuple[str, float], ...]:
    counters = stats.kernel.counters
    trusted = () if counters and counters.distrust else stats.active("counters")
    shares: dict[str, float] = {}
    for load in trusted or stats.active("trace"):
        shares |= {pipe: pct for pipe, pct in load.busy_pct.items() if pct > shares.get(pipe, 0)}
    return tuple(sorted(shares.items(), key=lambda each: -each[1])[:_PIPES_SHOWN])
