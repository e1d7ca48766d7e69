"""Chains that a fused operator can replace: real ones, other spellings of them, and look-alikes."""

from pathlib import Path

import msgspec
import pytest

from npu_tui.analysis.chains.find import find_chains
from npu_tui.analysis.chains.patterns import Pattern, built_in_patterns
from npu_tui.service.assess.kernel import load_rules
from npu_tui.service.runs.captures import open_captures
from tests.analysis.made_up_runs import run_of

SIZES = {"X": "4096x1024", "R": "4096x1", "H": "4096x512", "W": "1024", "S": "8x512x512", "Q": "8x512x64"}


def lines(text):
    """`Pows X->X; ...`, with a letter for each shape."""
    tasks = (each.strip().partition(" ") for each in text.split(";"))
    return [f"{op} {spec.translate(str.maketrans(SIZES))}".strip() for op, _, spec in tasks]


def found(text, repeats=1, **options):
    return [(each.pattern, each.count) for each in find_chains(run_of(lines(text) * repeats, **options))]


RMS_NORM = "Pows X->X; ReduceMean X->R; Add R->R; Rsqrt R->R; Mul X,R->X; Mul W,X->X"
CHAINS = [
    ("rms_norm", RMS_NORM),
    (
        "rms_norm",
        "Square X->X; ReduceMeanD X->R; Adds R->R; Sqrt R->R; RealDiv X,R->X; Cast X->X; Mul X,W->X",
    ),
    (
        "rms_norm",
        "Mul X,X->X; MemSet; ReduceSum X->R; Muls R->R; Add R->R; Rsqrt R->R; Mul X,R->X; Mul X,W->X",
    ),
    ("rms_norm", "Pows X->X; ReduceMean X->R; Add R->R; Rsqrt R->R; Mul X,R->X; Add W->W; Mul X,W->X"),
    ("rms_norm", "Pows X->X; ReduceMean X->R; Add R->R; Sqrt R->R; RealDiv R->R; Mul X,R->X; Mul X,W->X"),
    ("rms_norm_backward", "Mul X,W->X; Mul X,X->X; ReduceSum X->R; Pows R->R; Mul X,R->X; Add X,X->X"),
    ("layer_norm", f"ReduceMean X->R; Sub X,R->X; {RMS_NORM}; Add X,W->X"),
    ("add_rms_norm", "Add X,X->X; RmsNorm X,W->X,R"),
    ("add_layer_norm", "Add X,X->X; LayerNormV4 X,W,W->X"),
    ("swiglu", "SplitVD X->H,H; Swish H->H; Mul H,H->H"),
    ("swiglu", "Sigmoid H->H; Mul H,H->H; Mul H,H->H"),
    ("geglu", "GeluV2 H->H; Mul H,H->H"),
    ("rope", "Mul X,W->X; Slice X->H; Neg H->H; ConcatD H,H->X; Mul X,W->X; Add X,X->X"),
    ("rope", "Neg H->H; ConcatV2D H,H->X; Mul X,W->X; Mul X,W->X; Add X,X->X"),
    ("rope", "Mul H->H; Mul H->H; Sub H,H->H; Mul H->H; Mul H->H; Add H,H->H; ConcatD H,H->X"),
    (
        "rope",
        "Mul X->X; Mul Q->Q; Neg H->H; Neg R->R; ConcatD H,H->X; ConcatD R,R->Q; "
        "Mul X->X; Mul Q->Q; Add X,X->X; Add Q,Q->Q",
    ),
    ("attention", "BatchMatMulV2 Q,Q->S; RealDiv S->S; Add S,S->S; SoftmaxV2 S->S; BatchMatMulV2 S,Q->Q"),
    ("masked_softmax", "MaskedFill S,512x512:bool->S; SoftmaxV2 S->S"),
    ("gelu", "Pows X->X; Mul X->X; Add X,X->X; Mul X->X; Tanh X->X; Add X->X; Mul X,X->X"),
    ("adam", "Lerp X->X; Mul X->X; Addcmul X->X; Sqrt X->X; RealDiv X->X; Add X->X; Addcdiv X->X"),
    ("moe_permute", "Sort 4096:int32->4096:int32; GatherV2 512x1024,4096:int32->X"),
    ("moe_unpermute", "GatherV2 X,4096:int32->X; Mul X,R->X; ReduceSum 512x8x1024->512x1024"),
    ("expert_matmuls", "; ".join(f"MatMulV2 {m}x64,64x32->{m}x32" for m in (5, 9, 2, 7)) + "; Relu X->X"),
    ("dynamic_quant", "Abs X->X; ReduceMax X->R; RealDiv R->R; RealDiv X,R->X; Round X->X; Cast X->X:int8"),
]


@pytest.mark.parametrize(("pattern", "text"), CHAINS)
def test_a_chain_is_found_however_it_is_spelled(pattern, text):
    assert found(text, repeats=3) == [(pattern, 3)]


@pytest.mark.parametrize(
    "text",
    [
        "Pows -->-; Add -,-->-",
        RMS_NORM.replace("R->", "W->").replace("->R", "->W"),
        "Add X,W->X; RmsNorm X,W->X",
        "Add X,W->X; FastGelu X->X",
        "Swish R->R; Mul X,R->X",
        "SwishMul H,H->H; Mul H,H->H",
        "Sub X->X; ApplyAdamWV2 X,X->X",
        "BatchMatMul S,Q->Q; BatchMatMul Q,Q->S",
        "Mul X->X; Neg X->X; ConcatD X->X; Mul X->X; Add X,X->X",
        "Sort W:int32->W:int32; GatherV2 X,W:int32->W",
        "MatMul 8x64,64x32->8x32",
        "Abs X->X; ReduceMax X->R; RealDiv X,R->X; Round X->X; Cast X->X:fp32",
        "Sort; GatherV2; Mul; ReduceSum",
    ],
)
def test_a_look_alike_is_no_chain(text):
    assert found(text, repeats=5) == []


def test_a_chain_stays_on_its_stream():
    assert found(RMS_NORM, streams=[1, 1, 1, 2, 2, 2]) == []
    amid = RMS_NORM.replace("Rsqrt", "Relu X->X; Rsqrt")
    assert found(amid) == [] and found(amid, streams=[1, 1, 1, 2, 1, 1, 1]) == [("rms_norm", 1)]


def test_a_chain_is_priced_by_the_fused_operators_floor():
    (chain,) = find_chains(run_of(lines(f"Cast X->X:fp32; {RMS_NORM}; Cast X->X") * 2, us=10))
    assert chain.total_us == 150 and chain.floor_us == pytest.approx(2 * (2 * 4096 * 1024 * 2) / 7.78e6)
    assert chain.saves_us == chain.total_us - chain.floor_us


def test_a_matmul_amid_a_chain_is_not_a_part_of_it():
    (chain,) = find_chains(run_of(lines("Swish H->H; MatMulV2 X,1024x512->H; Mul H,H->H")))
    assert (chain.rows.tolist(), chain.total_us) == ([0, 2], 200)


@pytest.mark.parametrize(
    ("text", "soc", "call"),
    [
        ("Add X,X->X; RmsNorm X,W->X", "910B2", "torch_npu.npu_add_rms_norm"),
        ("Add X,X->X; RmsNorm X,W->X; RmsNormGrad", "910B2", None),
        ("Add X,X->X; RmsNorm X,W->X", "910A", None),
        ("BatchMatMul; SoftmaxV2; BatchMatMul", "a3", "torch_npu.npu_fused_infer_attention_score"),
        ("BatchMatMul; SoftmaxV2; BatchMatMul; SoftmaxGrad", "a2", "torch_npu.npu_fusion_attention"),
        ("Neg 8x64->8x64; ConcatD 8x64->8x128; Mul 8x128->8x128; Mul 8x128->8x128; Add 8x128->8x128", "310p",
         "torch_npu.npu_rotary_mul"),
        ("Neg 8x32->8x32; ConcatD 8x32->8x64; Mul 8x64->8x64; Mul 8x64->8x64; Add 8x64->8x64", "310p", None),
    ],
)  # fmt: skip
def test_only_a_call_that_suits_the_chip_and_the_run_is_advised(text, soc, call):
    (chain,) = find_chains(run_of(lines(text), soc=soc))
    assert chain.replace_with == call and (call in chain.advice if call else chain.advice is None)


def test_on_an_unknown_chip_the_advice_names_the_chips():
    (chain,) = find_chains(run_of(["Swish", "Mul"], soc=None))
    assert chain.advice.endswith("It exists on these chips: A2.")
    assert (chain.floor_us, chain.saves_us) == (None, 100)


def test_a_users_pattern_goes_first():
    steps = [{"op": "Rsqrt"}, {"op": "Mul", "times": [1, 2]}]
    own = msgspec.convert({"id": "mine", "title": "Mine", "spellings": [steps]}, Pattern)
    (chain,) = find_chains(run_of(lines(RMS_NORM)), [own])
    assert (chain.pattern, chain.types) == ("mine", ("Rsqrt", "Mul", "Mul"))


def test_the_manuals_example_is_a_pack_that_matches(tmp_path):
    page = (Path(__file__).parents[2] / "docs" / "chains.md").read_text()
    pack = tmp_path / "pack.yaml"
    pack.write_text(page.partition("```yaml")[2].partition("```")[0])
    (chain,) = find_chains(run_of(lines("Add X,W->X; FastGelu X->X")), load_rules([pack]).chains)
    assert chain.replace_with == "my_ops.bias_gelu"


@pytest.mark.parametrize("step", [{"times": [0, 1]}, {"times": [3, 2]}, {"dtype": "fp3"}, {"output": "big"}])
def test_a_bad_step_is_refused(step):
    with pytest.raises(msgspec.ValidationError):
        msgspec.convert({"id": "a", "title": "A", "spellings": [[{"op": "Add", **step}]]}, Pattern)


REAL = {
    "serving/qwen3-4b-prefill-eager": {"rms_norm": (8, 2829), "swiglu": (2, 2928), "rope": (4, 1725)},
    "serving/qwen3-moe-decode": {},
    "serving/paddleocr-decode-graph": {},
    "corpus/torchnpu__msinsight-llm-large": {
        "add_rms_norm": (54, 3398),
        "gradient_norms": (57, 1420),
        "rope_tables": (56, 3266),
    },
    "corpus/torchnpu__advisor-kernel-details": {
        "attention": (2, 474),
        "add_layer_norm": (4, 2155),
        "vocabulary_loss": (1, 486),
        "gradient_norms": (28, 1739),
    },
    "corpus/torchnpu__msinsight-level1-older": {"sgd": (16, 2616), "cross_entropy": (1, 17)},
    "runs/two-ranks-text": {"cross_entropy": (1, 31.5)},
}


@pytest.mark.parametrize("path", REAL)
def test_the_chains_of_real_models(shared, path):
    chains = find_chains(open_captures(shared / path)[0])
    expected = {name: (count, pytest.approx(us, abs=0.5)) for name, (count, us) in REAL[path].items()}
    assert {chain.pattern: (chain.count, chain.total_us) for chain in chains} == expected
    unadvised = {chain.pattern for chain in chains if chain.advice is None}
    assert unadvised == ({"cross_entropy"} if "older" in path else {"add_rms_norm"} & set(expected))


def test_every_built_in_chain_is_tested():
    tested = {name for name, _ in CHAINS}.union(*REAL.values())
    assert tested == {pattern.id for pattern in built_in_patterns()}
