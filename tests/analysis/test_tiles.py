"""`tiles`, against sums worked out by hand and the tiles that catlass's tuner counts."""

import csv
import io
import json
import math

import pytest
from click.testing import CliRunner
from hypothesis import given, settings
from hypothesis import strategies as st

from npu_tui.analysis.tiles.mc2 import Stages
from npu_tui.analysis.tiles.suggestion import tile_that_fits
from npu_tui.analysis.tiles.tiling import Patch, Sides
from npu_tui.cli.tiles import command
from npu_tui.collect.sweep.settings import parse_axes
from npu_tui.model.capture import Kernel
from npu_tui.model.chips import parse_soc
from npu_tui.model.errors import UsageError
from npu_tui.model.tensors import parse_tensors
from npu_tui.service.assess.tiles import TilesRequest, list_tiles

KIB = 1024
ADD = "8448x4096:fp16,8448x4096:fp16->8448x4096:fp16"
MATMUL = "8192x8192:fp16,8192x8192:fp16->8192x8192:fp16"
MC2 = "2304x8192:fp16,8192x8192:fp16->2304x8192:fp16"


def tilings(op, tensors, soc="Ascend910B3", **options):
    return list_tiles(TilesRequest(soc=soc, op=op, tensors=tensors, **options)).tilings


def printed(op, tensors, *options):
    arguments = ["--soc", "Ascend910B3", "--op", op, "--tensors", tensors, *options]
    return CliRunner().invoke(command, arguments, catch_exceptions=False).stdout


def uses(tiling):
    return {use.buffer: use.bytes / KIB for use in tiling.uses}


def test_an_add_runs_on_the_vector_cores_and_leaves_room_for_its_output():
    document = json.loads(printed("elementwise", ADD, "--format", "json"))
    best = document["candidates"][0]
    assert document["schema"] == "npu-tui.tiles/1"
    assert (best["blocks"], best["tile"], best["buffers"], best["loops"]) == (40, 15_616, 2, 56)
    assert (best["per_core"], best["last_core"]) == (865_280, 857_088)
    assert (best["use"]["UB"]["bytes"], best["use"]["UB"]["capacity_bytes"]) == (183 * KIB, 184 * KIB)


def test_a_tile_that_gives_all_of_ub_to_the_inputs_is_pruned():
    (pruned,) = tilings("elementwise", ADD, tile="24576", buffers=2).pruned
    assert pruned.reason == "UB needs 288 KiB and has 184 KiB"


def test_only_blocks_with_work_are_counted():
    found = tilings("elementwise", "100000:fp16,100000:fp16->100000:fp16", soc="Ascend910B1")
    best = found.candidates[0]
    assert (best.blocks, best.share.elements, best.last_share.elements) == (40, 2560, 160)
    assert (best.tile.elements, best.loops, best.buffers) == (2560, 1, 1)
    assert [each.cause for each in found.pruned] == ["one_loop"]


def test_temporaries_and_mixed_types_take_their_room():
    best = tilings("elementwise", "4096x4096:int8,1:fp32->4096x4096:fp32", scratch_bytes=8).candidates[0]
    # 2 x (1 + 4) + 8 bytes an element, in whole 256 bytes of int8.
    assert best.tile.elements == 184 * KIB // 18 // 256 * 256


@pytest.mark.parametrize(
    ("op", "tensors", "tile", "ub_bytes", "combines"),
    [
        ("reduction", "4096x1000:fp32->4096:fp32", Patch(23, 1000), 2 * (23 * 4000 + 96), False),
        ("reduction", "4096x1000:fp32->1000:fp32", Patch(22, 1000), 2 * 23 * 4000, True),
        ("reduction", "4096x1001:fp16->4096x1001:fp16", Patch(23, 1001), 4 * 23 * 2016, False),
        ("reduction", "80x1000000:fp32->80x1:fp32", Patch(1, 23_488), 2 * (23_488 * 4 + 32), False),
        ("reduction", "10000000:fp32->1:fp32", Patch(1, 23_488), 2 * (23_488 * 4 + 32), True),
        ("reduction", "64x512x256:fp32->64x256:fp32", Patch(91, 256), 2 * 92 * 1024, False),
        ("broadcast", "4096x1024:fp16,1024:fp16->4096x1024:fp16", Patch(22, 1024), 2 * 45 * 2048, False),
        (
            "broadcast",
            "4096x1024:fp16,4096x1:fp16->4096x1024:fp16",
            Patch(22, 1024),
            2 * (44 * 2048 + 64),
            False,
        ),
        ("conversion", "4096x1000:fp16->1000x4096:fp16", Patch(128, 160), 4 * 128 * 160 * 2, False),
        # Channels change places with all 56 x 56 pixels, not with one row of them.
        ("conversion", "8x64x56x56:fp16->8x56x56x64:fp16", Patch(64, 352), 4 * 64 * 352 * 2, False),
        ("conversion", "4096x4096:fp32->4096x4096:fp16", Patch(1, 15_616), 2 * 6 * 15_616, False),
    ],
)
def test_each_family_gets_the_largest_tile_that_fits(op, tensors, tile, ub_bytes, combines):
    best = tilings(op, tensors).candidates[0]
    assert (best.tile, best.uses[0].bytes, best.combines) == (tile, ub_bytes, combines)


@settings(max_examples=80, derandomize=True, deadline=None)
@given(
    st.lists(st.sampled_from([1, 2, 3, 17, 64, 1000, 70_001]), min_size=1, max_size=3),
    st.sampled_from(["elementwise", "reduction", "broadcast", "conversion"]),
    st.sampled_from(["int4", "int8", "fp16", "fp64"]),
    st.integers(0, 2),
)
def test_candidates_fit_and_cover_every_element(sides, op, dtype, axis):
    if math.prod(sides) > 2**40 or math.prod(sides) == 1:
        return
    smaller = [1 if at == axis % len(sides) else side for at, side in enumerate(sides)]
    whole, part, turned = (f"{'x'.join(map(str, each))}:{dtype}" for each in (sides, smaller, sides[::-1]))
    tensors = {
        "elementwise": f"{whole}->{whole}",
        "reduction": f"{whole}->{part}",
        "broadcast": f"{whole},{part}->{whole}",
        "conversion": f"{whole}->{turned}",
    }
    found = tilings(op, tensors[op])
    assert found.candidates
    for each in found.candidates:
        assert each.uses[0].bytes <= 184 * KIB and 1 <= each.blocks <= 40
        assert each.blocks * each.loops * each.tile.elements >= math.prod(sides)


def test_the_usual_matmul_tile_just_fits_and_a_deeper_one_overflows_l0b():
    found = tilings("matmul", MATMUL)
    assert found.candidates[0].tile == Sides(128, 256, 256, 64)
    assert uses(found.candidates[0]) == {"L1": 384, "L0A": 32, "L0B": 64, "L0C": 128}
    (deeper,) = (each for each in found.pruned if each.tiling.tile == Sides(128, 256, 256, 128))
    assert deeper.reason == "L0B needs 128 KiB and has 64 KiB"


def test_as_many_tiles_fit_as_catlass_counts():
    assert len(tilings("matmul", MATMUL, tile="32..128x128..256x128..256x32..64").candidates) == 1701


def test_a_tile_cannot_have_the_last_128_bytes_of_l1():
    (pruned,) = tilings("matmul", MATMUL, tile="128x128x512x128").pruned
    assert pruned.reason == "L1 needs 512 KiB and has 511.88 KiB"


def test_an_operators_type_stands_for_its_family():
    assert tilings("MatMulV3", MATMUL) == tilings("matmul", MATMUL)
    for op in ("Conv2D", "FlashAttentionScore", "nonsense"):
        with pytest.raises(UsageError, match="no tilings are known"):
            tilings(op, MATMUL)


def test_a_small_matmul_gets_tiles_for_most_cores_and_none_past_its_sides():
    found = tilings("matmul", "256x1024:fp16,1024x512:fp16->256x512:fp16")
    assert (found.candidates[0].tile.m, found.candidates[0].tile.n) == (64, 128)
    thin = tilings("matmul", "5x40:int8,40x4096:int8->5x4096:int32").candidates
    assert {(each.tile.m, each.tile.k) for each in thin} == {(32, 64)}


@pytest.mark.parametrize(
    ("chunks", "us"),
    [([2304], 691.2), ([768] * 3, 537.6), ([*[512] * 4, 256], 512.0), ([256, *[512] * 4], 486.4)],
)
def test_the_two_stage_model(chunks, us):
    assert Stages(compute_us=460.8, comm_us=230.4).model_us(chunks) == pytest.approx(us)
    mirrored = Stages(compute_us=460.8, comm_us=230.4, comm_first=False)
    assert mirrored.model_us(chunks[::-1]) == pytest.approx(us)


def test_chunkings_are_ordered_by_the_model_within_the_limit_on_chunks():
    found = tilings("mc2", MC2, compute_us=460.8, comm_us=230.4)
    times = [round(each.model_us, 6) for each in found.candidates]
    assert times == sorted(times) and found.candidates[0].chunking.rows == (336, 656, 656, 656)
    assert all(sum(each.chunking.rows) == 2304 and len(each.chunking.rows) <= 4 for each in found.candidates)
    assert {each.cause for each in found.pruned} == {"chunk_count", "short_chunk"}
    more = tilings("mc2", MC2, compute_us=460.8, comm_us=230.4, most_chunks=5).candidates
    assert more[0].chunking.rows == (256, 512, 512, 512, 512)


def test_chunks_too_small_for_the_cores_are_pruned():
    found = tilings("mc2", "1024x512:fp16,512x512:fp16->1024x512:fp16", tile="128x256x256x64")
    assert not found.candidates
    assert found.pruned[-1].reason == "a long chunk has tiles for only 8 of 20 cores"


def test_chunkings_are_labelled_a_model_and_have_no_time_without_the_halves():
    assert "comes from a model" in printed("mc2", MC2)
    assert json.loads(printed("mc2", MC2, "--format", "json"))["candidates"][0]["model_us"] is None


@pytest.mark.parametrize("output", ["text", "md", "html"])
def test_every_readable_format_has_the_caveat_and_the_whole_sweep_command(output):
    text = printed("matmul", MATMUL, "--top", "3", "--format", output)
    assert "predicts no speed" in text
    assert "npu-tui sweep --vary M,N,K=128:256:256,128:256:128,256:128:256 -- ./app {M} {N} {K}" in text


@pytest.mark.parametrize(("op", "tensors"), [("elementwise", ADD), ("matmul", MATMUL), ("mc2", MC2)])
def test_sweep_reads_the_printed_values_as_the_candidates(op, tensors):
    document = json.loads(printed(op, tensors, "--top", "5", "--format", "json"))
    (axis,) = parse_axes([document["sweep"].split()[3]])
    wanted = [[str(each["values"][name]) for name in axis.names] for each in document["candidates"][:5]]
    assert [list(values) for values in axis.rows] == wanted


def test_the_csv_has_the_candidates_and_then_the_pruned():
    rows = list(csv.DictReader(io.StringIO(printed("elementwise", ADD, "--format", "csv"))))
    assert (rows[0]["tile"], rows[0]["ub_bytes"], rows[0]["reason"]) == ("15616", "187392", "")
    assert rows[-1]["reason"] == "UB needs 192 KiB and has 184 KiB"


@pytest.mark.parametrize(
    ("op", "tensors", "options", "message"),
    [
        ("elementwise", "8:fp17->8:fp16", {}, "unknown type"),
        ("elementwise", "8:fp16", {}, "give the outputs"),
        ("elementwise", "8x8:fp16,8:fp16->8x8:fp16", {}, "--op broadcast"),
        ("elementwise", ADD, {"soc": "Ascend310B4"}, "buffer sizes"),
        ("elementwise", ADD, {"tile": "0"}, "is no tile"),
        ("elementwise", "99999999x99999999:fp16->99999999x99999999:fp16", {}, "2.40 elements"),
        ("broadcast", "8x8:fp16,7:fp16->8x8:fp16", {}, "cannot be broadcast"),
        ("reduction", "8x8:fp16->7:fp16", {}, "axes reduced"),
        ("conversion", "8x8:fp16->8:fp16", {}, "same number"),
        ("matmul", ADD, {}, "not a matmul"),
        ("matmul", MATMUL, {"tile": "100x128x128x64"}, "multiples of 16"),
        ("matmul", MATMUL, {"tile": "16..999x16..999x16..999x16"}, "the limit is"),
        ("mc2", MC2, {"compute_us": 5}, "both halves"),
        ("mc2", MC2, {"compute_us": 5, "comm_us": math.nan}, "both halves"),
    ],
)
def test_what_cannot_be_tiled_is_refused_with_the_reason(op, tensors, options, message):
    with pytest.raises(UsageError, match=message):
        tilings(op, tensors, **options)


def test_advice_gets_a_tile_that_fits_the_kernels_own_chip():
    def kernel(tensors, soc, operator=None):
        return Kernel(
            name="k", operator=operator, tensors=parse_tensors(tensors), chip=soc and parse_soc(soc)
        )

    assert tile_that_fits(kernel(ADD, "910b3")).tile_words == "15616"
    assert tile_that_fits(kernel(MATMUL, "950PR_9589", "MatMul")).tile_words == "256x256x256, k0 64"
    assert tile_that_fits(kernel(ADD, None)) is None
