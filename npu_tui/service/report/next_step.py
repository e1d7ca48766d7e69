"""What a brief report leads with, and the command that it ends on."""

from collections.abc import Sequence

from msgspec import Struct

from npu_tui.analysis.run import is_model
from npu_tui.model.abbreviation import short_command
from npu_tui.model.language import tr
from npu_tui.service.assess.application import RunAssessment
from npu_tui.service.assess.fixes import Fix
from npu_tui.service.report.build import KernelReport, Report
from npu_tui.service.runs import saved_runs
from npu_tui.service.runs.names import saved_run_named
from npu_tui.verdict.result import LEAST_GAIN


class NextStep(Struct, frozen=True):
    reason: str
    command: str


def leading_run(report: Report) -> RunAssessment | None:
    """Of several ranks, the one that the full report shows."""
    found = [run for run in report.runs if run and not report.selected]
    if report.job:
        return next((run for run in found if run.capture is report.job.ranks.leading.capture), None)
    return next((run for run in found if run.capture.kernels), next(iter(found), None))


def leading_kernels(report: Report) -> list[KernelReport]:
    """In a model, those of its first fixes. Otherwise those that the full report explains."""
    if run := leading_run(report):
        by_kernel = {each.kernel: each for each in report.kernels}
        worthwhile = [fix for fix in run.fixes if _is_worthwhile(fix, run.split.span_us)]
        to_fix = [by_kernel[fix.kernel] for fix in worthwhile if fix.kernel and fix.kernel in by_kernel]
        if to_fix or is_model(run.capture):
            return to_fix
    return [each for shown in report.shown for each in shown.detailed]


def _is_worthwhile(fix: Fix, span_us: float) -> bool:
    """With no bound, a kernel saves no more than it takes."""
    if fix.gain is not None:
        return fix.gain >= LEAST_GAIN
    total_us = fix.kernel.total_us if fix.kernel else None
    return total_us is None or total_us >= span_us * (1 - 1 / LEAST_GAIN)


def next_step(report: Report, paths: Sequence[str], options: Sequence[str]) -> NextStep:
    """`options` are those of the command that must hold for the next one too."""
    kernels, run = leading_kernels(report), leading_run(report)
    if run and not run.stats.capture.tested:
        path = paths[0] if len(report.captures) == 1 else run.stats.capture.path
        if kernels:
            command = short_command("report", path, *options, "--kernel", kernels[0].kernel.label, "--brief")
            return NextStep(tr("For the kernel with the most to gain:"), command)
        return NextStep(tr("For the evidence:"), short_command("report", path, *options))
    return _after_kernel(kernels[0] if kernels else None, paths[0], options)


def _after_kernel(report: KernelReport | None, path: str, options: Sequence[str]) -> NextStep:
    verdict = report.assessment.verdict if report else None
    chosen = ("--kernel", report.kernel.label) if report and len(report.capture.kernels) > 1 else ()
    in_full = short_command("report", path, *options, *chosen)
    if verdict and verdict.outcome == "NEAR_LIMIT":
        return NextStep(tr("Stop tuning this kernel: little is left to gain. For the evidence:"), in_full)
    saved = saved_run_named(path)
    again = saved is not None and saved.recipe is not None and saved.recipe == saved_runs.last_recipe()
    if verdict and verdict.findings and verdict.outcome != "INSUFFICIENT_DATA":
        if again:
            return NextStep(
                tr("Make the first edit, and no other. Then:"), short_command("collect", "--again")
            )
        reason = tr("Keep this run to compare against. Then make the first edit, and collect again:")
        return NextStep(reason, short_command("baseline", path))
    lacking = dict.fromkeys(name for each in verdict.skipped for name in each.collect) if verdict else {}
    if again and lacking:
        command = short_command("collect", "--again", "--metrics", ",".join(("Default", *lacking)))
        return NextStep(tr("No cause was found. More counters may show one:"), command)
    return NextStep(
        tr("No cause was found. For what could not be judged:"),
        short_command("report", path, *options, *chosen, "--details"),
    )
