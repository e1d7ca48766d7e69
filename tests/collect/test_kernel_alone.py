"""From a model's kernel to `msprof op`."""

import pytest

from npu_tui.collect.check import matches
from npu_tui.collect.kernel_alone import binary_filter, is_in_a_model, kernel_alone, known_tensors
from npu_tui.collect.plan import make_plan
from npu_tui.model.capture import Kernel, Tensor
from npu_tui.model.recipe import Recipe
from npu_tui.service.runs.captures import open_captures
from tests.workspace.tiny import HEADER

MODEL = Recipe(command=("python3", "train.py"), tool="msprof", metrics=("Memory",), build="make", repeat=3)


def model_of(tmp_path, *launches):
    """Each launch is a type, an input shape and a kind of core."""
    rows = [
        f"0,1,{index},2,aclnn{kind}_{kind}AiCore_{kind},{kind},{core},{1000 + 20 * index},10,0,8,"
        f"{shape},FLOAT16,ND,{shape},FLOAT16,ND"
        for index, (kind, shape, core) in enumerate(launches)
    ]
    (tmp_path / "op_summary_1.csv").write_text("\n".join((HEADER, *rows)) + "\n")
    return open_captures(tmp_path / "op_summary_1.csv")[0]


def alone(capture, shapes):
    kernel = next(
        each for each in capture.kernels if each.operator == "Add" and each.shapes.startswith(shapes)
    )
    assert is_in_a_model(kernel, capture)
    return kernel_alone(kernel, capture, MODEL)


def launch(kind, shape, core="AI_VECTOR_CORE"):
    return kind, shape, core


def test_every_launch_on_the_cores_before_the_shape_is_skipped(tmp_path):
    others = [launch("AddRmsNorm", 8), launch("Add", 64), launch("Unique", 8, "AI_CPU"), launch("Cast", 8)]
    capture = model_of(tmp_path, *others, launch("Add", 128), launch("Add", 64))
    recipe, notes = alone(capture, "128")
    assert make_plan(recipe, None).commands[-1] == (
        "msprof op --output=npu-tui-out/run1 --aic-metrics=Default '--kernel-name=Add_|te_add_' "
        "--launch-skip-before-match=3 python3 train.py"
    )
    assert (recipe.tensors, recipe.op, recipe.build) == ("128:fp16->128:fp16", "Add", "make")
    assert ["same blocks" in notes[0], "L2 is emptied" in notes[1], "half the device" in notes[2]] == [
        True
    ] * 3
    assert alone(capture, "64")[0].options == ()


@pytest.mark.parametrize(
    ("rival_at", "options", "has_tensors"),
    [(999, ("--launch-skip-before-match=1000",), True), (1000, (), False)],
)
def test_a_shape_past_the_profilers_limit_gets_no_tensors(tmp_path, rival_at, options, has_tensors):
    filler = [launch("Cast", 8)]
    capture = model_of(tmp_path, *filler * rival_at, launch("Add", 64), *filler * 5, launch("Add", 128))
    recipe, _ = alone(capture, "128")
    assert (recipe.options, recipe.tensors is not None) == (options, has_tensors)


@pytest.mark.parametrize(
    ("name", "operator", "binary", "stranger"),
    [
        ("aclnnAdd_AddAiCore_Add", "Add", "Add_41dadce3_high_performance_223000000", "AddRmsNorm_9f_0"),
        (
            "aclnnMm_MatMulCommon_MatMulV2",
            None,
            "MatMulV2_ND_ND_FP16_FP16_false_true_all_98513",
            "BatchMatMulV2_ND",
        ),
        ("Default/layer1/Relu-op3", "Relu", "te_relu_7c1d__kernel0", "ReluGrad_7c1d"),
        ("softmax_kernel", "softmax_kernel", "softmax_kernel_0_mix_aiv", "Softmax_1f"),
    ],
)
def test_the_filter_matches_the_binarys_name(name, operator, binary, stranger):
    wanted = binary_filter(Kernel(name=name, operator=operator))
    assert (matches(binary, wanted), matches(stranger, wanted)) == (True, False)


def test_a_matrix_of_fractals_carries_over_by_its_sides_and_a_dynamic_shape_not_at_all():
    weight, output = (
        Tensor("input", "4x2x16x16", "FLOAT16", "FRACTAL_NZ"),
        Tensor("output", "8x64", "FLOAT", "ND"),
    )
    assert known_tensors(Kernel(name="mm", tensors=(weight, output))) == "32x64:fp16->8x64:fp32"
    assert known_tensors(Kernel(name="mm", tensors=(Tensor("input", "-1x8", "FLOAT", "ND"), output))) is None
