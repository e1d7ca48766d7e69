"""The one judge of "did it help?". `compare`, Results, the history and sweeps all ask it."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from msgspec import Struct
from msgspec.structs import replace

from npu_tui.analysis.compare.calls import (
    Calls,
    count_calls,
    counts_agree,
    counts_every_launch,
    launches_made,
)
from npu_tui.analysis.compare.conditions import Condition, check_conditions
from npu_tui.analysis.compare.decision import (
    MIN_CHANGE,
    TimeChange,
    allow_for_chance,
    decide,
    with_calls_unknown,
)
from npu_tui.analysis.compare.harness import set_aside
from npu_tui.analysis.compare.judgement import Judgement, KernelChange, Refusal, overall_decision
from npu_tui.analysis.compare.measured import MeasuredKernel, MeasuredRun, RunFault, Which, comparable_times
from npu_tui.analysis.compare.pairing import Unpaired, grouped, pair_kernels, unpaired
from npu_tui.analysis.compare.steps import StepChanges, judge_steps
from npu_tui.analysis.compare.timing import Times
from npu_tui.analysis.compare.totals import Totals, judge_totals, with_peers
from npu_tui.model.application import ROLE_WORDS
from npu_tui.model.errors import IncomparableError
from npu_tui.model.language import tr
from npu_tui.model.progress import UNWATCHED, Monitor
from npu_tui.model.text import natural_key


class Criteria(Struct, frozen=True, kw_only=True):
    noise: float | None = None
    """A fraction. It replaces the known drift where launches are few."""
    min_change: float = MIN_CHANGE
    force: bool = False
    calls: Calls | None = None
    """How many calls each run made, if the user says."""
    whole: bool = True
    """No kernel was picked out, so the totals are judged too."""


def judge_runs(
    base: MeasuredRun, new: MeasuredRun, criteria: Criteria, monitor: Monitor = UNWATCHED
) -> Judgement:
    """Raises IncomparableError if nothing can be compared."""
    return _Judge(base, new, criteria, monitor).run()


@dataclass
class _Judge:
    base: MeasuredRun
    new: MeasuredRun
    criteria: Criteria
    monitor: Monitor
    refused: list[Refusal] = field(default_factory=list)
    untimed: list[Unpaired] = field(default_factory=list)
    among: int = 1
    """How many pairs are decided together."""
    harness: list[Unpaired] = field(default_factory=list)

    def run(self) -> Judgement:
        base = self._without_harness(self.base, "baseline", self.new)
        new = self._without_harness(self.new, "new", self.base)
        pairing = pair_kernels(base, new)
        self.among = len(pairing.pairs)

        def case_of(kernel: MeasuredKernel) -> str:
            return kernel.case if pairing.has_cases else ""

        base_cases, new_cases = grouped(base, case_of), grouped(new, case_of)
        matched = grouped(pairing.pairs, lambda pair: case_of(pair[1]))
        pairs, totals = [], []
        for case in sorted(new_cases, key=natural_key):
            found, total = self._case(case, base_cases[case], new_cases[case], matched[case])
            pairs += sorted(found, key=lambda pair: -_time_at_stake(pair.outcome))
            if total:
                totals.append(total)
        earlier = _earlier_attempts(self.base, "baseline") + _earlier_attempts(self.new, "new")
        left_out = (*self.untimed, *pairing.unpaired, *earlier)
        if not pairs and not any(each.kernels for each in totals):
            raise self._nothing_to_compare(left_out)
        fault = self.new.faults[min(self.new.faults)] if self.new.faults else None
        return Judgement(
            pairs=tuple(pairs),
            totals=tuple(totals),
            refused=tuple(self.refused),
            unpaired=left_out,
            set_aside=tuple(self.harness),
            fault=fault,
            decision=overall_decision(pairs, totals, fault),
        )

    def _without_harness(self, run: MeasuredRun, which: Which, other: MeasuredRun) -> list[MeasuredKernel]:
        roles = set_aside(run.kernels, other.kernels)
        self.harness += [unpaired(kernel, which, tr(ROLE_WORDS[role])) for kernel, role in roles.items()]
        return [each for each in run.kernels if each not in roles]

    def _case(
        self,
        case: str,
        base: Sequence[MeasuredKernel],
        new: Sequence[MeasuredKernel],
        matched: Sequence[tuple[MeasuredKernel, MeasuredKernel]],
    ) -> tuple[list[KernelChange], Totals | None]:
        calls = self.criteria.calls
        if calls is None and base:
            calls = count_calls(base, new, matched)
        steps = StepChanges()
        # A harness's launches lie inside the steps and the span, so neither is judged beside one.
        if not self.harness:
            steps = judge_steps(base, new, self.criteria.noise, self.criteria.min_change)
        pairs, doing = [], tr("Comparing")
        for index, (ours, theirs) in enumerate(matched):
            self.monitor.step(doing, index / len(matched))
            if pair := self._pair(ours, theirs, case, calls, by_launch=steps.other_mix):
                pairs.append(pair)
        totals = None
        # If a pair was refused, or has no time, the totals would be wrong too.
        if self.criteria.whole and len(pairs) == len(matched):
            base, new = _latest(base, self.base), _latest(new, self.new)
            totals = self._totals(case, base, new, pairs, calls, steps)
        settled = []
        for pair, outcome in zip(pairs, allow_for_chance([pair.outcome for pair in pairs]), strict=True):
            span = totals.wall_time if totals and pair.new.is_communication else None
            settled.append(replace(pair, outcome=with_peers(outcome, span)))
        return settled, totals

    def _totals(
        self,
        case: str,
        base: Sequence[MeasuredKernel],
        new: Sequence[MeasuredKernel],
        pairs: Sequence[KernelChange],
        calls: Calls | None,
        steps: StepChanges,
    ) -> Totals | None:
        if not (base and new) or not (pairs or self._are_alike(base, new, case)):
            return None
        missing = {pair.base: pair.missing[0] for pair in pairs} | {
            pair.new: pair.missing[1] for pair in pairs
        }
        return judge_totals(
            base,
            new,
            missing,
            calls,
            steps,
            case=case,
            with_span=not self.harness,
            noise=self.criteria.noise,
            min_change=self.criteria.min_change,
            pairs_only_lost={pair.outcome.decision for pair in pairs} - {"NOISE"} == {"REVERT"},
        )

    def _are_alike(self, base: Sequence[MeasuredKernel], new: Sequence[MeasuredKernel], case: str) -> bool:
        """For runs of which no kernels pair: whether their sums can be compared."""
        share_a_name = {each.name for each in base} & {each.name for each in new}
        if share_a_name or not (self.criteria.calls or counts_every_launch((*base, *new))):
            return False
        conditions = check_conditions(base[0].setup, new[0].setup, base[0].times, new[0].times, paired=False)
        return self._admits(conditions, new[0], case)

    def _admits(self, conditions: Sequence[Condition], kernel: MeasuredKernel, case: str) -> bool:
        if self.criteria.force:
            return True
        faults = [condition.fault for condition in conditions if condition.refuses]
        if faults:
            self.refused.append(Refusal(kernel.name, case, kernel.shapes, "; ".join(faults)))
        return not faults

    def _pair(
        self, base: MeasuredKernel, new: MeasuredKernel, case: str, calls: Calls | None, *, by_launch: bool
    ) -> KernelChange | None:
        """With `by_launch`, how often it was launched says nothing."""
        try:
            ours, theirs = comparable_times(base, new)
        except IncomparableError as error:
            self.untimed.append(unpaired(new, "new", str(error)))
            return None
        conditions = check_conditions(base.setup, new.setup, ours, theirs)
        if not self._admits(conditions, new, case):
            return None
        missing = 0, 0
        if calls and not by_launch:
            made = launches_made(base, new, calls)
            missing = made[0] - base.launches, made[1] - new.launches
            if not counts_agree(made[0] / calls[0], made[1] / calls[1]):
                ours = replace(ours, weight=made[0] / calls[0])
                theirs = replace(theirs, weight=made[1] / calls[1])
        outcome = self._decide(base, new, ours, theirs)
        if fault := self.new.faults.get(new.case):
            outcome = _with_fault(outcome, fault)
        elif calls is None and _count_matters(base, new, outcome):
            outcome = with_calls_unknown(outcome)
        return KernelChange(base, new, case, outcome, conditions, missing)

    def _decide(self, base: MeasuredKernel, new: MeasuredKernel, ours: Times, theirs: Times) -> TimeChange:
        swept, drift = self.new.drift or self.base.drift, None
        if swept and swept.kernel in (base.name, new.name) and ours.kind == theirs.kind == "duration":
            drift = swept.at(min(base.median_us, new.median_us))
        criteria = self.criteria
        return decide(ours, theirs, criteria.noise, criteria.min_change, among=self.among, swept=drift)

    def _nothing_to_compare(self, left_out: Sequence[Unpaired]) -> IncomparableError:
        if self.refused:
            reason = self.refused[0].reason
            message = tr("not comparable: {reason}. --force compares them anyway", reason=reason)
        elif self.untimed:
            reason = self.untimed[0].reason
            message = tr("not comparable: {reason}", reason=reason)
        elif left_out:
            reason = tr("no kernels pair up")
            message = tr(
                "no kernels pair up ({kernel}: {reason}). --kernel OLD=NEW pairs two by hand",
                kernel=left_out[0].kernel,
                reason=left_out[0].reason,
            )
        else:
            reason = tr("neither run has a kernel")
            message = tr("not comparable: {reason}", reason=reason)
        return NothingToCompareError(message, reason, can_force=bool(self.refused))


class NothingToCompareError(IncomparableError):
    def __init__(self, message: str, cause: str, *, can_force: bool) -> None:
        super().__init__(message)
        self.cause = cause
        """Without the advice on options."""
        self.can_force = can_force


def _earlier_attempts(run: MeasuredRun, which: Which) -> list[Unpaired]:
    left_out = []
    for kernel, later in run.earlier_attempts:
        reason = tr("{earlier} is earlier than {later}", earlier=kernel.recording.name, later=later.name)
        left_out.append(unpaired(kernel, which, reason))
    return left_out


def _latest(kernels: Sequence[MeasuredKernel], run: MeasuredRun) -> list[MeasuredKernel]:
    """Without the captures that a later one has partly replaced."""
    stale = {each.recording for each, _ in run.earlier_attempts}
    return [each for each in kernels if each.recording not in stale]


def _with_fault(outcome: TimeChange, fault: RunFault) -> TimeChange:
    if fault.is_check:
        return replace(outcome, decision="REVERT", basis="check")
    return replace(outcome, decision="UNCLEAR", basis="failure")


def _count_matters(base: MeasuredKernel, new: MeasuredKernel, outcome: TimeChange) -> bool:
    """Whether the launches differ in number in a way that may be the code's doing."""
    if counts_agree(base.launches, new.launches):
        return False
    if counts_every_launch((base, new)):
        return True
    # A kernel-level profiler takes more launches if it is asked to, but also if a call now makes more.
    recipe = new.setup.run.recipe
    if recipe and recipe.launches == new.launches:
        return False
    return outcome.decision == "KEEP" and outcome.new.warm_total > outcome.base.warm_total


def _time_at_stake(outcome: TimeChange) -> float:
    if outcome.decision == "NOISE":
        return 0
    return abs(outcome.new.warm_total - outcome.base.warm_total)
