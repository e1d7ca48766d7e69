"""Wraps the body of a kernel in what each language needs around it."""

import textwrap

from npu_tui.source.evidence import SoughtKernel, SourceReading
from npu_tui.source.files import SourceFiles
from npu_tui.source.reading import read_kernel

_ASCENDC = """\
__simt_vf__ inline void threads(uint32_t *x, int n) { x[threadIdx.x] = x[threadIdx.x] / n; }
extern "C" __global__ __aicore__ void k(GM_ADDR p, int n) {
    GlobalTensor<half> gm; LocalTensor<half> a, b; TPipe pipe; TQue<VECIN, 1> que;
%s
}
void launch(uint8_t *p, int n) {
%s
}
"""
_TRITON = """\
@triton.jit
def k(p, n, BLOCK: tl.constexpr):
    i = tl.arange(0, BLOCK)
%s
%s
"""
_TILELANG = """\
block = 64
%s
@T.prim_func
def k(A: T.Tensor((n, n), "float16")):
    with T.Kernel(blocks, is_npu=True) as (cid, vid):
        a = T.alloc_ub((block, block), "float16")
%s
"""


def wrapped(written_in: str, example: str) -> dict[str, str]:
    body, _, host = (textwrap.dedent(part).strip() for part in example.partition("---"))
    if written_in == "ascendc":
        return {"k.cpp": _ASCENDC % (body, host)}
    if written_in == "triton":
        return {"k.py": _TRITON % (textwrap.indent(body, " " * 4), host or "k[(n,)](p, n, BLOCK=128)")}
    return {"k.py": _TILELANG % (host, textwrap.indent(body, " " * 8))}


def read(texts: dict[str, str], name: str | None = "k", root: str = "", **known) -> SourceReading:
    return read_kernel(SourceFiles.stored(texts, root), SoughtKernel(name=name, **known))
