"""Writes the READMEs' pictures from the running explorer: `make screenshot`."""

import asyncio
import html
import os
import re
import sys
import tempfile
from pathlib import Path

from rich.cells import cell_len

from npu_tui.model.language import use_language
from npu_tui.render.drawing.line_breaks import allow_chinese_breaks
from tests.conftest import ROOT
from tests.ui.driving import exploring

PICTURES = {
    "explorer": ("en", ["simulator-add"], (150, 40), ["b"]),
    "explorer-zh": ("zh", ["simulator-add"], (150, 40), ["b"]),
    "model": ("en", ["model-decode"], (110, 24), []),
    "compare": ("en", ["add-single-buffer", "add-double-buffer"], (80, 24), ["K", "b", "j", "6"]),
}


def widened(match):
    """Rich gives a Chinese character the width of one cell."""
    text = html.unescape(match[3])
    return f'textLength="{float(match[1]) * cell_len(text) / len(text):g}"{match[2]}{match[3]}'


async def picture(language, samples, size, keys):
    use_language(language)
    async with exploring(*samples, size=size) as user:
        await user.press(*keys)
        await asyncio.sleep(0.5)
        svg = user.app.export_screenshot(title="npu-tui")
    svg = svg.replace("<svg ", '<svg xml:space="preserve" ', 1)
    svg = re.sub(r'textLength="([0-9.]+)"([^>]*>)([^<]+)', widened, svg)
    # The picture must not fetch a font.
    return re.sub(r"@font-face \{.*?\}", "", svg, flags=re.DOTALL)


if __name__ == "__main__":
    allow_chinese_breaks()
    folder = Path(sys.argv[1]).resolve()
    os.chdir(ROOT / "sample_data" / "captures")
    with tempfile.TemporaryDirectory() as home:
        os.environ |= {"NPU_TUI_WORKSPACE": home, "XDG_CONFIG_HOME": home}
        for name, scene in PICTURES.items():
            (folder / f"{name}.svg").write_text(asyncio.run(picture(*scene)), encoding="utf-8")
