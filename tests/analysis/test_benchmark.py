"""Invented test programs and models, and the real ones where they are at hand."""

import csv
from collections import Counter

import numpy as np
import pytest

from npu_tui.analysis.benchmark.find import benchmark_in, find_benchmark
from npu_tui.analysis.benchmark.names import function_name
from npu_tui.analysis.benchmark.program import Program
from npu_tui.analysis.benchmark.roles import may_be_work
from npu_tui.model.application import LaunchRole
from npu_tui.model.capture import Kernel, Tensor
from npu_tui.service.runs.reading import read_captures

TITLES = [
    "Op Name", "OP Type", "Task Type", "Task Start Time(us)", "Task Duration(us)", "Block Dim",
    "Input Shapes", "Input Data Types", "Input Formats",
]  # fmt: skip


def own(name, us=10, shape="4096", blocks=40, core="AI_VECTOR_CORE", operator=None):
    return [(name, operator or name, core, us, blocks, shape)]


def op(operator, us=5, shape="4096", core="AI_VECTOR_CORE", call=None):
    return [(f"aclnn{call or operator}_{operator}AiCore_{operator}", operator, core, us, 40, shape)]


def matmul(shape="512,512", us=50):
    return op("MatMulV3", us, shape, "AI_CORE", "Matmul")


RANDOM = op("DSARandomNormal", 900, core="DSA_SQE", call="InplaceNormal")
CHECK = op("IsClose") + op("ReduceAll")
FLUSH = op("ZerosLike", 150, "50331648", call="InplaceZero")
ATTENTION = own("_attn_fwd", 300, core="MIX_AIC")
MY_MATMUL = own("gemm_kernel", 80, "512,512", core="AI_CORE")


def capture_of(tmp_path, launches, *, shapes=True):
    start = 1000.0
    with (tmp_path / "op_summary_1.csv").open("w", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(TITLES)
        for name, operator, core, us, blocks, shape in launches:
            tensor = [f'"{shape}"', "FLOAT", "ND"] if shapes else ["N/A"] * 3
            writer.writerow([name, operator if shapes else "N/A", core, start, us, blocks, *tensor])
            start += us + 3
    return read_captures(tmp_path / "op_summary_1.csv", use_cache=False)[0]


def roles_of(capture):
    launches = Counter()
    for kernel in capture.kernels:
        launches[kernel.role.name.lower()] += kernel.launches
    return launches


BENCHMARKS = {
    "a Triton test": (
        RANDOM + op("Cast") + op("SoftmaxV2", 9) + own("fused_softmax") + CHECK
        + (FLUSH + own("fused_softmax")) * 9,
        "fused_softmax",
        {"set_up": 2, "reference": 1, "check": 2, "flush": 9, "tested": 10},
    ),
    "one launch and a check": (
        RANDOM * 2 + op("Add") + own("vector_add") + op("Sub") + op("Abs") + op("ReduceMax"),
        "vector_add",
        {"set_up": 2, "reference": 1, "tested": 1, "check": 3},
    ),
    "a flush of the harness's own, after the kernel": (
        (own("_Z4geluPf", 4) + own("_ZN5bench8clear_l2EPv", 140)) * 6,
        "_Z4geluPf",
        {"tested": 6, "flush": 6},
    ),
    "a sum that flushes, before a library's operator": (
        RANDOM + (op("ReduceSum", 170, "50331648") + op("Gelu")) * 6,
        "aclnnGelu_GeluAiCore_Gelu",
        {"set_up": 1, "flush": 6, "tested": 6},
    ),
    "a reference by hand, timed apart": (
        (op("Pows") + op("ReduceMean") + op("Rsqrt") + op("Mul")) * 5 + own("rms_kernel") * 5,
        "rms_kernel",
        {"reference": 20, "tested": 5},
    ),
    "a matmul that takes turns with the library's": (
        (MY_MATMUL + matmul()) * 5,
        "gemm_kernel",
        {"tested": 5, "reference": 5},
    ),
    "attention that is checked against matmuls": (
        matmul("64,8") + op("SoftmaxV2", shape="64") + matmul("64,64") + ATTENTION + CHECK + ATTENTION * 5,
        "_attn_fwd",
        {"tested": 6, "reference": 2, "set_up": 1, "check": 2},
    ),
    "slow first launches": (
        own("my_gelu", 30, operator="MyGelu") * 2 + own("my_gelu", operator="MyGelu") * 8,
        "my_gelu",
        {"tested": 10},
    ),
    "the user's own set-up and reference": (
        own("init_data", 99) + own("scan_naive", 500) * 4 + own("scan_v2") * 4 + own("verify_output"),
        "scan_v2",
        {"set_up": 1, "reference": 4, "tested": 4, "check": 1},
    ),
    "a custom operator among the library's": (
        RANDOM + op("Muls", shape="8") + own("SwiGluQuant") * 5,
        "SwiGluQuant",
        {"set_up": 2, "tested": 5},
    ),
    "a cast under test": (RANDOM + op("Cast") * 9, "aclnnCast_CastAiCore_Cast", {"set_up": 1, "tested": 9}),
}  # fmt: skip


@pytest.mark.parametrize("shapes", [True, False])
@pytest.mark.parametrize("name", BENCHMARKS)
def test_each_launch_of_a_benchmark_gets_its_role(tmp_path, name, shapes):
    launches, kernel, roles = BENCHMARKS[name]
    capture = capture_of(tmp_path, launches, shapes=shapes)
    benchmark = find_benchmark(capture)
    assert (benchmark.kernel.name, benchmark.is_plain, roles_of(capture)) == (kernel, True, roles)


MODELS = {
    "an MLP with the user's activation": (matmul("8,64") + own("gelu_kernel") + matmul("8,256")) * 9,
    "one pass of it": matmul("8,64") + own("gelu_kernel") + matmul("8,256"),
    "one matmul and the user's norm, with new input each step": (RANDOM + matmul() + own("rms_kernel")) * 9,
    "layers with the user's attention": (matmul("8,64") + ATTENTION + matmul("8,256") + op("Add")) * 9,
    "the user's matmul beside attention": (MY_MATMUL + own("FlashAttentionScore", 90, core="MIX_AIC")) * 9,
    "the user's optimizer": matmul("8,64") + op("Relu") + matmul("8,256") + own("adam_step") * 20,
    "all in Triton": (own("rms") + MY_MATMUL + own("rope") + ATTENTION + own("swiglu")) * 4,
    "all in the library": (matmul() + op("Relu")) * 9,
    "a compiled graph": own("MatMul_90", core="AI_CORE", operator="MatMul") * 5,
    "a collective": (own("add_kernel") + own("hcom_allReduce__1_0_1", core="HCCL")) * 5,
    "two stages of real work": (op("Mul", 12, "64") + own("combine_kernel", 20)) * 6,
}  # fmt: skip


@pytest.mark.parametrize("shapes", [True, False])
@pytest.mark.parametrize("name", MODELS)
def test_a_model_is_no_benchmark(tmp_path, name, shapes):
    assert find_benchmark(capture_of(tmp_path, MODELS[name], shapes=shapes)) is None


def test_settings_with_the_same_blocks_show_as_steps_in_the_time(tmp_path):
    trials = [row for us in (50, 20, 35) for row in (FLUSH + own("k", us)) * 6]
    assert roles_of(capture_of(tmp_path, trials + own("k", 18))) == {"flush": 18, "autotune": 12, "tested": 7}


def test_a_kernel_that_is_faster_without_its_flush_is_not_autotuned(tmp_path):
    launches = (FLUSH + own("k", 40)) * 12 + own("k", 20) * 8
    assert not find_benchmark(capture_of(tmp_path, launches)).autotunes


def test_two_kernels_of_the_users_are_both_under_test(tmp_path):
    benchmark = find_benchmark(capture_of(tmp_path, RANDOM + own("ln_fwd") * 5 + own("ln_bwd", 20) * 5))
    assert ([kernel.name for kernel in benchmark.tested], benchmark.is_plain) == (["ln_bwd", "ln_fwd"], False)


def test_several_shapes_of_one_kernel_are_plain(tmp_path):
    benchmark = find_benchmark(capture_of(tmp_path, own("scan", 5, "64") * 5 + own("scan", 9, "128") * 5))
    assert ([kernel.duration_us for kernel in benchmark.tested], benchmark.is_plain) == ([9, 5], True)


@pytest.mark.parametrize(
    ("settings", "shapes", "tested"),
    [
        ([(8, 90, 5), (48, 20, 5), (64, 60, 5), (48, 20, 1)], False, [48]),
        ([(8, 90, 5), (64, 60, 5), (48, 20, 5)], True, [48]),
        # A sweep by hand does not go on with the fastest. Without shapes, the blocks may follow the size.
        ([(48, 20, 5), (8, 90, 5)], True, [8, 48]),
        ([(48, 90, 5), (8, 20, 5)], False, [48, 8]),
    ],
)
def test_autotune_goes_on_with_the_fastest_setting(settings, shapes, tested):
    tensors = (Tensor("input", "4096", "FLOAT", "ND"),) if shapes else ()
    times = {blocks: us for blocks, us, _ in settings}
    order = np.array([list(times).index(blocks) for blocks, _, count in settings for _ in range(count)])
    kernels = [
        Kernel(name="k", blocks=blocks, tensors=tensors, durations_us=np.full(5, float(us)))
        for blocks, us in times.items()
    ]
    benchmark = benchmark_in(Program(kernels, order))
    assert [kernel.blocks for kernel in benchmark.tested] == tested
    assert list(benchmark.roles.values()).count(LaunchRole.AUTOTUNE) == len(kernels) - len(tested)


@pytest.mark.parametrize(
    "name", ["add", "_Z3addPf", "_ZL3addPf", "_Z3addILi128EEvPf", "_ZN2ns3addEPf", "void ns::add<8>(float*)"]
)
def test_a_functions_name_is_found_in_any_spelling(name):
    assert function_name(name) == "add"


@pytest.mark.parametrize(
    ("path", "kernel", "duration_us"),
    [
        ("corpus/msprof__triton-softmax", "softmax_kernel", 307),
        ("corpus/msprof__triton-serial-pair", "seeded_serial_kernel", 3280),
        ("corpus/msprof__add-pypto", "PYPTO_add_binary_kernel", 44.6),
        ("corpus/msprof__as-strided-renamed", "aclnnInplaceCopy_SliceAiCore_Slice", 12.9),
        ("runs/benchmark-with-flush", "_Z10add_customPfS_S_", 4.4),
        ("runs/mul-by-batch/torch_b8", "aclnnMul_MulAiCore_Mul", 3.44),
    ],
)
def test_real_benchmarks(shared, path, kernel, duration_us):
    for capture in read_captures(shared / path):
        benchmark = find_benchmark(capture)
        assert [each.name for each in benchmark.tested] == [kernel]
        assert benchmark.kernel.duration_us == pytest.approx(duration_us, rel=0.01)


@pytest.mark.parametrize(
    "path",
    [
        "corpus/msprof__msinsight-op-summary-old",
        "corpus/torchnpu__advisor-kernel-details",
        "corpus/torchnpu__msinsight-level1-older",
        "runs/compile-calls",
        "serving/paddleocr-decode-graph",
        "serving/paddleocr-decode-head",
        "serving/qwen3-4b-prefill-eager",
        "serving/qwen3-moe-decode",
    ],
)
def test_real_models(shared, path):
    assert [find_benchmark(capture) for capture in read_captures(shared / path)] == [None]


def test_a_reference_by_hand_may_take_turns_with_the_kernel(tmp_path):
    turn = own("fused_swiglu_kernel", 50) + op("Swish", 70, "64,64") + op("Mul", 70, "64,64")
    capture = capture_of(tmp_path, RANDOM + turn * 9)
    assert roles_of(capture) == {"set_up": 1, "tested": 9, "reference": 18}


def test_an_add_after_a_norm_is_no_reference_by_hand(tmp_path):
    capture = capture_of(tmp_path, RANDOM + (own("rms_norm_kernel", 50) + op("Add", 70, "64,64")) * 9)
    assert not capture.tested


def test_a_matmul_that_wakes_the_chip_and_a_maximum_that_flushes_are_the_harness(tmp_path):
    flush = op("ReduceMax", 300, "96,1024,1024")
    capture = capture_of(tmp_path, matmul("10240,10240", 7000) + (flush + own("gelu_kernel")) * 9)
    assert roles_of(capture) == {"set_up": 1, "flush": 9, "tested": 9}


@pytest.mark.parametrize(("cast_in_its_loop", "is_work"), [([], False), (op("Cast"), True)])
def test_a_cast_is_work_only_in_the_kernels_own_loop(tmp_path, cast_in_its_loop, is_work):
    by_hand = op("Cast") + op("Pows") + op("ReduceMean") + op("Rsqrt") + op("Mul")
    capture = capture_of(tmp_path, RANDOM + (cast_in_its_loop + own("rms_kernel", 60)) * 9 + by_hand * 9)
    cast = next(kernel for kernel in capture.kernels if kernel.operator == "Cast")
    assert may_be_work(cast, capture) == is_work
