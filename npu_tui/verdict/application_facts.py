"""The facts of a whole run that rules with `scope: run` can test. docs/lists.md lists them."""

from npu_tui.model.language import marked
from npu_tui.verdict.fact import Fact, Need

_RUN = Need(marked("it needs a whole-application profile"))
_TASKS = Need(marked("it needs the table of tasks"))
_HOST = Need(marked("it needs the host's trace, collected at Level1 with CPU activity"))
_PARTS = Need(marked("it needs the collectives' parts, collected at Level1, or the other ranks"))
_STEPS = Need(marked("it needs steps, marked or inferred"))
_RANKS = Need(marked("it needs the ranks of one job, opened together"))

RANK_FACTS = {
    # A kernel's rules may test this one too, since --set can give it.
    "rank_imbalance": Fact(marked("slowest rank against the mean"), "x", "kernel", _RANKS),
    "most_compute_us": Fact(marked("compute of the slowest rank"), "us", "run", _RANKS),
    "slow_compute_us": Fact(marked("mean compute of the slow ranks"), "us", "run", _RANKS),
    "other_compute_us": Fact(marked("mean compute of the other ranks"), "us", "run", _RANKS),
    "mean_compute_us": Fact(marked("mean compute of the ranks"), "us", "run", _RANKS),
    "rank_ratio": Fact(marked("slow ranks against the others"), "x", "run", _RANKS),
    "even_gain": Fact(marked("ceiling of even work"), "x", "run", _RANKS),
    "rank_spread_pct": Fact(marked("difference in compute between ranks"), "%", "run", _RANKS),
    "slow_ranks": Fact(marked("ranks that compute clearly longer"), "count", "run", _RANKS),
    "slow_stage": Fact(marked("slow pipeline stage"), "count", "run", _RANKS),
    "job_us": Fact(marked("run of the longest rank"), "us", "run", _RANKS),
    "mean_wait_us": Fact(marked("mean waiting of the ranks"), "us", "run", _RANKS),
    "mean_wait_pct": Fact(marked("mean waiting of the ranks"), "%", "run", _RANKS),
    "other_wait_pct": Fact(marked("waiting that even work would leave"), "%", "run", _RANKS),
    "no_wait_gain": Fact(marked("ceiling of even work and no waiting"), "x", "run", _RANKS),
    "least_wait_pct": Fact(marked("waiting of the rank that waits least"), "%", "run", _RANKS),
    "late_rank_pct": Fact(marked("waiting for the latest rank"), "%", "run", _RANKS),
}
CHAIN_FACTS = {
    "chain_us": Fact(marked("time in the chain"), "us", "run", _TASKS),
    "chain_share_pct": Fact(marked("the chain as a share of compute"), "%", "run", _TASKS),
    "chain_repeats": Fact(marked("repeats of the chain"), "count", "run", _TASKS),
    "chain_floor_us": Fact(marked("floor of the chain, fused"), "us", "run", _TASKS),
    "chain_saves_us": Fact(marked("time that fusing the chain can save"), "us", "run", _TASKS),
    "chain_saves_pct": Fact(marked("what fusing the chain can save"), "%", "run", _TASKS),
}
"""Of the most valuable chain. A rule that tests only these is judged for each chain of the fix list."""
_MODEL_FACTS = {
    "serves": Fact(marked("it runs a model of layers, and does not train it"), "count", "run", _RUN),
    "typical_step_us": Fact(marked("typical step"), "us", "run", _STEPS),
    "step_idle_pct": Fact(marked("idle share of the typical step"), "%", "run", _STEPS),
    "layer_idle_us": Fact(marked("idle time within the typical step's layers"), "us", "run", _STEPS),
    "head_idle_us": Fact(marked("idle time before and after the typical step's layers"), "us", "run", _STEPS),
    "first_step_pct": Fact(marked("what the first step takes beyond a typical one"), "%", "run", _STEPS),
    "weights_us": Fact(marked("time in matmuls that stream their weights"), "us", "run", _TASKS),
    "weights_pct": Fact(marked("matmuls that stream their weights"), "%", "run", _TASKS),
    "weights_peak_pct": Fact(marked("share of memory's peak at which weights are read"), "%", "run", _TASKS),
    "weights_saves_us": Fact(marked("time that weights of half the bits save"), "us", "run", _TASKS),
    "weight_bits": Fact(marked("bits of the streamed weights"), "count", "run", _TASKS),
    "slow_rows": Fact(marked("rows with which a matmul is slow"), "count", "run", _TASKS),
    "better_rows": Fact(marked("nearby rows with which it is faster"), "count", "run", _TASKS),
    "rows_gain": Fact(marked("speed-up of each row with those"), "x", "run", _TASKS),
    "slow_rows_pct": Fact(marked("time lost with the slow number of rows"), "%", "run", _TASKS),
    "expert_wait_pct": Fact(marked("waiting in the experts' dispatch and combine"), "%", "run", _TASKS),
    "expert_comm_pct": Fact(
        marked("dispatch and combine as a share of exposed communication"), "%", "run", _TASKS
    ),
    "first_dispatch_pct": Fact(
        marked("share of that waiting in each step's first dispatch"), "%", "run", _TASKS
    ),
    "run_stalled_pct": Fact(marked("stalled launches of one kernel"), "%", "run", _TASKS),
    "run_stalls": Fact(marked("number of those launches"), "count", "run", _TASKS),
    "host_call_us": Fact(marked("idle time with the host in one call of CANN"), "us", "run", _HOST),
    "host_call_pct": Fact(marked("share of idle time with the host in that call"), "%", "run", _HOST),
    "host_compiles": Fact(marked("that call compiles"), "count", "run", _HOST),
    "host_allocates": Fact(marked("that call allocates or frees memory"), "count", "run", _HOST),
    "idle_has_tail": Fact(marked("idle time includes the time after the last task"), "count", "run", _RUN),
}
RUN_FACTS = {
    "run_us": Fact(marked("run"), "us", "run", _RUN),
    "compute_pct": Fact(marked("compute"), "%", "run", _RUN),
    "exposed_comm_pct": Fact(marked("communication with no compute beside it"), "%", "run", _RUN),
    "idle_pct": Fact(marked("device idle"), "%", "run", _RUN),
    "unrecorded_pct": Fact(marked("graph replay with no recorded kernels"), "%", "run", _RUN),
    "peer_wait_pct": Fact(marked("waiting for a peer"), "%", "run", _PARTS),
    "wait_share_pct": Fact(marked("waiting as a share of exposed communication"), "%", "run", _PARTS),
    "inferred_wait_pct": Fact(marked("share of the waiting that is inferred"), "%", "run", _PARTS),
    "pipeline_wait_pct": Fact(marked("share of the waiting in sends and receives"), "%", "run", _PARTS),
    "transfer_pct": Fact(marked("transfer with no compute beside it"), "%", "run", _PARTS),
    "inferred_transfer_pct": Fact(marked("share of the transfer that is inferred"), "%", "run", _PARTS),
    "hideable_comm_pct": Fact(marked("transfer that compute could hide"), "%", "run", _PARTS),
    "hiding_gain": Fact(marked("ceiling of hiding the transfer"), "x", "run", _PARTS),
    "unsplit_comm_pct": Fact(marked("share of communication whose parts are unknown"), "%", "run", _RUN),
    "longest_call_pct": Fact(marked("longest collective"), "%", "run", _TASKS),
    "host_late_pct": Fact(marked("device idle while the host is late"), "%", "run", _HOST),
    "queued_pct": Fact(marked("device idle while its next task is queued"), "%", "run", _HOST),
    "host_gap_pct": Fact(marked("share of idle time with the host late"), "%", "run", _HOST),
    "python_gap_pct": Fact(marked("share of idle time with Python late"), "%", "run", _HOST),
    "launch_gap_pct": Fact(marked("share of idle time with the launch late"), "%", "run", _HOST),
    "queued_gap_pct": Fact(marked("share of idle time with the next task queued"), "%", "run", _HOST),
    "unknown_gap_pct": Fact(marked("share of idle time with no known cause"), "%", "run", _RUN),
    "ai_cpu_us": Fact(marked("time on the AI CPU alone"), "us", "run", _TASKS),
    "ai_cpu_pct": Fact(marked("on the AI CPU alone"), "%", "run", _TASKS),
    "conversion_us": Fact(marked("time in casts and layout changes"), "us", "run", _TASKS),
    "conversion_pct": Fact(marked("casts and layout changes"), "%", "run", _TASKS),
    "conversion_share_pct": Fact(
        marked("casts and layout changes as a share of compute"), "%", "run", _TASKS
    ),
    "cast_share_pct": Fact(marked("casts as a share of casts and layout changes"), "%", "run", _TASKS),
    "fusable_us": Fact(marked("time that fusing small kernels can save"), "us", "run", _TASKS),
    "fusable_pct": Fact(marked("what fusing small kernels can save"), "%", "run", _TASKS),
    "fusable_share_pct": Fact(marked("what fusing can save as a share of compute"), "%", "run", _TASKS),
    "fusable_repeats": Fact(marked("repeats of the leading run of small kernels"), "count", "run", _TASKS),
    "is_waited_for": Fact(marked("the others wait for this rank"), "count", "run", _RANKS),
    "known_wait_pct": Fact(
        marked("waiting as a share of the known waiting and transfer"), "%", "run", _RANKS
    ),
    **_MODEL_FACTS,
    **CHAIN_FACTS,
    **RANK_FACTS,
}
RUN_WORDS = (
    "waited_for",
    "longest_call",
    "ai_cpu_operators",
    "conversion_operators",
    "fusable_operators",
    "host_call",
    "stalled_kernel",
    "chain",
    "chain_edit",
    "chain_advice",
)
"""Names, not numbers, that the text of a rule for runs can hold. They come from `Facts.words`."""
