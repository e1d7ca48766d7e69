"""What the end of a profiler means. What is stored with a run is worded in English."""

from collections.abc import Sequence
from difflib import SequenceMatcher
from pathlib import Path

from msgspec import Struct

from npu_tui.analysis.benchmark.names import function_name, operator_type
from npu_tui.collect.failure import StepFailed
from npu_tui.collect.process import Stop
from npu_tui.collect.profilers.profiler import Profiler
from npu_tui.collect.signs import APPLICATION_FAILED, SignWatch, telling_line
from npu_tui.model.capture import Kernel
from npu_tui.model.errors import CollectionError
from npu_tui.model.language import in_english, marked, tr
from npu_tui.model.recipe import CollectFailure
from npu_tui.model.text import first_few
from npu_tui.model.warnings import CaptureWarning

_NAMES_SHOWN = 3
_STOPS: dict[Stop, str] = {
    "cancelled": marked("The collection was cancelled, so its data may be partial."),
    "time limit": marked("The collection reached its time limit, so its data may be partial."),
}


def stop_warning(stopped: Stop) -> CaptureWarning:
    return CaptureWarning("stopped", _STOPS[stopped])


class NoKernelMatched(StepFailed):
    """Kernels were launched, and the filter matched none. The application may have failed before its own."""

    def __init__(self, wanted: str, launched: Sequence[str], cause: CollectFailure) -> None:
        self.launched, self.cause = launched, cause
        names = first_few(_nearest_first(wanted, launched), _NAMES_SHOWN)
        missed = tr("No kernel matches {wanted}. The nearest names: {names}.", wanted=wanted, names=names)
        super().__init__(cause.kind, "" if cause.kind == "profiler" else cause.reason, missed)


def _nearest_first(wanted: str, launched: Sequence[str]) -> list[str]:
    parts = wanted.lower().replace("*", "").split("|")

    def likeness(name: str) -> tuple[bool, float]:
        """A binary's name has a long hash, so its operator's name is what is compared."""
        plain = function_name(operator_type(Kernel(name=name))).lower()
        holds_it = any(part and part in name.lower() for part in parts)
        return holds_it, max(SequenceMatcher(None, part, plain).ratio() for part in parts)

    return sorted(dict.fromkeys(launched), key=likeness, reverse=True)


class ProfilerEnd(Struct, frozen=True):
    profiler: Profiler
    output: Path
    status: int | None
    stopped: Stop | None
    signs: SignWatch
    last_lines: tuple[str, ...]

    def _meanings(self) -> dict[str, str]:
        """By code. A stopped application has not failed, whatever the profiler says."""
        meanings, own = self.signs.meanings(self.output), self.profiler.own_statuses
        if self.stopped:
            meanings.pop(APPLICATION_FAILED, None)
        elif self.status and own is not None and self.status not in own:
            failed = tr("The application failed with status {status}.", status=self.status)
            return {APPLICATION_FAILED: failed} | meanings
        return meanings

    def _exit(self) -> str:
        return tr("{tool} exited with status {status}.", tool=self.profiler.name, status=self.status)

    @in_english()
    def warnings(self) -> list[CaptureWarning]:
        """On a run that has data."""
        warnings = [CaptureWarning(code, meaning) for code, meaning in self._meanings().items()]
        if self.status and not self.stopped and not warnings:
            return [CaptureWarning("profiler_status", self._exit())]
        return warnings

    @in_english()
    def failure(self) -> CollectFailure | None:
        """Why the time of a run that has data cannot be trusted."""
        if self.stopped == "time limit":
            return CollectFailure("time_limit", tr("The time limit was reached."))
        if self.stopped:  # Half a simulation would pass for a faster kernel.
            return CollectFailure("profiler", tr("The collection was cancelled."))
        if failed := self._meanings().get(APPLICATION_FAILED):
            return StepFailed("application", failed, telling_line(self.last_lines)).failure
        return None

    def explain(self, lack: CollectionError, wanted: str | None = None) -> StepFailed:
        """Why a run has no data. `wanted` is its kernel filter."""
        failed = self._explain(lack)
        if "no_data" not in self._meanings() or not (wanted and self.signs.passed_over):
            return failed
        return NoKernelMatched(wanted, self.signs.passed_over, failed.failure)

    def _explain(self, lack: CollectionError) -> StepFailed:
        if self.stopped == "time limit":
            return StepFailed("time_limit", tr("The time limit was reached."), str(lack))
        if self.stopped:
            return StepFailed("profiler", tr("The collection was cancelled."), str(lack))
        meanings, said = self._meanings(), telling_line(self.last_lines)
        if APPLICATION_FAILED in meanings:
            return StepFailed("application", meanings[APPLICATION_FAILED], said or str(lack))
        return StepFailed("profiler", str(lack), next(iter(meanings.values()), self._exit()), said)
