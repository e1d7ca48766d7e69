"""One file carries a run to a colleague."""

import json
import os
import shutil
import zipfile
from pathlib import Path

import pytest

from npu_tui.model.errors import InputError, UsageError
from npu_tui.model.recipe import Recipe
from npu_tui.service.collect.run import collect
from npu_tui.service.runs import packing, saved_runs
from npu_tui.service.runs.names import PACKED_RECORD, saved_run_named
from npu_tui.service.runs.packing import pack_run
from npu_tui.service.runs.saved_code import run_source
from tests.collect.test_edits import commit
from tests.workspace.tiny import write_profile

TENSORS = "8x4:fp16->8x4:fp16"
STORED = Path(__file__).parents[1] / "fixtures" / "pack-v2.zip"
KERNEL = "__global__ __aicore__ void add_custom() { int tile = 128; }\n"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def colleague(stand_ins, tmp_path, monkeypatch, run):
    """Has `before.zip` and `after.zip`, and neither the workspace nor the repository. Gives the listing."""
    project = tmp_path / "project"
    project.mkdir()
    (project / "add.cpp").write_text("int tile = 64;\n")
    commit(project)
    for name, us in (("before", "80"), ("after", "20")):
        choices = {"folder": str(project), "tensors": TENSORS, "op": "Relu", "build": "true"}
        collect(Recipe(command=(stand_ins.app, "8"), environment={"STAND_IN_US": us}, **choices), label=name)
        _, listing, _ = run("runs", "pack", name, "-o", f"{name}.zip", "--note", "Try 256 next")
        (project / "add.cpp").write_text("int tile = 128;\n")
    shutil.rmtree(project)
    monkeypatch.setenv("NPU_TUI_WORKSPACE", str(tmp_path / "theirs"))
    return listing


def test_it_lists_what_it_packs_and_opens_with_its_tensors_edit_and_note(colleague, run):
    with zipfile.ZipFile("after.zip") as packed:
        names = [os.path.basename(name) for name in packed.namelist()]
    assert all(text in "".join(colleague.split()) for text in (*names, "add.cpp", TENSORS))

    report = run("report", "after.zip")[1]
    assert "8x4" in report and "Try 256 next" in report and "an edit of add.cpp" in report
    assert "+int tile = 128;" in run("runs", "show", "after.zip")[1]
    status, out, _ = run("compare", "before.zip", "after.zip")
    assert not status and "KEEP" in out and "+int tile = 128;" in out
    assert not saved_runs.workspace_folder().exists()


def test_it_imports_whole_and_its_recipe_never_runs(colleague, run):
    assert run("import", "after.zip")[1] == run("import", "after.zip")[1]
    (saved,) = saved_runs.list_runs().runs
    assert (saved.label, saved.tensors, saved.notes) == ("after", TENSORS, ("Try 256 next",))
    assert [each.code for each in saved_runs.open_run(saved)[0].warnings if each.code == "run_changed"] == []
    assert "+int tile = 128;" in run("runs", "show", "after")[1]
    assert "no last recipe" in run("collect", "--again")[2]
    with pytest.raises(UsageError, match="no application"):
        collect(saved.recipe)


def test_a_stored_pack_opens_whole(run):
    packed = saved_run_named(STORED)
    assert (packed.tensors, packed.notes, packed.failure.kind) == (TENSORS, ("Try 256 next",), "check")
    assert (packed.recipe.command, packed.conditions["dtype"]) == (("", "--token", "***"), "fp16")
    assert list(run_source(packed).files.values()) == [KERNEL]
    assert "+" + KERNEL.strip() in run("runs", "show", str(STORED))[1]
    assert [kernel.duration_us for kernel in saved_runs.open_run(packed)[0].kernels] == [20]


@pytest.mark.parametrize("is_unzipped", [False, True])
def test_a_pack_keeps_its_failed_check_in_a_folder_and_when_unzipped(run, tmp_path, is_unzipped):
    (tmp_path / "inbox").mkdir()
    if is_unzipped:
        shutil.unpack_archive(STORED, "inbox/fast")
    else:
        shutil.copy(STORED, "inbox/fast.zip")
    write_profile(tmp_path / "inbox/slow", add_custom=[90])
    rows = json.loads(run("results", "inbox", "--format", "json")[1])["rows"]
    assert [row["status"] for row in rows] == ["check_failed", "ok"]


@pytest.mark.parametrize(
    ("place", "is_unzipped"), [("inbox", False), ("inbox", True), ("inbox/monday", True)]
)
def test_report_and_compare_keep_the_record_of_a_pack_in_a_folder(run, tmp_path, is_unzipped, place):
    (tmp_path / place).mkdir(parents=True)
    if is_unzipped:
        shutil.unpack_archive(STORED, f"{place}/fast")
    else:
        shutil.copy(STORED, f"{place}/fast.zip")
    report = run("report", "inbox")[1]
    assert "8x4" in report and "Try 256 next" in report

    def outcome(new):
        compared = json.loads(run("compare", STORED, new, "--format", "json", "--force")[1])
        return compared["decision"], compared["failure"], compared["pairs"][0]["conditions"]

    assert outcome("inbox") == outcome(STORED)
    assert outcome("inbox")[0] == "REVERT"


def test_a_folder_imports_as_its_only_pack_and_never_mixes_one_with_other_data(tmp_path):
    (tmp_path / "inbox").mkdir()
    shutil.copy(STORED, "inbox/fast.zip")
    assert saved_runs.import_run("inbox").failure.kind == "check"
    shutil.copy(STORED, "inbox/other.zip")
    with pytest.raises(InputError, match="import each by its own name"):
        saved_runs.import_run("inbox")


def rewritten(entries):
    with zipfile.ZipFile("run.zip") as packed:
        contents = {name: packed.read(name) for name in packed.namelist()}
    with zipfile.ZipFile("other.zip", "w") as other:
        for name, content in (contents | entries).items():
            other.writestr(name, content)
    return "other.zip"


@pytest.fixture
def imported(tmp_path):
    write_profile(tmp_path / "out", add=[10, 12])
    return saved_runs.import_run(tmp_path / "out")


def test_commands_that_were_put_into_a_pack_are_dropped(imported):
    pack_run(imported, "run.zip")
    with zipfile.ZipFile("run.zip") as packed:
        record = json.loads(packed.read(PACKED_RECORD))
    record |= {"recipe": {"command": ["./theirs"], "build": "make", "folder": "."}, "packed_on": None}
    run = saved_runs.import_run(rewritten({PACKED_RECORD: json.dumps(record)}))
    assert (run.recipe.command, run.recipe.build, saved_runs.last_recipe()) == (("",), None, None)


@pytest.mark.parametrize(
    ("entries", "reason"),
    [
        ({"../up": "x"}, "outside the run"),
        ({PACKED_RECORD: "{"}, "damaged"),
        ({PACKED_RECORD: '{"version": 9}'}, "newer"),
    ],
)
def test_a_damaged_pack_is_refused(imported, entries, reason):
    pack_run(imported, "run.zip")
    with pytest.raises(InputError, match=f"other.zip.*{reason}"):
        saved_run_named(rewritten(entries))


def test_no_file_is_replaced_unasked(imported):
    pack_run(imported, "run.zip")
    with pytest.raises(UsageError, match="--force"):
        pack_run(imported, "run.zip")


def test_only_the_profile_of_an_imported_archive_is_passed_on(tmp_path):
    write_profile(tmp_path / "out", add=[10, 12])
    (tmp_path / "out" / ".env").write_text("A=1")
    pack_run(saved_runs.import_run(shutil.make_archive("out", "gztar", "out")), "run.zip")
    packed = saved_run_named("run.zip")
    assert saved_runs.open_run(packed)[0].kernels[0].total_us == 22
    with zipfile.ZipFile(saved_runs.data_root(packed)) as inner:
        assert [os.path.splitext(name)[1] for name in inner.namelist()] == [".csv"]


def test_a_secret_in_the_profilers_own_files_is_overwritten_also_across_chunks(tmp_path, monkeypatch):
    monkeypatch.setattr(packing, "_CHUNK_BYTES", 7)
    write_profile(tmp_path / "out", add_hunter2x=[123456])
    recipe = Recipe(command=("app",), environment={"PASSWORD": "hunter2x", "DB_PASSWORD": "123456"})
    pack_run(saved_runs.import_run(tmp_path / "out", recipe=recipe), "run.zip")
    (kernel,) = saved_runs.open_run("run.zip")[0].kernels
    assert (kernel.name, kernel.total_us) == ("add_********", 123456)
