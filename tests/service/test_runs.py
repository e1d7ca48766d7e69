import json
import os
import shutil
import subprocess
import sys
from pathlib import Path
from threading import Event

import pytest

from npu_tui.model.errors import Cancelled, InputError, UsageError
from npu_tui.model.progress import Monitor
from npu_tui.model.recipe import Recipe
from npu_tui.model.warnings import CaptureWarning
from npu_tui.service.collect import unfinished
from npu_tui.service.compare.edits import diff_between
from npu_tui.service.compare.two_runs import compare
from npu_tui.service.runs import saved_runs
from npu_tui.service.runs.captures import open_captures
from npu_tui.workspace import store
from tests.workspace.tiny import tree, write_profile

RECIPE = Recipe(command=("./add", "a b"), soc="Ascend910B3", environment={"A": "1"})


@pytest.fixture
def file(tmp_path):
    return write_profile(tmp_path / "out", add=[10, 12, 11], tiny=[1])


@pytest.fixture
def out(file):
    return file.parents[2]


def durations(run):
    return [kernel.duration_us for capture in saved_runs.open_run(run) for kernel in capture.kernels]


def codes(run):
    return {warning.code for capture in saved_runs.open_run(run) for warning in capture.warnings}


def record_of(run):
    return saved_runs.workspace_folder() / "runs" / run.id / "run.json"


def test_a_run_outlives_its_source_and_opens_by_label(out):
    run = saved_runs.import_run(out, label="first")
    shutil.rmtree(out)
    assert saved_runs.list_runs().runs == (run,)
    assert (run.summary.kernel, run.summary.kernels, run.summary.duration_us) == ("add", 2, 11)
    assert [kernel.duration_us for kernel in open_captures("first")[0].kernels] == [11, 1]
    assert "run_changed" not in codes(run)


def test_every_sample_opens_from_its_copy_as_from_its_source(samples):
    for sample in sorted(path for path in samples.iterdir() if path.is_dir()):
        run = saved_runs.import_run(sample)
        assert run.summary.synthetic
        assert run.summary == saved_runs.summarise(saved_runs.data_root(run))


def test_raw_dumps_are_not_copied(samples, tmp_path):
    source = shutil.copytree(samples / "simulator-add", tmp_path / "sim")
    dump = next(source.rglob("simulator")).parent / "dump"
    dump.mkdir(exist_ok=True)
    (dump / "core0.dump").write_text("raw")
    assert not list(saved_runs.data_root(saved_runs.import_run(source)).rglob("dump"))


def test_the_same_data_from_any_level_or_place_is_one_run_that_gains_what_is_new(file, out, tmp_path):
    first = saved_runs.import_run(out, label="first", conditions={"shape": "64"})
    saved_runs.import_run(file.parents[1], recipe=RECIPE, conditions={"dtype": "fp32"})
    last = saved_runs.import_run(shutil.copytree(out, tmp_path / "elsewhere"), label="second")
    assert saved_runs.list_runs().runs == (last,)
    assert (last.id, last.label, last.recipe) == (first.id, "second", RECIPE)
    assert last.conditions == {"shape": "64", "dtype": "fp32"}
    assert saved_runs.find_run("first") == last


def test_what_a_collection_knew_comes_back_with_the_run(out, tmp_path):
    (tmp_path / "log").write_bytes(b"said \xff")
    lost = CaptureWarning("lost_data", "The profiler lost data.")
    run = saved_runs.import_run(
        out, recipe=RECIPE, provenance={"cann_version": "9"}, warnings=[lost], log=tmp_path / "log"
    )
    (capture,) = saved_runs.open_run(run.id)
    assert lost in capture.warnings
    assert capture.provenance["cann_version"] == "9"
    assert capture.kernels[0].chip.name == run.summary.chip == "Ascend910B3"
    assert saved_runs.run_log(run).read_bytes() == b"said \xff"


def test_a_label_of_other_data_is_refused_and_nothing_is_saved(out, tmp_path):
    first = saved_runs.import_run(out, label="taken")
    write_profile(tmp_path / "other", add=[5])
    with pytest.raises(UsageError, match=f"already names run {first.id}"):
        saved_runs.import_run(tmp_path / "other", label="taken")
    assert saved_runs.list_runs().runs == (first,)
    second = saved_runs.import_run(tmp_path / "other")
    assert saved_runs.list_runs().runs == (second, first)
    with pytest.raises(UsageError):
        saved_runs.rename_run(second, first.id)


@pytest.mark.parametrize("label", ["", " ", "a/b", "..", "-x", "a\x1b[2Jb", "x" * 81])
def test_a_label_must_work_as_an_argument(out, label):
    with pytest.raises(UsageError, match="a label cannot"):
        saved_runs.import_run(out, label=label)


def test_linked_data_is_watched_and_never_touched(file, out):
    run = saved_runs.import_run(out, link=True)
    assert not list(saved_runs.workspace_folder().rglob("*.csv"))
    write_profile(out, stamp="20260202120000", add=[99])
    assert durations(run) == [11, 1]
    assert "run_changed" not in codes(run)

    status = file.stat()
    file.write_text(file.read_text().replace(",11,0,8,", ",19,0,8,"))
    os.utime(file, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert "run_changed" in codes(run)

    before = tree(out)
    saved_runs.delete_run(run)
    assert tree(out) == before


def test_linked_data_that_is_gone_is_said_to_be(out):
    run = saved_runs.import_run(out, link=True, label="far")
    shutil.rmtree(out)
    with pytest.raises(InputError, match="linked data of run far is gone"):
        saved_runs.open_run(run)


def test_importing_again_turns_a_link_into_a_copy_and_never_back(out):
    saved_runs.import_run(out, link=True)
    saved_runs.import_run(out)
    run = saved_runs.import_run(out, link=True)
    shutil.rmtree(out)
    assert durations(run) == [11, 1]


def test_a_spoilt_copy_is_noticed_and_importing_again_mends_it(out):
    run = saved_runs.import_run(out)
    copy = next(saved_runs.data_root(run).rglob("*.csv"))
    copy.write_text(copy.read_text().replace(",11,0,8,", ",19,0,8,"))
    assert "run_changed" in codes(run)
    mended = saved_runs.import_run(out)
    assert (mended.id, durations(mended)) == (run.id, [11, 1])


def test_a_file_that_grows_during_the_import_saves_nothing(file, out):
    def append(stage, _):
        if stage == "Copying" and not file.read_text().endswith("\n\n"):
            file.write_text(file.read_text() + "\n")

    with pytest.raises(InputError, match="changed while it was imported"):
        saved_runs.import_run(out, monitor=Monitor(append))
    assert not saved_runs.list_runs().runs


def test_a_cancelled_import_leaves_nothing(out):
    cancel = Event()
    with pytest.raises(Cancelled):
        saved_runs.import_run(
            out, monitor=Monitor(lambda stage, _: stage == "Copying" and cancel.set(), cancel)
        )
    assert set(tree(saved_runs.workspace_folder())) == {"lock"}


def test_a_path_with_no_capture_is_refused(tmp_path):
    for path in (tmp_path, tmp_path / "absent"):
        with pytest.raises(InputError):
            saved_runs.import_run(path)
    assert not saved_runs.workspace_folder().exists()


def test_a_folder_name_that_is_not_utf8_survives(tmp_path):
    folder = tmp_path / os.fsdecode(b"caf\xe9")
    write_profile(folder, add=[7])
    saved_runs.remember_path(folder)
    assert durations(saved_runs.import_run(folder).id) == [7]
    assert saved_runs.recent_paths() == (folder,)


def test_changes_apply_to_the_record_as_it_is_now(out):
    stale = saved_runs.import_run(out, label="old", conditions={"shape": "8"})
    saved_runs.rename_run(stale, "新的")
    saved_runs.star_run(stale)
    run = saved_runs.set_conditions(stale, {"precision": "PASS", "shape": ""})
    assert (run.label, run.starred, run.conditions) == ("新的", True, {"precision": "pass"})
    assert saved_runs.find_run("old") is None


def test_the_baseline_follows_a_rename_and_ends_with_its_run(out):
    saved_runs.set_baseline(saved_runs.import_run(out, label="old"))
    renamed = saved_runs.rename_run("old", "new")
    assert saved_runs.baseline() == renamed
    saved_runs.delete_run("new")
    saved_runs.import_run(out)
    assert saved_runs.baseline() is None


@pytest.mark.parametrize(
    ("spoil", "reason"),
    [
        (lambda text: text[:50], "damaged"),
        (lambda _: "[" * 100_000, "damaged"),
        (lambda _: '{"version": 1}', "damaged"),
        (lambda text: text.replace('"data/', '"../'), "outside the run"),
        (lambda text: text.replace('"version": 2', '"version": 3'), "newer npu-tui"),
    ],
)
def test_a_damaged_or_newer_record_is_reported_and_left_alone(out, spoil, reason):
    run = saved_runs.import_run(out)
    record = record_of(run)
    record.write_text(spoil(record.read_text()))
    before = tree(record.parent)

    assert saved_runs.find_run(run.id) is None
    assert reason in saved_runs.list_runs().unreadable[0].reason
    for change in (saved_runs.star_run, saved_runs.delete_run, saved_runs.set_baseline):
        with pytest.raises(InputError, match=reason):
            change(run)
    assert saved_runs.import_run(out).id == f"{run.id}-2"
    assert tree(record.parent) == before


def test_newer_settings_are_not_overwritten(out):
    run = saved_runs.import_run(out)
    saved_runs.remember_path(out)
    saved_runs.remember_recipe(RECIPE)
    saved_runs.set_baseline(run)
    for name in ("baseline", "recent", "recipe"):
        (path,) = saved_runs.workspace_folder().rglob(f"{name}.json")
        path.write_text(json.dumps({"version": 3}))
    before = tree(saved_runs.workspace_folder())
    saved_runs.remember_path(out)
    saved_runs.remember_recipe(RECIPE)
    with pytest.raises(InputError, match="newer"):
        saved_runs.set_baseline(run)
    assert tree(saved_runs.workspace_folder()) == before


def test_recent_paths_are_those_that_exist_latest_first(tmp_path):
    for name in ("a", "b", "gone", "a"):
        (tmp_path / name).touch()
        saved_runs.remember_path(tmp_path / name)
    (tmp_path / "gone").unlink()
    assert saved_runs.recent_paths() == (tmp_path / "a", tmp_path / "b")


def test_a_record_is_read_again_only_after_it_has_changed(out, monkeypatch):
    run, read = saved_runs.import_run(out), []
    read_record = store.read_record
    monkeypatch.setattr(store, "read_record", lambda path: read.append(path) or read_record(path))
    assert saved_runs.list_runs() == saved_runs.list_runs() and len(read) == 1
    saved_runs.star_run(run)
    assert saved_runs.list_runs().runs[0].starred


def test_looking_creates_nothing():
    assert (saved_runs.find_run("x"), saved_runs.baseline(), saved_runs.last_recipe()) == (None, None, None)
    assert not saved_runs.workspace_folder().exists()


def test_an_unusable_workspace_stops_only_saving(out):
    saved_runs.workspace_folder().write_text("a file")
    saved_runs.remember_path(out)
    assert saved_runs.find_run("x") is None
    with pytest.raises(InputError, match="cannot write to the workspace"):
        saved_runs.import_run(out)


def test_a_workspace_of_format_1_opens_whole():
    shutil.copytree(Path(__file__).parents[1] / "fixtures" / "workspace-v1", saved_runs.workspace_folder())
    listed = saved_runs.list_runs()
    assert ([run.label for run in listed.runs], listed.unreadable) == (["far", "after", "before"], ())
    far, after, before = listed.runs

    assert (saved_runs.baseline(), saved_runs.find_run("first")) == (before, before)
    assert (before.starred, before.conditions["small/shape"]) == (True, "64")
    assert after.recipe == saved_runs.last_recipe()
    assert after.recipe.command == ("./add", "--size", "64")
    assert saved_runs.run_log(after).read_text() == "An invented log.\n"
    assert saved_runs.recent_paths() == (Path("/"),)
    assert "lost_data" in codes(after)
    assert "run_changed" not in codes(before) | codes(after)
    assert [(pair.case, pair.speedup) for pair in compare(before, after).pairs] == [
        ("large", 2),
        ("small", 1),
    ]
    assert (far.linked, far.source) == (True, "/data/profiles/far")


def test_a_workspace_of_format_2_opens_whole():
    shutil.copytree(Path(__file__).parents[1] / "fixtures" / "workspace-v2", saved_runs.workspace_folder())
    listed = saved_runs.list_runs()
    assert ([run.label for run in listed.runs], listed.unreadable) == (["fused", "tile-128", "start"], ())
    fused, swept, start = listed.runs

    assert (start.repeats, start.check_passed, start.recipe.check, start.summary.duration_us) == (
        2,
        True,
        "./verify",
        11,
    )
    assert {kernel.shapes for capture in saved_runs.open_run(start) for kernel in capture.kernels} == {
        "32 -> 32"
    }
    assert (swept.sweep, swept.values, swept.failure.kind) == ("a1b2", {"tile": "128"}, "check")
    assert (start.edit.commit, swept.edit.changed) == ("1" * 40, ("add.cpp",))
    assert "+int tile = 128;" in diff_between(start, swept).text
    assert (fused.isolation.compute_only, fused.case_tensors) == (start.id, {"small": "8:fp16->8:fp16"})
    assert saved_runs.last_recipe() == start.recipe
    assert "run_changed" not in codes(start) | codes(swept) | codes(fused)

    (left,) = unfinished.list_unsaved()
    assert (left.state, left.title, left.message) == ("failed", "late", "An invented failure.")
    assert unfinished.import_unsaved(left).recipe == start.recipe


def test_tensors_stay_with_a_run_until_they_are_taken_away(tmp_path, out):
    def shapes():
        return saved_runs.open_run(run.id)[0].kernels[0].shapes

    origin = saved_runs.RunOrigin(tensors="8x4:fp16->8x4:fp16", op="Relu")
    run = saved_runs.import_run(write_profile(tmp_path / "one", add=[10]), origin=origin)
    assert shapes() == "8x4 -> 8x4"
    saved_runs.set_tensors(run, "2:fp32->2:fp32")
    assert shapes() == "2 -> 2"
    saved_runs.set_tensors(run, None)
    assert shapes() == "64 -> 64"
    with pytest.raises(UsageError, match="describe one kernel"):
        saved_runs.import_run(out, origin=origin)
    with pytest.raises(UsageError, match="no tensor"):
        saved_runs.set_tensors(run, "8x4")


def test_a_run_is_named_after_its_folder_unless_it_has_a_label(tmp_path):
    def label(path):
        return saved_runs.import_run(path, name_by_path=True).label

    first = write_profile(tmp_path / "a" / "ascendc_b1", add=[1]).parents[2]
    assert label(first) == label(first) == "ascendc_b1"
    assert label(write_profile(tmp_path / "b" / "ascendc_b1", add=[2]).parents[1]) == "ascendc_b1-2"
    assert label(write_profile(tmp_path / "-v1.5", add=[3]).parents[2]) == "v1.5"
    assert (
        label(shutil.move(write_profile(tmp_path / "c", add=[4]), tmp_path / "op_summary_b8.csv"))
        == "op_summary_b8"
    )
    saved_runs.rename_run("ascendc_b1", "mine")
    assert label(first) == "mine"


def test_listing_runs_loads_no_reader():
    listing = "from npu_tui.service.runs.saved_runs import list_runs; list_runs()"
    code = f"import sys; {listing}; sys.exit('polars' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
