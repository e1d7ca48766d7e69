"""Which of two levels of folders holds the cases, and which the variants."""

import re
from collections.abc import Callable, Collection, Sequence
from typing import Literal

from msgspec import Struct

from npu_tui.analysis.compare.pairing import grouped

Level = Literal["outer", "inner"]

_CASE_NAME = re.compile(
    r"tiny|small|medium|large|huge|case[_-]?\w+|(b|bs|batch|seq|len|size|shape)[_-]?\d\w*|\d+([x_]\d+)+",
    re.IGNORECASE,
)
_VARIANT_NAME = re.compile(
    r"custom|system|ours|torch|triton|ascendc|tilelang|ref(erence)?|base(line)?|before|after|old|new|v\d+",
    re.IGNORECASE,
)


class Folder(Struct, frozen=True):
    outer: str
    inner: str
    shapes: str
    """Of its leading kernel; empty where they are not known."""
    is_workbench_variant: bool
    """The ops-tune workbench wrote it, as `case/variant`."""


def level_of_cases(folders: Sequence[Folder]) -> Level | None:
    """By the strongest sign. None if there is none."""
    if all(folder.is_workbench_variant for folder in folders):
        return "outer"
    return _by_shapes(folders) or _by_names(folders)


def _by_shapes(folders: Sequence[Folder]) -> Level | None:
    """All variants of a case work on the same shapes, and the cases differ in them."""
    known = [folder for folder in folders if folder.shapes]

    def keeps_shapes(name: Callable[[Folder], str]) -> bool:
        return all(len({each.shapes for each in group}) == 1 for group in grouped(known, name).values())

    return _the_one(keeps_shapes(lambda each: each.outer), keeps_shapes(lambda each: each.inner))


def _by_names(folders: Sequence[Folder]) -> Level | None:
    outer, inner = {each.outer for each in folders}, {each.inner for each in folders}
    return _the_one(_looks_like_cases(outer, inner), _looks_like_cases(inner, outer))


def _looks_like_cases(names: Collection[str], others: Collection[str]) -> bool:
    return all(map(_CASE_NAME.fullmatch, names)) or any(map(_VARIANT_NAME.fullmatch, others))


def _the_one(outer: bool, inner: bool) -> Level | None:
    if outer == inner:
        return None
    return "outer" if outer else "inner"
