"""`npu-tui doctor`."""

import click


@click.command("doctor")
@click.option("--format", "output", type=click.Choice(["text", "json"]), default="text", show_default=True)
def command(output: str) -> None:
    """Say what was found of CANN, the NPU and the terminal, and how to fix what is missing."""
    from npu_tui.cli.output import write_document, write_json
    from npu_tui.render.doctor import diagnosis_blocks, diagnosis_json
    from npu_tui.service.collect.doctor import diagnose

    if output == "json":
        write_json(diagnosis_json(diagnose()))
    else:
        write_document("npu-tui doctor", diagnosis_blocks(diagnose()), output)
