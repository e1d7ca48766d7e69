"""What the calls of each language's library do."""

import re
from collections.abc import Sequence
from functools import cache

from npu_tui.source.evidence import WrittenIn
from npu_tui.source.outline import Role
from npu_tui.source.values import Value

_ASCENDC_VECTOR = (
    r"(Add|Sub|Mul|Div|Max|Min|And|Or|Compare)s?|Abs|Exp|Ln|Log\d*|R?[Ss]qrt|Reciprocal|Not|Axpy|Duplicate|Select"
    r"|CompareScalar|(Leaky)?Relu|\w*Gelu\w*|Silu|Swish|SwiGLU|Sigmoid|Tanh?|Sin|Cos|Erfc?|Power|Soft[Mm]ax\w*"
    r"|(Whole|Block|Pair|Repeat)?Reduce\w*|Sum|Mean|Gather\w*|Scatter|Brcb|Broad[Cc]ast|Trans(pose|DataTo5HD)|Copy"
    r"|Shift(Left|Right)|(Fused)?MulAdd\w*|AddRelu|(Mrg)?Sort\w*|TopK|CumSum|(Layer|Rms)Norm|CreateVecIndex"
    r"|Ascend(Dequant|Quant|AntiQuant)|Floor|Ceil|Round|Clamp\w*|ArithProgression"
    r"|(v|asc_)(add|sub|mul|div|max|min|exp|ln|abs|r?sqrt|rec|relu|axpy|mla|madd|sel|cmp|gather|brcb|reduce)\w*"
    r"|vc[gp]?(add|max|min)|vector_dup"
)
_ROLES: dict[WrittenIn, tuple[tuple[Role, str], ...]] = {
    "ascendc": (
        ("load", r"(asc_)?(copy|load)_gm(_to_|2)\w+"),
        ("store", r"(asc_)?copy_\w+(_to_|2)gm\w*|Fixpipe"),
        ("move", r"DataCopy(Pad)?|LoadData\w*|load_cbuf_to_\w+|(asc_)?copy_\w+"),
        ("cast", r"Cast|vconv_\w+|asc_\w+2(half|float|int\d+|bfloat16)\w*"),
        ("vector", _ASCENDC_VECTOR),
        ("cube", r"Mmad\w*|mad|asc_mmad\w*"),
        ("matmul-api", r"Iterate(All|Batch|NBatch)?|GetTensorC|SetTensor[AB]|REGIST_MATMUL_OBJ"),
        ("barrier", r"PipeBarrier|pipe_barrier|SyncAll|asc_sync|asc_syncthreads|DataSyncBarrier"),
        ("flag", r"(Set|Wait)Flag|(set|wait)_flag|asc_sync_(notify|wait)"),
        ("cross-flag", r"CrossCore(Set|Wait)Flag\w*|ffts_cross_core_sync|wait_flag_dev|IB(Set|Wait)"),
        ("element", r"[GS]etValue"),
        ("queue", r"InitBuffer"),
        ("take", r"AllocTensor|DeQue|Get|GetWithOffset|GetBufferByByte|Alloc"),
        ("threads", r"asc_vf_call|VF_CALL|asc_call_vf"),
        ("launch", r"Set(Simd)?(BlockDim|NumBlocks)"),
        ("setting", r"SetL2CacheHint|KERNEL_TASK_TYPE\w*|SetFixSplit|SetSingleShape|SetDim|SetTraverse"),
    ),
    "triton": (
        ("load", r"load"),
        ("store", r"store|atomic_\w+"),
        ("cast", r"to|cast"),
        ("cube", r"dot(_scaled)?"),
        ("barrier", r"debug_barrier|sync_block_all"),
        ("cross-flag", r"sync_block_(set|wait)"),
        ("element", r"get_element"),
        ("range", r"arange|make_block_ptr"),
        (
            "vector",
            r"exp2?|log2?|r?sqrt|sin|cos|erf|tanh|sigmoid|softmax|abs|where|(max|min)(imum)?|sum|arg(max|min)"
            r"|cum(sum|prod)|associative_scan|reduce|sort|trans|permute|pow|fma|f?div\w*|clamp|umulhi|gather",
        ),
    ),
    "tilelang": (
        ("move", r"copy|(npuir_)?(load|store)_\w+"),
        ("cast", r"(npuir_|v)?cast"),
        ("cube", r"gemm\w*|mma|(npuir_)?dot"),
        ("barrier", r"barrier_all|pipe_barrier|sync_all|block_barrier"),
        ("flag", r"(set|wait)_flag"),
        ("cross-flag", r"(set|wait)_cross_flag|sync_block_(set|wait)"),
        ("buffer", r"alloc_(?!var)\w+"),
        ("launch", r"Kernel"),
        (
            "vector",
            r"(npuir_|v)?(add|sub|mul|div|exp2?|ln|log2?|r?sqrt|abs|relu|sigmoid|silu|tanh|erf|sin|cos|pow|axpy|rec"
            r"|select|cmp|compare|brc|broadcast|fill|clear|gather|transpose|sh[lr]|cumsum|arange|sort|topk|clamp)"
            r"|(npuir_|v)(max|min|and|or|xor|not)|(npuir_)?reduce\w*|mul_add_dst|bitwise_\w+|if_then_else",
        ),
    ),
}
ARITHMETIC = {
    "min": "min",
    "max": "max",
    "minimum": "min",
    "ceildiv": "ceildiv",
    "divceil": "ceildiv",
    "cdiv": "ceildiv",
    "ceildivision": "ceildiv",
    "floordiv": "//",
    "roundup": "roundup",
    "alignup": "roundup",
    "ceilalign": "roundup",
}
"""Calls on two numbers, by their folded name."""
TRANSPARENT = frozenset(
    (
        "int",
        "static_cast",
        "const_cast",
        "constexpr",
        "ReinterpretCast",
        "likely",
        "unlikely",
    )
)
"""Calls that give back what they are given."""
MATMUL_FIELDS = frozenset(
    ("baseM", "baseN", "baseK", "stepM", "stepN", "stepKa", "stepKb", "depthA1", "depthB1", "enUnitFlag")
)
"""Of the Matmul API's tiling and configuration."""
LIBRARIES = frozenset(("AscendC", "std", "MicroAPI", "Reg", "Simt"))
CORE_COUNT = re.compile(r"(?i).*(core_?num|num_?(vector|ai|cube)_?core|get_?block_?num|num_?programs).*")
CORE_INDEX = frozenset(("GetBlockIdx", "get_block_idx", "block_idx", "program_id", "Kernel"))


@cache
def _role_by_name(written_in: WrittenIn, name: str) -> Role:
    return next((role for role, pattern in _ROLES[written_in] if re.fullmatch(pattern, name)), "other")


def role_of(written_in: WrittenIn, name: str, arguments: Sequence[Value]) -> Role:
    role = _role_by_name(written_in, name)
    if role == "queue" and len(arguments) == 2:
        return "buffer"
    if role != "move" or len(arguments) < 2:
        return role
    target, source = arguments[:2]
    if written_in == "tilelang":
        target, source = source, target
    if source.space == "global":
        return "load"
    return "store" if target.space == "global" else "move"
