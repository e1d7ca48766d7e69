"""What a kernel's name and type tell: its family of operators, and whether it is a library's."""

import re
from functools import lru_cache

from npu_tui.analysis.floor.operators import is_mc2
from npu_tui.model.capture import Kernel
from npu_tui.verdict.facts import Facts

OPERATOR_FAMILIES = {
    "attention": r"attention|attn|flash|(^|_)(fa|mla)(_|$)",
    "matmul": (
        r"mat_?mul|gemv|gemm(?!a_?(add_?)?rms)|mmad|(^|_)(b|add)?mm(_|$)|(?<!bi)(?<!tri)linear|conv(?!er)"
    ),
    "sort": r"sort|top_?k",
    "reduction": r"reduce|soft_?max|norm|arg_?m(ax|in)|sum|mean",
    "gather": r"gather|scatter|index|embedding|histogram",
    "conversion": r"transpose|permute|trans_?data|nd2nz|nz2nd|tensor_?move|concat|split|slice|strided",
    "broadcast": r"broadcast|expand|(^|_)tile(_|$)",
    "elementwise": (
        r"(?<!p)add|mul(?!ti)|sub|div|[rg]elu|silu|glu|sigmoid|tanh|exp(?!ert)|sqrt|cast|abs|axpy|pow"
        r"|elem|eltwise|adam|floor_?mod"
    ),
}
"""The first whose pattern is in the operator's type, or else in the kernel's name."""
_FLAGGED = ("matmul", "elementwise", "reduction", "conversion", "gather")
_LIBRARY = re.compile(r"^aclnn[A-Z]|^(Default|Gradients)/|^trans_[A-Z]|_high_(performance|precision)")
"""The names that CANN's own operators get from aclnn, MindSpore, a graph and their compiled binaries."""
_LIBRARY_TYPES = re.compile(
    r"(Add)?(Rms|Layer)Norm|[GS]\w+Glu|RotaryMul|RotaryPosition|ApplyRotary|ApplyAdam|\w*FlashAttention|FusedInfer"
    r"|PagedAttention|(Batch|Grouped|QuantBatch)MatMul|GroupedMatmul|MatMulV\d|Moe[A-Z]|TransData|DynamicQuant"
)
"""Library operators that frameworks launch under the bare name of their type."""
_GRAPH_NODE = re.compile(r"[A-Z][A-Za-z]*_?\d[A-Za-z0-9]{0,80}")
"""A type and a number, such as `Mul70`. Fused nodes join their names."""
_LONGEST_NAME = 200


@lru_cache(maxsize=4096)
def _family(name: str) -> str | None:
    return next((family for family, pattern in OPERATOR_FAMILIES.items() if re.search(pattern, name)), None)


def add_operator_facts(facts: Facts, kernel: Kernel) -> None:
    name = kernel.name[:_LONGEST_NAME] if kernel.named else ""
    operator = (kernel.operator or "")[:_LONGEST_NAME]
    facts.operators = "mc2" if is_mc2(kernel) else _family(operator.lower()) or _family(name.lower())
    facts.put("launches", **{f"is_{family}": facts.operators == family for family in _FLAGGED})
    facts.put("launches", library=_is_librarys(name, operator))


def _is_librarys(name: str, operator: str) -> bool:
    """No capture says who wrote a kernel, so this goes by how the library's are named."""
    if "custom" in f"{name} {operator}".lower():
        return False
    if name == operator:
        return bool(_LIBRARY_TYPES.match(name))
    return bool((operator and _GRAPH_NODE.fullmatch(name)) or _LIBRARY.search(name))
