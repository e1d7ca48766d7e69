"""What the rule engine concludes."""

from typing import Literal

from msgspec import Struct

from npu_tui.model.pipes import Side

Outcome = Literal["NEEDS_OPTIMIZATION", "NEAR_LIMIT", "NO_BOUND_FOUND", "INSUFFICIENT_DATA"]
Severity = Literal["light", "moderate", "critical"]
SEVERITIES: tuple[Severity, ...] = ("light", "moderate", "critical")
Confidence = Literal["low", "medium", "high"]
LEAST_GAIN = 1.01
"""What can gain less is folded away, and is never the next step."""
Language = Literal["ascendc", "triton", "tilelang"]
Mark = Literal["done", "tried"]
Part = Literal[
    "floor",
    "busiest-pipe",
    "unexplained",
    "pipes-wait",
    "sides-wait",
    "scalar",
    "block-starts",
    "unused-cores",
    "uneven-cores",
    "slow-cores",
    "shared-cores",
    "launch",
]


def severities_from(least: Severity) -> tuple[Severity, ...]:
    return SEVERITIES[SEVERITIES.index(least) :]


class BudgetPart(Struct, frozen=True):
    cause: Part
    share: float
    """Of the kernel's time, as a fraction."""
    alone: float
    """The same if it is removed before any other part. Idle cores and idle pipes hide each other."""


class Budget(Struct, frozen=True):
    parts: tuple[BudgetPart, ...]
    """From the floor up. Their shares add up to 1."""
    total: float | None
    """None where the capture has only ratios."""
    unit: str
    """`us` or `cycles`."""
    pipe: str | None
    """The busiest beside SCALAR."""

    def share(self, *causes: Part) -> float:
        share = 0.0
        for part in self.parts:
            if part.cause in causes:
                share += part.share
        return share

    @property
    def parts_us(self) -> dict[Part, float]:
        """Empty where the time is not known in microseconds."""
        if self.total is None or self.unit != "us":
            return {}
        return {part.cause: part.share * self.total for part in self.parts}

    def saved_since(self, earlier: "Budget") -> dict[Part, float]:
        """By how many microseconds each part shrank, the largest saving first. One that grew is negative."""
        before, after = earlier.parts_us, self.parts_us
        if not before or not after:
            return {}
        saved = {part: before.get(part, 0) - after.get(part, 0) for part in before | after}
        return dict(sorted(saved.items(), key=lambda each: -each[1]))


class Measurement(Struct, frozen=True):
    """One fact that made a rule fire."""

    fact: str
    value: float
    source: str
    """`counters`, `trace`, `launches`, `chip`, `shapes` or `--set`."""
    text: str
    """The value against its threshold, such as `MTE2 busy 94% (> 80%)`."""


class Location(Struct, frozen=True):
    """Where a finding's evidence can be seen."""

    view: Literal["timeline", "cores", "memory", "source", "launches", "model"]
    side: Side | None = None
    core: str | None = None
    """A core of the trace, or a row's label in the counters."""
    pipe: str | None = None
    window: tuple[int, int] | None = None
    """On the timeline, in ticks."""
    edge: str | None = None
    topic: str | None = None
    """The part of the whole model's view."""
    file: str | None = None
    line: int | None = None


class Advice(Struct, frozen=True):
    """One change, worded for this kernel. Code in its text stands in backticks."""

    lever: str
    title: str
    text: str
    check: str
    """Which number should move afterwards."""


class EditPlace(Struct, frozen=True):
    """A line of the kernel's source."""

    file: str
    line: int
    """From 1."""
    text: str
    """The code there. It was read, not measured."""
    numbers: tuple[str, ...] = ()
    """What the names in `text` were worked out to be: `ROWS = 8192`."""


class Helped(Struct, frozen=True):
    """Of the tuning steps on hardware in which an edit's cause was large: in how many it was what helped."""

    steps: int
    of: int


class Edit(Advice, frozen=True):
    """An entry in the kernel's one list of changes."""

    rule_id: str
    """Of the finding whose cause it removes."""
    helped: Helped | None = None
    places: tuple[EditPlace, ...] = ()


class Done(Struct, frozen=True):
    """A lever that is left out because it is in place, or was tried."""

    lever: str
    reason: str
    title: str = ""
    marked: Mark | None = None
    """What the user marked it as."""


class Finding(Struct, frozen=True, kw_only=True):
    rule_id: str
    title: str
    """A few words."""
    sentence: str
    severity: Severity
    confidence: Confidence
    side: Side | None = None
    measurements: tuple[Measurement, ...] = ()
    ceiling: float | None = None
    """The most that removing this cause can gain, as a speed-up; None where the data sets no bound."""
    formula: str | None = None
    """How the ceiling was worked out, with this capture's numbers in it; or why there is none."""
    saves_us: float | None = None
    """The most that it can save over all of the kernel's launches; None for a rule without a ceiling."""
    step_gain: float | None = None
    """In a model: the same as a speed-up of the whole step."""
    related: tuple[str, ...] = ()
    """Other rules that fired for the same cause."""
    notes: tuple[str, ...] = ()
    """Counter-evidence that holds."""
    cautions: tuple[str, ...] = ()
    """The notes that lower the confidence of a finding that says stop."""
    first_step: str | None = None
    """The most promising change, in a few words."""
    levers: tuple[str, ...] = ()
    """The ids of the changes that apply, most promising first."""
    advice: tuple[Advice, ...] = ()
    """One for each of `levers`."""
    focus: str | None = None
    """The instruction or line that holds the critical path. The first advice starts with it."""
    doubt: str | None = None
    """Which edits the capture cannot tell apart, and what would."""
    collect: tuple[str, ...] = ()
    """The profiler's metrics that would settle `doubt`."""
    location: Location | None = None
    about: tuple[str, ...] = ()
    """The parts of the budget that it explains, with the pipe's name for the busiest pipe."""
    in_fix_list: bool = True
    """False for a kernel's finding that is no fix of a model."""


class Skipped(Struct, frozen=True):
    rule_id: str
    reason: str
    collect: tuple[str, ...] = ()
    """The profiler's metric names that would let it be judged, such as `L2Cache`."""


class Watch(Struct, frozen=True):
    """A rule that did not fire, and is close."""

    rule_id: str
    note: str


class Verdict(Struct, frozen=True, kw_only=True):
    outcome: Outcome
    headline: str
    """One short line that answers what limits the kernel."""
    reason: str | None = None
    """With INSUFFICIENT_DATA: one sentence on what is lacking."""
    findings: tuple[Finding, ...] = ()
    """The largest cause first, and then by ceiling."""
    budget: Budget | None = None
    edits: tuple[Edit, ...] = ()
    """Over all of a kernel's findings, the most promising first. A run has none."""
    done: tuple[Done, ...] = ()
    written_in: Language | None = None
    source_note: str | None = None
    """Which source was read, or why none was. None if there was no place that should have it."""
    is_librarys: bool = False
    """The kernel is taken for a library's, so its edits are for the caller."""
    watches: tuple[Watch, ...] = ()
    skipped: tuple[Skipped, ...] = ()
    passed: tuple[str, ...] = ()
    """Rules that were judged and did not fire."""

    def edits_for(self, finding: Finding) -> tuple[Advice, ...]:
        """Its advice. What is in the list of edits comes from there, with its lines."""
        listed: dict[str, Advice] = {edit.lever: edit for edit in self.edits}
        return tuple(listed.get(advice.lever, advice) for advice in finding.advice)
