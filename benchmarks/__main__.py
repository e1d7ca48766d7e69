"""`python -m benchmarks`: progress goes to stderr, and the results to stdout."""

import shlex
from collections.abc import Iterator
from fnmatch import fnmatch
from pathlib import Path

import click
import platformdirs

from benchmarks import explorer
from benchmarks.inputs import Input
from benchmarks.loading import Peers, earlier_version, measure_trial
from benchmarks.page import to_page, write_targets
from benchmarks.results import Results
from benchmarks.rows import ROWS
from benchmarks.targets import COMMAND_TARGETS, explorer_targets

_FEW_EVENTS, _EXPLORED, _LOADING = Input("rich", "10k"), Input("rich", "1M"), Input("rich", "10M")
_EXPLORER_ROWS = {
    "first-frame": [_EXPLORED],
    "opening": [Input("torch", "170M"), Input("database", "30k"), Input("ranks", "64")],
    "keys": [_FEW_EVENTS, _EXPLORED],
    "ascii-keys": [_EXPLORED],
    "views": [Input("torch", "170M")],
    "sorting": [Input("distinct-kernels", "50k")],
    "large-lanes": [Input("overlapped", "10k"), Input("overlapped", "10M")],
    "large-loading-keys": [_LOADING],
}
_NAMES = (*ROWS, *_EXPLORER_ROWS)
_EFFORT = explorer.Effort(key_rounds=8, idle_s=5)
_PAGE = Path(__file__).resolve().parent.parent / "docs" / "performance.md"


def _rows(context: click.Context, parameter: click.Parameter, text: str | None) -> list[str]:
    """Those that a list with commas names, in their order."""
    patterns = [word.strip() for word in text.split(",")] if text else []
    for pattern in patterns:
        if not any(fnmatch(name, pattern) for name in _NAMES):
            raise click.BadParameter(f"{pattern!r} is not one of {', '.join(_NAMES)}")
    return [name for name in _NAMES if any(fnmatch(name, pattern) for pattern in patterns)]


def _words(context: click.Context, parameter: click.Parameter, text: str) -> list[str]:
    try:
        return shlex.split(text)
    except ValueError as error:
        raise click.BadParameter(str(error)) from error


def _inputs(rows: list[str]) -> Iterator[Input]:
    for row in rows:
        yield from _EXPLORER_ROWS.get(row) or [trial.source for trial in ROWS[row]]


def _measure_row(results: Results, row: str, folder: Path, peers: Peers) -> None:
    for trial in ROWS.get(row, ()):
        measure_trial(results, trial, folder, peers)
    for source in _EXPLORER_ROWS.get(row, ()):
        _measure_explorer(results, row, source, folder)


def _measure_explorer(results: Results, row: str, source: Input, folder: Path) -> None:
    match row:
        case "first-frame":
            explorer.measure_first_frame(results, source, folder)
        case "opening":
            explorer.measure_opening(results, source, folder)
        case "keys":
            explorer.measure_keys(results, source, folder, _EFFORT)
        case "ascii-keys":
            explorer.measure_ascii_keys(results, source, folder)
        case "sorting":
            explorer.measure_sorting(results, source, folder, _EFFORT)
            explorer.measure_first_sort(results, source, folder)
        case "views":
            explorer.measure_model_views(results, source, folder, _EFFORT)
        case "large-lanes":
            explorer.measure_open_lanes(results, source, folder, _EFFORT)
        case "large-loading-keys":
            explorer.measure_keys_during_load(results, source, folder, _EFFORT)


@click.command()
@click.option("--only", default="*", callback=_rows, help=f"Some of {', '.join(_NAMES)}, with commas and *.")
@click.option("--skip", callback=_rows, help="Rows to leave out, such as 'large-*'.")
@click.option(
    "--runs",
    type=click.IntRange(0),
    default=3,
    show_default=True,
    help="Runs behind each median. 0 only writes the inputs.",
)
@click.option("--earlier", metavar="REVISION|FOLDER", help="Another version of npu-tui to run beside this.")
@click.option(
    "--perfetto",
    default="",
    metavar="COMMAND",
    callback=_words,
    help="Loads a trace into Perfetto's engine and exits. The trace's path is appended.",
)
@click.option(
    "--folder",
    type=click.Path(file_okay=False, resolve_path=True, path_type=Path),
    default=platformdirs.user_cache_path("npu-tui") / "benchmarks",
    show_default=True,
    help="Where the inputs are kept. All take about 11 GB, and those that are not large 2 GB.",
)
@click.option(
    "--results",
    "saved",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Add to the figures in this file, so that the benchmark can run in parts.",
)
@click.option("--write", is_flag=True, help="Put the targets' tables into docs/performance.md.")
def command(
    only: list[str],
    skip: list[str],
    runs: int,
    earlier: str | None,
    perfetto: list[str],
    folder: Path,
    saved: Path | None,
    write: bool,
) -> None:
    """Measure npu-tui against its speed targets, and print the results as Markdown.

    Exits with 1 if a measurement fails. A missed target is only reported.
    """
    rows, results = [row for row in only if row not in skip], Results()
    targets = {
        "Commands": COMMAND_TARGETS,
        "The explorer": list(explorer_targets(str(_EXPLORED), str(_LOADING))),
    }
    try:
        peers = Peers(perfetto, earlier_version(earlier, folder) if earlier else None)
        if saved and saved.exists():
            results.add_saved(saved)
        for source in _inputs(rows):
            source.write(folder)
        for row in rows * runs:
            _measure_row(results, row, folder, peers)
            if saved:
                results.save(saved)
        if write:
            write_targets(_PAGE, results, targets)
    except OSError as error:
        raise click.ClickException(str(error)) from error
    click.echo(to_page(results, targets), nl=False)
    raise SystemExit(1 if results.failures else 0)


if __name__ == "__main__":
    command()
