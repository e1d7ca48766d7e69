"""What a sweep adds to its table of results: the winner's values, and why it wins."""

import os
import shlex
from collections.abc import Iterator
from typing import TypedDict

from npu_tui.collect.sweep.markers import with_values
from npu_tui.model.language import tr, trn
from npu_tui.model.secrets import masked
from npu_tui.model.sweep import Setting, setting_name
from npu_tui.render.compare.blocks import comparison_blocks
from npu_tui.render.document.blocks import Block, Bullets, Code, Paragraph, Section
from npu_tui.service.collect.sweep.outcome import SweepOutcome
from npu_tui.service.collect.sweep.plan import SweepPlan
from npu_tui.workspace.sweeps import SweepRecord, sweep_folder


class SweepJson(TypedDict):
    id: str
    finished: bool
    trials: int
    start: Setting
    best: Setting | None
    notes: list[str]


def sweep_json(outcome: SweepOutcome) -> SweepJson:
    record = outcome.record
    return {
        "id": record.id,
        "finished": record.finished,
        "trials": len(record.trials),
        "start": record.start,
        "best": outcome.best.values if outcome.best else None,
        "notes": list(_notes(outcome)),
    }


def plan_sentences(plan: SweepPlan) -> Iterator[str]:
    """What is about to happen."""
    yield trn("{count} setting to try.", "{count} settings to try.", len(plan.settings))
    if plan.cases:
        yield trn("Each runs {count} case.", "Each runs {count} cases.", len(plan.cases))
    if plan.builds:
        yield trn("They need {count} build.", "They need {count} builds.", plan.builds)
    if plan.order.confirm:
        yield trn(
            "Then the leaders and the start are measured {count} more time.",
            "Then the leaders and the start are measured {count} more times.",
            plan.order.confirm,
        )


def pasted(setting: Setting) -> str:
    """As a shell, make and `--vary` all take them."""
    return " ".join(f"{name}={shlex.quote(value)}" for name, value in setting.items())


def sweep_blocks(outcome: SweepOutcome) -> list[Block]:
    blocks: list[Block] = []
    if outcome.explanation:
        title = tr(
            "The best setting against the start, {setting}", setting=setting_name(outcome.record.start)
        )
        blocks.append(Section(title, comparison_blocks(outcome.explanation), chapter=True))
    values = _values(outcome.best.values, outcome.record) if outcome.best else ()
    notes = Bullets(list(_notes(outcome)))
    return [*blocks, Section(outcome.record.id, [notes, *values], chapter=True)]


def _values(setting: Setting, record: SweepRecord) -> Iterator[Block]:
    yield Paragraph(tr("The best setting, ready to paste:"))
    yield Code(pasted(setting))
    if record.marked_lines:
        lines = dict.fromkeys(_marked_line(setting, *line) for line in record.marked_lines)
        yield Paragraph(tr("In {file}:", file=record.order.source))
        yield Code("\n".join(lines))


def _marked_line(setting: Setting, name: str, before: str, after: str) -> str:
    """A line may hold several of the values."""
    line = os.fsencode(f"{before}{setting[name]}{after}")
    others = {other: value for other, value in setting.items() if other != name}
    return masked(os.fsdecode(with_values(line, others)).strip())


def _notes(outcome: SweepOutcome) -> Iterator[str]:
    record, standings = outcome.record, outcome.results.standings
    recipe = record.order.recipe
    if not record.finished:
        yield tr("The sweep was stopped, so no winner is confirmed. The same command continues it.")
    settings = [each for each in standings if each.values]
    if len(settings) > 1 and all(each.tied for each in settings):
        yield tr("All settings tie. Check that the build and the program really use the values.")
    elif any(each.tied and each.values == record.start for each in settings):
        yield tr("The start ties for the first place, so no setting is proven faster.")
    if any(trial.failure for trial in record.trials):
        yield tr("The logs of the failed trials are in {folder}", folder=sweep_folder(record.id))
    if not recipe.check:
        yield tr("No output was checked. Give --check, since a wrong kernel can be a fast one.")
    yield tr(
        "npu-tui does not empty L2. Inputs that fit there may have been warm, unless the profiler emptied it."
    )
    if recipe.build:
        yield tr("The program on disk is that of the last trial. Build it again before you use it.")
