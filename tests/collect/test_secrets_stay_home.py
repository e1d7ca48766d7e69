"""Nothing that is printed or passed on holds a secret, and the application still gets them."""

import json
import zipfile

import pytest

from npu_tui.service.runs import saved_runs
from npu_tui.workspace import store
from tests.collect.test_edits import commit

HIDDEN = ("sk-in-env", "in-argument", "in-dotenv", "in-untracked", "in-tracked", "in-build")
KERNEL = '#include "tiling.h"\n__aicore__ void add() {}\n'


@pytest.fixture
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, text in {".env": "A=1\n", "add.cpp": KERNEL, "host.py": "size = 1\n"}.items():
        (tmp_path / name).write_text(text)
    commit(tmp_path)
    return tmp_path


def edit(project):
    (project / ".env").write_text("A=in-dotenv\n")
    (project / "secrets.py").write_text("a = 'in-untracked'\n")
    (project / "local.h").write_text("// in-untracked\n")
    (project / "host.py").write_text("size = 2\nAPI_KEY = 'in-tracked'\n")
    (project / "tiling.h").write_text("int tile = 8;\n")


def recipe_words(stand_ins):
    build = "DB_PASSWORD=in-build; echo using $API_KEY $DB_PASSWORD"
    return "--env", "API_KEY=sk-in-env", "--build", build, "--", stand_ins.app, "--token", "in-argument"


def all_output(run):
    commands = [("runs",), ("runs", "--format", "json"), ("runs", "show", "new"), ("results",)]
    for output in ("text", "json", "md", "html"):
        commands += [("compare", "old", "new", "--format", output), ("report", "new", "--format", output)]
    commands += [("collect", "--again", "--dry-run"), ("runs", "pack", "new", "-o", "new.zip")]
    printed = ""
    for command in commands:
        status, out, err = run(*command)
        assert not status, (command, err)
        printed += out + err
    with zipfile.ZipFile("new.zip") as packed:
        return printed + "".join(packed.read(name).decode("latin-1") for name in packed.namelist())


def leaked(text):
    return [secret for secret in HIDDEN if secret in text]


def test_no_output_holds_a_secret_and_again_uses_the_real_ones(stand_ins, project, run):
    first = run("collect", "--label", "old", *recipe_words(stand_ins))
    edit(project)
    second = run("collect", "--again", "--label", "new")
    launch = stand_ins.recorded("launches")[-1]
    assert (launch["argv"], launch["environment"]["API_KEY"]) == (["--token", "in-argument"], "sk-in-env")

    new = saved_runs.require_run("new")
    printed = "".join((*first[1:], *second[1:], saved_runs.run_log(new).read_text(), all_output(run)))
    assert leaked(printed) == []
    assert all(text in printed for text in ("+size = 2", "+int tile = 8;", "using *** ***", "secrets.py"))
    assert sorted(new.edit.only_named) == [".env", "local.h", "secrets.py"]
    assert leaked((store.folder_of(new) / store.EDIT).read_text()) == ["in-tracked"]


def test_a_run_that_was_stored_with_its_secrets_shows_none(stand_ins, project, run):
    run("collect", "--label", "old", *recipe_words(stand_ins))
    edit(project)
    run("collect", "--again", "--label", "new")
    folder = store.folder_of(saved_runs.require_run("new"))
    record = json.loads((folder / store.RECORD).read_text())
    del record["edit"]["only_named"]
    record["provenance"]["commands"] = "API_KEY=sk-in-env msprof op ./app --token in-argument"
    record["warnings"] = [{"code": "data_loss", "message": "The log says: sk-in-env is refused"}]
    (folder / store.RECORD).write_text(json.dumps(record))
    (folder / store.LOG).write_text("using sk-in-env in-build\n")
    with (folder / store.EDIT).open("a") as patch:
        patch.write("diff --git a/.env b/.env\n--- a/.env\n+++ b/.env\n@@ -1 +1 @@\n-A=1\n+A=in-dotenv\n")
        patch.write("diff --git a/local.h b/local.h\nnew file mode 100644\n--- /dev/null\n+++ b/local.h\n")
        patch.write("@@ -0,0 +1 @@\n+// in-untracked\n")
    printed = all_output(run)
    assert leaked(printed) == [] and "+size = 2" in printed


def test_a_committed_secret_file_is_only_named(stand_ins, project, run):
    run("collect", "--label", "old", "--", stand_ins.app)
    (project / ".env").write_text("A=in-dotenv\n")
    commit(project)
    _, out, _ = run("collect", "--again")
    assert leaked(out) == [] and ".env" in out


def test_no_diff_keeps_only_names_and_again_remembers_it(stand_ins, project, run):
    run("collect", "--no-diff", "--", stand_ins.app)
    edit(project)
    _, out, _ = run("collect", "--again", "--label", "new")
    new = saved_runs.require_run("new")
    assert "size = 2" not in out and "host.py" in new.edit.changed
    assert not (store.folder_of(new) / store.EDIT).exists()
