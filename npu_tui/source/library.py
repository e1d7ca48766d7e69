"""What a call or a type of the language's library gives back."""

import re
from collections.abc import Mapping, Sequence

from msgspec.structs import replace

from npu_tui.source.evaluator import Evaluator
from npu_tui.source.names import folded
from npu_tui.source.outline import Role
from npu_tui.source.syntax import Syntax
from npu_tui.source.values import (
    ELEMENT,
    ELEMENT_BYTES,
    GATHERED,
    Scope,
    Space,
    Value,
    calculate,
    derived,
    multiplied,
    named,
)
from npu_tui.source.vocabulary import ARITHMETIC, CORE_COUNT, LIBRARIES, MATMUL_FIELDS, TRANSPARENT, role_of

_SPACES: dict[str, Space] = {
    "GlobalTensor": "global",
    "LocalTensor": "local",
    "Tensor": "global",
    "Buffer": "global",
}
_POINTER = re.compile(r"__(gm|ubuf|cbuf|ca|cb|cc)__|GM_ADDR")
_FILLS_AN_ARGUMENT = re.compile(r"GetCoreMem|^(acl)?rtGet|^aclGet|scanf")
_REDUCES = re.compile(r"^(arg)?(max|min)$|^sum|reduce|^[A-Z]")
_DOES_THE_WORK = re.compile(r"(?i).*(process|compute|run|impl|invoke|exec|kernel(?!_task)).*")


def typed(value: Value, kind: Value, declaration: Syntax) -> Value:
    """Adds what a declared type tells: the memory that it lies in, and the size of an element."""
    if kind.name in _SPACES:
        size = kind.element_bytes or (ELEMENT_BYTES.get(kind.items[0].name) if kind.items else None)
        value = replace(
            value, name=kind.name, space=_SPACES[kind.name], element_bytes=size or value.element_bytes
        )
    elif pointer := _POINTER.search(declaration.head):
        space: Space = "global" if pointer[1] in ("gm", None) else "local"
        value = replace(value, space=space, numbers=(), element_bytes=ELEMENT_BYTES.get(kind.name))
    else:
        return value
    return replace(value, variable=value.variable or declaration.name, unset=False)


def library_call(
    walk: Evaluator,
    node: Syntax,
    target: Syntax,
    callee: Value,
    subject: Value,
    arguments: Sequence[Value],
    options: Mapping[str, Value],
    scope: Scope,
) -> Value:
    name = target.name
    if (plain := _plain_result(walk, name, subject, arguments, callee)) is not None:
        return plain
    role = role_of(walk.written_in, name, arguments)

    if callee.space:
        role, subject = "element", callee
    elif walk.written_in == "tilelang" and subject.name == "tile" and role == "other":
        role = "vector"
    elif role == "other" and walk.written_in == "ascendc":
        _note_effects(walk, node, name, arguments, scope)
        if callee.members is not None or _hides_work(name, subject, arguments):
            walk.lose_track()
    walk.note(
        role,
        name,
        node,
        arguments=(multiplied(arguments),) if name == "Kernel" else tuple(arguments),
        options=options,
        templates=callee.items,
        subject=subject,
    )

    result = derived([*arguments, *options.values(), subject]).with_sources([name])
    if CORE_COUNT.fullmatch(name) or (
        name == "get" and arguments and CORE_COUNT.fullmatch(arguments[0].name)
    ):
        return replace(result, within_cores=True)
    if name == "SetGlobalBuffer" and (owner := scope.owner(subject.variable)):
        owner.values[subject.variable] = subject.with_sources(result.sources)
    if role == "element":
        return Value(sources=result.sources | {ELEMENT})
    if walk.written_in == "triton":
        return _triton_tile(result, role, name, subject, arguments, options)
    return _shaped(result, role, name, callee, subject, arguments, options)


def _plain_result(
    walk: Evaluator, name: str, subject: Value, arguments: Sequence[Value], callee: Value
) -> Value | None:
    """Of a call that only converts or does arithmetic on numbers."""
    if name == "reinterpret_cast" and arguments:
        # An address is no size.
        return replace(arguments[0], numbers=())
    if name in TRANSPARENT or name in ELEMENT_BYTES:
        return arguments[0] if arguments else replace(subject, element_bytes=None)
    if name.startswith("get_") and name[4:] in walk.tiling:
        return callee
    if name == "dim3" and arguments:
        return multiplied(arguments)
    if name == "CalcTschBlockDim" and arguments:
        return arguments[0] if arguments[0].within_cores else derived(arguments)
    if len(arguments) == 2 and folded(name) in ARITHMETIC:
        is_data = any(each.space or "load" in each.sources for each in arguments)
        return None if is_data else calculate(ARITHMETIC[folded(name)], *arguments)
    if name == "TILING_KEY_IS" and arguments and name in walk.tiling:
        return calculate("==", walk.tiling[name], arguments[0])
    if name == "next_power_of_2" and arguments and (number := arguments[0].number):
        return replace(arguments[0], numbers=(1 << (number - 1).bit_length(),))
    return None


def _note_effects(walk: Evaluator, call: Syntax, name: str, arguments: Sequence[Value], scope: Scope) -> None:
    """`set_length(n)` fills in the tiling, and `GetCoreMemSize(UB, size)` its own last argument."""
    if name.startswith("set_") and len(arguments) == 1:
        field, value = name[4:], named(arguments[0], name[4:], call)
        walk.set_tiling(field, value)
        if field in MATMUL_FIELDS:
            walk.note("setting", field, call, arguments=(value,))
    last = call.parts[-1]
    if not walk.on_host or len(call.parts) < 2 or last.kind != "name" or not _FILLS_AN_ARGUMENT.search(name):
        return
    if (owner := scope.owner(last.name)) and owner is not walk.globals:
        is_count = any(CORE_COUNT.fullmatch(part.name) for part in call.parts[:-1])
        answer = Value(sources=frozenset([name]), within_cores=is_count)
        walk.bind(owner, last.name, named(answer, last.name, call))


def _hides_work(name: str, subject: Value, arguments: Sequence[Value]) -> bool:
    """Whether a call whose code was not found may be a part of the kernel."""
    if subject.name in LIBRARIES or name in ("EnQue", "FreeTensor", "SetGlobalBuffer", "SetBias"):
        return False
    return bool(_DOES_THE_WORK.fullmatch(name)) or any(each.name in _SPACES for each in arguments)


def _shaped(
    result: Value,
    role: Role,
    name: str,
    callee: Value,
    subject: Value,
    arguments: Sequence[Value],
    options: Mapping[str, Value],
) -> Value:
    if role == "take" and callee.items:
        size = ELEMENT_BYTES.get(callee.items[0].name)
        return replace(
            result, name="LocalTensor", space="local", element_bytes=size, variable=subject.variable
        )
    if (name.startswith("alloc_") and role == "buffer") or name in ("Tensor", "Buffer"):
        shape = (arguments[0].items or arguments[:1]) if arguments else ()
        kind = arguments[1] if len(arguments) > 1 else options.get("dtype", result)
        space = _SPACES.get(name, "local")
        return replace(
            result, name=name, space=space, shape=tuple(shape), element_bytes=ELEMENT_BYTES.get(kind.name)
        )
    if name.endswith("Params"):
        return replace(result, name=name, shape=tuple(arguments))
    if name == "Kernel":
        blocks = Value(sources=frozenset(["Kernel"]))
        return replace(result, items=(blocks, Value(sources=frozenset(["vid"]))), origins=())
    return result


def _triton_tile(
    result: Value,
    role: Role,
    name: str,
    subject: Value,
    arguments: Sequence[Value],
    options: Mapping[str, Value],
) -> Value:
    if name == "arange" and len(arguments) == 2:
        start, end = arguments
        return replace(result, shape=(end if start.number == 0 else calculate("-", end, start),))
    if name == "make_block_ptr":
        block = options.get("block_shape", arguments[4] if len(arguments) > 4 else result)
        return replace(result, shape=block.items)
    if name == "to":
        kept = result.sources - {"int64", "int32"}
        return replace(result, shape=subject.shape, sources=kept.union(*(each.sources for each in arguments)))
    if name in ("zeros", "full") and arguments:
        return replace(result, shape=arguments[0].items)
    if arguments and (name in ("load", "advance") or (role == "vector" and not _REDUCES.search(name))):
        # What was loaded no longer has the type or the layout of its address.
        sources = (
            result.sources - {"int64", "int32", "arange", GATHERED} if name == "load" else result.sources
        )
        return replace(result, shape=arguments[0].shape, sources=sources)

    return result
