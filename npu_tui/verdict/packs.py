"""Reading and checking rule packs. A pack is data: nothing in it is ever run."""

import difflib
from collections.abc import Collection, Iterable, Sequence
from functools import cache
from pathlib import Path
from typing import Any

import msgspec
import yaml
from msgspec import Struct
from msgspec.structs import replace

from npu_tui.model import limits
from npu_tui.model.chips import Family
from npu_tui.model.errors import InputError
from npu_tui.model.text import printable
from npu_tui.verdict import opstune
from npu_tui.verdict.advice import levers
from npu_tui.verdict.ceilings import CEILINGS
from npu_tui.verdict.conditions import parse_condition
from npu_tui.verdict.counted import CounterColumn
from npu_tui.verdict.locations import LOCATIONS
from npu_tui.verdict.rules import Note, Rule, Rules
from npu_tui.verdict.vocabulary import AFTERWARDS, FACTS, WORDS, canonical
from npu_tui.verdict.wording import placeholders

SCHEMA = "npu-tui.rules/1"
_BUILT_IN = Path(__file__).parent / "packs"
_LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
_DEPTH = 32
_TEXT_LENGTH = 4_000
_NODES = 200_000
"""Counted with every alias expanded."""


class _Declaration(Struct, forbid_unknown_fields=True):
    columns: tuple[str, ...] = ()
    percent: bool = False


class _Pack(Struct, forbid_unknown_fields=True):
    schema: str
    rules: list[Any]
    soc: tuple[Family, ...] = ()
    facts: dict[str, _Declaration | None] = {}


def suggestion(name: str, known: Iterable[str]) -> str:
    close = difflib.get_close_matches(name[:80], list(known), 1)
    return f"; did you mean {close[0]}?" if close else ""


@cache
def built_in_rules() -> Rules:
    rules = Rules((), {})
    for path in sorted(_BUILT_IN.glob("*.yaml"), reverse=True):
        rules = _add_pack(rules, path, yaml.load(path.read_bytes(), _LOADER))[0]
    return rules


def read_rules(paths: Sequence[str | Path]) -> Rules:
    """The built-in rules and those of `paths`. A later rule replaces an earlier one with its id."""
    rules = built_in_rules()
    added: list[tuple[Path, Rule]] = []
    for path in map(Path, paths):
        rules, own = _add_pack(rules, path, _read_yaml(path))
        added += [(path, rule) for rule in own]
    ids = {rule.id for rule in rules.rules}
    for path, rule in added:
        try:
            _check_names("rule", (*rule.absorbs, *rule.suppresses), ids - {rule.id})
        except ValueError as error:
            raise InputError(path, printable(f"rule {rule.id}: {error}")) from None
    return rules


def _read_yaml(path: Path) -> Any:
    try:
        with path.open("rb") as file:
            data = file.read(limits.RULE_PACK_BYTES + 1)
        if len(data) > limits.RULE_PACK_BYTES:
            raise ValueError(f"is larger than the limit of {limits.RULE_PACK_BYTES:,} bytes for a rule pack")
        _check_size(data)
        return yaml.load(data, _LOADER)
    except OSError as error:
        raise InputError(path, error.strerror or "cannot be read") from None
    except yaml.MarkedYAMLError as error:
        line = f"line {error.problem_mark.line + 1}: " if error.problem_mark else ""
        raise InputError(path, printable(f"is not valid YAML: {line}{error.problem}")) from None
    except yaml.YAMLError:
        raise InputError(path, "is not YAML text in UTF-8") from None
    except (ValueError, ArithmeticError, LookupError, AttributeError) as error:
        # PyYAML lets these through for a date, or a tagged value, that is malformed.
        raise InputError(path, printable(str(error)[:200])) from None


def _check_size(data: bytes) -> None:
    """Refuses, before anything is built, what would be huge or deep once its aliases were expanded."""
    sizes: dict[str | None, tuple[int, int]] = {}
    open_nodes: list[tuple[str | None, int, int]] = []
    nodes = deepest = 0
    for event in yaml.parse(data, _LOADER):
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in sizes:
                raise ValueError(f"the alias *{event.anchor} names no finished anchor")
            size, height = sizes[event.anchor]
            nodes, deepest = nodes + size, max(deepest, len(open_nodes) + height)
        elif isinstance(event, yaml.ScalarEvent):
            if len(event.value) > _TEXT_LENGTH:
                raise ValueError(f"has a value of more than {_TEXT_LENGTH:,} characters")
            sizes[event.anchor] = 1 + len(event.value) // 100, 0
            nodes += sizes[event.anchor][0]
        elif isinstance(event, yaml.CollectionStartEvent):
            open_nodes.append((event.anchor, nodes, deepest))
            nodes, deepest = nodes + 1, len(open_nodes)
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, nodes_before, deepest_before = open_nodes.pop()
            sizes[anchor] = nodes - nodes_before, deepest - len(open_nodes)
            deepest = max(deepest, deepest_before)
        if deepest > _DEPTH:
            raise ValueError(f"is nested more than {_DEPTH} deep")
        if nodes > _NODES:
            raise ValueError(f"has more than {_NODES:,} values, counting what its aliases expand to")


def _add_pack(rules: Rules, path: Path, document: Any) -> tuple[Rules, list[Rule]]:
    """The rules with a pack's added, and the pack's own."""
    where = ""
    try:
        pack, is_vendors = _parse_pack(document)
        declared = dict(rules.declared)
        for name, each in pack.facts.items():
            if canonical(name) in FACTS or name in WORDS:
                raise ValueError(f"the fact {name} is built in, and cannot be declared")
            declared[name] = CounterColumn(each.columns, each.percent) if each and each.columns else None
        own: dict[str, Rule] = {}
        earlier = {rule.id: rule for rule in rules.rules}
        for number, written in enumerate(pack.rules, 1):
            where = f"rule {str(written.get('id', number))[:80] if isinstance(written, dict) else number}: "
            rule = msgspec.convert(opstune.vendor_rule(written) if is_vendors else written, Rule)
            if rule.id in own:
                raise ValueError("the pack has two rules with this id")
            if is_vendors and rule.id in earlier:
                rule = replace(rule, **{key: getattr(earlier[rule.id], key) for key in opstune.LACKED_KEYS})
            rule.soc = rule.soc or pack.soc
            own[rule.id] = _checked(rule, {*FACTS, *declared})
    except (ValueError, msgspec.ValidationError) as error:
        raise InputError(path, printable(f"{where}{str(error)[:300]}")) from None
    return Rules(tuple((earlier | own).values()), declared), list(own.values())


def _parse_pack(document: Any) -> tuple[_Pack, bool]:
    if not isinstance(document, dict) or not document.get("rules"):
        raise ValueError("is no rule pack: it has no `rules` list")
    # The vendor's engine does not read `schema`, so its packs may lack it.
    schema = document.get("schema", opstune.SCHEMA if "layer" in document or "metrics" in document else None)
    if schema == opstune.SCHEMA:
        document = opstune.vendor_pack(document)
    elif schema != SCHEMA:
        raise ValueError(f"needs `schema: {SCHEMA}` or `schema: {opstune.SCHEMA}`")
    return msgspec.convert(document, _Pack), schema != SCHEMA


def _check_names(kind: str, names: Iterable[str | None], known: Collection[str]) -> None:
    for name in names:
        if name is not None and name not in known:
            raise ValueError(f"unknown {kind} {name[:80]!r}{suggestion(name, known)}")


def _checked(rule: Rule, facts: set[str]) -> Rule:
    """Turns the rule's conditions from what was written into what can be tested."""
    if not rule.id.strip() or printable(rule.id) != rule.id:
        raise ValueError("an id must be printable, and not empty")
    parts: list[Rule | Note] = [rule, *rule.notes, *filter(None, [rule.watch])]
    for part in parts:
        part.when = parse_condition(part.when)
        part.unless = None if part.unless is None else parse_condition(part.unless)
        tests = [*part.when.tests(), *(part.unless.tests() if part.unless else ())]
        _check_names("fact", (name for test in tests for name in (test.fact, test.other)), facts)
        texts = [rule.sentence, rule.first_step] if isinstance(part, Rule) else [part.text]
        named = (name for text in (part.title, *texts) for name in placeholders(text or ""))
        _check_names("name in braces", named, facts | set(WORDS))
        _check_names("lever", (*part.advice, *(part.futile if isinstance(part, Note) else ())), levers())
    rule.requires = tuple(map(canonical, rule.requires))
    _check_names("fact", rule.requires, facts)
    _check_names("ceiling", [rule.ceiling], CEILINGS)
    _check_names("place to show", [rule.show], LOCATIONS)
    used = {name for test in rule.when.tests() for name in (test.fact, test.other)}
    if used.intersection(AFTERWARDS):
        raise ValueError("`when` cannot test a ceiling, which is worked out afterwards; use `unless`")
    if rule.scope == "kernel" and any(FACTS[name].scope == "run" for name in used if name in FACTS):
        raise ValueError("it tests a fact of the whole run, so it needs `scope: run`")
    return rule
