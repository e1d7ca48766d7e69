"""Which figures on the pipes can be trusted, and why there may be none."""

from msgspec import Struct

from npu_tui.analysis.cores import calls_by_core
from npu_tui.analysis.kernel import KernelStats
from npu_tui.analysis.occupancy import WORKING_SHARE, SideLoad
from npu_tui.model.capture import Kernel
from npu_tui.model.language import marked
from npu_tui.verdict.fact import Need
from npu_tui.verdict.vocabulary import PIPE_COUNTERS


class Obstacle(Struct, frozen=True):
    """Why the pipes cannot be judged."""

    headline: str
    """In English."""
    need: Need
    decisive: bool = False
    """The data is wrong, not just scarce, so no finding makes up for it."""


OFF_THE_CORES: dict[str | None, Obstacle] = {
    "aicpu": Obstacle(
        marked("Runs on the AI CPU, which has no pipes"),
        Need(marked("it runs on the AI CPU, which has no pipe counters")),
    ),
    "communication": Obstacle(
        marked("A communication task has no pipes"), Need(marked("a communication task runs on no AI core"))
    ),
    "other": Obstacle(
        marked("Runs outside the AI cores"), Need(marked("this kind of task has no pipe counters"))
    ),
}
_ONLY_TASKS = Obstacle(
    marked("The trace shows tasks, not pipes"),
    Need(
        marked("a task's time does not tell which pipe limits it; profile its kernel alone"),
        PIPE_COUNTERS.collect,
    ),
)


def runs_elsewhere(kernel: Kernel) -> Obstacle | None:
    return None if kernel.counters or kernel.trace else OFF_THE_CORES.get(kernel.kind)


def trusted_loads(stats: KernelStats) -> tuple[tuple[SideLoad, ...], Obstacle | None]:
    kernel, counted = stats.kernel, stats.active("counters")
    if obstacle := _unjudgeable(kernel):
        return (), obstacle
    if counted and all("MTE2" in load.busy_pct for load in counted):
        return counted, None
    if _only_idle_cores_traced(stats):
        cores = {"cores": ", ".join(kernel.untraced_cores[:4])}
        need = Need(marked("the cores that work ({cores}) have no trace"), values=cores)
        return (), Obstacle(marked("Only idle cores were traced"), need)
    if traced := stats.active("trace"):
        return traced, None
    if kernel.counters and kernel.counters.distrust:
        headline = marked("The counters cannot support a verdict")
        return (), Obstacle(headline, Need(kernel.counters.distrust), decisive=True)
    if kernel.trace is not None and not counted:
        return (), _ONLY_TASKS
    return counted, None


def _unjudgeable(kernel: Kernel) -> Obstacle | None:
    if kernel.failure:
        return Obstacle(marked("The profiler collected nothing"), Need(kernel.failure), decisive=True)
    return runs_elsewhere(kernel)


def _only_idle_cores_traced(stats: KernelStats) -> bool:
    if not stats.kernel.untraced_cores:
        return False
    calls = calls_by_core(stats.kernel)
    traced = max((calls[core.name] for core in stats.cores), default=0)
    return traced <= WORKING_SHARE * max(calls.values(), default=0)
