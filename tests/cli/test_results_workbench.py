"""The folders and harness times of the ops-tune workbench."""

import json

import pytest

from tests.cli import test_runs_and_compare
from tests.cli.test_results import cells, ranked
from tests.service.test_compare_totals import write

run = test_runs_and_compare.run
TIMES = ((20, 25), (200, 160))
TABLE = """case_id,variant,kernel_avg_us,precision
c1,custom,20,pass
c1,system,40,pass
c2,custom,100,pass
c2,system,300,pass
"""


def lay_out(root, cases, variants, *, shapes=("64", "64"), manifest=False):
    for case, shape, times in zip(cases, shapes, TIMES, strict=True):
        for variant, time in zip(variants, times, strict=False):
            folder = write(root / case / variant, [("add", time)], steps=10, shape=shape)
            if manifest:
                (folder / "collection_manifest.json").write_text("{}")


@pytest.mark.parametrize(
    ("cases", "variants", "signs"),
    [
        (("small", "large"), ("custom", "system"), {}),
        (("8x64", "8x4096"), ("p", "q"), {}),
        (("decode", "prefill"), ("p", "q"), {"manifest": True}),
        (("decode", "prefill"), ("p", "q"), {"shapes": ("64", "4096")}),
    ],
)
@pytest.mark.parametrize("each_case", [False, True])
def test_cases_above_variants_are_recognised(run, tmp_path, cases, variants, signs, each_case):
    lay_out(tmp_path / "all", cases, variants, **signs)
    document = ranked(run, f"all/{cases[0]} all/{cases[1]}" if each_case else "all")
    first = {cell for cell, (place,) in cells(document, "place").items() if place == 1}
    assert first == {(variants[0], cases[0]), (variants[1], cases[1])}


def test_one_variant_in_many_cases_has_no_best_case(run, tmp_path):
    lay_out(tmp_path / "all", ("a", "b"), ("custom",))
    assert set(cells(ranked(run, "all"))) == {("custom", "a"), ("custom", "b")}


def test_folders_that_do_not_say_which_level_is_the_case_have_no_winner(run, tmp_path):
    lay_out(tmp_path / "all", ("a", "b"), ("p", "q"))
    document = ranked(run, "all")
    assert (document["winner"], document["warnings"][0]["code"]) == (None, "cases_unknown")
    assert ranked(run, "all --names {variant}/{case}")["winner"] == "a"


@pytest.mark.parametrize("source", ["all", "all/perf_data.csv"])
@pytest.mark.parametrize("text", [TABLE, TABLE.replace(",", ";").replace("\n", "\r\n\r\n")])
def test_the_table_of_harness_times_is_ranked_and_marked(run, tmp_path, source, text):
    (tmp_path / "all").mkdir()
    (tmp_path / "all/perf_data.csv").write_text(text)
    document = ranked(run, source)
    assert cells(document, "time_us", "place", "timing")["system", "c2"] == (300, 2, "harness")
    assert (document["winner"], "Harness times" in run(f"results {source}")[1]) == ("custom", True)


def test_a_wrong_or_missing_harness_time_is_not_ranked(run, tmp_path):
    (tmp_path / "perf_data.csv").write_text(TABLE.replace("20,pass", "20,FAIL").replace("100,", ","))
    statuses = cells(ranked(run, "perf_data.csv"), "status")
    assert (statuses["custom", "c1"], statuses["custom", "c2"]) == (("check_failed",), ("failed",))


def snapshot(folder, time_us, **keys):
    folder.mkdir(parents=True)
    (folder / "result.json").write_text(
        json.dumps({"op": "add", "kernel_avg_us": time_us, "dtype": "fp16"} | keys)
    )


@pytest.mark.parametrize(
    ("keys", "winner"),
    [
        ({}, "after"),
        ({"dtype": "fp32"}, None),
        ({"timing_method": "sim"}, None),
        ({"precision": "fail"}, "before"),
    ],
)
def test_snapshots_are_ranked_only_if_measured_alike(run, tmp_path, keys, winner):
    snapshot(tmp_path / "all/before", 200, timing_method="event")
    snapshot(tmp_path / "all/after", 100, **{"timing_method": "event"} | keys)
    assert ranked(run, "all")["winner"] == winner
    assert ranked(run, "all/before/result.json all/after/result.json")["winner"] == winner


def test_a_profile_is_preferred_and_never_ranked_against_a_harness_time(run, tmp_path):
    write(tmp_path / "all/c1/custom", [("add", 19)], steps=10)
    (tmp_path / "all/perf_data.csv").write_text(TABLE)
    document = ranked(run, "all")
    found = cells(document, "time_us", "place")
    assert (found["custom", "c1"], found["system", "c1"], document["winner"]) == ((19, 1), (40, None), None)
