"""Works out names and expressions, and what assignments do to them."""

from functools import reduce

from msgspec.structs import replace

from npu_tui.source.evidence import WrittenIn
from npu_tui.source.syntax import NOTHING, UNPARSED, Syntax
from npu_tui.source.values import (
    ALTERNATES,
    DEFAULT,
    ELEMENT,
    ELEMENT_BYTES,
    GATHERED,
    ONE_SLOT,
    UNKNOWN,
    VARIES,
    Scope,
    Value,
    broadcast,
    calculate,
    derived,
    either,
    named,
    tile_or_tail,
    whole_number,
)
from npu_tui.source.vocabulary import CORE_COUNT, LIBRARIES, MATMUL_FIELDS
from npu_tui.source.walk import Handler, Walk

_MOST_BUFFERS = 4
"""An index that goes round at most this many values picks a buffer."""


class Evaluator(Walk):
    """`Interpreter` adds calls, classes and declarations."""

    def __init__(self, written_in: WrittenIn) -> None:
        super().__init__(written_in)
        self.globals = Scope()
        self.handlers: dict[str, Handler] = {
            "number": lambda node, _: whole_number(int(node.name)),
            "symbol": lambda node, _: Value(name=node.name),
            "name": lambda node, scope: self.lookup(node.name, scope),
            "keyword": lambda node, scope: named(self.value(node.parts[0], scope), node.name, node),
            "later": lambda node, scope: self.value(node.body() if node.body else NOTHING, scope),
            "member": self._member,
            "scoped": self._member,
            "index": self._index,
            "binary": self._binary,
            "choice": self._choice,
            "list": self._list,
            "opaque": self._opaque,
            "assign": self._assign,
            "if": self.run_if,
            "loop": self.run_loop,
            "return": self.run_return,
            "sequence": self.run_sequence,
            "block": self.run_sequence,
        }

    def members_of(self, owner: Value) -> Scope | None:
        raise NotImplementedError

    def defined(self, node: Syntax, scope: Scope) -> Value:
        raise NotImplementedError

    def value(self, node: Syntax, scope: Scope) -> Value:
        self.nodes_left -= 1
        if self.nodes_left < 0 or node is UNPARSED:
            self.lose_track()
            return UNKNOWN
        return self.handlers[node.kind](node, scope)

    def lookup(self, name: str, scope: Scope) -> Value:
        owner = scope.owner(name)
        if owner is None:
            return Value(name=name, sources=frozenset([name]))
        if name not in owner.values:
            # What a definition says of its own name is unknown, and it stands in no loop or branch.
            owner.values[name] = Value(name=name)
            context = self.loops, self.branches, self.left_under
            self.loops, self.branches, self.left_under = (), (), None
            owner.values[name] = reduce(either, [self.defined(node, owner) for node in owner.pending[name]])
            self.loops, self.branches, self.left_under = context
        return self.as_it_changes(name, owner.values[name], owner)

    def _member(self, node: Syntax, scope: Scope) -> Value:
        return self.member_of(self.value(node.parts[0], scope), node)

    def member_of(self, owner: Value, node: Syntax) -> Value:
        name, members = node.name, self.members_of(owner)
        found = None
        if members and members.holder(name):
            found = self.lookup(name, members)
            if not found.unset and DEFAULT not in found.sources:
                return found
        if node.kind == "scoped" and not members and owner.name not in LIBRARIES:
            return self.lookup(name, self.globals)
        if node.kind == "member" and (field := name.removeprefix("get_")) in self.tiling:
            return self.tiling[field]
        if found is not None:
            return replace(found, unset=False)
        is_count = bool(CORE_COUNT.fullmatch(name))
        return Value(name=name, origins=owner.origins, sources=owner.sources | {name}, within_cores=is_count)

    def _index(self, node: Syntax, scope: Scope) -> Value:
        owner, *indexes = [self.value(part, scope) for part in node.parts]
        position = indexes[0].number if len(indexes) == 1 else None
        if owner.name == "list" and position is not None and 0 <= position < len(owner.items):
            return owner.items[position]
        if owner.members and indexes and owner.members.holder(indexes[0].name):
            return self.lookup(indexes[0].name, owner.members)
        sources = derived([owner, *indexes]).sources
        if owner.space and self._is_one_element(node, owner):
            self.note("element", "[]", node, arguments=tuple(indexes), subject=owner)
            return replace(owner, sources=sources | {ELEMENT}, origins=(), unset=False)
        if owner.space:
            offsets = derived([*indexes, owner]).origins
            return replace(owner, sources=sources, origins=offsets, unset=False)
        if owner.shape and self.written_in == "triton":
            # `x[:, None]` adds an axis of length 1.
            axes = iter(owner.shape)
            shape = [
                next(axes, UNKNOWN) if part.name == "Slice" else whole_number(1) for part in node.parts[1:]
            ]
            return replace(owner, shape=tuple(shape), sources=owner.sources - {GATHERED})
        if owner.name == "list":
            return Value(origins=owner.origins, sources=sources)
        is_count = any(CORE_COUNT.fullmatch(index.name) for index in indexes)
        return replace(owner, numbers=(), sources=sources, unset=False, within_cores=is_count)

    def _is_one_element(self, node: Syntax, owner: Value) -> bool:
        """An index gives a region of an Ascend C tensor, and of a buffer that is passed to TileLang."""
        if self.written_in == "tilelang":
            return node.name != "region"
        return owner.name not in ("LocalTensor", "GlobalTensor")

    def _binary(self, node: Syntax, scope: Scope) -> Value:
        left, right = [self.value(part, scope) for part in node.parts]
        result = calculate(node.name, left, right)
        if result.numbers:
            return result
        if not self.on_host:
            self.note("arithmetic", node.name, node, arguments=(left, right))
        if node.name == "%" and right.number == 1 and VARIES in left.sources:
            return result.with_sources([ONE_SLOT])
        is_round = node.name == "%" and right.at_least(2) and right.below(_MOST_BUFFERS + 1)
        if VARIES in left.sources and (is_round or (node.name == "&" and right.number == 1)):
            return result.with_sources([ALTERNATES])
        if left.space and node.name in "+-" and self.written_in == "ascendc":
            return replace(left, sources=result.sources, origins=result.origins)
        if self.written_in != "triton":
            return result
        if any("load" in side.sources and len(side.shape) == 1 for side in (left, right)):
            result = result.with_sources([GATHERED])
        return replace(result, shape=broadcast(left.shape, right.shape))

    def _choice(self, node: Syntax, scope: Scope) -> Value:
        condition = self.value(node.parts[0], scope)
        if condition.truth is not None:
            return self.value(node.parts[1 if condition.truth else 2], scope)
        first, second = [self.value(part, scope) for part in node.parts[1:]]
        choose = tile_or_tail if VARIES in condition.sources else either
        return choose(first, second).with_sources(condition.sources)

    def _list(self, node: Syntax, scope: Scope) -> Value:
        items = [self.value(part, scope) for part in node.parts]
        result = replace(derived(items), name="list", items=tuple(items))
        fields = {
            part.name: item for part, item in zip(node.parts, items, strict=True) if part.kind == "keyword"
        }
        if not fields:
            return result
        members = Scope()
        members.values = fields
        return replace(result, members=members)

    def _opaque(self, node: Syntax, scope: Scope) -> Value:
        if node is NOTHING:
            return UNKNOWN
        parts = [self.value(part, scope) for part in node.parts]
        if node.name == "sizeof" and parts and parts[0].name in ELEMENT_BYTES:
            return whole_number(ELEMENT_BYTES[parts[0].name])
        return derived(parts)

    def _assign(self, node: Syntax, scope: Scope) -> Value:
        value = self.value(node.parts[1], scope)
        self._store(node.parts[0], value, node, scope)
        return value

    def _store(self, target: Syntax, value: Value, node: Syntax, scope: Scope) -> None:
        if target.kind == "list":
            fits = len(value.items) == len(target.parts)
            for index, part in enumerate(target.parts):
                self._store(part, value.items[index] if fits else derived([value]), node, scope)
        elif target.kind == "name":
            self._store_name(target.name, value, node, scope)
        elif target.kind == "member":
            value = named(value, target.name, node)
            if members := self.value(target.parts[0], scope).members:
                self.bind(members.holder(target.name) or members, target.name, value)
            self.set_tiling(target.name, value)
            if target.name in MATMUL_FIELDS:
                self.note("setting", target.name, node, arguments=(value,))
        elif target.kind == "index":
            self.value(replace(target, text=node.text), scope)

    def _store_name(self, name: str, value: Value, node: Syntax, scope: Scope) -> None:
        owner = scope
        if self.written_in == "ascendc" and (holder := scope.owner(name)):
            owner, before = holder, self.lookup(name, scope)
            if before.space and not value.element_bytes:
                value = replace(before, sources=value.sources, origins=value.origins, unset=False)
        if value.space and not value.variable:
            value = replace(value, variable=name)
        self.bind(owner, name, named(value, name, node))

    def set_tiling(self, field: str, value: Value) -> None:
        if self.on_host and self.written_in == "ascendc":
            self.tiling[field] = either(self.tiling.get(field, value), value)
