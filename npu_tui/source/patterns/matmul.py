"""Patterns of the Matmul API and of catlass. Both copy and buffer by themselves, as their settings say."""

from functools import reduce

from npu_tui.model.language import marked
from npu_tui.source.evidence import SourcePlace
from npu_tui.source.outline import KernelStep, Outline, with_name
from npu_tui.source.patterns.row import cue, in_place, place
from npu_tui.source.patterns.sizes import capacity, operand_bytes, places_of, settings_of, tile_shapes
from npu_tui.source.values import UNKNOWN, Value, calculate, either, multiplied

Places = list[SourcePlace]
_RESULT_BYTES = 4
_BASE_TILE = ("baseM", "baseN", "baseK")
_BASE_TILE_FROM = {"SetFixSplit": 0, "MatmulShapeParams": 3}
"""The argument at which each gives the three sizes."""


def _settings(kernel: Outline, name: str) -> list[tuple[Value, KernelStep]]:
    if not kernel.hottest("matmul-api"):
        return []
    found = []
    if name in _BASE_TILE:
        for step in kernel.anywhere("|".join(_BASE_TILE_FROM)):
            found.append((step.argument(_BASE_TILE_FROM[step.name] + _BASE_TILE.index(name)), step))
    return found + [(step.argument(0), step) for step in kernel.anywhere(name) if step.role == "setting"]


def _setting(kernel: Outline, name: str) -> Value:
    """Unknown where the library chooses it."""
    values = [value for value, _ in _settings(kernel, name)]
    return reduce(either, values) if values else UNKNOWN


def _lines(kernel: Outline, *names: str) -> Places:
    found = []
    for name in names:
        for value, step in _settings(kernel, name):
            found += settings_of([value])[:1] or [step.place]
    return found


def base_tile(kernel: Outline) -> Places:
    return _lines(kernel, *_BASE_TILE) or places_of(tile_shapes(kernel))


def l1_tile(kernel: Outline) -> Places:
    return _lines(kernel, "stepKa", "depthA1", "stepKb")


def tile_with_room(kernel: Outline) -> Places:
    if full_results(kernel):
        return l1_tile(kernel)
    return base_tile(kernel) + l1_tile(kernel)


def one_base_tile_a_load(kernel: Outline) -> Places:
    return (
        l1_tile(kernel) if _setting(kernel, "stepKa").number == _setting(kernel, "stepKb").number == 1 else []
    )


def _l1_buffers(kernel: Outline) -> list[Value]:
    """Of A and of B: how many loads L1 holds."""
    found = []
    for depth, steps in (("depthA1", ("stepM", "stepKa")), ("depthB1", ("stepN", "stepKb"))):
        load = multiplied(_setting(kernel, step) for step in steps)
        found.append(calculate("//", _setting(kernel, depth), load))
    return found


def one_load_in_l1(kernel: Outline) -> Places:
    return (
        _lines(kernel, "depthA1", "depthB1") if all(each.number == 1 for each in _l1_buffers(kernel)) else []
    )


def two_loads_in_l1(kernel: Outline) -> Places:
    return _lines(kernel, "depthA1") if all(each.at_least(2) for each in _l1_buffers(kernel)) else []


def _l1_shapes(kernel: Outline) -> list[KernelStep]:
    return [step for step in tile_shapes(kernel) if step.subject.variable.startswith("L1")]


def full_results(kernel: Outline) -> Places:
    """Twice the tile would not fit in L0C."""
    least = capacity(kernel, "l0c") // 2 // _RESULT_BYTES + 1
    if shapes := _l1_shapes(kernel):
        is_full = all(
            len(step.templates) == 3 and multiplied(step.templates[:2]).at_least(least) for step in shapes
        )
        return places_of(shapes) if is_full else []
    elements = multiplied([_setting(kernel, "baseM"), _setting(kernel, "baseN")])
    return base_tile(kernel) if elements.at_least(least) else []


def _l1_elements(kernel: Outline) -> int:
    """The fewest that the operands' buffers hold."""
    if shapes := _l1_shapes(kernel):
        stages = 2 if pingpong_policy(kernel) else 1
        sizes = [[min(size.numbers, default=0) for size in step.templates] for step in shapes]
        return min((m + n) * k for m, n, k in sizes) * stages
    total = 0
    for names in (("depthA1", "baseM", "baseK"), ("depthB1", "baseN", "baseK")):
        total += min(multiplied(_setting(kernel, name) for name in names).numbers, default=0)
    return total


def full_results_and_l1(kernel: Outline) -> Places:
    places = full_results(kernel)
    if places and _l1_elements(kernel) * operand_bytes(kernel) > capacity(kernel, "l1") // 2:
        return places
    return []


def unit_flag_disabled(kernel: Outline) -> Places:
    switches = [_setting(kernel, "enUnitFlag")] if kernel.hottest("matmul-api") else _policy_switches(kernel)
    return settings_of(switches) if all(each.truth is False for each in switches) else []


def unit_flag_enabled(kernel: Outline) -> Places:
    switches = [_setting(kernel, "enUnitFlag")] if kernel.hottest("matmul-api") else _policy_switches(kernel)
    return settings_of(switches) if all(each.truth for each in switches) else []


def configuration(kernel: Outline) -> Places:
    if not kernel.hottest("matmul-api"):
        return []
    tiling = kernel.anywhere(r"Get(MM|MDL|Normal)Config|GetTiling")
    return places_of(tiling[:2] + kernel.hottest("declare", named=r"Matmul(Impl)?"))


def messages(kernel: Outline) -> Places:
    calls = kernel.hottest("matmul-api")
    return places_of(with_name(calls, "REGIST_MATMUL_OBJ") + calls)


def cube_alone(kernel: Outline) -> Places:
    is_declared = "ASCENDC_CUBE_ONLY" in kernel.macros or "__cube__" in kernel.macros
    if is_declared or not kernel.whole or kernel.hottest("vector", "cast"):
        return []
    return messages(kernel)


def cube_only(kernel: Outline) -> Places:
    defined = kernel.macros.get("ASCENDC_CUBE_ONLY")
    return [defined] if defined and kernel.hottest("matmul-api") else []


def _policies(kernel: Outline) -> list[KernelStep]:
    """catlass: `using DispatchPolicy = ...`, in the user's file."""
    declared = [step for step in kernel.anywhere(r"(Mmad|Gem[mv])\w+") if step.role == "declare"]
    own = [step for step in declared if step.node.file == kernel.entry.file]
    return [step for step in own if "Policy" in step.subject.variable]


def _policy_switches(kernel: Outline) -> list[Value]:
    """Of these policies, the first argument is `ENABLE_UNIT_FLAG`."""
    policies = _policies(kernel)
    switched = with_name(policies, r"MmadAtlasA2(Pingpong(Bias)?|Preload|FullLoadA)")
    return [step.templates[0] if step in switched and step.templates else UNKNOWN for step in policies]


def _all_policies(kernel: Outline, pattern: str) -> Places:
    policies = _policies(kernel)
    return places_of(policies) if with_name(policies, pattern) == policies else []


def policy(kernel: Outline) -> Places:
    return places_of(_policies(kernel))


def pingpong_policy(kernel: Outline) -> Places:
    return _all_policies(kernel, r"(?i).*(pingpong|preload).*")


def preload_policy(kernel: Outline) -> Places:
    return _all_policies(kernel, r".*Preload.*")


_MATMUL = "Matmul<A, B, C> mm; mm.IterateAll(gm);"
_SPLIT = "t.SetFixSplit(256, 256, 64); t.stepM = 1; t.stepN = 1;"
_TILED = f"{_MATMUL} {_SPLIT} t.stepKa = %d; t.stepKb = %d; t.depthA1 = %d; t.depthB1 = %d;"
_POLICY = "using DispatchPolicy = MmadAtlasA2%s<true>;"

PATTERNS = (
    cue(
        "larger-copies",
        one_base_tile_a_load,
        marked("Each load brings only one base tile into L1."),
        ascendc=_TILED % (1, 1, 2, 2),
    ),
    cue(
        "double-buffer",
        one_load_in_l1,
        marked("L1 holds only one load of each operand."),
        ascendc=_TILED % (4, 4, 4, 4),
    ),
    in_place(
        "double-buffer",
        two_loads_in_l1,
        marked("L1 holds two loads of each operand."),
        ascendc=_TILED % (4, 4, 8, 8),
    ),
    in_place(
        "l0-reuse", full_results, marked("The tile of results fills L0C."), ascendc=_TILED % (4, 4, 8, 8)
    ),
    in_place(
        "larger-tiles larger-copies",
        full_results_and_l1,
        marked("Tiles of twice the size would not fit in L1 or L0C."),
        ascendc=_TILED % (16, 16, 32, 32),
    ),
    place("larger-tiles", tile_with_room, ascendc=_TILED % (4, 4, 8, 8)),
    place("l0-reuse cube-shapes fewer-bytes", base_tile, ascendc=_MATMUL + _SPLIT),
    place("larger-copies double-buffer", l1_tile, ascendc=_TILED % (4, 4, 8, 8)),
    cue(
        "unit-flag",
        unit_flag_disabled,
        marked("The unit flag is switched off."),
        ascendc=f"{_MATMUL} c.enUnitFlag = false;",
    ),
    in_place(
        "unit-flag", unit_flag_enabled, marked("The unit flag is switched on."), ascendc=_POLICY % "Pingpong"
    ),
    place(
        "larger-tiles larger-copies double-buffer preload unit-flag l0-reuse block-order",
        configuration,
        ascendc=_MATMUL,
    ),
    cue(
        "fewer-cube-messages",
        cube_alone,
        marked("The Matmul API runs alone, without `ASCENDC_CUBE_ONLY`."),
        ascendc=_MATMUL,
    ),
    in_place(
        "fewer-cube-messages",
        cube_only,
        marked("`ASCENDC_CUBE_ONLY` is defined."),
        ascendc=f"\n#define ASCENDC_CUBE_ONLY\n{_MATMUL}",
    ),
    place("fewer-cube-messages", messages, ascendc=_MATMUL),
    in_place(
        "double-buffer",
        pingpong_policy,
        marked("The dispatch policy alternates between buffers."),
        ascendc=_POLICY % "Pingpong",
    ),
    in_place(
        "preload", preload_policy, marked("The dispatch policy loads ahead."), ascendc=_POLICY % "Preload"
    ),
    place("double-buffer preload unit-flag", policy, ascendc=_POLICY % "Pingpong"),
)
