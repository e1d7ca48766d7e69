"""The recipe for a new capture format: one record, and nothing else."""

import numpy as np
import pytest

from npu_tui.model.capture import Capture, Kernel
from npu_tui.model.errors import InputError
from npu_tui.readers.discovery import formats, layout
from npu_tui.readers.discovery.roles import FileKind, files_of
from npu_tui.readers.tables.sheets import read_sheet
from npu_tui.service.runs.captures import open_captures
from tests.readers.opening import capture_at, write

LAPS = "lap,took(us)\nfirst,2\nsecond,3\n"


def is_lap_table(names):
    return {"lap", "took(us)"} <= names


def read_laps(root, members, context):
    sheets = [read_sheet(file, is_lap_table) for file in files_of(members, "laps")]
    times = np.concatenate([sheet.numbers(["took(us)"])["took(us)"] for sheet in sheets])
    return Capture(path=root, producer="stopwatch", kernels=(Kernel(name="laps", durations_us=times),))


@pytest.fixture(autouse=True)
def stopwatch(monkeypatch):
    record = formats.CaptureFormat(
        name="stopwatch",
        looked_for="a stopwatch's laps",
        read=read_laps,
        group=layout.by_root(layout.own_folder),
        files=(
            FileKind("laps", r"laps_\d+\.watch", header=is_lap_table),
            FileKind("notes", r"watch\.ini", companion=True),
        ),
    )
    monkeypatch.setattr(formats, "FORMATS", (*formats.FORMATS, record))


def test_a_new_format_is_found_from_above_from_its_folder_and_from_any_file(tmp_path):
    files = [write(tmp_path / "run" / name, LAPS) for name in ("laps_1.watch", "laps_2.watch", "watch.ini")]
    for path in (tmp_path, tmp_path / "run", *files):
        capture = capture_at(path)
        assert (capture.name, list(capture.kernels[0].durations_us)) == ("run", [2, 3, 2, 3])


def test_a_renamed_file_of_a_new_format_is_known_by_its_header(tmp_path):
    write(tmp_path / "renamed.csv", LAPS)
    assert capture_at(tmp_path).producer == "stopwatch"


def test_a_companion_is_no_capture_and_the_refusal_lists_the_new_format(tmp_path):
    write(tmp_path / "watch.ini", "")
    with pytest.raises(InputError, match="a stopwatch's laps"):
        open_captures(tmp_path)
