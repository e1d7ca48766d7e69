"""`npu-tui compare`."""

import click


def _fraction(context: click.Context, option: click.Parameter, text: str) -> float:
    try:
        return float(text.removesuffix("%")) / (100 if text.endswith("%") else 1)
    except ValueError:
        raise click.BadParameter(f"give a share such as 2% or 0.02, not {text!r}") from None


@click.command("compare")
@click.argument("sides", nargs=-1, required=True, type=click.Path(readable=False), metavar="[BASE] NEW")
@click.option(
    "--kernel", metavar="NAME", help="Only this kernel: NAME, NAME#N, or OLD=NEW if it was renamed."
)
@click.option(
    "--noise",
    default="5%",
    show_default=True,
    metavar="SHARE",
    callback=_fraction,
    help="With few launches, a change inside this band is NOISE. Give 2% or 0.02.",
)
@click.option(
    "--min-change",
    default="0.1%",
    show_default=True,
    metavar="SHARE",
    callback=_fraction,
    help="A smaller change is NOISE however many launches prove it.",
)
@click.option("--force", is_flag=True, help="Compare although the conditions of measurement differ.")
@click.option("--soc", metavar="SOC", help="The chip, where the captures do not name it.")
@click.option(
    "--format", "output", type=click.Choice(["text", "json", "md", "html"]), default="text", show_default=True
)
@click.option("--ascii", "ascii_only", is_flag=True, help="Draw the text format with ASCII only.")
@click.option("--fail-on-regression", is_flag=True, help="Exit with 1 if any pair is REVERT.")
def command(
    sides: tuple[str, ...],
    kernel: str | None,
    noise: float,
    min_change: float,
    force: bool,
    soc: str | None,
    output: str,
    ascii_only: bool,
    fail_on_regression: bool,
) -> None:
    """Say whether a change helped: KEEP, REVERT or NOISE, and why.

    BASE and NEW are paths, or saved runs' ids or labels. NEW alone is compared with the baseline.
    """
    from npu_tui.cli.output import progress_line, remark, show
    from npu_tui.model.errors import IncomparableError, UsageError
    from npu_tui.model.text import counted
    from npu_tui.render.compare import report as compare_report
    from npu_tui.render.compare.view import comparison_view
    from npu_tui.render.drawing.palette import load_palette
    from npu_tui.service.compare import compare
    from npu_tui.service.runs import baseline, check_baseline

    if len(sides) > 2:
        raise UsageError(f"compare takes BASE and NEW, not {len(sides)} arguments")
    base = sides[0] if len(sides) == 2 else baseline()
    if base is None:
        check_baseline()
        raise UsageError("there is no baseline: give BASE and NEW, or set one with `npu-tui baseline RUN`")

    with progress_line() as progress:
        comparison = compare(
            base,
            sides[-1],
            kernel=kernel,
            noise=noise,
            min_change=min_change,
            force=force,
            soc=soc,
            progress=progress,
        )
    writers = {
        "json": compare_report.comparison_json,
        "md": compare_report.comparison_markdown,
        "html": compare_report.comparison_html,
    }
    if output in writers:
        click.echo(writers[output](comparison).encode(), nl=False)
    else:
        show(comparison_view(comparison, load_palette()), ascii_only=ascii_only)

    if fail_on_regression and comparison.regressed:
        slower = sum(pair.decision == "REVERT" for pair in comparison.pairs)
        remark(f"npu-tui: {counted(slower, 'kernel')} became slower")
        raise SystemExit(1)
    if refused := comparison.refused:
        raise IncomparableError(f"{counted(len(refused), 'pair')} refused: {refused[0].reason}")
