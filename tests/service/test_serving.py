"""A served model's fixes: weights, experts, chains and the host."""

import json

import pytest
from pytest import approx

from npu_tui import api
from npu_tui.render.application.breakdown import TimeUnit
from npu_tui.render.application.fixes import fix_breakdown
from sample_data import decode
from tests.readers.opening import capture_at, write
from tests.readers.traces import event, process
from tests.service.steps import Task, finding, run_of, write_rank


def fixes_of(run, rule_id):
    return [fix for fix in run["fixes"] if fix["rule_id"] == rule_id]


def test_the_decode_sample_says_why_its_step_takes_30_ms(samples):
    run = api.report(samples / "model-decode")["run"]
    usual = run["step_groups"][0]
    assert (usual["tokens"], len(usual["steps"]), usual["median_us"]) == (8, 6, approx(30_600, rel=0.01))
    assert usual["head_us"] + usual["layers_us"] + usual["tail_us"] == approx(usual["median_us"])
    weights, idle, *_ = run["fixes"]
    assert (weights["lever"], idle["lever"]) == ("quantise-weights", "prepare-ahead")
    # Of the seven steps, the first is a prefill and is set apart.
    assert weights["saves_us"] == approx(run["operators"][0]["total_us"] / 2 * 6 / 7)
    assert not [fix for fix in run["fixes"] if "MatMul" in (fix["kernel"] or "")]
    assert [chain["replace_with"] for chain in run["chains"]] == ["torch_npu.npu_swiglu"]
    assert api.report(samples / "model-decode", step=3)["run"]["layers"]["count"] == decode.LAYERS


def test_gaps_within_layers_call_for_a_graph(tmp_path):
    tasks = [task._replace(gap_us=200) for task in decode.step_tasks(8)]
    decode.write_tasks(tmp_path, tasks * 3)
    assert finding(api.report(tmp_path)["run"], "L3_DEVICE_IDLE")["levers"][0] == "decode-graph"


def experts(dispatches_us, compute_us=100):
    start_us = 0
    for length_us in dispatches_us:
        yield Task("GroupedMatmul", start_us, compute_us)
        yield Task("MoeDistributeDispatchV2", start_us + compute_us, length_us, "MIX_AIV")
        start_us += compute_us + length_us


@pytest.mark.parametrize(
    ("dispatches_us", "lever"), [((640, 40, 40, 40), "late-step"), ((40, 240, 240, 240), "balance-experts")]
)
def test_dispatch_waits_for_what_it_lasts_beyond_the_shortest(tmp_path, dispatches_us, lever):
    run = run_of(tmp_path, experts(dispatches_us))
    first = run["fixes"][0]
    assert (run["communication_us"], run["collectives"]["inferred_wait_us"]) == approx((760, 600))
    assert (first["saves_us"], first["lever"], first["confidence"]) == (approx(600), lever, "medium")


def test_ranks_are_compared_without_their_dispatches(tmp_path):
    write_rank(tmp_path, experts([240] * 4), 0)
    write_rank(tmp_path, experts([40] * 4, compute_us=300), 1)
    ranks = api.report(tmp_path)["ranks"]
    assert (ranks["waited_for"], [row["wait_us"] for row in ranks["rows"]]) == ([1], [800, 0])


def test_the_communication_half_of_mc2_is_no_fallback_to_the_ai_cpu(tmp_path):
    tasks = [Task("AllGatherMatmulAicpu", 0, 1000, "AI_CPU", 9), Task("AllGatherMatmul", 300, 800, "MIX_AIC")]
    run = run_of(tmp_path, tasks)
    assert (run["compute_us"], run["communication_us"]) == approx((800, 300))
    assert finding(run, "L3_AI_CPU") is None


@pytest.mark.parametrize(
    ("call", "lever"), [("aclopCompileAndExecute", "no-jit-compile"), ("aclrtMalloc", "reuse-memory")]
)
def test_the_call_in_which_the_launching_thread_sits_is_named(tmp_path, call, lever):
    events = [
        process(1, "CANN"),
        process(2, "Ascend Hardware"),
        event(1, 9, "AscendCL@aclrtProcessReport", 0, 5000),
    ]
    for place in range(4):
        at, link = 1000 * place, {"connection_id": place + 1}
        events += [
            event(1, 8, f"AscendCL@{call}", at + 100, 700),
            event(1, 8, "Runtime@Inner", at + 110, 600),
            event(1, 8, "Node@launch", at + 880, 10, args=link),
            event(2, 4, f"kernel_{place}", at + 900, 100, args={"Task Type": "AI_CORE", **link}),
        ]
    run = api.report(write(tmp_path / "trace_view.json", json.dumps(events)))["run"]
    assert (run["gaps"]["host_call"], run["gaps"]["host_call_us"]) == (call, 2100)
    assert call in run["verdict"]["headline"]
    assert run["fixes"][0]["lever"] == lever


def test_a_kernels_fix_counts_only_the_launches_that_no_other_fix_has(tmp_path):
    """Half of one kernel's launches are in a chain, and the same launches alone give twice the saving."""
    multiply = decode.Task("Mul", 400, "512,4096;512,4096", "512,4096")
    gate = decode.Task("Swish", 400, "512,4096", "512,4096")
    others = [decode.Task(name, 50, "8", "8") for name in ("Sort", "Tril", "Range", "Equal")]
    saved = []
    for name, before in (("apart", gate._replace(type="Erf")), ("chained", gate)):
        decode.write_tasks(tmp_path / name, [before, multiply, *others, multiply, *others] * 4)
        fixes = api.report(tmp_path / name)["run"]["fixes"]
        saved += [fix["saves_us"] for fix in fixes if "Mul" in (fix["kernel"] or "")]
    assert saved[0] == approx(2 * saved[1])


def test_fixes_under_one_percent_share_a_row(samples):
    run = api.assess_run(capture_at(samples / "model-decode"))
    *large, small = fix_breakdown(run).items
    assert [*large, *small.fixes] == list(run.fixes)
    assert min(fix.saves_us for fix in large) >= run.split.span_us / 100 > small.fixes[0].saves_us
    assert small.saves_us == approx(sum(fix.saves_us or 0 for fix in small.fixes))


@pytest.mark.parametrize(
    ("times_us", "shown"),
    [
        ((20_000, 30, 0.5), ["20000 us", "30.0 us", "0.50 us"]),
        ((20_000, 1500, 2), ["20.0 ms", "1.50 ms", "<0.01 ms"]),
    ],
)
def test_a_column_has_one_unit(times_us, shown):
    assert list(map(TimeUnit(times_us).show, times_us)) == shown


@pytest.mark.parametrize(
    ("path", "count", "tasks"),
    [
        ("serving/qwen3-moe-decode", 4, 15),
        ("serving/paddleocr-decode-graph", 2, 13),
        ("serving/qwen3-4b-prefill-eager", 2, 63),
        ("corpus/torchnpu__advisor-kernel-details", 2, 35),
        ("corpus/torchnpu__msinsight-llm-large", 14, 31),
    ],
)
def test_real_layers(shared, path, count, tasks):
    layer = api.assess_run(capture_at(shared / path)).stats.layer
    assert (layer.count, len(layer.tasks)) == (count, tasks)


def test_a_real_convolutional_model_has_no_layers(corpus):
    assert api.assess_run(capture_at(corpus / "torchnpu__msinsight-level1-older")).stats.layer is None


def test_a_real_decode_waits_for_its_peers_and_streams_its_weights(shared):
    run = api.report(shared / "serving/qwen3-moe-decode")["run"]
    assert (run["communication_us"], run["collectives"]["inferred_wait_us"]) == approx(
        (78_426, 78_069), abs=1
    )
    assert [(step["inferred"], step["tokens"]) for step in run["steps"]] == [(True, 12)]
    assert run["step_groups"][0]["head_us"] == approx(8377, abs=1)
    assert [fix["lever"] for fix in run["fixes"][:3]] == ["late-step", "prepare-ahead", "quantise-weights"]
    assert run["chains"] == []


def test_a_real_graphs_nodes_are_one_kernel_for_each_shape(shared):
    kernels = capture_at(shared / "serving/paddleocr-decode-graph").kernels
    assert sorted(each.launches for each in kernels if each.operator == "MatMul") == [2, 2, 2, 4]


def test_real_chains_are_fixes_and_their_casts_count_once(shared):
    run = api.report(shared / "serving/qwen3-4b-prefill-eager")["run"]
    calls = {fix["replace_with"] for fix in fixes_of(run, "L3_UNFUSED_CHAIN")}
    assert calls == {"torch_npu.npu_rms_norm", "torch_npu.npu_swiglu", "torch_npu.npu_rotary_mul"}
    # Only the transposes after attention are in no chain.
    assert fixes_of(run, "L3_CONVERSIONS")[0]["saves_us"] == approx(155.843 + 155.963, abs=0.1)


def test_a_real_training_step_against_the_chip(shared):
    run = api.report(shared / "runs/pipeline-four-ranks/rank_0_ascend_pt")["run"]
    assert run["utilisation"]["cube_pct"] == approx(8.0, abs=0.1)
    assert run["utilisation"]["counted_pct"] > 90
    # Its receives wait for 314 ms, and are in no layer.
    assert run["step_groups"][0]["layers_us"] < 810_022 - 313_877 - 150_000
    assert (run["collectives"]["bytes"], run["collectives"]["gb_per_s"]) == approx((1750e6, 19.0), rel=0.01)


def test_real_idle_time_in_compile_calls(shared):
    gaps = api.report(shared / "runs/compile-calls")["run"]["gaps"]
    assert (gaps["host_call"], gaps["host_call_us"]) == ("aclopCompileAndExecute", approx(5992, abs=1))


def test_a_real_cluster_waits_for_the_rank_with_the_least_communication(shared):
    assert 1 in api.report(shared / "runs/cluster-8-ranks")["ranks"]["waited_for"]


def test_sums_that_name_no_step_give_no_firm_verdict_on_idle_time(shared, tmp_path):
    table = shared / "runs/exporter/div_ascend_pt/ASCEND_PROFILER_OUTPUT/step_trace_time.csv"
    run = api.report(write(tmp_path / table.name, table.read_bytes()))["run"]
    assert finding(run, "L3_DEVICE_IDLE")["confidence"] == "low"
