"""A palette as a Textual theme. The stylesheet reads its roles as `$role-NAME`."""

from textual.theme import Theme

from npu_tui.render.drawing.palette import load_palette


def textual_theme(name: str) -> Theme:
    palette = load_palette(name)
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
        variables={f"role-{role}": colour for role, colour in palette.colours.items()},
    )
