"""The catalogue of chains: its form, and the one that ships. docs/chains.md explains each key."""

from functools import cache, lru_cache
from pathlib import Path
from typing import Annotated, Literal

import msgspec
from msgspec import Meta, Struct

from npu_tui.model.chips import Family
from npu_tui.model.language import tr
from npu_tui.model.regex import Regex
from npu_tui.model.shipped_yaml import load_shipped
from npu_tui.model.tensors import data_type

Size = Literal["full", "half", "row", "smaller", "scalar"]
"""Against the chain's main tensor, which is the first that is `full`. `row` is one value for each row."""
Count = Annotated[int, Meta(ge=0, le=128)]

ANY_TYPE = "any"
_VERSION = Regex(r"(V\d)?D?(V\d)?$")


@lru_cache(maxsize=4096)
def plain_type(written: str) -> str:
    """`ReduceSum`, `ReduceSumD` and `ReduceSumV2` are one type."""
    return _VERSION.sub("", written.strip()).lower()


def _check_types(*names: str) -> None:
    for name in names:
        if data_type(name) is None:
            raise ValueError(tr("unknown data type {name}", name=repr(name)))


class ChainStep(Struct, frozen=True, forbid_unknown_fields=True):
    op: Annotated[str, Meta(min_length=1)]
    """Operator types, joined by `|`."""
    times: tuple[Count, Count] = (1, 1)
    input: Size | None = None
    output: Size | None = None
    both: bool = False
    """Its first two inputs are full."""
    dtype: str | None = None
    """Of its output."""
    experts: bool = False
    """Its tasks have weights of one shape, and not all have as many rows."""
    apart: bool = False
    """It runs amid the chain, and is not replaced."""

    def __post_init__(self) -> None:
        if self.times[1] < max(self.times[0], 1):
            raise ValueError(tr("`times` is the least and then the most, which is above 0"))
        if self.dtype:
            _check_types(self.dtype)

    @property
    def types(self) -> frozenset[str]:
        return frozenset(map(plain_type, self.op.split("|")))


class FusedCall(Struct, frozen=True, forbid_unknown_fields=True):
    name: str
    limits: str = ""
    chips: tuple[Family, ...] = ()
    """Empty for all."""
    only_in: Literal["training", "inference"] | None = None
    """A call without a backward is only for inference."""
    last_side: tuple[int, int] | None = None
    """The least and the most, of the main tensor."""
    dtypes: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        _check_types(*self.dtypes)


Spelling = Annotated[tuple[ChainStep, ...], Meta(min_length=1, max_length=32)]


class Pattern(Struct, frozen=True, forbid_unknown_fields=True):
    id: str
    title: str
    spellings: Annotated[tuple[Spelling, ...], Meta(min_length=1, max_length=16)]
    calls: tuple[FusedCall, ...] = ()
    """The first that suits the chip, the run and the tensor is advised."""
    advice: str | None = None
    """For a chain that needs no call."""
    before: tuple[str, ...] = ()
    """Copies and casts that belong to the chain where they stand right before it."""
    after: tuple[str, ...] = ()
    moves: Annotated[float, Meta(ge=0, le=1000)] = 2
    """How many tensors of the main one's size the fused operator reads and writes."""
    needs_shapes: bool = False
    """Its types alone are too common."""
    least_count: int = 1

    def __post_init__(self) -> None:
        if not all(any(step.times[0] for step in spelling) for spelling in self.spellings):
            raise ValueError(tr("a spelling needs a step that is not optional"))


@cache
def built_in_patterns() -> tuple[Pattern, ...]:
    """An earlier one takes its tasks first."""
    document = load_shipped(Path(__file__).with_name("catalogue.yaml"))
    return msgspec.convert(document["chains"], tuple[Pattern, ...])
