import pytest
from rich.cells import cell_len

from npu_tui.model.host import sample_paths
from npu_tui.model.language import use_language
from npu_tui.render.drawing.line_breaks import allow_chinese_breaks
from npu_tui.ui.settings import load_settings
from tests.ui.driving import LARGE, SMALL, exploring

SCREENS = [
    ("add-single-buffer", ""),
    ("add-single-buffer", "e"),
    ("matmul-load-bound", "3"),
    ("matmul-near-limit", ""),
    ("uneven-cores", ""),
    ("uneven-cores", "5"),
    ("simulator-add", "c"),
    ("simulator-add", "4"),
    ("model-two-ranks", ""),
    ("model-two-ranks", "K"),
]


@pytest.mark.parametrize(
    ("language", "size"), [("en", SMALL), ("en", LARGE), ("zh", SMALL)], ids=["80x24", "160x45", "zh"]
)
@pytest.mark.parametrize(("sample", "keys"), SCREENS)
async def test_the_screens_are_as_last_seen(samples, snapshot, language, size, sample, keys):
    use_language(language)
    allow_chinese_breaks()
    async with exploring(samples / sample, size=size) as user:
        await user.press(*keys)
        assert max(map(cell_len, user.screen.splitlines())) <= size[0]
        assert user.screen == snapshot


async def test_a_key_switches_the_language_and_it_is_remembered(samples):
    async with exploring(samples / "add-single-buffer", samples / "uneven-cores", size=SMALL) as user:
        await user.press("j", "enter")
        english = user.screen
        await user.press("ctrl+n")
        assert "add_ragged" in user.screen and "对比" in user.screen and "Compare" not in user.screen
        assert load_settings().language == "zh"
        await user.press("ctrl+n")
        assert user.screen == english


async def test_the_readmes_walk_ends_on_a_kernel_that_is_told_to_stop():
    steps = [
        ("", "Load and compute take turns"),
        ("b e", "Give each queue two buffers"),
        ("escape K b j 6", "1.84x faster"),
        ("K j", "45%"),
        ("e", "Use larger tiles"),
        ("escape b j", "The cube is near its peak, so stop tuning"),
        ("6", "1.85x faster"),
        ("8", "what to fix"),
    ]
    async with exploring(*sample_paths(), size=SMALL, on_first_kernel=True) as user:
        for keys, shown in steps:
            await user.press(*keys.split())
            await user.sees(shown)
