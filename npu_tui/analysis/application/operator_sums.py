"""What a table of sums by operator type says of a model whose experts exchange tokens.

Dispatch and combine run on the AI cores in turn with compute, so their share needs no timeline.
"""

from collections.abc import Sequence

from npu_tui.analysis.application.collectives import CollectiveCall, CommunicationSplit
from npu_tui.analysis.run import RunSplit
from npu_tui.model.application import Collective
from npu_tui.model.capture import Kernel
from npu_tui.model.operators import exchanges_tokens


def _exchanges(kernel: Kernel) -> bool:
    return bool(kernel.summed_us) and exchanges_tokens(kernel.name)


def split_sums(kernels: Sequence[Kernel]) -> RunSplit | None:
    if not any(map(_exchanges, kernels)):
        return None
    total_us = sum(kernel.summed_us or 0 for kernel in kernels)
    communication_us = sum(kernel.summed_us or 0 for kernel in kernels if kernel.kind == "communication")
    communication_pct = 100 * communication_us / total_us
    return RunSplit(total_us, 100 - communication_pct, communication_pct, 0, is_summed=True)


def summed_communication(kernels: Sequence[Kernel]) -> CommunicationSplit:
    """One row for all launches of a type. An exchange's time beyond its shortest launch is waiting."""
    calls = []
    for kernel in kernels:
        if kernel.kind != "communication" or not kernel.summed_us:
            continue
        wait_us = 0.0
        if _exchanges(kernel) and kernel.shortest_us is not None:
            wait_us = max(kernel.summed_us - kernel.launches * kernel.shortest_us, 0)
        call = Collective(name=kernel.name, kind=kernel.name, duration_us=kernel.summed_us)
        calls.append(CollectiveCall(call, kernel.summed_us, None, wait_us))
    return CommunicationSplit(tuple(calls))
