"""A finding in full, with its advice card; and the rules that could not be judged."""

from rich.console import Console, ConsoleOptions, RenderResult
from rich.markdown import Markdown
from rich.text import Text
from rich.theme import Theme

from npu_tui.model.capture import Kernel
from npu_tui.render.drawing.palette import Palette
from npu_tui.render.kernel.verdict import bulleted, finding_view, headline, skipped_view
from npu_tui.service.assess import advice
from npu_tui.ui.screens.dialogs import Reader
from npu_tui.verdict.result import Finding, Verdict

_DETAILS = ("Measured", "Source", "Ceiling", "Note", "Rule")


class _Card:
    """Markdown in the theme's colours."""

    def __init__(self, markdown: str, palette: Palette) -> None:
        self._markdown = Markdown(markdown, hyperlinks=False)
        styles = {f"markdown.h{level}": f"bold {palette['accent']}" for level in range(1, 5)}
        styles |= {f"markdown.item.{part}": palette["muted"] for part in ("bullet", "number")}
        self._theme = Theme({**styles, "markdown.code": palette["task"], "markdown.list": "none"})

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        with console.use_theme(self._theme):
            segments = list(console.render(self._markdown, options))
        yield from segments


def advice_screen(kernel: Kernel | None, finding: Finding) -> Reader:
    card = advice(kernel, finding)
    return Reader(
        "Advice",
        lambda palette, width: [finding_view(finding, palette, _DETAILS), Text(), _Card(card, palette)],
    )


def skipped_screen(verdict: Verdict) -> Reader:
    return Reader(
        "Not judged",
        lambda palette, width: [
            headline(verdict, palette),
            bulleted(Text(f"Watch: {watch.note}") for watch in verdict.watches) if verdict.watches else None,
            Text("\nThese rules lack what they need. r preselects what can be collected.", palette["muted"]),
            skipped_view(verdict, palette),
        ],
    )
