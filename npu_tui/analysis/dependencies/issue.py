"""Which scalar instruction precedes each instruction of the other pipes in the program.

No trace records when an instruction was issued. But if the nearest scalar instruction at a lower address ran
exactly as often, and never later, the two share a block of code, and their n-th runs belong together.
"""

from bisect import bisect_left

import numpy as np
from numpy.typing import NDArray

from npu_tui.analysis.dependencies.graph import Graph, scalar_progress
from npu_tui.analysis.dependencies.nodes import NONE, Queue, runs_of
from npu_tui.model.progress import Monitor
from npu_tui.model.trace import Indexes


def issuers(graph: Graph, monitor: Monitor) -> Indexes:
    """For each node, the scalar node that it cannot start before; NONE where addresses do not tell."""
    nodes = graph.nodes
    issuer = np.full(len(nodes), NONE, np.int32)
    addresses = list(map(_address, graph.trace.pcs))
    pc = graph.trace.events.pc[nodes.event]

    def runs_by_address(queue: Queue) -> dict[int, NDArray[np.intp]]:
        runs = (run + queue.first for run in runs_of(pc[queue.nodes]))
        return {address: run for run in runs if (address := addresses[pc[run[0]]]) is not None}

    for scalar, queues in nodes.cores():
        monitor.check()
        if scalar is None:
            continue
        reached, leader = scalar_progress(nodes, scalar)
        scalar_runs = runs_by_address(scalar)
        known = sorted(scalar_runs)
        for address, run in (item for queue in queues for item in runs_by_address(queue).items()):
            lower = bisect_left(known, address)
            before = scalar_runs[known[lower - 1]] if lower else run[:0]
            start = nodes.start[run] + graph.tolerance.rounding
            if len(before) == len(run) and (nodes.start[before] <= start).all():
                # The scalar unit issues without waiting for a slow instruction of its own to retire.
                retired = np.searchsorted(reached, nodes.start[run], "right") - 1
                issuer[run] = leader[np.minimum(before - scalar.first, retired)]
    return issuer


def _address(pc: str) -> int | None:
    try:
        return int(pc, 0)
    except ValueError:
        return None
