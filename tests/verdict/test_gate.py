"""The ways to ask for less than a whole verdict agree with the whole verdict."""

from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from npu_tui.service.assess.kernel import gather_evidence, load_rules
from npu_tui.service.assess.measure import measure
from npu_tui.verdict.engine import has_finding, judge
from npu_tui.verdict.result import SEVERITIES, severities_from
from tests.verdict.kernels import kernel, launched, matmul, rows, timed

_PCT = st.sampled_from([0, 1, 20, 45, 70, 95])
_US = st.sampled_from([3, 20, 600, 5000])
_KERNELS = st.one_of(
    st.builds(
        launched,
        _US,
        st.sampled_from([1, 12, 40, 400]),
        gap_us=st.sampled_from([None, 50, 100_000]),
        VECTOR=_PCT,
        MTE2=_PCT,
        SCALAR=_PCT,
    ),
    st.builds(matmul, _US, CUBE=_PCT, MTE2=_PCT),
    st.builds(lambda us: timed([10] * 19 + [us]), _US),
    st.builds(lambda us, pct: kernel(rows(times=[us] + [100] * 39, MTE2=pct)), _US, _PCT),
)


def evidence_of(subject, times_as_long, rules):
    step_us = times_as_long and times_as_long * subject.total_us
    return gather_evidence(measure(subject), {}, rules, step_us=step_us)


@settings(max_examples=200, derandomize=True, deadline=None)
@given(_KERNELS, st.sampled_from([None, 1, 15, 25, 90, 110, 10_000]))
def test_the_gate_trips_where_the_verdict_has_such_a_finding(subject, times_as_long):
    rules = load_rules()
    evidence = evidence_of(subject, times_as_long, rules)
    found = {each.severity for each in judge(rules, evidence, subject.chip).findings}
    for severity in SEVERITIES:
        expected = not found.isdisjoint(severities_from(severity))
        assert has_finding(rules, evidence, subject.chip, severity) == expected


def test_a_note_of_a_pack_makes_a_short_kernel_trip_the_gate(tmp_path):
    pack = tmp_path / "pack.yaml"
    pack.write_text(
        "schema: npu-tui.rules/1\n"
        "rules:\n"
        "  - {id: MINE, when: mte2_pct > 10, notes: [{when: mte2_pct > 50, severity: critical}]}\n"
    )
    rules = load_rules([pack])
    for pct, trips in ((40, False), (60, True)):
        subject = launched(20, 40, MTE2=pct)
        assert has_finding(rules, evidence_of(subject, 10_000, rules), subject.chip, "critical") == trips


def test_a_pack_gets_the_ceiling_of_full_overlap_where_it_names_it(tmp_path):
    pack = tmp_path / "pack.yaml"
    pack.write_text(
        "schema: npu-tui.rules/1\n"
        "rules:\n"
        "  - {id: MINE, when: mte2_pct > 10, ceiling: free MTE2, sentence: 'At most {overlap_ceiling}.'}\n"
    )
    rules, subject = load_rules([pack]), kernel(rows(MTE2=50, VECTOR=40))
    findings = judge(rules, evidence_of(subject, None, rules), subject.chip).findings
    assert [each.sentence for each in findings if each.rule_id == "MINE"] == ["At most 2.00x."]


@settings(max_examples=60, derandomize=True, deadline=None)
@given(_KERNELS)
def test_a_verdict_without_advice_lacks_nothing_else(subject):
    rules = load_rules()
    evidence = evidence_of(subject, None, rules)
    whole, bare = (judge(rules, evidence, subject.chip, advised=advised) for advised in (True, False))
    assert replace(whole, findings=(), edits=(), done=()) == replace(bare, findings=())
    for ours, theirs in zip(whole.findings, bare.findings, strict=True):
        assert replace(ours, advice=(), levers=(), first_step=theirs.first_step) == theirs
