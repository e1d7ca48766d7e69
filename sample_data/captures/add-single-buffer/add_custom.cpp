// z = x + alpha * y in bfloat16, computed in float. The result takes the place of x's tile.
// A synthetic sample: it mirrors the instructions of the pipe model and has never been compiled.
#include "kernel_operator.h"
using namespace AscendC;

constexpr int32_t BUFFER_NUM = 1;
constexpr int32_t TILE = 12288;

class KernelAdd {
public:
    __aicore__ inline void Init(GM_ADDR x, GM_ADDR y, GM_ADDR z, uint32_t tiles, float scale)
    {
        tileCount = tiles;
        alpha = scale;
        uint64_t first = GetBlockIdx() * tiles * TILE;
        xGm.SetGlobalBuffer((__gm__ bfloat16_t *)x + first);
        yGm.SetGlobalBuffer((__gm__ bfloat16_t *)y + first);
        zGm.SetGlobalBuffer((__gm__ bfloat16_t *)z + first);
        pipe.InitBuffer(tileBuf, BUFFER_NUM * 2 * TILE * sizeof(bfloat16_t));
        pipe.InitBuffer(floatBuf, 2 * TILE * sizeof(float));
    }

    __aicore__ inline void Process()
    {
        for (int32_t id = 0; id < BUFFER_NUM; id++) {
            SetFlag<HardEvent::MTE3_MTE2>(id);
        }
        for (uint32_t i = 0; i < tileCount; i++) {
            int32_t slot = i % BUFFER_NUM;
            auto x = tileBuf.Get<bfloat16_t>()[slot * 2 * TILE];
            CopyIn(x, x[TILE], i, slot);
            Compute(x, x[TILE], slot);
            CopyOut(x, i, slot);
        }
        for (int32_t id = 0; id < BUFFER_NUM; id++) {
            WaitFlag<HardEvent::MTE3_MTE2>(id);
        }
    }

private:
    using Tile = LocalTensor<bfloat16_t>;

    __aicore__ inline void CopyIn(const Tile &x, const Tile &y, uint32_t i, int32_t slot)
    {
        WaitFlag<HardEvent::MTE3_MTE2>(slot);
        DataCopy(x, xGm[i * TILE], TILE);
        DataCopy(y, yGm[i * TILE], TILE);
        SetFlag<HardEvent::MTE2_V>(slot);
    }

    __aicore__ inline void Compute(const Tile &x, const Tile &y, int32_t slot)
    {
        auto a = floatBuf.Get<float>();
        auto b = a[TILE];
        WaitFlag<HardEvent::MTE2_V>(slot);
        Cast(a, x, RoundMode::CAST_NONE, TILE);
        Cast(b, y, RoundMode::CAST_NONE, TILE);
        Muls(b, b, alpha, TILE);
        Add(a, a, b, TILE);
        Cast(x, a, RoundMode::CAST_RINT, TILE);
        SetFlag<HardEvent::V_MTE3>(slot);
    }

    __aicore__ inline void CopyOut(const Tile &z, uint32_t i, int32_t slot)
    {
        WaitFlag<HardEvent::V_MTE3>(slot);
        DataCopy(zGm[i * TILE], z, TILE);
        SetFlag<HardEvent::MTE3_MTE2>(slot);
    }

    TPipe pipe;
    TBuf<TPosition::VECCALC> tileBuf, floatBuf;
    GlobalTensor<bfloat16_t> xGm, yGm, zGm;
    uint32_t tileCount;
    float alpha;
};

extern "C" __global__ __aicore__ void add_custom(GM_ADDR x, GM_ADDR y, GM_ADDR z, uint32_t tiles, float alpha)
{
    KernelAdd op;
    op.Init(x, y, z, tiles, alpha);
    op.Process();
}
