"""A seeded model of an AI core's pipes, and writers that save its runs in the profilers' formats.

Everything made here is synthetic. `python -m sample_data` rewrites `captures/`.
"""

from sample_data.runs import Core, Run, simulate
from sample_data.simulator import write_simulator_trace

__all__ = ["Core", "Run", "simulate", "write_simulator_trace"]
