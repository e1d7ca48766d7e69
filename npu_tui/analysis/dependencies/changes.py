"""A change to try out, and the events that it applies to."""

import math
import re
from collections.abc import Sequence

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from npu_tui.analysis.dependencies.nodes import WORK, Mask, Nodes
from npu_tui.analysis.dependencies.path import split
from npu_tui.model.errors import UsageError
from npu_tui.model.language import marked, tr
from npu_tui.model.pipes import pipe_named
from npu_tui.model.text import first_few, printable
from npu_tui.model.trace import Trace, task_label

_FACTORS = (1e-6, 1e12)
"""Beyond these a replay's times lose all precision."""
_SOURCE_LINE = re.compile(r".+:\d+")
_NAMES_SHOWN = 8


class Speedup(Struct, frozen=True):
    """Makes the work of a pipe, an opcode or a `file:line` `factor` times as fast."""

    target: str
    factor: float

    def __post_init__(self) -> None:
        if not _FACTORS[0] <= self.factor <= _FACTORS[1]:
            raise UsageError(
                tr(
                    "what-if {target}: the factor must be a positive number, from {low} to {high}; "
                    "2 means twice as fast",
                    target=printable(self.target),
                    low=f"{_FACTORS[0]:g}",
                    high=f"{_FACTORS[1]:g}",
                )
            )

    def __str__(self) -> str:
        return f"{printable(self.target)}={self.factor:g}"


def parse_change(text: str) -> Speedup:
    """From `MTE2=2`, `VADD=1.5x` or `add.cpp:41=4`."""
    target, _, number = (part.strip() for part in text.rpartition("="))
    if not target:
        raise UsageError(
            tr(
                "what-if '{text}': expected PIPE=FACTOR, OPCODE=FACTOR or FILE:LINE=FACTOR",
                text=printable(text),
            )
        )
    try:
        factor = float(number.lower().removesuffix("x"))
    except ValueError:
        factor = math.nan
    return Speedup(target, factor)


def time_scales(trace: Trace, nodes: Nodes, changes: Sequence[Speedup]) -> NDArray[np.float64]:
    """What each node's time is multiplied by. Changes that meet on one instruction multiply."""
    scale = np.ones(len(nodes))
    for change in changes:
        scale[_chosen(trace, nodes, change.target)] /= change.factor
    return scale


def _chosen(trace: Trace, nodes: Nodes, target: str) -> Mask:
    """A pipe comes before an opcode of the same name."""
    works, wanted = nodes.kind == WORK, target.casefold()
    chosen = np.zeros(len(nodes), bool)
    for queue in nodes.queues:
        is_named = queue.pipe == pipe_named(target) or queue.pipe.casefold() in (wanted, f"{wanted} cores")
        chosen[queue.nodes] = is_named
    if not (chosen & works).any():
        named = [wanted in (name.casefold(), task_label(name).casefold()) for name in trace.names]
        chosen = np.array(named)[trace.events.name[nodes.event]]
    if not (chosen & works).any() and _SOURCE_LINE.fullmatch(target):
        frame = re.compile(rf"(?:^|[/\\]){re.escape(target)}(?::\d+)?\s*$", re.MULTILINE)
        chosen = np.array([bool(frame.search(code)) for code in trace.codes])[trace.events.code[nodes.event]]
    if not (chosen & works).any():
        raise UsageError(
            tr(
                "what-if {target}: no work matches. The trace has {work}",
                target=printable(target),
                work=_offer(trace, nodes),
            )
        )
    return chosen & works


def _offer(trace: Trace, nodes: Nodes) -> str:
    work = np.flatnonzero(nodes.kind == WORK).astype(np.int32)
    event, time = nodes.event[work], nodes.done[work] - nodes.begin[work]
    pipes = split([queue.pipe for queue in nodes.queues], nodes.queue_numbers(work), time)
    opcodes = split(list(map(task_label, trace.names)), trace.events.name[event], time)
    outermost = [code.rpartition("\n")[2].rpartition("/")[2] for code in trace.codes]
    offers = {
        marked("pipes {names}") if trace.has_pipes else marked("lanes {names}"): list(pipes),
        marked("opcodes {names}"): [name for name in opcodes if name and name not in pipes],
        marked("lines {names}"): [line for line in split(outermost, trace.events.code[event], time) if line],
    }
    listed = [tr(kind, names=first_few(names, _NAMES_SHOWN)) for kind, names in offers.items() if names]
    return "; ".join(listed) or tr("no work on pipes or cores")
