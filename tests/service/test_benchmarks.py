"""A test program is judged, compared and ranked by its kernel, on synthetic launches and on real ones."""

import json

import pytest
from click.testing import CliRunner
from pytest import approx

from npu_tui import api
from npu_tui.cli.compare import command as compare_command
from npu_tui.model.errors import UsageError
from npu_tui.model.progress import UNWATCHED
from npu_tui.render.compare.json import comparison_json
from npu_tui.render.compare.words import budget_sentence
from npu_tui.service.assess.summary import summarise_captures
from npu_tui.service.compare.reference import compare_with_reference
from npu_tui.service.compare.result_entries import find_entries
from npu_tui.service.compare.results import build_results
from tests.analysis.test_benchmark import CHECK, FLUSH, RANDOM, capture_of, op, own
from tests.readers.opening import write
from tests.readers.profiles import task_row, task_table

FLUSHES = {
    "zeroes": FLUSH,
    "sum": op("ReduceSum", 170, "50331648"),
    "own": own("_ZN5bench8clear_l2EPv", 140),
}


def saved(folder, launches, **options):
    folder.mkdir(parents=True)
    capture_of(folder, launches, **options)
    return folder


def times_of(*folders, **options):
    results = build_results(find_entries(folders).entries, **options)
    return [(row.time_us, row.place) for row in results.rows]


@pytest.mark.parametrize("shapes", [True, False])
@pytest.mark.parametrize("flush", FLUSHES)
def test_only_the_kernels_under_test_are_compared_whatever_their_names(tmp_path, flush, shapes):
    base = saved(tmp_path / "a", RANDOM + (FLUSHES[flush] + op("Gelu", 9)) * 12, shapes=shapes)
    new = saved(tmp_path / "b", (FLUSHES[flush] + own("fast_act", 6)) * 12 + CHECK, shapes=shapes)
    comparison = api.compare(base, new)
    assert (comparison.decision, comparison.speedup, comparison.unpaired) == ("KEEP", approx(1.5), ())
    assert {each.reason for each in comparison.set_aside} == {"set-up", "cache flush", "check"}
    assert times_of(base, new) == [(9, 2), (6, 1)]


def test_the_whole_run_or_another_kernel_can_be_asked_for(tmp_path):
    base = saved(tmp_path / "a", (FLUSH + own("k", 9)) * 12)
    new = saved(tmp_path / "b", (FLUSH + own("k", 6)) * 12)
    assert [time_us for time_us, _ in times_of(base, new, whole_run=True)] == [159, 156]
    assert len(api.compare(base, new, whole_run=True).pairs) == 2
    assert api.compare(base, new, kernel="ZerosLike").decision == "NOISE"
    assert api.report(base, whole_run=True)["run"]["benchmark"] is None


def test_work_that_moved_into_a_cast_is_no_gain(tmp_path):
    base = saved(tmp_path / "a", (FLUSH + own("k", 10)) * 12)
    new = saved(tmp_path / "b", (FLUSH + op("Cast", 8) + own("k", 6)) * 12)
    assert (api.compare(base, new).decision, api.compare(new, base).decision) == ("REVERT", "MIXED")
    assert times_of(base, new) == [(10, 1), (14, 2)]


def test_a_call_of_several_operators_loses_its_flush_too(tmp_path):
    by_hand = op("Pows", 5) + op("ReduceMean", 5) + op("Rsqrt", 5) + op("Mul", 5)
    base = saved(tmp_path / "a", (FLUSH + by_hand) * 12)
    new = saved(tmp_path / "b", (FLUSH + own("rms_kernel", 10)) * 12)
    assert api.compare(base, new).speedup == approx(2)
    assert times_of(base, new) == [(20, 2), (10, 1)]


def test_a_report_leads_with_the_kernel_and_has_no_advice_for_a_model(tmp_path):
    report = api.report(saved(tmp_path / "a", RANDOM + (FLUSH + own("k", 2)) * 12 + CHECK))
    run = report["run"]
    assert (run["benchmark"], report["kernels"][0]["label"]) == ("k", "k")
    assert "L2_HOST_DISPATCH_BLOCK" not in str(report["kernels"][0]["verdict"]["findings"])
    assert (run["fixes"], run["verdict"]["findings"]) == ([], [])
    assert [(each["role"], each["launches"]) for each in run["set_aside"]] == [
        ("flush", 12),
        ("set_up", 1),
        ("check", 1),
        ("check", 1),
    ]


@pytest.mark.parametrize("blocks", [(8, 48, 64), (40, 40, 40)])
def test_autotunes_kept_setting_leads_and_the_others_are_kernels_of_their_own(tmp_path, blocks):
    launches = []
    for time_us, count in zip((50, 20, 35), blocks, strict=True):
        launches += (FLUSH + own("k", time_us, blocks=count)) * 6
    capture = capture_of(tmp_path, launches + own("k", 20, blocks=blocks[1]))
    settings = [(each.duration_us, each.launches) for each in capture.kernels if each.name == "k"]
    assert settings == [(20, 7), (50, 6), (35, 6)]
    assert len({each.label for each in capture.kernels}) == 4
    rows = capture.application.launches
    assert [capture.kernels[index].duration_us * 1e6 for index in rows.kernel] == rows.duration.tolist()
    summary = summarise_captures([capture], UNWATCHED)
    assert (summary.kernel, summary.duration_us) == ("k", 20)


def test_the_reference_is_compared_call_by_call(tmp_path):
    reference = op("Cast", 3, call="Softmax") + op("SoftmaxV2", 9, call="Softmax")
    folder = saved(tmp_path / "a", reference * 5 + (FLUSH + own("softmax_kernel", 6)) * 20)
    result = CliRunner().invoke(compare_command, [str(folder), "--reference", "--format", "json"])
    comparison = json.loads(result.stdout)
    assert (comparison["decision"], comparison["geometric_mean"]) == ("KEEP", approx(2))


def test_a_reference_by_hand_is_not_offered_since_its_parts_are_not_sure(tmp_path):
    by_hand = op("ReduceMax") + op("Sub") + op("Exp") + op("RealDiv")
    capture = capture_of(tmp_path, by_hand * 5 + own("softmax_kernel") * 5)
    with pytest.raises(UsageError, match="no reference operator"):
        compare_with_reference([capture])


def test_compare_names_the_part_of_the_budget_that_went(tmp_path):
    def run(name, time_us):
        counters = {"aiv_time(us)": time_us - 2, "aiv_mte2_ratio": 40 / (time_us - 2), "Block Dim": 40}
        counters["aiv_vec_ratio"] = 30 / (time_us - 2)
        rows = [task_row("k", 200 * launch, time_us, **counters) for launch in range(12)]
        return write(tmp_path / name / "op_summary.csv", task_table(rows))

    comparison = api.compare(run("serial", 72), run("overlapped", 44))
    parts = comparison_json(comparison)["pairs"][0].budget
    assert (parts[0].cause, parts[0].saved_us) == ("pipes-wait", approx(28))
    assert sum(part.saved_us for part in parts) == approx(28)
    assert '"pipes wait": 30.0 us -> 2.00 us' in budget_sentence(comparison.pairs[0])


@pytest.mark.parametrize(
    ("path", "times_us"), [("cases/bench-cache-flush", [9, 6]), ("runs/benchmark-with-flush", [4.4, 4.4])]
)
def test_real_results_leave_the_flush_out(shared, path, times_us):
    assert [time_us for time_us, _ in times_of(shared / path)] == approx(times_us, rel=0.005)


@pytest.mark.parametrize(
    ("path", "label", "duration_us"),
    [("corpus/msprof__triton-softmax", "softmax_kernel", 307), ("cases/autotune-trials", "abs_kernel#2", 21)],
)
def test_real_reports_lead_with_the_kernel(shared, path, label, duration_us):
    report = api.report(shared / path)
    assert (report["run"]["benchmark"], report["run"]["verdict"]["findings"]) == (label, [])
    assert report["kernels"][0]["duration_us"] == approx(duration_us, rel=0.005)
