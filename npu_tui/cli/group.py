"""The `npu-tui` command: finds the subcommand, and runs it."""

import atexit
import gc
import io
import os
import sys
from contextlib import suppress
from importlib import import_module
from typing import Any

import click
from click.shell_completion import CompletionItem

from npu_tui import __version__
from npu_tui.cli.failure import EXIT_INTERRUPTED, EXIT_OUT_OF_MEMORY, check_memory, report_failure
from npu_tui.cli.translation import choose_language, translated
from npu_tui.model.host import OBJECTS_BETWEEN_COLLECTIONS, cap_threads

COMMANDS = {
    "explore": "explore",
    "report": "report",
    "compare": "compare",
    "results": "results",
    "collect": "collect",
    "sweep": "sweep",
    "import": "import_run",
    "runs": "runs",
    "baseline": "baseline",
    "tiles": "tiles",
    "export": "export",
    "doctor": "doctor",
    "skill": "skill",
    "schema": "schema",
    "completion": "completion",
}
"""Each module, in this package, has a click command called `command`."""

_OWN_OPTIONS = ("-h", "--help", "--version")


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        return translated(import_module(f"npu_tui.cli.{COMMANDS[cmd_name]}").command)

    def invoke(self, ctx: click.Context) -> Any:
        """click would exit with the gates' status after Ctrl-C, or when the output's reader has left."""
        try:
            try:
                return super().invoke(ctx)
            finally:
                sys.stdout.flush()
        except (KeyboardInterrupt, click.Abort):
            ctx.exit(EXIT_INTERRUPTED)
        except BrokenPipeError as error:
            ctx.exit(report_failure(error))

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        explores = args[0] not in (*COMMANDS, *_OWN_OPTIONS) if args else not ctx.resilient_parsing
        try:
            return super().parse_args(ctx, ["explore", *args] if explores else args)
        except BrokenPipeError as error:  # From --help or --version.
            ctx.exit(report_failure(error))

    def shell_complete(self, ctx: click.Context, incomplete: str) -> list[CompletionItem]:
        """The first word is a command or, if none begins like it, a path."""
        return super().shell_complete(ctx, incomplete) or [CompletionItem(incomplete, type="file")]


@click.group(
    cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110}
)
@click.version_option(__version__, message="npu-tui %(version)s")
def npu_tui() -> None:
    """Explore Huawei Ascend NPU profiler output in the terminal.

    \b
      npu-tui PATH      open a capture; short for `npu-tui explore PATH`
      npu-tui --demo    open synthetic samples
      npu-tui           choose among saved runs and the captures under this folder

    PATH is a file, a folder at any level of a capture, or a saved run's id or label.

    Exit status: 0 done, 1 a --fail-on gate failed, 2 usage, 3 unreadable or incomparable input,
    4 collection failed, 70 a fault in npu-tui, 71 out of memory, 74 the disk is full.
    """


def main() -> None:
    cap_threads()
    gc.set_threshold(OBJECTS_BETWEEN_COLLECTIONS)
    # Python has no stream for one that the shell closed.
    sys.stdout, sys.stderr = sys.stdout or io.StringIO(), sys.stderr or io.StringIO()
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="replace")
    try:
        check_memory()
        choose_language()
        translated(npu_tui).main(prog_name="npu-tui")
    except (SystemExit, KeyboardInterrupt):
        raise
    except BaseException as error:  # A panic in polars is no Exception.
        try:
            sys.exit(report_failure(error))
        except MemoryError:
            os._exit(EXIT_OUT_OF_MEMORY)


def run() -> None:
    """`main` as a whole process, which ends without freeing each object: that takes a tenth of a report."""
    stops: list[SystemExit] = []
    atexit.register(_leave, stops)  # The first to be registered is the last to run.
    try:
        main()
    except SystemExit as stop:
        stops.append(stop)  # With it, all that the command held when it raised.
        raise


def _leave(stops: list[SystemExit]) -> None:
    """Without a status, or with output that cannot be written, Python ends in its usual way."""
    if stops and isinstance(status := stops[0].code, int):
        with suppress(OSError, ValueError):
            sys.stdout.flush()
            sys.stderr.flush()
            os._exit(status)
