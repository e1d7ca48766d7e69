"""The one table of operators: the family of each, what it reads, and what it gives the cube."""

import re
from collections.abc import Iterable
from functools import lru_cache
from typing import Literal

from msgspec import Struct

from npu_tui.model.capture import Kernel
from npu_tui.model.regex import Regex

OperatorFamily = Literal[
    "attention",
    "matmul",
    "mc2",
    "experts_exchange",
    "sort",
    "reduction",
    "gather",
    "conversion",
    "broadcast",
    "elementwise",
]
Reads = Literal["all", "nothing", "part", "indexed", "update", "unknown"]
"""`part` is as much as it writes. `indexed` is that much of the first input, and all of the others.
`update` copies its small inputs into a large one, such as a cache."""
CubeUse = Literal["matmul", "grouped", "projections", "attention", "convolution", "uncounted"]
"""`projections` passes each row through several weights. `uncounted`: the shapes do not show the work."""

_LONGEST_NAME = 200
_FUSED_EXPERTS = r"dispatch(ffn|gmm)combine"
_TRAINS = Regex(r"Grad(?![a-z])|Backprop|Backward|Adam|SGD|DropOut|Dropout|Addcdiv")


class Operator(Struct, frozen=True):
    pattern: str
    """Matches the operator's type in lower case, with or without its underscores."""
    family: OperatorFamily | None = None
    reads: Reads = "all"
    cube: CubeUse | None = None
    converts: bool = False
    """It changes only a tensor's type or layout."""


def _node(types: str) -> str:
    """A type, or the name of a graph's node of that type: `Cast12`, `trans_TransData_9`, `a/Cast-op3`."""
    return rf"(^|[_/])({types})(v\d)?(_|-op)?\d*$"


OPERATORS = (
    Operator(_node("cast"), "elementwise", converts=True),
    Operator(_node("transdata(rnn)?|transposed?"), "conversion", converts=True),
    # Communication. Where the shapes are one rank's, the product is of all ranks' parts.
    Operator(rf"{_FUSED_EXPERTS}|dispatchlayout", reads="unknown"),
    Operator(
        r"moedistribute|moe(ep)?(dispatch|combine)|notifydispatch|distributebarrier",
        "experts_exchange",
        "unknown",
    ),
    Operator(r"matmul(reducescatter|alltoall)|(allgather|alltoall)\w*matmul", "mc2", cube="uncounted"),
    Operator(r"matmulallreduce|^mc2$", "mc2", cube="matmul"),
    Operator(r"mc2", "mc2", cube="uncounted"),
    Operator(r"allgather|reducescatter|alltoall", cube="uncounted"),
    # Writes to a cache.
    Operator(r"scatterpa|reshapeandcache|ropecache|^scatter(nd)?update|^scatter(list)?$", "gather", "update"),
    # The cube's operators.
    Operator(r"^mlaprolog", "matmul", cube="projections"),
    Operator(r"(flash|infer|paged|self|fusion)attention|^attention(grad)?$", "attention", cube="attention"),
    Operator(r"^mla|(sparse|paged|cache).*att(entio)?n|attention.*(sparse|cache)", "attention", "unknown"),
    Operator(r"attention|attn|flash|(^|_)(fa|mla)(_|$)", "attention", cube="uncounted"),
    Operator(r"causalconv|recurrent|indexer", reads="unknown"),
    Operator(r"sparse.*(matmul|gemm)", "matmul", "unknown"),
    Operator(r"group(ed)?(matmul|gemm)|^gmm", "matmul", cube="grouped"),
    Operator(
        r"matmul|gemm(?!a_?(add_?)?rms)|gemv|mmad|(^|_)(b|add)?mm(_|$)|^linear$", "matmul", cube="matmul"
    ),
    Operator(r"conv(\dd|olution)|^conv$", "matmul", cube="convolution"),
    Operator(r"^ffn|lstm|^dynamic(rnn|gru)|einsum", cube="uncounted"),
    # Those that touch only a part of their tensors.
    Operator(
        r"^(zeroslike|oneslike|fills?|range|arange|eye|linspace)(v\d|d)?$|gen(bit)?mask", reads="nothing"
    ),
    Operator(r"^(slice|stridedslice|asstrided)(v\d)?d?$", "conversion", "part"),
    Operator(r"^(index|indexselect|embedding|gatherv\d)(v\d)?d?$", "gather", "part"),
    Operator(r"^(take|narrow|crop|assign|diagonal|diagpartd?|shapen?|size)$", reads="part"),
    Operator(r"^(resize|upsample|gridsampler?|roialign|cropandresize)(?!.*(grad|backward))", reads="part"),
    Operator(r"^gather(elements|nd)?(v\d)?$", "gather", "indexed"),
    Operator(r"scatter|^embedding|index(put|add|fill|copy)|inplaceindex", "gather", "unknown"),
    Operator(r"sliceassign|slicewrite", "conversion", "unknown"),
    Operator(r"searchsorted|^moe(?!gating).*(sort|topk)", "sort", "unknown"),
    Operator(r"^(memset|nllloss|nonzero|maskedselect|unique|viewcopy|moe(?!gating|token))", reads="unknown"),
    Operator(r"sparse|cache|paged|inplace(update|put)|bucketize", reads="unknown"),
    # The rest read all their inputs, and write all their outputs.
    Operator(r"(?<!bi)(?<!tri)linear|conv(?!er)", "matmul"),
    Operator(r"sort|topk", "sort"),
    Operator(r"reduc(e|tion)|softmax|norm|argm(ax|in)|sum|mean", "reduction"),
    Operator(r"gather|index|embedding|histogram", "gather"),
    Operator(r"transpose|permute|transdata|nd2nz|nz2nd|tensormove|concat|split|slice|strided", "conversion"),
    Operator(r"^conversion$", "conversion"),
    Operator(r"broadcast|expand|(^|_)tile(_|$)", "broadcast"),
    Operator(r"(?<!p)add|mul(?!ti)|sub|div|[rg]elu|silu|glu|sigmoid|tanh|exp(?!ert)|sqrt", "elementwise"),
    Operator(r"cast|abs|axpy|pow|elem|eltwise|adam|floormod", "elementwise"),
)
"""The first that matches applies."""
UNLISTED = Operator("")


@lru_cache(maxsize=4096)
def operator_named(name: str) -> Operator:
    """For a type, a kernel's name, or a family's."""
    lower = name[:_LONGEST_NAME].lower()
    joined = lower.replace("_", "")
    for operator in OPERATORS:
        if re.search(operator.pattern, joined) or (joined != lower and re.search(operator.pattern, lower)):
            return operator
    return UNLISTED


def is_mc2(kernel: Kernel) -> bool:
    """Named as a matmul that is fused with communication."""
    return "mc2" in (operator_named(kernel.operator or "").family, operator_named(kernel.name).family)


def exchanges_tokens(name: str) -> bool:
    """Whether it sends tokens to their experts' ranks, or back: a collective that runs on the AI cores."""
    return operator_named(name).family == "experts_exchange"


@lru_cache(maxsize=4096)
def holds_exchange(name: str) -> bool:
    """Whether it does that and the experts' matmuls in one task."""
    return bool(re.search(_FUSED_EXPERTS, name[:_LONGEST_NAME].lower().replace("_", "")))


def trains(kernels: Iterable[Kernel]) -> bool:
    """Whether any is a gradient's, an optimizer's or dropout's."""
    return any(map(_TRAINS.search, {kernel.operator or kernel.name for kernel in kernels}))


def family_of(kernel: Kernel) -> OperatorFamily | None:
    """By its type, or else by its name."""
    if is_mc2(kernel):
        return "mc2"
    family = operator_named(kernel.operator or "").family
    if family is None and kernel.named:
        return operator_named(kernel.name).family
    return family
