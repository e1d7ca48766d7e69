"""Reading and checking rule packs. A pack is data: nothing in it is ever run."""

from collections.abc import Collection, Iterable, Sequence
from functools import cache
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from npu_tui.analysis.chains.patterns import Pattern
from npu_tui.model.chips import Family
from npu_tui.model.errors import InputError
from npu_tui.model.language import marked, tr
from npu_tui.model.pipes import PIPES
from npu_tui.model.shipped_yaml import load_shipped
from npu_tui.model.text import printable
from npu_tui.verdict import opstune
from npu_tui.verdict.advice import levers
from npu_tui.verdict.conditions import parse_condition
from npu_tui.verdict.counted import CounterColumn
from npu_tui.verdict.hits import CEILINGS, ITS_PART, LOCATIONS
from npu_tui.verdict.rules import Note, Rule, Rules, shown_names, tested_facts
from npu_tui.verdict.vocabulary import AFTERWARDS, FACTS, WORDS, canonical

SCHEMA = "npu-tui.rules/1"
_BUILT_IN = Path(__file__).parent / "packs"


class _Declaration(Struct, forbid_unknown_fields=True):
    columns: tuple[str, ...] = ()
    percent: bool = False


class _Pack(Struct, forbid_unknown_fields=True):
    schema: str
    rules: list[Any] = []
    chains: tuple[Pattern, ...] = ()
    soc: tuple[Family, ...] = ()
    facts: dict[str, _Declaration | None] = {}


def with_suggestion(message: str, name: str, known: Iterable[str]) -> str:
    import difflib

    close = difflib.get_close_matches(name[:80], list(known), 1)
    return tr("{message}; did you mean {name}?", message=message, name=close[0]) if close else message


@cache
def built_in_rules() -> Rules:
    rules = Rules((), {})
    for path in sorted(_BUILT_IN.glob("*.yaml"), reverse=True):
        rules = _add_pack(rules, path, load_shipped(path))[0]
    return rules


def read_rules(paths: Sequence[str | Path]) -> Rules:
    """The built-in rules and those of `paths`. A later rule replaces an earlier one with its id."""
    rules = built_in_rules()
    added: list[tuple[Path, Rule]] = []
    for path in map(Path, paths):
        from npu_tui.verdict.pack_file import read_yaml

        rules, own = _add_pack(rules, path, read_yaml(path))
        added += [(path, rule) for rule in own]
    ids = {rule.id for rule in rules.rules}
    for path, rule in added:
        try:
            _check_names(marked("unknown rule {name}"), (*rule.absorbs, *rule.suppresses), ids - {rule.id})
        except ValueError as error:
            raise InputError(path, printable(tr("rule {rule}: {error}", rule=rule.id, error=error))) from None
    return rules


def _add_pack(rules: Rules, path: Path, document: Any) -> tuple[Rules, list[Rule]]:
    """The rules with a pack's added, and the pack's own."""
    where = ""
    try:
        pack, is_vendors = _parse_pack(document)
        declared = dict(rules.declared)
        for name, each in pack.facts.items():
            declared[name] = CounterColumn(each.columns, each.percent) if each and each.columns else None
        own: dict[str, Rule] = {}
        earlier = {rule.id: rule for rule in rules.rules}
        for number, written in enumerate(pack.rules, 1):
            where = str(written.get("id", number) if isinstance(written, dict) else number)[:80]
            rule = msgspec.convert(opstune.vendor_rule(written) if is_vendors else written, Rule)
            if rule.id in own:
                raise ValueError(tr("the pack has two rules with this id"))
            if is_vendors and rule.id in earlier:
                rule = replace(rule, **{key: getattr(earlier[rule.id], key) for key in opstune.LACKED_KEYS})
            if rule.id in earlier and not rule.explains:
                rule.explains = earlier[rule.id].explains
            rule.soc = rule.soc or pack.soc
            # Our tests of what can help know nothing of the evidence that a user's own rule rests on.
            rule.keep_advice |= path.parent != _BUILT_IN and rule.id not in earlier
            own[rule.id] = _checked(rule, declared)
    except (ValueError, msgspec.ValidationError) as error:
        reason = str(error)[:300]
        if where:
            reason = tr("rule {rule}: {error}", rule=where, error=reason)
        raise InputError(path, printable(reason)) from None
    return Rules(tuple((earlier | own).values()), declared, (*rules.chains, *pack.chains)), list(own.values())


def _parse_pack(document: Any) -> tuple[_Pack, bool]:
    if not isinstance(document, dict) or not (document.get("rules") or document.get("chains")):
        raise ValueError(tr("is no rule pack: it has no `rules` list"))
    # The vendor's engine does not read `schema`, so its packs may lack it.
    schema = document.get("schema", opstune.SCHEMA if "layer" in document or "metrics" in document else None)
    if schema == opstune.SCHEMA:
        document = opstune.vendor_pack(document)
    elif schema != SCHEMA:
        raise ValueError(
            tr("needs `schema: {ours}` or `schema: {vendors}`", ours=SCHEMA, vendors=opstune.SCHEMA)
        )
    return msgspec.convert(document, _Pack), schema != SCHEMA


def _check_names(unknown: str, names: Iterable[str | None], known: Collection[str]) -> None:
    for name in names:
        if name is not None and name not in known:
            raise ValueError(with_suggestion(tr(unknown, name=repr(name[:80])), name, known))


def _checked(rule: Rule, declared: Collection[str]) -> Rule:
    if not rule.id.strip() or printable(rule.id) != rule.id:
        raise ValueError(tr("an id must be printable, and not empty"))
    facts = {*FACTS, *declared}
    shown = facts.union(WORDS)
    for part in rule.parts:
        _check_part(part, facts, shown)
    rule.requires = tuple(map(canonical, rule.requires))
    _check_names(marked("unknown fact {name}"), rule.requires, facts)
    _check_names(marked("unknown ceiling {name}"), [rule.ceiling], [*CEILINGS, ITS_PART])
    _check_names(marked("unknown place to show {name}"), [rule.show], LOCATIONS)
    used = {name for test in rule.when.tests() for name in (test.fact, test.other)}
    if used.intersection(AFTERWARDS):
        raise ValueError(tr("`when` cannot test a ceiling, which is worked out afterwards; use `unless`"))
    scopes = {FACTS[name].scope for name in used if name in FACTS and name not in declared}
    if rule.scope == "kernel" and "run" in scopes:
        raise ValueError(tr("it tests a fact of the whole run, so it needs `scope: run`"))
    return rule


def _check_part(part: Rule | Note, facts: set[str], shown: set[str]) -> None:
    """Checks the names in it, and turns its conditions from what was written into what can be tested."""
    part.when = parse_condition(part.when)
    part.unless = None if part.unless is None else parse_condition(part.unless)
    _check_names(marked("unknown fact {name}"), tested_facts(part), facts)
    _check_names(marked("unknown name in braces {name}"), shown_names(part), shown)
    _check_names(
        marked("unknown lever {name}"),
        (*part.advice, *(part.futile if isinstance(part, Note) else ())),
        levers(),
    )
    _check_names(marked("unknown pipe {name}"), part.shrinks, PIPES)
