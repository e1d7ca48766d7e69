import re
from pathlib import Path
from typing import get_args

import numpy as np
import pytest
from msgspec.structs import replace

from npu_tui.model import limits
from npu_tui.model.errors import InputError
from npu_tui.model.operators import OperatorFamily
from npu_tui.service.assess.kernel import load_rules
from npu_tui.verdict import opstune
from npu_tui.verdict.advice import levers
from npu_tui.verdict.application import RUN_CEILINGS
from npu_tui.verdict.ceilings import KERNEL_CEILINGS
from npu_tui.verdict.conditions import parse_condition
from npu_tui.verdict.facts import given_facts
from npu_tui.verdict.locations import KERNEL_LOCATIONS
from npu_tui.verdict.messages import built_in_messages
from npu_tui.verdict.rules import Note, Rule
from npu_tui.verdict.vocabulary import FACTS, WORDS
from npu_tui.verdict.wording import placeholders
from tests.verdict.kernels import hit_ids, kernel, rows, verdict_of

MANUAL = (Path(__file__).parents[2] / "docs" / "rules.md").read_text()
OURS = "schema: npu-tui.rules/1\nrules:\n"

VENDORS = """
schema: opstune.rules/1.0
layer: L1
soc: [a2, a3, a5]
metrics:
  mte2_ratio: {source: pipe, columns: [aic_mte2_ratio], normalize: ratio_to_pct}
  bank: {source: pipe, columns: [gone, aiv_vec_bank_cflt_ratio], normalize: ratio_to_pct}
  budget_us: {source: scalar}
rules:
  - id: SLOW_LOADS
    name: 搬入 {慢}
    priority: 3
    metrics_required: [mte2_ratio, budget_us]
    condition:
      - {metric: mte2_ratio, agg: rank, op: eq, value: 1}
      - {metric: __pipe_sum_mean, op: between, value: [50, 150]}
      - any: [{metric: time_max_us, op: gt_ratio, value: {metric: budget_us, factor: 2}}]
    severity:
      metric: mte2_ratio
      bands: [{min: 85, level: critical, note: high}, {min: 70, level: moderate, note: middling}]
    counter_evidence:
      - {id: banks, condition: {metric: bank, agg: max, op: gte, value: 20}, note: one core conflicts}
    routing: {on_hit: [disable_rule, L1_MTE2_BOUND]}
    mechanism_refs: ["ops-mechanism:references/optimize/data-copy.md"]
"""


@pytest.fixture
def load(tmp_path):
    def load(text):
        path = tmp_path / "pack.yaml"
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return load_rules([path])

    return load


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        (["a > 0", "b > 0"], None),
        (["a > 1", "b > 0"], False),
        ({"any": ["a > 0", "b > 0"]}, True),
        ({"any": ["a > 1", "b > 0"]}, None),
        ({"any": ["a > 1", "c > 0"]}, False),
        ("a >= 0.5 * two", True),
        ("a > b", None),
    ],
)
def test_logic_has_three_values_and_a_fact_that_does_not_apply_is_false(written, expected):
    facts = given_facts({"a": 1, "two": 2})
    facts.void.add("c")
    assert parse_condition(written).holds(facts) is expected


def test_a_vendors_pack_is_judged_as_its_engine_would(load):
    rules = load(VENDORS)
    subject = kernel(replace(rows(MTE2=90), metrics={"vec_bank_cflt_ratio": np.array([0.3] + [0] * 39)}))
    (finding,) = verdict_of(subject, rules, budget_us=49).findings
    assert (finding.rule_id, finding.title, finding.severity) == ("SLOW_LOADS", "搬入 {慢}", "critical")
    assert finding.notes == ("high", "one core conflicts")
    assert finding.advice[0].title == "Load fewer bytes"
    assert hit_ids(verdict_of(subject, rules, budget_us=50)) == {"L1_MTE2_BOUND"}
    assert "--set budget_us" in verdict_of(subject, rules).skipped[-1].reason


def test_a_pack_for_other_chips_is_skipped(load):
    verdict = verdict_of(kernel(rows(MTE2=90)), load(VENDORS.replace("a2, a3, ", "")), budget_us=1)
    assert (verdict.skipped[-1].rule_id, verdict.skipped[-1].reason) == ("SLOW_LOADS", "it is for a5 only")


def test_a_users_rule_replaces_the_built_in_one_for_that_call_only(load):
    rules, subject = load(OURS + "- {id: L1_MTE2_BOUND, when: mte2_pct > 55}"), kernel(rows(MTE2=60))
    assert verdict_of(subject, rules).findings[0].sentence == "MTE2 busy 60% (> 55%)."
    assert len(rules.rules) == len(load_rules().rules)
    assert "L1_MTE2_BOUND" in verdict_of(subject).passed


def test_the_manuals_example_works(load):
    rules = load(re.search(r"```yaml\n(.*?)```", MANUAL, re.DOTALL)[1])
    subject = kernel(rows(VECTOR=60, metrics={"vec_bank_cflt_ratio": 0.12}))
    (finding,) = (each for each in verdict_of(subject, rules).findings if each.rule_id.startswith("TEAM"))
    assert (finding.sentence, finding.severity) == (
        "Bank conflicts stall the vector unit for 12.0 percent of the time.",
        "critical",
    )


BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}]\n" for n in range(12))
LADDER = "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}]\n" for n in range(100))
REFUSED = {
    "rule A: unknown fact 'mte_pct'; did you mean mte": OURS + "- {id: A, when: mte_pct > 1}",
    "rule A: cannot read the condition": OURS + "- {id: A, when: 1 + 1}",
    "rule A: unknown name in braces": OURS + "- {id: A, when: sides > 1, title: '{side.__class__}'}",
    "rule A: .*unknown field `sevrity`": OURS + "- {id: A, when: sides > 1, sevrity: light}",
    "rule A: .*'fatal'": OURS + "- {id: A, when: sides > 1, severity: fatal}",
    "rule A: unknown ceiling": OURS + "- {id: A, when: sides > 1, ceiling: free}",
    "rule A: unknown lever": OURS + "- {id: A, when: sides > 1, advice: [pray]}",
    "rule A: unknown rule 'B'": OURS + "- {id: A, when: sides > 1, suppresses: [B]}",
    "rule A: .*two rules": OURS + "- {id: A, when: sides > 1}\n" * 2,
    "rule A: .*scope: run": OURS + "- {id: A, when: idle_pct > 1}",
    "rule A: .*use `unless`": OURS + "- {id: A, when: ceiling > 1}",
    "rule A: .*stands alone": OURS + "- {id: A, when: {any: []}}",
    "rule 1: .*`id`": OURS + "- {when: sides > 1}",
    "rule SLOW_LOADS: unknown op 'near'": VENDORS.replace("gte", "near"),
    "rule SLOW_LOADS: .*not a finite number": VENDORS.replace("value: 20", "value: .nan"),
    "rule SLOW_LOADS: unknown fact 'bank'": VENDORS.replace("  bank:", "  other:"),
    "needs `schema": "schema: other/2\nrules: [{id: A}]",
    "no rule pack": "",
    "not valid YAML: line 2": "a: 1\n b: [",
    "not valid YAML: .*constructor": "rules: !!python/object/apply:builtins.len [[]]",
    "not YAML text": b"\x80\x00",
    "month must be": "rules: 2026-13-01",
    "aliases expand": BOMB,
    "no finished anchor": "rules: &a [*a]",
    "nest": "[" * 100_000,
    "nested more than 32": LADDER,
    "characters": "rules: 1" + ":1" * 5000,
    "larger than the limit": "#" * (limits.RULE_PACK_BYTES + 1),
}


@pytest.mark.parametrize("reason", REFUSED)
def test_a_bad_pack_is_refused_in_one_line_with_file_rule_and_reason(load, reason):
    with pytest.raises(InputError, match=f"pack.yaml: .*{reason}") as refusal:
        load(REFUSED[reason])
    assert "\n" not in str(refusal.value)


def test_a_missing_pack_is_refused(tmp_path):
    with pytest.raises(InputError, match="No such file"):
        load_rules([tmp_path / "absent.yaml"])


def test_the_built_in_packs_pass_the_checks_of_a_users():
    packs = sorted((Path(opstune.__file__).parent / "packs").glob("*.yaml"))
    assert {rule.id for rule in load_rules(packs).rules} == {rule.id for rule in load_rules().rules}


def test_levers_name_only_what_exists():
    assert {name for names in opstune._LEVERS_OF_CARD.values() for name in names} <= set(levers())
    for lever in levers().values():
        conditions = filter(None, [lever.unless, *(remark.when for remark in lever.numbers)])
        tested = {name for each in conditions for test in each.tests() for name in (test.fact, test.other)}
        shown = {name for remark in lever.numbers for name in placeholders(remark.text)}
        assert tested | shown <= {*FACTS, *WORDS, None}
        assert set(lever.tips) <= {*get_args(OperatorFamily), "mc2"}


def test_a_pack_may_declare_a_fact_whose_name_is_built_in_by_now(load):
    rules = load(OURS + "- {id: A, when: row_bytes > line}\nfacts: {row_bytes: {}, line: {}}")
    assert "A" in hit_ids(verdict_of(kernel(rows()), rules, row_bytes=2, line=1))


def test_a_rule_without_a_severity_stays_light_whatever_it_can_gain(load):
    rules = load(OURS + "- {id: L1_MTE2_BOUND, when: mte2_pct > 55, ceiling: free MTE2}")
    (finding,) = verdict_of(kernel(rows(MTE2=95, VECTOR=20)), rules).findings
    assert (finding.ceiling, finding.severity) == (pytest.approx(5), "light")


def test_all_built_in_text_is_offered_for_translation():
    messages = set(built_in_messages())
    assert {
        "Loads (MTE2) limit the kernel",
        "Make copies larger",
        "MTE2 busy",
        "CUBE is busy {cube_pct}.",
    } <= messages


def test_the_manual_names_every_ceiling_and_every_key_of_a_rule():
    ceilings = {
        re.sub("^free .*", "free PIPE", name) for name in (*KERNEL_CEILINGS, *RUN_CEILINGS, "its part")
    }
    places = [name for name in KERNEL_LOCATIONS if name.islower()]
    for name in (*ceilings, *Rule.__struct_fields__, *Note.__struct_fields__, *places):
        assert f"`{name}`" in MANUAL


def vendors_pack(rest="", metrics="{}", condition="{metric: mte2_ratio, op: gt, value: 50}", name="MINE"):
    head = f"schema: opstune.rules/1.0\nsoc: A2\nmetrics: {metrics}\n"
    return f"{head}rules:\n- {{id: {name}, condition: {condition}, {rest}}}\n"


def test_a_vendors_key_with_no_value_is_left_out(load):
    blanks = "name: ~, severity: ~, routing: {on_hit: ~, note: ~}, metrics_required: [__max_pipe_name]"
    rules = load(vendors_pack(blanks, "{one: ~, other: {columns: ~}}"))
    assert "MINE" in hit_ids(verdict_of(kernel(rows(MTE2=60)), rules, one=1, other=2))


@pytest.mark.parametrize(
    ("pack", "reason"),
    [
        (vendors_pack("metrics_optional: [mte2_ratio]"), "needs mte2_ratio, which is listed as optional"),
        (vendors_pack("severity: {bands: [{min: 1}]}"), "has `bands`, but no `metric`"),
        (vendors_pack(condition="{metric: vec_ratio, op: between, value: [9, 1]}"), "in that order"),
    ],
)
def test_a_vendors_rule_that_contradicts_itself_is_refused(load, pack, reason):
    with pytest.raises(InputError, match=f"rule MINE: .*{reason}"):
        load(pack)


@pytest.mark.parametrize(
    ("column", "expected"),
    [("aiv_time(us)", [200]), ("aiv_mte2_time(us)", [120]), ("ai_mte2_ratio", [0.6]), ("aic_mte2_ratio", [])],
)
def test_a_declared_column_is_read_on_its_own_side(load, column, expected):
    rules = load(vendors_pack("", f"{{x: {{columns: ['{column}']}}}}", "{metric: x, op: gt, value: 0}"))
    findings = verdict_of(kernel(rows("vector", [200] * 40, MTE2=60)), rules).findings
    measured = [each.measurements[0].value for each in findings if each.rule_id == "MINE"]
    assert measured == pytest.approx(expected)


def test_a_vendors_rule_keeps_the_ceiling_of_the_rule_that_it_replaces(load):
    rules = load(vendors_pack(name="L1_MTE2_BOUND"))
    finding = verdict_of(kernel(rows(MTE2=75, VECTOR=50)), rules).findings[0]
    assert (finding.rule_id, finding.ceiling) == ("L1_MTE2_BOUND", pytest.approx(2))
