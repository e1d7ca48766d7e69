import pytest
from msgspec.structs import replace

from npu_tui.collect.check import matches
from npu_tui.collect.suggest import suggest
from npu_tui.model.capture import Kernel
from npu_tui.model.chips import find_chip
from npu_tui.model.recipe import Recipe
from npu_tui.verdict.result import Skipped, Verdict


def kernel_on(soc, name="add_custom", **rest):
    return Kernel(name=name, chip=soc and find_chip(soc), **rest)


def needing(*metrics):
    return Verdict(outcome="NO_BOUND_FOUND", headline="", skipped=(Skipped("RULE", "", metrics),))


def test_a_capture_without_a_recipe_gets_the_last_one_with_its_own_kernel_and_chip():
    last = Recipe(command=("./run",), build="make", kernel="matmul", soc="a5", tool="npu-compute")
    recipe = suggest(kernel_on("910B3"), None, None, last, None)
    assert (recipe.command, recipe.build) == (("./run",), "make")
    assert (recipe.tool, recipe.kernel, recipe.soc) == ("msopprof", "add_custom", "Ascend910B3")


@pytest.mark.parametrize(
    ("tool", "soc", "expected"),
    [
        ("msopprof", "a5", ("PipeUtilization", "L2Cache", "PCSampling", "PipeTimeline", "Memory")),
        ("msopprof", "a2", ("PipeUtilization", "L2Cache", "TimelineDetail", "Memory", "Source")),
        ("msopprof", None, ("PipeUtilization", "L2Cache", "Memory")),
        ("npu-compute", "a5", ("PipeUtilization", "L2Cache", "Pipeline", "Memory")),
        ("npusim", "a5", ()),
    ],
)
def test_what_rules_and_views_need_is_added_where_the_tool_and_chip_have_it(tool, soc, expected):
    saved = Recipe(command=("./run",), tool=tool, soc=soc, metrics=expected[:1])
    verdict = needing("L2Cache", "PCSampling", "PipeTimeline")
    assert suggest(kernel_on(soc), verdict, saved, None, None).metrics == expected


def test_a_metric_that_the_user_took_out_is_not_suggested_again():
    first = suggest(kernel_on("a2"), None, Recipe(command=("./run",), soc="a2"), None, None)
    assert first.metrics == ("Default", "TimelineDetail", "Source")
    kept = replace(first, metrics=("Default",))
    assert suggest(kernel_on("a2"), None, kept, None, None) == kept


def test_nothing_is_added_that_the_replay_mode_refuses():
    saved = Recipe(command=("./run",), soc="a2", options=("--replay-mode=application",))
    assert suggest(kernel_on("a2"), None, saved, None, None).metrics == ("Default", "Source")


def test_the_same_kind_of_profiler_is_chosen_so_that_the_runs_can_be_compared():
    last = Recipe(command=("./run",), tool="msopprof", warm_up=3)
    assert suggest(kernel_on("a2", mode="simulator"), None, None, last, None).tool == "simulator"
    assert suggest(kernel_on("a2", timing="application profile"), None, None, last, None).tool == "msprof"


def test_a_demangled_name_becomes_a_filter_that_matches_it_and_its_symbol():
    name = "void ops::add_custom<half>(unsigned char*)"
    wanted = suggest(kernel_on("a2", name), None, None, None, None).kernel
    assert wanted == "*add_custom*"
    assert matches(name, wanted)
    assert matches("_Z10add_customPh", "add_custom")
    assert not matches("matmul_add", "add|mul")
    assert suggest(kernel_on("a2", "trace.json", named=False), None, None, None, None).kernel is None
