"""Writes the README's screenshot from the running explorer: `make screenshot`."""

import asyncio
import re
import sys
from pathlib import Path

from npu_tui.model.host import sample_paths
from tests.ui.driving import exploring


async def main(target):
    async with exploring(sample_paths()[0], size=(150, 42)) as user:
        await user.press("w", "l")
        await user.sees("bubble")
        svg = user.app.export_screenshot(title="npu-tui --demo")
    svg = svg.replace("<svg ", '<svg xml:space="preserve" ', 1)
    # The picture must not fetch a font.
    Path(target).write_text(re.sub(r"@font-face \{.*?\}", "", svg, flags=re.DOTALL), encoding="utf-8")


if __name__ == "__main__":
    asyncio.run(main(sys.argv[1]))
