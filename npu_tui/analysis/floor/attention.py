"""Attention's work, forward and backward.

Graphs drop absent inputs and versions add new ones, so all but q, k and v are told by shape and type.
"""

import math
import re
from itertools import pairwise

from msgspec import Struct

from npu_tui.analysis.floor.missing import NoFloor
from npu_tui.analysis.floor.work import CubeWork, Estimate, Workload
from npu_tui.model.capture import Kernel
from npu_tui.model.operators import operator_named
from npu_tui.model.tensors import Shape, SizedTensor, sized_tensors

_MOST_HEADS = 256
_LARGEST_HEAD = 768
_STATISTICS_SIDE = 8
"""The last side of the softmax's maximum and sum."""
_LATENT_SIDE = 512
"""MLA stores one such vector for each token, and passes it as both the key and the value."""
_CACHE_BLOCK_STEP = 16


class _Call(Struct, frozen=True):
    name: str
    q: SizedTensor
    k: SizedTensor
    v: SizedTensor
    others: list[SizedTensor]
    outputs: list[SizedTensor]

    @property
    def is_backward(self) -> bool:
        return "grad" in self.name or "backward" in self.name

    @property
    def mask(self) -> SizedTensor | None:
        """A dropout mask has one axis. ATB's masks are squares of the queries' type."""
        for each in self.others:
            is_square = len(each.shape) == 2 and each.shape[0] == each.shape[1] and not each.is_index
            if is_square or (len(each.shape) > 1 and each.dtype.short in ("bool", "int8", "uint8")):
                return each
        return None

    def indexes(self, *axes: int) -> SizedTensor | None:
        """With one axis the lengths, with two the block table, and with more the chosen keys."""
        return next((each for each in self.others if each.is_index and len(each.shape) in axes), None)

    @property
    def rope(self) -> tuple[SizedTensor, SizedTensor] | None:
        """MLA passes the rotated part of the queries, and then of the keys, as tensors of their own."""
        if self.is_backward:
            return None
        values = [each for each in self.others if each.dtype.bits == 16]
        for q, k in pairwise(values):
            if (q.shape[:-1], k.shape[:-1]) == (self.q.shape[:-1], self.k.shape[:-1]):
                return q, k
        return None

    @property
    def statistics(self) -> Shape | None:
        """[batch, heads, queries, 8], or [tokens, heads, 8] for packed sequences."""
        for each in (*self.others, *self.outputs):
            if each.dtype.short == "fp32" and len(each.shape) > 2 and each.shape[-1] == _STATISTICS_SIDE:
                return each.shape
        return None


def _call_of(kernel: Kernel) -> _Call | None:
    inputs = sized_tensors(kernel.tensors, "input")
    if len(inputs) < 3 or any(len(each.shape) < 3 or each.is_index for each in inputs[:3]):
        return None
    name = (kernel.operator or kernel.name).lower()
    return _Call(name, inputs[0], inputs[1], inputs[2], inputs[3:], sized_tensors(kernel.tensors, "output"))


def has_mask(kernel: Kernel) -> bool:
    call = _call_of(kernel)
    return bool(call and call.mask)


def is_paged(kernel: Kernel) -> bool:
    """Whether it reads a cache, of which the shapes do not say how much. Without shapes, by its type."""
    name = kernel.operator or kernel.name
    if operator_named(name).family != "attention":
        return False
    work = attention_work(kernel)
    if isinstance(work, NoFloor):
        return True
    if work is not None:
        return work.bytes_estimate == "context"
    return bool(re.search("infer|incre|paged|mla", name.lower()))


def attention_work(kernel: Kernel) -> Workload | NoFloor | None:
    """None where the tensors do not begin with q, k and v."""
    call = _call_of(kernel)
    if call is None:
        return None
    if table := call.indexes(2):
        block_tokens = _block_tokens(call)
        stored_tokens = call.k.shape[0] * block_tokens
        return _cached(
            call, kernel.context_tokens, table.shape[0], table.shape[1] * block_tokens, stored_tokens
        )
    if "paged" in call.name or "sparse" in call.name:
        return NoFloor("sparse", {"operator": kernel.operator or kernel.name})
    if _is_packed(call):
        return _packed(call)
    keys = _keys(call)
    if call.indexes(1) and _is_inference(call) and call.q.shape[1:-1] != call.k.shape[1:-1]:
        sequences = call.k.shape[0]
        if keys not in call.q.shape[1:-1]:
            return _cached(call, kernel.context_tokens, sequences, keys, sequences * keys)
    if call.mask:
        return _whole(call, _scores(call, keys, halved=True, estimate="mask"))
    return _whole(call, _scores(call, keys, estimate="lengths" if call.indexes(1) else None))


def _is_inference(call: _Call) -> bool:
    return bool(re.search("infer|incre|prompt", call.name))


def _scores(call: _Call, keys: float, *, halved: bool = False, estimate: Estimate | None) -> CubeWork:
    """Each element of the queries and of the result meets each key once.

    The backward pass has three products of the queries' size, the scores among them, and two of the result's.
    """
    queries = call.q.elements + (call.rope[0].elements if call.rope else 0)
    result = call.q.elements * call.v.elements // call.k.elements
    elements = 3 * queries + 2 * result if call.is_backward else queries + result
    factors = (2, elements, keys, 0.5) if halved else (2, elements, keys)
    return CubeWork(factors, call.q.dtype, estimate)


def _whole(call: _Call, cube: CubeWork | None) -> Workload:
    """It reads all keys and values, but perhaps only a part of its mask."""
    mask = call.mask
    read = sum(each.bytes for each in (call.q, call.k, call.v, *call.others) if each is not mask)
    written = sum(each.bytes for each in call.outputs)
    is_decode = _is_inference(call) and call.q.elements < call.k.elements and 1 in call.q.shape[1:-1]
    cache = call.k.bytes + call.v.bytes if is_decode else 0
    return Workload(read, written, cube, uncounted=cube is None, weight_bytes=cache)


def _is_packed(call: _Call) -> bool:
    """[tokens, heads, head size], as against [batch, tokens, width]."""
    q, k, lengths = call.q.shape, call.k.shape, call.indexes(1)
    if len(q) != 3:
        return False
    if call.statistics:
        return len(call.statistics) == 3
    if "unpad" in call.name:
        return True  # ATB keeps the lengths on the host.
    return lengths is not None and lengths.elements != q[0] and q[2] == k[2] <= _LARGEST_HEAD


def _packed(call: _Call) -> Workload:
    """Sequences of equal length are the least work."""
    lengths = call.indexes(1)
    if lengths is None:
        return _whole(call, None)
    tokens, heads = call.k.shape[:2]
    if heads > _MOST_HEADS:
        tokens = heads
    return _whole(call, _scores(call, tokens / lengths.elements, halved=bool(call.mask), estimate="packed"))


def _keys(call: _Call) -> int:
    """The length of one sequence of keys."""
    q, k, statistics = call.q.shape, call.k.shape, call.statistics
    if len(k) == 3:
        if statistics:
            return k[0] * k[1] // statistics[0]
        if _is_inference(call) or (q[0] == k[0] and q[1] != k[1]):
            return k[1]
        return k[0] if q[0] != k[0] else _longer_if_sure(k[0], k[1])
    if statistics and q[1] != q[2]:
        return k[2] if q[1] == statistics[1] else k[1]
    # The queries' heads are a multiple of the keys'.
    heads_first, heads_second = q[1] % k[1] == 0, q[2] % k[2] == 0
    if heads_first != heads_second:
        return k[2] if heads_first else k[1]
    if call.mask and call.mask.shape[-1] in k[1:3]:
        return call.mask.shape[-1]
    return _longer_if_sure(k[1], k[2])


def _longer_if_sure(one: int, other: int) -> int:
    """Of two sides that may each be the sequence. In doubt the shorter, which keeps the floor sound."""
    shorter, longer = sorted((one, other))
    return longer if longer > _MOST_HEADS or shorter == 1 else shorter


def _block_tokens(call: _Call) -> int:
    """A pool is [blocks, tokens, width], has an axis of heads before or after the tokens, or is in NZ."""
    pool = call.k.shape
    if len(pool) != 4:
        return pool[-2]
    if pool[-1] == _CACHE_BLOCK_STEP:
        return pool[2]
    usual, other = (pool[1], pool[2]) if re.search("paged|sparse", call.name) else (pool[2], pool[1])
    return other if usual % _CACHE_BLOCK_STEP else usual


def _cached(
    call: _Call, context: int | None, sequences: int, longest: int, stored_tokens: int
) -> Workload | NoFloor:
    """The keys and values are a cache for `stored_tokens`, of which each sequence reads its own part."""
    if context is None:
        return NoFloor("no_context")
    # A graph's block table may have spare rows.
    sequences = min(sequences, call.q.shape[0])
    keys = min(context, longest)
    if chosen := call.indexes(3, 4):
        keys = min(keys, chosen.shape[-1])
    rope = call.rope
    stored = call.k.bytes + (rope[1].bytes if rope else 0)
    if not (call.k.shape == call.v.shape and rope and _LATENT_SIDE in (call.q.shape[-1], call.k.shape[-1])):
        stored += call.v.bytes
    cache = stored * min(sequences * keys, stored_tokens) // stored_tokens
    # Of several new tokens in a sequence, the earlier ones see fewer keys.
    new_tokens = math.ceil(call.q.shape[0] / sequences)
    seen = max(keys - (new_tokens - 1) / 2, keys / 2)
    return Workload(
        call.q.bytes + cache,
        sum(each.bytes for each in call.outputs),
        _scores(call, seen, estimate="context"),
        weight_bytes=cache,
        bytes_estimate="context",
    )
