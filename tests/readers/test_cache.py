"""Whatever state the cache is in, the result is that of reading the file."""

import os
import shutil

import pytest

from npu_tui.model.files import DataFile
from npu_tui.model.language import use_language
from npu_tui.readers.application import database
from npu_tui.readers.archives import unpacking
from npu_tui.readers.chrome import load as traces
from npu_tui.readers.traces import cache
from npu_tui.render.document.json import to_json
from npu_tui.render.report.json import report_json
from npu_tui.service.assess.measure import event_arguments, measure
from npu_tui.service.report.build import build_report
from npu_tui.service.runs.reading import read_captures
from tests.readers.model_run import write_database
from tests.readers.opening import kernel_at, write
from tests.readers.traces import LOAD_THEN_ADD, Span, envelope, simulator

CUT_TRACE = envelope(simulator([*LOAD_THEN_ADD, Span("VECTOR", 0, 300, "MTE2")]))[:-2]


@pytest.fixture
def path(tmp_path, monkeypatch):
    monkeypatch.setattr(cache, "SMALLEST_CACHED_BYTES", 0)
    return write(tmp_path / "trace.json", CUT_TRACE)


def result(path, **options):
    kernel = kernel_at(path, **options)
    events = kernel.trace.events
    columns = [getattr(events, name).tolist() for name in events.__struct_fields__]
    return measure(kernel).cores, kernel.warnings, columns, event_arguments(kernel.trace, 1)


def entries():
    return sorted(cache.cache_folder().glob("*"))


def test_a_second_opening_decodes_nothing_and_the_capture_is_untouched(path, monkeypatch):
    expected = result(path, use_cache=False)
    assert not entries()
    assert result(path) == expected
    monkeypatch.delattr(traces, "decode_files")
    assert result(path) == expected
    assert list(path.parent.iterdir()) == [path]


def test_a_rewrite_that_keeps_size_and_time_is_noticed(path):
    before, status = result(path), path.stat()
    write(path, CUT_TRACE.replace('"dur":0.4', '"dur":0.3'))
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert result(path) == result(path, use_cache=False) != before


def test_a_cut_or_damaged_entry_is_not_used(path):
    expected = result(path)
    for entry in entries():
        whole = entry.read_bytes()
        for at in range(0, len(whole), len(whole) // 25):
            for damaged in (whole[:at], whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :]):
                entry.unlink()
                entry.write_bytes(damaged)
                assert result(path) == expected


def test_an_unwritable_cache_changes_nothing(path, tmp_path_factory, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(write(tmp_path_factory.mktemp("full") / "a file", "")))
    assert result(path) == result(path, use_cache=False)


def test_a_full_disk_leaves_nothing_behind(path, monkeypatch):
    def fail(*_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(os, "replace", fail)
    assert result(path) == result(path, use_cache=False)
    assert not entries()


def test_the_least_recently_used_and_the_abandoned_go_first(path, monkeypatch):
    result(path)
    size = sum(entry.stat().st_size for entry in entries())
    old = [*entries(), write(cache.cache_folder() / ".half-written", "")]
    for entry in old:
        os.utime(entry, (0, 0))
    monkeypatch.setattr(cache, "BUDGET_BYTES", size + 100)
    result(write(path.with_name("other.json"), CUT_TRACE))
    assert len(entries()) == 2
    assert not set(entries()) & set(old)


def test_a_cached_warning_is_never_in_another_runs_language(tmp_path, monkeypatch):
    monkeypatch.setattr(cache, "SMALLEST_CACHED_BYTES", 0)
    files = [DataFile.on_disk(write(tmp_path / "t.json", "[]"))]
    english = cache.key_for(files)
    use_language("zh")
    assert cache.key_for(files) not in (None, english)


def test_an_archives_trace_is_decoded_once_and_read_in_its_new_place(path, tmp_path_factory, monkeypatch):
    archive = shutil.make_archive(str(tmp_path_factory.mktemp("sent") / "packed"), "zip", path.parent)
    expected = result(archive)
    for unpacked in unpacking._unpacked.values():
        shutil.rmtree(unpacked.folder, ignore_errors=True)
    with monkeypatch.context() as patched:
        patched.delattr(traces, "decode_files")
        assert result(archive) == expected
    write(path, CUT_TRACE.replace('"dur":0.4', '"dur":0.3'))
    shutil.make_archive(archive.removesuffix(".zip"), "zip", path.parent)
    assert result(archive) == result(archive, use_cache=False) != expected


def test_a_database_is_read_once(tmp_path, monkeypatch):
    monkeypatch.setattr(cache, "SMALLEST_CACHED_BYTES", 0)
    write_database(tmp_path / "x_ascend_pt")

    def report(**options):
        return to_json(report_json(build_report(read_captures(tmp_path, **options))))

    expected = report(use_cache=False)
    assert report() == expected
    for reader in ("database_tasks", "database_timeline"):
        monkeypatch.setattr(database, reader, lambda *_: pytest.fail("it was read again"))
    assert report() == expected
