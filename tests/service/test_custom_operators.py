"""A custom operator is named like the library's, and is found in the project that registers it."""

import shutil

import pytest

from npu_tui import api
from npu_tui.model.recipe import Recipe
from npu_tui.service.assess.assessor import Assessor
from npu_tui.service.collect.run import collect
from tests.service.kernel_sources import write_kernel


@pytest.fixture
def project(tmp_path, monkeypatch):
    (tmp_path / "project/.git").mkdir(parents=True)
    monkeypatch.chdir(tmp_path / "project")
    return tmp_path / "project"


def register(project, operator):
    (project / "op_host").mkdir()
    (project / "op_host/def.cpp").write_text(f"namespace ops {{\nOP_ADD({operator});\n}}\n")


def collected(stand_ins, operator, **options):
    stand_ins.set(launches=[[f"aclnn{operator}_{operator}_{operator}", operator, 11, 8]] * 3)
    return collect(Recipe(command=(stand_ins.app,), tool="msprof", **options)).run


def assessed(run):
    (capture,) = api.open_captures(run.id)
    return Assessor().assess(capture, capture.kernels[0])


@pytest.mark.parametrize(("operator", "name"), [("RowScale", "row_scale"), ("FastGelu2", "fast_gelu2")])
@pytest.mark.parametrize("is_kept", [True, False])
def test_a_registered_operator_is_the_users_own(stand_ins, project, operator, name, is_kept):
    source = write_kernel(project / "op_kernel/kernel.cpp", name)
    register(project, operator)
    run = collected(stand_ins, operator, diff=is_kept)
    if is_kept:
        shutil.rmtree(project / "op_host")
    found = assessed(run)
    assert (list(found.source.texts), found.source.as_built) == ([str(source)], is_kept)
    assert not found.verdict.is_librarys


def test_a_kernel_that_only_shares_the_librarys_name_is_not_taken_for_it(stand_ins, project):
    write_kernel(project / "add.cpp", "add")
    register(project, "AddBias")
    found = assessed(collected(stand_ins, "Add"))
    assert found.source is None and found.verdict.is_librarys
