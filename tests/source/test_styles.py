"""Ways in which people write and save kernels."""

import pytest

from npu_tui.model.chips import FAMILIES
from npu_tui.source.evidence import SoughtKernel
from npu_tui.source.files import SourceFiles
from npu_tui.source.reading import read_kernel
from tests.source.kernels import read, wrapped

LOOP = "for (int i = 0; i < n; i++)"
MATMUL = "Matmul<MatmulType<GM, ND, half>, MatmulType<GM, ND, half>, C> mm; mm.IterateAll(gm);"
SHAPE = "using A = GemmType<half, RowMajor>; using L1TileShape = GemmShape<%s>;"
SHAPE += "using DispatchPolicy = MmadAtlasA2Pingpong<true>;"


def levers(language: str, body: str):
    return read(wrapped(language, body), chip=FAMILIES["a2"]).levers


def in_place(body: str) -> set[str]:
    return {lever for lever, found in levers("ascendc", body).items() if found.in_place}


@pytest.mark.parametrize(
    ("copy", "is_large"),
    [
        ("DataCopyPad(a, gm[i], {1, 16384, 0, 0}, pad);", True),
        ("DataCopyPad(a, gm[i], {1, 16352, 0, 0}, pad);", False),
        ("DataCopyPad(a, gm[i], {512, 64, 0, 0}, pad);", False),
        ("DataCopyParams c; c.blockCount = 32; c.blockLen = 16; DataCopy(a, gm[i], c);", True),
        ("int c = 8192; if (i == n - 1) c = n % 8192; DataCopy(a, gm[i], c);", True),
        ("int c = 8192; if (n) c = n; DataCopy(a, gm[i], c);", False),
    ],
)
def test_a_copy_is_large_by_its_bursts_and_a_tail_does_not_count(copy, is_large):
    assert ("larger-copies" in in_place(f"DataCopy(b, gm, 16); {LOOP} {{ {copy} }}")) == is_large


def test_the_smaller_of_two_sizes_does_not_alternate():
    body = f"int c = 8; {LOOP} {{ c = c < n ? c : n; WaitFlag<V_MTE2>(c); DataCopy(a[c], gm[i], 8); }}"
    assert "double-buffer" not in in_place(body)


def test_a_tail_after_the_loop_and_a_first_tile_that_is_computed_are_no_preload():
    load = "auto load = [&](int i) { DataCopy(a, gm[i], 8); };"
    assert "preload" not in in_place(f"{load} {LOOP} load(i); load(n);")
    assert "preload" not in in_place(f"{load} load(0); Exp(b, a, n); {LOOP} load(i);")
    assert "preload" not in in_place(f"{load} if (n) load(0); else {LOOP} load(i);")


@pytest.mark.parametrize(
    ("body", "full"),
    [
        (SHAPE % "128, 256, 256", {"larger-tiles", "l0-reuse"}),
        (SHAPE % "128, 256, 64", {"l0-reuse"}),
        (SHAPE % "128, 128, 512", set()),
        (f"{MATMUL} t.SetFixSplit(128, 256, 64);", {"l0-reuse"}),
        (
            f"{MATMUL} t.SetFixSplit(128, 256, 64); t.depthA1 = 16; t.depthB1 = 8;",
            {"larger-tiles", "l0-reuse"},
        ),
        (f"{MATMUL} t.SetFixSplit(-1, -1, -1);", set()),
    ],
)
def test_a_matmul_tile_is_full_only_where_both_l0c_and_l1_are(body, full):
    assert in_place(body) & {"larger-tiles", "l0-reuse"} == full


def test_a_launch_through_a_pointer_with_a_default_from_a_prototype():
    text = """\
template <int BLOCKS = 4> void start(void *p);
__global__ __aicore__ void k(GM_ADDR p) { Exp(a, a, 8); }
template <int BLOCKS> void start(void *p) { auto chosen = k; chosen<<<BLOCKS, 0, s>>>(p); }
int main() { start<>(p); }
"""
    assert read({"k.cpp": text}).levers["more-blocks"].cue.place.line == 1


def test_a_head_that_macros_choose_and_a_name_without_its_suffix():
    text = "#if 1\n__global__ __mix__(1, 1)\n#else\n__global__ __mix__(1, 2)\n#endif\nvoid gate_custom() {}\n"
    reading = read({"a.cpp": text, "b.cpp": "__global__ void gate_up() {}"}, "Gate")
    assert reading.entry.line == 6
    assert reading.levers["split-vector-cores"].cue.place.line == 2
    measured = read({"a.cpp": text}, "Gate", uses_both_vector_cores=True)
    assert "split-vector-cores" not in measured.levers


def test_threads_that_fill_an_array_have_staged_their_data():
    found = levers("ascendc", "__ubuf__ float tile[32][32];\ntile[threadIdx.x][0] = p[threadIdx.x];")
    assert found["stage-in-ub"].in_place
    assert found["bank-conflicts"].places[0].text == "tile[32][32]"


def test_a_triton_block_is_placed_at_its_limit():
    found = levers("triton", "tl.load(p + i) --- block = min(128, x.shape[1])\nk[(n,)](p, n, BLOCK=block)")
    assert found["larger-tiles"].places[0].text == "block = min(128, x.shape[1])"


def test_a_count_of_blocks_is_placed_at_its_default_and_not_where_it_is_adjusted():
    host = (
        "int blockDim = 20; if (n) blockDim = atoi(p);\nwhile (n) blockDim--;\nk<<<blockDim, 0, s>>>(p, n);"
    )
    assert levers("ascendc", f"--- {host}")["more-blocks"].places[0].text == "blockDim = 20"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "gbk"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(("language", "comment"), [("ascendc", "//"), ("triton", "#")])
def test_lines_stay_right_however_the_file_was_saved(tmp_path, encoding, line_end, language, comment):
    bodies = {"ascendc": f"\t{LOOP} DataCopy(a, gm[i], 8);", "triton": "tl.load(p + i)"}
    ((name, text),) = wrapped(language, bodies[language]).items()
    # In GBK, the second byte of the last character is a backslash.
    text = text.replace("\n", f"\t{comment} 分块\u661e\n")
    readings = []
    for data in (text.encode(), text.replace("\n", line_end).encode(encoding)):
        (tmp_path / name).write_bytes(data)
        readings.append(read_kernel(SourceFiles.on_disk(tmp_path), SoughtKernel(name="k")))
    assert readings[0].levers["larger-copies"].cue
    assert readings[1] == readings[0]


def test_a_python_file_that_does_not_parse_says_so():
    assert "syntax error" in read({"k.py": "@triton.jit\ndef k(:"}, root="k.py").message
