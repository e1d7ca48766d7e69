import gzip
import json

import pytest

from npu_tui.model.errors import InputError
from npu_tui.model.files import DataFile
from npu_tui.readers.chrome.load import read_traces
from npu_tui.readers.context import ReadContext
from npu_tui.service.assess.measure import event_arguments
from tests.readers.opening import busy, codes, kernel_at, write
from tests.readers.profiles import EPOCH_US
from tests.readers.traces import AWKWARD_ARGS, envelope, event, write_trace

CORE = "group0.veccore0"


def load(ts, dur=1, **more):
    return event(CORE, "MTE2", "MTE2", ts, dur, **more)


def loads(count):
    return [load(2 * index) for index in range(count)]


def read(path, chunk_bytes):
    return read_traces([DataFile.on_disk(path)], ReadContext(chunk_bytes=chunk_bytes))


@pytest.mark.parametrize("chunk_bytes", [17, 1 << 18])
def test_a_trace_cut_anywhere_keeps_its_complete_events(tmp_path, chunk_bytes):
    pieces = [json.dumps(load(2 * index, args=AWKWARD_ARGS)) for index in range(3)]
    content = '{"traceEvents":[' + ",".join(pieces)
    ends = [content.index(piece) + len(piece) for piece in pieces]
    for length in range(len(content) + 1):
        path, whole = write(tmp_path / "t.json", content[:length]), sum(end <= length for end in ends)
        if not whole:
            with pytest.raises(InputError):
                read(path, chunk_bytes)
            continue
        result = read(path, chunk_bytes)
        assert (len(result.traces[0].events), codes(result)) == (whole, ["trace_truncated"])
        assert f"byte {min(length, ends[whole - 1] + 1)}," in result.warnings[0].message


def test_a_cut_gzip_keeps_what_it_holds(tmp_path):
    packed = gzip.compress(envelope(loads(3000)).encode())
    kernel = kernel_at(write(tmp_path / "PipeTrace.json.gz", packed[: len(packed) // 2]))
    assert 1000 < len(kernel.trace.events) < 2000
    assert codes(kernel) == ["trace_truncated"]


@pytest.mark.parametrize(
    ("form", "warned"),
    [
        ("[A,B,]", []),
        ('{"traceEvents":[A,B,]}', []),
        ('{"traceEvents":[A,B]', []),
        ("\ufeff [\r\n A ,\r\n B\r\n]\r\n", []),
        ("[A,\nB,\n", ["trace_truncated"]),
        ('{"traceEvents":[A,B]}{"traceEvents":[A]}', ["trace_trailing_data"]),
        ('[A,{"ph":"X","ts":oops},B]', ["events_malformed"]),
        ('[A,{"PH":"X","ts":NaN},B]', ["events_malformed"]),
    ],
)
def test_sloppy_json_is_read(tmp_path, form, warned):
    content = form.replace("A", json.dumps(load(0))).replace("B", json.dumps(load(5, 2)))
    kernel = kernel_at(write(tmp_path / "t.json", content))
    assert (busy(kernel.trace), codes(kernel)) == ({CORE: {"MTE2": 3}}, warned)


@pytest.mark.parametrize("args", [None, [], "text", {"code": 7}, {"code": ["a"]}, {"x": float("nan")}])
def test_odd_arguments_lose_no_event(tmp_path, args):
    kernel = kernel_at(write_trace(tmp_path / "t.json", [load(0), load(5, args=args)]))
    assert (busy(kernel.trace), codes(kernel)) == ({CORE: {"MTE2": 2}}, [])


@pytest.mark.parametrize("field", ["ts", "dur"])
@pytest.mark.parametrize("value", [None, float("nan"), float("inf"), "soon", "", True, [1]])
def test_an_event_without_a_time_is_counted_and_left_out(tmp_path, field, value):
    kernel = kernel_at(write_trace(tmp_path / "t.json", [*loads(2), load(9) | {field: value}]))
    assert busy(kernel.trace) == {CORE: {"MTE2": 2}}
    assert [(w.code in ("events_untimed", "events_malformed"), w.count) for w in kernel.warnings] == [(1, 1)]


@pytest.mark.parametrize("chunk_bytes", [1, 1 << 18])
@pytest.mark.parametrize("spelling", ['"{}"', "{}", '"{}\\t"'])
def test_epoch_times_keep_their_nanoseconds(tmp_path, spelling, chunk_bytes):
    metadata = [{"ph": "M", "name": "process_sort_index", "pid": pid, "ts": 0} for pid in range(5)]
    content = envelope([*metadata, load("A", "0.002"), load("B", 0.001)])
    for name, time in (("A", f"{EPOCH_US}.513"), ("B", f"{EPOCH_US + 1}.517")):
        content = content.replace(f'"{name}"', spelling.format(time))
    events = read(write(tmp_path / "t.json", content), chunk_bytes).traces[0].events
    assert (events.start.tolist(), events.end.tolist()) == ([0, 1_004_000], [2000, 1_005_000])


@pytest.mark.parametrize("others", [1, 2, 5, 40, 1200])
@pytest.mark.parametrize(
    "absurd",
    [load(1e7), load(1e12), load(1.8e15), load(2**64), load(1e308, 1e308), load(-1e17), load(1, 2**32)],
)
def test_one_absurd_time_is_left_out(tmp_path, others, absurd):
    for events, chunk_bytes in (([*loads(others), absurd], 1 + others * 9), ([absurd, *loads(others)], 999)):
        result = read(write_trace(tmp_path / "t.json", events), chunk_bytes)
        trace = result.traces[0]
        assert (trace.start, trace.in_unit(trace.end)) == (0, 2 * others - 1)
        assert codes(result) == ["events_absurd_time"]


def test_a_zero_among_epoch_times_is_left_out(tmp_path):
    kernel = kernel_at(
        write_trace(tmp_path / "t.json", [load(0), *(load(EPOCH_US + 2 * n) for n in range(3))])
    )
    assert (kernel.trace.in_unit(kernel.trace.end), codes(kernel)) == (5, ["events_absurd_time"])


@pytest.mark.parametrize("prologue", [1, 6, 300, 3000])
def test_a_long_copy_after_a_short_prologue_is_kept_with_what_follows(tmp_path, prologue):
    scalar = [event(CORE, "SCALAR", "SCALAR", index / 2000, 0.0005) for index in range(prologue)]
    events = [*scalar, load(2, 50_000), event(CORE, "VECTOR", "VECTOR", 50_002, 0.1)]
    kernel = kernel_at(write_trace(tmp_path / "t.json", events))
    assert (len(kernel.trace.events), codes(kernel)) == (prologue + 2, [])


def test_begins_and_ends_without_a_partner_are_counted(tmp_path):
    phases = [("E", 0), ("B", 1), ("B", 2), ("E", 3), ("E", 7), ("B", 8)]
    events = [{"ph": phase, "name": "f", "pid": 1, "tid": 1, "ts": ts} for phase, ts in phases]
    kernel = kernel_at(write_trace(tmp_path / "t.json", events))
    assert busy(kernel.trace) == {"process 1": {"thread 1": 6}}
    assert [(w.code, w.count) for w in kernel.warnings] == [("events_unpaired", 2), ("no_pipes", 1)]


def test_text_from_a_trace_cannot_drive_the_terminal(tmp_path):
    trace = kernel_at(write_trace(tmp_path / "t.json", [event("\x1b[2J", "a\nb", "\ud800\x07", 0, 1)])).trace
    assert (busy(trace), trace.name_of(0)) == ({"?[2J": {"a b": 1}}, "??")


def test_arguments_are_not_read_from_a_file_that_changed(tmp_path):
    path = write_trace(tmp_path / "t.json", [load(0, args={"bytes": 32})])
    trace = kernel_at(path).trace
    assert event_arguments(trace, 0) == {"bytes": "32"}
    write(path, "[]")
    with pytest.raises(InputError, match="has changed"):
        event_arguments(trace, 0)


def test_names_that_are_not_utf8_stay_apart(tmp_path):
    events = [event(1, 1, name, at, 1) for at, name in enumerate(("卷积", "激活"))]
    kernel = kernel_at(write(tmp_path / "t.json", json.dumps(events, ensure_ascii=False).encode("gbk")))
    assert kernel.trace.names == (r"\xbe\xed\xbb\xfd", r"\xbc\xa4\xbb\xee")
