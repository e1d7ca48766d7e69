import gzip
import tracemalloc

import pytest

from npu_tui.model import limits
from npu_tui.model.errors import InputError
from npu_tui.service.runs.captures import open_captures
from npu_tui.service.runs.reading import find_captures
from tests.readers.opening import codes, kernel_at, write
from tests.readers.profiles import (
    ADD_ROWS,
    container,
    counter_blocks,
    summary,
    table,
    task_row,
    task_table,
    write_launch,
)
from tests.readers.traces import envelope, event

TRACE = envelope([event(1, tid, "f", 0, 1) for tid in range(50)]).encode()
LAUNCH = {"summary.jsonl": summary()}
TWO_DEVICES = task_table([task_row("k", 0, 1, Device_id=device) for device in (0, 1)])


@pytest.mark.parametrize(
    ("limit", "value", "name", "content"),
    [
        ("TRACE_BYTES", 999, "t.json", TRACE),
        ("TRACE_BYTES", 999, "t.json.gz", gzip.compress(TRACE)),
        ("TRACE_EVENTS", 49, "t.json", TRACE),
        ("LANES", 49, "t.json", TRACE),
        ("LANES", 9, "t.json", TRACE),
        ("EVENT_BYTES", 1 << 17, "t.json", envelope([event(1, 1, "f" * (1 << 20), 0, 1)])),
        ("JSON_DEPTH", 3, "t.json", envelope([event(1, 1, "f", 0, 1, args={"a": [[[]]]})])),
        ("TABLE_BYTES", 99, "Memory.csv", table(ADD_ROWS)),
        ("TABLE_COLUMNS", 5, "Memory.csv", table(ADD_ROWS).replace(",", ";")),
        ("HEADER_LINES", 2, "Memory.csv", "a\nb\n" + table(ADD_ROWS)),
        ("DEVICES", 1, "op_summary.csv", TWO_DEVICES),
        ("DOCUMENT_BYTES", 99, "summary.jsonl", summary()),
        ("ARCHIVE_DEPTH", 2, "a.npu-rep", container({"a": {"b": LAUNCH}})),
        ("ARCHIVE_ENTRIES", 3, "a.npu-rep", container({"a": LAUNCH, "b": LAUNCH})),
        ("ARCHIVE_ENTRIES", 3, "visualize_data.bin", b"".join(counter_blocks())),
    ],
    ids=lambda value: str(value)[:16] if isinstance(value, str | int) else "",
)
def test_input_past_a_limit_is_refused(tmp_path, monkeypatch, limit, value, name, content):
    path = write(tmp_path / name, content)
    assert open_captures(path)
    monkeypatch.setattr(limits, limit, value)
    with pytest.raises(InputError, match="the limit of"):
        open_captures(path)


@pytest.mark.parametrize(
    ("name", "content", "limit"),
    [
        ("Memory.csv", table([ADD_ROWS[0] | {"note": "x" * 200_000}]), "131,072 characters"),
        ("Memory.csv", table([ADD_ROWS[0] | {f"aiv_{n}": 1 for n in range(2000)}]), "2,000 columns"),
        ("summary.jsonl", '{"a": ' + "[" * 100_000 + "]" * 100_000 + "}", "200"),
    ],
    ids=("cell", "columns", "depth"),
)
def test_a_refusal_names_its_limit(tmp_path, name, content, limit):
    with pytest.raises(InputError, match=f"the limit of {limit}"):
        open_captures(write(tmp_path / name, content))


def assert_refused_within(memory_bytes, path, reason):
    tracemalloc.start()
    try:
        with pytest.raises(InputError, match=reason):
            open_captures(path)
        assert tracemalloc.get_traced_memory()[1] < memory_bytes
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(("name", "head"), [("trace.json", b'{"traceEvents":['), ("summary.jsonl", b"{")])
def test_a_gzip_bomb_is_refused_in_little_memory(tmp_path, monkeypatch, name, head):
    monkeypatch.setattr(limits, "GZIP_GRACE_BYTES", 1 << 20)
    path = write(
        tmp_path / name, gzip.compress(head + b" " * (1 << 20)) + gzip.compress(b" " * (1 << 20)) * 40
    )
    assert_refused_within(30 << 20, path, "unpacks to more than the limit")


@pytest.mark.parametrize("head", ['{"a":', '{"traceEvents":[{"args":'])
def test_endless_nesting_is_refused(tmp_path, head):
    with pytest.raises(InputError, match="nested deeper"):
        open_captures(write(tmp_path / "trace.json", head + "[" * 200_000 + "{},{}"))


@pytest.mark.parametrize(
    ("head", "filler"), [('[{"name":"', "\\n"), ('[{"name":[', "{},"), ('{"a":[', "{},")]
)
def test_a_value_that_never_ends_is_refused_in_little_memory(tmp_path, monkeypatch, head, filler):
    monkeypatch.setattr(limits, "EVENT_BYTES", 1 << 20)
    assert_refused_within(
        30 << 20, write(tmp_path / "trace.json", head + filler * (2 << 20)), "limit of 1.00 MiB"
    )


@pytest.mark.parametrize(("limit", "value"), [("FOLDERS_SEARCHED", 3), ("FOLDER_DEPTH", 1)])
def test_a_search_that_stops_says_so_and_keeps_the_nearest(tmp_path, monkeypatch, limit, value):
    write_launch(tmp_path / "near")
    write_launch(tmp_path / "a/far")
    monkeypatch.setattr(limits, limit, value)
    discovery = find_captures(tmp_path)
    assert [found.path for found in discovery.found] == [str(tmp_path / "near")]
    assert codes(discovery) == ["search_stopped"]


def test_a_flood_of_warnings_ends_in_a_count(tmp_path):
    kernel = kernel_at(write(tmp_path / "summary.jsonl", summary() + "oops\n" * 500))
    assert (len(kernel.warnings), sum(warning.count for warning in kernel.warnings)) == (21, 500)
