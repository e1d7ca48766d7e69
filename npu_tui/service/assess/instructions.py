"""Decodes a simulated kernel's instructions, with operands that are read back from its files."""

from collections import defaultdict

from npu_tui.analysis.operands.layouts import is_copy
from npu_tui.analysis.operands.round_trips import (
    RoundTrips,
    pipes_with_round_trips,
    table_round_trips,
    trace_round_trips,
)
from npu_tui.analysis.operands.sites import (
    Call,
    CallSite,
    event_call,
    has_known_layout,
    kernel_sites,
    table_sites,
    trace_sites,
)
from npu_tui.analysis.operands.summary import InstructionStats
from npu_tui.model.capture import Kernel
from npu_tui.model.errors import InputError
from npu_tui.model.tables import Instruction
from npu_tui.model.trace import Flag, Trace
from npu_tui.readers.chrome.arguments import arguments_of
from npu_tui.readers.dialects.instructions import parse_flag
from npu_tui.readers.traces.cache import remember

SitesByAddress = dict[tuple[str, str], list[CallSite]]
"""By address and opcode."""


def _details(trace: Trace, events: list[int]) -> dict[int, str]:
    try:
        return {event: arguments.get("detail", "") for event, arguments in arguments_of(trace, events)}
    except InputError:
        # The file has changed or gone. The sizes are then unknown, and all else still holds.
        return {}


def _flag(row: Instruction) -> Flag | None:
    return parse_flag(row.opcode, row.detail, row.core, row.pipe)


def measure_instructions(kernel: Kernel) -> InstructionStats:
    trace = kernel.trace if kernel.trace and kernel.trace.has_pipes else None
    round_trips = table_round_trips(kernel, _flag)
    if trace and pipes_with_round_trips(trace):
        round_trips += remember(trace, "round-trips", list[RoundTrips], lambda: trace_round_trips(trace))
    if not has_known_layout(kernel):
        return InstructionStats((), tuple(round_trips))
    traced: list[CallSite] = []
    if trace and any(map(is_copy, trace.names)):
        traced = remember(trace, "copies", list[CallSite], lambda: trace_sites(trace, _details))
    return InstructionStats(tuple(kernel_sites(kernel, traced)), tuple(round_trips))


def decode_addresses(kernel: Kernel, core: str | None, *, from_trace: bool) -> SitesByAddress:
    """The copies and vector instructions of one core, or of all."""
    if not has_known_layout(kernel):
        return {}
    if from_trace and kernel.trace:
        sites = trace_sites(kernel.trace, _details, core, with_repeats=True)
    else:
        rows = [row for row in kernel.instructions if core in (None, row.core)]
        sites = table_sites(rows, with_repeats=True)
    by_address: SitesByAddress = defaultdict(list)
    for site in sites:
        by_address[site.address, site.opcode].append(site)
    return dict(by_address)


def decode_event(kernel: Kernel, trace: Trace, event: int) -> Call:
    if not trace.has_pipes or not has_known_layout(kernel):
        return Call()
    return event_call(trace, event, _details)
