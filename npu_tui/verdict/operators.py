"""What a kernel's name and type tell: its family of operators, and whether it is a library's."""

from functools import lru_cache

from npu_tui.model.capture import Kernel
from npu_tui.model.operators import family_of
from npu_tui.model.regex import Regex
from npu_tui.verdict.facts import Facts

_FLAGS = {f"is_{family}": family for family in ("matmul", "elementwise", "reduction", "conversion", "gather")}
_LIBRARY = Regex(r"^aclnn[A-Z]|^(Default|Gradients)/|^trans_[A-Z]|_high_(performance|precision)")
"""The names that CANN's own operators get from aclnn, MindSpore, a graph and their compiled binaries."""
_LIBRARY_TYPES = Regex(
    r"(Add)?(Rms|Layer)Norm|[GS]\w+Glu|RotaryMul|RotaryPosition|ApplyRotary|ApplyAdam|\w*FlashAttention|FusedInfer"
    r"|PagedAttention|(Batch|Grouped|QuantBatch)MatMul|GroupedMatmul|MatMulV\d|Moe[A-Z]|TransData|DynamicQuant"
    r"|MlaProlog|LightningIndexer|(Weight)?QuantBatchMatmul|TransposeBatchMatMul|InplaceAdd(Rms|Layer)Norm"
    r"|DequantSwigluQuant|KvRmsNormRopeCache|InterleaveRope|ScatterPa|RecurrentGatedDeltaRule"
    r"|(Rope|ReshapeAndCache\w*)Kernel$"
)
"""Library operators that frameworks launch under the bare name of their type."""
_GRAPH_NODE = Regex(r"[A-Z][A-Za-z]*_?\d[A-Za-z0-9]{0,80}")
"""A type and a number, such as `Mul70`. Fused nodes join their names."""
_LONGEST_NAME = 200


def add_operator_facts(facts: Facts, kernel: Kernel) -> None:
    facts.operators = family_of(kernel)
    flags = {name: facts.operators == family for name, family in _FLAGS.items()}
    facts.put("launches", **flags, library=is_librarys(kernel))
    facts.put("shapes", weights_nz=facts.operators == "matmul" and has_nz_weights(kernel))


def has_nz_weights(kernel: Kernel) -> bool:
    return any(tensor.role == "input" and tensor.format == "FRACTAL_NZ" for tensor in kernel.tensors[1:])


def is_librarys(kernel: Kernel) -> bool:
    """No capture says who wrote a kernel, so this goes by how the library's are named."""
    name = kernel.name[:_LONGEST_NAME] if kernel.named else ""
    operator = (kernel.operator or "")[:_LONGEST_NAME]
    return not kernel.own and _is_named_as_librarys(name, operator, bool(kernel.node_names))


@lru_cache(maxsize=4096)
def _is_named_as_librarys(name: str, operator: str, pools_nodes: bool) -> bool:
    if "custom" in f"{name} {operator}".lower():
        return False
    if pools_nodes:
        return True
    if name == operator:
        return bool(_LIBRARY_TYPES.match(name))
    return bool((operator and _GRAPH_NODE.fullmatch(name)) or _LIBRARY.search(name))
