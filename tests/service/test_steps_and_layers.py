"""Steps and layers in runs without markers, on synthetic models of several designs."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from npu_tui import api
from tests.readers.model_run import database_tables, write_tables
from tests.readers.opening import capture_at, write
from tests.readers.profiles import task_row, task_table
from tests.readers.traces import event, process, thread

HEAD = "Fill Cast Index Embedding"
TAIL = "AddRmsNorm Logits Cast ArgMaxV2"
FFN = "MatMulV2 AddRmsNorm MatMulV2 SwiGlu MatMulV2"
EXPERTS = "MatMulV2 AddRmsNorm MatMulV2 MoeGatingTopK Sort GatherV2 GroupedMatmul SwiGlu GroupedMatmul Mul"
ATTENTION = "AddRmsNorm MatMulV2 RmsNorm RotaryMul ReshapeAndCache PagedAttentionMaskNdKernel"
MLA = "AddRmsNorm MlaPrologV3 MatMulV2 MatMulV2 LightningIndexer SparseFlashAttention BatchMatMul"
LINEAR = "AddRmsNorm MatMulV2 causal_conv1d fused_recurrent_gated_delta_rule_kernel gated_norm"
DENSE = f"{ATTENTION} {FFN}"
BACKWARD = "MatMulV2 SwiGluGrad MatMulV2 RmsNormGrad MatMulV2 FlashAttentionScoreGrad MatMulV2 RmsNormGrad"
DESIGNS = {
    "dense": ([DENSE] * 6, 11),
    "mla, with leading dense layers": ([f"{MLA} {FFN}"] * 2 + [f"{MLA} {EXPERTS}"] * 4, 17),
    "hybrid": (([f"{LINEAR} {FFN}"] * 2 + [DENSE]) * 2, 10),
    "dense and experts in turn": ([DENSE, f"{ATTENTION} {EXPERTS}", DENSE] * 2, 11),
    "attention in two calls": ([f"{ATTENTION} Slice FusedInferAttentionScore {FFN}"] * 6, 13),
    "attention by hand": ([f"AddRmsNorm MatMulV2 BatchMatMul SoftmaxV2 BatchMatMul {FFN}"] * 6, 10),
    "a user's attention": ([f"AddRmsNorm MatMulV2 my_kernel {FFN}"] * 6, 8),
}


def step(layers, head=HEAD, tail=TAIL):
    return " ".join([head, *layers, tail]).split()


def row(operator, start_us, tokens, *, shapes):
    """Each task takes 10 us. Without shapes, as at level 0, one of a prefill takes 50."""
    call, operator = {"Embedding": ("Embedding", "GatherV2"), "Logits": ("Mm", "MatMulV2")}.get(
        operator, ("Op", operator)
    )
    name = f"aclnn{call}_{operator}AiCore_{operator}" if operator[0].isupper() else operator
    if not shapes:
        return task_row(name, start_us, 50 if tokens > 100 else 10, **{"OP Type": "N/A"})
    width = 32000 if call == "Mm" or operator == "ArgMaxV2" else 1024
    shape = f'"{tokens},{width}"'
    tensors = {"Input Shapes": shape, "Output Shapes": shape, "OP Type": operator}
    if call == "Embedding":
        tensors["Input Shapes"] = '"32000,1024"'
    return task_row(name, start_us, 10, **tensors)


def run_of(folder, steps, *, shapes=True):
    """`steps` are pairs of a token count and operators. The device idles for 500 us between two."""
    rows, start_us = [], 0
    for tokens, operators in steps:
        for operator in operators:
            rows.append(row(operator, start_us, tokens, shapes=shapes))
            start_us += rows[-1]["Task Duration(us)"] + 1
        start_us += 499
    return api.report(write(folder / "op_summary.csv", task_table(rows)))["run"]


def groups(run):
    return [(group["steps"], group["tokens"], group["apart"]) for group in run["step_groups"]]


@pytest.mark.parametrize("shapes", [True, False])
@pytest.mark.parametrize("design", DESIGNS)
def test_prefill_and_decode_are_found_and_kept_apart(tmp_path, design, shapes):
    layers, tasks = DESIGNS[design]
    operators = step(layers)
    run = run_of(tmp_path, [(tokens, operators) for tokens in (4, 9000, 4, 4, 4)], shapes=shapes)
    decode, prefill = (4, 9000) if shapes else (None, None)
    assert groups(run) == [([3, 4, 5], decode, None), ([2], prefill, None), ([1], decode, "first")]
    assert all(each["inferred"] for each in run["steps"])
    assert (run["layers"]["count"], run["layers"]["tasks"], run["layers"]["median_us"]) in [
        (6, tasks, 11 * tasks),
        (6, tasks, 11 * tasks - 1),
    ]
    usual = run["step_groups"][0]
    assert (usual["median_us"], usual["head_us"], usual["tail_us"]) == (499 + 11 * len(operators), 544, 44)


def test_a_draft_models_layers_belong_to_the_tail(tmp_path):
    operators = step([DENSE] * 6) + step([DENSE], head="Embedding") * 2
    run = run_of(tmp_path, [(4, operators)] * 3)
    assert (len(run["steps"]), run["layers"]["count"]) == (3, 6)
    assert run["step_groups"][0]["tail_us"] == 11 * (4 + 2 * 16)


def test_a_middle_stage_has_steps_without_an_embedding_or_a_sampler(tmp_path):
    run = run_of(tmp_path, [(4, step([DENSE] * 5, head="Fill Cast Index", tail=""))] * 4)
    assert (groups(run)[0], run["layers"]["count"]) == (([2, 3, 4], 4, None), 5)


@pytest.mark.parametrize("recomputed", ["", DENSE])
def test_micro_batches_are_one_training_step(tmp_path, recomputed):
    batch = step([DENSE] * 4, tail="Logits Loss") + f"{recomputed} {BACKWARD} ".split() * 4
    run = run_of(tmp_path, [(64, batch * 2 + ["ApplyAdamW"] * 9)] * 3)
    assert [each["span_us"] for each in run["steps"]] == [11 * (2 * len(batch) + 9) - 1] * 3
    assert run["layers"]["count"] == 4


def test_a_model_without_layers_is_cut_where_it_starts_again(tmp_path):
    operators = [
        "TransData",
        "Conv2D",
        "Relu",
        "MaxPool",
        "Conv2D",
        "Relu",
        "AvgPool",
        "Flatten",
        "MatMulV2",
        "Add",
        "SoftmaxV2",
    ]
    run = run_of(tmp_path, [(1, operators)] * 4)
    assert ([each["span_us"] for each in run["steps"]], run["layers"]) == ([120] * 4, None)


@pytest.mark.parametrize(
    "loop",
    [
        "Fill FlashAttentionScore",
        "MatMulV2 MatMulV2 Sub Abs",
        "FlashAttentionScore BatchMatMul SoftmaxV2 BatchMatMul",
    ],
)
def test_a_test_programs_loop_has_no_steps_or_layers(tmp_path, loop):
    run = run_of(tmp_path, [(8, loop.split())] * 10)
    assert (run["steps"], run["layers"]) == ([], None)


@settings(max_examples=25)
@given(st.integers(0, 73), st.integers(0, 73))
def test_a_capture_may_start_and_end_anywhere(tmp_path_factory, skipped, dropped):
    operators = step([DENSE] * 6)
    steps = [operators[skipped:], *[operators] * 4, operators[: len(operators) - dropped]]
    run = run_of(tmp_path_factory.mktemp("cut"), [(4, each) for each in steps])
    assert (run["step_groups"][0]["median_us"], run["layers"]["count"]) == (499 + 11 * len(operators), 6)


def trace_with(folder, markers):
    events = [process(1, "Python"), process(7, "Ascend Hardware"), thread(7, 70002, "Step Trace(Model ID:2)")]
    events += [event(7, 5, "relu", 100 * place + 50, 20, args={"Task Type": "AI_CORE"}) for place in range(4)]
    return capture_at(write(folder / "msprof_1_2_3.json", json.dumps([*events, *markers])))


@pytest.mark.parametrize(
    ("markers", "steps"),
    [
        (
            [
                event(7, 70002, "Iteration 3", 40, 150),
                event(7, 70002, "Reduce_3_0", 60, 9),
                event(7, 70002, "Iteration 4", 240, 150),
            ],
            [3, 3, 4, 4],
        ),
        (
            [event(1, 1, "decode", 0, 90), event(1, 1, "step", 5, 80), event(1, 1, "decode", 100, 290)],
            [1, 2, 2, 2],
        ),
        (
            [
                event(1, 1, "step 8", 0, 9),
                event(1, 1, "step 9", 9, 9),
                event(7, 5, "step 8", 45, 230),
                event(7, 5, "step 9", 345, 30),
            ],
            [8, 8, 8, 9],
        ),
        ([event(1, 1, "optimizer step", 0, 90), event(1, 1, "optimizer step", 100, 90)], [-1] * 4),
    ],
)
def test_ranges_mark_steps_and_are_no_kernels(tmp_path, markers, steps):
    capture = trace_with(tmp_path, markers)
    launches = capture.application.launches
    assert [kernel.name for kernel in capture.kernels] == ["relu"]
    assert (launches.step.tolist(), launches.steps_inferred) == (steps, False)


def test_a_databases_mstx_ranges_mark_steps(tmp_path):
    tables = database_tables()
    origin_ns = tables.pop("STEP_TIME")[0]["startNs"]
    tables["STRING_IDS"].append({"id": 999, "value": "decode"})
    tables["MSTX_EVENTS"] = [
        {"startNs": origin_ns + start_ns, "endNs": origin_ns + end_ns, "message": 999, "globalTid": 1}
        for start_ns, end_ns in ((0, 60_000), (60_000, 100_000))
    ]
    write_tables(tmp_path / "ASCEND_PROFILER_OUTPUT/ascend_pytorch_profiler.db", tables)
    assert capture_at(tmp_path).application.launches.step.tolist() == [1, 1, 2, 2]
