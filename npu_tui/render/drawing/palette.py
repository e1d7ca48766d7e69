"""The themes: one YAML file each, with colours named by role."""

from functools import cache

import msgspec
from msgspec import Struct
from rich.color import Color, blend_rgb

from npu_tui.model.host import shipped_folder
from npu_tui.model.shipped_yaml import load_shipped

DEFAULT_THEME = "dark"


class Palette(Struct, frozen=True, eq=False):
    dark: bool
    colours: dict[str, str]

    def __getitem__(self, role: str) -> str:
        """A `#rrggbb` colour. A lane that is no pipe has no role of its own, and is muted."""
        return self.colours.get(role) or self.colours["muted"]

    def tint(self, role: str, strength: float) -> str:
        """The role's colour faded into the background: 1 is the colour itself."""
        background, colour = (Color.parse(self[name]).get_truecolor() for name in ("background", role))
        return blend_rgb(background, colour, strength).hex


def theme_names() -> list[str]:
    return sorted(path.stem for path in shipped_folder("themes").glob("*.yaml"))


@cache
def load_palette(name: str = DEFAULT_THEME) -> Palette:
    return msgspec.convert(load_shipped(shipped_folder("themes") / f"{name}.yaml"), Palette)
