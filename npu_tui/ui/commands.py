"""The command palette: every key that works where the user is, and the themes."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, cast

from textual.command import DiscoveryHit, Hit, Hits, Provider
from textual.content import Content

from npu_tui.model.language import tr
from npu_tui.render.drawing.palette import theme_names
from npu_tui.ui.keys import active_keys
from npu_tui.ui.shell import Shell


class KeyCommands(Provider):
    def _commands(self) -> Iterator[tuple[str, str, Callable[[], Any]]]:
        for node, key in active_keys(self.focused or self.screen):
            if not key.routine:
                yield tr(key.help), key.keys.split()[0], partial(self.app.run_action, key.action, node)
        for name in theme_names():
            yield tr("Theme: {name}", name=name), "", partial(cast(Shell, self.app).use_theme, name)

    async def discover(self) -> Hits:
        for words, key, run in self._commands():
            yield DiscoveryHit(Content.assemble(words, (f"  {key}", "dim")), run)

    async def search(self, query: str) -> Hits:
        matcher = self.matcher(query)
        for words, key, run in self._commands():
            if score := matcher.match(words):
                yield Hit(score, Content.assemble(matcher.highlight(words), (f"  {key}", "dim")), run)
