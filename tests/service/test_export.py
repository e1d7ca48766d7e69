import csv
import gzip
import json
import shutil
from threading import Event

import numpy as np
import polars as pl
import pytest
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st

from npu_tui.cli.export import command
from npu_tui.model.errors import Cancelled, InputError, UsageError
from npu_tui.model.progress import Monitor
from npu_tui.service.export import chrome as export_chrome
from npu_tui.service.export import tables as export_tables
from npu_tui.service.export.chrome import assign_rows
from npu_tui.service.export.write import export
from npu_tui.service.runs.captures import open_captures


def span(pipe, name, start, length, core="core0.veccore0", **args):
    return {"ph": "X", "pid": core, "tid": pipe, "name": name, "ts": start, "dur": length, "args": args}


@pytest.fixture
def trace_file(tmp_path):
    def write(*events):
        (folder := tmp_path / "capture").mkdir()
        (folder / "trace.json").write_text(json.dumps({"displayTimeUnit": "ns", "traceEvents": events}))
        return folder / "trace.json"

    return write


@pytest.fixture
def overlapping(trace_file):
    return trace_file(
        span("VECTOR", '=HYPERLINK("x")', 3.25, 0.5, pc_addr="0x18"),
        span("VECTOR", "WAIT_FLAG", 0, 3.25, pc_addr="0x14", detail="PIPE:MTE2,TRIGGERPIPE:VEC,FLAGID:1,"),
        span("MTE2", "MOV", 0, 2, pc_addr="0x10", code="k.cpp:4\nk.cpp:9"),
        span("MTE2", "MOV", 1, 2.001, pc_addr="0x10", code="k.cpp:4\nk.cpp:9"),
    )


def of_phase(path, phase):
    return [event for event in json.loads(path.read_text())["traceEvents"] if event["ph"] == phase]


@given(st.lists(st.tuples(st.integers(0, 40), st.integers(0, 12)), max_size=25))
def test_each_event_takes_the_first_free_row(spans):
    spans.sort(key=lambda each: each[0])
    free_at, expected = {}, []
    for start, length in spans:
        expected.append(row := next(row for row in range(26) if free_at.get(row, 0) <= start))
        free_at[row] = start + max(length, 1)
    start, length = np.array(spans, np.int64).reshape(-1, 2).T
    assert assign_rows(start, start + length).tolist() == expected


@pytest.mark.parametrize("at_once", [1, 3, 1000])
def test_a_chrome_trace_has_named_rows_kinds_and_true_times(overlapping, tmp_path, monkeypatch, at_once):
    monkeypatch.setattr(export_chrome, "EVENTS_AT_ONCE", at_once)
    out = tmp_path / "out.json"
    assert export(overlapping, out).rows == 4
    threads = {
        each["tid"]: each["args"]["name"] for each in of_phase(out, "M") if each["name"] == "thread_name"
    }
    events = of_phase(out, "X")
    assert [(threads[each["tid"]], each["cat"], each["ts"], each["dur"]) for each in events] == [
        ("MTE2", "work", 0, 2),
        ("MTE2 (2)", "work", 1, 2.001),
        ("VECTOR", "wait", 0, 3.25),
        ("VECTOR", "work", 3.25, 0.5),
    ]
    assert events[0]["args"] == {"address": "0x10", "source": "k.cpp:4", "stack": "k.cpp:4\nk.cpp:9"}
    assert events[2]["args"] == {"address": "0x14", "flag_id": "1", "set_by": "MTE2", "awaited_by": "VECTOR"}
    assert events[3]["name"] == '=HYPERLINK("x")'


def test_a_gz_name_is_compressed(overlapping, tmp_path):
    export(overlapping, tmp_path / "out.json")
    export(overlapping, tmp_path / "out.json.gz")
    assert gzip.decompress((tmp_path / "out.json.gz").read_bytes()) == (tmp_path / "out.json").read_bytes()


def test_cycles_need_a_clock(trace_file, tmp_path):
    path, out = (
        trace_file(span("CUBE", "MMAD", 0, 3600, "core0_cubecore0", addr="0x1")),
        tmp_path / "out.json",
    )
    for options in ({}, {"soc": "a2"}):
        with pytest.raises(UsageError, match="--clock-mhz"):
            export(path, out, **options)
    for options, expected in (({"soc": "910B3"}, 2), ({"soc": "910B3", "clock_mhz": 900}, 4)):
        export(path, out, force=True, **options)
        assert of_phase(out, "X")[0]["dur"] == expected
    export(path, tmp_path / "out.parquet")
    assert pl.read_parquet(tmp_path / "out.parquet")["duration_us", "duration_cycles"].row(0) == (None, 3600)


def test_traces_with_different_zeros_are_never_overlaid(trace_file, tmp_path):
    cores = (f"process0.result0.device0.replay{replay}.group0.veccore0" for replay in range(2))
    path, out = (
        trace_file(*(span("MTE2", "MTE2", 0, n + 1, core) for n, core in enumerate(cores))),
        tmp_path / "o",
    )
    label = open_captures(path)[0].kernels[0].traces[1].label
    with pytest.raises(UsageError, match=f"--trace {label}"):
        export(path, out)
    export(path, out, trace=label)
    assert [event["dur"] for event in of_phase(out, "X")] == [2]
    assert export(path, tmp_path / "both.csv").rows == 2


def test_event_tables_agree_and_csv_holds_no_formula(overlapping, tmp_path, monkeypatch):
    monkeypatch.setattr(export_tables, "EVENTS_AT_ONCE", 3)
    export(overlapping, tmp_path / "out.parquet")
    export(overlapping, tmp_path / "out.csv")
    table = pl.read_parquet(tmp_path / "out.parquet")
    assert table["lane", "kind", "name", "start_us", "duration_us", "source"].rows()[1::2] == [
        ("MTE2", "work", "MOV", 1, 2.001, "k.cpp:4"),
        ("VECTOR", "work", '=HYPERLINK("x")', 3.25, 0.5, None),
    ]
    rows = list(csv.DictReader((tmp_path / "out.csv").read_text().splitlines()))
    assert [float(row["duration_us"]) for row in rows] == table["duration_us"].to_list()
    assert rows[3]["name"] == '\'=HYPERLINK("x")'


def test_counters_keep_missing_values_missing(samples, tmp_path):
    export(samples / "matmul-load-bound", out := tmp_path / "out.parquet", what="counters")
    cube, vector = pl.read_parquet(out).partition_by("side")
    counted = open_captures(samples / "matmul-load-bound")[0].kernels[0].counters.side("cube")
    assert cube["gm_to_l1_bytes"].to_list() == counted.traffic["GM>L1"].tolist()
    assert vector["gm_to_l1_bytes"].null_count() == len(vector)
    assert cube["synthetic"].all()


def test_the_counters_of_many_kernels_are_those_of_each(samples):
    captures = [
        open_captures(samples / name)[0] for name in ("uneven-cores", "matmul-load-bound", "model-decode")
    ]
    kernels = [(capture, kernel) for capture in captures for kernel in capture.kernels]
    (together,) = export_tables.counter_frames(kernels, Monitor())
    apart = [next(export_tables.counter_frames([each], Monitor())) for each in kernels if each[1].counters]
    assert len({tuple(frame.columns) for frame in apart}) > 1
    assert together.equals(pl.concat(apart, how="diagonal_relaxed"))


def test_the_command_labels_synthetic_data(samples, tmp_path):
    result = CliRunner().invoke(
        command, [str(samples / "simulator-add"), "-o", str(out := tmp_path / "t.json")]
    )
    assert (result.exit_code, result.stdout) == (0, "")
    assert "synthetic" in result.stderr
    assert "synthetic" in of_phase(out, "M")[0]["args"]["name"]


def test_nothing_is_replaced_without_force_and_a_capture_never(overlapping, samples, tmp_path):
    (out := tmp_path / "out.json").write_text("mine")
    with pytest.raises(UsageError, match="--force"):
        export(overlapping, out)
    assert out.read_text() == "mine"
    folder = shutil.copytree(samples / "add-single-buffer", tmp_path / "run")
    (tmp_path / "link").symlink_to(folder)
    for path, target in (
        (overlapping, overlapping),
        (folder, folder / "new.json"),
        (folder, tmp_path / "link/x"),
    ):
        with pytest.raises(UsageError, match="part of the capture"):
            export(path, target, force=True)


def test_a_cancelled_export_leaves_the_old_file_and_no_litter(overlapping, tmp_path):
    (out := tmp_path / "out.json").write_text("mine")
    cancel = Event()

    def progress(stage, fraction):
        if stage == "Writing events":
            cancel.set()

    with pytest.raises(Cancelled):
        export(overlapping, out, force=True, monitor=Monitor(progress, cancel))
    assert out.read_text() == "mine"
    assert sorted(path.name for path in tmp_path.iterdir()) == ["capture", "out.json"]


@pytest.mark.parametrize(
    ("name", "options", "error", "reason"),
    [
        ("out.json", {"what": "counters"}, UsageError, "parquet or csv"),
        ("out.csv", {"what": "counters"}, InputError, "no counters"),
        ("out.json", {"clock_mhz": float("nan")}, UsageError, "--clock-mhz"),
        ("out.json", {"trace": "other"}, UsageError, "no trace is called"),
        ("absent/out.json", {}, UsageError, "folder does not exist"),
        (".", {"force": True}, UsageError, "not a regular file"),
        ("x" * 300, {}, InputError, "cannot be written"),
    ],
    ids=range(7),
)
def test_a_refusal_names_its_reason(overlapping, tmp_path, name, options, error, reason):
    with pytest.raises(error, match=reason):
        export(overlapping, tmp_path / name, **options)


def test_real_streams_and_dependencies_are_written(corpus, tmp_path):
    assert export(corpus / "torchnpu__msinsight-llm-large", tmp_path / "streams.json").rows == 2463
    export(corpus / "swimlane__ffn-dense-small", out := tmp_path / "tasks.json")
    links = open_captures(corpus / "swimlane__ffn-dense-small")[0].kernels[0].trace.dependencies.link_source
    assert len(of_phase(out, "s")) == len(of_phase(out, "f")) == len(links)


def test_a_hit_rate_without_counts_is_exported_as_a_rate_only(tmp_path):
    (folder := tmp_path / "capture").mkdir()
    (folder / "PipeUtilization.csv").write_text(
        "block_id,sub_block_id,aiv_time(us),aiv_vec_ratio,aiv_total_hit_rate(%)\n0,vector0,10,0.5,75\n"
    )
    export(folder, out := tmp_path / "out.parquet", what="counters")
    table = pl.read_parquet(out)
    assert table["total_hit_rate"].to_list() == [0.75]
    assert not {"l2_hits", "l2_requests"} & set(table.columns)
