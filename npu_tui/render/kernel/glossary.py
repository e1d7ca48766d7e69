"""One line on each column of the profilers' tables: what it holds, and how it misleads."""

import re
from itertools import product

from npu_tui.model.language import marked, tr
from npu_tui.model.pipes import PIPE_JOBS, pipe_named

_PIPE = "(?P<pipe>cube|mac|vec|scalar|mte[123]|fixpipe|fixp)"
_MEMORY = "(?P<memory>l1|l2|l0a|l0b|l0c|ub)"
_EDGE = "(?P<source>gm|l1|l0c|ub)_to_(?P<target>gm|l1|ub)"
_RATE = "in 2^30 bytes per second of the row's time (of the task's, for a mix kernel)"

# Patterns match the whole name in lower case, with underscores for spaces and without its side and unit.
_COUNTERS = {
    "block_id": "The logical block, not a physical core.",
    "sub_block_id": "The part of the block: cube0, vector0 or vector1. The other side's columns are NA.",
    "ai(c|v|core)?_time": (
        "The row's own time. In an application's table: cycles / clock, per wave of blocks."
    ),
    "total_cycles": "Core cycles of this row. In an application's table they are summed over the blocks.",
    f"{_PIPE}(_exe)?_time": "How long {pipe} is busy. Pipes run together, so their times do not add up.",
    f"{_PIPE}(_exe)?_ratio": (
        "The fraction of time that {pipe} is busy. On A2, `msprof op` divides a mix kernel's by the task's"
        " duration instead of the row's own time."
    ),
    f"{_PIPE}_active_bw": (
        "Bytes over the busy time of {pipe}, for one core. Noise if the pipe is nearly idle."
    ),
    f"{_PIPE}_instructions": "Instructions run by {pipe}, set-up included, so an idle pipe shows a few.",
    f"{_PIPE}_wait_ratio": "The fraction of time that {pipe} is blocked.",
    f"scalar_{_PIPE}(tor)?_stall_time": (
        "How long the scalar unit stalls because the queue of {pipe} is full."
    ),
    "scalar_(?P<word>single|dual)_time": "Scalar time in {word} issue. A part of scalar time, not a pipe.",
    "scalar_wait_time": "How long the scalar unit waits for another pipe of its core. Not a pipe.",
    "scalar_wait_ib_time": "How long the scalar unit waits for instructions to be fetched. Not a pipe.",
    r"scalar_wait_id(?P<word>\d+)_time": "How long the scalar unit waits for cross-core flag {word}.",
    "scalar_stall_by_ub_time": "How long the scalar unit stalls on an access to UB.",
    "icache_miss_rate": "The fraction (not percent) of instruction fetches that miss the cache.",
    "memory_bound": "MTE2's busy ratio over that of the busier compute pipe. Above 1, loading takes longer.",
    "cube_utilization": (
        "How much of the task the cube cores are occupied, not how busy the cube is. 0 for a vector kernel."
    ),
    "(cube|mac)_(?P<word>fp16|int8|fp|int)_ratio": "The fraction of time in the cube's {word} instructions.",
    "cube_(?P<word>total|fp|int)_instr_number": (
        "Cube instructions ({word}). One may multiply matrices of any size."
    ),
    "cube_fops": "Not the work done: instructions x 8192 (int: 16384), whatever the size of the matrices.",
    "vec(tor)?_fops": (
        "Vector issues x full lane width: an upper estimate, and not 0 even without arithmetic."
    ),
    "vec_(?P<word>fp32|fp16|int32|int16|misc|sfu|fp16_(128|64)lane)_ratio": (
        "The fraction of time in the vector unit's {word} instructions."
    ),
    "(vec_vf|simd_vf)_ratio": "The fraction of time in SIMD vector functions.",
    "(vec_)?simt_vf_ratio": "The fraction of time in SIMT vector functions.",
    "(?P<upper>simd|simt)_vf_time": "Microseconds in {upper} vector functions.",
    "(?P<upper>simd|simt)_vf_ipc": "Instructions per cycle in {upper} vector functions.",
    "vec_total_cflt_ratio": "The fraction of time that vector instructions stall on conflicts of any kind.",
    "vec_bankgroup_cflt_ratio": (
        "The fraction of time lost to UB bank group conflicts. Block strides cause them."
    ),
    "vec_bank_cflt_ratio": "The fraction of time lost to UB bank conflicts. Operand addresses cause them.",
    "vec_resc_cflt_ratio": "The fraction of time that vector instructions compete for an execution unit.",
    "vec_(?P<upper>mte|stu|ldu|sfu)_cflt_ratio": (
        "The fraction of time lost to vector conflicts on the {upper}."
    ),
    "(r[01]_)?(?P<word>read|write)_cache_hit": (
        "L2 {word} requests that hit. Add r0 and r1, the two read channels."
    ),
    "(r[01]_)?(?P<word>read|write)_cache_miss_allocate": (
        "L2 {word} misses that took a line. Other misses have no column."
    ),
    "(?P<word>(read|write)_(close|far))_(?P<outcome>hit|miss|victim)": (
        "L2 requests ({word} part of the cache) whose outcome is a {outcome}."
    ),
    "((read|write|total|l2_cache)_)?hit_rate": (
        "Percent of L2 requests that hit. 0 can mean no requests; to combine rows, pool their counts."
    ),
    "main_mem_(?P<word>read|write)_bw": (
        "The core's {word}s of global memory. L2 hits are included, so it is not HBM traffic."
    ),
    "(?P<word>read|write)_main_memory_datas": (
        "KiB of the core's {word}s of global memory. L2 hits are included, so it is not HBM traffic."
    ),
    "l1_to_gm_(datas|bw_usage_rate)": (
        "An estimate of traffic from L1 to GM. It is not 0 even on an idle cube."
    ),
    f"{_EDGE}_datas": "KiB that one core moves from {source} to {target}.",
    f"{_EDGE}_bw": f"From {{source}} to {{target}}, for one core, {_RATE}.",
    f"{_EDGE}_bw_usage_rate": (
        "From {source} to {target}, as percent of one core's peak; capped at 100. The peak varies with the"
        " profiler's version."
    ),
    f"{_MEMORY}_read_bw_(?P<word>cube|vector|scalar|gm|mte)": (
        f"Data that leaves {{memory}} for {{word}}, {_RATE}."
    ),
    f"{_MEMORY}_write_bw_(?P<word>cube|vector|scalar|gm|mte)": (
        f"Data that enters {{memory}} from {{word}}, {_RATE}."
    ),
    f"{_MEMORY}_read_bw": (
        f"Data that leaves {{memory}}, {_RATE}. The vendor's manual has some of these reversed."
    ),
    f"{_MEMORY}_write_bw": (
        f"Data that enters {{memory}}, {_RATE}. The vendor's manual has some of these reversed."
    ),
}

_TASKS = {
    "(op_|kernel_)?name": "The kernel's name. Communication tasks get a new one for each call.",
    "(op_)?type": "The framework's operator or, for one kernel, its kind. A mix kernel may use no cube.",
    "task_type|accelerator_core|kernel_type": (
        "Where the task ran. An AI_CORE task may have only vector counters."
    ),
    "(task_)?start(_time)?": "When the task began, in microseconds since the epoch.",
    "task_stop": "When the task ended, in microseconds since the epoch.",
    "(task_)?duration|task_time": (
        "The task's time on the device. Tasks can overlap, so it does not add up to wall time."
    ),
    "(task_)?wait_time": "The gap before this task, not a wait inside it.",
    "block_(dim|num)": (
        "Logical blocks, which can far exceed the cores. For a mix kernel, those of the cube side."
    ),
    "mix_block_(dim|num)": "A mix kernel's blocks on its other side, usually the vector side.",
    "(?P<word>input|output)_shapes": (
        "The {word} tensors' shapes, split by `;`. An empty one is a scalar or absent."
    ),
    "(?P<word>input|output)_data_types": "The {word} tensors' types, split by `;`. FLOAT has 32 bits.",
    "(?P<word>input|output)_formats": "The {word} tensors' layouts, split by `;`. ND is row-major.",
    "device_id": "The NPU that ran it.",
    "pid": "The host process that launched it.",
    "step(_id)?": "The training or inference step.",
    "model_id": "The graph that the task belongs to.",
    "model_name": "The graph that the task belongs to.",
    "infer_id": "The iteration of the model.",
    "task_id": "The task's number in its stream. Numbers are reused.",
    "stream_id": "The queue on the device. Tasks of different streams can overlap.",
    "context_id": "The sub-task, where a task has several.",
    "op_state": "Whether the operator's shapes are static or dynamic.",
    "hf32_eligible": "Whether 32-bit floats may be computed in the shorter HF32 format.",
    "current_freq": (
        "The core clock during the run, in MHz. Well below the rated one, the chip was throttled."
    ),
    "rated_freq": "The core clock that the chip is rated for, in MHz.",
    "computing": "Time in which the device computes.",
    "communication": "Time in which the device communicates, beside computation or not.",
    r"communication\(not_overlapped.*": "Time in which the device communicates and does not compute.",
    "overlapped": "Time in which the device both computes and communicates.",
    "free": "Time in which the device neither computes nor communicates.",
}

_SUMMARIES = {
    "category": "The kind of record. A section's times and cycles are sums over all cores.",
    "flops": "TFLOPS at fp16, estimated from active cycles and not counted.",
    "flops_theoretical": "The chip's peak, in TFLOPS at fp16.",
    "aicore_parallel_utilization": "Mean core time as percent of the task. Older files hold another ratio.",
    "aicore_parallel_balance": "Mean core time as percent of the longest. Older files hold another ratio.",
    "aicore_gm_(?P<word>read|write)_bw": (
        "The cores' {word}s of global memory, cube and vector, L2 hits included."
    ),
    "aicore_gm_bw_theoretical": "A constant 1600, not a measurement of this chip.",
    "aicore_gm_bw_usage_rate": "Reads and writes as percent of 1600 GB/s. With L2 hits it can pass 100.",
    "pmsamplingcontexts": "The contexts in which counters were sampled over time.",
    "hints": "The profiler's own advice.",
    "result_unit_id|kernel_instance_id|device_epoch|launch_index": "Identifies the launch in an application.",
    "collection_status": "Whether this launch was collected in full.",
    "unavailable_reasons": "Why some of this launch's figures are NA.",
    "communication_semantics": "How the profiler defines this launch's communication times.",
    "(?P<word>communication|compute_overhead|compute_communication_overlap)_time": (
        "Microseconds of {word}; NA in the versions known."
    ),
}

_STATISTICS = {
    "api_name": "The function that the host called.",
    "level": "The layer of the host's software that it belongs to.",
    "core_type": "Where these tasks ran.",
    "count": "How many calls or tasks this row covers.",
    "(total_)?time": "The sum of their durations. They can overlap, so it is not wall time.",
    "avg(_time)?": "Their mean duration, warm-up included.",
    "min(_time)?": "The shortest of their durations.",
    "max(_time)?": "The longest of their durations, often the first.",
    "variance": "The variance of their durations.",
    "ratio": "Percent of the summed time of all rows, not of wall time.",
}

_VISUALIZE_DATA = {
    "table": "The profiler's table that the row comes from.",
    "row": "What is counted. Directions are the reverse of the CSVs': `L0A Read MTE` enters L0A.",
    "value": "The figure, as the profiler wrote it.",
    "(?P<word>hit|miss|total)": "L2 requests ({word}). To combine rows, pool these and not the rates.",
    "requests": "Requests on this path. Their size in bytes differs from path to path.",
    "throughput": "The path's bandwidth, for one core.",
    "peak": "Percent of one core's peak on this path. The peak can differ from that of the CSVs.",
    "instructions": "Instructions run by the pipe, set-up included.",
    "wait_cycles": "Cycles in which the pipe is blocked.",
    "active_rate": "Percent of the core's own cycles that the pipe is busy, even for a mix kernel.",
}

_SIMULATOR = {
    "instr": "The opcode.",
    "addr(ess)?": "The instruction's address: decimal or hexadecimal, by the profiler's version.",
    "pipe": "The pipe that runs the instruction.",
    "call_count|instructions_executed": (
        "How many times it ran. A line counts the instructions of all that it calls."
    ),
    "cycles?": (
        "Summed latencies, waits included; rows overlap and do not add up. In time stamps: the system "
        "counter (50 MHz on A2 and A3, 1 GHz on A5), not the core clock."
    ),
    "running_time": "The union of its executions, rounded to 0.01 us. Rows overlap, so they do not add up.",
    "detail": (
        "The operands of one execution. OUT is global memory; for a flag, PIPE sets and TRIGGERPIPE waits."
    ),
    "code|line|source|ascendc_inner_code": (
        "Where it is in the source. A line includes the lines that it calls."
    ),
    "process_bytes": "The bytes that the instruction moves or works on.",
}

_STAMPS = {
    "打点标识|desc_?id": "The stamp's id. Ids up to 0xffff are reserved.",
    "cycle间隔": "System counter ticks since the row before; in the first row, the counter itself.",
    "pc指针|pc_?ptr": "The address of the stamp in the kernel.",
    "time_?stamp": "The system counter: 50 MHz on A2 and A3, 1 GHz on A5. It is not the core clock.",
    "entry": "The system counter when the kernel started.",
    "rsv": "Reserved.",
}

_HARDWARE = {
    "cpu_(?P<word>physical|logical)_count": "The host's {word} CPUs.",
    "(?P<word>memory|disk)_total_size": "The size of the host's {word}.",
    "npu_count": "The NPUs in the host.",
    "chip_info|soc": "The chip's name.",
    "arch_info": "The AI core's architecture, such as 3510.",
    "control_cpu_count": "The chip's CPUs that run its operating system.",
    "ai_cpu_count": "The chip's CPUs that run AI CPU operators.",
    "ai_cpu_frequency": "The AI CPUs' clock, in MHz. 0 if the query failed.",
    "ai_(?P<word>core|cube|vector)_count": "The chip's {word} units. 0 if the query failed.",
    "ai_(?P<word>core|cube|vector)_frequency": "The {word} clock, in MHz. A failed query also reads 1650.",
    "hbm_(?P<word>total|used)": "The device's {word} memory, in MB.",
    "hbm_frequency": "The clock of the device's memory, in MHz.",
}

EXPLANATIONS = (
    _COUNTERS | _TASKS | _STATISTICS | _SUMMARIES | _VISUALIZE_DATA | _SIMULATOR | _STAMPS | _HARDWARE
)
_SIDES = {"aic": marked("Cube core. {text}"), "aiv": marked("Vector core. {text}"), "ai": "{text}"}
_UNIT = re.compile(r"_?\((us|ms|ns|%|gb/s|[kmg]b|mhz|estimate)\)|_(mb|gb|mhz)$")


def _worded(group: str, text: str) -> str:
    if group == "pipe":
        pipe = pipe_named(text) or text
        return f"{pipe} ({tr(PIPE_JOBS[pipe])})"
    return text.replace("_", " ") if group in ("word", "outcome") else text.upper()


def explain_column(name: str) -> str:
    """Empty for a column that is not known."""
    plain = _UNIT.sub("", "_".join(name.lower().split()))
    side, _, rest = plain.partition("_")
    candidates = (plain, rest) if side in _SIDES else (plain,)
    for candidate, (pattern, text) in product(candidates, EXPLANATIONS.items()):
        if match := re.fullmatch(pattern, candidate):
            words = {group: _worded(group, value) for group, value in match.groupdict().items()}
            return tr(_SIDES.get(side, "{text}"), text=tr(text, **words))
    return ""
