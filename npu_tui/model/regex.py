"""Patterns that are compiled at their first use. A report loads a hundred, and most never meet any text."""

import re
from collections.abc import Callable
from functools import cached_property
from typing import Any, AnyStr, Generic


class Regex(Generic[AnyStr]):
    """For a constant. Its methods are those of `re.Pattern`."""

    def __init__(self, pattern: AnyStr, flags: int = 0) -> None:
        self.pattern: AnyStr = pattern
        self._flags = flags

    def _compiled(self) -> re.Pattern[AnyStr]:
        return re.compile(self.pattern, self._flags)

    @cached_property
    def search(self) -> Callable[..., re.Match[AnyStr] | None]:
        return self._compiled().search

    @cached_property
    def match(self) -> Callable[..., re.Match[AnyStr] | None]:
        return self._compiled().match

    @cached_property
    def fullmatch(self) -> Callable[..., re.Match[AnyStr] | None]:
        return self._compiled().fullmatch

    @cached_property
    def findall(self) -> Callable[..., list[Any]]:
        return self._compiled().findall

    @cached_property
    def sub(self) -> Callable[..., AnyStr]:
        return self._compiled().sub
