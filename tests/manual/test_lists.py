from manual.lists import PAGE, page_text
from npu_tui.ui.keys import KEYS
from npu_tui.verdict.advice import levers
from npu_tui.verdict.packs import built_in_rules
from npu_tui.verdict.vocabulary import ALIASES, FACTS


def test_the_page_is_current():
    assert PAGE.read_text(encoding="utf-8") == page_text(), "run `make manual`"


def test_it_names_every_rule_fact_lever_and_command_key():
    keys = [key.keys.split()[0] for scope in KEYS.values() for key in scope if not key.routine]
    rules = [rule.id for rule in built_in_rules().rules]
    page = page_text()
    assert [name for name in (*keys, *rules, *FACTS, *ALIASES, *levers()) if f"`{name}`" not in page] == []


def test_a_short_condition_is_written_out():
    assert "The chip ran below its rated clock (`clock_pct<=95`)" in page_text()
