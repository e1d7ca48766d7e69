"""The choices that the explorer remembers."""

from contextlib import suppress
from pathlib import Path

import msgspec
import platformdirs

from npu_tui.model.disk import write_whole
from npu_tui.render.drawing.palette import DEFAULT_THEME


class Settings(msgspec.Struct):
    """A stored format: a new field needs a default."""

    theme: str = DEFAULT_THEME
    ascii: bool = False
    other_lanes: bool = True
    language: str | None = None
    """None follows the locale."""


def _path() -> Path:
    return platformdirs.user_config_path("npu-tui") / "settings.json"


def load_settings() -> Settings:
    try:
        return msgspec.json.decode(_path().read_bytes(), type=Settings)
    except (OSError, ValueError, msgspec.DecodeError):
        return Settings()


def save_settings(settings: Settings) -> None:
    """A home that cannot be written only means that the choice is forgotten."""
    with suppress(OSError):
        _path().parent.mkdir(parents=True, exist_ok=True)
        write_whole(_path(), msgspec.json.format(msgspec.json.encode(settings)) + b"\n")
