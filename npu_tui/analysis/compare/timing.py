"""The times that two sides are compared by."""

from msgspec import Struct

from npu_tui.model.capture import Kernel


class Span(Struct, frozen=True):
    """The length of a trace. It has both units only if its clock is known."""

    us: float | None
    cycles: float | None


def span_of(kernel: Kernel) -> Span | None:
    """The longest core's first work to its last or, in a trace of tasks, the first task to the last."""
    trace = kernel.trace
    if trace is None:
        return None
    groups = (
        [[lane.busy for lane in core.pipes.values()] for core in trace.cores]
        if trace.has_pipes
        else [[lane.busy for _, lane in trace.lanes()]]
    )
    working = filter(None, ([busy for busy in group if len(busy)] for group in groups))
    ticks = max(
        (max(b.end[-1] for b in group) - min(b.start[0] for b in group) for group in working), default=0
    )
    if not ticks:
        return None
    return Span(trace.in_us(float(ticks)), float(ticks) if trace.unit == "cycles" else None)
