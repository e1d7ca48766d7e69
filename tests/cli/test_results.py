import csv
import io
import json
import os

import pytest

from npu_tui.render.document.terminal import as_characters
from npu_tui.render.results.blocks import case_size
from npu_tui.render.results.heat import heat_drawing, heat_grid
from npu_tui.service.compare import results as service
from npu_tui.service.compare.result_entries import compare_entries
from npu_tui.service.compare.results import ResultEntry, build_results
from npu_tui.service.runs import saved_runs
from tests.cli import test_runs_and_compare
from tests.service.test_compare_totals import summary, write
from tests.workspace.tiny import write_profile

TILES_US = (22.562, 22.109, 17.778, 15.378, 14.982, 15.671, 19.592, 18.340, 18.541, 20.652, 17.728, 17.637)
"""Twelve tilings of a matmul, one launch each, from the user guide of Ascend's mskl."""
run = test_runs_and_compare.run
HOSTILE = "=[red]<script>|\x1b[2J"


@pytest.fixture
def grid(tmp_path):
    times = {
        "ours_b1": 100,
        "ours_b16": 400,
        "ours_b2": 200,
        "torch_b1": 200,
        "torch_b16": 100,
        "torch_b2": 200,
    }
    for name, time in times.items():
        write_profile(tmp_path / "grid" / name, add=[time] * 10)
    return tmp_path / "grid"


def ranked(run, arguments):
    status, printed, error = run(f"results {arguments} --format json")
    assert status == 0, error
    return json.loads(printed)


def cells(document, *keys):
    return {(row["variant"], row["case"]): tuple(row[key] for key in keys) for row in document["rows"]}


@pytest.mark.parametrize(("names", "prefix"), [("", "b"), ("--names {variant}_b{case}", "")])
def test_folders_become_variants_by_cases(run, grid, names, prefix):
    document = ranked(run, f"{grid} {names}")
    assert cells(document, "time_us", "place", "tied", "speedup") == {
        ("ours", f"{prefix}1"): (100, 1, False, 1),
        ("torch", f"{prefix}1"): (200, 2, False, 0.5),
        ("ours", f"{prefix}2"): (200, 1, True, 1),
        ("torch", f"{prefix}2"): (200, 1, True, 1),
        ("ours", f"{prefix}16"): (400, 2, False, 1),
        ("torch", f"{prefix}16"): (100, 1, False, 4),
    }
    assert (document["winner"], document["standings"][0]["speedup"]) == ("torch", pytest.approx(2 ** (1 / 3)))


def test_labels_of_saved_runs_do_as_well_as_folders(run, grid):
    saved = {each.name: saved_runs.import_run(each, label=each.name).id for each in sorted(grid.iterdir())}
    document = ranked(run, "--names {variant}_b{case} --reference torch")
    assert cells(document, "run", "speedup")["ours", "16"] == (saved["ours_b16"], 0.25)


def test_the_real_batches_cross_over_with_a_tie(run, shared):
    rows = ranked(run, shared / "runs/mul-by-batch")["rows"]
    first = [
        [row["variant"] for row in rows if (row["case"], row["place"]) == (f"b{2**power}", 1)]
        for power in range(7)
    ]
    assert first == [["ascendc"]] * 3 + [["ascendc", "torch"]] + [["torch"]] * 3


def test_of_twelve_tilings_on_one_launch_three_tie(run, tmp_path):
    for index, time in enumerate(TILES_US):
        write_profile(tmp_path / "tiles" / f"tile{index}", matmul=[time])
    document = ranked(run, tmp_path / "tiles")
    assert [row["time_us"] for row in document["rows"] if row["tied"]] == [15.378, 14.982, 15.671]
    assert sorted(row["place"] for row in document["rows"]) == [1, 1, 1, *range(4, 13)]
    assert round(document["standings"][0]["speedup"], 3) == 1.506


def test_a_call_is_the_sum_of_its_launches_unless_told_otherwise(run, tmp_path):
    write_profile(tmp_path / "calls/fused", add=[150] * 10)
    write_profile(tmp_path / "calls/pair", add=[100] * 10, cast=[80] * 10)
    write_profile(tmp_path / "calls/split", add=[60] * 120)

    def times(options):
        return [row["time_us"] for row in ranked(run, f"{tmp_path}/calls {options}")["rows"]]

    assert (times(""), times("--kernel add"), times("--per-launch")) == (
        [150, 180, 720],
        [150, 100, 720],
        [150, 180, 60],
    )
    assert "UNCLEAR" in run(f"results {tmp_path}/calls")[1]


def test_launch_counts_that_are_no_multiples_are_calls(run, tmp_path):
    for name, times in {"a": [3] * 70, "b": [40] * 30, "c": [2] * 840}.items():
        write_profile(tmp_path / "calls" / name, add=times)
    assert [row["time_us"] for row in ranked(run, f"{tmp_path}/calls")["rows"]] == [3, 40, 24]


def test_runs_on_other_shapes_have_no_plain_winner(run, tmp_path):
    write(tmp_path / "work/add", [("add", 10)], shape="64")
    write(tmp_path / "work/mul", [("mul", 10)], shape="4096")
    assert [each["code"] for each in ranked(run, f"{tmp_path}/work")["warnings"]] == ["conditions_differ"]
    assert "UNCLEAR" in run(f"results {tmp_path}/work")[1]


def test_summary_tables_are_ranked_by_their_means(run, tmp_path):
    summary(tmp_path / "two", Add=(700, 2800), Cast=(700, 700))
    summary(tmp_path / "one", Add=(700, 1400))
    rows = ranked(run, f"{tmp_path}/two {tmp_path}/one")["rows"]
    assert [(row["time_us"], row["place"]) for row in rows] == [(5, 2), (2, 1)]


def test_failures_keep_their_reason_and_are_never_ranked(tmp_path):
    write_profile(tmp_path / "right", add=[200])
    write_profile(tmp_path / "wrong", add=[1])
    wrong = saved_runs.import_run(tmp_path / "wrong", conditions={"precision": "fail"})
    results = build_results(
        [
            ResultEntry("big", status="build_failed", reason="ub overflow"),
            ResultEntry("wrong", runs=[wrong]),
            ResultEntry("gone", runs=[tmp_path / "gone"]),
            ResultEntry("right", runs=[tmp_path / "right"]),
        ]
    )
    assert [(row.status, row.place) for row in results.rows] == [
        ("build_failed", None),
        ("check_failed", None),
        ("failed", None),
        ("ok", 1),
    ]
    assert (results.rows[0].reason, results.reference, [each.variant for each in results.standings]) == (
        "ub overflow",
        "right",
        ["right"],
    )


def test_a_run_s_cases_are_read_once_and_two_cells_compare(tmp_path, monkeypatch):
    for variant, scale in (("old", 2), ("new", 1)):
        for case, time in (("small", 100), ("large", 900)):
            write_profile(tmp_path / variant / case, add=[scale * time])
    saved = {variant: saved_runs.import_run(tmp_path / variant) for variant in ("old", "new")}
    entries = [
        ResultEntry(variant, case, runs=[each])
        for variant, each in saved.items()
        for case in ("small", "large")
    ]
    known = {}
    build_results(entries, known=known)
    monkeypatch.delattr(service, "open_repeats")
    assert [row.time_us for row in build_results(entries, known=known).rows] == [200, 1800, 100, 900]
    (pair,) = compare_entries(entries[1], entries[3]).pairs
    assert (pair.outcome.base.median, pair.outcome.new.median) == (1800, 900)


def test_two_parameters_are_a_heat_map_even_if_a_third_moves_with_one(tmp_path):
    entries = [ResultEntry("c", values={"M": "64", "N": "64", "BUF": "2"}, status="failed")]
    for side, buffers, time in (("64", "1", 300), ("128", "1", 200), ("128", "2", 100)):
        path = write_profile(tmp_path / f"{side}-{buffers}", add=[time])
        entries.append(ResultEntry(str(time), values={"M": side, "N": side, "BUF": buffers}, runs=[path]))
    lines = as_characters(heat_drawing(heat_grid(build_results(entries).rows))).splitlines()
    assert [line.split() for line in lines] == [
        ["BUF"],
        ["M,N", "1", "2"],
        ["64,64", "300", "failed"],
        ["128,128", "200", "★", "100"],
    ]


def test_the_history_holds_each_run_against_the_last_that_was_kept(run, tmp_path):
    for index, time in enumerate((400, 270, 340, 300)):
        saved_runs.import_run(write_profile(tmp_path / f"edit{index}", add=[time]), label=f"edit{index}")
    history = ranked(run, "")["history"]
    assert [(step["decision"], step["speedup"]) for step in history] == [
        (None, None),
        ("KEEP", 400 / 270),
        ("REVERT", 270 / 340),
        ("REVERT", 0.9),
    ]
    assert "edit1 ★" in run("results")[1]


def test_the_history_sets_the_promised_ceiling_beside_the_gain(run, samples):
    sides = f"{samples}/add-single-buffer {samples}/add-double-buffer"
    step = ranked(run, f"{sides} --history")["history"][1]
    ceiling = json.loads(run(f"compare {sides} --format json")[1])["pairs"][0]["ceiling"]
    assert (step["promise"]["rule_id"], step["promise"]["ceiling"]) == (
        "L1_SERIAL_NO_OVERLAP",
        ceiling["speedup"],
    )
    assert "Synthetic" in run(f"results {sides}")[1]


@pytest.mark.parametrize(("case", "size"), [("b16", 16), ("8x2048", 16384), ("seq4k", 4096), ("small", None)])
def test_a_case_s_size_is_read_from_its_name(case, size):
    assert case_size(case) == size


def test_html_plots_a_line_for_each_variant(run, grid):
    assert run(f"results {grid} --format html")[1].count("<polyline") == 2


def test_names_stay_text_in_every_format(run, tmp_path):
    for name in (HOSTILE, "plain"):
        for case in ("1", HOSTILE):
            write_profile(tmp_path / "odd" / name / case, add=[100])
    text, html, markdown, table = (
        run(f"results {tmp_path}/odd --history --format {each}")[1] for each in ("text", "html", "md", "csv")
    )
    assert "[red]<script>" in text
    assert "<script>" not in html
    assert "\x1b" not in text + html + markdown + table
    assert next(csv.DictReader(io.StringIO(table)))["variant"].startswith("'=")


@pytest.mark.parametrize("output", ["text", "json"])
def test_a_brief_is_short_whatever_the_input_and_ends_with_a_command(run, tmp_path, output):
    name = '"算\\' * 40
    for index in range(30):
        write_profile(tmp_path / "wide" / f"{name}{index}", add=[100 + 10 * index])
    for side, time in (("base", 100), ("new", 200)):
        write_profile(tmp_path / side, **{f"{'算' * 500}{index}": [time] * 5 + [9000] for index in range(30)})
    for line in (f"results {tmp_path}/wide", f"compare {tmp_path}/base {tmp_path}/new"):
        printed = run(f"{line} --brief --format {output}")[1]
        last = list(json.loads(printed).values())[-1] if output == "json" else printed.splitlines()[-1]
        assert len(printed.encode()) <= 8000
        assert last.startswith("npu-tui report ")


@pytest.mark.parametrize(
    ("options", "status", "words"),
    [
        ("--names {variant", 2, "needs a pattern"),
        ("--names plain", 2, "needs a pattern"),
        ("--names {a}{a}", 2, "needs a pattern"),
        ("--names {variant}@{case}", 2, "matches none"),
        ("--reference absent", 2, "there are: ours, torch"),
        ("--kernel absent", 3, "is no kernel"),
        ("--brief --format csv", 2, "--brief"),
        ("absent", 3, "no such file"),
    ],
)
def test_bad_input_is_named(run, grid, options, status, words):
    found, _, error = run(f"results {grid} {options}")
    assert (found, words in error) == (status, True)


def test_a_folder_above_the_variants_names_none(run, tmp_path):
    for name in ("before", "after"):
        write_profile(tmp_path / "outer/inner" / name, add=[100])
    assert set(cells(ranked(run, tmp_path / "outer"))) == {("before", None), ("after", None)}


def table(path, time_us):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"Op Name,Task Type,Task Start Time(us),Task Duration(us)\nadd,AI_CORE,1000,{time_us}\n")


@pytest.mark.parametrize(
    ("layout", "arguments"),
    [
        ("{variant}_{case}/op_summary_1.csv", " --names {variant}_{case}"),
        ("{variant}_{case}/op_summary_1.csv", ""),
        ("{variant}/{case}/op_summary.csv", ""),
        ("{case}/{variant}/op_summary.csv", " --names {case}/{variant}"),
        ("{variant}_{case}.csv", " --names {variant}_{case}"),
        ("{variant}_{case}.csv", ""),
    ],
)
def test_a_table_s_own_name_and_ending_are_no_variant_or_case(run, tmp_path, layout, arguments):
    times = {("ours", "b1"): 100, ("ours", "b2"): 300, ("torch", "b1"): 200, ("torch", "b2"): 400}
    for (variant, case), time in times.items():
        table(tmp_path / "all" / layout.format(variant=variant, case=case), time)
    rows = ranked(run, f"{tmp_path}/all{arguments}")["rows"]
    assert {(row["variant"], row["case"]): row["time_us"] for row in rows} == times


def test_a_folder_without_a_capture_is_left_out_with_a_warning(run, grid):
    (grid / "notes").mkdir()
    document = ranked(run, f"{grid}/ours_b1 {grid}/torch_b1 {grid}/notes")
    assert (len(document["rows"]), [each["code"] for each in document["warnings"]]) == (2, ["unreadable"])
    assert run(f"results {grid}/ours_b1 {grid}/mistyped")[0] == 3


def test_a_name_that_is_no_utf8_is_written(run, tmp_path):
    table(tmp_path / "all" / os.fsdecode(b"\xb7\xd6") / "op_summary.csv", 100)
    table(tmp_path / "all" / os.fsdecode(b"\xbf\xe9") / "op_summary.csv", 200)
    assert [row["time_us"] for row in ranked(run, f"{tmp_path}/all")["rows"]] == [100, 200]
