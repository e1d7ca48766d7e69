"""A faster way through the stretches of a trace that say nothing new.

A kernel loops, so its events soon repeat the same names, cores and source lines. Given those as `Literal`
types, msgspec hands back the very strings that it was given instead of making new ones, and a dictionary
finds them by identity. A chunk with a new value is refused, and decoded again the usual way.
"""

import re
import sys
from collections.abc import Iterable, Mapping, Sequence
from functools import cache, lru_cache
from typing import Any, Literal

import msgspec

_MOST_VALUES = 50_000
_SURROGATE = re.compile("[\ud800-\udfff]")
_fields = cache(msgspec.structs.fields)


def _can_be_literal(word: Any) -> bool:
    """msgspec takes 64-bit integers, and text that it can write as UTF-8."""
    if isinstance(word, str):
        return not _SURROGATE.search(word)
    return isinstance(word, int) and abs(word) < 2**63


@lru_cache(32)
def _literal(words: frozenset[Any]) -> Any:
    """Thousands of addresses make a slow type to build, and every part of a trace has the same ones."""
    return Literal[tuple(map(_shared, words))] if all(map(_can_be_literal, words)) else None


def _shared(word: Any) -> Any:
    return sys.intern(word) if isinstance(word, str) else word


class Vocabulary:
    """What a trace has said so far, for events of the type `event` with arguments of the type `args`."""

    def __init__(
        self,
        event: type[msgspec.Struct],
        args: type[msgspec.Struct],
        heads: Mapping[tuple[Any, ...], int],
        sites: Mapping[tuple[Any, ...], int],
    ) -> None:
        self.heads = self._tree(heads)
        """`heads[ph][pid][tid][cat][name]` is the number of that head."""
        self.sites = self._tree(sites)
        """`sites[code][pc]` is the number of that site."""
        self.has_sites = len(sites) > 1
        """Otherwise the decoder takes only events without a source line and an address."""
        known_args = self._knowing(args, ("code", "pc_addr"), sites)
        known_event = self._knowing(event, ("ph", "pid", "tid", "cat", "name"), heads, args=known_args)
        self.decoder = msgspec.json.Decoder(list[known_event])  # type: ignore[valid-type]

    def _tree(self, numbers: Mapping[tuple[Any, ...], int]) -> dict[Any, Any]:
        tree: dict[Any, Any] = {}
        for path, number in numbers.items():
            *branches, leaf = map(_shared, path)
            node = tree
            for branch in branches:
                node = node.setdefault(branch, {})
            node[leaf] = number
        return tree

    def _knowing(
        self, base: type[msgspec.Struct], names: Sequence[str], seen: Iterable[tuple[Any, ...]], **types: Any
    ) -> Any:
        for name, values in zip(names, zip(*seen, strict=True), strict=False):
            if len(words := frozenset(values)) <= _MOST_VALUES and (literal := _literal(words)):
                types[name] = literal
        fields = [(each.name, types[each.name], each.default) for each in _fields(base) if each.name in types]
        return msgspec.defstruct(
            base.__name__, fields, bases=(base,), frozen=base.__struct_config__.frozen, gc=False
        )
