"""`npu-tui [PATH...]`."""

import os
import sys
from collections.abc import Sequence
from typing import Any

import click

from npu_tui.cli.judging import judging_options
from npu_tui.model.language import tr

_ESCAPE_DELAY_MS = "15"
"""How long Esc waits for the rest of another key's code. A terminal sends each code in one piece."""


@click.command("explore")
@click.argument("paths", nargs=-1, type=click.Path(readable=False), metavar="[PATH]...")
@click.option("--demo", is_flag=True, help="Open the synthetic samples.")
@judging_options
@click.option("--theme", metavar="NAME", help="dark, light or colourblind. It is remembered.")
@click.option("--no-mouse", is_flag=True, help="Leave the mouse to the terminal, for selecting text.")
@click.pass_context
def command(
    context: click.Context,
    /,
    paths: Sequence[str],
    demo: bool,
    theme: str | None,
    no_mouse: bool,
    **judging: Any,
) -> None:
    """Open captures in the explorer (the default command). With no terminal, print the text report."""
    from npu_tui.model.errors import UsageError
    from npu_tui.model.host import sample_paths, set_own_variable

    if demo:
        paths = [*paths, *sample_paths()]
    if not (sys.stdin and sys.stdin.isatty() and sys.stdout.isatty()) or os.environ.get("TERM") == "dumb":
        from npu_tui.cli import report

        if not paths:
            raise UsageError(tr("there is no terminal for the explorer, and no PATH to report on"))
        context.invoke(report.command, paths=paths, **judging)
        return

    if "ESCDELAY" not in os.environ:
        set_own_variable("ESCDELAY", _ESCAPE_DELAY_MS)  # Textual reads it when it is imported.
    from npu_tui.ui.launch import explore
    from npu_tui.ui.request import Request

    request = Request(
        paths=tuple(paths),
        kernel=judging["kernel"],
        soc=judging["soc"],
        tensors=judging["tensors"],
        op=judging["op"],
        context=judging["context"],
        written_in=judging["written_in"],
        source=judging["source"],
        step=judging["step"],
        whole_run=judging["whole_run"],
        facts=judging["facts"],
        packs=tuple(judging["packs"]),
        use_cache=not judging["no_cache"],
        on_first_kernel=demo,
    )
    context.exit(explore(request, theme=theme, ascii_only=judging["ascii_only"], mouse=not no_mouse))
