"""`npu-tui report`."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from importlib import import_module
from typing import TYPE_CHECKING, Any

import click
from msgspec.structs import replace

from npu_tui.cli.judging import judging_options, reading_options
from npu_tui.model.language import tr

if TYPE_CHECKING:
    from npu_tui.service.assess.dependencies import Speedup
    from npu_tui.service.assess.kernel import Rules
    from npu_tui.service.report.build import Report
    from npu_tui.verdict.result import Mark, Severity


@click.command("report")
@click.argument("paths", nargs=-1, required=True, type=click.Path(readable=False), metavar="PATH...")
@judging_options
@click.option(
    "--what-if",
    metavar="TARGET=FACTOR",
    multiple=True,
    help="Predict the time with a pipe, an opcode or a file:line this many times as fast, as in MTE2=2.",
)
@click.option("--done", metavar="LEVER", multiple=True, help="Mark this edit as done, and leave it out.")
@click.option("--tried", metavar="LEVER", multiple=True, help="Mark this edit as tried, and leave it out.")
@click.option("--unmark", metavar="LEVER", multiple=True, help="Offer this edit again.")
@click.option("--compute-only", metavar="PATH", help="For an MC2 kernel: the run of its compute alone.")
@click.option("--comm-only", metavar="PATH", help="For an MC2 kernel: the run of its communication alone.")
@click.option(
    "--format", "output", type=click.Choice(["text", "json", "md", "html"]), default="text", show_default=True
)
@click.option("--details", is_flag=True, help="Add rule ids, thresholds, formulas and what was not judged.")
@click.option("--brief", is_flag=True, help="Print at most 8 KB, with the next command to run.")
@click.option(
    "--fail-on",
    type=click.Choice(["light", "moderate", "critical"], case_sensitive=False),
    help="Exit with 1 if a finding is at least this severe.",
)
def command(
    paths: Sequence[str],
    kernel: str | None,
    soc: str | None,
    tensors: str | None,
    op: str | None,
    facts: dict[str, float],
    packs: Sequence[str],
    no_cache: bool,
    ascii_only: bool,
    step: int | None = None,
    whole_run: bool = False,
    context: int | None = None,
    written_in: Any = None,
    source: str | None = None,
    done: Sequence[str] = (),
    tried: Sequence[str] = (),
    unmark: Sequence[str] = (),
    what_if: Sequence[str] = (),
    compute_only: str | None = None,
    comm_only: str | None = None,
    output: str = "text",
    details: bool = False,
    brief: bool = False,
    fail_on: Any = None,
) -> None:
    """Print what limits each kernel, with the evidence."""
    from npu_tui.cli.output import progress_line
    from npu_tui.service.runs.captures import open_described

    if brief and output == "html":
        raise click.UsageError(tr("--brief is written as text, md or json"))
    # A mistake in these is told before a long load.
    rules, changes = _checked_options(packs, what_if) if packs or what_if else (None, [])
    marks: dict[str, Mark | None] = dict.fromkeys(unmark)
    marks.update(dict.fromkeys(tried, "tried"))
    marks.update(dict.fromkeys(done, "done"))
    with progress_line() as monitor:
        captures = open_described(
            paths,
            kernel=kernel,
            step=step,
            whole_run=whole_run,
            tensors=tensors,
            op=op,
            context=context,
            compute_only=compute_only,
            comm_only=comm_only,
            soc=soc,
            use_cache=not no_cache,
            monitor=replace(monitor, meanwhile=partial(_import_the_rest, output)),
        )
        from npu_tui.service.report.build import build_report

        report = build_report(
            captures,
            kernel=kernel,
            facts=facts,
            rules=rules,
            written_in=written_in,
            source=source,
            marks=marks,
            changes=changes,
            every_path=output != "text",
            monitor=monitor,
        )
    if brief:
        given = {
            "--step": step,
            "--tensors": tensors,
            "--op": op,
            "--context": context,
            "--written-in": written_in,
            "--source": source,
        }
        options = reading_options(soc, whole_run=whole_run)
        options += [f"{flag}={value}" for flag, value in given.items() if value is not None]
        options += [f"--set={name}={value:.15g}" for name, value in facts.items()]
        options += [f"--rules={pack}" for pack in packs]
        _write_brief(report, paths, options, output, ascii_only=ascii_only)
    else:
        _write_in_full(report, output, details=details, ascii_only=ascii_only)

    if fail_on:
        _exit_on_finding(report, fail_on)
    raise SystemExit(0)  # A return would first free each kernel.


def _checked_options(packs: Sequence[str], what_if: Sequence[str]) -> tuple[Rules, list[Speedup]]:
    from npu_tui.service.assess.dependencies import parse_change
    from npu_tui.service.assess.kernel import load_rules

    return load_rules(packs), [parse_change(change) for change in what_if]


def _import_the_rest(output: str) -> None:
    """These imports take a tenth of a report on a big trace."""
    from npu_tui.service.assess.kernel import load_rules

    load_rules()
    import_module("npu_tui.render.report.json" if output == "json" else "npu_tui.render.report.blocks")


def _exit_on_finding(report: Report, severity: Severity) -> None:
    from npu_tui.cli.output import progress_line, remark

    with progress_line() as monitor:
        name = report.first_with_finding(severity, monitor)
    if name is not None:
        remark(tr("npu-tui: {name} has a finding at or above {severity}", name=name, severity=severity))
        raise SystemExit(1)


def _write_in_full(report: Report, output: str, *, details: bool, ascii_only: bool) -> None:
    from npu_tui.cli.output import progress_line, write_document, write_json

    if output == "json":
        from npu_tui.render.report.json import report_json

        with progress_line(beside_output=True) as monitor:
            write_json(report_json(report, monitor))
    else:
        from npu_tui.render.report.blocks import report_blocks, report_title

        write_document(
            report_title(report), report_blocks(report, details=details), output, ascii_only=ascii_only
        )


def _write_brief(
    report: Report, paths: Sequence[str], options: Sequence[str], output: str, *, ascii_only: bool
) -> None:
    from npu_tui.cli.output import write_document, write_json
    from npu_tui.render.report.brief import report_brief
    from npu_tui.render.report.brief_blocks import brief_blocks
    from npu_tui.service.report.next_step import next_step

    brief = report_brief(report, next_step(report, paths, options))
    if output == "json":
        write_json(brief)
    else:
        write_document("", brief_blocks(brief), output, ascii_only=ascii_only)
