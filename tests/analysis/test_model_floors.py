"""The floors of what dominates a model: attention, convolutions, experts and cold weights."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from npu_tui.analysis.floor.cold import step_floor_us, with_cold_weights
from npu_tui.analysis.floor.least_time import Floor, kernel_floor
from npu_tui.model.chips import FAMILIES, MIB
from npu_tui.model.errors import UsageError
from npu_tui.model.operators import operator_named
from npu_tui.service.runs.captures import open_captures, open_described
from npu_tui.service.runs.tensors import describe_kernels
from tests.analysis.made_up_runs import run_of, task

DENSE = 2 * 2 * 8 * 512 * 512 * (64 + 64)
"""Batch 2, 8 heads of 64, and 512 tokens. There are 2 heads of keys."""
STATISTICS = "2x8x512x8:fp32"
PEAK = 8192 * 24 * 1800


@pytest.mark.parametrize(
    ("q", "kv"),
    [
        ("512x2x512", "512x2x128"),
        ("2x512x512", "2x512x128"),
        ("2x8x512x64", "2x2x512x64"),
        ("2x512x8x64", "2x512x2x64"),
    ],
)
@pytest.mark.parametrize("slots", ["", "-,-:uint8,-,"])
def test_attention_has_one_count_in_every_layout(q, kv, slots):
    forward = kernel_floor(task(f"FlashAttentionScore {q},{kv},{kv},{slots}->{STATISTICS},-,{q}"))
    assert (forward.operations, forward.estimates) == (DENSE, ())
    assert kernel_floor(task(f"attention {q},{kv},{kv}->{q}")).operations == DENSE
    inputs = f"{q},{kv},{kv},{q},{slots}2048x2048:bool,{STATISTICS},{STATISTICS},{q}"
    backward = kernel_floor(task(f"FlashAttentionScoreGrad {inputs}->{q},{kv},{kv}"))
    assert (backward.operations, backward.estimates) == (2.5 * DENSE / 2, ("mask",))


@pytest.mark.parametrize(
    ("line", "operations"),
    [
        ("PromptFlashAttention 300x77x512,300x77x512,300x77x512->300x77x512", 4 * 300 * 77 * 77 * 512),
        ("PromptFlashAttention 2x8x4096x64,2x8x77x64,2x8x77x64->2x8x4096x64", 4 * 2 * 8 * 4096 * 77 * 64),
        ("FlashAttentionScore 1x4x512x64,1x4x512x64,1x4x512x64,1x4x512x512->1x4x512x64", 4 * 4 * 512**2 * 64),
        ("FlashAttentionScore 1x4x512x192,1x4x512x192,1x4x512x128->1x4x512x128", 2 * 4 * 512**2 * 320),
        (
            "FusedInferAttentionScore 6000x4x128,6000x1x128,6000x1x128,"
            "-,2048x2048:int8,3:int64,3:int64->6000x4x128",
            3 * 4 * 2000**2 * 4 * 128 / 2,
        ),
        (
            "FlashAttentionScore 6000x4x128,6000x4x128,6000x4x128,3:int64->6000x4x8:fp32,6000x4x128",
            3 * 4 * 2000**2 * 4 * 128,
        ),
    ],
)
def test_attention_with_other_lengths_and_head_sizes(line, operations):
    assert kernel_floor(task(line)).operations == operations


def test_an_estimate_never_says_stop():
    line = "FlashAttentionScore 1x8x4096x128,1x8x4096x128,1x8x4096x128{}->1x8x4096x128"
    dense_us = 4 * 8 * 4096**2 * 128 / PEAK
    assert kernel_floor(task(line.format(""), dense_us / 0.9)).near_limit
    masked = kernel_floor(task(line.format(",2048x2048:bool"), dense_us / 2 / 0.9))
    assert masked.reached_pct == pytest.approx(90) and not masked.near_limit
    assert "causal mask" in "".join(masked.doubts())


def test_under_a_window_the_cubes_own_time_is_counted():
    line = "FlashAttentionScore 1x8x32768x128,1x8x32768x128,1x8x32768x128,2048x2048:bool->1x8x32768x128"
    floor = kernel_floor(task(line, 1500, cube_us=500))
    assert (floor.us, floor.estimates) == (pytest.approx(500), ("cube_time",))
    assert kernel_floor(task(line, 1500)).cause == "estimate_beaten"


@pytest.mark.parametrize(
    ("line", "token_bytes"),
    [
        ("FusedInferAttentionScore 6x32x128,900x128x512,900x128x512,-,6:int64,6x64:int32->6x32x128", 2048),
        ("IncreFlashAttention 6x32x1x128,900x4x128x128:int8,900x4x128x128:int8,6x64:int32->6x32x1x128", 1024),
        ("PagedAttentionMaskNdKernel 6x32x128,900x128x16x128,900x128x16x128,6x64:int32->6x32x128", 8192),
        ("IncreFlashAttention 6x32x1x128,6x4x8192x128,6x4x8192x128,6:int64->6x32x1x128", 2048),
        (
            "FusedInferAttentionScore 6x16x1x512,900x1x128x512,900x1x128x512,6:int64,6x64:int32,"
            "6x16x1x64,900x1x128x64->16x6x1x512",
            2 * (512 + 64),
        ),
    ],
)
def test_attention_reads_only_the_context_from_its_cache(line, token_bytes):
    assert kernel_floor(task(line)).cause == "no_context"
    (capture,) = describe_kernels([run_of([line], us=1e4)], context=1000)
    floor = kernel_floor(capture.kernels[0])
    assert floor.work.weight_bytes == 6 * 1000 * token_bytes and floor.work.bytes_estimate == "context"


def test_a_context_is_above_zero():
    with pytest.raises(UsageError, match="no context length"):
        describe_kernels([], context=0)


@pytest.mark.parametrize(
    "line",
    [
        "Conv2D 8x32x56x56,64x32x3x3,64->8x64x28x28",
        "Conv2D 8x56x56x32::NHWC,3x3x32x64::HWCN->8x28x28x64::NHWC",
        "Conv2D 8x2x56x56x16::NC1HWC0,18x4x16x16::FRACTAL_Z->8x4x28x28x16::NC1HWC0",
        "Conv2DBackpropInput 4:int32,64x32x3x3,8x64x28x28->8x32x56x56",
        "Conv2DBackpropFilter 8x32x56x56,4:int32,8x64x28x28->64x32x3x3:fp32",
        "Conv3DV2 8x4x2x7x28x16::NDC1HWC0,18x4x16x16::FRACTAL_Z_3D->8x4x4x7x28x16::NDC1HWC0",
    ],
)
def test_a_convolution_and_its_gradients_have_one_count(line):
    assert kernel_floor(task(line)).operations == 2 * (64 * 32 * 3 * 3) * (8 * 28 * 28)


@pytest.mark.parametrize(
    "line",
    [
        "ScatterPaKvCache 6x4x128,900x128x4x128,6:int32,6x4x128,900x128x4x128->900x128x4x128,900x128x4x128",
        "ReshapeAndCacheNdKernel 6x4x128,6x4x128,900x128x4x128,900x128x4x128,6:int32",
    ],
)
def test_a_cache_write_moves_twice_the_new_values(line):
    assert kernel_floor(task(line)).bytes == 2 * (2 * 6 * 4 * 128 * 2)


@pytest.mark.parametrize(
    "line",
    [
        "GroupedMatmul 4096x1024:int8,8x1024x512:int8,-,8x512:fp32,8:int64->4096x512",
        "GroupedMatmulSwigluQuant 4096x1024:int8,8x16x64x16x32:int8:FRACTAL_NZ,8x512:fp32->4096x256:int8",
        "GroupedMatmulSwigluQuantV2 4096x1024:int8,4096:fp32,8:int64,8x1024x512:int8->4096x256:int8",
    ],
)
def test_a_grouped_matmuls_sides_are_its_weights(line):
    floor = kernel_floor(task(line))
    assert (floor.cube_us, floor.work.weight_bytes) == (pytest.approx(4096 * 1024 * 512 / PEAK), 4 * MIB)


def test_rows_that_are_only_capacity_give_the_cube_no_floor():
    one_expert_us = 1.88 * 2 * 16 * 4096 * 1024 / PEAK
    line = "GroupedMatmul 2048x4096,32x4096x1024,32:int64->2048x1024"
    floor = kernel_floor(task(line, 60, cube_us=9 * one_expert_us, cold_weights=True))
    assert (floor.cube_us, floor.work.experts, floor.estimates) == (None, 9, ("experts", "cold"))
    assert floor.us == pytest.approx(9 * 8 * MIB / 1.75e6)


def test_a_matmuls_floor_is_never_above_its_cubes_time():
    line = "MatMul 4096x4096,4096x4096->4096x4096"
    assert kernel_floor(task(line, 500, cube_us=450)).us == pytest.approx(2 * 4096**3 / PEAK)
    assert kernel_floor(task(line, 500, cube_us=200)).us == pytest.approx(200)
    assert kernel_floor(task(line, 300, cube_us=200)).cause == "beaten"


def test_quantised_matmuls_stream_in_decode_and_multiply_in_prefill():
    """The times are medians that were measured on an A3."""
    line = "QuantBatchMatmulV3 {m}x5120:int8,544x320x16x32:int8:FRACTAL_NZ,17408:fp32->{m}x17408"
    decode = kernel_floor(task(line.format(m=20), 73.8, "910_9382", cold_weights=True))
    prefill = kernel_floor(task(line.format(m=15364), 4522.6, "910_9382", cold_weights=True))
    assert [(each.bound, round(each.reached_pct)) for each in (decode, prefill)] == [
        ("memory", 67),
        ("compute", 86),
    ]


LAYER = ["MatMul 4x4096,4096x4096->4x4096", "Add", "Mul", "RmsNorm", "SwiGlu"]


def test_l2_is_allowed_for_once_in_a_step():
    def matmul(layers, steps):
        step = np.repeat(np.arange(steps), layers * len(LAYER))
        return with_cold_weights(run_of(LAYER * layers * steps, us=21, steps=step)).kernels[0]

    assert kernel_floor(matmul(layers=4, steps=50)).bound == "l2"
    cold = kernel_floor(matmul(layers=20, steps=2))
    assert cold.us == pytest.approx(32 * MIB / 1.75e6) and cold.streams_weights and not cold.near_limit
    assert step_floor_us([(matmul(20, 1), 20)]) == pytest.approx((640 - 192) * MIB / 1.75e6)


def test_weights_that_were_prefetched_keep_the_sound_floor():
    floor = kernel_floor(task(LAYER[0], us=10, cold_weights=True))
    assert (floor.bound, floor.estimated) == ("l2", False)


def test_an_inferred_chip_has_the_largest_l2_that_it_may_have():
    line = "Add 8192x8192,8192x8192->8192x8192"
    inferred = replace(task(line), chip=replace(FAMILIES["a2"], cube_cores=20), clock_mhz=1650)
    kernels = (inferred, task(line, soc="910B4"), task(line, soc="910B4-1"), task(line, soc="950PR_957d"))
    assert [kernel_floor(each).rates.l2_bytes / MIB for each in kernels] == [168, 96, 168, 96]


@pytest.mark.parametrize(
    ("name", "family", "converts"),
    [
        ("Default/Cast-op3", "elementwise", True),
        ("trans_TransData_9", "conversion", True),
        ("BroadcastTo", "broadcast", False),
        ("TransposeBatchMatMul", "matmul", False),
        ("GemmaRmsNorm", "reduction", False),
        ("gemma_rms_norm", "reduction", False),
        ("MoeDistributeCombineV2", "experts_exchange", False),
        ("AllGatherMatmul", "mc2", False),
        *((family, family, False) for family in ("elementwise", "reduction", "conversion", "attention")),
    ],
)
def test_one_table_names_each_operators_family(name, family, converts):
    assert (operator_named(name).family, operator_named(name).converts) == (family, converts)


_SHAPES = st.lists(st.sampled_from(["0", "1", "8", "16", "512"]), min_size=1, max_size=5).map("x".join)
_TENSORS = st.tuples(_SHAPES, st.sampled_from(["bf16", "fp32", "int32", "bool"])).map(":".join)
_OPERATORS = "FlashAttentionScoreGrad IncreFlashAttention Conv2D GroupedMatmul MlaProlog Scatter MatMul"


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.sampled_from(_OPERATORS.split()), st.lists(_TENSORS, max_size=6), _TENSORS)
def test_no_shapes_give_a_floor_above_the_time(operator, inputs, output):
    kernel = task(f"{operator} {','.join(inputs)}->{output}", 50, cube_us=5, context_tokens=100)
    floor = kernel_floor(kernel)
    assert not isinstance(floor, Floor) or 0 < floor.us <= 50


@pytest.mark.parametrize(
    "path",
    [
        "corpus/torchnpu__msinsight-llm-large",
        "corpus/torchnpu__advisor-kernel-details",
        "runs/two-ranks-text",
    ],
)
def test_most_of_a_real_training_step_has_a_floor(shared, path):
    kernels = [each for each in open_captures(shared / path)[0].kernels if each.runs_on_cores]
    floors = {each: kernel_floor(each) for each in kernels}
    covered_us = sum(each.total_us for each, floor in floors.items() if isinstance(floor, Floor))
    assert covered_us > 0.97 * sum(each.total_us for each in kernels)
    for each, floor in floors.items():
        assert (
            floor.us <= each.durations_us.min() if isinstance(floor, Floor) else "beaten" not in floor.cause
        )


def floors_of(path, operator, **given):
    (capture,) = open_described([path], **given)
    return [kernel_floor(each) for each in capture.kernels if each.operator == operator]


def test_real_attention(corpus):
    path = corpus / "torchnpu__msinsight-llm-large"
    assert floors_of(path, "FlashAttentionScore")[0].us == pytest.approx(508.5 / 2, abs=0.1)
    assert floors_of(path, "FlashAttentionScoreGrad")[0].us == pytest.approx(1271 / 2, abs=0.2)


def test_a_real_decode_step(shared):
    moe = shared / "serving" / "qwen3-moe-decode"
    (head,) = floors_of(shared / "serving" / "paddleocr-decode-head", "MatMul")
    assert round(head.reached_pct) == 78 and head.streams_weights
    (qkv,) = (floor for floor in floors_of(moe, "MatMulV2") if floor.matmul.n == 5120)
    assert qkv.reached_pct == pytest.approx(50, abs=2)
    for experts in floors_of(moe, "GroupedMatmul"):
        assert experts.work.experts == 13 and 57 <= experts.reached_pct <= 68
    (attention,) = floors_of(moe, "FusedInferAttentionScore", context=2000)
    assert attention.us == pytest.approx(12 * 2000 * 2048 / 1.75e6)
