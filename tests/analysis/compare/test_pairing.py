import pytest

from npu_tui.analysis.compare.pairing import pair_kernels, place_of
from npu_tui.readers.discovery.layout import MADE_BY_PROFILER
from npu_tui.service.compare.opening import Opened, measure_run
from npu_tui.service.compare.swept_drift import SweptDrifts
from tests.workspace.tiny import capture, kernel


def pooled(captures):
    return measure_run([Opened(tuple(captures), path="/runs")], None, SweptDrifts()).measured


def paired(base, new):
    """The durations of each pair, and the pairing."""
    pairing = pair_kernels(pooled(base).kernels, pooled(new).kernels)
    return [
        (list(ours.times.repeats[0]), list(theirs.times.repeats[0])) for ours, theirs in pairing.pairs
    ], pairing


def in_case(case, *kernels, stamp="20260101120000"):
    return capture(*kernels, path=f"/runs/{case}/OPPROF_{stamp}_A")


@pytest.mark.parametrize(
    ("path", "case"),
    [
        ("/runs", ""),
        ("/runs/OPPROF_20260101120000_AB", ""),
        ("/runs/small/OPPROF_20260101120000_AB/add/0", "small"),
        ("/runs/small/custom/PROF_000001_20260101120000123_AB", "small/custom"),
        ("/runs/small/op_summary_20260101120000.csv", "small/op_summary.csv"),
        ("/runs/small/repeat-2/OPPROF_20260101120000_AB", "small"),
        ("/elsewhere", ""),
    ],
)
def test_a_case_is_the_sub_folder_without_stamps(path, case):
    assert place_of(path, "/runs", MADE_BY_PROFILER)[0] == case


def test_kernels_pair_by_name_and_shapes_in_any_order():
    base = capture(kernel(1, shape="8"), kernel(2, shape="16"), kernel(3, name="old"))
    new = capture(
        kernel(20, shape="16"), kernel(10, shape="8"), kernel(30, name="young"), kernel(4, shape="32")
    )
    times, pairing = paired([base], [new])
    assert times == [([1], [10]), ([2], [20])]
    assert [(each.side, each.kernel, each.reason) for each in pairing.unpaired] == [
        ("baseline", "old", "the other run has no kernel of this name"),
        ("new", "young", "the other run has no kernel of this name"),
        ("new", "add", "the other run has it only with other shapes"),
    ]


def test_lone_kernels_pair_whatever_their_names_and_folders():
    assert paired([in_case("a", kernel(1, name="v1"))], [in_case("b", kernel(2, name="v2"))])[0] == [
        ([1], [2])
    ]


def test_cases_pair_by_sub_folder_and_never_across():
    base = [in_case("small", kernel(1)), in_case("large", kernel(2)), in_case("odd", kernel(3))]
    new = [
        in_case(case, kernel(time), stamp="20260202120000")
        for case, time in (("large", 20), ("small", 10), ("even", 30))
    ]
    times, pairing = paired(base, new)
    assert times == [([1], [10]), ([2], [20])]
    assert [each.case for each in pairing.unpaired] == ["odd", "even"]


def test_a_single_case_finds_its_like_among_many():
    base = [in_case("small", kernel(1, blocks=8)), in_case("large", kernel(2, blocks=40))]
    assert paired(base, [in_case("large", kernel(20, blocks=8))])[0] == [([2], [20])]
    assert paired(base, [in_case("other", kernel(20, blocks=8))])[0] == []


def test_folders_of_different_kernels_need_not_share_their_names():
    base = [in_case("add1", kernel(1)), in_case("mul1", kernel(2, name="mul"))]
    new = [in_case("add2", kernel(10)), in_case("mul2", kernel(20, name="mul"))]
    assert paired(base, new)[0] == [([1], [10]), ([2], [20])]


def test_launches_pool_where_their_block_counts_agree():
    base = capture(*(kernel(time, blocks=blocks) for time, blocks in ((1, 8), (50, 40), (2, 8), (9, 8))))
    new = capture(kernel(60, blocks=40), kernel(4, blocks=8))
    times, pairing = paired([base], [new])
    assert times == [([1, 2, 9], [4]), ([50], [60])]
    assert pairing.pairs[0][0].median_us == 2


def test_a_changed_block_count_still_pairs_unless_it_is_ambiguous():
    assert paired([capture(kernel(2, blocks=8))], [capture(kernel(1, blocks=40))])[0] == [([2], [1])]
    several = capture(kernel(1, blocks=16), kernel(1, blocks=40))
    assert paired([capture(kernel(2, blocks=8))], [several])[0] == []


def test_a_failed_launch_does_not_stand_beside_good_ones():
    base = capture(kernel(failure="it crashed"), kernel(2, blocks=8))
    assert paired([base], [capture(kernel(1, blocks=40))])[0] == [([2], [1])]


def test_of_several_attempts_in_one_folder_only_the_latest_counts():
    attempts = [in_case("a", kernel(2), stamp="20260102120000"), in_case("a", kernel(1))]
    assert paired(attempts, [capture(kernel(3))])[0] == [([2], [3])]
    assert [(each.recording.path, later.path) for each, later in pooled(attempts).earlier_attempts] == [
        (attempts[1].path, attempts[0].path)
    ]


def test_the_latest_captures_of_a_folder_are_repeats_as_far_back_as_they_agree():
    times = (101, 150, 103, 99, 100)
    found = pooled(
        [in_case("a", kernel(time), stamp=f"2026010{day}120000") for day, time in enumerate(times, 1)]
    )
    (subject,) = found.kernels
    assert [each.median_us for each in subject.repeats] == [100, 103, 99]
    assert (found.presumed_repeats, len(found.earlier_attempts)) == (3, 2)


def test_repeat_folders_pool_whatever_their_times_and_devices():
    found = pooled(
        [in_case(f"a/repeat-{number}", kernel(10 * number, device=number)) for number in (1, 2, 3)]
    )
    assert [(each.case, each.median_us, len(each.repeats)) for each in found.kernels] == [("a", 20, 3)]
    assert found.presumed_repeats == 0


def test_the_ranks_of_one_run_pair_by_device():
    base = [capture(kernel(1 + rank, device=rank), path=f"/runs/PROF_{rank}_A") for rank in (0, 1)]
    new = [capture(kernel(10 + rank, device=rank), path=f"/runs/PROF_{1 - rank}_A") for rank in (1, 0)]
    assert paired(base, new)[0] == [([1], [10]), ([2], [11])]
