"""The facts of a whole run that rules with `scope: run` can test. docs/rules.md says what each one means."""

from npu_tui.model.language import marked
from npu_tui.verdict.fact import Fact, Need

_RUN = Need(marked("it needs a whole-application profile"))

RUN_FACTS = {
    "run_us": Fact(marked("run"), "us", "run", _RUN),
    "compute_pct": Fact(marked("compute"), "%", "run", _RUN),
    "exposed_comm_pct": Fact(marked("communication with no compute beside it"), "%", "run", _RUN),
    "idle_pct": Fact(marked("device idle"), "%", "run", _RUN),
}
RUN_WORDS: tuple[str, ...] = ()
"""Names, not numbers, that the text of a rule for runs can hold. They come from `Facts.words`."""
