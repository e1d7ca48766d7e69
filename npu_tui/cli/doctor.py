"""`npu-tui doctor`."""

import click


@click.command("doctor")
@click.option("--format", "output", type=click.Choice(["text", "json"]), default="text", show_default=True)
def command(output: str) -> None:
    """Say what was found of CANN, the NPU and the terminal, and how to fix what is missing."""
    import json

    import msgspec

    from npu_tui.cli.output import show
    from npu_tui.render.doctor import diagnosis_text
    from npu_tui.render.drawing.palette import load_palette
    from npu_tui.service.doctor import diagnose

    diagnosis = diagnose()
    if output == "json":
        click.echo(json.dumps({"schema": "npu-tui.doctor/1", **msgspec.to_builtins(diagnosis)}, indent=2))
    else:
        show(diagnosis_text(diagnosis, load_palette()))
