"""The explorer's top lines: what is open, the views, and the verdict's headline."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from rich.cells import cell_len
from rich.style import Style
from rich.text import Text
from textual import events
from textual.strip import Strip

from npu_tui.model.language import tr, trn
from npu_tui.model.text import printable
from npu_tui.render.kernel.identity import kernel_facts, synthetic_badge
from npu_tui.render.kernel.verdict import gain, headline
from npu_tui.ui.session import Subject
from npu_tui.ui.views.view import View
from npu_tui.ui.widgets.canvas import Canvas
from npu_tui.ui.widgets.listing import shortened

_LEFT_OUT_FIRST = ("results", "tables", "compare", "memory", "cores", "source")


@dataclass
class Showing:
    subject: Subject
    views: Sequence[View]
    view: View


def _tabs_width(titles: dict[View, str]) -> int:
    """Each has a space and its key before it, and the one in front a space after it."""
    return sum(cell_len(title) + 2 for title in titles.values()) + 1


def _titles_that_fit(showing: Showing, width: int) -> dict[View, str]:
    """Titles lose their counts first. Then whole tabs are left out, first those with nothing to show."""
    titles = {view: f" {view.title}" for view in showing.views}
    if _tabs_width(titles) <= width:
        return titles
    titles = {view: f" {tr(view.TITLE)}" for view in showing.views}
    others = [view for view in showing.views if view is not showing.view]
    if _tabs_width(titles) > width:
        for view in others:
            if not view.has_data(showing.subject):
                del titles[view]
    by_id = {view.ID: view for view in others}
    for view_id in (*_LEFT_OUT_FIRST, *by_id):
        if view_id in by_id and _tabs_width(titles) > width:
            titles.pop(by_id[view_id], None)
    return titles


class Header(Canvas):
    showing: Showing | None = None
    _tabs: list[tuple[int, View]] = []
    """Where each tab ends."""

    def draw(self, width: int, height: int) -> Iterator[Strip]:
        if self.showing:
            yield self.strip(self._identity(self.showing, width), style=Style(bgcolor=self.palette["panel"]))
            yield self.strip(
                self._view_tabs(self.showing, width), style=Style(bgcolor=self.palette["surface"])
            )

    def _identity(self, showing: Showing, width: int) -> Text:
        palette, subject, saved = self.palette, showing.subject, showing.view.session.saved
        count = len(subject.warnings)
        counted = trn("{count} warning", "{count} warnings", count)
        warnings = Text(f" {counted} (!) " if count else "", f"bold {palette['moderate']}")
        line = synthetic_badge(subject.capture, palette) or Text(" ")
        room = width - warnings.cell_len
        kernel = None if showing.view.is_of_whole_run else subject.kernel
        facts = kernel_facts(subject.capture, kernel)
        name = kernel.title if kernel else printable(subject.capture.name)
        line.append(
            shortened(name, max(16, room - line.cell_len - cell_len("   ".join(facts[:3])) - 3)), "bold"
        )
        if saved or not subject.capture.name.startswith(name):
            facts.append(tr("run {name}", name=saved.name) if saved else printable(subject.capture.title))
        for index, fact in enumerate(facts):
            if line.cell_len + cell_len(fact) + 3 < room:
                line.append(f"   {fact}", palette["muted" if index else "text"])
        line.truncate(max(0, room), overflow="ellipsis", pad=True)
        return line + warnings

    def _view_tabs(self, showing: Showing, width: int) -> Text:
        palette, line, self._tabs = self.palette, Text(), []
        titles = _titles_that_fit(showing, width)
        spare = width - _tabs_width(titles)
        gap = " " * min(2, spare // len(titles))
        for view, title in titles.items():
            if view is showing.view:
                line.append(f" {view.KEY}{title} ", f"bold reverse {palette['accent']}")
            else:
                has_data = view.has_data(showing.subject)
                line.append(f" {view.KEY}", palette["accent" if has_data else "faint"])
                line.append(f"{title}{gap}", palette["text" if has_data else "faint"])
            self._tabs.append((line.cell_len, view))
        return line

    async def on_click(self, event: events.Click) -> None:
        view = next((view for end, view in self._tabs if event.x < end), None)
        if event.y == 0:
            await self.screen.run_action("warnings" if event.x > self.size.width - 18 else "view('kernels')")
        elif view is not None:
            await self.screen.run_action(f"view({view.ID!r})")


class Headline(Canvas):
    """Keeps the verdict in view where its pane is not."""

    showing: Showing | None = None

    def draw(self, width: int, height: int) -> Iterator[Strip]:
        subject = self.showing and self.showing.subject
        if subject and subject.assessment:
            verdict, palette = subject.assessment.verdict, self.palette
            leading = [finding for finding in verdict.findings[:1] if finding.title == verdict.headline]
            ceiling = gain(leading[0]) if leading else ""
            label = tr("This kernel:") if subject.capture.is_application else tr("Verdict:")
            line = Text.assemble((f" {label} ", palette["muted"]), headline(verdict, palette))
            if ceiling:
                line.append(f"  {ceiling}", palette["accent"])
            for edit in verdict.edits[:1]:
                first_edit = Text.assemble((f"  {tr('Try')} ", palette["muted"]), edit.title)
                if line.cell_len + first_edit.cell_len < width:
                    line.append(first_edit)
            yield self.strip(line)
