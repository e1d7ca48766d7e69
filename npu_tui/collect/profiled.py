"""The data that a profiler left, and what it lacks."""

from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from npu_tui.collect.failure import StepFailed
from npu_tui.collect.process import Stop
from npu_tui.collect.profilers.profiler import Profiler, ProfilerRun
from npu_tui.model.errors import Cancelled, CollectionError
from npu_tui.model.language import in_english, tr
from npu_tui.model.recipe import CollectFailure
from npu_tui.model.warnings import CaptureWarning


class ProfiledData(Struct, frozen=True, kw_only=True):
    """Readable data."""

    folder: Path
    """Holds the profiler's output, and nothing else."""
    capture: Path
    warnings: tuple[CaptureWarning, ...] = ()
    stopped: Stop | None = None
    failure: CollectFailure | None = None
    repeats: int = 1
    """If the recipe asks for several, they are in sub-folders, also where only one was made."""
    check_passed: bool | None = None


def capture_of(run: ProfilerRun, profiler: Profiler) -> Path:
    found = list(run.output.glob(profiler.result))
    if not found:
        raise CollectionError(tr("No data was written."))
    return found[0] if len(found) == 1 else run.output


def cut_short(profiled: ProfiledData, error: StepFailed | Cancelled) -> ProfiledData:
    if isinstance(error, StepFailed):
        return replace(profiled, failure=error.failure)
    return replace(profiled, stopped="cancelled")


@in_english()
def metrics_lost(run: ProfilerRun, error: StepFailed | None) -> CaptureWarning:
    reason = error or tr("The collection was stopped first.")
    message = tr("{metrics} could not be collected. {reason}", metrics=", ".join(run.metrics), reason=reason)
    return CaptureWarning("metrics_lost", message)
