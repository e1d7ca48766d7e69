"""What the form that `r` opens starts from, and what its fields would start. Both are made in a worker."""

import shlex
from collections.abc import Mapping
from functools import partial
from typing import NamedTuple

from npu_tui.collect.host import Host
from npu_tui.collect.kernel_alone import is_in_a_model, kernel_alone
from npu_tui.collect.metrics import offered_metrics
from npu_tui.collect.plan import Plan, make_plan
from npu_tui.collect.profilers import PROFILERS
from npu_tui.collect.suggest import suggest
from npu_tui.model.errors import InputError, UsageError
from npu_tui.model.language import in_sequence, tr
from npu_tui.model.project import project_of, projects_of
from npu_tui.model.recipe import Recipe
from npu_tui.model.sweep import SweepOrder
from npu_tui.render.sweep import plan_sentences
from npu_tui.service.collect import planning
from npu_tui.service.collect.kernel_choice import kernel_facts, known_kernels
from npu_tui.service.collect.run import start_collection
from npu_tui.service.collect.sweep.plan import SweepPlan, plan_sweep
from npu_tui.service.collect.sweep.run import running_sweep, start_sweep
from npu_tui.service.runs import saved_runs
from npu_tui.ui.collection import CollectOrder
from npu_tui.ui.screens.recipe_fields import SWEEP_FIELDS, field_values, recipe_from, recipe_texts
from npu_tui.ui.session import Subject
from npu_tui.workspace import sweeps
from npu_tui.workspace.collection_folders import CollectionFolder


class FormOffer(NamedTuple):
    recipe: Recipe
    """It also gives what the form has no field for."""
    texts: dict[str, str]
    invitation: str
    """Shown while this is the offer that ctrl+o switches to."""
    notes: tuple[str, ...] = ()


class FormPreview(NamedTuple):
    order: CollectOrder
    plan: Plan
    headline: str
    choices: dict[str, list[tuple[str, str]]]
    """By field: the values that it can take, each with a few words."""


def form_offers(saved: saved_runs.SavedRun | None, subject: Subject | None, host: Host) -> list[FormOffer]:
    """The likeliest first. A sweep that was stopped goes first, unless something else has been opened."""
    # A recipe that came from another host is never run.
    offers = _plain_offers(saved.recipe if saved and not saved.packed_on else None, subject, host)
    own = sweeps.find_sweep(saved.sweep) if saved and saved.sweep else None
    record = own or _stopped_sweep()
    if record is None:
        return offers
    order = record.order
    texts = recipe_texts(order.recipe) | {
        "label": order.label or "",
        "vary": shlex.join(order.vary),
        "where": " and ".join(f"({each})" if len(order.where) > 1 else each for each in order.where),
        "source": order.source or "",
        "reference": shlex.join(order.reference),
    }
    notes = () if record.finished else (tr("This sweep did not end. It continues where it stopped."),)
    sweep = FormOffer(
        order.recipe, texts, tr("ctrl+o switches to the sweep {sweep}.", sweep=record.id), notes
    )
    return [sweep, *offers] if not record.finished and (own or subject is None) else [*offers, sweep]


def _stopped_sweep() -> sweeps.SweepRecord | None:
    """This project's latest, if it did not end."""
    here = projects_of(None)
    latest = next((one for one in sweeps.list_sweeps() if project_of(one.order.recipe.folder) in here), None)
    return latest if latest and not latest.finished else None


def _plain_offers(saved: Recipe | None, subject: Subject | None, host: Host) -> list[FormOffer]:
    """For a kernel of a model: that kernel alone, then the whole model."""
    assessment = subject.assessment if subject else None
    kernel, verdict = (assessment.stats.kernel, assessment.verdict) if assessment else (None, None)
    whole = suggest(kernel, verdict, saved, saved_runs.last_recipe(), host)
    if not (kernel and subject and is_in_a_model(kernel, subject.capture)) or whole.isolate or whole.cases:
        return [FormOffer(whole, recipe_texts(whole), tr("ctrl+o switches to a single collection."))]
    alone, notes = kernel_alone(kernel, subject.capture, whole)
    invitation = tr("ctrl+o switches to {kernel} alone.", kernel=kernel.title)
    notes.insert(0, tr("This profiles {kernel} alone.", kernel=kernel.title))
    return [
        FormOffer(alone, recipe_texts(alone), invitation, tuple(notes)),
        FormOffer(whole, recipe_texts(whole), tr("ctrl+o switches to the whole application.")),
    ]


def form_preview(texts: Mapping[str, str], base: Recipe, host: Host) -> FormPreview:
    recipe, label = recipe_from(texts, base), texts["label"].strip() or None
    swept = field_values(texts, SWEEP_FIELDS)
    if swept["vary"]:
        sweep = plan_sweep(SweepOrder(recipe=recipe, label=label, **swept))
        first, start = sweep.recipe_for(sweep.start), partial(_start_sweep, sweep)
    elif any(swept.values()):
        raise UsageError(tr("a sweep needs values: fill in Vary, such as TILE=64,128"))
    else:
        sweep, first = None, recipe
        start = partial(start_collection, recipe, label=label and saved_runs.check_label(label))
    plan = next(iter(planning.plan_cases(first, host).values())) if first.cases else make_plan(first, host)
    headline = tr("{plan} (for the first case)", plan=plan.summary) if first.cases else plan.summary
    if sweep:
        headline = in_sequence((*plan_sentences(sweep), tr("The first: {plan}", plan=headline)))
    return FormPreview(CollectOrder(recipe, dict(texts), start), plan, headline, _choices(first, plan, host))


def _start_sweep(plan: SweepPlan) -> CollectionFolder:
    return running_sweep(plan.order) or start_sweep(plan)[0]


def _choices(recipe: Recipe, plan: Plan, host: Host) -> dict[str, list[tuple[str, str]]]:
    profiler = PROFILERS[plan.tool]
    choices = {
        "metrics": [(each.name, tr(each.about)) for each in offered_metrics(profiler, plan.chip, host)]
    }
    if profiler.built_kernels:
        try:
            choices["kernel"] = [(each.name, "") for each in profiler.built_kernels(recipe)]
        except InputError:
            if not recipe.build:  # Else the build has yet to make the folder.
                raise
    elif known := known_kernels(recipe):
        choices["kernel"] = [(each.filter, kernel_facts(each)) for each in known]
    return choices
