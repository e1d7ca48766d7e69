"""The facts of a model's steps, its weights, its experts and its unfused chains."""

from collections.abc import Mapping

from npu_tui.analysis.application.avoidable import UnfusedChain
from npu_tui.analysis.application.row_counts import slowest_row_count
from npu_tui.analysis.application.serving import expert_exchange
from npu_tui.analysis.application.stats import RunStats
from npu_tui.analysis.launch_groups import short_label
from npu_tui.analysis.launch_lengths import sure_stalls
from npu_tui.model.language import tr
from npu_tui.verdict.facts import Facts, given_facts
from npu_tui.verdict.gather import Evidence
from npu_tui.verdict.operators import has_nz_weights

_KERNELS_SEARCHED_FOR_STALLS = 10


def share_pct(part: float, whole: float) -> float | None:
    return 100 * part / whole if whole > 0 else None


def add_model_facts(facts: Facts, stats: RunStats) -> None:
    facts.put("launches", serves=stats.serves)
    _add_steps(facts, stats)
    _add_weights(facts, stats)
    _add_row_counts(facts, stats)
    _add_experts(facts, stats)
    _add_stall(facts, stats)
    if chains := stats.avoidable.chains:
        _add_chain(facts, stats, chains[0])
    else:
        facts.put("launches", chain_share_pct=0)


def chain_evidence(stats: RunStats, chain: UnfusedChain, given: Mapping[str, float]) -> Evidence:
    facts = given_facts(given)
    facts.put("launches", run_us=stats.split.span_us)
    _add_chain(facts, stats, chain)
    return Evidence((facts,))


def _add_chain(facts: Facts, stats: RunStats, unfused: UnfusedChain) -> None:
    chain, compute_us = unfused.chain, stats.summed_compute_us
    facts.put(
        "launches",
        chain_us=chain.total_us,
        chain_share_pct=share_pct(chain.total_us, compute_us),
        chain_repeats=chain.count,
        chain_saves_us=unfused.saves_us,
        chain_saves_pct=share_pct(unfused.saves_us, stats.split.span_us),
        chain_floor_us=chain.floor_us,
    )
    facts.words["chain"] = chain.title
    facts.words["chain_advice"] = chain.advice or ""
    facts.words["chain_edit"] = tr("Rewrite this part of the model")
    if chain.replace_with:
        facts.words["chain_edit"] = tr("Call {call}", call=chain.replace_with)


def _add_steps(facts: Facts, stats: RunStats) -> None:
    if not stats.step_groups:
        return
    step = stats.step_groups[0].typical
    facts.put("launches", typical_step_us=step.time_us, step_idle_pct=share_pct(step.idle_us, step.time_us))
    if step.layers:
        facts.put(
            "launches",
            layer_idle_us=step.idle_in_layers_us,
            head_idle_us=step.idle_us - step.idle_in_layers_us,
        )
    first = next((group.typical for group in stats.step_groups if group.apart == "first"), None)
    if first and first.tokens == step.tokens:
        facts.put(
            "launches", first_step_pct=share_pct(max(first.time_us - step.time_us, 0), stats.split.span_us)
        )


def _add_weights(facts: Facts, stats: RunStats) -> None:
    streamed = stats.avoidable.weights
    total_us = streamed.total_us
    facts.put("launches", weights_us=total_us, weights_pct=share_pct(total_us, stats.split.span_us))
    if weights := stats.weights:
        facts.put(
            "shapes",
            weights_peak_pct=weights.reached_pct,
            weights_saves_us=weights.saves_us,
            weight_bits=weights.bits,
            weights_nz=all(has_nz_weights(stats.capture.kernels[part.kernel]) for part in streamed.parts),
        )


def _add_row_counts(facts: Facts, stats: RunStats) -> None:
    if (slow := slowest_row_count(stats.capture, stats.floors)) is None:
        facts.put("launches", slow_rows_pct=0)
        return
    facts.put(
        "shapes",
        slow_rows=slow.rows,
        better_rows=slow.better_rows,
        rows_gain=slow.speedup,
        slow_rows_pct=share_pct(slow.lost_us / stats.split.devices, stats.split.span_us),
    )


def _add_experts(facts: Facts, stats: RunStats) -> None:
    if (experts := expert_exchange(stats.communication)) is None:
        facts.put("launches", expert_wait_pct=0, expert_comm_pct=0)
        return
    facts.put(
        "launches",
        expert_wait_pct=share_pct(experts.wait_us, stats.split.span_us),
        expert_comm_pct=share_pct(experts.exposed_us, stats.split.communication_us),
    )
    if experts.first_wait_us is not None:
        facts.put("launches", first_dispatch_pct=share_pct(experts.first_wait_us, experts.wait_us))


def _add_stall(facts: Facts, stats: RunStats) -> None:
    """Of the kernel that loses the most time so, if that is most of its own."""
    lost_us = 0.0
    for kernel in stats.capture.kernels[:_KERNELS_SEARCHED_FOR_STALLS]:
        stalled, median_us = sure_stalls(kernel), kernel.duration_us or 0
        own_us = float((stalled - median_us).sum())
        if kernel.runs_on_cores and own_us > max(lost_us, (kernel.total_us or 0) / 2):
            lost_us = own_us
            facts.words["stalled_kernel"] = short_label(kernel)
            facts.put("launches", run_stalls=len(stalled))
    facts.put("launches", run_stalled_pct=share_pct(lost_us / stats.split.devices, stats.split.span_us))
