"""npusim, once called cannsim: an application on a simulated Ascend950."""

from npu_tui.collect.host import VISIBLE_DEVICES, Host
from npu_tui.collect.profilers.profiler import Profiler, ProfileRequest, ProfilerRun, unset_variable
from npu_tui.collect.signs import Sign
from npu_tui.model.language import marked, tr

_USUAL_MODEL, _DT_MODEL = "Ascend950", "Ascend950DT"


def _model(request: ProfileRequest) -> str:
    """`-s` takes a series, not a variant. Releases before CANN 9.2 have only one."""
    named, listed = (request.chip and request.chip.name) or _USUAL_MODEL, request.installed.help
    has_dt = _DT_MODEL in listed or _USUAL_MODEL not in listed
    model = _DT_MODEL if named.startswith(_DT_MODEL) and has_dt else _USUAL_MODEL
    if named != model:
        request.notes.append(
            tr("npusim picks its own variant of {model}; it cannot be told {soc}.", model=model, soc=named)
        )
    return model


def _runs(request: ProfileRequest) -> list[ProfilerRun]:
    program, *arguments = request.application()
    # CANN 9.0 wants a file, not a name on PATH; and a value of -u that starts with a dash reads as a flag.
    if "/" not in program or (arguments and arguments[0].startswith("-")):
        program, arguments = request.launcher, []
    if not request.recipe.options:
        request.notes.append(
            tr("npusim reports core 0 only; from CANN 9.2, the options `-n all` give every core.")
        )
    model = _model(request)
    argv = (*request.installed.program, program, "-s", model, "-o", str(request.output()), "-g")
    passed_on = ("-u", " ".join(arguments)) if arguments else ()
    return [ProfilerRun((*argv, *passed_on, *request.recipe.options), request.output(), soc=model)]


def _obstacle(request: ProfileRequest, host: Host) -> str | None:
    if host.machine == "x86_64":
        return None
    return tr("npusim runs only on x86-64, and this host is {machine}", machine=host.machine)


PROFILER = Profiler(
    name="npusim",
    aliases=("cannsim",),
    about=marked("an application on a simulated Ascend950: every instruction; needs no NPU"),
    programs=(("npusim", "record"), ("cannsim", "record")),
    remedy=marked("It comes with the CANN toolkit for x86-64, from release 9."),
    runs=_runs,
    scope="simulator",
    families=("a5",),
    always_gives="timeline",
    signs=(
        Sign("No report backend succeeded", "no_report", marked("No report was written; install plotly.")),
    ),
    own_logs="*sim_*/*sim.log",
    # It simulates card 0 alone, and fails if the visible cards are changed.
    unset=(VISIBLE_DEVICES,),
    result="*sim_*",
    obstacle=_obstacle,
    doubt=lambda request, environment: unset_variable("npusim", "ASCEND_TOOLKIT_HOME", environment),
)
