"""Small synthetic kernels with a capture of each, for the tests of advice that reads the source."""

HEADER = (
    "Op Name,OP Type,Task Type,Task Start Time(us),Task Duration(us),Block Dim,Stream ID,"
    "aiv_time(us),aiv_total_cycles,aiv_vec_ratio,aiv_scalar_ratio,aiv_mte2_ratio,aiv_mte3_ratio\n"
)
ASCEND_C = """\
#include "kernel_operator.h"
using namespace AscendC;
constexpr int BUFFER_NUM = {buffers};
constexpr int TILE = {tile};
extern "C" __global__ __aicore__ void {name}(GM_ADDR x, int tiles)
{{
    TPipe pipe;
    TQue<TPosition::VECIN, 1> queue;
    GlobalTensor<half> xGm;
    xGm.SetGlobalBuffer((__gm__ half *)x);
    pipe.InitBuffer(queue, BUFFER_NUM, TILE * sizeof(half));
    for (int i = 0; i < tiles; i++) {{
        LocalTensor<half> tile = queue.AllocTensor<half>();
        DataCopy(tile, xGm[i * TILE], TILE);
        queue.EnQue(tile);
        tile = queue.DeQue<half>();
        Exp(tile, tile, TILE);
        queue.FreeTensor(tile);
    }}
}}
"""
TRITON = """\
import triton
import triton.language as tl


@triton.jit
def {name}(x, BLOCK: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(x + at, tl.exp(tl.load(x + at)))


def run(x):
    {name}[(40,)](x, BLOCK=128)
"""


def write_capture(path, name="scale", operator="scale", busy="0.42,0.05,0.45,0.05"):
    """By default its pipes take turns."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"{HEADER}{name},{operator},AI_VECTOR_CORE,1000,200,40,1,198,14256000,{busy}\n")
    return path


def write_kernel(path, name="scale", buffers=1, tile=8192):
    template = TRITON if path.suffix == ".py" else ASCEND_C
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(template.format(name=name, buffers=buffers, tile=tile))
    return path
