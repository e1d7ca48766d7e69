"""The language that a kernel is written in, as far as its name, its recipe or its user tells."""

import re
from functools import lru_cache
from typing import get_args

from npu_tui.model.capture import Kernel
from npu_tui.model.errors import UsageError
from npu_tui.model.language import marked, tr
from npu_tui.model.recipe import Recipe
from npu_tui.verdict.result import Language

_NAMES: dict[Language, re.Pattern[str]] = {
    "triton": re.compile(r"(?i)triton"),
    "tilelang": re.compile(r"(?i)tilelang|^main_kernel(_mix_ai[cv])?$"),
    # The vendor's templates end a name in Custom, and its build adds a hash. C++ mangles it.
    "ascendc": re.compile(r"(?i:custom)(_\d+)?(_mix_ai[cv])?$|_[0-9a-f]{32}|^_Z\w*\d"),
}
_TOOLS: dict[Language, re.Pattern[str]] = {
    "triton": re.compile(r"(?i)triton"),
    "tilelang": re.compile(r"(?i)tilelang"),
    "ascendc": re.compile(r"\b(bisheng|ccec)\b|\.(asc|cce)\b"),
}
_LINE_INFORMATION: dict[Language | None, str] = {
    "ascendc": marked("For source lines, build the kernel with -g."),
    "triton": marked("For source lines, run with TRITON_DISABLE_LINE_INFO=0 and TRITON_ALWAYS_COMPILE=1."),
    "tilelang": marked("TileLang gives no source lines. get_kernel_source() shows the generated code."),
    None: marked("For source lines, Ascend C needs -g, and Triton needs TRITON_DISABLE_LINE_INFO=0."),
}
_LONGEST_NAME = 200


def language_by_name(kernel: Kernel) -> Language | None:
    return _language_of(kernel.name[:_LONGEST_NAME]) if kernel.named else None


@lru_cache(maxsize=4096)
def _language_of(name: str) -> Language | None:
    return next((language for language, pattern in _NAMES.items() if pattern.search(name)), None)


def language_by_recipe(recipe: Recipe) -> Language | None:
    """Only where its variables, its commands and their files' names point to one language."""
    words = (*recipe.environment, *recipe.command, *(recipe.build or "").split())
    names = " ".join(word.rpartition("/")[2] for word in words)
    found = [language for language, pattern in _TOOLS.items() if pattern.search(names)]
    return found[0] if len(found) == 1 else None


def line_information(written_in: Language | None) -> str:
    """How a capture gets its source lines."""
    return tr(_LINE_INFORMATION[written_in])


def checked_language(written_in: Language | None) -> Language | None:
    if written_in is None or written_in in get_args(Language):
        return written_in
    known = ", ".join(get_args(Language))
    raise UsageError(tr("unknown language {name}: use one of {known}", name=repr(written_in), known=known))
