"""`python -m benchmarks.sweep PROJECT`: a sweep whose profiler is only a write of its table.

So all the processor time is the sweep's own: planning, saving each run, and judging it.
"""

import os
import random
import sys
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any
from unittest.mock import patch

_ANSWERS = {
    "msprof": "--output --aic-metrics --kernel-name --launch-count --warm-up pipeutilization",
    "npu-smi": "| 0     910B3 | OK |\n| 0     0 | 0000:C1:00.0 |",
}
_SHORTEST_US = 101


def write_project(root: Path, settings: int) -> None:
    """Tools that only say what they are, and the times that the settings give."""
    root.mkdir(parents=True)
    for name, answer in _ANSWERS.items():
        (root / name).write_text(f"#!/bin/sh\necho '{answer}'\n", encoding="ascii")
        (root / name).chmod(0o755)
    (root / "settings").write_text(f"US={_SHORTEST_US}..{_SHORTEST_US + settings - 1}", encoding="ascii")


def sweep(root: Path) -> None:
    from npu_tui.collect import session
    from npu_tui.collect.process import Ended
    from npu_tui.model.recipe import Recipe
    from npu_tui.model.sweep import SweepOrder
    from npu_tui.service.collect.background import Background
    from npu_tui.service.collect.sweep import outcome, plan, run
    from npu_tui.workspace import collection_folders, sweeps

    noise = random.Random(1)

    def profile(argv: Sequence[str], *, environment: Mapping[str, str], **_: object) -> Ended:
        output = next(word.partition("=")[2] for word in argv if word.startswith("--output="))
        folder = Path(output, "OPPROF_20260101120000_SYNTHETICSWEEPAB")
        folder.mkdir(parents=True)
        time_us = float(environment["US"]) * noise.uniform(0.99, 1.01)
        table = f"Op Name,Op Type,Task Duration(us),Block Dim\nmm,cube,{time_us},20\n"
        (folder / "OpBasicInfo.csv").write_text(table, encoding="ascii")
        return Ended(0, None)

    def in_this_process(work: Callable[[Any, Background], None], argument: object, **_: object) -> None:
        work(argument, Background(collection_folders.make_folder()))

    os.chdir(root)
    os.environ["PATH"] = f"{root}:/usr/bin:/bin"
    os.environ["NPU_TUI_LOCKS"] = str(Path(os.environ["NPU_TUI_WORKSPACE"]).parent)
    recipe = Recipe(command=("/bin/true",), tool="msopprof", kernel="mm", environment={"US": "{US}"})
    order = SweepOrder(recipe=recipe, vary=((root / "settings").read_text(encoding="ascii"),))
    with (
        patch.object(session, "run_program", profile),
        patch.object(run, "start_in_background", in_this_process),
    ):
        run.start_sweep(plan.plan_sweep(order))
    if outcome.sweep_outcome(sweeps.list_sweeps()[0]).best is None:
        raise SystemExit("the sweep found no best setting")


if __name__ == "__main__":
    from npu_tui.model.host import cap_threads

    cap_threads()
    sweep(Path(sys.argv[1]))
