"""`npu-tui skill`."""

from importlib.resources import files

import click


@click.command("skill")
def command() -> None:
    """Print a SKILL.md that teaches a coding agent to tune a kernel with npu-tui.

    Save it as npu-tui/SKILL.md in the agent's folder of skills.
    """
    click.echo(files("npu_tui").joinpath("SKILL.md").read_bytes(), nl=False)
