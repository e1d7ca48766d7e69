"""Synthetic tables of models and harnesses that are unlike the samples, with values worked out by hand."""

import json

import pytest

from npu_tui import api
from tests.readers.opening import write
from tests.readers.profiles import task_row, task_table

SOC = "Ascend910B2"


def task(operator, us=5, inputs="4,1024", outputs="4,1024", core="AI_VECTOR_CORE", name=None, formats=None):
    slots = inputs.count(";") + 1
    return {
        "name": name or f"aclnn{operator}_{operator}AiCore_{operator}",
        "us": us,
        "OP Type": operator,
        "Task Type": core,
        "Input Shapes": f'"{inputs}"',
        "Input Data Types": ";".join(["DT_BF16"] * slots),
        "Input Formats": formats or ";".join(["ND"] * slots),
        "Output Shapes": f'"{outputs}"',
        "Output Data Types": "DT_BF16",
        "Output Formats": "ND",
    }


def matmul(m, k, n, us=10, *, nz=False):
    if nz:
        weight = f"{n // 16},{k // 16},16,16"
        return task("MatMulV2", us, f"{m},{k};{weight}", f"{m},{n}", "AI_CORE", formats="ND;FRACTAL_NZ")
    return task("MatMulV2", us, f"{m},{k};{n},{k}", f"{m},{n}", "AI_CORE")


def collective(kind, us=20):
    return task(f"hcom_{kind}_", us, "", "", "COMMUNICATION", name=f"hcom_{kind}__503_#_1")


def layer(*, nz=False):
    attention = task("PagedAttentionMaskNdKernel", 30, core="MIX_AIC", name="PagedAttentionMaskNdKernel")
    first_half = [task("AddRmsNorm"), matmul(4, 1024, 3072, nz=nz), attention, matmul(4, 1024, 1024, nz=nz)]
    return [*first_half, task("AddRmsNorm"), matmul(4, 1024, 4096, nz=nz), matmul(4, 4096, 1024, nz=nz)]


def step(layers):
    embedding = task("GatherV2", 5, "32000,1024;4", name="aclnnEmbedding_GatherV2AiCore_GatherV2")
    return [embedding, *layers, matmul(4, 1024, 32000, 300), task("ArgMaxV2", 5, "4,32000", "4")]


def saved(folder, tasks, *, shapes=True):
    rows, start_us = [], 0
    for number, each in enumerate(tasks):
        cells = dict(each)
        name, us = cells.pop("name").replace("#", str(number)), cells.pop("us")
        start_us += cells.pop("gap_us", 1)
        rows.append(task_row(name, start_us, us, **(cells if shapes else {"OP Type": "N/A"})))
        start_us += us
    return write(folder / "op_summary.csv", task_table(rows))


def report_of(folder, tasks, *, shapes=True):
    return api.report(saved(folder, tasks, shapes=shapes), soc=SOC)


def floors_of_matmuls(report):
    return [each["floor"] for each in report["kernels"] if "MatMul" in each["name"]]


@pytest.mark.parametrize("cut", [slice(1, -2), slice(0, 18), slice(10, None)])
def test_a_few_layers_do_not_show_that_the_steps_weights_fit_l2(tmp_path, cut):
    report = report_of(tmp_path, step(layer() * 4)[cut])
    narrowest_us = min(floor["us"] for floor in floors_of_matmuls(report))
    assert narrowest_us == pytest.approx(1024 * 1024 * 2 / 1.75e6, rel=0.01)


def test_a_whole_step_does(tmp_path):
    report = report_of(tmp_path, step(layer() * 4))
    assert not any(floor["estimates"] for floor in floors_of_matmuls(report))


@pytest.mark.parametrize("nz", [False, True])
def test_only_plain_weights_are_told_to_become_nz(tmp_path, nz):
    report = report_of(tmp_path, layer(nz=nz) * 3)
    assert ("Store the weights in the NZ format" in json.dumps(report["run"])) != nz
    assert "aligned rows" not in json.dumps(report)


@pytest.mark.parametrize(
    "opening", [collective("receive"), task("Conv2D", 50, "1,3,224,224;1024,3,14,14", core="AI_CORE")]
)
def test_a_stage_or_an_image_model_starts_each_step_with_one_task(tmp_path, opening):
    run = report_of(tmp_path, [opening, *layer() * 5] * 4)["run"]
    assert (len(run["steps"]), run["layers"]["count"]) == (4, 5)


def test_without_shapes_the_output_head_is_no_stall_of_the_layers_matmul(tmp_path):
    report = report_of(tmp_path, step(layer() * 4) * 5, shapes=False)
    assert "stalled launch" not in json.dumps(report)


@pytest.mark.parametrize(
    ("rows", "us", "is_slow"), [(4200, 700, True), (4200, 540, False), (2000, 400, False)]
)
def test_a_row_count_is_compared_with_its_neighbours(tmp_path, rows, us, is_slow):
    tasks = [matmul(rows, 4096, 4096, us), task("Add"), matmul(4096, 4096, 4096, 512), task("Mul")] * 4
    others = [task(operator) for operator in ("Exp", "Neg", "Log", "Tanh", "Erf", "Gelu", "Sin", "Cos")]
    run = json.dumps(report_of(tmp_path, tasks + others)["run"])
    # 700 / 4200 against 512 / 4096.
    assert ("each row runs 1.33x as fast" in run) == is_slow
    assert ("each row runs" in run) == is_slow


def test_a_rank_that_is_late_only_in_the_first_step_holds_nobody_up(tmp_path):
    usual = step([*layer(), collective("allReduce")] * 4)
    waits, is_late = list(usual), list(usual)
    waits[8] = collective("allReduce", 50_020)
    is_late[7] = usual[7] | {"gap_us": 50_001}
    for rank, first in enumerate((waits, is_late)):
        folder = tmp_path / f"rank{rank}_ascend_pt"
        table = saved(folder / "ASCEND_PROFILER_OUTPUT", first + usual * 4)
        table.rename(table.with_name("kernel_details.csv"))
        write(folder / f"profiler_info_{rank}.json", json.dumps({"rank_id": rank}))
    ranks = api.report(tmp_path, soc=SOC)["ranks"]
    assert (len(ranks["rows"]), ranks["waited_for"]) == (2, [])


def own(us):
    return task("gelu_kernel", us, name="gelu_kernel")


FLUSH = task("ZerosLike", 150, "100663296", "100663296")


def test_a_benchmarks_warm_up_stays_out_of_its_median(tmp_path):
    table = saved(tmp_path, [own(us) for us in (300, 30, 30, 30, 20, 20, 20, 20)])
    assert api.report(table)["kernels"][0]["duration_us"] == 20
    assert api.report(table, whole_run=True)["kernels"][0]["duration_us"] == 25


@pytest.mark.parametrize(("in_a_call", "decision"), [(1, "KEEP"), (2, "UNCLEAR")])
def test_a_flush_before_each_launch_counts_the_calls(tmp_path, in_a_call, decision):
    base = saved(tmp_path / "base", [FLUSH, own(60)] * 12)
    new = saved(tmp_path / "new", [FLUSH, *[own(40)] * in_a_call] * 20)
    assert api.compare(base, new).decision == decision


def test_packed_attention_with_no_lengths_has_no_floor(tmp_path):
    name = "UnpadFlashAttentionBF16NdKernel"
    attention = task(name, 150, "1024,8,128;1024,2,128;1024,2,128", "1024,8,128", "MIX_AIC", name)
    assert report_of(tmp_path, [attention])["kernels"][0]["floor"] is None
