"""Every fact that a kernel's capture holds, from the source that can be trusted for it."""

from collections import Counter
from collections.abc import Callable, Mapping

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from npu_tui.analysis.kernel import KernelStats
from npu_tui.analysis.memory import MemoryUse, memory_use
from npu_tui.analysis.occupancy import WORKING_SHARE, SideLoad
from npu_tui.analysis.run import RunSplit
from npu_tui.model.capture import Kernel
from npu_tui.model.pipes import SIDES, Side
from npu_tui.verdict.cores import SideTime, add_core_facts
from npu_tui.verdict.counted import CounterColumn, add_chip_traffic, add_counter_facts
from npu_tui.verdict.fact import Need
from npu_tui.verdict.facts import GIVEN, Facts, derive, given_facts
from npu_tui.verdict.vocabulary import FACTS, PIPE_COUNTERS, PIPE_FACTS

Replay = Callable[[str], float | None]
"""The speed-up of the trace if a pipe's work took no time; None where it cannot be replayed."""

LIMITING_SIDE_PCT = 50
_LEAST_GAPS = 2
_TRACE_FACTS = ("bubble_pct", "overlap_pct", "hidden_pct", "hideable_pct", "steady_pct")
_NO_PIPES = {
    "aicpu": ("Runs on the AI CPU, which has no pipes", "it runs on the AI CPU, which has no pipe counters"),
    "communication": ("A communication task has no pipes", "a communication task runs on no AI core"),
    "other": ("Runs outside the AI cores", "this kind of task has no pipe counters"),
}


class Obstacle(Struct, frozen=True):
    """Why the pipes cannot be judged."""

    headline: str
    need: Need
    decisive: bool = False
    """The data is wrong, not just scarce, so no finding makes up for it."""


class Evidence(Struct, frozen=True, eq=False):
    sides: tuple[Facts, ...]
    """The longest side first. A kernel of which no side is known still has one entry."""
    times: dict[Side | None, SideTime] = {}
    obstacle: Obstacle | None = None
    stats: KernelStats | None = None
    memory: MemoryUse | None = None
    replay: Replay | None = None


def run_evidence(split: RunSplit, given: Mapping[str, float]) -> Evidence:
    facts = given_facts(given)
    facts.put(
        "launches",
        run_us=split.span_us,
        compute_pct=split.compute_pct,
        exposed_comm_pct=split.communication_pct,
        idle_pct=split.idle_pct,
    )
    return Evidence((facts,))


def kernel_evidence(
    stats: KernelStats,
    given: Mapping[str, float],
    columns: Mapping[str, CounterColumn],
    *,
    chain_pct: float | None = None,
    replay: Replay | None = None,
) -> Evidence:
    kernel = stats.kernel
    loads, obstacle = _trusted_loads(stats)
    memory = memory_use(kernel) if _has_memory_counters(kernel) else None
    shared = _kernel_facts(kernel, memory, given, obstacle)
    shared.put("trace", chain_pct=chain_pct)
    if chain_pct is None and not (kernel.trace and not kernel.trace.has_pipes):
        shared.void.add("chain_pct")

    sides, times = [], {}
    by_side: dict[Side, SideLoad | None] = {load.side: load for load in loads}
    for side, load in (by_side or {side: None for side in SIDES if side == kernel.kind}).items():
        facts = shared.copy_for(side)
        if kernel.counters and kernel.counters.shared_core:
            facts.words["side"] = "AI"
        if timing := add_core_facts(facts, kernel, side, load):
            times[facts.side] = timing
        if load is not None:
            _add_pipes(facts, load)
            _add_trace(facts, stats, load)
        if not (obstacle and obstacle.decisive):
            add_counter_facts(facts, stats, memory, columns)
        sides.append(facts)
    sides = sides or [shared]
    _relate_sides(sides, times)
    if all("busiest_pct" in facts.values for facts in sides):
        obstacle = None
    elif obstacle is None:
        obstacle = Obstacle("No pipe counters to judge by", sides[0].need("busiest_pct"))
    return Evidence(tuple(sides), times, obstacle, stats, memory, replay)


def _has_memory_counters(kernel: Kernel) -> bool:
    """Spares the thousands of kernels of a profile that has pipe counters only."""
    return kernel.counters is not None and kernel.counters.sections != {"PipeUtilization"}


def _runs_elsewhere(kernel: Kernel) -> Obstacle | None:
    if kernel.kind not in _NO_PIPES or kernel.counters or kernel.trace:
        return None
    headline, reason = _NO_PIPES[kernel.kind]
    return Obstacle(headline, Need(reason), True)


def _trusted_loads(stats: KernelStats) -> tuple[tuple[SideLoad, ...], Obstacle | None]:
    kernel = stats.kernel
    if kernel.failure:
        return (), Obstacle("The profiler collected nothing", Need(kernel.failure), True)
    if elsewhere := _runs_elsewhere(kernel):
        return (), elsewhere
    distrust = kernel.counters.distrust if kernel.counters else None
    counted = () if distrust else stats.active("counters")
    if counted and all("MTE2" in load.busy_pct for load in counted):
        return counted, None
    if _only_idle_cores_traced(stats):
        reason = f"the cores that work ({', '.join(kernel.untraced_cores[:4])}) have no trace"
        return (), Obstacle("Only idle cores were traced", Need(reason), True)
    if traced := stats.active("trace"):
        return traced, None
    if distrust:
        return (), Obstacle("The counters cannot support a verdict", Need(distrust), True)
    if kernel.trace is not None and not counted:
        reason = "a task's time does not tell which pipe limits it; profile its kernel alone"
        return (), Obstacle("The trace shows tasks, not pipes", Need(reason, PIPE_COUNTERS.collect))
    return counted, None


def _only_idle_cores_traced(stats: KernelStats) -> bool:
    kernel = stats.kernel
    if not kernel.untraced_cores:
        return False
    calls: Counter[str] = Counter()
    for instruction in kernel.instructions:
        calls[instruction.core] += instruction.calls or 0
    traced = max((calls[core.name] for core in stats.cores), default=0)
    return traced <= WORKING_SHARE * max(calls.values(), default=0)


def _kernel_facts(
    kernel: Kernel, memory: MemoryUse | None, given: Mapping[str, float], obstacle: Obstacle | None
) -> Facts:
    facts = given_facts(given)
    if obstacle is not None:
        counted = (name for name, fact in FACTS.items() if "PipeUtilization" in fact.need.collect)
        facts.lack(obstacle.need, *counted)
    if elsewhere := _runs_elsewhere(kernel):
        # Their time is the host's or the network's, so the rules on launching a kernel do not apply.
        facts.lack(elsewhere.need, *FACTS)
        return facts
    gaps = kernel.gaps_us[np.isfinite(kernel.gaps_us)]
    facts.put(
        "trace" if kernel.timing == "trace" else "launches", task_duration_us=kernel.duration_us or None
    )
    facts.put(
        "launches",
        launches=kernel.launches,
        in_application=kernel.timing == "application profile",
        simulated=kernel.mode == "simulator" or kernel.timing == "trace",
        host_dispatch_us=float(np.median(gaps)) if len(gaps) >= _LEAST_GAPS and kernel.launches > 2 else None,
    )
    facts.put("chip", clock_mhz=kernel.clock_mhz or None, rated_mhz=kernel.rated_mhz or None)
    facts.put(GIVEN, gm_least_pct=given.get("gm_peak_pct"), traffic_pct=given.get("gm_peak_pct"))
    vouched = any(name.endswith("_peak_pct") for name in given)
    facts.put("chip", peaks_known=vouched or (kernel.chip is not None and kernel.chip.peaks_listed))
    if samples := sum(kernel.stalls.values()):
        facts.words["stall"] = reason = max(kernel.stalls, key=lambda reason: kernel.stalls[reason])
        facts.put("counters", top_stall_pct=100 * kernel.stalls[reason] / samples)
    elif kernel.chip and kernel.chip.family != "a5":
        facts.lack(Need("only Ascend 950 can sample stalls"), "top_stall_pct")
    if memory is not None:
        add_chip_traffic(facts, kernel, memory)
    return facts


def _add_pipes(facts: Facts, load: SideLoad) -> None:
    facts.load = load
    facts.put(load.source, **{PIPE_FACTS[pipe]: pct for pipe, pct in load.busy_pct.items()})
    facts.rows = {PIPE_FACTS[pipe]: 100 * load.share[pipe][load.working] for pipe in load.busy_pct}
    if load.source == "trace" or "MTE2" in load.busy_pct:
        facts.void.update(name for pipe, name in PIPE_FACTS.items() if pipe not in load.busy_pct)


def _add_trace(facts: Facts, stats: KernelStats, load: SideLoad) -> None:
    cores = [core for core in stats.working_cores if (core.side or "vector") == facts.side]
    traced = bool(cores) and not (stats.trace_mismatch and load.source != "trace")
    facts.put("trace", traced=traced)
    if not traced:
        facts.void.update(_TRACE_FACTS)
        return
    span = sum(core.span for core in cores)
    mains = [(core, core.main_pipe) for core in cores if core.main_pipe]
    loading = [(core, main) for core, main in mains if core.busy.get("MTE2")]
    both = sum(core.overlaps[main]["MTE2"] for core, main in loading)
    shorter = sum(min(core.busy[main], core.busy["MTE2"]) for core, main in loading)
    either = sum(core.busy[main] + core.busy["MTE2"] for core, main in loading) - both
    if mains:
        facts.put("trace", bubble_pct=100 - 100 * sum(core.busy[main] for core, main in mains) / span)
    if shorter:
        facts.put("trace", overlap_pct=100 * both / either, hidden_pct=100 * both / shorter)
        facts.put("trace", hideable_pct=100 * shorter / span)
    busiest = load.busiest or ""
    if window := sum(core.active.get(busiest, 0) for core in cores):
        facts.put("trace", steady_pct=100 * sum(core.busy.get(busiest, 0) for core in cores) / window)
    facts.void.update(name for name in _TRACE_FACTS if name not in facts.values)


def _relate_sides(sides: list[Facts], times: dict[Side | None, SideTime]) -> None:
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
    limiting = [facts for facts in sides if facts.values.get("side_pct", 100) >= LIMITING_SIDE_PCT] or sides
    unknown = next((facts for facts in limiting if "busiest_pct" not in facts.values), None)
    top = max(limiting, key=lambda facts: facts.values.get("busiest_pct", 0))
    for facts in sides:
        if unknown is not None:
            facts.lack(unknown.need("busiest_pct"), "kernel_busiest_pct")
        else:
            facts.put(top.sources["busiest_pct"], kernel_busiest_pct=top.values["busiest_pct"])


def _add_core_time(facts: Facts, load: SideLoad, longest: SideTime, exact: bool) -> None:
    overhead = ("overhead_us", "overhead_pct")
    if load.source == "trace":
        facts.lack(Need("a trace does not show the launch", PIPE_COUNTERS.collect), *overhead)
    elif not exact:
        facts.lack(Need("a core may run several blocks, so its time is unknown"), "core_time_us", *overhead)
    elif longest.unit == "us":
        averaged = load.rows_are == "launches" and facts.values.get("block_dim") != 1
        facts.put("counters", core_time_us=longest.core, core_time_is_mean=averaged)
