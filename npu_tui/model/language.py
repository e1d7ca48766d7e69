"""The user's language. Every sentence that users see passes through here whole, with named placeholders."""

import gettext
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from pathlib import Path

LANGUAGES = {"en": "English", "zh": "简体中文"}
"""Each in its own words."""
CATALOGUES = Path(__file__).resolve().parent.parent / "locale"
DOMAIN = "npu_tui"
VARIABLE = "NPU_TUI_LANG"
_LOCALE_VARIABLES = ("LC_ALL", "LC_MESSAGES", "LANG")


def _language_of(name: str) -> str:
    """`zh_CN.UTF-8` is `zh`. One that has no catalogue is English."""
    code = name[:2].lower()
    return code if code in LANGUAGES else "en"


def asked_language() -> str | None:
    """The one that `NPU_TUI_LANG` names, which overrides every other choice."""
    name = os.environ.get(VARIABLE)
    return _language_of(name) if name else None


def locale_language() -> str:
    return _language_of(next(filter(None, map(os.environ.get, _LOCALE_VARIABLES)), ""))


_chosen: str | None = None
_english = ContextVar("english", default=False)


def use_language(code: str | None) -> None:
    """None goes back to what a script gets: English, unless `NPU_TUI_LANG` asks otherwise."""
    global _chosen
    _chosen = None if code is None else _language_of(code)


@contextmanager
def in_english() -> Iterator[None]:
    """For text that is stored, or that a program reads. It holds for this thread alone."""
    token = _english.set(True)
    try:
        yield
    finally:
        _english.reset(token)


def language() -> str:
    return "en" if _english.get() else _chosen or asked_language() or "en"


@cache
def catalogue(code: str) -> gettext.NullTranslations:
    return gettext.translation(DOMAIN, CATALOGUES, [code], fallback=True)


def tr(message: str, /, **values: object) -> str:
    """The message in the user's language. With `values`, its `{name}` placeholders are filled in."""
    # To gettext, the empty message is the catalogue's own header.
    text = catalogue(language()).gettext(message) if message else ""
    return text.format(**values) if values else text


def trn(singular: str, plural: str, count: int, /, **values: object) -> str:
    """`tr` for a message that depends on a number, which fills `{count}`."""
    return catalogue(language()).ngettext(singular, plural, count).format(count=f"{count:,}", **values)


def marked(message: str) -> str:
    """Marks a constant for the catalogue. It stays English until it is given to `tr`, where it is shown."""
    return message


def in_sequence(sentences: Iterable[str | None]) -> str:
    """Those that are not empty, one after another. A Chinese full stop brings its own space."""
    return " ".join(filter(None, sentences)).replace("。 ", "。")
