"""Parts of a view, one below the other."""

from rich.console import Group, RenderableType
from rich.text import Text


def spaced(*parts: RenderableType | None) -> Group:
    """With an empty line between them. None is left out."""
    lines: list[RenderableType] = []
    for part in parts:
        if part is not None:
            lines += [Text(), part]
    return Group(*lines[1:])
