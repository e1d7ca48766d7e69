"""Whether a change helped."""

from contextlib import suppress

from msgspec.structs import replace

from npu_tui.analysis.compare.calls import Calls
from npu_tui.analysis.compare.decision import MIN_CHANGE
from npu_tui.analysis.compare.doubts import presumed_repeats, warnings_of_both
from npu_tui.analysis.compare.judge import Criteria, judge_runs
from npu_tui.analysis.compare.measured import Which
from npu_tui.model.errors import IncomparableError, InputError, UsageError
from npu_tui.model.language import tr
from npu_tui.model.progress import UNWATCHED, Monitor
from npu_tui.model.warnings import CaptureWarning
from npu_tui.service.assess.assessor import Assessor
from npu_tui.service.compare.comparison import Comparison, Pair, assess_pairs
from npu_tui.service.compare.edits import diff_between
from npu_tui.service.compare.opening import Comparable, Opened, OpenRun, measure_run, open_repeats
from npu_tui.service.compare.swept_drift import SweptDrifts

__all__ = ["Comparison", "Opened", "Pair", "compare"]


def compare(
    base: Comparable,
    new: Comparable,
    *,
    kernel: str | None = None,
    noise: float | None = None,
    min_change: float = MIN_CHANGE,
    force: bool = False,
    soc: str | None = None,
    calls: Calls | None = None,
    one_build: bool = False,
    whole_run: bool = False,
    best: Comparable | None = None,
    diff: bool = True,
    assessor: Assessor | None = None,
    monitor: Monitor = UNWATCHED,
) -> Comparison:
    """Each run is a path, a saved run or its id or label, open captures, or a list of repeats of one build.

    `kernel` is `NAME`, `NAME#N`, or `OLD=NEW` for one that was renamed. `noise`, a fraction, replaces the
    known drift where launches are few; a change below `min_change` is NOISE however certain. `calls` says how
    many calls each run made. With `one_build`, all captures of a run are repeats. With `whole_run`, a
    benchmark's harness counts too. The new run is also compared with `best`, the best run so far.
    `assessor` gives the kernels their verdicts. Raises IncomparableError if nothing can be compared.
    """
    for fraction in (noise or 0, min_change):
        if not 0 <= fraction < 1:
            message = tr(
                "give a fraction from 0 to below 1, such as 0.05, not {value}",
                value=f"{fraction:g}",
            )
            raise UsageError(message)
    old_name, _, new_name = (kernel or "").partition("=")
    criteria = Criteria(noise=noise, min_change=min_change, force=force, calls=calls, whole=not kernel)
    drifts, assessor = SweptDrifts(), assessor or Assessor()

    def measured(which: Which, source: Comparable, name: str) -> OpenRun:
        repeats = open_repeats(source, soc, monitor)
        try:
            return measure_run(
                repeats, name, drifts, one_build=one_build, whole_run=whole_run, monitor=monitor
            )
        except UsageError as error:
            if which == "baseline":
                raise UsageError(tr("in the baseline: {error}", error=error)) from error
            raise UsageError(tr("in the new run: {error}", error=error)) from error

    ours, theirs = measured("baseline", base, old_name), measured("new", new, new_name or old_name)
    comparison = _compared(ours, theirs, criteria, assessor, monitor)
    assess_pairs([pair for pair in comparison.pairs if pair.has_trace], monitor)
    before, after = ours.repeats[0].run, theirs.repeats[0].run
    if diff and before and after:
        comparison = replace(comparison, edit=diff_between(before, after))
    if best is not None:
        # If the best run is gone, or was measured otherwise, the comparison that was asked for stands.
        with suppress(IncomparableError, InputError, UsageError):
            record = measured("baseline", best, new_name or old_name)
            if record.origin.path != ours.origin.path:
                against_best = _compared(record, theirs, replace(criteria, calls=None), assessor, monitor)
                return replace(comparison, best=against_best)
    return comparison


def _compared(
    base: OpenRun, new: OpenRun, criteria: Criteria, assessor: Assessor, monitor: Monitor
) -> Comparison:
    judgement = judge_runs(base.measured, new.measured, criteria, monitor)
    pairs = [
        Pair(change, base.launches[change.base.key], new.launches[change.new.key], assessor)
        for change in judgement.pairs
    ]
    return Comparison(
        base=base.origin,
        new=new.origin,
        judgement=judgement,
        pairs=tuple(pairs),
        warnings=warnings_of_both(_warnings(base), _warnings(new)),
    )


def _warnings(run: OpenRun) -> list[CaptureWarning]:
    found: list[CaptureWarning] = []
    for capture in run.captures:
        found += capture.warnings
    return found + presumed_repeats(run.measured)
