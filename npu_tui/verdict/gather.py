"""Every fact that a kernel's capture holds, from the source that can be trusted for it."""

from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from npu_tui.analysis.dependencies.path import CriticalPath, split
from npu_tui.analysis.floor.least_time import Floor
from npu_tui.analysis.kernel import KernelStats
from npu_tui.analysis.launch_lengths import stalls_of
from npu_tui.analysis.memory import MemoryUse
from npu_tui.analysis.occupancy import SideLoad
from npu_tui.analysis.source import user_frame
from npu_tui.model.arrays import median
from npu_tui.model.capture import Kernel
from npu_tui.model.language import marked
from npu_tui.model.pipes import SIDES, Side
from npu_tui.model.trace import Trace, task_label
from npu_tui.verdict.budget import time_budget
from npu_tui.verdict.causes import Counts, shipped_counts
from npu_tui.verdict.cores import SideTime, add_core_facts, sides_in_tables
from npu_tui.verdict.counted import CounterColumn, add_chip_traffic, add_counter_facts
from npu_tui.verdict.facts import GIVEN, Facts, given_facts
from npu_tui.verdict.instructions import add_instruction_facts
from npu_tui.verdict.obstacles import Obstacle, runs_elsewhere, trusted_loads
from npu_tui.verdict.operators import add_operator_facts
from npu_tui.verdict.ranking import Hint
from npu_tui.verdict.result import Budget, Language
from npu_tui.verdict.shapes import add_cube_use, add_rates, add_shape_facts
from npu_tui.verdict.sides import add_pipes, add_trace, relate_sides
from npu_tui.verdict.vocabulary import FACTS, MC2_FACTS, PART_FACTS

Replay = Callable[[Collection[str]], float | None]
"""The speed-up of the trace if these pipes' work took no time; None where it cannot be replayed."""

_LEAST_GAPS = 2
_COUNTED = tuple(name for name, fact in FACTS.items() if "PipeUtilization" in fact.need.collect)
_WHOLE_PATH_PCT = 80
"""A critical path that explains less may have missed a pipe."""


class Evidence(Struct, frozen=True, eq=False):
    sides: tuple[Facts, ...]
    """The longest side first. A kernel of which no side is known still has one entry."""
    times: dict[Side | None, SideTime] = {}
    obstacle: Obstacle | None = None
    stats: KernelStats | None = None
    memory: MemoryUse | None = None
    replay: Replay | None = None
    step_us: float | None = None
    """In a model: the time of the run that holds all of the kernel's launches."""
    budget: Budget | None = None
    counts: Counts = {}
    hints: Sequence[Hint] = ()
    all_clear: str = marked("The device is kept busy")
    """The headline where nothing is at fault."""

    @property
    def floor(self) -> Floor | None:
        return self.stats.floor if self.stats else None


def kernel_evidence(
    stats: KernelStats,
    given: Mapping[str, float],
    columns: Mapping[str, CounterColumn],
    *,
    path: CriticalPath | None = None,
    replay: Replay | None = None,
    step_us: float | None = None,
    written_in: Language | None = None,
    hints: Sequence[Hint] = (),
) -> Evidence:
    kernel = stats.kernel
    loads, obstacle = trusted_loads(stats)
    memory = stats.memory
    shared = _kernel_facts(stats, memory, given, obstacle)
    shared.written_in = written_in
    shared.put(
        "launches",
        in_model=step_us is not None,
        measured=bool(loads or stats.floor or (kernel.tensors and not kernel.failure)),
    )
    _add_path(shared, stats, path)

    sides, times = [], {}
    for side, load in _sides(kernel, loads).items():
        facts = shared.copy_for(side)
        if timing := _add_side(facts, stats, side, load):
            times[facts.side] = timing
        if not (obstacle and obstacle.decisive):
            add_counter_facts(facts, stats, memory, columns)
        sides.append(facts)
    sides = sides or [shared]
    for facts in sides:
        add_instruction_facts(facts, stats.instructions)
    relate_sides(sides, times)
    for facts in sides:
        add_rates(facts, stats)
    add_cube_use(sides, stats)
    if any(facts.pipes for facts in sides):
        obstacle = None
    elif obstacle is None:
        obstacle = Obstacle(marked("No pipe counters to judge by"), sides[0].need("busiest_pct"))
    budget = None if runs_elsewhere(kernel) else time_budget(sides, times, stats.floor)
    _add_parts(sides, budget)
    return Evidence(
        sides=tuple(sides),
        times=times,
        obstacle=obstacle,
        stats=stats,
        memory=memory,
        replay=replay,
        step_us=step_us,
        budget=budget,
        counts=shipped_counts(),
        hints=hints,
        all_clear=marked("No single limit stands out"),
    )


def _add_parts(sides: Sequence[Facts], budget: Budget | None) -> None:
    if budget is not None:
        shares_pct = {name: 100 * budget.share(*parts) for name, parts in PART_FACTS.items()}
        for facts in sides:
            facts.put("budget", **shares_pct)


def _sides(kernel: Kernel, loads: tuple[SideLoad, ...]) -> dict[Side, SideLoad | None]:
    if loads:
        return {load.side: load for load in loads}
    return dict.fromkeys([side for side in SIDES if side == kernel.kind] or sides_in_tables(kernel))


def _add_side(facts: Facts, stats: KernelStats, side: Side, load: SideLoad | None) -> SideTime | None:
    kernel = stats.kernel
    if kernel.counters and kernel.counters.shared_core:
        facts.words["side"] = "AI"
    else:
        facts.put("launches", cube_side=side == "cube")
    if load is not None:
        add_pipes(facts, load)
        add_trace(facts, stats, load)
    return add_core_facts(facts, kernel, side, load)


def _kernel_facts(
    stats: KernelStats, memory: MemoryUse | None, given: Mapping[str, float], obstacle: Obstacle | None
) -> Facts:
    kernel, facts = stats.kernel, given_facts(given)
    facts.family = kernel.chip.family if kernel.chip else None
    add_operator_facts(facts, kernel)
    if kernel.isolation:
        facts.put("isolation runs", **kernel.isolation.facts)
    elif facts.operators != "mc2" and not any(name in given for name in MC2_FACTS):
        facts.void.update(MC2_FACTS)
    if obstacle is not None:
        facts.lack(obstacle.need, *_COUNTED)
    _add_stalled_launches(facts, kernel)
    if elsewhere := runs_elsewhere(kernel):
        # Their time is the host's or the network's, so the rules on launching a kernel do not apply.
        facts.lack(elsewhere.need, *FACTS)
        return facts
    _add_launch(facts, kernel)
    facts.put(GIVEN, gm_least_pct=given.get("gm_peak_pct"), traffic_pct=given.get("gm_peak_pct"))
    vouched = any(name.endswith("_peak_pct") for name in given)
    facts.put("chip", peaks_known=vouched or (kernel.chip is not None and kernel.chip.peaks_listed))
    if samples := sum(kernel.stalls.values()):
        facts.words["stall"] = reason = max(kernel.stalls, key=lambda reason: kernel.stalls[reason])
        facts.put("counters", top_stall_pct=100 * kernel.stalls[reason] / samples)
    elif facts.family not in (None, "a5"):
        # Only Ascend 950 can sample stalls.
        facts.void.add("top_stall_pct")
    if memory is not None:
        add_chip_traffic(facts, kernel, memory)
    add_shape_facts(facts, stats, memory)
    return facts


def _add_launch(facts: Facts, kernel: Kernel) -> None:
    gaps = kernel.gaps_us[np.isfinite(kernel.gaps_us)]
    in_application = kernel.timing == "application profile"
    source = "trace" if kernel.timing == "trace" else "launches"
    facts.put(source, task_duration_us=kernel.duration_us or None)
    facts.put(
        "launches",
        launches=kernel.launches,
        in_application=in_application,
        mixed=kernel.kind == "mix" or bool(kernel.vector_blocks),
        beside_us=median(kernel.beside_us) if len(kernel.beside_us) else 0,
        simulated=kernel.mode == "simulator" or kernel.timing == "trace",
        host_dispatch_us=median(gaps) if len(gaps) >= _LEAST_GAPS and kernel.launches > 2 else None,
    )
    facts.put("chip", clock_mhz=kernel.clock_mhz or None, rated_mhz=kernel.rated_mhz or None)


def _add_stalled_launches(facts: Facts, kernel: Kernel) -> None:
    durations, stalled = kernel.steady_us, stalls_of(kernel)
    if not len(stalled):
        facts.void.update(("stalled_pct", "stalled_launches", "median_us", "longest_us", "longest_launch"))
        return
    facts.put(
        "launches",
        launches=kernel.launches,
        median_us=kernel.duration_us,
        stalled_launches=len(stalled),
        stalled_pct=100 * stalled.sum() / durations.sum(),
        longest_us=durations.max(),
        longest_launch=kernel.warm_up + int(durations.argmax()) + 1,
    )


def _add_path(facts: Facts, stats: KernelStats, path: CriticalPath | None) -> None:
    trace = stats.kernel.trace
    if trace is None or trace.has_pipes:
        facts.void.add("chain_pct")
    if trace is None or path is None or not path.span or not path.length:
        return
    if not trace.has_pipes:
        facts.put("trace", chain_pct=path.explained_pct)
    elif not stats.trace_mismatch:
        if path.explained_pct >= _WHOLE_PATH_PCT:
            facts.on_path = {pipe: held / path.span for pipe, held in path.by_pipe.items()}
        opcode, held = next(iter(path.by_opcode.items()))
        named = [index for index, name in enumerate(trace.names) if task_label(name) == opcode]
        facts.words["opcode"] = opcode
        facts.words["opcode_pipe"] = _main_pipe(trace, path, np.isin(trace.events.name[path.events], named))
        facts.put("trace", path_opcode_pct=100 * held / path.span)
        for line, held in _by_line(trace, path).most_common(1):
            codes = [code for code in path.by_code if _line_of(trace, code) == line]
            facts.words["line"] = line
            facts.words["line_pipe"] = _main_pipe(trace, path, np.isin(trace.events.code[path.events], codes))
            facts.put("trace", path_line_pct=100 * held / path.span)


def _by_line(trace: Trace, path: CriticalPath) -> Counter[str]:
    lines: Counter[str] = Counter()
    for code, held in path.by_code.items():
        if line := _line_of(trace, code):
            lines[line] += held
    return lines


def _line_of(trace: Trace, code: int) -> str:
    return (user_frame(trace.codes[code]) or "").rpartition("/")[2]


def _main_pipe(trace: Trace, path: CriticalPath, is_chosen: NDArray[np.bool_]) -> str:
    """That on which the chosen events of the path work longest."""
    events = path.events[is_chosen]
    lengths = trace.events.end[events] - trace.events.start[events]
    pipes = [lane.name for _, lane in trace.lanes()]
    return next(iter(split(pipes, trace.lane_numbers(events), lengths)), "")
