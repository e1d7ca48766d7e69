"""`python -m benchmarks`: progress goes to stderr, and the results to stdout."""

import shlex
from collections.abc import Callable, Collection
from pathlib import Path

import click
import platformdirs

from benchmarks import explorer
from benchmarks.inputs import SHAPES, SIZES, Input
from benchmarks.loading import measure_loading
from benchmarks.page import to_page
from benchmarks.results import Results
from benchmarks.targets import targets

_PARTS = (*SHAPES, "first-frame", "keys", "loading-keys")


def _among(choices: Collection[str]) -> Callable[[click.Context, click.Parameter, str | None], list[str]]:
    """Parses a list with commas into those of `choices` that it names, in their order."""

    def parse(context: click.Context, parameter: click.Parameter, text: str | None) -> list[str]:
        choice = click.Choice(list(choices), case_sensitive=False)
        named = {choice.convert(word.strip(), parameter, context) for word in text.split(",")} if text else ()
        return [name for name in choices if name in named]

    return parse


def _words(context: click.Context, parameter: click.Parameter, text: str) -> list[str]:
    try:
        return shlex.split(text)
    except ValueError as error:
        raise click.BadParameter(str(error)) from error


@click.command()
@click.option("--runs", type=click.IntRange(1), help="Runs behind each median.  [default: 3]")
@click.option("--sizes", callback=_among(SIZES), help=f"Some of {','.join(SIZES)}.  [default: all]")
@click.option("--only", callback=_among(_PARTS), help=f"Some of {', '.join(_PARTS)}, with commas.")
@click.option("--quick", is_flag=True, help="A check of the benchmark itself: one short run, 10k and 100k.")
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
    help="Where the big files are kept. All sizes take about 8 GB.",
)
def command(
    runs: int | None, sizes: list[str], only: list[str], quick: bool, perfetto: list[str], folder: Path
) -> None:
    """Measure npu-tui against its speed targets, and print the results as Markdown.

    Exits with 1 if a measurement fails. A missed target is only reported.
    """
    runs = runs or (1 if quick else 3)
    sizes = sizes or (["10k", "100k"] if quick else list(SIZES))
    parts = only or _PARTS
    effort = explorer.Effort(key_rounds=2, idle_s=2) if quick else explorer.Effort(key_rounds=8, idle_s=5)
    middle = "1M" if sizes[-1] == "10M" else sizes[-1]
    explored, loading = Input("rich", middle), Input("rich", sizes[-1])
    loaded = [Input(shape, size) for shape in ("rich", "compact") for size in sizes]
    loaded += dict.fromkeys(
        Input(name, "100" if quick else size) for name, shape in SHAPES.items() for size in shape.sizes
    )

    results = Results()
    try:
        for _ in range(runs):
            for source in loaded:
                if source.shape in parts:
                    measure_loading(results, source, folder, perfetto)
            if "first-frame" in parts:
                explorer.measure_first_frame(results, explored, folder)
            if "keys" in parts:
                for source in dict.fromkeys((Input("rich", "10k"), explored)):
                    explorer.measure_keys(results, source, folder, effort)
                explorer.measure_ascii_keys(results, explored, folder)
                for size in dict.fromkeys(("10k", loading.size)):
                    explorer.measure_open_lanes(results, Input("overlapped", size), folder, effort)
                explorer.measure_sorting(
                    results, Input("distinct-kernels", "5k" if quick else "50k"), folder, effort
                )
            if "loading-keys" in parts:
                explorer.measure_keys_during_load(results, loading, folder, effort)
    except OSError as error:
        raise click.ClickException(str(error)) from error
    click.echo(to_page(results, targets(str(explored), str(loading)), runs), nl=False)
    raise SystemExit(1 if results.failures else 0)


if __name__ == "__main__":
    command()
