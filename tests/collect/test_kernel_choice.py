"""With no kernel named, the user's own is collected."""

import pytest

from npu_tui.model.recipe import Recipe
from npu_tui.service.collect.kernel_choice import known_kernels
from npu_tui.service.collect.run import CollectionFailed, collect
from npu_tui.service.runs import projects, saved_runs

HASH = "41dadce3b7c9f0a1d2e3f4a5b6c7d8e9"


def built_in(operator, us=3):
    return [[f"aclnn{operator}_{operator}AiCore_{operator}", f"{operator}_{HASH}_high_performance_2", us, 40]]


def own(name, us=10, blocks=40, suffix=""):
    return [[name, name + suffix, us, blocks]]


SOFTMAX = own("softmax_kernel", suffix="_0_mix_aiv")
TRITON_TEST = (
    built_in("Cast") + built_in("TensorMove") + built_in("SoftmaxV2") + SOFTMAX * 5 + built_in("IsClose")
)
TWO_KERNELS = built_in("Cast") + own("ln_fwd") * 3 + own("ln_bwd", 20) * 3
AUTOTUNE = own("abs_kernel", 90, 8) * 4 + own("abs_kernel", 20, 48) * 6


def measured(collected):
    return collected.run.summary.kernel


def test_a_newcomer_gets_the_verdict_on_their_own_kernel_and_is_not_asked_again(stand_ins, run):
    stand_ins.set(launches=TRITON_TEST)
    status, out, _ = run("collect", "--", stand_ins.app)
    (saved,) = saved_runs.list_runs().runs
    assert (status, saved.summary.kernel) == (0, "softmax_kernel_0_mix_aiv")
    assert saved.summary.headline in out
    assert run("collect", "--again")[0] == 0
    assert (len(stand_ins.recorded("listing-calls")), len(stand_ins.recorded("calls"))) == (1, 2)
    assert "--kernel-name=softmax_kernel" in stand_ins.recorded("calls")[1]


def test_the_profilers_log_serves_where_the_export_fails(stand_ins):
    stand_ins.set(launches=TRITON_TEST, listing_fault="no-export")
    assert collect(Recipe(command=(stand_ins.app,))).run.recipe.kernel == "softmax_kernel"


def test_a_filter_for_a_mangled_name_outlasts_a_change_of_template_arguments(stand_ins):
    stand_ins.set(launches=(own("_Z10CacheCleanPh", 120) + own("_Z3addILi8EEvPf")) * 3)
    first = collect(Recipe(command=(stand_ins.app,)))
    stand_ins.set(launches=(own("_Z10CacheCleanPh", 120) + own("_Z3addILi16EEvPf")) * 3)
    assert (measured(first), measured(collect(first.run.recipe))) == ("_Z3addILi8EEvPf", "_Z3addILi16EEvPf")


def test_a_reference_that_the_filter_matches_too_is_skipped(stand_ins):
    stand_ins.set(launches=built_in("Cast") + own("scan_ref") * 2 + own("scan") * 4)
    collected = collect(Recipe(command=(stand_ins.app,)))
    assert (measured(collected), collected.run.recipe.options) == ("scan", ("--launch-skip-before-match=3",))


def test_two_kernels_are_listed_and_neither_is_guessed(stand_ins):
    stand_ins.set(launches=TWO_KERNELS)
    recipe = Recipe(command=(stand_ins.app,))
    with pytest.raises(CollectionFailed, match=r"--kernel.*: ln_bwd, ln_fwd, 'Cast_"):
        collect(recipe)
    assert stand_ins.recorded("calls") == []
    assert [(each.filter, each.launches) for each in known_kernels(recipe)][:2] == [
        ("ln_bwd", 3),
        ("ln_fwd", 3),
    ]
    assert known_kernels(Recipe(command=("./other",))) == ()


def test_an_autotuned_kernel_is_not_judged_by_its_first_trial(stand_ins):
    stand_ins.set(launches=AUTOTUNE)
    assert collect(Recipe(command=(stand_ins.app,))).run.recipe.tool == "msprof"
    with pytest.raises(CollectionFailed, match="autotuned"):
        collect(Recipe(command=(stand_ins.app,), tool="msopprof"))


def test_a_star_takes_the_first_launch(stand_ins):
    stand_ins.set(launches=TRITON_TEST)
    assert measured(collect(Recipe(command=(stand_ins.app,), kernel="*"))).startswith("Cast_")
    assert stand_ins.recorded("listing-calls") == []


def test_an_application_that_fails_is_started_once(stand_ins):
    with pytest.raises(CollectionFailed, match=r"The application failed.*the stream was lost"):
        collect(Recipe(command=(stand_ins.app,), environment={"APP_STATUS": "3"}))
    assert len(stand_ins.recorded("listing-launches") + stand_ins.recorded("launches")) == 1


@pytest.mark.parametrize("fault", ["", "no-export"])
def test_set_up_is_not_chosen_where_the_application_fails_before_its_kernel(stand_ins, fault):
    stand_ins.set(launches=built_in("Gelu") * 3, listing_fault=fault)
    with pytest.raises(CollectionFailed, match="The application failed"):
        collect(Recipe(command=(stand_ins.app,), environment={"APP_STATUS": "3", "APP_RAN": "1"}))
    assert (projects.last_recipe().kernel, stand_ins.recorded("calls")) == (None, [])


def test_any_application_is_built_and_listed(stand_ins, run, tmp_path):
    stand_ins.set(launches=TRITON_TEST)
    _, out, _ = run("collect", "--list-kernels", "--build", f"touch {tmp_path}/built", "--", stand_ins.app)
    assert out.splitlines()[:2] == [
        "softmax_kernel\t5 launches, 10.0 us, under test",
        "SoftmaxV2_|te_softmaxv2_\t1 launch, 3.00 us, reference",
    ]
    assert ((tmp_path / "built").exists(), saved_runs.list_runs().runs) == (True, ())


@pytest.mark.parametrize(("wanted", "nearest"), [("sofmax_kernel", "softmax_kernel_0"), ("cast", "Cast_41")])
def test_a_filter_that_matches_nothing_shows_the_nearest_names(stand_ins, wanted, nearest):
    stand_ins.set(launches=TRITON_TEST)
    with pytest.raises(CollectionFailed, match=f"No kernel matches {wanted}. The nearest names: {nearest}"):
        collect(Recipe(command=(stand_ins.app,), kernel=wanted))


def test_a_sweep_finds_the_kernel_once(stand_ins, run):
    stand_ins.set(launches=TRITON_TEST)
    assert run("sweep", "--vary", "T=1,2", "--confirm", "0", "--", stand_ins.app, "{T}")[0] == 0
    assert {saved.summary.kernel for saved in saved_runs.list_runs().runs} == {"softmax_kernel_0_mix_aiv"}
    assert len(stand_ins.recorded("listing-calls")) == 1


def test_a_sweep_stops_at_once_where_the_user_must_choose(stand_ins, run):
    stand_ins.set(launches=TWO_KERNELS)
    status, _, err = run("sweep", "--vary", "T=1,2", "--", stand_ins.app, "{T}")
    assert (status, len(stand_ins.recorded("listing-calls"))) == (2, 1)
    assert "ln_bwd, ln_fwd" in err
