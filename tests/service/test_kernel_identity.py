"""Which tasks of an application are one kernel, which communicate, and which share the cores."""

import pytest

from tests.readers.opening import capture_at, write
from tests.readers.profiles import task_row, task_table


def kernels_of(folder, rows):
    return capture_at(write(folder / "op_summary.csv", task_table(rows))).kernels


def in_turn(names, operator, shapes="8,64", kind="AI_VECTOR_CORE"):
    columns = {"OP Type": operator, "Input Shapes": f'"{shapes}"'}
    return [task_row(name, 20 * place, 10, kind, **columns) for place, name in enumerate(names)]


@pytest.mark.parametrize(
    ("operator", "names", "shared"),
    [
        ("MatMul", ["MatMul", "MatMul_4", "layers.2/mlp/MatMul_9"], "MatMul"),
        ("AxpyV2", ["AxpyV2102", "AxpyV2103"], "AxpyV2"),
        ("ReduceSumD", ["ReduceSum47", "ReduceSum50"], "ReduceSumD"),
        ("TransData", ["trans_TransData_0", "Default/net/TransData-op7"], "TransData"),
        ("Mul", ["aclnnMul_MulAiCore_Mul", "aclnnInplaceMul_MulAiCore_Mul"], "aclnnInplaceMul_MulAiCore_Mul"),
        ("AutomaticBufferFusionOp", ["SwishMul_3", "Swish_1Mul_4"], "SwishMul"),
    ],
)
def test_nodes_of_one_type_and_shape_are_one_kernel(tmp_path, operator, names, shared):
    (kernel,) = kernels_of(tmp_path, in_turn(names, operator))
    assert (kernel.name, kernel.launches) == (shared, len(names))


@pytest.mark.parametrize(
    ("operator", "names", "shapes"),
    [
        ("MatMul", ["gemm_1", "gemm_2"], "8,64"),
        ("AddCustom", ["AddCustom_v1", "AddCustom_v2"], "8,64"),
        ("AddCustom", ["AddCustomFast", "AddCustomSlow"], "8,64"),
        ("Foo", ["Foo_0123456789abcdef_1", "Foo_0123456789abcdef_2"], "8,64"),
        ("AutomaticBufferFusionOp", ["SwishMul_3", "AddRelu_4"], "8,64"),
        ("MatMul", ["MatMul_4", "MatMul_9"], "N/A"),
    ],
)
def test_other_kernels_keep_their_names(tmp_path, operator, names, shapes):
    assert [kernel.name for kernel in kernels_of(tmp_path, in_turn(names, operator, shapes))] == names


def test_at_level_0_the_type_comes_from_the_name(tmp_path):
    names = ["aclnnSilu_SiluAiCore_Swish", "Cast12", "Cast_13", "Cast14", "Gemm1", "Gemm2", "my_add_Kernel"]
    kernels = kernels_of(tmp_path, in_turn(names, "N/A", "N/A"))
    assert [kernel.operator for kernel in kernels] == ["Swish", "Cast", "Cast", "Cast", None, None, None]


def test_each_of_autotunes_settings_is_a_kernel(tmp_path):
    trials = [(8, 90), (48, 21), (1024, 60), (48, 21), (8, 90)]
    rows = [
        task_row("abs", 100 * place, us, **{"Block Dim": blocks}) for place, (blocks, us) in enumerate(trials)
    ]
    found = [(each.blocks, each.duration_us, each.launches) for each in kernels_of(tmp_path, rows)]
    assert found == [(8, 90, 2), (1024, 60, 1), (48, 21, 2)]


@pytest.mark.parametrize(
    ("name", "core", "kind"),
    [
        ("MoeDistributeCombineV2", "MIX_AIV", "communication"),
        ("aclnnMoeDistributeDispatchV3_X_MoeDistributeDispatchV3", "MIX_AIV", "communication"),
        ("MatmulReduceScatterV2Aicpu", "AI_CPU", "communication"),
        ("DispatchFFNCombine", "MIX_AIC", "mix"),
        ("MoeInitRoutingV2", "MIX_AIV", "mix"),
        ("SortAicpu", "AI_CPU", "aicpu"),
    ],
)
def test_fused_communication_is_no_compute(tmp_path, name, core, kind):
    (kernel,) = kernels_of(tmp_path, in_turn([name], "N/A", kind=core))
    assert kernel.kind == kind


def test_time_beside_other_streams_counts_once(tmp_path):
    rows = [
        task_row("mine", 0, 100),
        task_row("other", 10, 30, **{"Stream ID": 7}),
        task_row("third", 20, 30, **{"Stream ID": 8}),
        task_row("on_cpu", 60, 30, "AI_CPU", **{"Stream ID": 9}),
        task_row("mine", 200, 100),
    ]
    assert kernels_of(tmp_path, rows)[0].beside_us.tolist() == [40, 0]
