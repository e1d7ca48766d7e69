"""Which variant is read, and what is in place when that is in doubt."""

from threading import Event

import pytest

from npu_tui.model.errors import Cancelled
from npu_tui.model.progress import Monitor
from npu_tui.source.evidence import SoughtKernel
from npu_tui.source.files import SourceFiles
from npu_tui.source.reading import read_kernel
from tests.source.kernels import read, wrapped

BY_MODE = wrapped(
    "ascendc",
    """
#ifndef MODE
#define MODE 2
#endif
pipe.InitBuffer(que, MODE == 2 ? 2 : 1, 512);
for (int i = 0; i < n; i++) DataCopy(que.AllocTensor<half>(), gm[i], 256);
--- k<<<MODE == 2 ? 40 : 8, nullptr, stream>>>(p, n);
""",
)
TWO_MAINS = """\
def narrow(n):
    @T.prim_func
    def main(A: T.Tensor((n, n), "float16")):
        with T.Kernel(8, is_npu=True) as (cid, vid):
            T.copy(A[cid, 0], T.alloc_ub((1, 64), "float16"))
def product(n):
    @T.prim_func
    def main(A: T.Tensor((n, n), "float16")):
        with T.Kernel(n, is_npu=True) as (cid, vid):
            T.gemm_v0(a, a, a)
"""


def has_two_buffers(reading) -> bool:
    return reading.levers["double-buffer"].in_place is not None


@pytest.mark.parametrize(
    ("measured", "is_trusted"),
    [
        ({}, True),
        ({"blocks": 40, "pipes_overlap": True}, True),
        ({"blocks": 8}, False),
        ({"pipes_overlap": False}, False),
    ],
)
def test_a_default_holds_until_the_capture_contradicts_it(measured, is_trusted):
    reading = read(BY_MODE, **measured)
    assert has_two_buffers(reading) == is_trusted
    assert (reading.message is None) == is_trusted


def test_the_macros_of_a_recipe_are_not_doubted():
    assert has_two_buffers(read(BY_MODE, macros={"MODE": "2"}, pipes_overlap=False))


@pytest.mark.parametrize(
    ("mode", "near_floor", "is_trusted"), [(1, False, False), (1, True, True), (2, False, True)]
)
def test_a_build_file_beside_a_lone_file_can_put_its_default_in_doubt(mode, near_floor, is_trusted):
    texts = {"op/k.cpp": BY_MODE["k.cpp"], "op/CMakeLists.txt": f"add_compile_definitions(MODE={mode})"}
    reading = read(texts, root="op/k.cpp", near_floor=near_floor)
    assert has_two_buffers(reading) == is_trusted
    kept = {path: texts[path] for path in reading.files}
    assert read(kept, root="op/k.cpp", near_floor=near_floor) == reading


@pytest.mark.parametrize(
    ("measured", "line"), [({"blocks": 24}, 8), ({"uses_cube": True}, 8), ({"uses_cube": False}, 3)]
)
def test_the_capture_chooses_among_tilelang_kernels_of_one_name(measured, line):
    reading = read({"a.py": TWO_MAINS}, "main_kernel", **measured)
    assert (reading.entry.line, reading.message) == (line, None)
    assert read({"a.py": TWO_MAINS}, "main_kernel", blocks=8).message


def test_reading_can_be_cancelled():
    cancel = Event()
    cancel.set()
    with pytest.raises(Cancelled):
        read_kernel(SourceFiles.stored(BY_MODE), SoughtKernel(name="k"), Monitor(cancel=cancel))
