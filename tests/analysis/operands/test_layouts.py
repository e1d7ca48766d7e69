import pytest

from npu_tui.analysis.operands.layouts import Copy, Operands, decode_copy, decode_repeats, shows_950


def packed(*fields):
    """Each is a first bit and a value."""
    return hex(sum(value << first for first, value in fields))


BLOCKS = packed((4, 3), (16, 2), (32, 5), (48, 7))
ROWS = packed((4, 2), (16, 10), (32, 24))
RESULTS = packed((4, 20), (16, 3), (32, 100))
UNALIGNED = f"XM:X1={packed((4, 4), (16, 70_001))},XT:X2={packed((0, 9), (32, 11))}"


@pytest.mark.parametrize(
    ("opcode", "detail", "copy"),
    [
        ("MOV_OUT_TO_UB", f"Src:OUT,Dst:UB,XM:X1={BLOCKS},id:1", Copy(192, 3, 224)),
        ("MOV_UB_TO_OUT", f"Src:UB, Dst:OUT, XM:X1={BLOCKS},  id: 1", Copy(192, 3, 288)),
        ("mov_out_to_ub", f"xd:2, xm:0, xmValue:{BLOCKS}, padValue:0", Copy(192, 3, 224)),
        ("MOV_OUT_TO_L1", f"XM:X1={packed((4, 1), (16, 8))}", Copy(256, 1, None)),
        ("MOV_SRC_TO_DST_ALIGN", f"Src:OUT,Dst:UB,{UNALIGNED}", Copy(280_004, 4, 70_010)),
        ("MOV_SRC_TO_DST_ALIGN", f"Src:UB,Dst:OUT,{UNALIGNED}", Copy(280_004, 4, 70_012)),
        ("MOV_OUT_TO_L1_MULTI_ND2NZ", f"XM:X1={ROWS},XT:X2=0x40,Dtype:B32", Copy(1920, 20, 256)),
        ("LOAD_2D", f"Src:L1,Dst:L0A,XM:X1={packed((16, 3), (24, 2))},Dtype:B8", Copy(1536, 3, None)),
        ("FIX_L0C_TO_DST", f"XM:X1={RESULTS},XT:X2=0", Copy(32 * 3 * 4)),
        ("FIX_L0C_TO_DST", f"XM:X1={RESULTS},XT:X2={packed((34, 21))}", Copy(32 * 3 // 2)),
        ("FIX_L0C_TO_DST", f"XM:X1={RESULTS},XT:X2={packed((34, 1), (43, 1))}", Copy(600, 15, 200)),
        ("MOV_OUT_TO_UB", "XM:0x0x8000", None),
        ("MOV_OUT_TO_UB", "XM:X1=0", None),
        ("MOV_OUT_TO_L1_MULTI_ND2NZ", f"XM:X1={ROWS},XT:X2=0x40", None),
        ("MOV_SRC_TO_DST_ALIGN_V2", UNALIGNED, None),
    ],
)
def test_a_copy_is_decoded_or_unknown(opcode, detail, copy):
    assert decode_copy(Operands(opcode, detail), matrices=5) == copy


def test_row_major_results_need_the_count_of_matrices():
    operands = Operands("FIX_L0C_TO_DST", f"XM:X1={RESULTS},XT:X2={packed((43, 1))}")
    assert decode_copy(operands, matrices=None) is None


@pytest.mark.parametrize(
    ("opcode", "detail", "counts_elements", "repeats"),
    [
        ("VADD", f"XT:X1={packed((56, 200))}", True, 200),
        ("VADD", f"XT:X1={packed((56, 1))}", False, 1),
        ("VADD", f"XT:X1={packed((56, 1))}", True, None),
        ("vadd", "xt:3, repeat:12", False, 12),
        ("VREDUCEV2", f"XT:X1={packed((56, 2))}", False, None),
        ("MMAD", f"XT:X1={packed((56, 2))}", False, None),
    ],
)
def test_repeats(opcode, detail, counts_elements, repeats):
    assert decode_repeats(Operands(opcode, detail), counts_elements) == repeats


def test_opcodes_tell_a_950():
    assert shows_950(["MMAD", "LOAD_2Dv2"])
    assert not shows_950(["VREDUCEV2", "LOAD_3DV2", "MOV_SRC_TO_DST_ALIGN"])
