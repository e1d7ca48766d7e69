"""What a kernel's name tells: who wrote it, and whether its work is a chore of test programs."""

import re
from functools import lru_cache
from typing import Literal

from msgspec import Struct

from npu_tui.model.capture import Kernel

Author = Literal["user", "unknown", "library", "graph"]
"""`unknown`: a bare operator type, as custom and built-in ones both have. `graph`: a compiled model's."""
Chore = Literal["flush", "make", "move", "measure", "check"]
"""`make` fills a tensor from nothing. `measure` is part of an error's size, and of real work too."""

_CHORES_BY_TYPE: dict[Chore, str] = {
    "make": r".*Random.*|.*Normal|.*Uniform|.*Bernoulli|Range|Arange|LinSpace|Eye|Fills?|(Zeros?|Ones)Like",
    "move": r"Cast|TensorMove|ViewCopy|BroadcastTo|TransData|MemSet|.*AtomicAddrClean",
    "measure": r"Sub|Abs|ReduceM(ax|in)|M(ax|in)imum",
    "check": r"Is(Close|Finite|Nan|Inf)|Reduce(All|Any)|(Tensor|Not|Less)?Equal|MaskedSelect|Logical\w+",
}
_CHORES_BY_WORD: dict[Chore, set[str]] = {
    "make": {"init", "fill", "rand", "random", "memset", "warmup", "preheat", "empty", "noop", "dummy"},
    "check": {"check", "verify", "compare", "allclose"},
}
_CACHES = {"cache", "l2", "l2cache"}
_EMPTIES = {"clean", "clear", "flush", "evict", "invalidate", "thrash"}
_REFERENCE_WORDS = {"ref", "reference", "golden", "baseline", "naive"}
_LAYERS = {
    "matmul": {"matmul", "gemm", "gemv", "hgemm", "hgemv", "sgemm", "mm", "bmm", "mmad", "linear"},
    "attention": {"attention", "attn", "flash", "fa", "mla", "sdpa"},
    "convolution": {"conv", "conv1d", "conv2d", "conv3d", "convolution"},
    "recurrence": {"lstm", "gru", "rnn"},
}
"""The operators of which a model's layers are made, and the words by which people name them."""
_BY_HAND = (
    ({"swiglu", "silu", "swish"}, {"Swish", "Sigmoid"}, {"Mul"}),
    ({"geglu", "gelu"}, {"Gelu", "Erf", "Tanh"}, {"Mul", "Muls", "Add", "Pows"}),
    ({"rms", "rmsnorm", "layernorm"}, {"Rsqrt", "Sqrt"},
     {"Pows", "Square", "ReduceMean", "Add", "Mul", "RealDiv"}),
    ({"rope", "rotary"}, {"Neg"}, {"ConcatD", "Mul", "Add", "Transpose"}),
    ({"softmax"}, {"Exp"}, {"ReduceSum", "RealDiv"}),
)  # fmt: skip
"""Words in a kernel's name; the types that show its reference by hand; and the other types in that."""
_VIEWS = {"Slice", "StridedSlice", "AsStrided"}

_BUILT_IN_BINARY = re.compile(r"te_|[A-Z]\w*_high_(performance|precision)")
_BINARY = re.compile(r"([A-Z][A-Za-z0-9]*)_(?:\w+_)?(?:[0-9a-f]{32}|ND|NZ|high)(?:_|$)")
_OPERATOR_TYPE = re.compile(r"[A-Z][A-Za-z0-9]*")
_GENERATED = re.compile(r"trans_|triton_(poi|per|red|unk)_|[^(<]*/")
_NUMBERED_NODE = re.compile(r"[A-Z]\w*((?<![V\d])\d+|V\d\d+)")
"""`Conv2D3` and `MaxPoolV37`, but not `MaxPoolV3`."""
_NAME_LENGTH = re.compile(r"\d+")


class NameTraits(Struct, frozen=True):
    author: Author
    operator: str
    """Its type, or the name of its function with no namespace or arguments."""
    call: str
    """The same for all tasks of one library call, such as `aclnnMatmul`. Otherwise it is `operator`."""
    words: frozenset[str]
    """Of both, in lower case. Two or three that follow one another are also there as one."""
    chore: Chore | None
    layer: str | None

    @property
    def is_named_as_reference(self) -> bool:
        return bool(self.words & _REFERENCE_WORDS)

    def does_the_work_of(self, other: "NameTraits") -> bool:
        """As `SoftmaxV2` does that of `fused_softmax_kernel`."""
        if self.layer:
            return self.layer == other.layer
        stems = {re.sub(r"^aclnn(Inplace)?|^Reduce|V\d+$", "", name) for name in (self.operator, self.call)}
        return any(stem.lower() in other.words for stem in stems)

    def parts_by_hand(self, operators: set[str]) -> set[str]:
        """Those of a program's operators that spell this kernel's work in small steps."""
        for words, telling, others in _BY_HAND:
            if words & self.words and telling & operators:
                return (telling | others | _VIEWS) & operators
        return set()


def function_name(name: str) -> str:
    """`add` for `_ZN2ns3addILi8EEEvPf` and for `void ns::add<8>(float*)`."""
    if not name.startswith("_Z"):
        words = re.findall(r"\w+", re.split(r"[<(]", name)[0], re.ASCII)
        if words and re.search(r"[<( :]", name):
            return words[-1]
        return name
    # Itanium mangling puts its length before each part of a name. The last part is the function's.
    found, at = name, len(name) - len(name.lstrip("_ZNL"))
    while length := _NAME_LENGTH.match(name, at, at + 4):
        at = length.end() + int(length[0])
        found = name[length.end() : at]
        if not name.startswith("_ZN"):
            break
    return found or name


def operator_type(kernel: Kernel) -> str:
    """In a profile with no types, an aclnn task still ends in its own: `aclnnMm_MatMulCommon_MatMulV2`."""
    if kernel.operator:
        return kernel.operator
    if kernel.name.startswith("aclnn"):
        return kernel.name.rpartition("_")[2]
    binary = _BINARY.match(kernel.name)
    return binary[1] if binary else kernel.name


def read_name(kernel: Kernel) -> NameTraits:
    return _traits(kernel.name, kernel.operator, operator_type(kernel), bool(kernel.node_names))


@lru_cache(4096)
def _traits(name: str, listed_type: str | None, type_name: str, pools_nodes: bool) -> NameTraits:
    """A name comes with many shapes, and on every rank."""
    operator = call = function_name(type_name)
    if name.startswith("aclnn"):
        call = name.partition("_")[0]
    words = _words(operator) | _words(call)
    author = _author(name, listed_type, words, pools_nodes=pools_nodes)
    layer = next((layer for layer, names in _LAYERS.items() if names & words), None)
    return NameTraits(author, operator, call, words, _chore(author, operator, words), layer)


def _words(name: str) -> frozenset[str]:
    parts = [part.lower() for part in re.findall(r"[A-Z]+\d*[A-Z]?(?![a-z])|[A-Z]?[a-z0-9]+", name)]
    words = set(parts)
    for length in (2, 3):
        words |= {"".join(parts[start : start + length]) for start in range(len(parts))}
    return frozenset(words)


def _author(name: str, operator: str | None, words: frozenset[str], *, pools_nodes: bool) -> Author:
    if "custom" in words:
        return "user"
    if name.startswith("aclnn") or _BUILT_IN_BINARY.match(name):
        return "library"
    if _BINARY.match(name):
        return "unknown"
    if pools_nodes or _GENERATED.match(name):
        return "graph"
    if "kernel" in words or function_name(name) != name:
        return "user"
    if operator is None and _NUMBERED_NODE.fullmatch(name):
        return "graph"
    # A graph's node has a name of its own beside its type. Ascend C calls the kernel of MyGelu my_gelu.
    if operator and operator != name and _OPERATOR_TYPE.fullmatch(operator):
        return "user" if name.replace("_", "") == operator.lower() else "graph"
    return "unknown" if _OPERATOR_TYPE.fullmatch(name) else "user"


def _chore(author: Author, operator: str, words: frozenset[str]) -> Chore | None:
    if "kv" not in words and ("flush" in words or (words & _CACHES and words & _EMPTIES)):
        return "flush"
    if author == "user":
        return next((chore for chore, names in _CHORES_BY_WORD.items() if names & words), None)
    stem = re.sub(r"V\d+$", "", operator)
    return next((chore for chore, types in _CHORES_BY_TYPE.items() if re.fullmatch(types, stem)), None)
