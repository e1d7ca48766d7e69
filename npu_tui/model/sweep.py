"""What a sweep is asked to try, and what came of each trial. Both are stored: a new field needs a default."""

from msgspec import Struct

from npu_tui.model.recipe import CollectFailure, Recipe

Setting = dict[str, str]
"""A value for each name that is varied."""

REFERENCE = "reference"
"""The variant that is the reference program. It has no values."""


class SweepOrder(Struct, frozen=True, kw_only=True):
    recipe: Recipe
    """Its `{name}` placeholders take the values."""
    vary: tuple[str, ...]
    where: tuple[str, ...] = ()
    source: str | None = None
    """A file with `// tunable` markers."""
    reference: tuple[str, ...] = ()
    """Another program to rank against, and its arguments."""
    confirm: int = 2
    """How many more times the leaders and the start are measured."""
    label: str | None = None


class Trial(Struct, frozen=True):
    """One collection."""

    values: Setting
    run: str | None = None
    failure: CollectFailure | None = None
    """Why no run was saved."""


def setting_name(setting: Setting) -> str:
    return " ".join(f"{name}={value}" for name, value in setting.items()) or REFERENCE
