"""A faster decoder for the stretches of a trace that say nothing new.

A kernel loops, so its events soon repeat the same names, cores and source lines. Given those as `Literal`
types, msgspec hands back the strings that it was given, already hashed, instead of making new ones. A chunk
with a new value is refused, and decoded again the usual way. That saves about an eighth of the time.
"""

from collections.abc import Collection
from typing import Any, Literal

import msgspec

_MOST_VALUES = 50_000


def _knowing(base: type[msgspec.Struct], seen: dict[str, Collection[Any]], **more: Any) -> Any:
    types = {
        name: Literal[tuple(values)]
        for name, values in seen.items()
        if len(values) <= _MOST_VALUES and all(isinstance(value, str | int) for value in values)
    } | more
    fields = [
        (each.name, types[each.name], each.default)
        for each in msgspec.structs.fields(base)
        if each.name in types
    ]
    return msgspec.defstruct(
        base.__name__, fields, bases=(base,), frozen=base.__struct_config__.frozen, gc=False
    )


def narrowed_decoder(
    event: type[msgspec.Struct],
    args: type[msgspec.Struct],
    heads: Collection[tuple[Any, ...]],
    pcs: Collection[Any],
    codes: Collection[Any],
) -> msgspec.json.Decoder[Any]:
    """A decoder of `event` and `args` that takes only these values."""
    columns = dict(zip(("ph", "pid", "tid", "name", "cat"), map(set, zip(*heads, strict=True)), strict=True))
    known_args = _knowing(args, {"pc_addr": pcs, "code": codes})
    return msgspec.json.Decoder(list[_knowing(event, dict(columns), args=known_args | None)])  # type: ignore[misc]
