import pytest

from npu_tui.analysis.compare import attached
from npu_tui.analysis.compare.conditions import RunSetup, check_conditions, setup_of
from npu_tui.analysis.compare.timing import Times
from npu_tui.model.chips import find_chip
from npu_tui.model.errors import UsageError
from npu_tui.model.recipe import Recipe
from tests.workspace.tiny import kernel


def setting(stated=None, recipe=None, synthetic=False, **fields):
    return setup_of(kernel(1, **fields), RunSetup(attached=stated or {}, recipe=recipe, synthetic=synthetic))


def checked(base, new):
    times = Times((), method="kernel profile")
    return {condition.name: condition for condition in check_conditions(base, new, times, times)}


def test_what_neither_side_knows_is_unknown_and_refuses_nothing():
    conditions = checked(setting(), setting())
    assert [name for name, each in conditions.items() if each.status != "unknown"] == ["timing"]
    assert {"chip", "shape", "dtype", "warmup", "repeat", "precision"} <= set(conditions)
    assert not any(each.refuses for each in conditions.values())


@pytest.mark.parametrize(
    ("base", "new", "status"),
    [
        ("910b3", "Ascend910B3", "same"),
        ("910b3", "910b4", "differs"),
        ("910b2", "910b2c", "differs"),
        ("a2", "a5", "differs"),
        ("a2", "a2", "unknown"),
        ("a2", "Ascend910_9381", "unknown"),
        ("a3", "910b3", "differs"),
        ("950PR", "950PR_9589", "unknown"),
        ("", "a5", "unknown"),
    ],
)
def test_chips_are_the_same_only_by_name(base, new, status):
    assert checked(setting(chip=find_chip(base)), setting(chip=find_chip(new)))["chip"].status == status


@pytest.mark.parametrize(
    ("base", "new", "name", "refuses"),
    [
        (setting(mode="board"), setting(mode="simulator"), "mode", True),
        (setting(mode="board"), setting({"mode": "simulator"}), "mode", True),
        (setting(rated_mhz=1800), setting(rated_mhz=1650), "rated clock", True),
        (setting({"dtype": "fp16"}), setting({"dtype": "fp32"}), "dtype", True),
        (setting({"shape": "8"}, shape="8"), setting({"shape": "8"}, shape="16"), "shape", True),
        (setting({"warmup": "5"}), setting(recipe=Recipe(command=("a",), warm_up=0)), "warmup", True),
        (setting(synthetic=True), setting(), "data", True),
        (setting(device=0), setting(device=6), "device", False),
        (setting(blocks=8), setting(blocks=40), "blocks", False),
        (setting(clock_mhz=1800), setting(clock_mhz=800), "clock", False),
    ],
)
def test_a_known_difference_is_found(base, new, name, refuses):
    condition = checked(base, new)[name]
    assert (condition.status, condition.refuses) == ("differs", refuses)


def test_an_attached_spelling_is_not_held_against_a_recorded_one():
    dtype = checked(setting({"dtype": "fp32"}), setting(shape="8"))["dtype"]
    assert (dtype.base, dtype.new, dtype.status) == ("fp32", "FLOAT", "unknown")


@pytest.mark.parametrize(
    ("base", "new", "status"),
    [
        ("pass", "pass", "same"),
        ("pass", None, "unknown"),
        (None, "fail", "failed"),
        ("fail", "fail", "failed"),
    ],
)
def test_precision_has_passed_only_if_both_say_so(base, new, status):
    sides = (setting({"precision": value} if value else {}) for value in (base, new))
    assert checked(*sides)["precision"].status == status


def test_a_case_overrides_its_run():
    conditions = attached.parsed(["big/shape=64", "Shape=8", "Warm-up=5", "bigger/dtype=fp16"])
    assert attached.for_case(conditions, "big/custom") == {"shape": "64", "warmup": "5"}
    assert attached.for_case(conditions, "") == {"shape": "8", "warmup": "5"}


@pytest.mark.parametrize("setting", ["precison=fail", "precision=bad", "repeat=many", "soc=h100", "shape"])
def test_a_mistyped_condition_is_refused(setting):
    with pytest.raises(UsageError):
        attached.parsed([setting])
