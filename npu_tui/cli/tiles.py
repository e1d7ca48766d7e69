"""`npu-tui tiles`."""

from typing import Any

import click

from npu_tui.model.errors import UsageError
from npu_tui.model.language import tr


@click.command("tiles")
@click.option(
    "--soc", required=True, metavar="SOC", help="The chip, such as Ascend910B3, or a2, a3, a5, 310p."
)
@click.option(
    "--op",
    required=True,
    metavar="TYPE",
    help="The operator's type, such as MatMul, or its family: "
    "elementwise, reduction, broadcast, conversion, matmul, mc2.",
)
@click.option(
    "--tensors",
    required=True,
    metavar="SPEC",
    help="Inputs, then outputs: '64x64:fp16,64x64:fp16->64x64:fp16'.",
)
@click.option(
    "--tile",
    metavar="TILE",
    help="Check these tiles instead: 8192,16384 or ROWSxCOLUMNS; for a matmul MxNxKxK0, each N or LOW..HIGH.",
)
@click.option("--buffers", type=click.IntRange(1, 8), help="Buffers of each queue; 2 is double buffering.")
@click.option(
    "--scratch",
    "scratch_bytes",
    type=click.IntRange(0, 4096),
    default=0,
    metavar="BYTES",
    help="Temporaries in UB for each element of a tile: 8 for two of fp32.",
)
@click.option("--compute-only", metavar="PATH", help="MC2: the run of the compute alone.")
@click.option("--comm-only", metavar="PATH", help="MC2: the run of the communication alone.")
@click.option("--compute-us", type=float, metavar="US", help="MC2: the time of the compute alone.")
@click.option("--comm-us", type=float, metavar="US", help="MC2: the time of the communication alone.")
@click.option(
    "--first",
    type=click.Choice(["comm", "compute"]),
    default="comm",
    show_default=True,
    help="MC2: the half that a chunk passes through first.",
)
@click.option("--chunks", "most_chunks", type=click.IntRange(2, 64), help="MC2: the most chunks to allow.")
@click.option(
    "--top", type=click.IntRange(1), help="How many to show and to sweep.  [default: 10; 15 for mc2]"
)
@click.option(
    "--format",
    "output",
    type=click.Choice(["text", "json", "csv", "md", "html"]),
    default="text",
    show_default=True,
)
@click.option("--ascii", "ascii_only", is_flag=True, help="Draw with ASCII only.")
def command(
    compute_only: str | None,
    comm_only: str | None,
    first: str,
    top: int | None,
    output: str,
    ascii_only: bool,
    **asked: Any,
) -> None:
    """List the tilings that fit a core's buffers, ready for a sweep."""
    from npu_tui.cli.output import write_document, write_json
    from npu_tui.render.tiles.blocks import tiles_blocks, tiles_title
    from npu_tui.render.tiles.json import tiles_csv, tiles_json
    from npu_tui.service.assess.tiles import TilesRequest, halves_us, list_tiles, tiled_family

    is_mc2 = tiled_family(asked["op"]) == "mc2"
    of_mc2 = (compute_only, comm_only, asked["compute_us"], asked["comm_us"], asked["most_chunks"])
    if not is_mc2 and any(value is not None for value in of_mc2):
        raise UsageError(tr("the times of the halves and --chunks need --op mc2"))
    if compute_only or comm_only:
        asked["compute_us"], asked["comm_us"] = halves_us(compute_only, comm_only)
    listed = list_tiles(TilesRequest(comm_first=first == "comm", **asked))
    top = top or (15 if is_mc2 else 10)
    if output == "json":
        write_json(tiles_json(listed, top))
    elif output == "csv":
        click.echo(tiles_csv(listed).encode(), nl=False)
    else:
        write_document(tiles_title(listed), tiles_blocks(listed, top), output, ascii_only=ascii_only)
