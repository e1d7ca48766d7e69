"""Finding a kernel's source, and the edits that it places or rules out."""

import json
import os

import pytest

from npu_tui import api
from npu_tui.model.errors import UsageError
from tests.service.kernel_sources import write_capture, write_kernel


@pytest.fixture
def capture(tmp_path, monkeypatch):
    (tmp_path / "work").mkdir()
    monkeypatch.chdir(tmp_path / "work")
    return write_capture(tmp_path / "op_summary.csv")


def judged(path, **options):
    (kernel,) = api.report(path, soc="Ascend910B3", **options)["kernels"]
    return kernel


def levers(kernel, key="edits"):
    return [each["lever"] for each in kernel["verdict"][key]]


def places(kernel):
    return [place for edit in kernel["verdict"]["edits"] for place in edit["places"]]


def test_an_edit_is_quoted_at_its_line(capture, tmp_path):
    source = write_kernel(tmp_path / "src/scale.cpp")
    kernel = judged(capture, source=source.parent)
    first = places(kernel)[0]
    assert (levers(kernel)[0], first["file"], first["line"]) == ("double-buffer", str(source), 3)
    assert first["text"] == "BUFFER_NUM = 1"
    assert (kernel["written_in"], kernel["source"]["files"]) == ("ascendc", [str(source)])
    assert "read, not measured" in kernel["source"]["note"]


def test_an_edit_that_is_in_place_is_left_out_with_its_line(capture, tmp_path):
    kernel = judged(capture, source=write_kernel(tmp_path / "scale.cpp", buffers=2))
    reasons = {each["lever"]: each["reason"] for each in kernel["verdict"]["done"]}
    assert "scale.cpp:3" in reasons["double-buffer"]
    assert {"double-buffer", "larger-copies"}.isdisjoint(levers(kernel))


def test_a_cue_moves_its_edit_up(capture, tmp_path):
    write_capture(capture, busy="0.1,0.05,0.9,0.05")
    source = write_kernel(tmp_path / "scale.cpp", buffers="UNKNOWN", tile="UNKNOWN")
    assert levers(judged(capture, source=source))[0] == "larger-copies"
    write_kernel(source, buffers=1, tile="UNKNOWN")
    assert levers(judged(capture, source=source))[0] == "double-buffer"


def test_a_pattern_that_costs_no_time_says_nothing(capture, tmp_path):
    write_capture(capture, busy="0.99,0.02,0.01,0.01")
    kernel = judged(capture, source=write_kernel(tmp_path / "scale.cpp"))
    assert places(kernel)
    assert 3 not in [place["line"] for place in places(kernel)]


def test_a_kernel_at_its_limit_points_at_nothing(samples):
    (kernel,) = api.report(samples / "matmul-near-limit")["kernels"]
    assert (kernel["verdict"]["verdict"], kernel["source"]["status"]) == ("NEAR_LIMIT", "read")
    assert places(kernel) == []


def test_the_working_folder_counts_only_with_exactly_one_kernel_of_the_name(capture, tmp_path):
    write_kernel(tmp_path / "work/other.cpp", name="other")
    assert judged(capture)["source"] is None
    write_kernel(tmp_path / "work/a/scale.cpp")
    assert places(judged(capture))[0]["line"] == 3
    write_kernel(tmp_path / "work/b/scale.cpp", buffers=2)
    kernel = judged(capture)
    assert (kernel["source"]["status"], places(kernel)) == ("ambiguous", [])


def test_a_librarys_kernel_is_searched_for_only_where_the_user_says(capture, tmp_path):
    write_capture(capture, "aclnnScale_ScaleAiCore_Scale", "Scale")
    source = write_kernel(tmp_path / "work/scale.cpp")
    assert judged(capture)["source"] is None
    assert "double-buffer" not in levers(judged(capture))
    assert levers(judged(capture, source=source))[0] == "double-buffer"


def test_if_nothing_matches_it_says_so_and_points_at_nothing(capture, tmp_path, run):
    folder = write_kernel(tmp_path / "src/other.cpp", name="other").parent
    assert places(judged(capture, source=folder)) == []
    assert "No kernel in src matches scale." in run("report", capture, "--source", folder)[1]
    assert run("report", capture, "--source", tmp_path / "absent")[0] == 2
    with pytest.raises(UsageError, match="absent"):
        judged(capture, source=tmp_path / "absent")


def test_the_source_tells_the_language_and_the_user_overrules_it(capture, tmp_path):
    source = write_kernel(tmp_path / "bench.py")
    kernel = judged(capture, source=source)
    texts = " ".join(edit["text"] for edit in kernel["verdict"]["edits"])
    assert kernel["written_in"] == "triton"
    assert "`multibuffer" in texts and "InitBuffer" not in texts
    assert judged(capture, source=source, written_in="tilelang")["written_in"] == "tilelang"


def test_the_brief_has_the_same_places(capture, tmp_path, run):
    source = write_kernel(tmp_path / "scale.cpp")
    command = ("report", capture, "--soc", "Ascend910B3", "--source", source, "--brief")
    brief = json.loads(run(*command, "--format", "json")[1])
    assert places(brief["kernels"][0])[0] == places(judged(capture, source=source))[0]
    assert "BUFFER_NUM = 1" in run(*command)[1]


def test_a_saved_run_is_not_judged_on_source_that_changed_since(capture, tmp_path):
    source = write_kernel(tmp_path / "work/scale.cpp")
    saved = api.import_run(capture)
    assert places(judged(saved.id))
    later = saved.saved.timestamp() + 60
    os.utime(write_kernel(source, buffers=2), (later, later))
    kernel = judged(saved.id)
    assert (levers(kernel)[0], places(kernel)) == ("double-buffer", [])
    assert "scale.cpp has changed" in kernel["source"]["note"]


def test_a_mangled_name_is_shown_demangled_and_chosen_by_that(capture, run):
    write_capture(capture, "_Z5scaleILj8EfEvPh")
    status, out, _ = run("report", capture, "--kernel", "scale<8, float>")
    assert status == 0 and "scale<8, float>" in out and "_Z5" not in out


@pytest.mark.parametrize("sample", ["add-single-buffer", "simulator-add"])
def test_the_first_edit_of_a_sample_has_its_line(samples, sample, capture):
    (kernel,) = api.report(samples / sample)["kernels"]
    assert (levers(kernel)[0], places(kernel)[0]["text"]) == ("double-buffer", "BUFFER_NUM = 1")


def test_a_marked_edit_is_left_out_until_it_is_unmarked(capture, run):
    before = levers(judged(capture))
    assert run("report", capture, "--tried", before[0])[0] == 0
    kernel = judged(capture)
    assert levers(kernel)[0] == before[1]
    assert kernel["verdict"]["done"][0] | {"title": ""} == {
        "lever": before[0],
        "reason": "You marked it as tried.",
        "title": "",
        "marked": "tried",
    }
    run("report", capture, "--unmark", before[0])
    assert levers(judged(capture)) == before


def test_a_mark_holds_for_one_kernel_of_one_project_across_builds(capture, tmp_path):
    write_capture(capture, f"Scale_{'a' * 32}_1")
    judged(capture, marks={"double-buffer": "done"})
    rebuilt = write_capture(tmp_path / "b/op_summary.csv", f"Scale_{'b' * 32}_2")
    assert levers(judged(rebuilt), "done") == ["double-buffer"]
    assert levers(judged(write_capture(tmp_path / "c/op_summary.csv", "other")), "done") == []
    os.chdir(tmp_path / "b")
    assert levers(judged(rebuilt), "done") == []


def test_a_mark_holds_for_the_other_spellings_of_its_edit(capture):
    kernel = judged(capture, marks={"larger-copies": "tried"})
    assert {"larger-copies", "larger-tiles"}.isdisjoint(levers(kernel))


def test_a_mark_needs_a_known_lever_and_one_kernel(capture, samples, run):
    status, _, err = run("report", capture, "--done", "double-bufer")
    assert status == 2 and "double-buffer" in err
    status, _, err = run("report", samples / "model-decode", "--done", "double-buffer")
    assert status == 2 and "--kernel" in err
    with pytest.raises(UsageError, match="maybe"):
        judged(capture, marks={"double-buffer": "maybe"})
