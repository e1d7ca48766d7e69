"""Whether a change helped."""

import os
from collections.abc import Iterator, Sequence
from functools import partial
from os import PathLike

import numpy as np
from msgspec.structs import replace

from npu_tui.analysis.compare.attached import for_case
from npu_tui.analysis.compare.changes import explain, explain_runs
from npu_tui.analysis.compare.conditions import Condition, Setting, check_conditions
from npu_tui.analysis.compare.decision import MIN_CHANGE, Ruling, decide
from npu_tui.analysis.compare.pairing import Contender, Unpaired, pair_subjects, subjects_of, unpaired
from npu_tui.analysis.compare.timing import Times, comparable_times
from npu_tui.model.capture import Capture
from npu_tui.model.errors import IncomparableError, UsageError
from npu_tui.model.progress import CancelToken, Monitor, Progress
from npu_tui.model.text import natural_key
from npu_tui.model.warnings import CaptureWarning, distinct
from npu_tui.readers.discovery.layout import MADE_BY_PROFILER
from npu_tui.service.assess import assess
from npu_tui.service.assumed_chip import open_assuming
from npu_tui.service.captures import open_captures, select_kernels
from npu_tui.service.comparison import Comparison, Opened, Origin, Pair, Refusal, ceiling_of, finding_changes
from npu_tui.service.runs import SavedRun, data_root, find_run, open_run

__all__ = ["Comparison", "Opened", "Pair", "compare"]

Comparable = str | PathLike[str] | SavedRun | Opened | Sequence[Capture]

_UNLIKE_LAUNCHES = 2
"""Launches whose quartiles are this many times apart are hardly the same work."""


def compare(
    base: Comparable,
    new: Comparable,
    *,
    kernel: str | None = None,
    noise: float = 0.05,
    min_change: float = MIN_CHANGE,
    force: bool = False,
    soc: str | None = None,
    progress: Progress | None = None,
    cancel: CancelToken | None = None,
) -> Comparison:
    """Each side is a path, a saved run or its id or label, open captures, or `Opened(captures, run)`.

    `kernel` is `NAME`, `NAME#N`, or `OLD=NEW` for one that was renamed. `noise` is the band, as a fraction,
    that decides where launches are few; a change below `min_change` is NOISE however certain. `soc` counts
    only where the files name no chip. Raises IncomparableError if no pair can be compared.
    """
    for name, fraction in (("noise band", noise), ("smallest change", min_change)):
        if not 0 <= fraction < 1:
            raise UsageError(f"the {name} is a fraction from 0 to below 1, such as 0.05, not {fraction:g}")
    monitor = Monitor(progress, cancel)
    sides = _open(base, soc, monitor), _open(new, soc, monitor)
    old_name, _, new_name = (kernel or "").partition("=")
    pairing = pair_subjects(
        _subjects(sides[0], old_name, "the baseline"),
        _subjects(sides[1], new_name or old_name, "the new run"),
    )
    has_cases = len({subject.case for subject, _ in pairing.pairs} | {u.case for u in pairing.unpaired}) > 1
    pairs, refused, untimed = [], [], []
    for index, (ours, theirs) in enumerate(pairing.pairs):
        monitor.step("Comparing", index / len(pairing.pairs))
        case = theirs.case if has_cases else ""
        try:
            times = comparable_times(ours, theirs)
        except IncomparableError as error:
            untimed.append(unpaired(theirs, "new", str(error)))
            continue
        conditions = check_conditions(
            _setting(sides[0], ours, times[0]), _setting(sides[1], theirs, times[1])
        )
        if not force and (faults := [condition.fault for condition in conditions if condition.refuses]):
            refused.append(Refusal(theirs.name, case, theirs.shapes, "; ".join(faults)))
        else:
            pairs.append(_pair(ours, theirs, case, decide(*times, noise, min_change), conditions, cancel))
    if not pairs:
        refusal = IncomparableError(_why_none(refused, untimed, pairing.unpaired))
        refusal.can_force = bool(refused)
        raise refusal
    return Comparison(
        base=_origin(sides[0]),
        new=_origin(sides[1]),
        pairs=tuple(sorted(pairs, key=lambda pair: (natural_key(pair.case), -_time_at_stake(pair.outcome)))),
        refused=tuple(refused),
        unpaired=(*untimed, *pairing.unpaired),
        run_changes=() if kernel or has_cases else explain_runs(sides[0].captures, sides[1].captures),
        warnings=_of_both(*([w for capture in side.captures for w in capture.warnings] for side in sides)),
    )


def _open(side: Comparable, soc: str | None, monitor: Monitor) -> Opened:
    if isinstance(side, str | PathLike):
        path = os.fspath(side)
        side = (None if os.path.lexists(path) else find_run(path)) or path
    if isinstance(side, str):
        read = partial(open_captures, side, progress=monitor.progress, cancel=monitor.cancel)
        return Opened(open_assuming(soc, lambda chip: read(soc=chip)), path=side)
    if isinstance(side, SavedRun):
        read = partial(open_run, side, progress=monitor.progress, cancel=monitor.cancel)
        side = Opened(open_assuming(soc, lambda chip: read(soc=chip)), side)
    elif not isinstance(side, Opened):
        side = Opened(tuple(side))
    if not side.captures:
        raise UsageError("a side of a comparison needs at least one capture")
    root = side.run and str(data_root(side.run))
    return replace(side, path=root or side.path or os.path.commonpath([each.path for each in side.captures]))


def _origin(side: Opened) -> Origin:
    path, synthetic = side.path or "", any(capture.synthetic for capture in side.captures)
    if side.run is None:
        return Origin(path, os.path.abspath(path), None, synthetic)
    return Origin(side.run.name, path, side.run.id, synthetic)


def _subjects(side: Opened, wanted: str, which: str) -> list[Contender]:
    try:
        kernels = select_kernels(side.captures, wanted) if wanted else None
    except UsageError as error:
        raise UsageError(f"in {which}: {error}") from error
    everything = ((capture, kernel) for capture in side.captures for kernel in capture.kernels)
    return subjects_of(kernels or everything, side.path or "", MADE_BY_PROFILER)


def _setting(side: Opened, subject: Contender, times: Times) -> Setting:
    attached = for_case(side.run.conditions, subject.case) if side.run else {}
    return Setting(
        subject.capture, subject.kernel, times.method, attached, side.run.recipe if side.run else None
    )


def _pair(
    base: Contender,
    new: Contender,
    case: str,
    outcome: Ruling,
    conditions: tuple[Condition, ...],
    cancel: CancelToken | None,
) -> Pair:
    ours, theirs = assess(base.kernel, cancel=cancel), assess(new.kernel, cancel=cancel)
    findings = finding_changes(ours.verdict, theirs.verdict)
    return Pair(
        case=case,
        outcome=outcome,
        base=ours,
        new=theirs,
        changes=explain(ours.stats, theirs.stats),
        findings=findings,
        ceiling=ceiling_of(ours.verdict, findings, outcome.speedup),
        conditions=conditions,
        warnings=(
            *_doubts(base, new, outcome, conditions),
            *_of_both(ours.stats.warnings, theirs.stats.warnings),
        ),
        synthetic=base.capture.synthetic or new.capture.synthetic,
    )


def _doubts(
    base: Contender, new: Contender, outcome: Ruling, conditions: Sequence[Condition]
) -> Iterator[CaptureWarning]:
    for condition in conditions:
        if condition.refuses:
            yield CaptureWarning("forced", f"Compared by force: {condition.fault}.")
    if base.name != new.name and base.kernel.named and new.kernel.named:
        yield CaptureWarning("names_differ", f"The kernels' names differ: {base.name} and {new.name}.")
    if base.case and new.case and base.case != new.case:
        yield CaptureWarning("cases_differ", f"The sub-folders differ: {base.case} and {new.case}.")
    for side, subject, sample in (("baseline", base, outcome.base), ("new run", new, outcome.new)):
        if sample.kind == "span" and subject.kernel.timing not in (None, "trace"):
            message = f"The {side}'s duration is not used, because the other side has only a trace."
            yield CaptureWarning("duration_unused", message)
        trace = subject.kernel.trace
        if sample.kind == "span" and trace and trace.unit != outcome.unit:
            message = f"The {side}'s cycles were turned into time at {trace.clock_mhz:g} MHz."
            yield CaptureWarning("cycles_converted", message)
        low, high = np.percentile(sample.steady, (25, 75))
        if high > _UNLIKE_LAUNCHES * low:
            message = (
                f"The {side}'s launches are very unequal, and may not all do the same work: "
                "their median says little."
            )
            yield CaptureWarning("unlike_launches", message)


def _of_both(base: Sequence[CaptureWarning], new: Sequence[CaptureWarning]) -> tuple[CaptureWarning, ...]:
    """Each once, with the side that it is about."""
    ours, theirs = set(base), set(new)
    sides = {(True, True): "Both", (True, False): "Baseline", (False, True): "New"}
    return tuple(
        replace(warning, message=f"{sides[warning in ours, warning in theirs]}: {warning.message}")
        for warning in distinct((*base, *new))
    )


def _time_at_stake(outcome: Ruling) -> float:
    if outcome.decision == "NOISE":
        return 0
    return abs(outcome.new.median - outcome.base.median) * len(outcome.new.values)


def _why_none(refused: Sequence[Refusal], untimed: Sequence[Unpaired], left: Sequence[Unpaired]) -> str:
    if refused:
        return f"not comparable: {refused[0].reason}. --force compares them anyway"
    if untimed:
        return f"not comparable: {untimed[0].reason}"
    if not left:
        return "not comparable: neither side has a kernel"
    return (
        f"no kernels pair up ({left[0].kernel} of the {left[0].side} side: {left[0].reason}). "
        "--kernel OLD=NEW pairs two by hand"
    )
