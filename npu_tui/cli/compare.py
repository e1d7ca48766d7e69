"""`npu-tui compare`."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import TYPE_CHECKING

import click

from npu_tui.cli.judging import reading_options
from npu_tui.model.language import tr, trn

if TYPE_CHECKING:
    from npu_tui.service.compare.comparison import Comparison
    from npu_tui.service.runs.saved_runs import SavedRun

_COUNT = re.compile("[1-9][0-9]{0,8}")


def _fraction(context: click.Context, option: click.Parameter, text: str | None) -> float | None:
    if text is None:
        return None
    try:
        fraction = float(text.removesuffix("%")) / (100 if text.endswith("%") else 1)
    except ValueError:
        fraction = -1
    if not 0 <= fraction < 1:
        raise click.BadParameter(tr("give a share such as 2% or 0.02, not {text}", text=repr(text)))
    return fraction


def _calls(context: click.Context, option: click.Parameter, text: str | None) -> tuple[int, int] | None:
    if text is None:
        return None
    base, comma, new = text.partition(",")
    counts = base.strip(), (new if comma else base).strip()
    if not all(_COUNT.fullmatch(count) for count in counts):
        raise click.BadParameter(
            tr("give a whole number, or two such as 100,200, not {text}", text=repr(text))
        )
    return int(counts[0]), int(counts[1])


noise_option = click.option(
    "--noise",
    metavar="SHARE",
    callback=_fraction,
    help="With few launches, a change inside this band is NOISE. Give 2% or 0.02.",
)
whole_run_option = click.option(
    "--whole-run", is_flag=True, help="Count a benchmark's set-up, cache flushes and checks too."
)


def brief_format(output: str) -> str:
    if output not in ("text", "md"):
        raise click.UsageError(tr("--brief is written as text, md or json"))
    return output


@click.command("compare")
@click.argument("runs", nargs=-1, required=True, type=click.Path(readable=False), metavar="[BASE] NEW")
@click.option(
    "--kernel", metavar="NAME", help="Only this kernel: NAME, NAME#N, or OLD=NEW if it was renamed."
)
@click.option(
    "--reference", is_flag=True, help="Compare a test's kernel with the reference operator that it also runs."
)
@whole_run_option
@noise_option
@click.option(
    "--min-change",
    default="0.1%",
    show_default=True,
    metavar="SHARE",
    callback=_fraction,
    help="A smaller change is NOISE however many launches prove it.",
)
@click.option("--calls", metavar="N|BASE,NEW", callback=_calls, help="How many calls each run made.")
@click.option("--repeats", "one_build", is_flag=True, help="All captures of a run are repeats of one build.")
@click.option("--force", is_flag=True, help="Compare although the conditions of measurement differ.")
@click.option("--no-diff", is_flag=True, help="Leave out the diff of the source.")
@click.option("--soc", metavar="SOC", help="The chip: a2, a3, a5, 310p, or a name such as Ascend910B3.")
@click.option(
    "--format", "output", type=click.Choice(["text", "json", "md", "html"]), default="text", show_default=True
)
@click.option("--brief", is_flag=True, help="Print at most 8 KB, with the next command to run.")
@click.option("--ascii", "ascii_only", is_flag=True, help="Draw the text format with ASCII only.")
@click.option(
    "--fail-on-regression", is_flag=True, help="Exit with 1 if anything became slower or wrong, or may have."
)
def command(
    runs: tuple[str, ...],
    kernel: str | None,
    reference: bool,
    whole_run: bool,
    noise: float | None,
    min_change: float,
    calls: tuple[int, int] | None,
    one_build: bool,
    force: bool,
    no_diff: bool,
    soc: str | None,
    output: str,
    brief: bool,
    ascii_only: bool,
    fail_on_regression: bool,
) -> None:
    """Say whether a change helped: KEEP, REVERT or NOISE, and why.

    BASE and NEW are paths, or saved runs' ids or labels. NEW alone is compared with the baseline.
    """
    from npu_tui.cli.output import progress_line, remark
    from npu_tui.model.errors import IncomparableError, UsageError
    from npu_tui.service.compare.comparison import assess_pairs
    from npu_tui.service.compare.reference import compare_with_reference
    from npu_tui.service.compare.two_runs import compare
    from npu_tui.service.runs.captures import open_captures

    if len(runs) > 2:
        raise UsageError(tr("compare takes BASE and NEW, not {number} arguments", number=len(runs)))
    if reference and (len(runs) > 1 or whole_run):
        raise UsageError(tr("--reference takes one run, and no --whole-run"))

    with progress_line() as monitor:
        if reference:
            captures = open_captures(runs[0], soc=soc, monitor=monitor)
            comparison = compare_with_reference(
                captures, kernel=kernel, noise=noise, min_change=min_change, monitor=monitor
            )
        else:
            comparison = compare(
                runs[0] if len(runs) == 2 else _baseline(),
                runs[-1],
                kernel=kernel,
                noise=noise,
                min_change=min_change,
                force=force,
                soc=soc,
                calls=calls,
                one_build=one_build,
                whole_run=whole_run,
                diff=not no_diff,
                monitor=monitor,
            )
        if output in ("md", "html") and not brief:
            assess_pairs([pair for pair in comparison.pairs if pair.decision != "NOISE"], monitor)
    options = reading_options(soc, whole_run=whole_run)
    write_comparison(comparison, output, brief=brief, options=options, ascii_only=ascii_only)

    if fail_on_regression and comparison.regressed:
        remark(f"npu-tui: {_regression(comparison)}")
        raise SystemExit(1)
    if refused := comparison.refused:
        raise IncomparableError(
            trn(
                "{count} pair refused: {reason}",
                "{count} pairs refused: {reason}",
                len(refused),
                reason=refused[0].reason,
            )
        )
    raise SystemExit(0)  # A return would first free each kernel.


def _baseline() -> SavedRun:
    from npu_tui.model.errors import UsageError
    from npu_tui.service.runs.saved_runs import baseline, check_baseline

    if run := baseline():
        return run
    check_baseline()
    raise UsageError(tr("there is no baseline: give BASE and NEW, or set one with `npu-tui baseline RUN`"))


def write_comparison(
    comparison: Comparison,
    output: str = "text",
    *,
    brief: bool = False,
    options: Sequence[str] = (),
    ascii_only: bool = False,
) -> None:
    from npu_tui.cli.output import progress_line, write_document, write_json
    from npu_tui.render.compare.blocks import comparison_blocks, comparison_title
    from npu_tui.render.compare.brief import brief_blocks, comparison_brief
    from npu_tui.render.compare.json import comparison_json

    title = comparison_title(comparison)
    if output == "json":
        with progress_line(beside_output=True) as monitor:
            write_json(
                comparison_brief(comparison, options) if brief else comparison_json(comparison, monitor)
            )
    elif brief:
        blocks = brief_blocks(comparison_brief(comparison, options))
        write_document(title, blocks, brief_format(output), ascii_only=ascii_only)
    else:
        write_document(
            title, comparison_blocks(comparison, complete=output != "text"), output, ascii_only=ascii_only
        )


def _regression(comparison: Comparison) -> str:
    from npu_tui.render.compare.words import overall_headline

    slower = sum(pair.decision == "REVERT" for pair in comparison.pairs)
    if slower and not comparison.fault and not any(each.steps.groups for each in comparison.totals):
        return trn("{count} kernel became slower", "{count} kernels became slower", slower)
    return f"{comparison.decision}: {overall_headline(comparison)}"
