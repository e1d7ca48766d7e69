"""The floor, against sums worked out by hand and against kernels that were measured on hardware."""

import json

import numpy as np
import pytest
from click.testing import CliRunner
from msgspec.structs import replace

from npu_tui.analysis.floor.least_time import Floor, kernel_floor
from npu_tui.analysis.floor.missing import NoFloor
from npu_tui.cli import report
from npu_tui.model.capture import Kernel, Tensor
from npu_tui.model.chips import FAMILIES, parse_soc
from npu_tui.model.errors import UsageError
from npu_tui.model.tensors import parse_tensors, tensors_spec
from npu_tui.service.assess.memory import kernel_memory
from npu_tui.service.runs.captures import open_captures, open_described

MIB = 2**20
SQUARES = "8192x8192:fp16,8192x8192:fp16->8192x8192:fp16"


def kernel(tensors=SQUARES, op=None, us=10_000.0, soc="Ascend910B1", **fields):
    fields = {"chip": soc and parse_soc(soc), "timing": "kernel profile", "name": "k"} | fields
    parsed = parse_tensors(tensors) if isinstance(tensors, str) else tensors
    return Kernel(operator=op, tensors=parsed, durations_us=np.array([us]), **fields)


@pytest.mark.parametrize(
    ("subject", "bound", "us"),
    [
        (kernel(), "memory", (384 - 192) * MIB / 1.8e6),
        (kernel(soc="Ascend910B4"), "memory", (384 - 96) * MIB / 0.8e6),
        (kernel("4096x4096:fp16->4096x4096:fp16"), "l2", 64 * MIB / 8e6),
        (kernel("64:fp16->64:fp16"), "launch", 0.9),
        (kernel("64:fp16->64:fp16", mode="simulator"), "l2", 256 / 8e6),
        (kernel(op="MatMulV3"), "compute", 2 * 8192**3 / (8192 * 24 * 1850)),
        (kernel(op="my_triton_kernel", kind="cube"), "compute", 2 * 8192**3 / (8192 * 24 * 1850)),
        (kernel(f"8192:fp16,{SQUARES}", "addmm"), "compute", 2 * 8192**2 / (24 * 1850)),
        (
            kernel("8192x8192:fp16,8192x1024:int32->8192x8192:fp16", "WeightQuantBatchMatmulV2"),
            "compute",
            2 * 8192**2 / (24 * 1850),
        ),
        (kernel(op="GemmaRmsNorm"), "memory", (384 - 192) * MIB / 1.8e6),
        (
            kernel("8192x1024:int32,8192x1024:int32->8192x8192:fp16", "QuantBatchMatmulV3"),
            "compute",
            2 * 8192**3 / (4 * 8192 * 24 * 1850),
        ),
        (kernel(name="my_gemm_kernel"), "compute", 2 * 8192**3 / (8192 * 24 * 1850)),
        (kernel(SQUARES.replace("fp16", "int8"), "QuantBatchMatmulV3"), "compute", 8192**2 / (24 * 1850)),
        (kernel(SQUARES.replace("fp16", "fp4"), "MatMul", soc="950PR_9589"), "compute", 8192**2 / 105_600),
        (kernel(op="MatMul", soc="910_9362", clock_mhz=1650), "compute", 2 * 8192**2 / (20 * 1650)),
    ],
)
def test_the_longest_limit_is_the_floor(subject, bound, us):
    floor = kernel_floor(subject)
    assert (floor.bound, floor.us) == (bound, pytest.approx(us))


@pytest.mark.parametrize(
    ("op", "read"),
    [("Add", 4000), ("ZerosLike", 0), ("Slice", 200), ("GatherV2", 200), ("ResizeNearestNeighborV2", 200)],
)
def test_an_operator_reads_only_what_it_must(op, read):
    work = kernel_floor(kernel("1000:fp32->100:fp16", op)).work
    assert (work.read_bytes, work.written_bytes) == (read, 200)


@pytest.mark.parametrize(
    ("tensors", "sides"),
    [
        ("64x32:fp16,32x16:fp16->64x16:fp16", (1, 64, 16, 32)),
        ("32x64:fp16,16x32:fp16,16:fp32->64x16:fp16", (1, 64, 16, 32)),
        ("3x64x32:fp16,3x32x16:fp16->3x64x16:fp16", (3, 64, 16, 32)),
        ("64x32:fp16,32:fp16->64:fp16", (1, 64, 1, 32)),
        (
            tuple(
                Tensor(role, shape, "FLOAT16", "FRACTAL_NZ")
                for role, shape in (
                    ("input", "32x16x16x16"),
                    ("input", "8x32x16x16"),
                    ("output", "8x16x16x16"),
                )
            ),
            (1, 256, 128, 512),
        ),
    ],
)
def test_a_matmuls_sides_are_found_whatever_its_layout(tensors, sides):
    matmul = kernel_floor(kernel(tensors, "MatMul")).matmul
    assert (matmul.batch, matmul.m, matmul.n, matmul.k) == sides


@pytest.mark.parametrize(
    ("subject", "cause", "hint"),
    [
        (kernel(()), "no_tensors", "--tensors"),
        (kernel((), timing="application profile"), "no_shapes_recorded", "--task-time=l1"),
        (kernel((), timing="application profile", blocks=8), "no_tensors", "--tensors and --op"),
        (kernel((Tensor("input", "-1x8", "FLOAT", "ND"),)), "unknown_size", "-1x8"),
        (kernel(op="IndexPutV2"), "sparse", "IndexPutV2"),
        (kernel("64x32:fp16,33x16:fp16->64x16:fp16", "MatMul"), "shapes_disagree", "--tensors"),
        (kernel(op="FlashAttentionScore"), "uncounted", "FlashAttentionScore"),
        (kernel(soc=None), "no_chip", "--soc"),
        (kernel(soc="Ascend310B4"), "no_peaks", "Ascend310B4"),
        (kernel(kind="communication"), "not_on_cores", "AI cores"),
        (kernel(us=100), "beaten", "112 us is dropped, because the kernel took only 100 us"),
    ],
)
def test_without_a_floor_it_says_why(subject, cause, hint):
    missing = kernel_floor(subject)
    assert missing.cause == cause and hint in missing.message


def test_the_l2_term_alone_never_says_stop():
    in_l2 = kernel_floor(kernel("4096x4096:fp16->4096x4096:fp16", us=8.5))
    assert in_l2.reached_pct > 95 and not in_l2.near_limit
    assert kernel_floor(kernel(us=139)).near_limit and not kernel_floor(kernel(us=141)).near_limit


@pytest.mark.parametrize(
    ("family", "cores", "mhz", "chip", "basis"),
    [
        ("a2", 20, 1650, "Ascend910B4", "inferred"),
        ("a2", 20, 1810, "Ascend910B3", "inferred"),
        ("a2", None, 1850, "Ascend910B1", "inferred"),
        ("a2", None, 1800, "Ascend910B2", "fastest"),
        ("a2", 20, 800, "Ascend910B3", "fastest"),
        ("a5", None, None, "Ascend950PR_9599", "fastest"),
    ],
)
def test_a_chip_is_inferred_from_its_cores_and_clock(family, cores, mhz, chip, basis):
    rates = kernel_floor(kernel(chip=replace(FAMILIES[family], cube_cores=cores), clock_mhz=mhz)).rates
    assert (rates.chip, rates.basis) == (chip, basis)


@pytest.mark.parametrize(
    ("typed", "name", "cores", "mhz"),
    [
        ("910b4-1", "Ascend910B4-1", 20, 1650),
        ("Ascend950PR_957C", "Ascend950PR_957c", 28, 1650),
        ("ascend950dt_95a1", "Ascend950DT_95A1", 36, 1800),
        ("Ascend910_9599", "Ascend910_9599", 36, 1800),
        ("Ascend950PR_950z", "Ascend950PR_950z", 4, 1650),
        ("310B4", "Ascend310B4", 1, 500),
    ],
)
def test_chips_are_found_in_any_case_and_spelled_as_cann_spells_them(typed, name, cores, mhz):
    chip = parse_soc(typed)
    assert (chip.name, chip.cube_cores, chip.clock_mhz) == (name, cores, mhz)


def test_the_roofline_needs_no_counters():
    rooflines = kernel_memory(kernel(op="MatMul", us=4000)).rooflines
    (line,) = rooflines.lines
    assert (rooflines.source, line.limit) == ("shapes", "compute")
    assert (line.intensity, line.ops) == pytest.approx((8192 / 3, 2 * 8192**3 / 4e-3))


def test_no_roofline_rests_on_an_assumed_count_of_operations():
    assert kernel_memory(kernel(us=200)).rooflines.lines == ()


def test_tensors_are_read_as_people_type_them():
    typed = "8 X 4：Half，4*2:torch.bfloat16 → 8×2:FLOAT"
    assert tensors_spec(parse_tensors(typed)) == "8x4:fp16,4x2:bf16->8x2:fp32"


@pytest.mark.parametrize("spec", ["", "8x4", "0x4:fp16", "8:fp16->8:fp16->8:fp16", "8:fp3", "9" * 5000])
def test_bad_tensors_are_refused(spec):
    with pytest.raises(UsageError):
        parse_tensors(spec)


def test_the_report_sets_the_bytes_moved_against_those_needed(samples):
    arguments = [str(samples / "matmul-load-bound"), "--format", "json"]
    (judged,) = json.loads(CliRunner().invoke(report.command, arguments).stdout)["kernels"]
    floor = judged["floor"]
    assert (floor["bound"], floor["operations"]) == ("compute", 2 * 1792 * 2048 * 2048)
    assert floor["formula"] == "2 x 1792 x 2048 x 2048 / 378.5 TFLOPS"
    assert floor["reached_pct"] == pytest.approx(100 * floor["us"] / judged["duration_us"])
    assert floor["moved_bytes"] / floor["bytes"] == pytest.approx(16.9, abs=0.1)


def test_typed_tensors_replace_a_samples_own(samples):
    (capture,) = open_described([samples / "add-single-buffer"], tensors="4096x4096:fp16", op="Sum")
    assert kernel_floor(capture.kernels[0]).bytes == 32 * MIB


def test_the_matmuls_of_a_real_training_step(corpus):
    (capture,) = open_captures(corpus / "torchnpu__msinsight-llm-large")
    floors = [(each, kernel_floor(each)) for each in capture.kernels]
    matmuls = [(each, floor) for each, floor in floors if isinstance(floor, Floor) and floor.matmul]
    operations = sum(each.launches * floor.operations for each, floor in matmuls)
    assert sum(each.launches for each, _ in matmuls) == 336
    assert operations / sum(each.total_us for each, _ in matmuls) / 1e6 == pytest.approx(186.5, abs=0.05)
    assert not [floor for _, floor in floors if isinstance(floor, NoFloor) and floor.cause == "beaten"]


def test_it_agrees_with_the_floors_of_the_measured_tuning_steps(shared):
    folder = shared / "measured"
    for step in json.loads((folder / "steps.json").read_text()):
        if expected_us := step["after"]["floor_us"]:
            (capture,) = open_captures(folder / step["after"]["path"], soc=step["soc"])
            assert kernel_floor(capture.kernels[0]).us == pytest.approx(max(expected_us, 0.9), rel=0.02)


def test_a_gemvs_share_of_memory_is_a_range(corpus):
    gm = kernel_memory(open_captures(corpus / "opprof__gemv-fp32-rowmajor")[0].kernels[0]).use.gm
    assert (round(gm.peak_pct), round(gm.most_peak_pct)) == (31, 80)


def test_a_group_of_quantised_weights_is_read_in_its_own_type():
    floor = kernel_floor(kernel("16x4096:fp16,8x4096x4096:int8->16x4096:fp16", "GroupedMatmul"))
    # 16 rows reach 8 x (1 - (7/8)^16) = 7.06 of the 8 experts.
    assert floor.work.read_bytes == 16 * 4096 * 2 + 7 * 4096 * 4096


def test_without_memorys_rate_a_launch_is_no_floor():
    subject = kernel("64x64:fp16,64x64:fp16->64x64:fp16", "MatMul", soc="Ascend910A")
    assert kernel_floor(subject).cause == "no_peaks"
