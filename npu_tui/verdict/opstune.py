"""The vendor's `opstune.rules/1.0` packs, rewritten as ours. Unknown keys are ignored, as its engine does."""

from typing import Annotated, Any

import msgspec
from msgspec import Struct

from npu_tui.model.language import tr
from npu_tui.verdict.conditions import parse_condition
from npu_tui.verdict.result import Severity
from npu_tui.verdict.vocabulary import FACTS, canonical

SCHEMA = "opstune.rules/1.0"
LACKED_KEYS = (
    "scope",
    "cause",
    "absorbs",
    "ceiling",
    "shrinks",
    "show",
    "informs",
    "in_fix_list",
)
"""What this schema cannot say. A rule keeps these from the one that it replaces."""

_EVERY_SOC = {"a2", "a3", "a5"}
_BUSIEST_PIPE = "__max_pipe_name"
"""A name, not a number. It is known whenever the pipes are."""
_LEVERS_OF_CARD = {
    "data-copy": ("fewer-bytes", "larger-copies", "align-copies"),
    "memory-hierarchy": ("stay-on-chip", "l2-hints", "bank-conflicts"),
    "pipeline": ("double-buffer", "preload", "fewer-syncs"),
    "api-usage": ("lighter-start", "hoist-scalar", "fewer-casts"),
    "ascendc-tiling": ("more-blocks", "even-split", "larger-tiles"),
    "ascendc-regbase-vf": ("registers",),
    "mc2": ("local-rank", "more-rounds"),
    "mc2-balancing": ("round-sizes",),
}


class _Band(Struct):
    level: Severity = "light"
    min: float | None = None
    max: float | None = None
    note: str = ""


class _Severity(Struct):
    default: str = "light"
    metric: str | None = None
    bands: Annotated[tuple[_Band, ...], msgspec.Meta(max_length=16)] = ()


class _Remark(Struct):
    condition: Any
    note: str = ""


class _Routing(Struct):
    on_hit: list[str | dict[str, str]] | dict[str, str | list[str]] = []
    note: str = ""


class _Rule(Struct):
    id: str
    condition: Any
    name: str = ""
    metrics_required: tuple[str, ...] = ()
    metrics_optional: tuple[str, ...] = ()
    watch: _Remark | None = None
    severity: _Severity | str = "light"
    counter_evidence: tuple[_Remark, ...] = ()
    confidence: str = "medium"
    speedup_range: tuple[float, float] | None = None
    mechanism_refs: tuple[str, ...] = ()
    routing: _Routing | None = None


class _Metric(Struct):
    columns: tuple[str, ...] = ()
    normalize: str | None = None


class _Pack(Struct):
    rules: list[Any]
    soc: tuple[str, ...] | str = ()
    metrics: dict[str, _Metric] = {}


def _without_blanks(written: Any) -> Any:
    """A key with nothing after it is a key that is left out."""
    if isinstance(written, dict):
        return {key: _without_blanks(value) for key, value in written.items() if value is not None}
    return list(map(_without_blanks, written)) if isinstance(written, list) else written


def vendor_pack(document: dict[Any, Any]) -> dict[str, Any]:
    """Its rules are left for `vendor_rule`. Metrics that we derive ourselves keep our definition."""
    pack = msgspec.convert(_without_blanks(document), _Pack)
    soc = [name.lower() for name in ([pack.soc] if isinstance(pack.soc, str) else pack.soc)]
    declared = dict.fromkeys(document.get("metrics") or (), _Metric()) | pack.metrics
    facts = {
        name: {"columns": each.columns, "percent": each.normalize == "ratio_to_pct"}
        for name, each in declared.items()
        if canonical(str(name)) not in FACTS
    }
    return {
        "schema": SCHEMA,
        "rules": pack.rules,
        "facts": facts,
        "soc": () if set(soc) == _EVERY_SOC else soc,
    }


def vendor_rule(written: Any) -> dict[str, Any]:
    rule = msgspec.convert(written, _Rule)
    severity = _Severity(rule.severity) if isinstance(rule.severity, str) else rule.severity
    if severity.bands and severity.metric is None:
        raise ValueError(tr("`severity` has `bands`, but no `metric` to put in them"))
    tested = {name for test in parse_condition(rule.condition).tests() for name in (test.fact, test.other)}
    if optional := next((name for name in rule.metrics_optional if canonical(name) in tested), None):
        raise ValueError(tr("`condition` needs {fact}, which is listed as optional", fact=optional))
    routing = rule.routing or _Routing()
    notes = [*_bands(severity), *map(_note, rule.counter_evidence)]
    always = [routing.note]
    if rule.speedup_range:
        low, high = rule.speedup_range
        always.append(tr("The pack expects a gain of {low:g}x to {high:g}x.", low=low, high=high))
    notes += [{"when": rule.condition, "text": _literal(text)} for text in always if text]
    cards = (ref.rpartition("/")[2].removesuffix(".md") for ref in rule.mechanism_refs)
    return {
        "id": rule.id,
        "title": _literal(rule.name),
        "when": rule.condition,
        "requires": [name for name in rule.metrics_required if name != _BUSIEST_PIPE],
        "severity": severity.default,
        "confidence": rule.confidence,
        "notes": notes,
        "watch": rule.watch and _note(rule.watch),
        "suppresses": _disabled(routing),
        "advice": [lever for card in cards for lever in _LEVERS_OF_CARD.get(card, ())],
    }


def _literal(text: str) -> str:
    return text.replace("{", "{{")


def _note(remark: _Remark) -> dict[str, Any]:
    return {"when": remark.condition, "text": _literal(remark.note)}


def _bands(severity: _Severity) -> list[dict[str, Any]]:
    notes: list[dict[str, Any]] = []
    for band in severity.bands:
        low, high = -1e299 if band.min is None else band.min, 1e299 if band.max is None else band.max
        within = {"metric": severity.metric, "op": "between", "value": [low, high]}
        earlier = {"any": [note["when"] for note in notes]} if notes else None
        notes.append({"when": within, "unless": earlier, "severity": band.level, "text": _literal(band.note)})
    return notes


def _disabled(routing: _Routing) -> list[str]:
    ids: list[str] = []
    for entry in routing.on_hit if isinstance(routing.on_hit, list) else [routing.on_hit]:
        named = entry if isinstance(entry, str) else entry.get("disable_rule", [])
        ids += [named] if isinstance(named, str) else named
    return [each for each in ids if each != "disable_rule"]
