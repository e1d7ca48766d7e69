import json

from click.testing import CliRunner

from benchmarks.source_cases import command
from tests.service.kernel_sources import write_capture, write_kernel


def scored(tmp_path, **expected):
    write_capture(tmp_path / "captures/op_summary.csv")
    write_kernel(tmp_path / "repos/me/ops/abc/scale.cpp")
    source = {"repo": "me/ops", "commit": "abc", "path": "scale.cpp"}
    case = {"name": "scale", "capture": "captures/op_summary.csv", "source": source, **expected}
    (tmp_path / "captures/cases.json").write_text(json.dumps([case]))
    return CliRunner().invoke(command, [str(tmp_path / "captures/cases.json"), str(tmp_path / "repos")])


def test_a_place_counts_only_for_its_lever_and_its_lines(tmp_path):
    find = [
        {"levers": ["double-buffer"], "file": "scale.cpp", "lines": [3, 3]},
        {"levers": ["double-buffer"], "file": "scale.cpp", "lines": [1, 2]},
        {"levers": ["unit-flag"], "file": "scale.cpp", "lines": [3, 3]},
    ]
    assert scored(tmp_path, find=find[:1]).exit_code == 0
    result = scored(tmp_path, find=find)
    assert result.exit_code == 1 and "edits: 1 of 3" in result.output


def test_advice_that_is_followed_and_needless_places_are_counted(tmp_path):
    output = scored(tmp_path, already_done=["double-buffer"], point_at_nothing=True).output
    assert "already in place: 1" in output and "should have none: 1" in output
