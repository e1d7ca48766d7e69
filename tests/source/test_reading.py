"""Whole kernels: values followed to their lines, variants, and what must not count as in place."""

import pytest

from tests.source.kernels import read, wrapped

HEADER = """\
constexpr int BUFFERS = %s;
template <typename T> class Scale {
public:
    __aicore__ inline void Init(GM_ADDR x, const Tiling &tiling) {
        length = tiling.tileLength;
        pipe.InitBuffer(in, BUFFERS, length * sizeof(T));
    }
    __aicore__ inline void Process();
private:
    TPipe pipe; TQue<TPosition::VECIN, 2> in; GlobalTensor<T> gm; uint32_t length = 0;
};
template <typename T> __aicore__ inline void Scale<T>::Process() {
    for (int i = 0; i < 64; ++i) {
        LocalTensor<T> x = in.AllocTensor<T>();
        DataCopy(x, gm[i * length], length);
        Muls(x, x, 2, length);
    }
}
"""
ENTRY = """\
#include "scale.h"
extern "C" __global__ __aicore__ void scale(GM_ADDR x, GM_ADDR given) {
    GET_TILING_DATA(tiling, given);
    Scale<float> op; op.Init(x, tiling); op.Process();
}
"""
HOST = """\
const uint32_t TILE = 128;
static Status Tiling(Context *context) {
    TilingData tiling;
    tiling.set_tileLength(TILE * 2);
    context->SetBlockDim(4);
}
"""
LOOP = "for (int i = 0; i < n; i++)"
QUEUE = f"pipe.InitBuffer(que, %s, 512); {LOOP} DataCopy(que.AllocTensor<half>(), gm[i], 256);"


def operator(buffers: str, **more: str):
    texts = {"op_kernel/scale.cpp": ENTRY, "op_kernel/scale.h": HEADER % buffers, "op_host/scale.cpp": HOST}
    return read(texts | more, "Scale")


def first(reading, lever):
    place = reading.levers[lever].places[0]
    return place.file, place.line, place.text


def test_values_are_followed_through_classes_headers_and_the_tiling():
    reading = operator("1")
    assert first(reading, "double-buffer") == ("op_kernel/scale.h", 1, "BUFFERS = 1")
    assert first(reading, "larger-copies") == ("op_host/scale.cpp", 1, "TILE = 128")
    assert first(reading, "more-blocks") == ("op_host/scale.cpp", 5, "context->SetBlockDim(4)")
    assert "length = 256" in reading.levers["larger-copies"].places[1].numbers
    assert reading.files == ("op_kernel/scale.cpp", "op_kernel/scale.h", "op_host/scale.cpp")


def test_unknown_is_neither_needed_nor_done():
    evidence = operator("FROM_ELSEWHERE").levers["double-buffer"]
    assert (evidence.cue, evidence.in_place) == (None, None)
    assert evidence.places


def test_the_build_file_sets_macros_and_the_recipe_overrides_it():
    build = {"CMakeLists.txt": "set(N 2 CACHE STRING x)\ntarget_compile_definitions(t PRIVATE COUNT=${N})"}
    reading = operator("COUNT", **build)
    assert reading.levers["double-buffer"].in_place
    assert [(place.line, place.text) for place in reading.variant] == [(1, "COUNT=2")]
    assert (
        read(wrapped("ascendc", QUEUE % "COUNT") | build, macros={"COUNT": "1"}).levers["double-buffer"].cue
    )


def test_a_tiling_key_or_a_mangled_name_picks_the_variant():
    keyed = wrapped("ascendc", f"if (TILING_KEY_IS(1)) {{ {QUEUE % 1} }} else {{ {QUEUE % 2} }}")
    assert read(keyed, "k_2").levers["double-buffer"].in_place
    assert read(keyed, "k").levers["double-buffer"].in_place is None
    text = wrapped("ascendc", QUEUE % "N")["k.cpp"].replace('extern "C"', "template <int N>")
    assert read({"k.cpp": text}, "_Z1kILi2EEvPh").levers["double-buffer"].in_place


def test_measured_sizes_beat_the_source():
    large = wrapped("ascendc", f"{LOOP} DataCopy(a, gm[i], 8192);")
    assert read(large, load_bytes=512).levers["larger-copies"].in_place is None
    unknown = wrapped("ascendc", f"{LOOP} DataCopy(a, gm[i], n);")
    assert read(unknown, load_bytes=65536).levers["larger-copies"].in_place


@pytest.mark.parametrize(
    ("lever", "language", "body"),
    [
        ("double-buffer", "ascendc", f"\n#ifdef X\nint c = 2;\n#else\nint c = 1;\n#endif\n{QUEUE % 'c'}"),
        ("double-buffer", "ascendc", f"int c = 2; if (n) c = 1; {QUEUE % 'c'}"),
        ("double-buffer", "ascendc", f"pipe.InitBuffer(que, 2, 512); {LOOP} DataCopy(a, gm[i], 256);"),
        ("double-buffer", "ascendc", f"{LOOP} {{ WaitFlag<V_MTE2>(0); DataCopy(a[i % 2], gm[i], 8); }}"),
        ("double-buffer", "triton", "tl.load(p + i) --- k[(n,)](p, n, 8, multibuffer=True)"),
        ("double-buffer", "triton", "for j in range(n): tl.load(p + j) --- k[(n,)](p, n, 8, num_stages=2)"),
        ("l2-bypass", "ascendc", "if (n) gm.SetL2CacheHint(CACHE_MODE_DISABLE); DataCopy(a, gm, 8);"),
        ("larger-copies", "ascendc", f"int c = 8192; {LOOP} {{ DataCopy(a, gm[i], c); c /= 2; }}"),
        ("no-element-access", "ascendc", "Exp(a, a, n); Elsewhere op; op.Process();"),
        ("block-per-core", "triton", "for j in range(n): tl.load(p + j) --- k[(get_core_num(), n)](p, n, 8)"),
        (
            "block-per-core",
            "triton",
            "for j in range(n): tl.load(p + j) --- k[(n // get_core_num(),)](p, n, 8)",
        ),
    ],
)
def test_what_only_looks_done_is_not_in_place(lever, language, body):
    evidence = read(wrapped(language, body)).levers.get(lever)
    assert evidence is None or evidence.in_place is None


def test_a_size_that_the_platform_fills_in_is_unknown():
    host = "uint64_t size = 0; platform.GetCoreMemSize(UB, size); k<<<40, nullptr, s>>>(p, size / 8);"
    assert (
        read(wrapped("ascendc", f"{LOOP} DataCopy(a, gm[i], n); --- {host}")).levers["larger-copies"].cue
        is None
    )


def test_one_index_read_for_each_tile_is_no_loop_over_elements():
    reading = read(wrapped("ascendc", f"{LOOP} DataCopy(a, gm[b.GetValue(i)], n);"))
    assert reading.levers["no-element-access"].cue is None


def test_autotune_and_a_launch_in_another_file():
    kernel = """\
@triton.autotune(configs=[
    triton.Config({"BLOCK": 256}),
], key=["n"])
@triton.jit
def k(p, n, BLOCK: tl.constexpr):
    tl.load(p + tl.program_id(0) * BLOCK + tl.arange(0, BLOCK))
"""
    caller = """\
from ops import k
def run(x):
    grid = lambda meta: (triton.cdiv(1 << 20, meta["BLOCK"]),)
    k[grid](x, 1 << 20)
"""
    reading = read({"ops.py": kernel, "run.py": caller, "broken.py": "k(("})
    assert first(reading, "larger-tiles") == ("ops.py", 2, '"BLOCK": 256')
    assert reading.levers["block-per-core"].cue.place.line == 3


def test_a_tilelang_factory_gets_its_sizes_from_its_caller():
    text = """\
@tilelang.jit(out_idx=[-1])
def build(rows, block):
    @T.prim_func
    def main(A: T.Tensor((rows, 64), "float16")):
        with T.Kernel(rows // block, is_npu=True) as (cid, vid):
            a = T.alloc_ub((block, 64), "float16")
            T.copy(A[cid * block, 0], a)
    return main
kernel = build(64, 16)
"""
    reading = read({"a.py": text}, "main_kernel")
    assert reading.levers["larger-tiles"].places[0].numbers == ("block = 16",)
    assert first(reading, "more-blocks") == ("a.py", 5, "T.Kernel(rows // block, is_npu=True)")


def test_a_kernel_that_the_defaults_switch_off_was_built_otherwise():
    body = f"\n#ifndef MODE\n#define MODE 0\n#endif\n#if MODE == 1\n{QUEUE % 1}\n#endif\n"
    reading = read(wrapped("ascendc", body))
    assert reading.levers["double-buffer"].cue
    assert reading.variant == ()


def test_a_size_from_a_table_of_configurations_is_placed_there():
    text = 'CONFIG = {"BLOCK": 64}\n@triton.jit\ndef k(p, BLOCK):\n    tl.load(p + tl.arange(0, BLOCK))'
    assert first(read({"k.py": text}), "larger-tiles") == ("k.py", 1, '"BLOCK": 64')


def test_source_that_is_nested_too_deeply_says_so():
    assert read(wrapped("ascendc", "f(" * 5000 + ")" * 5000 + ";")).status == "unreadable"


def test_a_queue_of_scratch_values_needs_no_second_buffer():
    scratch = f"TQue<VECCALC, 1> tmp; pipe.InitBuffer(tmp, 1, 32); {LOOP} tmp.AllocTensor<half>();"
    assert read(wrapped("ascendc", scratch + QUEUE % 2)).levers["double-buffer"].in_place


def test_a_unit_of_alignment_is_no_tile_size():
    body = "const int BLOCK_SIZE = 32;\nconst int tile = n / BLOCK_SIZE * BLOCK_SIZE;\n"
    body += f"{LOOP} DataCopy(a, gm[i], tile);"
    assert first(read(wrapped("ascendc", body)), "larger-tiles")[2].startswith("tile =")
