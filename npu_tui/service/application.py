"""The verdict on a whole application's run."""

from collections.abc import Mapping

from msgspec import Struct

from npu_tui.analysis.run import RunSplit, split_run
from npu_tui.model.capture import Capture
from npu_tui.service.assess import checked_facts
from npu_tui.verdict.application import run_evidence
from npu_tui.verdict.engine import judge
from npu_tui.verdict.packs import built_in_rules
from npu_tui.verdict.result import Verdict
from npu_tui.verdict.rules import Rules


class RunAssessment(Struct, frozen=True):
    split: RunSplit
    verdict: Verdict


def assess_run(
    capture: Capture, *, facts: Mapping[str, float] | None = None, rules: Rules | None = None
) -> RunAssessment | None:
    """Where a whole application's time goes; None for a capture of kernels alone."""
    rules = rules or built_in_rules()
    given = checked_facts(facts or {}, rules)
    if (split := split_run(capture.devices)) is None:
        return None
    chip = next((kernel.chip for kernel in capture.kernels if kernel.chip), None)
    return RunAssessment(split, judge(rules, run_evidence(split, given), chip))
