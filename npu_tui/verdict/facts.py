"""What is known of one side of a kernel, and the facts that follow from others."""

from collections.abc import Callable, Iterable, Mapping
from math import isfinite

from msgspec import Struct, field
from msgspec.structs import replace

from npu_tui.analysis.occupancy import SideLoad
from npu_tui.model.chips import Family
from npu_tui.model.counters import Values
from npu_tui.model.language import marked
from npu_tui.model.pipes import Side
from npu_tui.verdict.fact import Need, unset
from npu_tui.verdict.result import Language
from npu_tui.verdict.vocabulary import FACTS, PIPE_FACTS

GIVEN = "--set"


class Facts(Struct, eq=False):
    """The facts of a whole kernel together with those of one side. A fact is known, void or missing."""

    side: Side | None = None
    values: dict[str, float] = field(default_factory=dict)
    sources: dict[str, str] = field(default_factory=dict)
    void: set[str] = field(default_factory=set)
    """Facts that do not apply, such as CUBE on a vector core. A test of one is false, not unknown."""
    needs: dict[str, Need] = field(default_factory=dict)
    """Why a fact is missing, where this capture has a reason of its own."""
    words: dict[str, str] = field(default_factory=dict)
    rows: dict[str, tuple[float, Values]] = field(default_factory=dict)
    """For a fact that pools the cores or the launches: a factor, and each one's value before it."""
    load: SideLoad | None = None
    """Where the pipe figures come from."""
    family: Family | None = None
    """The chip's."""
    operators: str | None = None
    """The family of operators, such as `matmul`."""
    written_in: Language | None = None
    on_path: dict[str, float] = field(default_factory=dict)
    """By pipe, its share of the critical path; empty where no path is known."""
    shrinking: tuple[str, ...] = ()
    """While a rule's ceiling is worked out: the pipes that its advice shortens too."""

    def put(self, source: str, **values: float | None) -> None:
        """Records what is known. What the user gave stands."""
        known, sources = self.values, self.sources
        for name, value in values.items():
            if value is not None and isfinite(value) and (name not in sources or sources[name] != GIVEN):
                known[name] = float(value)
                sources[name] = source

    def lack(self, need: Need, *names: str) -> None:
        self.needs.update(dict.fromkeys(names, need))

    def lacking(self, names: Iterable[str]) -> list[str]:
        return [name for name in names if name not in self.values and name not in self.void]

    def need(self, name: str) -> Need:
        return self.needs.get(name) or (FACTS[name].need if name in FACTS else unset(name))

    def copy_for(self, side: Side | None) -> "Facts":
        words = self.words | ({"side": side} if side else {})
        values, sources, needs = dict(self.values), dict(self.sources), dict(self.needs)
        return replace(
            self,
            side=side,
            values=values,
            sources=sources,
            void=set(self.void),
            needs=needs,
            words=words,
            rows={},
        )

    @property
    def pipes(self) -> dict[str, float]:
        return {pipe: self.values[name] for pipe, name in PIPE_FACTS.items() if name in self.values}


def given_facts(given: Mapping[str, float]) -> Facts:
    return Facts(values=dict(given), sources=dict.fromkeys(given, GIVEN))


def _share(part: float, whole: float) -> float:
    return 100 * part / whole


def _capped_share(part: float, whole: float) -> float:
    """For a `whole` that is only the least that it can be."""
    return min(_share(part, whole), 100)


_FORMULAS: tuple[tuple[str, tuple[str, ...], Callable[..., float]], ...] = (
    ("cores_used_pct", ("working_cores", "physical_cores"), _capped_share),
    ("waves", ("block_dim", "most_cores"), lambda blocks, cores: blocks / cores),
    ("tail_ratio", ("time_max_us", "time_mean_us"), lambda most, mean: most / mean),
    ("tail_us", ("time_max_us", "time_mean_us"), lambda most, mean: most - mean),
    ("imbalance_pct", ("time_max_us", "time_min_us"), lambda most, least: _share(most - least, most)),
    ("overhead_us", ("core_time_us", "task_duration_us"), lambda core, task: max(task - core, 0)),
    ("overhead_pct", ("overhead_us", "task_duration_us"), _share),
    ("host_dispatch_pct", ("host_dispatch_us", "task_duration_us"), _share),
    ("clock_pct", ("clock_mhz", "rated_mhz"), _share),
    ("r_value", ("t_compute_us", "t_comm_us"), lambda compute, comm: compute / comm),
    ("mte2_pollution_gap", ("mte2_ratio_full", "mte2_ratio_pure"), lambda full, pure: full - pure),
    ("mte2_pure_ratio_pct", ("mte2_ratio_pure", "mte2_ratio_full"), _share),
)
"""Each fact, what it follows from, and how. One may use those above it."""

PIPE_SUMMARIES = ("busiest_pct", "top_worker_pct", "second_worker_pct", "worker_sum_pct", "pipe_sum_pct")


def _source(facts: Facts, names: Iterable[str]) -> str:
    sources = [facts.sources[name] for name in names]
    return GIVEN if GIVEN in sources else sources[0]


def derive(facts: Facts) -> None:
    for name, inputs, formula in _FORMULAS:
        _derive_one(facts, name, inputs, formula)
    _summarise_pipes(facts)


def _derive_one(facts: Facts, name: str, inputs: tuple[str, ...], formula: Callable[..., float]) -> None:
    arguments = []
    for each in inputs:
        if each not in facts.values:
            facts.needs.setdefault(name, facts.need(each))
            if each in facts.void:
                facts.void.add(name)
            return
        arguments.append(facts.values[each])
    try:
        facts.put(_source(facts, inputs), **{name: formula(*arguments)})
    except ZeroDivisionError:
        facts.needs[name] = Need(
            marked("it divides by 0: check {facts}"), values={"facts": ", ".join(inputs)}
        )


def _summarise_pipes(facts: Facts) -> None:
    pipes = facts.pipes
    working = {pipe: pct for pipe, pct in pipes.items() if pipe != "SCALAR"}
    source = _source(facts, map(PIPE_FACTS.__getitem__, pipes)) if pipes else ""
    if working:
        facts.words["top_worker"] = max(working, key=working.__getitem__)
        facts.put(source, busiest_known_pct=max(working.values()))
        if "SCALAR" in pipes:
            facts.put(source, scalar_lead=pipes["SCALAR"] / max(sum(working.values()), 1))
    # A counter group can hold the compute pipes alone. The busiest of those is not the busiest pipe.
    if lacking := facts.lacking(PIPE_FACTS.values()):
        facts.lack(facts.need(lacking[0]), *PIPE_SUMMARIES)
        return
    workers = sorted([0, 0, *working.values()], reverse=True)
    facts.words["busiest"] = max(pipes, key=pipes.__getitem__)
    facts.words.setdefault("top_worker", "SCALAR")
    facts.put(
        source,
        busiest_pct=max(pipes.values()),
        top_worker_pct=workers[0],
        second_worker_pct=workers[1],
        worker_sum_pct=sum(workers),
        pipe_sum_pct=sum(pipes.values()),
    )
