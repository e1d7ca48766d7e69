"""A palette as a Textual theme. The stylesheet reads its roles as `$role-NAME`."""

from textual.theme import Theme

from npu_tui.render.drawing.palette import load_palette

_UNUSED = (
    "link-background", "link-background-hover", "link-color", "link-color-hover", "scrollbar",
    "scrollbar-active", "scrollbar-background", "scrollbar-background-active", "scrollbar-background-hover",
    "scrollbar-corner-color", "scrollbar-hover",
)  # fmt: skip
"""Every widget has these colours, and none shows them. Each that changed with the theme would repaint it."""


def textual_theme(name: str) -> Theme:
    palette = load_palette(name)
    roles = {f"role-{role}": colour for role, colour in palette.colours.items()}
    return Theme(
        name=name,
        dark=palette.dark,
        primary=palette["accent"],
        accent=palette["accent"],
        foreground=palette["text"],
        background=palette["background"],
        surface=palette["surface"],
        panel=palette["panel"],
        success=palette["good"],
        warning=palette["moderate"],
        error=palette["critical"],
        variables=dict.fromkeys(_UNUSED, "gray") | roles,
    )
