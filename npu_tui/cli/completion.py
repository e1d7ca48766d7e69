"""`npu-tui completion`."""

import click


@click.command("completion")
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
@click.pass_context
def command(context: click.Context, /, shell: str) -> None:
    """Print the script for shell completion.

    \b
      bash, zsh:  eval "$(npu-tui completion bash)"
      fish:       npu-tui completion fish | source
    """
    from click.shell_completion import shell_complete

    context.exit(
        shell_complete(context.find_root().command, {}, "npu-tui", "_NPU_TUI_COMPLETE", f"{shell}_source")
    )
