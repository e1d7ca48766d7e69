"""Facts on the pipes of one side, and on how the two sides stand to each other."""

from msgspec.structs import replace

from npu_tui.analysis.bubbles import CoreStats
from npu_tui.analysis.kernel import KernelStats
from npu_tui.analysis.occupancy import SideLoad
from npu_tui.model.language import marked
from npu_tui.model.pipes import Side
from npu_tui.verdict.cores import SideTime
from npu_tui.verdict.fact import Need
from npu_tui.verdict.facts import GIVEN, Facts, derive
from npu_tui.verdict.vocabulary import PIPE_COUNTERS, PIPE_FACTS

_LIMITING_SIDE_PCT = 50
_PIPES_OF: dict[Side, tuple[str, ...]] = {
    "cube": ("MTE2", "MTE1", "CUBE", "SCALAR"),
    "vector": ("MTE2", "VECTOR", "MTE3", "SCALAR"),
}
"""Those that every chip and version counts. FIXP is not among them."""
_TRACE_FACTS = ("bubble_pct", "overlap_pct", "hidden_pct", "hideable_pct", "steady_pct")


def add_pipes(facts: Facts, load: SideLoad) -> None:
    facts.load = load
    facts.put(load.source, **{PIPE_FACTS[pipe]: pct for pipe, pct in load.busy_pct.items()})
    facts.rows = {PIPE_FACTS[pipe]: (100, load.share[pipe]) for pipe in load.busy_pct}
    # In a trace, a pipe with no lane did not work. Among counters, one with no figure is unknown.
    unknown = _PIPES_OF[load.side] if load.source == "counters" else ()
    absent = PIPE_FACTS.keys() - load.busy_pct.keys()
    facts.void.update(PIPE_FACTS[pipe] for pipe in absent.difference(unknown))


def add_trace(facts: Facts, stats: KernelStats, load: SideLoad) -> None:
    cores = [core for core in stats.working_cores if (core.side or "vector") == facts.side]
    traced = bool(cores) and not (stats.trace_mismatch and load.source != "trace")
    facts.put("trace", traced=traced)
    if not traced:
        facts.void.update(_TRACE_FACTS)
        return
    _add_overlap(facts, cores)
    busiest = load.busiest or ""
    if window := sum(core.active.get(busiest, 0) for core in cores):
        facts.put("trace", steady_pct=100 * sum(core.busy.get(busiest, 0) for core in cores) / window)
    facts.void.update(name for name in _TRACE_FACTS if name not in facts.values)


def _add_overlap(facts: Facts, cores: list[CoreStats]) -> None:
    """Of the main pipe and MTE2, pooled over the cores."""
    span = sum(core.span for core in cores)
    computing = both = shorter = either = 0
    for core in cores:
        if core.main_pipe is None:
            continue
        main, loading = core.busy[core.main_pipe], core.busy.get("MTE2", 0)
        computing += main
        if loading:
            together = core.overlaps[core.main_pipe]["MTE2"]
            both += together
            shorter += min(main, loading)
            either += main + loading - together
    if computing:
        facts.put("trace", bubble_pct=100 - 100 * computing / span)
    if shorter:
        facts.put("trace", overlap_pct=100 * both / either, hidden_pct=100 * both / shorter)
        facts.put("trace", hideable_pct=100 * shorter / span)


def relate_sides(sides: list[Facts], times: dict[Side | None, SideTime]) -> None:
    """Adds what depends on both sides, derives the rest, and puts the longest side first."""
    sides.sort(key=lambda facts: -times[facts.side].core if facts.side in times else 0)
    longest = times.get(sides[0].side)
    for facts in sides:
        if facts.load is not None and longest is not None and (timing := times.get(facts.side)):
            facts.put(facts.load.source, side_pct=100 * timing.core / longest.core, sides=len(sides))
            _add_core_time(facts, facts.load, longest, all(each.exact for each in times.values()))
            given = (pipe for pipe, name in PIPE_FACTS.items() if facts.sources.get(name) == GIVEN)
            busy = {pipe: timing.core * min(facts.pipes[pipe] / 100, 1) for pipe in given}
            times[facts.side] = replace(timing, busy=timing.busy | busy)
        derive(facts)
    _add_busiest(sides)


def _add_busiest(sides: list[Facts]) -> None:
    """A side that is much shorter than the other limits nothing."""
    limiting = [facts for facts in sides if facts.values.get("side_pct", 100) >= _LIMITING_SIDE_PCT] or sides
    unknown = next((facts for facts in limiting if "busiest_pct" not in facts.values), None)
    top = max(limiting, key=lambda facts: facts.values.get("busiest_pct", 0))
    for facts in sides:
        if unknown is not None:
            facts.lack(unknown.need("busiest_pct"), "kernel_busiest_pct")
        else:
            facts.put(top.sources["busiest_pct"], kernel_busiest_pct=top.values["busiest_pct"])
        if other := next((other for other in limiting if other is not facts), None):
            facts.put("counters", other_side_pct=other.values.get("top_worker_pct"))
        else:
            facts.void.add("other_side_pct")


def _add_core_time(facts: Facts, load: SideLoad, longest: SideTime, exact: bool) -> None:
    overhead = ("overhead_us", "overhead_pct")
    if load.source == "trace":
        facts.lack(Need(marked("a trace does not show the launch"), PIPE_COUNTERS.collect), *overhead)
    elif not exact:
        facts.lack(
            Need(marked("a core may run several blocks, so its time is unknown")), "core_time_us", *overhead
        )
    elif longest.unit == "us":
        averaged = load.rows_are == "launches" and facts.values.get("block_dim") != 1
        facts.put("counters", core_time_us=longest.core, core_time_is_mean=averaged)
