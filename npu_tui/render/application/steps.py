"""Where a step's time goes: the steps that are alike, and one typical layer."""

from collections.abc import Sequence

from npu_tui.analysis.application.layers import LayerTask, TypicalLayer
from npu_tui.analysis.application.serving import weights_floor_us
from npu_tui.analysis.application.stats import RunStats
from npu_tui.analysis.application.step_groups import StepGroup, StepParts
from npu_tui.analysis.application.steps import StepSplit
from npu_tui.analysis.floor.least_time import kernel_floor
from npu_tui.analysis.floor.missing import NoFloor
from npu_tui.analysis.launch_groups import short_label
from npu_tui.analysis.run import is_model
from npu_tui.model.application import UNKNOWN as NO_KERNEL
from npu_tui.model.capture import Capture
from npu_tui.model.language import in_sequence, tr, trn
from npu_tui.model.units import UNKNOWN, microseconds, percent
from npu_tui.render.application.benchmark import report_lines
from npu_tui.render.application.breakdown import Breakdown, Heading, TimeUnit, muted, share_heading
from npu_tui.render.application.splits import split_headings
from npu_tui.render.application.words import short_shapes, split_bar
from npu_tui.render.document.blocks import Paragraph, Span, Words
from npu_tui.service.assess.application import RunAssessment

StepRow = StepGroup | StepParts
_BAR_WIDTH = 14
_ALL_COUNTED_PCT = 99.5
_LEAST_COUNTED_PCT = 50
"""A share of the peak that leaves out most of the compute is not the run's."""


def steps_words(stats: RunStats) -> str | None:
    """Which steps the run holds."""
    if stats.split.is_summed:
        return tr("sum of tasks, without idle time")
    if len(stats.steps) == 1:
        words = tr("step {step}", step=stats.steps[0].step)
    elif stats.steps_inferred:
        words = trn("{count} step", "{count} steps", len(stats.steps))
    else:
        return None
    return tr("{steps} (inferred)", steps=words) if stats.steps_inferred else words


def answer_lines(stats: RunStats) -> list[Words]:
    """What stands under the run's split."""
    if stats.capture.tested:
        return report_lines(stats.capture)
    return [line for line in (_step_line(stats), _utilisation_line(stats), _scope_line(stats)) if line]


def _step_line(stats: RunStats) -> Words | None:
    """The typical step as head, layers and tail. None where the split of the run says as much."""
    if not stats.step_groups:
        return None
    group = stats.step_groups[0]
    step = group.typical
    if not step.layers and len(stats.step_groups) == 1:
        return None
    name = tr("Part of a step") if group.apart == "cut off" else tr("Step")
    if step.tokens:
        name = trn("{step} of {count} token", "{step} of {count} tokens", step.tokens, step=name)
    unit = TimeUnit([step.time_us])
    lead, layers = Span(f"{name}: {unit.show(step.time_us)}", bold=True), unit.show(step.layers_us)
    if not step.layers:
        return lead
    if step.passes <= 1 and not step.head_us + step.tail_us:
        return lead, " = ", trn("{count} layer", "{count} layers", step.layers)
    if step.passes > 1:
        rest = unit.show(step.head_us + step.tail_us)
        parts = tr(
            "{passes} passes of {count} layers {layers} + the rest {rest}",
            passes=step.passes,
            count=step.layers,
            layers=layers,
            rest=rest,
        )
    else:
        head, tail = unit.show(step.head_us), unit.show(step.tail_us)
        parts = tr(
            "head {head} + {count} layers {layers} + tail {tail}",
            head=head,
            count=step.layers,
            layers=layers,
            tail=tail,
        )
    return lead, " = ", parts


def _scope_line(stats: RunStats) -> Words | None:
    if stats.first_apart:
        return Span(tr("The peak, the verdict and the fixes leave out the first step."), "muted")
    if stats.split.is_summed and stats.communication:
        waiting = tr(
            "Dispatch and combine wait about {time} (beyond their shortest launch).",
            time=microseconds(stats.communication.inferred_wait_us),
        )
        return waiting if stats.communication.inferred_wait_us else None
    return None


def _utilisation_line(stats: RunStats) -> Words | None:
    if (use := stats.utilisation) is None or not is_model(stats.capture):
        return None
    if use.counted_pct < _LEAST_COUNTED_PCT:
        return None
    peaks = tr(
        "Of the chip's peak: cube {cube}, memory {memory}",
        cube=percent(use.cube_pct),
        memory=percent(use.memory_pct),
    )
    if not use.memory_pct:
        peaks = tr("Of the chip's peak: cube {cube}; this much data fits L2", cube=percent(use.cube_pct))
    if use.counted_pct >= _ALL_COUNTED_PCT:
        return peaks
    return peaks, Span(" " + tr("({share} of compute is counted)", share=percent(use.counted_pct)), "muted")


def _parts(row: StepRow) -> StepParts:
    return row.typical if isinstance(row, StepGroup) else row


def _name(row: StepRow) -> Words:
    if isinstance(row, StepGroup) and len(row.steps) > 1:
        return trn("{count} step", "{count} steps", len(row.steps))
    name = tr("step {step}", step=_parts(row).step)
    if not isinstance(row, StepGroup) or row.apart is None:
        return name
    return name, Span(" " + (tr("(first)") if row.apart == "first" else tr("(cut off)")), "muted")


def step_breakdown(run: RunAssessment) -> Breakdown[StepRow] | Breakdown[StepSplit] | None:
    stats = run.stats
    if len(stats.steps) < 2:
        return None
    if not stats.step_groups:
        number: Heading[StepSplit] = Heading(
            tr("step"), 6, lambda row: str(row.step), help=tr("Enter shows this step alone")
        )
        return Breakdown(stats.steps, [number, *split_headings(stats.steps)])
    groups, splits = stats.step_groups, {each.step: each.split for each in stats.steps}
    unit = TimeUnit([group.typical.time_us for group in groups])
    headings: list[Heading[StepRow]] = [
        Heading(tr("steps"), 16, _name, help=tr("Enter unfolds a group, or shows one step alone"))
    ]
    if any(group.tokens for group in groups):
        headings.append(
            Heading(
                tr("tokens"),
                6,
                lambda row: f"{row.tokens:,}" if row.tokens else UNKNOWN,
                lambda row: row.tokens,
            )
        )
    headings.append(
        unit.heading(tr("time"), lambda row: _parts(row).time_us, tr("from the end of the step before it"))
    )
    if any(group.typical.layers for group in groups):
        headings += [
            unit.heading(tr("head"), lambda row: _parts(row).head_us, tr("until the first layer starts")),
            unit.heading(tr("layers"), lambda row: _parts(row).layers_us),
            unit.heading(tr("tail"), lambda row: _parts(row).tail_us, tr("the rest of the step")),
        ]
    else:
        headings.append(unit.heading(tr("compute"), lambda row: _parts(row).compute_us))
    headings += [
        unit.heading(tr("idle"), lambda row: _parts(row).idle_us, optional=True),
        Heading(
            tr("split"),
            _BAR_WIDTH,
            lambda row: split_bar(splits[_parts(row).step], _BAR_WIDTH) if _parts(row).step in splits else "",
            help=tr("compute, exposed communication and idle"),
            optional=True,
        ),
    ]
    notes = [
        tr("The steps are inferred from what repeats.") if stats.steps_inferred else None,
        _floor_sentence(stats),
        tr("A group shows its step of median length. --step N shows one step, without the pause before it."),
    ]
    return Breakdown(groups, headings, [muted(in_sequence(notes))], parts=_members)


def _floor_sentence(stats: RunStats) -> str | None:
    floor_us = weights_floor_us(stats.capture, stats.step_groups[0].typical.step) if stats.serves else None
    if floor_us is None:
        return None
    return tr("Reading its weights once takes the typical step at least {time}.", time=microseconds(floor_us))


def _members(row: StepRow) -> tuple[StepParts, ...]:
    return row.steps if isinstance(row, StepGroup) and len(row.steps) > 1 else ()


def layer_breakdown(run: RunAssessment) -> Breakdown[LayerTask] | None:
    forward, backward, capture = run.stats.layer, run.stats.backward_layer, run.stats.capture
    if forward is None:
        return None
    layers = [forward, backward] if backward else [forward]
    tasks = [task for layer in layers for task in layer.tasks]
    whole_us = sum(layer.time_us for layer in layers)

    def floor_us(kernel: int) -> float | None:
        floor = run.stats.floors.get(kernel)
        return floor.us if floor else None

    def name(task: LayerTask) -> Words:
        label = UNKNOWN if task.kernel == NO_KERNEL else short_label(capture.kernels[task.kernel])
        return (Span("← ", "muted"), label) if task.is_backward else label

    def shapes(task: LayerTask) -> str:
        return "" if task.kernel == NO_KERNEL else short_shapes(capture.kernels[task.kernel])

    unit = TimeUnit([task.time_us for task in tasks])
    headings: list[Heading[LayerTask]] = [
        Heading(
            tr("task"), 30, name, help=tr("in the order in which they ran; Enter opens the kernel"), grow=20
        ),
        unit.heading(tr("time"), lambda task: task.time_us),
    ]
    if any(floor_us(task.kernel) for task in tasks):
        headings.append(
            unit.heading(
                tr("floor"), lambda task: floor_us(task.kernel), tr("the least time that the chip allows")
            )
        )
    headings += [
        unit.heading(tr("gap"), lambda task: task.gap_us, tr("how long the device ran nothing after it")),
        share_heading(
            tr("of layer"), lambda task: 100 * task.time_us / (whole_us or 1), tr("of the layer's time")
        ),
    ]
    if any(map(shapes, tasks)):
        headings.append(Heading(tr("shapes"), 34, shapes, grow=40, optional=True))
    notes = [
        Paragraph(_layer_sentence(forward)),
        _backward_sentence(backward),
        muted(_which_layer(forward)),
        _context_hint(capture, tasks),
    ]
    return Breakdown(tasks, headings, notes, time_us=lambda task: task.time_us)


def _context_hint(capture: Capture, tasks: Sequence[LayerTask]) -> Paragraph | None:
    for index in {task.kernel for task in tasks} - {NO_KERNEL}:
        floor = kernel_floor(capture.kernels[index])
        if isinstance(floor, NoFloor) and floor.cause == "no_context":
            return muted(tr("For attention's floor, give the mean context length with --context."))
    return None


def _layer_sentence(layer: TypicalLayer) -> str:
    return tr(
        "Of the {count} layers, a typical one has {tasks} tasks and takes {time}, of which {idle} is idle.",
        count=layer.count,
        tasks=len(layer.tasks),
        time=microseconds(layer.time_us),
        idle=microseconds(sum(task.gap_us for task in layer.tasks)),
    )


def _backward_sentence(layer: TypicalLayer | None) -> Paragraph | None:
    if layer is None:
        return None
    return Paragraph(
        tr(
            "Backward (←) it has {tasks} tasks and takes {time}.",
            tasks=len(layer.tasks),
            time=microseconds(layer.time_us),
        )
    )


def _which_layer(layer: TypicalLayer) -> str:
    inferred = tr("Layers are inferred from what repeats.")
    if layer.step is None:
        return in_sequence(
            (inferred, tr("This is layer {layer}, which is of median length.", layer=layer.layer + 1))
        )
    which = tr(
        "This is layer {layer} of step {step}, which is of median length.",
        layer=layer.layer + 1,
        step=layer.step,
    )
    return in_sequence((inferred, which))
