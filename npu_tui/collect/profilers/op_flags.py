"""The further flags of `msprof op` and its simulator, which a recipe gives as options.

`msprof op` exits 0 when it refuses one, so they are checked first. An unknown flag is passed on.
"""

import re
from collections.abc import Sequence
from typing import Literal

from msgspec import Struct

from npu_tui.collect.profilers.profiler import ProfileRequest, option_value
from npu_tui.model.errors import UsageError
from npu_tui.model.language import marked, tr
from npu_tui.model.recipe import Recipe

Mode = Literal["msopprof", "simulator"]
SKIP_FLAG = "--launch-skip-before-match"
"""It counts the launches of every kernel, also of those that the filter does not match."""
MOST_SKIPPED = 1000


class _Flag(Struct, frozen=True):
    takes: str
    pattern: str
    bounds: tuple[int, int] | None = None
    only_in: Mode | None = None
    needs: str | None = None
    """The metric without which a run on the NPU refuses it."""

    def accepts(self, value: str) -> bool:
        if not re.fullmatch(self.pattern, value, re.ASCII):
            return False
        return not self.bounds or all(self.bounds[0] <= int(n) <= self.bounds[1] for n in value.split("|"))


def _joined(part: str) -> str:
    return rf"({part})(\|({part}))*"


_NUMBER = r"\d{1,9}"
_FLAGS = {
    SKIP_FLAG: _Flag(marked("0 to 1000"), _NUMBER, (0, MOST_SKIPPED), "msopprof"),
    "--warm-up": _Flag(marked("0 to 500"), _NUMBER, (0, 500), "msopprof"),
    "--replay-mode": _Flag(
        marked("kernel, application or range"), "kernel|application|range", only_in="msopprof"
    ),
    "--kill": _Flag(marked("on or off"), "on|off", only_in="msopprof"),
    "--mstx": _Flag(marked("on or off"), "on|off"),
    "--mstx-include": _Flag(marked("names of letters, digits and _, joined by |"), _joined(r"\w+")),
    "--instr-timeline-pipe": _Flag(
        marked("cube, fixp, vector, mte1, mte2 or mte3, joined by |"),
        _joined("(?i:cube|fixp|vector|mte[123])"),
        only_in="msopprof",
        needs="InstrTimeline",
    ),
    "--core-id": _Flag(marked("0 to 49, joined by |"), _joined(_NUMBER), (0, 49), needs="TimelineDetail"),
    "--dump": _Flag(marked("on or off"), "on|off", needs="TimelineDetail"),
    "--timeout": _Flag(marked("1 to 2880 minutes"), _NUMBER, (1, 2880), "simulator"),
}


def checked_options(request: ProfileRequest, mode: Mode) -> dict[str, str]:
    """The recipe's `--flag=value` options, by flag."""
    split = (option.partition("=") for option in request.recipe.options)
    options = {name: value for name, equals, value in split if equals}
    for name, value in options.items():
        if (flag := _FLAGS.get(name)) is None:
            continue
        if flag.only_in not in (None, mode):
            raise UsageError(
                tr("{flag} is a flag of {owner}, not of {tool}", flag=name, owner=flag.only_in, tool=mode)
            )
        if not flag.accepts(value):
            raise UsageError(
                tr("{flag} takes {values}, not {text}", flag=name, values=tr(flag.takes), text=repr(value))
            )
        if mode == "msopprof" and flag.needs and flag.needs not in request.metrics and value != "off":
            raise UsageError(tr("{flag} needs the metric {metric}", flag=name, metric=flag.needs))
    if "--mstx-include" in options and options.get("--mstx") != "on":
        raise UsageError(tr("--mstx-include needs --mstx=on"))
    if options.get("--dump") == "on" and request.family not in ("a2", "a3", None):
        raise UsageError(tr("--dump works only on A2 and A3"))
    return options


def picks_a_launch(recipe: Recipe) -> bool:
    """Its options say which launch is meant, or end the application there."""
    is_on = any(option_value(recipe, flag) == "on" for flag in ("--mstx", "--kill"))
    return is_on or option_value(recipe, SKIP_FLAG) is not None


def suits_run(option: str, metrics: Sequence[str]) -> bool:
    """Where metrics take several runs, one that lacks a flag's metric would refuse the flag."""
    flag = _FLAGS.get(option.partition("=")[0])
    return flag is None or flag.needs in (None, *metrics)
