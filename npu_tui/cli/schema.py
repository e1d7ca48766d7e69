"""`npu-tui schema`."""

from importlib import import_module
from typing import Any

import click

OUTPUTS = {
    "report": "report.json:ReportJson",
    "report-brief": "report.brief_keys:ReportBriefJson",
    "compare": "compare.json:ComparisonJson",
    "compare-brief": "compare.brief:ComparisonBriefJson",
    "results": "results.json:ResultsJson",
    "results-brief": "results.brief:ResultsBriefJson",
    "tiles": "tiles.json:TilesJson",
    "runs": "runs:RunsJson",
    "doctor": "doctor:DoctorJson",
}
"""Each names its module in `render`, and its type."""


def json_schema(name: str) -> dict[str, Any]:
    import msgspec

    module, _, shape = OUTPUTS[name].partition(":")
    schema = msgspec.json.schema(getattr(import_module(f"npu_tui.render.{module}"), shape))
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", "title": f"npu-tui {name}", **schema}


@click.command("schema")
@click.argument("name", required=False, type=click.Choice(list(OUTPUTS)), metavar="[NAME]")
def command(name: str | None) -> None:
    """Print the JSON Schema of an output. Without NAME, list the outputs."""
    from npu_tui.cli.output import write_json

    if name:
        write_json(json_schema(name))
    else:
        click.echo("\n".join(OUTPUTS))
