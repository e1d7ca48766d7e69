"""The language that a kernel is written in, as far as its capture or its user tells."""

import re
from typing import get_args

from npu_tui.model.capture import Kernel
from npu_tui.model.errors import UsageError
from npu_tui.model.language import tr
from npu_tui.verdict.result import Language

_NAMES: dict[Language, re.Pattern[str]] = {
    "triton": re.compile(r"(?i)triton"),
    "tilelang": re.compile(r"(?i)tilelang"),
    # The vendor's templates end a name in Custom, and its build adds a hash. C++ mangles it.
    "ascendc": re.compile(r"(?i:custom)|_[0-9a-f]{32}|^_Z\w*\d"),
}
_LONGEST_NAME = 200


def language_by_name(kernel: Kernel) -> Language | None:
    name = kernel.name[:_LONGEST_NAME] if kernel.named else ""
    return next((language for language, pattern in _NAMES.items() if pattern.search(name)), None)


def checked_language(written_in: Language | None) -> Language | None:
    if written_in is None or written_in in get_args(Language):
        return written_in
    known = ", ".join(get_args(Language))
    raise UsageError(tr("unknown language {name}: use one of {known}", name=repr(written_in), known=known))
