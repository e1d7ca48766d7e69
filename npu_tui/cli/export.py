"""`npu-tui export`."""

from typing import Any

import click

from npu_tui.model.language import tr, trn


@click.command("export")
@click.argument("path", type=click.Path(readable=False))
@click.option(
    "-o", "--output", "out", required=True, type=click.Path(readable=False), help="The file to write."
)
@click.option(
    "--format",
    type=click.Choice(["chrome", "parquet", "csv"]),
    help="By default .parquet and .csv name their format, and any other file is a Chrome trace.",
)
@click.option("--what", type=click.Choice(["events", "counters"]), default="events", show_default=True)
@click.option("--kernel", metavar="NAME[#N]", help="Only this kernel.")
@click.option("--trace", metavar="LABEL", help="Only this trace, where a kernel has several.")
@click.option("--soc", metavar="SOC", help="The chip, such as Ascend910B3, if the capture does not name it.")
@click.option("--clock-mhz", type=float, help="The core clock, for a trace that counts cycles.")
@click.option("--force", is_flag=True, help="Replace the output file if it exists.")
def command(path: str, out: str, **options: Any) -> None:
    """Write a trace for Perfetto, or events or counters as a table.

    \b
      npu-tui export PATH -o trace.json       in true microseconds; trace.json.gz is compressed
      npu-tui export PATH -o events.parquet
      npu-tui export PATH --what counters -o counters.csv
    """
    from npu_tui.cli.output import progress_line, remark
    from npu_tui.service.export.write import export

    with progress_line() as monitor:
        result = export(path, out, monitor=monitor, **options)
    for warning in result.warnings:
        remark(tr("warning: {message}", message=warning.message))
    if result.what == "events":
        rows = trn("{count} event", "{count} events", result.rows)
    else:
        rows = trn("{count} row", "{count} rows", result.rows)
    if result.synthetic:
        remark(tr("Wrote {rows} of synthetic data to {path}", rows=rows, path=result.path))
    else:
        remark(tr("Wrote {rows} to {path}", rows=rows, path=result.path))
