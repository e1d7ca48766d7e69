import pytest

from npu_tui.analysis.operands import sampling
from npu_tui.analysis.operands.layouts import Copy
from npu_tui.service.assess.instructions import decode_addresses, decode_event
from npu_tui.service.assess.kernel import assess
from npu_tui.service.assess.measure import measure
from npu_tui.service.runs.captures import open_described
from tests.readers.traces import event, write_trace

CORE = "core0.veccore0"


def opened(path, **options):
    return open_described([str(path)], use_cache=False, **options)[0].kernels[0]


def sizes(kernel):
    return [
        (each.opcode, each.calls, each.bytes, each.bursts) for each in measure(kernel).instructions.copies
    ]


def instruction(pipe, opcode, start, length, address, detail):
    return event(CORE, pipe, opcode, start, length, args={"pc_addr": hex(address), "detail": detail})


def load(turn, blocks, source=None):
    detail = f"Src:OUT,Dst:UB,XN:X2={hex(source or 4096 * (turn + 1))},XM:X1={hex(blocks << 16 | 16)}"
    return instruction("MTE2", "MOV_OUT_TO_UB", turn, 0.9, 0x100, detail)


def test_a_tail_at_the_same_address_keeps_its_own_size(tmp_path):
    kernel = opened(write_trace(tmp_path / "trace.json", [load(0, 64), load(1, 64), load(2, 3)]))
    assert sizes(kernel) == [("MOV_OUT_TO_UB", 2, 2048, 1), ("MOV_OUT_TO_UB", 1, 96, 1)]
    assert not any(each.estimated for each in measure(kernel).instructions.copies)
    assert decode_event(kernel, kernel.trace, 2).copy == Copy(96, 1)


def test_a_large_trace_is_sampled_and_says_so(tmp_path, monkeypatch):
    monkeypatch.setattr(sampling, "_ALL_EVENTS", 5)
    monkeypatch.setattr(sampling, "_SAMPLED_EVENTS", 5)
    kernel = opened(write_trace(tmp_path / "trace.json", [load(turn, 8) for turn in range(50)]))
    instructions = measure(kernel).instructions
    assert [(each.calls, each.bytes, each.estimated) for each in instructions.copies] == [(50, 256, True)]
    assert instructions.reloaded_pct("vector") is None


def test_repeated_loads_are_counted(tmp_path):
    events = [load(turn, 8, source=4096) for turn in range(4)]
    assert (
        measure(opened(write_trace(tmp_path / "trace.json", events))).instructions.reloaded_pct("vector")
        == 75
    )


def test_a_950_is_not_decoded(tmp_path):
    path = write_trace(tmp_path / "trace.json", [load(0, 64)])
    assert sizes(opened(path, soc="Ascend950")) == []
    write_trace(path, [load(0, 64), instruction("VECTOR", "VF", 1, 1, 0x104, "")])
    assert sizes(opened(path)) == []


def test_a_file_that_is_gone_costs_only_the_sizes(tmp_path):
    kernel = opened(write_trace(tmp_path / "trace.json", [load(0, 64)]))
    (tmp_path / "trace.json").unlink()
    assert sizes(kernel) == []


@pytest.mark.parametrize(("goes_out", "recorded"), [(True, True), (True, False), (False, True)])
def test_flags_around_every_call_are_priced_from_a_trace(tmp_path, goes_out, recorded):
    out, back = "PIPE:SCALAR,TRIGGERPIPE:VEC,FLAGID:0,", "PIPE:VEC,TRIGGERPIPE:SCALAR,FLAGID:0,"
    events = []
    for turn in range(40):
        waited = (turn + 0.25, 0.75) if recorded else (turn + 0.9995, 0.0005)
        events += [
            instruction("SCALAR", "LD_XD_XN", turn, 0.25, 0x10, ""),
            instruction("VECTOR", "VMULS", turn + 0.26, 0.7, 0x1C, "XT:X1=0x400000000000000"),
            instruction("VECTOR", "SET_FLAG", turn + 0.99, 0.001, 0x20, back),
            instruction("SCALAR", "WAIT_FLAG", *waited, 0x24, back),
        ]
        if goes_out:
            events.append(instruction("SCALAR", "SET_FLAG", turn + 0.25, 0.001, 0x14, out))
            events.append(instruction("VECTOR", "WAIT_FLAG", turn + 0.251, 0.001, 0x18, out))
    assessment = assess(opened(write_trace(tmp_path / "trace.json", events)))
    trips = [(each.opcode, each.calls, each.wait) for each in assessment.stats.instructions.round_trips]
    assert trips == ([("VMULS", 40, pytest.approx(30))] if goes_out else [])
    named = {rule for each in assessment.verdict.findings for rule in (each.rule_id, *each.related)}
    assert ("L1_SCALAR_ROUND_TRIPS" in named) == goes_out


def test_hgemv_has_large_copies_and_is_not_told_to_enlarge_them(corpus):
    kernel = opened(corpus / "camodel__hgemv-dump2trace")
    assert sorted(sizes(kernel)) == [
        ("FIX_L0C_TO_DST", 2, 2048, 1),
        ("LOAD_2D", 16, 1024, 2),
        ("LOAD_2D", 32, 16384, 32),
        ("MOV_OUT_TO_L1", 4, 128, 4),
        ("MOV_OUT_TO_L1_MULTI_ND2NZ", 4, 131072, 64),
    ]
    assessment = assess(kernel)
    instructions, verdict = assessment.stats.instructions, assessment.verdict
    assert [each.pitch_bytes for each in instructions.copies if each.bytes == 131072] == [4096]
    assert (instructions.mean_bytes("MTE2"), instructions.bulk_bytes("MTE2")) == (524_800 / 8, 131072)
    assert not {"larger-copies", "larger-tiles"} & {edit.lever for edit in verdict.edits}
    assert not any("look the same" in (finding.doubt or "") for finding in verdict.findings)


@pytest.mark.parametrize(
    ("core", "matrix", "loaded", "repeats", "wait_us"),
    [("core0.veccore0", 32768, 1_051_648, 8, 18.21), ("core0.veccore1", 8192, 264_448, 2, 13.17)],
)
def test_gemv_from_its_tables(corpus, core, matrix, loaded, repeats, wait_us):
    kernel = opened(corpus / "opsim__gemv-fp16-run2")
    sites = [site for each in decode_addresses(kernel, core, from_trace=False).values() for site in each]
    loads = [site for site in sites if site.pipe == "MTE2"]
    assert sum(site.calls for site in loads if site.call.copy == Copy(matrix, 32, 1280)) == 32
    assert sum(site.calls * site.call.copy.bytes for site in loads) == loaded
    assert [(site.calls, site.call.repeats) for site in sites if site.opcode == "VAXPY"] == [(1024, repeats)]
    assessment = assess(kernel)
    (trips,) = (each for each in assessment.stats.instructions.round_trips if each.core == core)
    assert (trips.opcode, trips.calls, trips.wait) == ("VAXPY", 1024, pytest.approx(wait_us))
    (finding,) = (each for each in assessment.verdict.findings if each.rule_id == "L1_SCALAR_ROUND_TRIPS")
    assert "2,048 VAXPY" in finding.sentence
    assert "18.2 us" in finding.sentence
