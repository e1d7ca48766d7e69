"""A project's custom operators. Their launches are named like the library's, so only the project can tell."""

import re
from collections.abc import Sequence
from functools import cached_property

from npu_tui.model.capture import Kernel
from npu_tui.source.files import CPP_SUFFIXES, SourceFiles

_REGISTRATION = re.compile(rb"^[ \t]*OP_ADD\(\s*(\w+)", re.MULTILINE)
"""In an operator's host code. CANN generates the `aclnn` call from it."""


class RegisteredOperators:
    """A kernel of the same name is no proof: a test often runs its own `add` beside the library's `Add`."""

    def __init__(self, places: Sequence[SourceFiles]) -> None:
        self._places = places

    def has(self, kernel: Kernel) -> bool:
        return kernel.operator in self._types or _type_in_name(kernel) in self._types

    @cached_property
    def _types(self) -> set[str]:
        found: set[str] = set()
        for files in self._places:
            for path in files.paths:
                if path.endswith(CPP_SUFFIXES) and b"OP_ADD" in (data := files.data(path) or b""):
                    found.update(name.decode() for name in _REGISTRATION.findall(data))
        return found


def _type_in_name(kernel: Kernel) -> str:
    """It ends an `aclnn` task's name, and starts a binary's."""
    words = kernel.name.split("_")
    return words[-1] if kernel.name.startswith("aclnn") else words[0]
