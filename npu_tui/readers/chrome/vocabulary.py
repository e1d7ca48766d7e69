"""A faster way through the stretches of a trace that say nothing new.

A kernel loops, so its events soon repeat the same names, cores and source lines. Given those as `Literal`
types, msgspec hands back the very strings that it was given instead of making new ones, and a dictionary
finds them by identity. A chunk with a new value is refused, and decoded again the usual way.
"""

from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from typing import Any, Literal

import msgspec

_MOST_VALUES = 50_000
_fields = cache(msgspec.structs.fields)


class Vocabulary:
    """What a trace has said so far, for events of the type `event` with arguments of the type `args`."""

    def __init__(
        self,
        event: type[msgspec.Struct],
        args: type[msgspec.Struct],
        heads: Mapping[tuple[Any, ...], int],
        sites: Mapping[tuple[Any, ...], int],
    ) -> None:
        self._words: dict[Any, Any] = {}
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
            *branches, leaf = map(self._words.setdefault, path, path)
            node = tree
            for branch in branches:
                node = node.setdefault(branch, {})
            node[leaf] = number
        return tree

    def _knowing(
        self, base: type[msgspec.Struct], names: Sequence[str], seen: Iterable[tuple[Any, ...]], **types: Any
    ) -> Any:
        for name, values in zip(names, zip(*seen, strict=True), strict=False):
            words = tuple(map(self._words.__getitem__, dict.fromkeys(values)))
            if len(words) <= _MOST_VALUES and all(isinstance(word, str | int) for word in words):
                types[name] = Literal[words]
        fields = [(each.name, types[each.name], each.default) for each in _fields(base) if each.name in types]
        return msgspec.defstruct(
            base.__name__, fields, bases=(base,), frozen=base.__struct_config__.frozen, gc=False
        )
