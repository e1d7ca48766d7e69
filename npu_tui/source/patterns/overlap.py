"""Patterns of pipes that work side by side."""

from npu_tui.model.language import marked
from npu_tui.source.evidence import SourcePlace
from npu_tui.source.outline import KernelStep, Outline
from npu_tui.source.patterns.row import cue, in_place, place
from npu_tui.source.patterns.sizes import global_side, hot, local_side, places_of, settings_of
from npu_tui.source.values import ALTERNATES, ONE_SLOT, VARIES, Value

Places = list[SourcePlace]


def _hot_queues(kernel: Outline) -> list[KernelStep]:
    """Those that a loop loads into or stores from. One for scratch values needs no second buffer."""
    taken = {local_side(copy, kernel).variable for copy in kernel.looped("load", "store")}
    return [step for step in kernel.hottest("queue") if step.argument(0).variable in taken]


def _counts_then_calls(queues: list[KernelStep]) -> Places:
    return settings_of(step.argument(1) for step in queues) + places_of(queues)


def queues(kernel: Outline) -> Places:
    return _counts_then_calls(_hot_queues(kernel) or kernel.hottest("queue"))


def one_buffer(kernel: Outline) -> Places:
    single = [step for step in _hot_queues(kernel) if step.argument(1).number == 1]
    # Two queues of one buffer each may take turns.
    return [] if any(_alternates(load, kernel) for load in _hot_loads(kernel)) else _counts_then_calls(single)


def _hot_loads(kernel: Outline) -> list[KernelStep]:
    return hot(kernel.looped("load"))


def two_buffers(kernel: Outline) -> Places:
    used, loads = _hot_queues(kernel), _hot_loads(kernel)
    queued = all("AllocTensor" in local_side(load, kernel).sources for load in loads)
    if loads and queued and used and all(step.argument(1).at_least(2) for step in used):
        return _counts_then_calls(used)
    return []


def _alternates(load: KernelStep, kernel: Outline) -> bool:
    return ALTERNATES in local_side(load, kernel).sources | load.guards


def buffers_alternate(kernel: Outline) -> Places:
    loads, flags = _hot_loads(kernel), kernel.looped("flag")
    ids_alternate = any(ALTERNATES in flag.argument(-1).sources | flag.guards for flag in flags)
    if ids_alternate and all(_alternates(load, kernel) for load in loads):
        return places_of(loads)
    return []


def one_slot_of_buffers(kernel: Outline) -> Places:
    """`slot = i % BUFFER_NUM`, where that is 1."""
    if not any(ONE_SLOT in local_side(load, kernel).sources for load in _hot_loads(kernel)):
        return []
    turns = [step for step in kernel.looped("arithmetic", named="%") if step.argument(1).number == 1]
    return _counts_then_calls(turns)


def _is_mlir(kernel: Outline) -> bool:
    return any(target.name == "npuir" for target, _ in kernel.option("target"))


def _compiler_adds_buffers(kernel: Outline, loads: list[KernelStep]) -> bool:
    return _is_mlir(kernel) or any(loop.kind == "Pipelined" for load in loads for loop in load.loops)


def buffered_by_default(kernel: Outline) -> Places:
    """The compiler gives up where UB has no room, which only the counters show."""
    chip = kernel.sought.chip
    if kernel.written_in == "triton":
        is_on = chip is not None and chip.family in ("a2", "a3") and not kernel.option("multibuffer")
    else:
        is_on = _is_mlir(kernel) and not kernel.option("pass_configs") and not kernel.hottest("flag")
    if not is_on or not kernel.sought.pipes_overlap:
        return []
    return [load.loop_place for load in _hot_loads(kernel) if load.loops[-1].trips.number != 1]


def one_address(kernel: Outline) -> Places:
    loads = _hot_loads(kernel)
    if kernel.written_in == "tilelang" and _compiler_adds_buffers(kernel, loads):
        return []
    moving = {VARIES, "AllocTensor", "DeQue"}
    if any(moving & local_side(load, kernel).sources or VARIES in load.guards for load in loads):
        return []
    # An unrolled loop loads into several buffers from one tensor.
    targets = {(global_side(load, kernel).variable, local_side(load, kernel).variable) for load in loads}
    is_unrolled = len(targets) > len({source for source, _ in targets})
    return [] if is_unrolled else [load.loop_place for load in loads[:1]] + places_of(loads)


def _is_prologue(first: KernelStep, load: KernelStep) -> bool:
    return first.node is load.node and first.loops == load.loops[:-1] and first.covers(load)


def loads_ahead(kernel: Outline) -> Places:
    """The first tile is loaded before the loop, by the same call, and nothing is computed in between."""
    loads, before = _hot_loads(kernel), list[KernelStep]()
    for step in kernel.steps:
        if step in loads:
            break
        if step.role == "load":
            before.append(step)
        elif step.role in ("vector", "cube") and before and step.loops == before[-1].loops:
            before = []
    for load in loads:
        if not any(_is_prologue(first, load) for first in before):
            return []
    return places_of(loads)


def loop_of_loads(kernel: Outline) -> Places:
    loads = kernel.hottest("load")
    return [load.loop_place for load in loads[:1]] + places_of(loads)


def _switched(kernel: Outline, option: str, *, on: bool) -> Places:
    uses = kernel.option(option)
    if not all(value.truth is on for value, _ in uses):
        return []
    return settings_of(value for value, _ in uses) + places_of(step for _, step in uses)


def multibuffer_off(kernel: Outline) -> Places:
    return _switched(kernel, "multibuffer", on=False)


def multibuffer_on(kernel: Outline) -> Places:
    everywhere = all("multibuffer" in launch.options for launch in kernel.launches)
    return _switched(kernel, "multibuffer", on=True) if everywhere and kernel.looped("load") else []


def no_loop_over_tiles(kernel: Outline) -> Places:
    return places_of(kernel.hottest("load")) if kernel.whole and not kernel.looped("load") else []


def _stages(load: KernelStep) -> Value:
    asked = [loop.options["num_stages"] for loop in load.loops if "num_stages" in loop.options]
    return asked[-1] if asked else Value()


def pipelined(kernel: Outline) -> Places:
    loads = _hot_loads(kernel)
    return [load.loop_place for load in loads] if all(_stages(load).at_least(2) for load in loads) else []


def one_stage(kernel: Outline) -> Places:
    loads = [load for load in _hot_loads(kernel) if _stages(load).below(2)]
    return settings_of(map(_stages, loads)) + [load.loop_place for load in loads]


def cube_calls(kernel: Outline) -> Places:
    return places_of(kernel.hottest("cube") or kernel.hottest("matmul-api", named="Iterate.*"))


def _unit_flag(step: KernelStep) -> Value:
    fields = [each.members.values for each in step.arguments if each.members]
    return next((each["unitFlag"] for each in fields if "unitFlag" in each), Value())


def unit_flag_set(kernel: Outline) -> Places:
    multiplies, writes = kernel.hottest("cube"), kernel.hottest("store", named="Fixpipe")
    flags = [_unit_flag(step) for step in (*multiplies, *writes)]
    return settings_of(flags) if multiplies and writes and all(flag.at_least(2) for flag in flags) else []


def unit_flag_zero(kernel: Outline) -> Places:
    flags = [_unit_flag(step) for step in kernel.hottest("cube")]
    return settings_of(flags) if all(flag.number == 0 for flag in flags) else []


def unit_flag_option(kernel: Outline) -> Places:
    everywhere = all("unit_flag" in launch.options for launch in kernel.launches)
    return _switched(kernel, "unit_flag", on=True) if everywhere else []


def launch_options(kernel: Outline) -> Places:
    return places_of(kernel.launches)


_LOOP = "for (int i = 0; i < n; i++)"
_QUEUE = f"pipe.InitBuffer(que, %d, 512); {_LOOP} DataCopy(que.AllocTensor<half>(), gm[i], 256);"
_TRITON_LOOP = "for j in range(n): tl.load(p + j + i)"
_PIPELINED = "for j in T.Pipelined(n, num_stages=%d): T.copy(A[j, 0], a)"
_MMAD = "MmadParams m; m.unitFlag = %d; Mmad(a, a, b, m); FixpipeParams f; f.unitFlag = 3; Fixpipe(gm, a, f);"

PATTERNS = (
    cue(
        "double-buffer",
        one_slot_of_buffers,
        marked("The loads take turns among buffers, but there is only one."),
        ascendc=f"const int SLOTS = 1; {_LOOP} DataCopy(a[i % SLOTS * 256], gm[i], 256);",
    ),
    cue("double-buffer", one_buffer, marked("A queue in the loop has one buffer."), ascendc=_QUEUE % 1),
    cue(
        "double-buffer",
        one_address,
        marked("Every iteration of the loop loads into the same buffer."),
        tilelang="for j in T.serial(n): T.copy(A[j, 0], a)",
        ascendc=f"{_LOOP} DataCopy(a, gm[i], 256);",
    ),
    cue(
        "double-buffer",
        multibuffer_off,
        marked("`multibuffer` is switched off."),
        triton=f"{_TRITON_LOOP} --- k[(n,)](p, n, 128, multibuffer=False)",
    ),
    cue(
        "double-buffer",
        no_loop_over_tiles,
        marked("There is no loop over tiles, so nothing can overlap."),
        triton="tl.load(p + i)",
        tilelang="T.copy(A[0, 0], a)",
    ),
    cue("double-buffer", one_stage, marked("The pipelined loop has one stage."), tilelang=_PIPELINED % 1),
    in_place(
        "double-buffer",
        two_buffers,
        marked("Each queue in the loop has two buffers or more."),
        ascendc=_QUEUE % 2,
    ),
    in_place(
        "double-buffer",
        buffers_alternate,
        marked("The loads alternate between buffers, each with its own flag."),
        ascendc=f"{_LOOP} {{ WaitFlag<V_MTE2>(i % 2); DataCopy(i % 2 ? a : b, gm[i], 256); }}",
        tilelang='for j in T.serial(n): T.wait_flag("v", "mte2", j % 2); T.copy(A[j, 0], a[j % 2, 0])',
    ),
    in_place(
        "double-buffer",
        multibuffer_on,
        marked("`multibuffer` is on, and the kernel loops over tiles."),
        triton=f"{_TRITON_LOOP} --- k[(n,)](p, n, 128, multibuffer=True)",
    ),
    in_place(
        "double-buffer",
        pipelined,
        marked("The loop is pipelined in two stages or more."),
        tilelang=_PIPELINED % 2,
    ),
    in_place(
        "double-buffer",
        buffered_by_default,
        marked("The compiler adds buffers to this loop by itself, and the pipes overlap."),
        triton=_TRITON_LOOP,
        tilelang='for j in T.serial(n): T.copy(A[j, 0], a) --- tilelang.jit(target="npuir")',
    ),
    in_place(
        "preload",
        loads_ahead,
        marked("The next tile is loaded before this one is computed."),
        ascendc=f"auto load = [&](int i) {{ DataCopy(a, gm[i], 8); }}; load(0); {_LOOP} load(i + 1);",
    ),
    place("double-buffer", queues, ascendc=_QUEUE % 1),
    place(
        "double-buffer preload",
        loop_of_loads,
        ascendc=f"{_LOOP} DataCopy(a, gm[i], 256);",
        triton=_TRITON_LOOP,
        tilelang=_PIPELINED % 1,
    ),
    place("overlap-sides unit-flag double-buffer", launch_options, triton="pass"),
    cue("unit-flag", unit_flag_zero, marked("`unitFlag` is 0."), ascendc=_MMAD % 0),
    in_place(
        "unit-flag", unit_flag_set, marked("`unitFlag` is set on `Mmad` and `Fixpipe`."), ascendc=_MMAD % 3
    ),
    in_place(
        "unit-flag",
        unit_flag_option,
        marked("`unit_flag` is on."),
        triton="pass --- k[(n,)](p, n, 8, unit_flag=True)",
    ),
    place(
        "unit-flag cube-shapes l0-reuse accumulate-in-l0c",
        cube_calls,
        ascendc="Mmad(a, a, b, n);",
        triton="tl.dot(i, i)",
        tilelang="T.gemm_v0(a, a, a)",
    ),
)
