"""Drives the explorer as a user would, and waits for its workers instead of sleeping."""

import asyncio
import time
from contextlib import asynccontextmanager

from npu_tui.ui.app import ExplorerApp
from npu_tui.ui.internals.screen import screen_lines
from npu_tui.ui.request import Request

LARGE, SMALL = (160, 45), (80, 24)
_PATIENCE_S = 90


class User:
    def __init__(self, app, pilot):
        self.app, self.pilot = app, pilot

    @property
    def explorer(self):
        return self.app.explorer

    @property
    def timeline(self):
        return self.explorer.timeline.state

    @property
    def screen(self):
        strips = screen_lines(self.app.screen)
        return "\n".join(strip.text.rstrip() for strip in strips)

    async def until(self, condition):
        deadline = time.monotonic() + _PATIENCE_S
        while not condition():
            assert time.monotonic() < deadline, f"it did not happen; the screen is\n{self.screen}"
            await self.pilot.pause(0.02)

    async def sees(self, text):
        await self.until(lambda: text in self.screen)

    async def settle(self):
        """Until no worker but a collection runs, and what they led to has been drawn."""
        collection, quiet = self.app.collection, 0
        while quiet < 2:
            await self.pilot.pause(0)
            is_busy = any(worker is not collection.worker for worker in self.app.threads.running)
            quiet = 0 if is_busy else quiet + 1
            await asyncio.sleep(0.01)

    async def press(self, *keys):
        for key in keys:
            await self.pilot.press(key)
            await self.settle()

    async def type(self, text, *then):
        await self.pilot.press(*text)
        await self.settle()
        await self.press(*then)


@asynccontextmanager
async def exploring(*paths, size=LARGE, settings=None, **request):
    app = ExplorerApp(Request(paths=tuple(map(str, paths)), **request), settings)
    async with app.run_test(size=size) as pilot:
        user = User(app, pilot)
        await asyncio.wait_for(user.settle(), _PATIENCE_S)
        yield user
        app.threads.stop(10)
