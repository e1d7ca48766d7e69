"""Which tasks are launches of one kernel, and what that kernel is called.

A library's operator is its type, shapes and data types, whatever a graph calls each node.
A user's kernel is its name.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from npu_tui.model.trace import Indexes
from npu_tui.readers.application.tasks import TaskHead, Tasks
from npu_tui.readers.chrome.columns import Interner
from npu_tui.readers.dialects.application import TaskRole

_LIBRARY_CALL = re.compile(r"(?:aclnn|Inner)[A-Z]\w*_([A-Z][A-Za-z0-9]*)")
"""`aclnnMm_MatMulCommon_MatMulV2`: the call, and last the type."""
_MINDSPORE_NODE = re.compile(r".*/([A-Z][A-Za-z0-9]*)-op\d+")
_GRAPH_NODE = re.compile(r"(?:.*/|trans_)?([A-Z][A-Za-z0-9]*?)(?:_\d+|(?<![V\d])\d+)")
_LEAST_NODES = 3
"""So many numbered names with one stem are a graph's nodes. Two may be a user's variants."""
_LIBRARY_TYPE = re.compile(r"[A-Z][A-Za-z0-9]*")
_TYPE_VERSION = re.compile(r"(V\d)?D?$")
_NODE_NUMBER = re.compile(r"(-op|[-_])?(?<![vV\d])\d+")
_NODE_PREFIX = re.compile(r"^(.*/|trans_|atomic_)")
_BINARY_HASH = re.compile(r"_[0-9a-f]{16}")
_CALL_NUMBERS = re.compile(r"_+\d+(_\d+)*$")
"""Every call of a collective has a name of its own: hcom_allReduce__868_0_1."""


class Identities(NamedTuple):
    group: Indexes
    """For each task. The tasks of one kernel have one number."""
    names: list[str]
    """For each head: the name of its kernel."""
    node_names: list[tuple[str, ...]]
    """For each head: the names of the graph's nodes that its kernel pools, if it pools any."""


def with_types(heads: Sequence[TaskHead]) -> list[TaskHead]:
    """At the lowest profiling level, and in a timeline, an operator's type shows only in its name."""
    untyped = {head.name for head in heads if not head.operator}
    types = {}
    stems = {}
    for name in untyped:
        if match := _LIBRARY_CALL.fullmatch(name) or _MINDSPORE_NODE.fullmatch(name):
            types[name] = match[1]
        elif match := _GRAPH_NODE.fullmatch(name):
            stems[name] = match[1]
    nodes = Counter(stems.values())
    types |= {name: stem for name, stem in stems.items() if nodes[stem] >= _LEAST_NODES}
    return [head if head.operator else head._replace(operator=types.get(head.name, "")) for head in heads]


def identify(tasks: Tasks) -> Identities:
    """Another block count is another kernel, as each of autotune's settings is."""
    is_call = np.zeros(len(tasks.heads), bool)
    is_call[tasks.head[tasks.role != TaskRole.KERNEL]] = True
    keys = []
    spellings = defaultdict(set)
    for head, communicates in zip(tasks.heads, is_call.tolist(), strict=True):
        name = _CALL_NUMBERS.sub("", head.name) if communicates else head.name
        # Without shapes, only the name tells two nodes apart.
        shared = _shared_name(head.name, head.operator) if head.input_shapes.strip('";') else None
        key = (shared or name, head.operator, *_tensors_of(head))
        keys.append(key)
        spellings[key].add(name)
    nodes: dict[Hashable, tuple[str, ...]] = {}
    common_names = {}
    for key, own in spellings.items():
        if len(own) == 1:
            (common_names[key],) = own
        elif calls := list(filter(_LIBRARY_CALL.fullmatch, own)):
            common_names[key] = min(calls)
        else:
            common_names[key], nodes[key] = key[0], tuple(sorted(own))
    group = Interner().column(keys)[tasks.head]
    for column in ("blocks", "vector_blocks"):
        blocks = np.where(tasks.role == TaskRole.KERNEL, tasks.identifier(column), 0)
        group = _split(group, blocks)
    return Identities(group, [common_names[key] for key in keys], [nodes.get(key, ()) for key in keys])


def _tensors_of(head: TaskHead) -> tuple[str, ...]:
    return head.input_shapes, head.input_data_types, head.output_shapes, head.output_data_types


def _split(group: Indexes, values: Indexes) -> Indexes:
    of_group = np.zeros(group.max(initial=0) + 1, values.dtype)
    of_group[group] = values
    if (of_group[group] == values).all():
        return group
    pairs = group.astype(np.int64) << 32 | values.astype(np.uint32)
    return np.unique(pairs, return_inverse=True)[1].astype(np.int32)


@lru_cache(4096)
def _shared_name(name: str, operator: str) -> str | None:
    """What a library's operator is called without its call or its node's number. None for a user's kernel."""
    if not _LIBRARY_TYPE.fullmatch(operator):
        return None
    if name == operator or _LIBRARY_CALL.fullmatch(name):
        return operator
    if _BINARY_HASH.search(name):
        return None
    node = _NODE_PREFIX.sub("", name)
    if not _NODE_NUMBER.sub("", node.removeprefix(operator)):
        return operator
    stem = _NODE_NUMBER.sub("", node)
    if stem.lower() == _TYPE_VERSION.sub("", operator).lower():
        return operator
    # Nodes that the compiler fused share one type, and join their names: `Swish_1Mul_4`.
    return stem if _LIBRARY_TYPE.fullmatch(stem) else None
