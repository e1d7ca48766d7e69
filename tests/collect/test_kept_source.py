"""A collected run keeps its kernel's source, and is judged on that."""

import pytest

from npu_tui import api
from npu_tui.model.recipe import Recipe
from npu_tui.service.assess.assessor import Assessor
from npu_tui.service.collect.run import collect
from npu_tui.service.runs.saved_code import run_source
from npu_tui.service.runs.saved_runs import list_runs
from tests.service.kernel_sources import write_kernel

NAME = "add_custom"


@pytest.fixture
def project(tmp_path, monkeypatch):
    (tmp_path / "project/.git").mkdir(parents=True)
    monkeypatch.chdir(tmp_path / "project")
    return tmp_path / "project"


def assessed(run, **options):
    (capture,) = api.open_captures(run.id)
    return Assessor(**options).assess(capture, capture.kernels[0])


def test_a_run_is_judged_on_its_source_from_before_the_build(stand_ins, project):
    source = write_kernel(project / "src/add.cpp", NAME)
    write_kernel(project / "src/unrelated.cpp", "other")
    built = source.read_text()
    run = collect(Recipe(command=(stand_ins.app,), check="echo later > src/add.cpp")).run
    assert run_source(run).files == {str(source): built}
    for options in ({}, {"source": project}):
        found = assessed(run, **options).source
        assert (found.as_built, found.texts) == (True, {str(source): built})


def test_another_place_overrules_the_kept_source(stand_ins, project, tmp_path):
    write_kernel(project / "add.cpp", NAME)
    run = collect(Recipe(command=(stand_ins.app,))).run
    other = write_kernel(tmp_path / "other/add.py", NAME)
    assert assessed(run, source=other).verdict.written_in == "triton"


def test_collect_takes_a_source_outside_the_project_and_again_remembers_it(stand_ins, project, tmp_path, run):
    source = write_kernel(tmp_path / "elsewhere/add.cpp", "renamed")
    assert run("collect", "--source", "../elsewhere/add.cpp", "--", stand_ins.app)[0] == 0
    write_kernel(source, "renamed", buffers=2)
    assert run("collect", "--again", "--env", "STAND_IN_US=77")[0] == 0
    source.unlink()
    texts = [assessed(each).source.texts[str(source)] for each in list_runs().runs]
    assert ["BUFFER_NUM = 2" in text for text in texts] == [True, False]


def test_no_diff_keeps_no_source(stand_ins, project):
    write_kernel(project / "add.cpp", NAME)
    assert run_source(collect(Recipe(command=(stand_ins.app,), diff=False)).run).files == {}


def test_a_secret_in_the_source_is_not_shown(stand_ins, project):
    source = write_kernel(project / "add.cpp", NAME)
    source.write_text(source.read_text() + 'const char *API_KEY = "sk-12345678abcd";\n')
    (text,) = assessed(collect(Recipe(command=(stand_ins.app,))).run).source.texts.values()
    assert "API_KEY" in text and "12345678" not in text
