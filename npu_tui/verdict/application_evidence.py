"""Every fact that a whole run, or the ranks of a job, hold."""

from collections.abc import Mapping

from npu_tui.analysis.application.gaps import GapCause
from npu_tui.analysis.application.ranks import JobRanks
from npu_tui.analysis.application.stats import RunStats
from npu_tui.analysis.application.totals import KernelPart, LaunchTotal
from npu_tui.analysis.intervals import shared
from npu_tui.model.capture import Capture
from npu_tui.model.language import marked, tr, trn
from npu_tui.model.text import first_few
from npu_tui.model.trace import PS_PER_US
from npu_tui.model.units import percent
from npu_tui.verdict.application_serving import add_model_facts, share_pct
from npu_tui.verdict.fact import Need
from npu_tui.verdict.facts import Facts, given_facts
from npu_tui.verdict.gather import Evidence
from npu_tui.verdict.obstacles import Obstacle

_ONLY_WIDEN_RULES = {"hideable_comm_pct", "known_wait_pct", "host_late_pct", "queued_pct", "step_idle_pct"}
"""The rules that test these can be judged without them."""
_SLIGHT_IDLE_PCT = 15
"""Up to here the device is kept busy, however much of its idle time came after the last task."""
_IDLE_TAIL = marked("this table counts the time after the last task as idle too; open the whole folder")
_MOSTLY_UNRECORDED_PCT = 30
_UNRECORDED = marked(
    "for {share} of the run a graph replays, and its kernels were not recorded; profile it without the graph"
)


def run_evidence(stats: RunStats, given: Mapping[str, float]) -> Evidence:
    facts, split = given_facts(given), stats.split
    facts.put(
        "launches",
        run_us=split.span_us,
        compute_pct=split.compute_pct,
        exposed_comm_pct=split.communication_pct,
        idle_pct=split.idle_pct,
        unrecorded_pct=split.unrecorded_pct,
    )
    _add_communication(facts, stats)
    _add_gaps(facts, stats)
    _add_avoidable(facts, stats)
    add_model_facts(facts, stats)
    if job := stats.job:
        _add_ranks(facts, job)
        facts.put("ranks", is_waited_for=stats.rank in job.waited_for)
    facts.void |= _ONLY_WIDEN_RULES - facts.values.keys()
    obstacle = None
    if split.unrecorded_pct > _MOSTLY_UNRECORDED_PCT:
        need = Need(_UNRECORDED, values={"share": percent(split.unrecorded_pct)})
        obstacle = Obstacle(marked("The kernels of a graph were not recorded"), need)
    elif facts.values.get("idle_has_tail") and split.idle_pct > _SLIGHT_IDLE_PCT:
        obstacle = Obstacle(marked("The device may often be idle"), Need(_IDLE_TAIL))
    return Evidence((facts,), obstacle=obstacle)


def job_evidence(job: JobRanks, given: Mapping[str, float]) -> Evidence:
    facts = given_facts(given)
    facts.put("ranks", run_us=job.span_us)
    _add_ranks(facts, job)
    return Evidence((facts,), all_clear=marked("No rank delays the others"))


def _add_communication(facts: Facts, stats: RunStats) -> None:
    split, calls = stats.split, stats.communication
    wait_us = measured_us = transfer_us = 0.0
    if calls:
        wait_us, measured_us = calls.exposed_likely_wait_us, calls.exposed_wait_us
        transfer_us = calls.exposed_transfer_us
        facts.put("launches", longest_call_pct=share_pct(calls.calls[0].exposed_us, split.span_us))
        facts.words["longest_call"] = calls.calls[0].call.name
    if stats.job and stats.rank:
        wait_us = max(wait_us, stats.job.exposed_wait_us(stats.rank))
        if stats.job.slow:
            facts.put("ranks", known_wait_pct=share_pct(wait_us, wait_us + transfer_us))
    unsplit_us = max(split.communication_us - wait_us - transfer_us, 0)
    facts.put("launches", unsplit_comm_pct=share_pct(unsplit_us, split.communication_us))
    if wait_us or transfer_us or not split.communication_us:
        facts.put(
            "collectives",
            peer_wait_pct=share_pct(wait_us, split.span_us),
            wait_share_pct=share_pct(wait_us, split.communication_us) or 0,
            inferred_wait_pct=share_pct(wait_us - measured_us, wait_us),
            pipeline_wait_pct=share_pct(calls.exposed_pipeline_wait_us, wait_us) if calls else None,
        )
    if calls and calls.transfer_us is not None:
        hideable_us = min(transfer_us, _lone_compute_us(stats))
        facts.put(
            "collectives",
            transfer_pct=share_pct(transfer_us, split.span_us),
            inferred_transfer_pct=share_pct(calls.exposed_inferred_transfer_us, transfer_us),
            hideable_comm_pct=share_pct(hideable_us, split.span_us),
            hiding_gain=split.span_us / (split.span_us - hideable_us),
        )


def _lone_compute_us(stats: RunStats) -> float:
    """Compute that hides no communication yet."""
    capture = stats.capture
    beside_us = sum(shared(each.compute, each.communication) for each in capture.devices) / PS_PER_US
    if not beside_us and capture.application:
        beside_us = sum(step.overlapped_us or 0 for step in capture.application.steps.values())
    return max(stats.split.compute_us - beside_us / stats.split.devices, 0)


def _add_gaps(facts: Facts, stats: RunStats) -> None:
    gaps = stats.gaps
    facts.put(
        "launches", idle_has_tail=any(each.code == "idle_includes_tail" for each in stats.capture.warnings)
    )
    if gaps and (wait := stats.host_wait):
        call = wait.call.lower()
        facts.put(
            "host",
            host_call_us=wait.idle_us,
            host_call_pct=share_pct(wait.idle_us, gaps.total_us()),
            host_compiles="compile" in call,
            host_allocates="malloc" in call or "free" in call,
        )
        facts.words["host_call"] = wait.call
    if not gaps or gaps.count(GapCause.UNKNOWN) == len(gaps):
        facts.put("launches", unknown_gap_pct=100)
        return
    shares = {cause: 100 * gaps.total_us(cause) / gaps.total_us() for cause in GapCause}
    host_pct = shares[GapCause.PYTHON_LATE] + shares[GapCause.LAUNCH_LATE]
    facts.put(
        "host",
        host_late_pct=stats.split.idle_pct * host_pct / 100,
        queued_pct=stats.split.idle_pct * shares[GapCause.QUEUED] / 100,
        host_gap_pct=host_pct,
        python_gap_pct=shares[GapCause.PYTHON_LATE],
        launch_gap_pct=shares[GapCause.LAUNCH_LATE],
        queued_gap_pct=shares[GapCause.QUEUED],
        unknown_gap_pct=shares[GapCause.UNKNOWN],
    )


def _add_avoidable(facts: Facts, stats: RunStats) -> None:
    capture, work, split = stats.capture, stats.avoidable, stats.split
    if not capture.kernels:
        return
    cast_us = sum(part.total_us for part in work.conversions.parts if "Cast" in _operator(capture, part))
    fusable_us = sum(run.saves_us for run in work.small_runs)
    compute_us = stats.summed_compute_us / split.devices
    facts.put(
        "launches",
        ai_cpu_us=work.ai_cpu.total_us,
        ai_cpu_pct=share_pct(work.ai_cpu.total_us, split.span_us),
        conversion_us=work.conversions.total_us,
        conversion_pct=share_pct(work.conversions.total_us, split.span_us),
        conversion_share_pct=share_pct(work.conversions.total_us, compute_us),
        cast_share_pct=share_pct(cast_us, work.conversions.total_us),
        fusable_us=fusable_us,
        fusable_pct=share_pct(fusable_us, split.span_us),
        fusable_share_pct=share_pct(fusable_us, compute_us),
    )
    facts.words["ai_cpu_operators"] = _operators(capture, work.ai_cpu)
    facts.words["conversion_operators"] = _operators(capture, work.conversions)
    if work.small_runs:
        facts.put("launches", fusable_repeats=work.small_runs[0].repeats)
        facts.words["fusable_operators"] = work.small_runs[0].launches.name


def _operators(capture: Capture, launches: LaunchTotal) -> str:
    return first_few(list(dict.fromkeys(_operator(capture, part) for part in launches.parts)), 3)


def _operator(capture: Capture, part: KernelPart) -> str:
    kernel = capture.kernels[part.kernel]
    return kernel.operator or kernel.name


def _add_ranks(facts: Facts, job: JobRanks) -> None:
    most_us, mean_us = job.most_compute_us, job.mean_compute_us
    waits_us = job.waits_us
    mean_wait_us = sum(waits_us) / len(waits_us)
    facts.put(
        "ranks",
        rank_imbalance=most_us / mean_us if mean_us else None,
        most_compute_us=most_us,
        mean_compute_us=mean_us,
        rank_spread_pct=100 * job.spread,
        even_gain=job.span_us / (job.span_us - most_us + mean_us),
        slow_ranks=len(job.slow),
        slow_stage=None if job.slow_stage is None else job.slow_stage + 1,
        job_us=job.span_us,
        mean_wait_us=mean_wait_us,
        mean_wait_pct=share_pct(mean_wait_us, job.span_us),
        other_wait_pct=share_pct(max(mean_wait_us - most_us + mean_us, 0), job.span_us),
        no_wait_gain=job.span_us / (job.span_us - mean_wait_us) if mean_wait_us < job.span_us else None,
        least_wait_pct=share_pct(min(waits_us), job.span_us),
    )
    if slow_us := job.slow_compute_us:
        other_us = job.other_compute_us
        ratio = slow_us / other_us if other_us else None
        facts.put("ranks", slow_compute_us=slow_us, other_compute_us=other_us, rank_ratio=ratio)
    if job.late or job.knows_waiting:
        facts.put("ranks", late_rank_pct=share_pct(job.latest_us, job.span_us))
    facts.words["waited_for"] = _waited_for(job)


def _waited_for(job: JobRanks) -> str:
    ranks = first_few([str(row.rank) for row in job.waited_for], 8)
    named = trn("rank {ranks}", "ranks {ranks}", len(job.waited_for), ranks=ranks)
    if job.slow_stage is None:
        return named
    return tr("stage {stage} of {stages} ({ranks})", stage=job.slow_stage + 1, stages=job.stages, ranks=named)
