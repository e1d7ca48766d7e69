"""What belongs to a project: its runs, its baseline and its last recipe.

Up to 0.2 the whole workspace had one baseline and one recipe. They hold for a project that has none of its
own, unless they are another project's. Where a function takes a folder, the default is the current one.
"""

import os
from contextlib import suppress

from npu_tui.model.errors import InputError
from npu_tui.model.language import tr
from npu_tui.model.project import project_of, projects_of
from npu_tui.model.recipe import Recipe
from npu_tui.workspace import store
from npu_tui.workspace.record import SavedRun
from npu_tui.workspace.state import BASELINE, LAST_RECIPE, Baseline, LastRecipe


def project_of_run(run: SavedRun) -> str | None:
    """None where that is not known. Such a run is at home in any project."""
    return run.project or _project_of_recipe(run.recipe)


def _project_of_recipe(recipe: Recipe | None) -> str | None:
    if recipe and recipe.folder and os.path.isdir(recipe.folder):
        return project_of(recipe.folder)
    return None


def project_runs(folder: str | None = None) -> list[SavedRun]:
    """Newest first."""
    projects = (None, *projects_of(folder))
    return [run for run in store.read_runs().runs if project_of_run(run) in projects]


def last_recipe(folder: str | None = None) -> Recipe | None:
    project = project_of(folder)
    if own := LAST_RECIPE.read(project):
        return own.recipe
    shared = LAST_RECIPE.read(None)
    if shared and _project_of_recipe(shared.recipe) in (None, project):
        return shared.recipe
    for run in store.read_runs().runs:
        if not (run.sweep or run.packed_on) and _project_of_recipe(run.recipe) == project:
            return run.recipe
    return None


def remember_recipe(recipe: Recipe) -> None:
    """Never fails: a workspace that cannot be written is reported when the run is saved."""
    with suppress(InputError):
        for project in projects_of(recipe.folder):
            LAST_RECIPE.write(project, LastRecipe(recipe))


def _baseline_id(folder: str | None) -> str | None:
    projects = projects_of(folder)
    for project in projects:
        if own := BASELINE.read(project):
            return own.run
    shared = BASELINE.read(None)
    if shared is None:
        return None
    run = store.read_runs().find(shared.run or "")
    if run and project_of_run(run) not in (None, *projects):
        return None
    return shared.run


def baseline(folder: str | None = None) -> SavedRun | None:
    run_id = _baseline_id(folder)
    if run_id is None:
        return None
    return next((run for run in store.read_runs().runs if run.id == run_id), None)


def check_baseline() -> None:
    """InputError if a baseline is set and its record cannot be read, for which `baseline` gives None."""
    run_id = _baseline_id(None)
    for unreadable in store.read_runs().unreadable:
        if unreadable.folder.name == run_id:
            raise InputError(
                unreadable.folder, tr("the baseline cannot be read: {reason}", reason=unreadable.reason)
            )


def write_baseline(run: SavedRun | None) -> None:
    """Of the current project."""
    BASELINE.write(project_of(), Baseline(run.id if run else None))
