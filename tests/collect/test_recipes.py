import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st

from npu_tui.collect.recipes import fill
from npu_tui.model.errors import UsageError
from npu_tui.model.recipe import Recipe

SCRIPT = r"""printf '%s\0' {v} "a {v}" 'b {v}' \' "$(printf '%s.' {v})" "it's" {v}; (printf '%s\0' "\"{v}")"""


@given(st.text("ab '\"$`\\;*(){}#\n", max_size=6))
def test_a_value_stays_one_word_in_a_shell_command_in_quotes_or_not(value):
    build = fill(Recipe(command=(), build=SCRIPT), {"v": value}).build
    words = subprocess.check_output(["bash", "-c", build]).decode().split("\0")[:-1]
    assert words == [value, f"a {value}", f"b {value}", "'", f"{value}.", "it's", value, f'"{value}']


def test_what_has_no_value_or_is_the_shells_stays():
    recipe = Recipe(
        command=("./a", "{Tile}", "{other}"),
        environment={"T": "{tile}"},
        check="awk '{print}' ${tile} {tile}",
    )
    filled = fill(recipe, {"tile": "a b"})
    assert (filled.command, filled.environment) == (("./a", "a b", "{other}"), {"T": "a b"})
    assert filled.check == "awk '{print}' ${tile} 'a b'"


@pytest.mark.parametrize(
    "build", ["echo `echo {v}`", "cat <<END\n{v}\nEND", "echo $'{v}'", "echo $(( {v} ))", "make # {v}"]
)
def test_where_quotes_would_not_hold_only_a_plain_value_goes_in(build):
    assert "64" in fill(Recipe(command=(), build=build), {"v": "64"}).build
    with pytest.raises(UsageError, match="--env"):
        fill(Recipe(command=(), build=build), {"v": "a\nb"})
