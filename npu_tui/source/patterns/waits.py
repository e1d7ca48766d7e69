"""Patterns of barriers and flags, within a core and between its two sides."""

from npu_tui.model.language import marked
from npu_tui.source.evidence import SourcePlace
from npu_tui.source.outline import KernelStep, Outline, with_name
from npu_tui.source.patterns.row import cue, in_place, place
from npu_tui.source.patterns.sizes import places_of, settings_of
from npu_tui.source.values import ALTERNATES, ONE_SLOT, VARIES

Places = list[SourcePlace]


def _stops_all_pipes(barrier: KernelStep) -> bool:
    if barrier.name.lower().replace("_", "") != "pipebarrier":
        return True
    return any(value.name.upper() in ("PIPE_ALL", "ALL") for value in barrier.values)


def full_barrier_in_loop(kernel: Outline) -> Places:
    return places_of(filter(_stops_all_pipes, kernel.looped("barrier")))


def scalar_flag_in_loop(kernel: Outline) -> Places:
    waits = ("V_S", "S_V", "PIPE_S")
    return places_of(
        step for step in kernel.looped("flag") if any(each.name in waits for each in step.values)
    )


def waits(kernel: Outline) -> Places:
    full = filter(_stops_all_pipes, kernel.hottest("barrier"))
    padded = [
        step
        for step in kernel.hottest("load")
        if "mask" in step.options and "care_padding" not in step.options
    ]
    deque = kernel.hottest("take", named="DeQue")
    looped = sorted(kernel.looped("flag", "barrier", "cross-flag"), key=lambda step: step.role == "barrier")
    return places_of([*looped[:2], *full, *padded, *deque])


def queues_alone(kernel: Outline) -> Places:
    if kernel.looped("barrier", "flag", "cross-flag", "element", "matmul-api") or not kernel.whole:
        return []
    return places_of(kernel.looped("take", named="DeQue"))


def handovers(kernel: Outline) -> Places:
    results = kernel.hottest("matmul-api", named="Iterate.*|GetTensorC")
    return places_of(kernel.hottest("cross-flag") or results or kernel.hottest("cube"))


def _has(mark: str, steps: list[KernelStep]) -> bool:
    return any(mark in value.sources for step in steps for value in step.values)


def _stores(kernel: Outline) -> list[KernelStep]:
    return kernel.looped("store") + kernel.looped("matmul-api", named="GetTensorC|IterateAll")


def one_slot(kernel: Outline) -> Places:
    flags, stores = kernel.looped("cross-flag"), _stores(kernel)
    rotates = _has(ALTERNATES, flags + stores) or _has(VARIES, flags)
    is_pipelined = any("num_stages" in loop.options for step in flags for loop in step.loops)
    both_ways = len({value.number for step in flags for value in step.arguments} - {None}) > 1
    if not both_ways or rotates or is_pipelined:
        return []
    # `slot = task % DEPTH`, where that is 1.
    turns = [step for step in kernel.looped("arithmetic", named="%") if step.argument(1).number == 1]
    depths = settings_of(step.argument(1) for step in turns) if _has(ONE_SLOT, stores) else []
    return depths[:1] + places_of(flags)


def cube_runs_ahead(kernel: Outline) -> Places:
    """With more than one handover for each tile, the sides may still wait for each other."""
    results = with_name(_stores(kernel), "Fixpipe|GetTensorC|IterateAll")
    if len({step.node for step in results}) != 1 or not _has(ALTERNATES, results):
        return []
    waits = kernel.looped("cross-flag", named="(?i).*wait.*")
    is_put_off = any(VARIES in wait.guards and wait.loops == results[0].loops for wait in waits)
    return places_of(results) if is_put_off else []


_LOOP = "for (int i = 0; i < n; i++)"

PATTERNS = (
    cue(
        "fewer-syncs",
        full_barrier_in_loop,
        marked("A barrier in the loop stops every pipe."),
        ascendc=f"{_LOOP} PipeBarrier<PIPE_ALL>();",
        triton="for j in range(n): tl.debug_barrier()",
        tilelang="for j in T.serial(n): T.barrier_all()",
    ),
    cue(
        "fewer-syncs",
        scalar_flag_in_loop,
        marked("The scalar unit and a pipe wait for each other in the loop."),
        ascendc=f"{_LOOP} WaitFlag<HardEvent::V_S>(0);",
    ),
    place(
        "fewer-syncs",
        waits,
        ascendc=f"{_LOOP} WaitFlag<MTE2_V>(0);",
        triton="tl.load(p + i, mask=i < n)",
        tilelang="T.barrier_all()",
    ),
    cue(
        "overlap-sides",
        one_slot,
        marked("Each side waits for the other's flag on the same tile."),
        ascendc=f"{_LOOP} {{ CrossCoreSetFlag<2, PIPE_FIX>(0); CrossCoreWaitFlag(1); }}",
        tilelang='for j in T.serial(n): T.set_cross_flag("FIX", 0); T.wait_cross_flag(1)',
    ),
    in_place(
        "fewer-syncs",
        queues_alone,
        marked("The loop has no barrier or flag, only its queues."),
        ascendc=f"{_LOOP} que.DeQue<half>();",
    ),
    in_place(
        "overlap-sides",
        cube_runs_ahead,
        marked("The cube side fills several slots before it waits."),
        ascendc=f"{_LOOP} {{ if (i >= 4) CrossCoreWaitFlag(1); Fixpipe(gm[i % 4 * n], a, n); }}",
    ),
    place(
        "overlap-sides",
        handovers,
        ascendc="CrossCoreWaitFlag(1);",
        triton="tl.dot(i, i)",
        tilelang="T.wait_cross_flag(1)",
    ),
)
