"""Whether a change helped."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field

from msgspec.structs import replace

from npu_tui.analysis.compare.calls import count_calls, counts_agree, counts_every_launch
from npu_tui.analysis.compare.changes import explain
from npu_tui.analysis.compare.conditions import Condition, check_conditions
from npu_tui.analysis.compare.decision import MIN_CHANGE, Ruling, allow_for_chance, decide, with_calls_unknown
from npu_tui.analysis.compare.doubts import pair_doubts, warnings_of_both
from npu_tui.analysis.compare.pairing import Contender, Pairing, Unpaired, Which, pair_subjects, unpaired
from npu_tui.analysis.compare.repeats import pool_repeats
from npu_tui.analysis.compare.timing import Times, comparable_times, times_of
from npu_tui.analysis.compare.totals import Totals, judge_totals, with_peers
from npu_tui.model.errors import IncomparableError, InputError, UsageError
from npu_tui.model.language import tr
from npu_tui.model.progress import UNWATCHED, Monitor
from npu_tui.model.text import natural_key
from npu_tui.service.assess.kernel import assess
from npu_tui.service.compare.comparison import Comparison, Pair, Refusal
from npu_tui.service.compare.edits import diff_between
from npu_tui.service.compare.opening import Comparable, ComparedSide, Opened, contenders_of, open_side
from npu_tui.service.compare.promises import ceiling_of, finding_changes, judged

__all__ = ["Comparison", "Opened", "Pair", "compare"]

Calls = tuple[float, float]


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
    best: Comparable | None = None,
    monitor: Monitor = UNWATCHED,
) -> Comparison:
    """Each side is a path, a saved run or its id or label, open captures, or a list of repeats of one build.

    `kernel` is `NAME`, `NAME#N`, or `OLD=NEW` for one that was renamed. `noise`, a fraction, replaces the
    known drift where launches are few; a change below `min_change` is NOISE however certain. `calls` says how
    many calls each side made. With `one_build`, all captures of a side are repeats. `best` is the best run
    so far, which the new run is also held against. Raises IncomparableError if nothing can be compared.
    """
    for fraction in (noise or 0, min_change):
        if not 0 <= fraction < 1:
            message = tr(
                "give a fraction from 0 to below 1, such as 0.05, not {value}",
                value=f"{fraction:g}",
            )
            raise UsageError(message)
    old_name, _, new_name = (kernel or "").partition("=")

    def side(which: Which, source: Comparable, name: str) -> ComparedSide:
        opened = open_side(source, soc, monitor)
        try:
            return ComparedSide(which, opened, pool_repeats(contenders_of(opened, name, one_build=one_build)))
        except UsageError as error:
            where = (
                tr("in the baseline: {error}", error=error)
                if which == "baseline"
                else tr("in the new run: {error}", error=error)
            )
            raise UsageError(where) from error

    ours, theirs = side("baseline", base, old_name), side("new", new, new_name or old_name)
    comparison = _Comparer(ours, theirs, noise, min_change, force, calls, monitor, whole=not kernel).run()
    if (before := ours.opened[0].run) and (after := theirs.opened[0].run):
        comparison = replace(comparison, edit=diff_between(before, after))
    if best is not None:
        # If the best run is gone, or was measured otherwise, the comparison that was asked for stands.
        with suppress(IncomparableError, InputError, UsageError):
            record = side("baseline", best, new_name or old_name)
            if record.origin.path != ours.origin.path:
                against = _Comparer(record, theirs, noise, min_change, force, None, monitor, whole=not kernel)
                return replace(comparison, best=against.run())
    return comparison


@dataclass
class _Comparer:
    base: ComparedSide
    new: ComparedSide
    noise: float | None
    min_change: float
    force: bool
    calls: Calls | None
    monitor: Monitor
    whole: bool
    """No kernel was picked out, so the totals are judged too."""
    refused: list[Refusal] = field(default_factory=list)
    untimed: list[Unpaired] = field(default_factory=list)

    def run(self) -> Comparison:
        self.base, self.new = self.base.without_own_set_up(self.new), self.new.without_own_set_up(self.base)
        pairing = pair_subjects(self.base.pooled.contenders, self.new.pooled.contenders)
        cases = {each.case for each in self.new.pooled.contenders}
        pairs, totals = [], []
        for case in sorted(cases, key=natural_key) if pairing.has_cases else [None]:
            found, total = self._case(case, pairing)
            pairs += sorted(found, key=lambda pair: -_time_at_stake(pair.outcome))
            totals += [total] if total else []
        left_over = (*self.untimed, *pairing.unpaired, *self.base.passed_over, *self.new.passed_over)
        if not pairs and not any(each.kernels for each in totals):
            refusal = IncomparableError(_why_none(self.refused, self.untimed, left_over))
            refusal.can_force = bool(self.refused)
            raise refusal
        return Comparison(
            base=self.base.origin,
            new=self.new.origin,
            pairs=tuple(pairs),
            totals=tuple(totals),
            refused=tuple(self.refused),
            unpaired=left_over,
            fault=self.new.fault(cases),
            warnings=warnings_of_both(self.base.warnings, self.new.warnings),
        )

    def _case(self, case: str | None, pairing: Pairing) -> tuple[list[Pair], Totals | None]:
        matched = [pair for pair in pairing.pairs if case in (None, pair[1].case)]
        base, new = self.base.in_case(case), self.new.in_case(case)
        calls = self.calls or (count_calls(base, new, matched) if base and new else None)
        pairs = []
        for index, (ours, theirs) in enumerate(matched):
            self.monitor.step(tr("Comparing"), index / len(matched))
            if pair := self._pair(ours, theirs, case or "", calls, among=len(pairing.pairs)):
                pairs.append(pair)
        # If a pair was refused, or has no time, the totals would be wrong too.
        totals = self._totals(case, matched, calls) if self.whole and len(pairs) == len(matched) else None
        settled = []
        for pair, ruling in zip(pairs, allow_for_chance([pair.outcome for pair in pairs]), strict=True):
            span = totals.span if totals and pair.new_kernel.kind == "communication" else None
            settled.append(replace(pair, outcome=with_peers(ruling, span)))
        return settled, totals

    def _totals(
        self, case: str | None, matched: Sequence[tuple[Contender, Contender]], calls: Calls | None
    ) -> Totals | None:
        base, new = self.base.current(case), self.new.current(case)
        if not (base and new) or not (matched or self._are_alike(base, new, case or "")):
            return None
        paired = {each for pair in matched for each in pair}
        lone = [each for each in (*base, *new) if each not in paired]
        return judge_totals(
            base, new, lone, calls, case=case or "", noise=self.noise, min_change=self.min_change
        )

    def _are_alike(self, base: list[Contender], new: list[Contender], case: str) -> bool:
        """For runs of which no kernels pair: whether they are two applications that were measured alike."""
        if not counts_every_launch((*base, *new)) or {each.name for each in base} & {
            each.name for each in new
        }:
            return False
        settings = (
            side.setting(first, times.method if (times := times_of(first)) else "")
            for side, first in ((self.base, base[0]), (self.new, new[0]))
        )
        return self._admits(check_conditions(*settings, paired=False), new[0], case)

    def _admits(self, conditions: Sequence[Condition], subject: Contender, case: str) -> bool:
        faults = [] if self.force else [condition.fault for condition in conditions if condition.refuses]
        if faults:
            self.refused.append(Refusal(subject.name, case, subject.shapes, "; ".join(faults)))
        return not faults

    def _pair(
        self, base: Contender, new: Contender, case: str, calls: Calls | None, among: int
    ) -> Pair | None:
        try:
            times = comparable_times(base, new)
        except IncomparableError as error:
            self.untimed.append(unpaired(new, "new", str(error)))
            return None
        conditions = check_conditions(
            self.base.setting(base, times[0].method), self.new.setting(new, times[1].method)
        )
        if not self._admits(conditions, new, case):
            return None
        outcome = self._rule(base, new, times, calls, among)
        ours, theirs = (assess(each.kernel, monitor=self.monitor.silent()) for each in (base, new))
        before, after = judged(ours), judged(theirs)
        return Pair(
            case=case,
            outcome=outcome,
            base=ours,
            new=theirs,
            changes=explain(ours.stats, theirs.stats),
            findings=finding_changes(before, after),
            ceiling=ceiling_of(before, after, outcome.speedup),
            conditions=conditions,
            warnings=(
                *pair_doubts(base, new, outcome, conditions),
                *warnings_of_both(ours.stats.warnings, theirs.stats.warnings),
            ),
            synthetic=base.capture.synthetic or new.capture.synthetic,
        )

    def _rule(
        self, base: Contender, new: Contender, times: tuple[Times, Times], calls: Calls | None, among: int
    ) -> Ruling:
        ours, theirs = times
        if calls and not counts_agree(base.launches / calls[0], new.launches / calls[1]):
            ours, theirs = (
                replace(ours, weight=base.launches / calls[0]),
                replace(theirs, weight=new.launches / calls[1]),
            )
        ruling = decide(ours, theirs, self.noise, self.min_change, among=among)
        if fault := self.new.fault({new.case}):
            return (
                replace(ruling, decision="REVERT", basis="check")
                if fault.is_check
                else replace(ruling, decision="UNCLEAR", basis="failure")
            )
        if calls or counts_agree(base.launches, new.launches):
            return ruling
        if counts_every_launch((base, new)):
            return with_calls_unknown(ruling)
        # A kernel-level profiler takes more launches if it is asked to, but also if a call now makes more.
        recipe = self.new.setting(new, theirs.method).recipe
        was_asked = recipe is not None and recipe.launches == new.launches
        gain_is_doubtful = ruling.decision == "KEEP" and ruling.new.total > ruling.base.total
        return with_calls_unknown(ruling) if gain_is_doubtful and not was_asked else ruling


def _time_at_stake(outcome: Ruling) -> float:
    return 0 if outcome.decision == "NOISE" else abs(outcome.new.total - outcome.base.total)


def _why_none(refused: Sequence[Refusal], untimed: Sequence[Unpaired], left: Sequence[Unpaired]) -> str:
    if refused:
        return tr("not comparable: {reason}. --force compares them anyway", reason=refused[0].reason)
    if untimed:
        return tr("not comparable: {reason}", reason=untimed[0].reason)
    if not left:
        return tr("not comparable: neither side has a kernel")
    return tr(
        "no kernels pair up ({kernel} of the {side} side: {reason}). --kernel OLD=NEW pairs two by hand",
        kernel=left[0].kernel,
        side=tr(left[0].side),
        reason=left[0].reason,
    )
