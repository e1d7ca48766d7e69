"""A faster way through the stretches of a trace that say nothing new.

A kernel loops, so its events soon repeat the same names, cores and source lines. Given those as `Literal`
types, msgspec hands back the very strings that it was given instead of making new ones, and a dictionary
finds them by identity. A chunk with a new value is refused, and decoded again the usual way.
"""

import sys
from collections.abc import Iterable, Mapping
from functools import cache, lru_cache
from itertools import chain
from typing import Any, Literal

import msgspec

from npu_tui.model.regex import Regex

_MOST_VALUES = 50_000
_SURROGATE = Regex("[\ud800-\udfff]")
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
        sites: Mapping[Any, Iterable[Any]],
    ) -> None:
        self.heads = _tree(heads)
        """`heads[ph][pid][tid][cat][name]` is the number of that head."""
        codes, pcs = frozenset(sites), frozenset(chain.from_iterable(sites.values()))
        self.has_sites = len(codes) + len(pcs) > 2
        """Otherwise the decoder takes only events without a source line and an address."""
        known_args = _knowing(args, {"code": codes, "pc_addr": pcs})
        seen = zip(("ph", "pid", "tid", "cat", "name"), map(frozenset, zip(*heads, strict=True)), strict=True)
        known_event = _knowing(event, dict(seen), args=known_args)
        self.decoder = msgspec.json.Decoder(list[known_event])  # type: ignore[valid-type]


def _tree(numbers: Mapping[tuple[Any, ...], int]) -> dict[Any, Any]:
    tree: dict[Any, Any] = {}
    for path, number in numbers.items():
        *branches, leaf = map(_shared, path)
        node = tree
        for branch in branches:
            node = node.setdefault(branch, {})
        node[leaf] = number
    return tree


def _knowing(base: type[msgspec.Struct], seen: Mapping[str, frozenset[Any]], **types: Any) -> Any:
    for name, words in seen.items():
        if len(words) <= _MOST_VALUES and (literal := _literal(words)):
            types[name] = literal
    fields = [(each.name, types[each.name], each.default) for each in _fields(base) if each.name in types]
    frozen = base.__struct_config__.frozen
    return msgspec.defstruct(base.__name__, fields, bases=(base,), frozen=frozen, gc=False)
