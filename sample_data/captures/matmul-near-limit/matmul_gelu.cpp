// c = gelu(a * b + bias) in float16. The cube multiplies, and its two vector cores finish half a tile each.
// A synthetic sample: it outlines the instructions of the pipe model and has never been compiled.
#include "kernel_operator.h"
using namespace AscendC;

constexpr uint32_t TILE_M = 128, TILE_N = 256, TILE_K = 64;
constexpr uint32_t DEPTH = 2048;
constexpr uint32_t BUFFER_NUM = 2;
constexpr uint32_t RESULT = TILE_M * TILE_N;

class CubeSide {
public:
    __aicore__ inline void Run(GM_ADDR a, GM_ADDR b, GM_ADDR sums, uint32_t tiles)
    {
        aGm.SetGlobalBuffer((__gm__ half *)a + GetBlockIdx() * TILE_M * DEPTH);
        bGm.SetGlobalBuffer((__gm__ half *)b);
        sumsGm.SetGlobalBuffer((__gm__ float *)sums + GetBlockIdx() * tiles * RESULT);
        pipe.InitBuffer(a1, BUFFER_NUM, TILE_M * TILE_K * sizeof(half));
        pipe.InitBuffer(b1, BUFFER_NUM, TILE_K * TILE_N * sizeof(half));
        pipe.InitBuffer(a2, BUFFER_NUM, TILE_M * TILE_K * sizeof(half));
        pipe.InitBuffer(b2, BUFFER_NUM, TILE_K * TILE_N * sizeof(half));
        pipe.InitBuffer(results, BUFFER_NUM, RESULT * sizeof(float));
        for (uint32_t tile = 0; tile < tiles; tile++) {
            LocalTensor<float> sum = results.AllocTensor<float>();
            for (uint32_t step = 0; step < DEPTH / TILE_K; step++) {
                Multiply(sum, tile, step);
            }
            results.EnQue(sum);
            Fixpipe(sumsGm[tile * RESULT], results.DeQue<float>(), FixpipeParamsV220(TILE_N, TILE_M));
            results.FreeTensor(sum);
            CrossCoreSetFlag<2, PIPE_FIX>(0);
        }
    }

private:
    __aicore__ inline void Multiply(const LocalTensor<float> &sum, uint32_t tile, uint32_t step)
    {
        LocalTensor<half> left = a1.AllocTensor<half>(), right = b1.AllocTensor<half>();
        DataCopy(left, aGm[step * TILE_M * TILE_K], TILE_M * TILE_K);
        DataCopy(right, bGm[(tile * DEPTH + step * TILE_K) * TILE_N], TILE_K * TILE_N);
        a1.EnQue(left);
        b1.EnQue(right);
        LocalTensor<half> x = a2.AllocTensor<half>(), y = b2.AllocTensor<half>();
        LoadData(x, a1.DeQue<half>(), LoadData2DParams());
        LoadData(y, b1.DeQue<half>(), LoadData2DParams());
        a1.FreeTensor(left);
        b1.FreeTensor(right);
        a2.EnQue(x);
        b2.EnQue(y);
        Mmad(sum, a2.DeQue<half>(), b2.DeQue<half>(), MmadParams(TILE_M, TILE_N, TILE_K, step == 0));
        a2.FreeTensor(x);
        b2.FreeTensor(y);
    }

    TPipe pipe;
    TQue<TPosition::A1, 1> a1;
    TQue<TPosition::B1, 1> b1;
    TQue<TPosition::A2, 1> a2;
    TQue<TPosition::B2, 1> b2;
    TQue<TPosition::CO1, 1> results;
    GlobalTensor<half> aGm, bGm;
    GlobalTensor<float> sumsGm;
};

// The vector cores' side is left out of this sample.
__aicore__ void BiasAndGelu(GM_ADDR sums, GM_ADDR bias, GM_ADDR c, uint32_t tiles);

extern "C" __global__ __aicore__ void matmul_gelu(GM_ADDR a, GM_ADDR b, GM_ADDR bias, GM_ADDR c, GM_ADDR sums, uint32_t tiles)
{
    if ASCEND_IS_AIC {
        CubeSide cube;
        cube.Run(a, b, sums, tiles);
    } else {
        BiasAndGelu(sums, bias, c, tiles);
    }
}
