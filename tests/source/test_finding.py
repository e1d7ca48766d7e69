import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from npu_tui.model.errors import UsageError
from npu_tui.model.kernel_names import demangled, parse_name
from npu_tui.source import files
from npu_tui.source.evidence import SoughtKernel
from npu_tui.source.files import SourceFiles
from npu_tui.source.reading import read_kernel
from tests.source.kernels import read, wrapped

HASH = "0123456789abcdef" * 2


def kernel(name: str, body: str = "") -> str:
    return f'extern "C" __global__ __aicore__ void {name}(GM_ADDR x) {{ {body} }}\n'


@pytest.mark.parametrize(
    ("mangled", "shown"),
    [
        ("_Z10add_customPhS_", "add_custom"),
        ("_Z3addILj8EfLin2EEvPh", "add<8, float, -2>"),
        ("_ZN7Catlass13KernelAdapterINS_4Gemm6Kernel11BasicMatmulIvEEEEvT_", "KernelAdapter<BasicMatmul…>"),
        ("_Z99short", "_Z99short"),
        ("plain_0", "plain_0"),
    ],
)
def test_demangling(mangled, shown):
    assert demangled(mangled) == shown


@pytest.mark.parametrize(
    "name",
    [
        "row_sum",
        "RowSum",
        f"RowSum_{HASH}_3_mix_aic",
        "row_sum_0",
        "_Z7row_sumPh",
        "void ops::row_sum<half>(char*)",
        "aclnnRowSum_RowSum_RowSum",
    ],
)
def test_a_kernel_is_found_by_each_of_its_names(name):
    texts = {"a.cpp": kernel("row_max"), "sub/b.cpp": "\n" + kernel("row_sum")}
    assert read(texts, name).entry.file == "sub/b.cpp"


def test_the_tiling_key_is_taken_from_the_name():
    assert parse_name(f"RowSum_{HASH}_3_mix_aic").tiling_key == 3


def test_a_number_may_be_part_of_the_name():
    assert read({"a.cpp": kernel("conv") + kernel("conv_3")}, "conv_3").entry.line == 2


def test_triton_keeps_the_end_of_a_long_name():
    name = "very_" * 12 + "long"
    assert read({"a.py": f"@triton.jit\ndef {name}(p): pass"}, name[-49:]).written_in == "triton"


def test_dead_text_defines_no_kernel():
    text = f"/* {kernel('k')} */\n#if 0\n{kernel('k')}#endif\n{kernel('k')}"
    assert read({"a.cpp": text}).entry.line == 6


def test_a_macro_may_define_the_kernel():
    text = "#define DECLARE(T) \\\n  __global__ void scale_##T(GM_ADDR x) { \\\n Exp(x); }\nDECLARE(half)\n"
    reading = read({"a.cpp": text}, "scale_half")
    assert reading.levers["fewer-vector-ops"].places[0].line == 4


def test_copies_count_once_and_the_build_file_picks_among_the_rest():
    texts = {"a.cpp": kernel("k"), "copy/a.cpp": kernel("k")}
    assert read(texts).entry.file == "a.cpp"
    texts["b.cpp"] = kernel("k", "Exp();")
    assert read(texts).status == "ambiguous"
    texts["CMakeLists.txt"] = "# a.cpp\nadd_executable(demo b.cpp)"
    assert read(texts).entry.file == "b.cpp"


def test_a_named_file_with_one_kernel_is_taken_unless_the_library_ran():
    texts = {"a.cpp": kernel("mine")}
    assert read(texts, "other", root="a.cpp").status == "read"
    assert read(texts, None).status == "read"
    assert read(texts, "other").status == "no-match"
    assert read(texts, "Slice", root="a.cpp", library=True).levers == {}


def test_the_working_folder_counts_only_with_one_sure_match(tmp_path, monkeypatch):
    def status(name):
        return read_kernel(SourceFiles.on_disk(tmp_path, chosen=False), SoughtKernel(name=name)).status

    (tmp_path / "a.cpp").write_text(kernel("k"))
    (tmp_path / "t.py").write_text("@T.prim_func\ndef main(): pass")
    assert [status("k"), status(None), status("main_kernel")] == ["read", "no-match", "no-match"]
    (tmp_path / "b.cpp").write_text(kernel("k"))
    assert status("k") == "ambiguous"
    monkeypatch.setattr(files, "IN_THE_WORKING_FOLDER", files.SearchLimits(1, 100, 1 << 20))
    assert status("k") == "no-match"


def test_a_missing_place_is_an_error(tmp_path):
    with pytest.raises(UsageError, match="no source"):
        SourceFiles.on_disk(tmp_path / "gone")


def test_line_ends_a_byte_order_mark_and_other_encodings_change_nothing(tmp_path):
    text = wrapped("ascendc", "for (int i = 0; i < n; i++) PipeBarrier<PIPE_ALL>();")["k.cpp"]
    (tmp_path / "k.cpp").write_bytes(b"\xef\xbb\xbf" + f"// 循环\n{text}".replace("\n", "\r\n").encode("gbk"))
    place = read_kernel(SourceFiles.on_disk(tmp_path), SoughtKernel(name="k")).levers["fewer-syncs"].cue.place
    assert (place.line, place.text) == (5, "PipeBarrier<PIPE_ALL>()")


@settings(max_examples=60, derandomize=True, deadline=None)
@given(
    st.sampled_from(["ascendc", "triton", "tilelang"]),
    st.integers(0, 400),
    st.integers(0, 30),
    st.text('(){}<>#"\\\n;,*0', max_size=4),
)
def test_damaged_source_is_never_an_error(language, at, length, noise):
    ((path, text),) = wrapped(language, "f(a[n], n / 0)").items()
    assert read({path: text[:at] + noise + text[at + length :]}).status in ("read", "no-match")


def test_python_source_needs_no_tree_sitter():
    code = "from tests.source.kernels import *; read(wrapped('triton', 'pass'))"
    code += "; import sys; print('tree_sitter' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "False"
