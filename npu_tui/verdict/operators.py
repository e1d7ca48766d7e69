"""What a kernel's name and type tell: its family of operators, and whether it is a library's."""

import re

from npu_tui.model.capture import Kernel
from npu_tui.model.operators import family_of
from npu_tui.verdict.facts import Facts

_FLAGGED = ("matmul", "elementwise", "reduction", "conversion", "gather")
_LIBRARY = re.compile(r"^aclnn[A-Z]|^(Default|Gradients)/|^trans_[A-Z]|_high_(performance|precision)")
"""The names that CANN's own operators get from aclnn, MindSpore, a graph and their compiled binaries."""
_LIBRARY_TYPES = re.compile(
    r"(Add)?(Rms|Layer)Norm|[GS]\w+Glu|RotaryMul|RotaryPosition|ApplyRotary|ApplyAdam|\w*FlashAttention|FusedInfer"
    r"|PagedAttention|(Batch|Grouped|QuantBatch)MatMul|GroupedMatmul|MatMulV\d|Moe[A-Z]|TransData|DynamicQuant"
    r"|MlaProlog|LightningIndexer|(Weight)?QuantBatchMatmul|TransposeBatchMatMul|InplaceAdd(Rms|Layer)Norm"
    r"|DequantSwigluQuant|KvRmsNormRopeCache|InterleaveRope|ScatterPa|RecurrentGatedDeltaRule"
    r"|(Rope|ReshapeAndCache\w*)Kernel$"
)
"""Library operators that frameworks launch under the bare name of their type."""
_GRAPH_NODE = re.compile(r"[A-Z][A-Za-z]*_?\d[A-Za-z0-9]{0,80}")
"""A type and a number, such as `Mul70`. Fused nodes join their names."""
_LONGEST_NAME = 200


def add_operator_facts(facts: Facts, kernel: Kernel) -> None:
    facts.operators = family_of(kernel)
    facts.put("launches", **{f"is_{family}": facts.operators == family for family in _FLAGGED})
    facts.put("launches", library=is_librarys(kernel))
    facts.put("shapes", weights_nz=has_nz_weights(kernel) and facts.operators == "matmul")


def has_nz_weights(kernel: Kernel) -> bool:
    return any(tensor.role == "input" and tensor.format == "FRACTAL_NZ" for tensor in kernel.tensors[1:])


def is_librarys(kernel: Kernel) -> bool:
    """No capture says who wrote a kernel, so this goes by how the library's are named."""
    name = kernel.name[:_LONGEST_NAME] if kernel.named else ""
    operator = (kernel.operator or "")[:_LONGEST_NAME]
    if kernel.own or "custom" in f"{name} {operator}".lower():
        return False
    if kernel.node_names:
        return True
    if name == operator:
        return bool(_LIBRARY_TYPES.match(name))
    return bool((operator and _GRAPH_NODE.fullmatch(name)) or _LIBRARY.search(name))
