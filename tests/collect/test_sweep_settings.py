import pytest

from npu_tui.collect.sweep.markers import find_markers, with_values
from npu_tui.collect.sweep.settings import parse_axes, settings_of
from npu_tui.model.errors import UsageError
from npu_tui.model.sweep import setting_name


def names(*varied, where=()):
    return [setting_name(each) for each in settings_of(parse_axes(varied), where)]


@pytest.mark.parametrize(
    ("written", "values"),
    [
        ("1, 2,2,x", "1 2 x"),
        ("1..3", "1 2 3"),
        ("32..100:32", "32 64 96"),
        ("32..256:x2,300", "32 64 128 256 300"),
        ("Gemm::Shape<1,2>,f(3,4),a:b", "Gemm::Shape<1,2> f(3,4) a:b"),
        ("1<<4,p->q", "1<<4 p->q"),
    ],
)
def test_lists_and_ranges(written, values):
    assert names(f"A={written}") == [f"A={value}" for value in values.split()]


def test_values_that_move_together_cross_with_the_others():
    assert names("M,N=1:2,A::B<3:4>:5", "K=7,8") == [
        "M=1 N=2 K=7",
        "M=1 N=2 K=8",
        "M=A::B<3:4> N=5 K=7",
        "M=A::B<3:4> N=5 K=8",
    ]


def test_every_condition_must_hold():
    where = ["M * N <= 6 and max(M, N) > 1", "T == 'a' or M % 2 == 0"]
    assert names("M=1,2", "N=1,4", "T=a,b", where=where) == ["M=1 N=4 T=a", "M=2 N=1 T=a", "M=2 N=1 T=b"]


@pytest.mark.parametrize(
    ("varied", "where", "reason"),
    [
        ([], [], "needs values"),
        (["A"], [], "takes NAME=V1,V2"),
        (["A=1,,2"], [], "empty"),
        (["A=1\n2"], [], "control character"),
        (["A=1", "a=2"], [], "twice"),
        (["A,B=1:2,3"], [], "one value for each name"),
        (["A=S<1,2"], [], "not closed"),
        (["A=8..1"], [], "must grow"),
        (["A=0..8:x2"], [], "must grow"),
        (["A=1..999999999999"], [], "over 200,000 values"),
        (["A=1..1000", "B=1..1000"], [], "1,000,000 combinations"),
        (["A=1..5001"], [], "limit is 5,000"),
        (["A=1"], ["A > 1"], "no setting meets"),
        (["A=1"], ["B > 1"], "no --vary gives B"),
        (["A=1"], ["A = 1"], "is no condition"),
        (["A=1"], ["A +"], "is no condition"),
        (["A=1"], ["A + 1"], "must compare"),
        (["A=0"], ["1 / A > 1"], "fails for A=0"),
        (["A=1"], ["open('x') == 1"], "fails for A=1"),
    ],
)
def test_a_mistake_is_named(varied, where, reason):
    with pytest.raises(UsageError, match=reason):
        names(*varied, where=where)


SOURCE = (
    b"// \xb7\xd6\xbf\xe9\r\n"
    b"// constexpr int TILE = 1; // tunable\r\n"
    b"  constexpr int TILE = 128;  //tunable \r\n"
    b"\tusing L1 = GemmShape<128, 256, 256>; // tunable\r\n"
    b"    GemmShape<1, 2, 3>, //  tunable : SHAPE\r\n"
    b"int TILE = 5; // tunable\r\n"
    b"int other = 5; // not tunable\r\n"
    b"    BLOCK=1024,  # tunable"
)


def test_markers_give_their_names_and_values():
    assert {name: marker.value for name, marker in find_markers(SOURCE).items()} == {
        "TILE": "128",
        "L1": "GemmShape<128, 256, 256>",
        "SHAPE": "GemmShape<1, 2, 3>,",
        "BLOCK": "1024",
    }


@pytest.mark.parametrize(
    "line",
    [
        "#define TILE § // tunable",
        "#  define\tTILE § /* rows */ // tunable",
        "TILE: tl.constexpr = §  # tunable",
        "def add(x, n: int, TILE: tl.constexpr = §):  # tunable",
        "    add[grid](x, TILE=§, num_warps=4)  # tunable",
        "int TILE = §, OTHER = 7; // tunable",
        "int OTHER = max(1, 2), TILE = §; // tunable",
        "int FIRST, TILE = §; // tunable",
        "template <int TILE = §> // tunable",
        "template <typename T = Pair<a, b>, int TILE = §, bool B = true> void f() { // tunable",
        "template <typename T, int TILE = §> struct Add; // tunable",
        "static constexpr std::size_t TILE = §; /* rows */ // tunable",
        "TILE := § # tunable",
        "TILE = §  # rows  # tunable",
        "int TILE = §; // was TILE = 8 // tunable",
        "\ufeff#define TILE § // rows // tunable",
        "TILE = tl.constexpr(§)  # tunable",
    ],
)
@pytest.mark.parametrize("value", ["1", "(4 > 2 ? 8 : 1)", "1 << 4", "Shape<1, Shape<2, 3>>", "f(1, ',')"])
def test_a_value_is_replaced_and_the_rest_of_its_line_stays(line, value):
    source = line.replace("§", value).encode()
    assert find_markers(source)["TILE"].value == value
    assert with_values(source, {"TILE": "64"}).decode() == line.replace("§", "64")


def test_a_value_in_braces_is_replaced():
    edited = with_values(b"constexpr uint32_t TILE{128}; // tunable", {"TILE": "64"})
    assert edited == b"constexpr uint32_t TILE{64}; // tunable"


@pytest.mark.parametrize("code", ["int TILE = max(1,", "int TILE = 4 *", "int TILE = ROWS = 4;"])
def test_a_value_that_cannot_be_replaced_alone_is_no_marker(code):
    assert "TILE" not in find_markers(f"{code} // tunable".encode())


def test_several_values_of_one_line_change_together():
    assert (
        with_values(b"int M = 1, N = 2; // tunable", {"M": "100", "N": "8"})
        == b"int M = 100, N = 8; // tunable"
    )
    assert find_markers(b"M, N = 1, 2  # tunable") == {}


def test_only_the_marked_values_change():
    edited = with_values(SOURCE, {"TILE": r"\1", "SHAPE": "X", "BLOCK": "8"})
    expected = SOURCE.replace(b"= 128;", rb"= \1;").replace(b"GemmShape<1, 2, 3>,", b"X")
    assert edited == expected.replace(b"1024", b"8")
