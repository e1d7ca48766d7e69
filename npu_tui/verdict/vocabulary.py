"""The facts that rules can test. `make manual` lists them in docs/lists.md."""

from npu_tui.model.language import marked
from npu_tui.verdict.application_facts import RUN_FACTS, RUN_WORDS
from npu_tui.verdict.fact import Fact, Need, uncollected
from npu_tui.verdict.result import Part

PIPE_COUNTERS = uncollected("PipeUtilization")
_MEMORY = Need(marked("it needs the Memory counters and a known chip (--soc)"), ("Memory",))
_ROOFLINE = Need(marked("it needs the default counters and a known chip (--soc)"), ("MemoryL0",))
_TIMELINE = Need(marked("it needs a timeline of the pipes"), ("PipeTimeline",))
_DURATION = Need(marked("the capture gives no task duration"))
_CORE_TIME = Need(marked("the capture gives no time per core"), ("PipeUtilization",))
_BLOCKS = Need(marked("the capture gives no block count"))
_CHIP = Need(marked("the chip's core count is unknown; give --soc"))
_CLOCK = Need(marked("the capture lacks the current or the rated clock"))
_GAPS = Need(marked("it needs three or more launches in an application profile"))
_CHAIN = Need(marked("it needs a PyPTO swimlane with dependencies"))
_NO_CEILING = Need(marked("the rule has no ceiling here"))
_SHAPES = Need(marked("it needs the shapes; give --tensors and --op"))
_NAME = Need(marked("the capture names no kernel"))
_LAUNCHES = Need(marked("it needs three or more launches"))
_PATH = Need(marked("it needs a timeline with flags between the pipes"), ("PipeTimeline",))
_OPERANDS = Need(marked("it needs the operands of a simulator's instructions"))
_MC2 = Need(marked("it needs runs of each half alone; give them with --compute-only and --comm-only"))

PIPE_FACTS = {
    "MTE2": "mte2_pct",
    "MTE1": "mte1_pct",
    "CUBE": "cube_pct",
    "VECTOR": "vector_pct",
    "FIXP": "fixpipe_pct",
    "MTE3": "mte3_pct",
    "SCALAR": "scalar_pct",
}
PEAK_FACTS = {
    "MTE2": "mte2_peak_pct",
    "MTE1": "mte1_peak_pct",
    "FIXP": "fixpipe_peak_pct",
    "MTE3": "mte3_peak_pct",
}

PART_FACTS: dict[str, tuple[Part, ...]] = {
    "launch_part_pct": ("launch",),
    "shared_part_pct": ("shared-cores",),
    "cores_part_pct": ("unused-cores", "uneven-cores", "slow-cores"),
    "sides_part_pct": ("sides-wait",),
    "waits_part_pct": ("pipes-wait",),
    "unexplained_part_pct": ("unexplained",),
}

FACTS: dict[str, Fact] = {
    **{name: Fact(f"{pipe} busy", "%", "side", PIPE_COUNTERS) for pipe, name in PIPE_FACTS.items()},
    "busiest_pct": Fact("busiest pipe", "%", "side", PIPE_COUNTERS),
    "top_worker_pct": Fact("busiest pipe beside SCALAR", "%", "side", PIPE_COUNTERS),
    "second_worker_pct": Fact("second pipe beside SCALAR", "%", "side", PIPE_COUNTERS),
    "worker_sum_pct": Fact("pipes beside SCALAR add up to", "%", "side", PIPE_COUNTERS),
    "pipe_sum_pct": Fact("all pipes add up to", "%", "side", PIPE_COUNTERS),
    "busiest_known_pct": Fact("busiest of the pipes that are given", "%", "side", PIPE_COUNTERS),
    "scalar_lead": Fact("SCALAR against all other pipes", "x", "side", PIPE_COUNTERS),
    "cube_unused": Fact("a matmul with no cube time", "count", "kernel", PIPE_COUNTERS),
    "cube_could_help": Fact("matrix products with no cube time", "count", "kernel", PIPE_COUNTERS),
    "mixed": Fact("started on cube and vector cores", "count", "kernel", _NAME),
    "measured": Fact("counters or shapes", "count", "kernel", _DURATION),
    **{name: Fact("its part of the time", "%", "kernel", _DURATION) for name in PART_FACTS},
    "beside_us": Fact("other streams on the cores", "us", "kernel", _GAPS),
    "kernel_busiest_pct": Fact("busiest pipe", "%", "kernel", PIPE_COUNTERS),
    "side_pct": Fact("this side's time against the longer side's", "%", "side", _CORE_TIME),
    "sides": Fact("sides at work", "count", "kernel", PIPE_COUNTERS),
    "cube_side": Fact("cube side", "count", "side", PIPE_COUNTERS),
    "other_side_pct": Fact("busiest pipe of the other side", "%", "side", PIPE_COUNTERS),
    "simt": Fact("threads read global memory", "count", "side", PIPE_COUNTERS),
    "traced": Fact("timeline of the pipes", "count", "side", _TIMELINE),
    "bubble_pct": Fact("main pipe idle", "%", "side", _TIMELINE),
    "overlap_pct": Fact("main pipe and MTE2 both busy", "%", "side", _TIMELINE),
    "hidden_pct": Fact("overlap of load and compute", "%", "side", _TIMELINE),
    "hideable_pct": Fact("the shorter of the two is busy", "%", "side", _TIMELINE),
    "steady_pct": Fact("busy from its first work to its last", "%", "side", _TIMELINE),
    "block_dim": Fact("blocks", "count", "side", _BLOCKS),
    "working_cores": Fact("working cores", "count", "side", _BLOCKS),
    "shown_cores": Fact("working cores, or else those in the trace", "count", "side", _BLOCKS),
    "cores_inferred": Fact("working cores are inferred", "count", "side", _BLOCKS),
    "physical_cores": Fact("cores of the chip", "count", "side", _CHIP),
    "most_cores": Fact("cores that the chip may have", "count", "side", _CHIP),
    "cores_used_pct": Fact("cores at work", "%", "side", _CHIP),
    "waves": Fact("blocks per core", "", "side", _CHIP),
    "wave_us": Fact("time per block", "us", "side", _CORE_TIME),
    "wave_fill_pct": Fact("waves filled", "%", "side", _CHIP),
    "time_max_us": Fact("slowest core", "us", "side", _CORE_TIME),
    "time_mean_us": Fact("mean core", "us", "side", _CORE_TIME),
    "time_min_us": Fact("fastest core", "us", "side", _CORE_TIME),
    "tail_ratio": Fact("slowest core against the mean", "x", "side", _CORE_TIME),
    "tail_us": Fact("slowest core beyond the mean", "us", "side", _CORE_TIME),
    "imbalance_pct": Fact("spread of core times", "%", "side", _CORE_TIME),
    "idle_blocks": Fact("blocks without work", "count", "side", _CORE_TIME),
    "two_cluster_gap_pct": Fact("gap between the halves of the cores", "%", "side", _CORE_TIME),
    "task_duration_us": Fact("task", "us", "kernel", _DURATION),
    "core_time_us": Fact("time on the core", "us", "kernel", _CORE_TIME),
    "overhead_us": Fact("time outside the cores", "us", "kernel", _CORE_TIME),
    "overhead_pct": Fact("time outside the cores", "%", "kernel", _CORE_TIME),
    "launches": Fact("launches", "count", "kernel", _DURATION),
    "median_us": Fact("median launch", "us", "kernel", _LAUNCHES),
    "longest_us": Fact("longest launch", "us", "kernel", _LAUNCHES),
    "longest_launch": Fact("number of the longest launch", "count", "kernel", _LAUNCHES),
    "stalled_launches": Fact("stalled launches", "count", "kernel", _LAUNCHES),
    "stalled_pct": Fact("time in stalled launches", "%", "kernel", _LAUNCHES),
    "core_time_is_mean": Fact("core time is a mean over cores", "count", "kernel", _CORE_TIME),
    "in_application": Fact("from an application profile", "count", "kernel", _DURATION),
    "in_model": Fact("part of a model's run", "count", "kernel", _DURATION),
    "simulated": Fact("simulated", "count", "kernel", _DURATION),
    "host_dispatch_us": Fact("idle gap before a launch", "us", "kernel", _GAPS),
    "host_dispatch_pct": Fact("gap against the task", "%", "kernel", _GAPS),
    "clock_mhz": Fact("clock", "MHz", "kernel", _CLOCK),
    "rated_mhz": Fact("rated clock", "MHz", "kernel", _CLOCK),
    "clock_pct": Fact("clock against its rating", "%", "kernel", _CLOCK),
    "chain_pct": Fact("longest chain of tasks", "%", "kernel", _CHAIN),
    "path_opcode_pct": Fact("one opcode on the critical path", "%", "kernel", _PATH),
    "path_line_pct": Fact("one line on the critical path", "%", "kernel", _PATH),
    "library": Fact("from the vendor's library", "count", "kernel", _NAME),
    "is_matmul": Fact("matmul", "count", "kernel", _NAME),
    "is_elementwise": Fact("elementwise operator", "count", "kernel", _NAME),
    "is_reduction": Fact("reduction", "count", "kernel", _NAME),
    "is_conversion": Fact("change of layout", "count", "kernel", _NAME),
    "is_gather": Fact("scattered access", "count", "kernel", _NAME),
    "floor_us": Fact("floor", "us", "kernel", _SHAPES),
    "floor_pct": Fact("floor against the time", "%", "kernel", _SHAPES),
    "firm_floor_pct": Fact("floor against the time", "%", "kernel", _SHAPES),
    "cold_floor_pct": Fact("floor with no input in L2 against the time", "%", "kernel", _SHAPES),
    "floor_in_doubt": Fact("the true floor may be lower", "count", "kernel", _SHAPES),
    "compute_floor": Fact("the cube sets the floor", "count", "kernel", _SHAPES),
    "memory_floor": Fact("memory sets the floor", "count", "kernel", _SHAPES),
    "streams_weights": Fact("reading the weights sets the floor", "count", "kernel", _SHAPES),
    "weights_nz": Fact("the weight has the NZ format", "count", "kernel", _SHAPES),
    "masked": Fact("attention has a mask", "count", "kernel", _SHAPES),
    "needed_bytes": Fact("bytes that the shapes need", "bytes", "kernel", _SHAPES),
    "input_bytes": Fact("inputs", "bytes", "kernel", _SHAPES),
    "l2_bytes": Fact("size of L2", "bytes", "kernel", _SHAPES),
    "moved_ratio": Fact("bytes moved against bytes needed", "x", "kernel", _SHAPES),
    "memory_rate_pct": Fact("needed bytes per second against memory's peak", "%", "kernel", _SHAPES),
    "load_rate_pct": Fact("inputs per second of MTE2 against the peak", "%", "side", _SHAPES),
    "copy_rate_pct": Fact("needed bytes per second of copying against the peak", "%", "side", _SHAPES),
    "bytes_per_core": Fact("bytes for each working core", "bytes", "side", _SHAPES),
    "results_per_core": Fact("rows or tiles of results for each core", "", "side", _SHAPES),
    "cube_excess": Fact("cube time against operations at the peak", "x", "side", _SHAPES),
    "element_cycles": Fact("cycles per element", "cycles", "side", _SHAPES),
    "type_bits": Fact("bits of the data type", "count", "kernel", _SHAPES),
    "row_elements": Fact("elements of a row", "count", "kernel", _SHAPES),
    "padded_row_elements": Fact("elements of an aligned row", "count", "kernel", _SHAPES),
    "row_bytes": Fact("row", "bytes", "kernel", _SHAPES),
    "row_aligned": Fact("rows are aligned", "count", "kernel", _SHAPES),
    **{
        name: Fact(f"{pipe} rate against its peak", "%", "side", _MEMORY) for pipe, name in PEAK_FACTS.items()
    },
    "cube_peak_pct": Fact("cube rate against its peak", "%", "side", _ROOFLINE),
    "gm_peak_pct": Fact("memory traffic against its peak", "%", "kernel", _MEMORY),
    "l2_peak_pct": Fact("L2 traffic against its peak", "%", "kernel", _MEMORY),
    "gm_least_pct": Fact("memory traffic against its peak, at least", "%", "kernel", _MEMORY),
    "traffic_pct": Fact("memory traffic against its peak, at most", "%", "kernel", _MEMORY),
    "peaks_known": Fact("peaks are this chip's own", "count", "kernel", _CHIP),
    "mte2_copy_bytes": Fact("mean load", "bytes", "side", uncollected("Memory")),
    "mte3_copy_bytes": Fact("mean store", "bytes", "side", uncollected("Memory")),
    "copy_bytes": Fact("mean copy", "bytes", "side", uncollected("Memory")),
    "bulk_copy_bytes": Fact("copies that move most bytes", "bytes", "side", _OPERANDS),
    "reloaded_pct": Fact("bytes that a core loads again", "%", "side", _OPERANDS),
    "round_trips": Fact("calls between flags of the scalar unit", "count", "side", _OPERANDS),
    "round_trip_pct": Fact("scalar unit's wait for them", "%", "side", _OPERANDS),
    "l2_hit_pct": Fact("L2 hit rate", "%", "kernel", uncollected("L2Cache")),
    "icache_miss_pct": Fact("instruction cache misses", "%", "side", PIPE_COUNTERS),
    "conflict_pct": Fact("vector conflicts", "%", "side", uncollected("ResourceConflictRatio")),
    "fp32_pct": Fact("fp32 vector work", "%", "side", uncollected("ArithmeticUtilization")),
    "top_stall_pct": Fact("largest stall reason", "%", "kernel", uncollected("PCSampling")),
    "t_compute_us": Fact("compute alone", "us", "kernel", _MC2),
    "t_comm_us": Fact("communication alone", "us", "kernel", _MC2),
    "r_value": Fact("compute against communication", "x", "kernel", _MC2),
    "mask_ratio": Fact("share of the shorter that is hidden", "", "kernel", _MC2),
    "mte2_ratio_full": Fact("MTE2 busy when fused", "%", "kernel", _MC2),
    "mte2_ratio_pure": Fact("MTE2 busy without communication", "%", "kernel", _MC2),
    "mte2_pollution_gap": Fact("MTE2 time added by communication", "%", "kernel", _MC2),
    "mte2_pure_ratio_pct": Fact("MTE2 time that is real loads", "%", "kernel", _MC2),
    **RUN_FACTS,
    "ceiling": Fact("ceiling", "x", "kernel", _NO_CEILING),
    "sure_ceiling": Fact("ceiling", "x", "kernel", _NO_CEILING),
    "overlap_ceiling": Fact("ceiling of full overlap", "x", "kernel", _NO_CEILING),
}
MC2_FACTS = (
    "t_compute_us",
    "t_comm_us",
    "mask_ratio",
    "rank_imbalance",
    "mte2_ratio_full",
    "mte2_ratio_pure",
)
"""These apply only to a kernel that communicates."""
AFTERWARDS = ("ceiling", "sure_ceiling", "overlap_ceiling")
"""Known only once a rule's `when` holds."""

ALIASES = {
    "mte2_ratio": "mte2_pct",
    "mte1_ratio": "mte1_pct",
    "cube_ratio": "cube_pct",
    "vec_ratio": "vector_pct",
    "fixpipe_ratio": "fixpipe_pct",
    "mte3_ratio": "mte3_pct",
    "scalar_ratio": "scalar_pct",
    "row_count": "working_cores",
    "dominant_time_us": "time_mean_us",
    "icache_miss_rate": "icache_miss_pct",
    "l2_hit_rate": "l2_hit_pct",
    "mte2_active_bw_pct_of_peak": "mte2_peak_pct",
    "vec_total_cflt_ratio": "conflict_pct",
    "vec_fp32_ratio": "fp32_pct",
    "__max_pipe_mean": "busiest_pct",
    "__pipe_sum_mean": "pipe_sum_pct",
    "__occupancy_pct": "cores_used_pct",
    "__head_overhead_pct": "overhead_pct",
    "__tail_ratio": "tail_ratio",
    "__imbalance_pct": "imbalance_pct",
    "__two_cluster_gap_pct": "two_cluster_gap_pct",
    "__host_dispatch_pct": "host_dispatch_pct",
    "__mte2_pollution_gap": "mte2_pollution_gap",
    "__mte2_pure_ratio_pct": "mte2_pure_ratio_pct",
}
"""The names that the vendor's ops-tune engine uses. Its ratios are percentages too."""

WORDS = (
    "side",
    "busiest",
    "top_worker",
    "slowest",
    "core_count",
    "stall",
    "tile",
    "floor_doubt",
    "opcode",
    "line",
    "trip_opcode",
    "trip_core",
    "trip_wait",
    *RUN_WORDS,
)
"""Names, not numbers, that a rule's text can hold."""


def canonical(name: str) -> str:
    return ALIASES.get(name, name)
