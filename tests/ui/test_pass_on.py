import html
import re
import shutil
from pathlib import Path

import pytest

from tests.ui.driving import LARGE, SMALL, exploring
from tests.ui.traces import SERIAL, write_trace

SAMPLES = Path(__file__).parents[2] / "sample_data" / "captures"


async def save(user, name, note=""):
    await user.press("P")
    await user.type(name, "enter")
    await user.type(note, "enter")
    await user.sees("Saved ")
    return Path(name).read_text()


async def test_the_zoom_the_selection_and_the_note_are_saved(tmp_path):
    async with exploring(write_trace(tmp_path, SERIAL), size=SMALL) as user:
        await user.press(".", "f", "m", "L", "m", "H")
        page = await save(user, "a.html", "see <b>this</b>")
        text = await save(user, "a.MD", "see <b>this</b>")
    assert "see &lt;b&gt;this&lt;/b&gt;" in page
    assert "<title>VADD: 100 cycles at cycle 300</title>" in page
    assert ">VADD</text>" in page
    assert 'class="selected"' in page
    assert 'class="range"' in page
    assert "STORE:" not in page
    assert "- shown: 130 cycles, from cycle 285 to cycle 415" in text
    assert "- event: VADD (work)" in text
    assert "^^^" in text
    assert "<b>" not in text.replace("\\<b\\>", "")


@pytest.mark.parametrize(
    ("names", "keys", "expected"),
    [
        (["uneven-cores"], "9", "1. **Give every core the same share"),
        (["uneven-cores"], "2", "| ▶ | 26.vector0 | 50.9 us |"),
        (["uneven-cores"], "3", "Floor"),
        (["uneven-cores"], "5", "PipeUtilization"),
        (["simulator-add"], "4", "| ▶ |"),
        (["model-two-ranks"], "8", "| ▶ |"),
        (["model-two-ranks"], "1", "- shown: "),
        (["model-two-ranks"], "K", "| ▶ |"),
        (["add-single-buffer", "add-double-buffer"], "7", "BEST"),
        (["add-single-buffer", "add-double-buffer"], "Kbj6", "- baseline: "),
    ],
)
async def test_every_view_can_be_saved(names, keys, expected):
    async with exploring(*(SAMPLES / name for name in names), size=LARGE) as user:
        await user.press(*keys)
        text, page = await save(user, "a.md"), await save(user, "a.html")
    assert expected in text
    assert "SYNTHETIC" in text
    assert "SYNTHETIC" in page


async def test_a_table_is_saved_as_it_is_filtered():
    async with exploring(SAMPLES / "uneven-cores") as user:
        await user.press("2", "/")
        await user.type("slow", "enter")
        text = await save(user, "a.md")
    assert re.findall(r"\| (\d+)\.vector0 \|", text) == ["5", "6", "17", "26"]


async def test_a_file_is_replaced_only_after_a_yes(tmp_path):
    Path("a.md").write_text("mine")
    async with exploring(write_trace(tmp_path, SERIAL)) as user:
        await user.press("P")
        await user.type("a.md", "enter")
        await user.sees("a.md exists. Replace it?")
        await user.press("enter")
        assert Path("a.md").read_text() == "mine"
        await user.press("enter", "y", "enter")
        await user.sees("Saved ")
    assert "Verdict" in Path("a.md").read_text()


@pytest.mark.parametrize(
    ("name", "reason"),
    [("link/a.md", "is part of the capture"), ("a.pdf", "End the name"), ("no/a.md", "does not exist")],
)
async def test_a_bad_place_is_refused_with_its_reason(name, reason, empty_folder):
    shutil.copytree(next((SAMPLES / "uneven-cores").glob("OPPROF*")), "capture")
    Path("link").symlink_to("capture")
    before = sorted(empty_folder.rglob("*"))
    async with exploring("capture") as user:
        await user.press("P")
        await user.type(name, "enter")
        assert reason in re.sub(r"\s*│[^\n]*\n[^\n]*?│ (?=\w)", " ", user.screen) + user.screen
    assert sorted(empty_folder.rglob("*")) == before


async def test_no_secret_is_saved(tmp_path, monkeypatch):
    monkeypatch.setenv("HF_TOKEN", "hf_a<b_c0ffee99")
    events = [("VECTOR", "run hf_a<b_c0ffee99", 0, 100)]
    async with exploring(write_trace(tmp_path, events, args={"api_key": "0pen5esame"})) as user:
        await user.press(".")
        pages = [await save(user, name, "with PASSWORD=hunter22") for name in ("a.html", "a.md")]
    for page in map(html.unescape, pages):
        assert "PASSWORD" in page
        assert not re.search("c0ffee|0pen5esame|hunter22", page)
