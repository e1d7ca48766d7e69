"""npusim, once called cannsim: an application on a simulated Ascend950."""

from npu_tui.collect.host import Host
from npu_tui.collect.profilers.profiler import Profiler, ProfileRequest, ProfilerRun, Sign


def _runs(request: ProfileRequest) -> list[ProfilerRun]:
    program, *arguments = request.application()
    # CANN 9.0 wants a file, not a name on PATH; and a value of -u that starts with a dash reads as a flag.
    if "/" not in program or (arguments and arguments[0].startswith("-")):
        program, arguments = request.launcher, []
    if request.host and not request.host.environment.get("ASCEND_TOOLKIT_HOME"):
        request.notes.append("npusim needs ASCEND_TOOLKIT_HOME, which CANN's set_env.sh sets.")
    if not request.recipe.options:
        request.notes.append(
            "npusim reports core 0 only; from CANN 9.2, the options `-n all` give every core."
        )
    argv = (*request.installed.program, program, "-s", "Ascend950", "-o", str(request.output()), "-g")
    passed_on = ("-u", " ".join(arguments)) if arguments else ()
    return [ProfilerRun((*argv, *passed_on, *request.recipe.options), request.output())]


def _obstacle(request: ProfileRequest, host: Host) -> str | None:
    return (
        None if host.machine == "x86_64" else f"npusim runs only on x86-64, and this host is {host.machine}"
    )


PROFILER = Profiler(
    name="npusim",
    about="an application on a simulated Ascend950: every instruction; needs no NPU",
    programs=(("npusim", "record"), ("cannsim", "record")),
    remedy="It comes with the CANN toolkit for x86-64, from release 9.",
    runs=_runs,
    on_board=False,
    families=("a5",),
    always_gives="timeline",
    signs=(Sign("No report backend succeeded", "no_report", "no report could be written; install plotly"),),
    result="*sim_*",
    obstacle=_obstacle,
)
