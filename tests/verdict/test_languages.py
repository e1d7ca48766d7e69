"""Advice in the kernel's own language, and with no API where that is unknown."""

import re
from typing import get_args

import pytest

from npu_tui.model.operators import OperatorFamily
from npu_tui.model.recipe import Recipe
from npu_tui.verdict.advice import advise, levers
from npu_tui.verdict.facts import given_facts
from npu_tui.verdict.languages import language_by_name, language_by_recipe, line_information
from npu_tui.verdict.result import Language
from tests.verdict.kernels import kernel, rows

SIGNS = {
    "ascendc": r"InitBuffer|DataCopy|GetValue|PipeBarrier|SetL2CacheHint|Matmul API|Brcb|TPipe|tileCnt|`-g`",
    "triton": r"\btl\.|[Tt]riton|TRITON|`multibuffer",
    "tilelang": r"\bT\.|TL_ASCEND|npuir",
}


def texts(name, written_in):
    for family in (None, *get_args(OperatorFamily)):
        facts = given_facts({})
        facts.written_in, facts.operators = written_in, family
        (advice,) = advise([name], facts)
        yield f"{advice.title} {advice.text} {advice.check}"


@pytest.mark.parametrize("written_in", [None, *get_args(Language)])
def test_no_lever_names_the_api_of_another_language(written_in):
    foreign = "|".join(signs for language, signs in SIGNS.items() if language != written_in)
    for name in levers():
        for text in texts(name, written_in):
            assert not re.search(foreign, text), (name, text)


def test_an_edit_inside_a_kernel_of_unknown_language_has_no_code():
    for name, lever in levers().items():
        remarks = [remark.text for remark in (*lever.numbers, *lever.done)]
        for text in () if lever.caller else (*texts(name, None), *remarks):
            assert "`" not in text.replace("`npu-tui tiles`", "").replace("`msprof op`", ""), (name, text)


@pytest.mark.parametrize(
    ("name", "written_in"),
    [
        ("add_custom", "ascendc"),
        ("_Z3addPh", "ascendc"),
        ("triton_poi_fused_add_0", "triton"),
        ("main_kernel", "tilelang"),
        ("custom_softmax_kernel", None),
        ("softmax_kernel", None),
    ],
)
def test_a_name_tells_the_language_only_where_it_is_plain(name, written_in):
    assert language_by_name(kernel(rows(), name=name)) == written_in


@pytest.mark.parametrize(
    ("recipe", "written_in"),
    [
        (Recipe(command=("python", "b.py"), environment={"TRITON_ALWAYS_COMPILE": "1"}), "triton"),
        (Recipe(command=("./add",), build="bisheng add.asc -o add"), "ascendc"),
        (Recipe(command=("python", "gemm_tilelang.py")), "tilelang"),
        (Recipe(command=("/opt/triton/bin/python", "b.py")), None),
        (Recipe(command=("python", "triton_against_tilelang.py")), None),
    ],
)
def test_a_recipe_tells_the_language(recipe, written_in):
    assert language_by_recipe(recipe) == written_in


def test_triton_has_its_own_way_to_get_lines():
    assert "TRITON_DISABLE_LINE_INFO=0" in line_information("triton")
    assert "-g" not in line_information("triton")
