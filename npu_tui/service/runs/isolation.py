"""Opens the runs that measured each half of an MC² kernel alone."""

from collections.abc import Callable, Sequence

from msgspec.structs import replace

from npu_tui.analysis.mc2 import with_isolation
from npu_tui.model.capture import Capture
from npu_tui.model.errors import InputError, UsageError
from npu_tui.model.language import tr
from npu_tui.model.warnings import CaptureWarning
from npu_tui.service.runs import saved_runs
from npu_tui.workspace.record import SavedRun

Captures = tuple[Capture, ...]


def open_halves(
    compute_only: str | None, comm_only: str | None, opener: Callable[[str], Captures]
) -> tuple[Captures, Captures]:
    if not (compute_only and comm_only):
        raise UsageError(tr("give both --compute-only and --comm-only"))
    return opener(compute_only), opener(comm_only)


def with_saved_halves(run: SavedRun, fused: Sequence[Capture]) -> Captures:
    """The halves that were collected with a saved run. One that is gone is a warning."""
    if run.isolation is None:
        return tuple(fused)
    try:
        halves = open_halves(run.isolation.compute_only, run.isolation.comm_only, saved_runs.open_run)
        return with_isolation(fused, *halves)
    except (InputError, UsageError) as error:
        message = tr("The runs of its MC² halves cannot be used: {reason}", reason=error)
        warnings = (*fused[0].warnings, CaptureWarning("isolation_missing", message))
        return (replace(fused[0], warnings=warnings), *fused[1:])
