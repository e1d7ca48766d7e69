"""What to do first in a model: the run's findings and its kernels', by the time that they save the step.

No time is counted twice. A kernel has one entry, for its launches that no finding of the run has claimed.
"""

from collections.abc import Collection, Iterator, Sequence

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from npu_tui.analysis.application.stats import RunStats
from npu_tui.model.capture import Kernel
from npu_tui.model.operators import holds_exchange
from npu_tui.service.assess.assessor import Assessor
from npu_tui.verdict.application_facts import CHAIN_FACTS
from npu_tui.verdict.application_serving import chain_evidence
from npu_tui.verdict.engine import judge
from npu_tui.verdict.result import SEVERITIES, Finding, Severity, Verdict
from npu_tui.verdict.rules import Rules

_KERNELS_JUDGED = 60
"""The longest ones. No other can hold more than a sixtieth of the compute time."""
_KERNELS_LISTED = 30
_LEAST_SHARE_OF_COMPUTE = 0.001


class Fix(Struct, frozen=True):
    finding: Finding
    kernel: Kernel | None
    """None for a finding of the run itself."""
    saves_us: float | None
    """At most. None, as is `gain`, where the data sets no bound."""
    gain: float | None
    """As a speed-up of the whole run."""
    replace_with: str | None = None
    """The call that does the work of a chain."""


def list_fixes(stats: RunStats, verdict: Verdict, assessor: Assessor) -> tuple[Fix, ...]:
    chain_rules = rules_on(CHAIN_FACTS, assessor.rules)
    of_one_chain = {rule.id for rule in chain_rules.rules}
    listed = [finding for finding in verdict.findings if finding.in_fix_list]
    own = [_run_fix(stats, finding) for finding in listed if finding.rule_id not in of_one_chain]
    for unfused in stats.avoidable.chains:
        findings = judge(chain_rules, chain_evidence(stats, unfused, assessor.facts)).findings
        own += [_run_fix(stats, finding, unfused.chain.replace_with) for finding in findings[:1]]
    of_kernels = sorted(_kernel_fixes(stats, assessor), key=_order)[:_KERNELS_LISTED]
    return _graded(sorted([*own, *of_kernels], key=_order))


def _graded(fixes: Sequence[Fix]) -> tuple[Fix, ...]:
    """The run's rules and the kernels' have scales of their own. Here, what saves more is no less severe."""
    graded = []
    below: Severity = SEVERITIES[0]
    for fix in reversed(fixes):
        if fix.saves_us and fix.finding.confidence != "low":
            below = max(below, fix.finding.severity, key=SEVERITIES.index)
            graded.append(replace(fix, finding=replace(fix.finding, severity=below)))
        else:
            graded.append(fix)
    return tuple(reversed(graded))


def rules_on(facts: Collection[str], rules: Rules) -> Rules:
    """Those that test nothing else."""
    kept = [rule for rule in rules.rules if all(test.fact in facts for test in rule.when.tests())]
    return replace(rules, rules=tuple(kept))


def _run_fix(stats: RunStats, finding: Finding, replace_with: str | None = None) -> Fix:
    saves_us = finding.ceiling and stats.split.span_us * (1 - 1 / finding.ceiling)
    return Fix(finding, None, saves_us, finding.ceiling, replace_with)


def _order(fix: Fix) -> float:
    return -(fix.saves_us or 0)


def _kernel_fixes(stats: RunStats, assessor: Assessor) -> Iterator[Fix]:
    capture, span_us, left_us = stats.capture, stats.split.span_us, stats.avoidable.left_us
    least_us = _LEAST_SHARE_OF_COMPUTE * stats.split.compute_us
    for index in np.argsort(-left_us, kind="stable")[:_KERNELS_JUDGED].tolist():
        if left_us[index] <= least_us:
            break
        kernel = capture.kernels[index]
        if holds_exchange(kernel.operator or kernel.name):
            continue  # Its idle pipes wait for other ranks, which is a finding of the run.
        verdict = assessor.assess(capture, kernel).verdict
        if (finding := next((each for each in verdict.findings if each.in_fix_list), None)) is None:
            continue
        finding = replace(finding, advice=verdict.edits_for(finding))
        share = _saved_share(kernel, finding)
        if share is None and "unexplained" in finding.about:
            continue  # Neither a cause nor a bound is known.
        if share is None:
            yield Fix(finding, kernel, None, None)
        elif least_us < (saves_us := share * float(left_us[index])) < span_us:
            yield Fix(finding, kernel, saves_us, span_us / (span_us - saves_us))


def _saved_share(kernel: Kernel, finding: Finding) -> float | None:
    """Of the kernel's time."""
    if finding.saves_us is not None and kernel.total_us:
        return min(finding.saves_us / kernel.total_us, 1)
    return 1 - 1 / finding.ceiling if finding.ceiling else None
