"""Ceilings that the floor caps, when to stop, severity, and the order and wording of the levers."""

import numpy as np
import pytest
from msgspec.structs import replace

from npu_tui import api
from npu_tui.service.assess.kernel import assess, load_rules
from tests.readers.opening import write
from tests.readers.profiles import task_row, task_table
from tests.verdict.kernels import (
    MATMUL_FLOOR_US,
    finding_of,
    hit_ids,
    kernel,
    launched,
    matmul,
    rows,
    shaped,
    timed,
    traced,
    verdict_of,
)

MIB = 2**20
LIBRARY = "aclnnMatmul_MatMulCommon_MatMulV2"


def add(task_us, **more):
    """384 MiB in all. On a 910B3 the floor is 192 MiB / 1.75 TB/s = 115 us."""
    return shaped("vector", "8192x8192:fp16,8192x8192:fp16->8192x8192:fp16", "Add", task_us, **more)


def first(subject, **facts):
    return verdict_of(subject, **facts).findings[0]


def test_a_matmul_near_its_floor_is_told_to_stop_and_gets_only_what_moves_the_floor():
    verdict = verdict_of(matmul(MATMUL_FLOOR_US / 0.99, CUBE=99.5, MTE2=73))
    (finding,) = verdict.findings
    assert (verdict.outcome, finding.severity, finding.related) == ("NEAR_LIMIT", "light", ("L1_CUBE_BOUND",))
    assert finding.ceiling == pytest.approx(1 / 0.99)
    assert finding.levers == ("narrower-type", "less-work", "fuse-operators")


def test_the_floor_alone_can_say_stop():
    assert verdict_of(add(130)).outcome == "NEAR_LIMIT"
    assert verdict_of(add(300)).outcome == "INSUFFICIENT_DATA"
    assert first(add(300)).collect == ("PipeUtilization",)


def test_the_rate_of_l2_alone_never_says_stop():
    # 96 MiB / 7.78 TB/s = 12.9 us.
    within_l2 = shaped("vector", "25165824:fp16->25165824:fp16", "Relu", 14, MTE2=95, VECTOR=5)
    assert verdict_of(within_l2).outcome == "NEEDS_OPTIMIZATION"
    assert 1 < first(within_l2).ceiling <= 14 / (96 * MIB / 7.78e6)


def test_no_ceiling_promises_less_than_the_floor():
    for subject in (add(300, MTE2=95, VECTOR=5), add(3000, blocks=1, MTE2=95, VECTOR=5)):
        ceilings = [each.ceiling for each in verdict_of(subject).findings if each.ceiling]
        assert max(ceilings) == pytest.approx(subject.duration_us / (192 * MIB / 1.75e6))


def test_a_pipes_ceiling_frees_that_pipe_alone_and_small_tiles_lead_its_edits():
    # On one core of 20, the operations take 20 floors. The cube takes twice that, and the task five times.
    finding = finding_of(matmul(100 * MATMUL_FLOOR_US, blocks=1, MTE2=90, CUBE=40, MTE1=60), "L1_MTE2_BOUND")
    assert finding.ceiling == pytest.approx(100 / 60)
    assert finding.levers[0] == "larger-tiles"
    assert "The cube takes 2.00x the time" in finding.advice[0].text


@pytest.mark.parametrize(("other_pct", "severity"), [(85, "light"), (75, "moderate"), (50, "critical")])
def test_severity_follows_the_gain_and_not_how_busy_the_pipe_is(other_pct, severity):
    assert first(kernel(rows(VECTOR=99, MTE2=other_pct))).severity == severity


@pytest.mark.parametrize(("step_us", "severity"), [(1e6, "light"), (1e4, "moderate"), (1e3, "critical")])
def test_in_a_model_severity_follows_what_the_step_gains(step_us, severity):
    finding = assess(launched(100, 40, VECTOR=99, MTE2=50), step_us=step_us).verdict.findings[0]
    assert (finding.severity, finding.saves_us) == (severity, pytest.approx(250))
    assert finding.step_gain == pytest.approx(step_us / (step_us - 250))


@pytest.mark.parametrize(
    "build",
    [
        lambda pct: kernel(rows(VECTOR=pct, MTE2=40)),
        lambda pct: kernel(rows(VECTOR=pct, MTE2=99 - pct)),
        lambda pct: kernel(rows("cube", FIXP=pct, MTE2=60, SCALAR=91)),
        lambda pct: launched(8, 40, MTE2=pct, VECTOR=40),
        lambda pct: launched(3, 40, MTE2=pct, VECTOR=40),
        lambda pct: launched(32, 320, VECTOR=pct, MTE2=40),
        lambda pct: traced(MTE2=[(0, 100 - pct)], VECTOR=[(100 - pct, 100)]),
    ],
)
def test_a_hair_either_side_of_80_percent_tells_the_same_story(build):
    below, above = (verdict_of(build(pct)).findings for pct in (79.9, 80.1))
    assert [(each.rule_id, each.levers) for each in below] == [(each.rule_id, each.levers) for each in above]
    assert below[0].severity == above[0].severity


def test_where_two_pipes_are_bound_freeing_one_gains_little():
    finding = first(add(460, MTE2=99, VECTOR=90))
    assert (finding.ceiling, finding.severity) == (pytest.approx(100 / 90), "light")


def copy(shape, task_us, **more):
    return shaped("vector", f"{shape}:fp16", None, task_us, MTE2=98, **more)


SIMT = {"soc": "950PR_9589", "VECTOR": 99, "MTE2": 0}


@pytest.mark.parametrize(
    ("subject", "lever", "words"),
    [
        (copy("16384x8192", 500), "larger-copies", "256 MiB move at 31% of memory's peak"),
        (copy("16384x8191", 300), "align-copies", "8,191 elements is no multiple of 512 B. One of 8,192 is"),
        (add(260, MTE2=97), "l2-bypass", "The inputs are 256 MiB, and L2 holds 192 MiB"),
        (add(900, **SIMT), "stage-in-ub", "384 MiB move at 28%"),
        (add(1e6, blocks=40, SCALAR=99), "no-element-access", "cycles per element"),
        (matmul(3 * MATMUL_FLOOR_US, MTE2=90, CUBE=36), "larger-tiles", "fits L1 and L0"),
        (kernel(rows("cube", CUBE=46, MTE2=40), rows(VECTOR=52, MTE2=45)), "overlap-sides", "workspace"),
        (
            kernel(rows(VECTOR=90, MTE2=30, metrics={"vec_total_cflt_ratio": 0.15})),
            "bank-conflicts",
            "Conflicts take 15% of the time",
        ),
    ],
)
def test_the_evidence_chooses_the_first_lever_and_gives_its_numbers(subject, lever, words):
    advice = verdict_of(subject).edits[0]
    assert advice.lever == lever
    assert words in advice.text


@pytest.mark.parametrize(
    ("subject", "levers"),
    [
        (kernel(rows(VECTOR=95)), {"registers", "stage-in-ub", "simt-threads"}),
        (copy("4096x4096", 30), {"l2-bypass", "l2-hints", "align-copies"}),
        (copy("4096x512", 300, blocks=1), {"stagger-addresses", "even-split"}),
        (shaped("vector", "4096:fp32->4096:fp32", "Exp", 50, VECTOR=95), {"fewer-casts"}),
        (kernel(rows("cube", SCALAR=99)), {"no-element-access"}),
    ],
)
def test_levers_that_cannot_apply_are_left_out(subject, levers):
    findings = verdict_of(subject).findings
    assert findings and not levers & {lever for finding in findings for lever in finding.levers}


def test_an_operators_family_adds_its_own_tip():
    subject = kernel(rows(VECTOR=90, MTE2=30), operator="SoftmaxV2")
    assert "Add long rows as a tree" in first(subject).advice[0].text


def test_a_library_kernel_is_advised_on_what_its_caller_can_change():
    subject = matmul(3 * MATMUL_FLOOR_US, name=LIBRARY, MTE2=90, CUBE=50)
    assert set(first(subject).levers) == {"change-layout", "fuse-operators", "narrower-type", "less-work"}
    assert first(subject, library=0).levers[0] == "larger-tiles"
    assert first(replace(subject, name="aclnnAddCustom_AddCustom_AddCustom")).levers[0] == "larger-tiles"


def test_the_collection_that_tells_two_edits_apart_is_named_until_it_is_there():
    assert first(kernel(rows(MTE2=95))).collect == ("Memory",)
    counted = rows(MTE2=95, traffic={"GM>UB": 1e6}, metrics={"mte2_instructions": 1000})
    assert (first(kernel(counted)).collect, first(kernel(counted)).doubt) == ((), None)


def test_one_stalled_launch_leads_and_the_others_findings_cannot_claim_its_time():
    subject = replace(launched(40, 40, VECTOR=95, MTE2=50), durations_us=np.array([40, 40, 6000, 40, 40.0]))
    stall, bound = verdict_of(subject).findings
    assert (stall.rule_id, stall.ceiling, stall.saves_us) == ("L2_STALLED_LAUNCH", 6160 / 200, 5960)
    assert "launch 3 of 5" in stall.advice[0].text
    assert bound.saves_us == pytest.approx(100)


def test_a_collective_can_stall_too():
    verdict = verdict_of(timed([30] * 9 + [1e6], kind="communication"))
    assert (verdict.outcome, hit_ids(verdict)) == ("NEEDS_OPTIMIZATION", {"L2_STALLED_LAUNCH"})


@pytest.mark.parametrize(
    ("durations_us", "warned"),
    [
        ([10] * 10 + [40] * 10, True),
        ([400] + [10] * 9, False),
        ([10] * 19 + [900], False),
        ([2, 4] * 9, False),
    ],
)
def test_launches_of_different_lengths_without_shapes_get_a_warning(durations_us, warned):
    assert [each.code for each in assess(timed(durations_us)).stats.warnings] == ["mixed_launches"] * warned


def test_without_a_block_count_the_cycles_tell_the_cores():
    # Four cores for 99.1 us each: the task's 100 us without the launch.
    counters = replace(rows(times=[0], VECTOR=60), cycles=np.array([4 * 99.1 * 1800]))
    finding = first(kernel(counters, task_us=100, rows_are="launches"))
    assert finding.sentence == "Work runs on only 4 of the chip's 40 vector cores."
    assert (finding.ceiling, finding.confidence) == (10, "medium")


def test_a_table_that_ends_early_says_nothing_of_unused_cores():
    verdict = verdict_of(kernel(rows(times=[100] * 9 + [200], MTE2=94, VECTOR=50), blocks=40))
    assert hit_ids(verdict) == {"L1_MTE2_BOUND"}
    assert (
        "only some of the blocks"
        in {each.rule_id: each for each in verdict.skipped}["L2_UNDERUTILIZATION"].reason
    )


@pytest.mark.parametrize("blocks", [2, 20])
def test_a_matmul_with_no_cube_time_is_told_so_before_all_else(blocks):
    verdict = verdict_of(matmul(50_000, blocks=blocks, CUBE=0, SCALAR=62))
    assert (verdict.findings[0].rule_id, verdict.edits[0].lever) == ("L1_CUBE_UNUSED", "use-cube")


@pytest.mark.parametrize(("rows_of_a", "is_told"), [(512, True), (1, False)])
def test_a_matmul_on_the_vector_cores_is_told_to_use_the_cube_unless_it_is_a_gemv(rows_of_a, is_told):
    tensors = f"{rows_of_a}x512:fp16,512x512:fp16->{rows_of_a}x512:fp16"
    verdict = verdict_of(shaped("vector", tensors, "MatMul", 900, VECTOR=90))
    assert any(edit.lever == "use-cube" for edit in verdict.edits) == is_told


def test_rules_on_communication_wait_for_facts_only_where_a_kernel_communicates():
    def unjudged(operator):
        skipped = verdict_of(kernel(rows(VECTOR=90), operator=operator)).skipped
        return {each.rule_id for each in skipped if each.rule_id.startswith("L3_")}

    assert not unjudged("Relu")
    assert "L3_MC2_BALANCED" in unjudged("MatmulAllReduce")


def test_counters_that_cannot_be_trusted_give_no_figures_to_draw():
    assert assess(kernel(rows(MTE2=99), distrust="core time exceeds the task's")).stats.loads == ()


@pytest.mark.parametrize(
    ("name", "operator", "is_librarys"),
    [
        (LIBRARY, "MatMulV2", True),
        ("Mul70", "Mul", True),
        ("RmsNormGrad", "RmsNormGrad", True),
        ("TopKV241", "TopKV2D", True),
        ("Addcmul_0a4ecf73240c8db04ac5059db7c787a7_2", "Addcmul", False),
        ("Addcmul", "Addcmul", False),
        ("RmsNormCustom", "RmsNormCustom", False),
        ("softmax_kernel", "softmax_kernel", False),
    ],
)
def test_a_librarys_kernel_is_known_by_its_name(name, operator, is_librarys):
    verdict = verdict_of(kernel(rows(VECTOR=95), name=name, operator=operator))
    assert verdict.is_librarys == is_librarys
    assert ("fewer-vector-ops" in verdict.findings[0].levers) != is_librarys


def test_in_a_model_the_gaps_before_a_kernel_are_left_to_the_run():
    subject = launched(20, 40, gap_us=100, VECTOR=60)
    assert "L2_HOST_DISPATCH_BLOCK" in hit_ids(verdict_of(subject))
    assert "L2_HOST_DISPATCH_BLOCK" in assess(subject, step_us=1000).verdict.passed


def test_the_overlap_facts_pool_the_intersection_over_the_union_and_over_the_shorter(tmp_path):
    pack = tmp_path / "pack.yaml"
    pack.write_text("schema: npu-tui.rules/1\nrules: [{id: A, when: [overlap_pct > 0, hidden_pct > 0]}]")
    findings = verdict_of(traced(MTE2=[(0, 40)], VECTOR=[(30, 50)]), load_rules([pack])).findings
    (measured,) = (each.measurements for each in findings if each.rule_id == "A")
    assert [each.value for each in measured] == [20, 50]


def test_a_task_of_a_few_microseconds_whose_pipes_take_turns_is_not_told_to_stop():
    finding = finding_of(launched(6, 40, task_us=7, VECTOR=50, MTE2=30, MTE3=17), "L1_SERIAL_NO_OVERLAP")
    assert (finding.levers[0], finding.ceiling) == ("double-buffer", pytest.approx(7 / 4))


def test_a_hair_under_70_percent_is_the_same_story():
    below, above = (first(kernel(rows(MTE2=pct, VECTOR=50, MTE3=40))) for pct in (69.9, 70.1))
    assert (below.rule_id, below.levers, below.ceiling) == (above.rule_id, above.levers, above.ceiling)
    assert (below.confidence, below.severity, above.confidence) == ("medium", "critical", "high")


def test_a_little_over_half_of_the_cores_is_less_sure():
    finding = first(launched(100, 24, VECTOR=60))
    assert (finding.levers[0], finding.confidence) == ("more-blocks", "medium")
    assert finding.ceiling == pytest.approx(40 / 24)


@pytest.mark.parametrize(("moved_ratio", "outcome"), [(1.2, "NEAR_LIMIT"), (1.3, "NEEDS_OPTIMIZATION")])
def test_loads_at_their_peak_are_no_stop_where_the_same_bytes_are_loaded_again(moved_ratio, outcome):
    subject = kernel(rows(MTE2=95, VECTOR=40))
    assert verdict_of(subject, mte2_peak_pct=90, moved_ratio=moved_ratio).outcome == outcome


@pytest.mark.parametrize(
    ("subject", "outcome"),
    [
        (kernel(rows(MTE2=95, VECTOR=40)), "NEAR_LIMIT"),
        (kernel(rows("cube", MTE2=95, CUBE=40)), "NEEDS_OPTIMIZATION"),
        (matmul(MATMUL_FLOOR_US / 0.55, MTE2=95, CUBE=56), "NEEDS_OPTIMIZATION"),
    ],
)
def test_loads_at_their_peak_are_no_stop_where_other_tiles_would_load_less(subject, outcome):
    assert verdict_of(subject, mte2_peak_pct=90).outcome == outcome


@pytest.mark.parametrize(("soc", "confidence"), [("950PR_9589", "high"), ("a5", "medium")])
def test_a_stop_on_a_chip_that_may_have_faster_memory_says_so(soc, confidence):
    finding = first(add(190, soc=soc, blocks=64))
    assert (finding.rule_id, finding.confidence) == ("L2_NEAR_FLOOR", confidence)
    assert any("memory of 4.00 TB/s" in note for note in finding.notes) == (soc == "a5")


@pytest.mark.parametrize(("cube_pct", "outcome"), [(95, "NEAR_LIMIT"), (50, "NEEDS_OPTIMIZATION")])
def test_a_cube_that_is_done_sooner_than_fp32_allows_runs_in_hf32_and_is_not_told_to_stop(cube_pct, outcome):
    tensors = "4096x4096:fp32,4096x4096:fp32->4096x4096:fp32"
    subject = shaped("cube", tensors, "MatMul", 4 * MATMUL_FLOOR_US / 0.9, CUBE=cube_pct, MTE2=90)
    assert verdict_of(subject).outcome == outcome


@pytest.mark.parametrize(
    ("flag", "counters", "reached_pct"),
    [
        ("NO", {}, 90),
        ("N/A", {}, 90),
        ("YES", {}, 45),
        ("YES", {"aicore_time(us)": 2073, "aic_mac_time(us)": 1969, "aic_mac_ratio": 0.95}, 90),
    ],
)
def test_without_the_cubes_time_the_profilers_flag_tells_hf32(tmp_path, flag, counters, reached_pct):
    columns = {
        "OP Type": "MatMulV2",
        "HF32 Eligible": flag,
        "Block Dim": 20,
        "Input Shapes": '"4096,4096;4096,4096"',
        "Input Data Types": "FLOAT;FLOAT",
        "Output Shapes": '"4096,4096"',
        "Output Data Types": "FLOAT",
    }
    row = task_row(LIBRARY, 0, 4 * MATMUL_FLOOR_US / 0.9, "AI_CORE", **columns, **counters)
    path = write(tmp_path / "op_summary_1.csv", task_table([row]))
    (judged,) = api.report(path, soc="Ascend910B3")["kernels"]
    assert judged["floor"]["reached_pct"] == pytest.approx(reached_pct, abs=0.5)
    assert (judged["verdict"]["verdict"] == "NEAR_LIMIT") == (reached_pct == 90)


def test_a_kernel_that_only_reads_at_memorys_peak_is_not_told_to_bypass_l2():
    assert "l2-bypass" not in first(copy("16384x8192", 165)).levers


def test_a_users_own_rule_keeps_the_levers_that_it_names(tmp_path):
    pack = tmp_path / "pack.yaml"
    pack.write_text(
        "schema: npu-tui.rules/1\nrules: [{id: A, when: vector_pct > 0, advice: [more-blocks, registers]}]"
    )
    findings = verdict_of(kernel(rows(VECTOR=60)), load_rules([pack])).findings
    (finding,) = (each for each in findings if each.rule_id == "A")
    assert finding.levers == ("more-blocks",)


@pytest.mark.parametrize(("longest_us", "confidence"), [(900, "low"), (9000, "high")])
def test_in_a_model_without_shapes_a_long_launch_may_be_a_larger_input(longest_us, confidence):
    (finding,) = assess(timed([10] * 19 + [longest_us]), step_us=1e5).verdict.findings
    assert (finding.rule_id, finding.confidence) == ("L2_STALLED_LAUNCH", confidence)


def test_without_counters_a_kernel_named_simt_gets_the_levers_for_threads():
    subject = shaped("vector", "393216:fp32->393216:fp32", None, 90, name="sin_simt", soc="950PR_9589")
    assert first(subject).levers[0] == "stage-in-ub"
