"""The text of the built-in rules, levers and facts, for the catalogue of translations."""

from collections.abc import Iterator

from npu_tui.verdict.advice import levers
from npu_tui.verdict.clues import clues
from npu_tui.verdict.packs import built_in_rules
from npu_tui.verdict.vocabulary import FACTS


def built_in_messages() -> Iterator[str]:
    """Each once. Their `{name}` placeholders are facts, and must stay as they are."""
    return iter(dict.fromkeys(filter(None, _texts())))


def _texts() -> Iterator[str | None]:
    for rule in built_in_rules().rules:
        yield from (rule.title, rule.sentence, rule.first_step)
        for note in (*rule.notes, *filter(None, [rule.watch])):
            yield from (note.title, note.text)
    for lever in levers().values():
        yield from (lever.title, lever.text, lever.check, *lever.api.values(), *lever.tips.values())
        yield from lever.titles.values()
        yield from (remark.text for remark in (*lever.numbers, *lever.done))
    yield from (clue.text for clue in clues())
    yield from (fact.label for fact in FACTS.values())
