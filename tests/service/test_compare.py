import pytest
from msgspec.structs import replace

from npu_tui.model.chips import find_chip
from npu_tui.model.errors import IncomparableError, UsageError
from npu_tui.model.recipe import CollectFailure
from npu_tui.render.compare.blocks import comparison_blocks
from npu_tui.render.document.markdown import to_markdown
from npu_tui.service.compare.edits import RunDiff
from npu_tui.service.compare.promises import Judged, ceiling_of, finding_changes
from npu_tui.service.compare.two_runs import Opened, compare
from npu_tui.service.runs import saved_runs
from npu_tui.service.runs.captures import open_captures
from npu_tui.verdict.result import Finding, Measurement, Verdict
from tests.verdict.kernels import launched
from tests.workspace.tiny import capture, kernel, write_profile


@pytest.fixture(scope="module")
def traced(samples):
    """A kernel with a duration, counters and a trace."""
    return open_captures(samples / "add-single-buffer")[0].kernels[0]


def trace_only(traced, **trace_fields):
    bare = kernel(name=traced.name, timing=None, mode="board", chip=traced.chip)
    return replace(bare, traces=(replace(traced.trace, **trace_fields),))


def only_pair(base, new, **options):
    (pair,) = compare([capture(base)], [capture(new)], **options).pairs
    return pair


def codes(pair):
    return {warning.code for warning in pair.warnings}


def test_double_buffering_is_kept_and_explained(samples):
    (pair,) = compare(samples / "add-single-buffer", samples / "add-double-buffer").pairs
    assert (pair.decision, pair.synthetic) == ("KEEP", True)
    assert pair.speedup == pair.base_kernel.duration_us / pair.new_kernel.duration_us
    assert (
        [finding.rule_id for finding in pair.findings.went]
        == [pair.ceiling.rule_id]
        == ["L1_SERIAL_NO_OVERLAP"]
    )
    hidden = next(change for change in pair.changes.bubbles if change.key == "hidden")
    assert hidden.base < 10 < 80 < hidden.new
    # The same work, only overlapped.
    loads = next(pipe for pipe in pair.changes.pipes if pipe.pipe == "MTE2")
    assert loads.time.new == pytest.approx(loads.time.base, rel=0.02)
    assert loads.busy_pct.new > 1.5 * loads.busy_pct.base


def test_every_sample_against_itself_is_noise(samples):
    captures = open_captures(samples)
    comparison = compare(captures, captures)
    assert len(comparison.pairs) >= 5
    assert (comparison.decision, comparison.speedup, comparison.unpaired) == ("NOISE", 1, ())


def test_a_simulator_s_span_is_the_duration_that_its_report_gives(samples):
    (pair,) = compare(samples / "simulator-add", samples / "simulator-add").pairs
    assert (pair.outcome.new.times.kind, pair.outcome.new.median) == ("span", pair.new_kernel.duration_us)


def test_the_real_gemv_pair(corpus):
    (pair,) = compare(corpus / "opprof__gemv-fp32-colmajor", corpus / "opprof__gemv-fp32-rowmajor").pairs
    assert (pair.decision, round(pair.speedup, 2)) == ("KEEP", 1.84)
    assert "names_differ" in codes(pair)
    cores = next(change for change in pair.changes.cores if change.key == "working_cores.vector")
    assert (cores.base, cores.new) == (16, 40)


def test_the_real_serial_pair_is_really_slower(corpus):
    first = compare(*sorted((corpus / "msprof__triton-serial-pair").rglob("*.csv"))).pairs[0]
    assert (first.new_kernel.name, first.decision) == ("seeded_serial_kernel", "REVERT")
    assert round(first.outcome.time_change_pct, 2) == 0.65


def test_many_pairs_give_a_geometric_mean_and_list_the_rest():
    base = capture(kernel(8, name="a"), kernel(1, name="b"), kernel(5, name="c"), kernel(1, name="gone"))
    new = capture(kernel(0.5, name="a"), kernel(2, name="b"), kernel(5, name="c"))
    comparison = compare([base], [new])
    assert [pair.decision for pair in comparison.pairs] == ["KEEP", "REVERT", "NOISE"]
    assert (comparison.speedup, comparison.decision, comparison.regressed) == (
        pytest.approx(2),
        "MIXED",
        True,
    )
    assert [each.kernel for each in comparison.unpaired] == ["gone"]


def test_a_renamed_kernel_is_paired_by_hand():
    base, new = (capture(kernel(time, name=name), kernel(1)) for time, name in ((6, "v1"), (2, "v2")))
    assert [pair.speedup for pair in compare([base], [new], kernel="v1=v2").pairs] == [3]
    with pytest.raises(UsageError, match="in the new run"):
        compare([base], [new], kernel="v1")


def test_a_failed_case_is_refused_alone_and_stays_out_of_the_mean(tmp_path):
    for side, times in (("base", (10, 80)), ("new", (5, 1))):
        for case, time in zip(("small", "large"), times, strict=True):
            write_profile(tmp_path / side / case, add=[time])
    base = saved_runs.import_run(tmp_path / "base", label="base")
    new = saved_runs.import_run(tmp_path / "new", conditions={"large/precision": "fail"})

    for comparison in (compare("base", new), compare(base, Opened(saved_runs.open_run(new), new))):
        assert ([pair.case for pair in comparison.pairs], comparison.speedup) == (["small"], pytest.approx(2))
        assert [(each.case, each.reason) for each in comparison.refused] == [
            ("large", "precision failed in the new run")
        ]
    assert [pair.forced for pair in compare(base, new, force=True).pairs] == [True, False]


@pytest.mark.parametrize(
    ("base", "new", "reason"),
    [
        ({"chip": find_chip("910b3")}, {"chip": find_chip("910b4")}, "chip differs"),
        ({"mode": "board"}, {"mode": "simulator"}, "mode differs"),
        ({"shape": "8"}, {"shape": "16"}, "shape differs"),
        ({}, {"timing": "application profile"}, "timing differs"),
    ],
)
def test_unlike_conditions_are_refused_unless_forced(base, new, reason):
    with pytest.raises(IncomparableError, match=reason):
        only_pair(kernel(2, **base), kernel(1, **new))
    assert reason in only_pair(kernel(2, **base), kernel(1, **new), force=True).warnings[0].message


def test_soc_overrules_the_recorded_chip_with_a_warning_as_in_a_report(samples):
    sample = samples / "add-single-buffer"
    comparison = compare(sample, sample, soc="910b4")
    reported = open_captures(sample, soc="910b4")[0]
    assert comparison.pairs[0].base_kernel.chip == reported.kernels[0].chip == find_chip("910b4")
    assert "soc_conflict" in codes(comparison.pairs[0]) | {each.code for each in comparison.warnings}


def test_the_bubbles_are_of_the_core_that_the_report_explains(samples):
    (pair,) = compare(samples / "matmul-load-bound", samples / "matmul-load-bound").pairs
    core = pair.new.stats.shown_core
    assert (core.main_pipe, pair.changes.bubble_cores) == ("CUBE", (core.name, core.name))
    assert (pair.changes.bubbles[0].name, pair.changes.bubbles[0].new) == ("CUBE idle", core.bubble_pct)


@pytest.mark.parametrize("still_reported", [False, True])
@pytest.mark.parametrize(("cores_now_pct", "credited"), [(2.5, False), (20, True)])
def test_a_finding_is_credited_only_if_its_cause_moved(still_reported, cores_now_pct, credited):
    cause = Measurement("cores_used_pct", 2.5, "counters", "")
    idle = Finding(
        rule_id="idle",
        title="",
        sentence="",
        severity="light",
        confidence="high",
        measurements=(cause,),
        ceiling=40,
    )
    base = Verdict(outcome="NEEDS_OPTIMIZATION", headline="", findings=(idle,))
    new = (
        replace(base, findings=(replace(idle, ceiling=5),))
        if still_reported
        else replace(base, findings=(), passed=("idle",))
    )
    sides = Judged(base), Judged(new, {None: {"cores_used_pct": cores_now_pct}})
    assert (ceiling_of(*sides, 8) is not None) == credited
    assert bool(finding_changes(*sides).went) == (credited and not still_reported)


def test_the_cores_are_credited_only_for_the_step_that_used_more(shared):
    scalar, vector, spread = sorted((shared / "measured/add-a2").glob("0[012]*.csv"))
    (same,), (more,) = (compare(*sides, soc="910b2").pairs for sides in ((scalar, vector), (vector, spread)))
    assert (same.base_kernel.blocks, same.new_kernel.blocks, same.decision) == (1, 1, "KEEP")
    assert same.ceiling is None or same.ceiling.rule_id != "L2_UNDERUTILIZATION"
    assert more.ceiling.rule_id == "L2_UNDERUTILIZATION"


def test_a_finding_of_an_application_s_kernel_is_credited():
    base, new = (capture(launched(time, blocks, VECTOR=90)) for time, blocks in ((4000, 1), (100, 40)))
    assert compare([base], [new]).pairs[0].ceiling.rule_id == "L2_UNDERUTILIZATION"


def test_a_gain_over_the_last_run_that_is_behind_the_best_is_no_plain_keep():
    best, last, new = ([capture(kernel(time), path=f"/runs/{time}")] for time in (270, 340, 300))
    comparison = compare(last, new, best=best)
    assert (comparison.decision, comparison.best.decision, comparison.best.speedup) == (
        "MIXED",
        "REVERT",
        0.9,
    )
    assert compare(last, new, best=last).decision == compare(last, best, best=new).decision == "KEEP"


@pytest.mark.parametrize(("kind", "decision"), [("check", "REVERT"), ("application", "UNCLEAR")])
@pytest.mark.parametrize("force", [False, True])
def test_a_run_that_failed_is_never_kept(tmp_path, kind, decision, force):
    for side, time in (("base", 200), ("new", 100)):
        write_profile(tmp_path / side, add=[time] * 10)
    run = replace(
        saved_runs.import_run(tmp_path / "new", conditions={"precision": "fail" if kind == "check" else ""}),
        failure=CollectFailure(kind, "it ended with status 1"),
        check_passed=False if kind == "check" else None,
    )
    comparison = compare(tmp_path / "base", run, force=force)
    assert (comparison.decision, comparison.pairs[0].decision, comparison.regressed) == (
        decision,
        decision,
        True,
    )
    assert comparison.fault.reason == "it ended with status 1"


def test_several_runs_or_folders_are_one_side_s_repeats(tmp_path):
    for side, times in (("base", (10.3, 10.32, 10.28)), ("new", (10, 10.02, 9.98))):
        for number, time in enumerate(times):
            write_profile(tmp_path / side / f"run{number}", add=[time] * 10)
    assert compare(tmp_path / "base", tmp_path / "new").decision == "NOISE"
    saved = (
        [saved_runs.import_run(each) for each in (tmp_path / side).iterdir()] for side in ("base", "new")
    )
    for comparison in (compare(*saved), compare(tmp_path / "base", tmp_path / "new", one_build=True)):
        (pair,) = comparison.pairs
        assert (pair.decision, pair.outcome.method, pair.speedup) == ("KEEP", "repeats", pytest.approx(1.03))


def test_a_span_is_held_against_a_span_where_both_have_one(traced):
    pair = only_pair(traced, trace_only(traced))
    assert (pair.speedup, pair.outcome.base.times.kind) == (1, "span")
    assert "duration_unused" in codes(pair)


def test_a_span_against_a_duration_is_refused(traced):
    with pytest.raises(IncomparableError, match="kernel profile against trace span"):
        only_pair(kernel(30), trace_only(traced))


def test_the_span_of_a_trace_that_lacks_working_cores_is_refused(traced):
    with pytest.raises(IncomparableError, match="tracing of the working cores failed in the new run"):
        only_pair(trace_only(traced), replace(trace_only(traced), untraced_cores=("core0.veccore0",)))


def test_cycles_meet_microseconds_only_through_a_known_clock(traced):
    timed = trace_only(traced, unit="us")
    unclocked = trace_only(traced, unit="cycles", clock_mhz=None)
    with pytest.raises(IncomparableError, match="cycles of an unknown clock"):
        only_pair(timed, unclocked, force=True)
    assert only_pair(unclocked, unclocked).outcome.unit == "cycles"
    # The same ticks: picoseconds on one side, and cycles of 1000 ps on the other.
    pair = only_pair(timed, trace_only(traced, unit="cycles", clock_mhz=1000))
    assert pair.speedup == pytest.approx(1e-3)
    assert "cycles_converted" in codes(pair)


def test_a_kernel_with_no_time_is_not_compared():
    with pytest.raises(IncomparableError, match="the new run has no time: it crashed"):
        only_pair(kernel(1), kernel(timing=None, failure="it crashed"), force=True)


def test_lanes_that_only_one_side_has_are_named(traced):
    first, second, *_ = traced.trace.cores
    lone = only_pair(
        trace_only(traced, cores=(first, second)),
        trace_only(traced, cores=(replace(first, lanes=first.lanes[:-1]),)),
    ).changes.lone_lanes
    assert (lone.base, lone.new) == ((f"{first.name}/{first.lanes[-1].name}", second.name), ())


def test_launches_of_unlike_work_are_doubted():
    assert "unlike_launches" in codes(only_pair(kernel(*[1, 100] * 6), kernel(*[50] * 12)))


def test_a_finding_went_only_if_its_rule_was_judged_again():
    def finding(rule, **fields):
        return Finding(rule_id=rule, title=rule, sentence="", severity="light", confidence="high", **fields)

    def verdict(*findings, passed):
        return Judged(Verdict(outcome="NEEDS_OPTIMIZATION", headline="", findings=findings, passed=passed))

    base = verdict(
        finding("kept", ceiling=9), finding("fixed", ceiling=4), finding("unseen"), passed=("broke",)
    )
    new = verdict(finding("kept"), finding("broke"), finding("seen"), passed=("fixed",))
    changes = finding_changes(base, new)
    groups = (changes.went, changes.came, changes.stayed, changes.unjudged, changes.newly_judged)
    assert [[each.rule_id for each in group] for group in groups] == [
        ["fixed"],
        ["broke"],
        ["kept"],
        ["unseen"],
        ["seen"],
    ]
    # 2x saves half of the time, and 4x would save three quarters.
    assert ceiling_of(base, new, 2).realised_pct == pytest.approx(100 * 2 / 3)


@pytest.mark.parametrize(
    "name",
    [
        "camodel__hgemv-dump2trace",
        "msprof__as-strided-renamed",
        "msprof__triton-serial-pair",
        "npurep__example-npu-rep",
        "opprof__msinsight-bin-mix",
        "swimlane__ffn-dense-small",
    ],
)
def test_a_real_capture_equals_its_saved_run(corpus, name):
    comparison = compare(corpus / name, saved_runs.import_run(corpus / name))
    assert (comparison.decision, comparison.speedup, comparison.unpaired) == ("NOISE", 1, ())


def test_a_baseline_whose_check_failed_is_no_yardstick(tmp_path):
    for side, time in (("wrong", 100), ("right", 200)):
        write_profile(tmp_path / side, add=[time])
    wrong = replace(
        saved_runs.import_run(tmp_path / "wrong", conditions={"precision": "fail"}), check_passed=False
    )
    with pytest.raises(IncomparableError, match="precision failed in the baseline"):
        compare(wrong, tmp_path / "right")


def test_the_edit_between_two_collected_runs_is_shown(tmp_path, monkeypatch):
    saved = [saved_runs.import_run(write_profile(tmp_path / str(time), add=[time])) for time in (200, 100)]
    edit = RunDiff("a" * 40, "b" * 40, "-TILE = 64\n+TILE = 128")
    monkeypatch.setattr(
        "npu_tui.service.compare.two_runs.diff_between", lambda *sides: edit if list(sides) == saved else None
    )
    page = to_markdown(comparison_blocks(compare(*saved)))
    assert "aaaaaaaa" in page
    assert "```diff\n-TILE = 64\n+TILE = 128\n```" in page
