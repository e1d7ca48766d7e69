"""Takes secrets out of blocks, before a writer's escaping can disguise them."""

import html
import re
from collections.abc import Sequence
from typing import Any

from msgspec import Struct, structs
from rich.text import Text

from npu_tui.model.secrets import MASK, Secrets, is_secret
from npu_tui.render.document.blocks import Block, Drawing, Fields, plain
from npu_tui.render.document.terminal import drawn_lines

_BETWEEN_TAGS = re.compile(r"(?<=>)[^<]+")


def masked_blocks(blocks: Sequence[Block | None], secrets: Secrets) -> list[Block | None]:
    return [_masked(block, secrets) for block in blocks]


def _masked(part: Any, secrets: Secrets) -> Any:
    """Any part of a block. It goes by types, so that a new kind of block is covered too."""
    match part:
        case str():
            return secrets.mask(part)
        case Drawing():
            return _masked_drawing(part, secrets)
        case Fields(rows):
            kept = [(name, MASK if is_secret(plain(name), plain(value)) else value) for name, value in rows]
            return Fields(_masked(kept, secrets))
        case Struct():
            return type(part)(*_masked(structs.astuple(part), secrets))
        case list() | tuple():
            return tuple(_masked(each, secrets) for each in part)
    return part


def _masked_drawing(drawing: Drawing, secrets: Secrets) -> Drawing:
    def masked_line(line: Text) -> Text:
        """A line without a secret keeps its colours."""
        shown = secrets.mask(line.plain)
        return line if shown == line.plain else Text(shown)

    def masked_markup(text: re.Match[str]) -> str:
        return html.escape(secrets.mask(html.unescape(text[0])))

    svg = drawing.svg
    return Drawing(
        lambda palette, width: Text("\n", no_wrap=True).join(
            map(masked_line, drawn_lines(drawing, palette, width))
        ),
        (lambda: _BETWEEN_TAGS.sub(masked_markup, svg())) if svg else None,
    )
