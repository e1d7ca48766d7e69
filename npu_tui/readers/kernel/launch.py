"""Puts the files of one launch together as a kernel."""

from collections.abc import Sequence

import numpy as np
from msgspec.structs import replace

from npu_tui.model.capture import Kernel
from npu_tui.model.chips import FAMILIES, Chip
from npu_tui.model.counters import Counters
from npu_tui.model.files import DataFile
from npu_tui.model.tables import Instruction, LineTotal, Table
from npu_tui.model.text import counted, natural_key, printable
from npu_tui.model.trace import Trace
from npu_tui.readers.context import ReadContext
from npu_tui.readers.dialects import BY_NAME
from npu_tui.readers.discovery.roles import Member, Role, files_of
from npu_tui.readers.kernel.basics import Basics, read_basic_info, read_summary
from npu_tui.readers.kernel.blocks import (
    Rows,
    counters_of,
    is_metric_table,
    join_rows,
    merge_counters,
    rows_of,
)
from npu_tui.readers.kernel.simulator_tables import does_work, read_instructions, read_lines
from npu_tui.readers.kernel.visualize import Visualized, read_visualize_data
from npu_tui.readers.tables.counter_columns import divide, family_of
from npu_tui.readers.tables.sheets import read_sheet
from npu_tui.readers.traces.load import read_traces
from npu_tui.readers.warning_log import WarningLog


class LaunchFiles:
    """Reads on construction. Traces can still be exchanged, since one file may hold several launches'."""

    def __init__(self, members: Sequence[Member], name: str, context: ReadContext) -> None:
        self.log = WarningLog()
        self.basics = Basics()
        self.rows: list[Rows] = []
        self.tables: list[Table] = []
        self.name, self._context = name, context
        self._instructions: list[Instruction] = []
        self._lines: list[LineTotal] = []
        self._visualized = Visualized()
        self._has_bin = self._is_npu_compute = False
        self._read_tables(members)
        self.traces = self._read_traces(members)

    @property
    def is_empty(self) -> bool:
        return not (self.tables or self.traces or self._has_bin)

    def _read_tables(self, members: Sequence[Member]) -> None:
        log = self.log
        for file in files_of(members, Role.BASIC_INFO):
            if read := log.attempt(read_basic_info, file, log):
                self.basics = self.basics.filled_from(read[0])
                self.tables.append(read[1])
        # Where two files have a pipe's ratio, PipeUtilization's belongs with the pipe times.
        for file in sorted(
            files_of(members, Role.METRICS), key=lambda file: not file.name.lower().startswith("pipe")
        ):
            log.attempt(self._read_metrics, file)
        for file in files_of(members, Role.SUMMARY):
            if summary := log.attempt(read_summary, file, log):
                self.basics, self._is_npu_compute = self.basics.filled_from(summary.basics), True
                self.rows += [Rows(None, summary.totals)] if summary.totals else []
                self.tables.append(summary.table)
        for file in files_of(members, Role.VISUALIZE)[:1]:
            if visualized := log.attempt(read_visualize_data, file, log):
                self._visualized, self._has_bin = visualized, visualized.trace is None or visualized.has_code
                self.basics = self.basics.filled_from(visualized.basics)
                self.tables += visualized.counters.tables(file.name)
        for file in files_of(members, Role.INSTRUCTIONS):
            if instructions := log.attempt(read_instructions, file, log):
                self._instructions += instructions[0]
                self.tables.append(instructions[1])
        for file in files_of(members, Role.LINES):
            if lines := log.attempt(read_lines, file, log):
                self._lines += lines[0]
                self.tables += [lines[1]] if lines[0] else []

    def _read_metrics(self, file: DataFile) -> None:
        self._context.monitor.check()
        sheet = read_sheet(file, is_metric_table)
        self.log.extend(sheet.warnings)
        self.tables.append(sheet.table())
        rows = rows_of(sheet)
        if repeated := len(rows.blocks or ()) - len(set(rows.blocks or ())):
            message = f"{file.name} repeats {counted(repeated, 'block')}; only the last row of each is used."
            self.log.warn("blocks_repeated", message, repeated)
        if not any(np.isfinite(values).any() for values in rows.columns.values()):
            self.log.warn("all_na", f"Every counter in {file.name} is NA: the collection failed.")
        self.rows.append(rows)

    def _read_traces(self, members: Sequence[Member]) -> list[Trace]:
        """The merged trace, the cores' own and the one in the bin repeat each other: the first will do."""
        whole = files_of(members, Role.TRACE)
        traces = [trace for file in whole for trace in self._traces_in([file], labelled=len(whole) > 1)]
        traces = traces or self._traces_in(files_of(members, Role.CORE_TRACE))
        traces = traces or self._traces_in([self._visualized.trace] if self._visualized.trace else [])
        for file in files_of(members, Role.OTHER_TRACE):
            traces += self._traces_in([file], labelled=True)
        if self._is_measured:
            traces = [_on_board(trace) for trace in traces]
        return sorted(traces, key=lambda trace: not trace.has_pipes)

    def _traces_in(self, files: Sequence[DataFile], labelled: bool = False) -> list[Trace]:
        """`labelled`: they are one of the launch's several files, and are called by its name."""
        read = self.log.attempt(read_traces, files, self._context) if files else None
        if read is None:
            return []
        self.log.extend(each for each in read.warnings if not (labelled and each.code == "no_pipes"))
        name = printable(files[0].name) if labelled else ""
        return [replace(trace, label=trace.label or name) for trace in read.traces]

    @property
    def _is_measured(self) -> bool:
        """Only a board has counters, and a duration that does not come from a trace."""
        return bool(self.rows or self.basics.duration_us)

    def kernel(self, hardware: Chip | None = None) -> Kernel:
        basics = replace(self.basics, chip=self._chip(hardware))
        counters = self._counters(basics)
        dialect = BY_NAME[self.traces[0].dialect] if self.traces else None
        instructions = tuple(self._instructions or self._visualized.instructions)
        clock_mhz = basics.clock_mhz or _counted_clock(counters)
        # A board's clock is in its counters. A simulator runs at its chip's.
        trace_mhz = clock_mhz or basics.rated_mhz or (basics.chip.clock_mhz if basics.chip else None)
        traces = tuple(
            replace(trace, clock_mhz=trace.clock_mhz or trace_mhz) if trace.has_pipes else trace
            for trace in self.traces
        )
        untraced = self._untraced_cores()
        spans_kernel = dialect is not None and dialect.spans_kernel and not untraced
        duration = basics.duration_us or (traces[0].in_us(traces[0].work_span) if spans_kernel else None)
        failure = self._failure(counters)
        if (origins := sum(trace.has_pipes for trace in traces)) > 1:
            message = (
                f"There are {origins} traces, each with its own zero of time. They are never overlaid: "
                f"the figures are those of {traces[0].label}."
            )
            self.log.warn("several_traces", message, origins)
        mode = dialect.mode if dialect else "simulator" if self._instructions else "board"
        return Kernel(
            name=basics.name or printable(self.name),
            named=basics.name is not None,
            kind=basics.kind,
            chip=basics.chip,
            mode="board" if self.rows else mode,
            device=basics.device,
            blocks=basics.blocks,
            vector_blocks=basics.vector_blocks,
            clock_mhz=clock_mhz or (traces[0].clock_mhz if traces else None),
            rated_mhz=basics.rated_mhz,
            durations_us=np.array([duration] if duration else [], np.float64),
            timing=("kernel profile" if basics.duration_us else "trace") if duration else None,
            counters=counters,
            traces=traces,
            untraced_cores=untraced,
            instructions=instructions,
            lines=tuple(self._lines or self._visualized.lines),
            sources=self._visualized.sources,
            rooflines=tuple(self._visualized.rooflines),
            stalls=self._visualized.stalls,
            tables=tuple(self.tables),
            failure=failure,
            warnings=self.log.warnings,
        )

    def _chip(self, hardware: Chip | None) -> Chip | None:
        """The user's word, then a SoC name that the columns do not contradict, then a family."""
        by_columns = family_of(name for rows in self.rows for name in rows.columns)
        named = self._context.chip or self.basics.chip or hardware
        given, recorded = self._context.chip, self.basics.chip or hardware
        if given and recorded and recorded.name:
            if given.name not in (None, recorded.name):
                self.log.warn(
                    "soc_conflict", f"--soc says {given.name}, but the capture names {recorded.name}."
                )
            elif given.family == recorded.family:
                named = recorded  # It agrees with the user, and knows more.
        if named and by_columns and {"a3": "a2"}.get(named.family, named.family) != by_columns:
            columns = FAMILIES[by_columns].label
            if self._context.chip:
                self.log.warn(
                    "soc_conflict", f"--soc says {named.label}, but the columns are those of {columns}."
                )
            # Before 2026 an A5 wrote some of the A2's column names.
            elif not (named.family == "a5" and self._is_npu_compute):
                message = (
                    f"The capture names {named.label}, but its columns are those of {columns}, which is used."
                )
                self.log.warn("soc_conflict", message)
                named = None
        by_producer = (
            "a5" if self._is_npu_compute else BY_NAME[self.traces[0].dialect].family if self.traces else None
        )
        return named or FAMILIES.get(by_producer or by_columns or "")

    def _counters(self, basics: Basics) -> Counters | None:
        bin_rows = self._visualized.counters.rows()
        counters = merge_counters(
            counters_of(join_rows(self.rows), basics) if self.rows else None,
            counters_of(bin_rows, basics, own_ratios=True) if bin_rows else None,
        )
        if counters and counters.distrust:
            self.log.warn("counters_implausible", f"The counters cannot be true: {counters.distrust}.")
        return counters

    def _untraced_cores(self) -> tuple[str, ...]:
        traced = {core.name for trace in self.traces for core in trace.cores}
        working = {each.core for each in self._instructions if each.core not in traced and does_work(each)}
        cores = tuple(sorted(working, key=natural_key))
        if cores:
            names = ", ".join(cores[:4]) + (", ..." if len(cores) > 4 else "")
            idle = traced and not any(each.core in traced and does_work(each) for each in self._instructions)
            rest = "Every core on the timeline is idle" if idle else "The timeline lacks them"
            which = f"{counted(len(cores), 'working core')} without a trace ({names})"
            message = f"{which}. {rest}; Source has their totals."
            self.log.warn("working_cores_untraced", message, len(cores))
        return cores

    def _failure(self, counters: Counters | None) -> str | None:
        has_code = self._instructions or self._lines or self._visualized.has_code
        if counters or self.traces or has_code or (self.basics.duration_us and not self.rows):
            return None
        failure = "the profiler wrote only NA" if not self.log.errors else "its counter files cannot be read"
        self.log.warn("collection_failed", f"The collection failed: {failure}.")
        return failure


def _on_board(trace: Trace) -> Trace:
    """A board's instruction timeline of vector cores looks like a simulator's with no scalar lane or flag."""
    has_scalar = any("SCALAR" in core.pipes for core in trace.cores)
    if trace.dialect != "simulator" or has_scalar or trace.dependencies:
        return trace
    return replace(trace, dialect="msopprof", sampled=True)


def _counted_clock(counters: Counters | None) -> float | None:
    """The clock that the profiler turned cycles into time with."""
    if counters is None or counters.rows_are != "blocks":
        return None
    rates = np.concatenate([divide(side.cycles, side.time_us) for side in counters.sides])
    rates = rates[(rates > 0) & (rates < 1e5)]
    return float(round(np.median(rates))) or None if len(rates) else None
