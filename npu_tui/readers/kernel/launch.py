"""Puts the files of one launch together as a kernel."""

from collections.abc import Sequence

import numpy as np
from msgspec.structs import replace

from npu_tui.model.arrays import median
from npu_tui.model.capture import Kernel, Mode
from npu_tui.model.chips import FAMILIES, Chip
from npu_tui.model.counters import Counters
from npu_tui.model.files import DataFile
from npu_tui.model.language import tr, trn
from npu_tui.model.tables import Instruction, LineTotal, StallSite, Table
from npu_tui.model.text import first_few, natural_key, printable
from npu_tui.model.trace import Trace
from npu_tui.readers.chrome.load import read_traces
from npu_tui.readers.context import ReadContext
from npu_tui.readers.dialects import BY_NAME
from npu_tui.readers.dialects.dialect import Dialect
from npu_tui.readers.discovery.roles import Member, Role, files_of
from npu_tui.readers.kernel.basics import Basics, read_basic_info, read_summary
from npu_tui.readers.kernel.block_rows import BlockRows, join_rows
from npu_tui.readers.kernel.blocks import counters_of, family_of, merge_counters
from npu_tui.readers.kernel.chip import choose_chip
from npu_tui.readers.kernel.metrics import read_metrics
from npu_tui.readers.kernel.simulator_tables import does_work, read_instructions, read_lines
from npu_tui.readers.kernel.visualize import Visualized, read_visualize_data
from npu_tui.readers.tables.counter_columns import divide
from npu_tui.readers.warning_log import WarningLog


class LaunchFiles:
    """Reads on construction. Traces can still be exchanged, since one file may hold several launches'."""

    def __init__(
        self, members: Sequence[Member], name: str, context: ReadContext, hardware: Chip | None = None
    ) -> None:
        self.name, self._given_chip = name, context.chip
        self.log = WarningLog()
        self.basics = Basics()
        self.tables: list[Table] = []
        self._counters: Counters | None = None
        self._instructions: list[Instruction] = []
        self._lines: list[LineTotal] = []
        self._stall_sites: list[StallSite] = []
        self._visualized = Visualized()
        self._has_bin = self._is_npu_compute = False
        rows = self._read_tables(members)
        self._has_rows = bool(rows)
        self._read_code(members)
        self.traces = self._read_traces(members, context)
        self.count(rows, hardware)

    @property
    def is_empty(self) -> bool:
        return not (self.tables or self.traces or self._has_bin)

    def _read_tables(self, members: Sequence[Member]) -> list[BlockRows]:
        log, totals, summaries = self.log, [], []
        for file in files_of(members, Role.BASIC_INFO):
            if read := log.attempt(read_basic_info, file, log):
                self.basics = self.basics.filled_from(read[0])
                self.tables.append(read[1])
        for file in files_of(members, Role.SUMMARY):
            if summary := log.attempt(read_summary, file, log):
                self.basics, self._is_npu_compute = self.basics.filled_from(summary.basics), True
                if summary.totals:
                    totals.append(BlockRows.of(None, summary.totals))
                summaries.append(summary.table)
        for file in files_of(members, Role.VISUALIZE)[:1]:
            if visualized := log.attempt(read_visualize_data, file, log):
                self._visualized, self._has_bin = visualized, visualized.trace is None or visualized.has_code
                self.basics = self.basics.filled_from(visualized.basics)
                summaries += visualized.counters.tables(file.name)
        rows, tables = read_metrics(members, self.basics, log)
        self.tables += tables + summaries
        self._is_npu_compute |= bool(rows and files_of(members, Role.SUMMARY_DB))
        return rows + totals

    def _read_code(self, members: Sequence[Member]) -> None:
        log = self.log
        for file in files_of(members, Role.INSTRUCTIONS):
            if instructions := log.attempt(read_instructions, file, log):
                self._instructions += instructions[0]
                self.tables.append(instructions[1])
        for file in files_of(members, Role.LINES):
            if lines := log.attempt(read_lines, file, log):
                self._lines += lines[0]
                if lines[0]:
                    self.tables.append(lines[1])
        if files_of(members, Role.SUMMARY_DB):
            from npu_tui.readers.kernel.pc_samples import read_pc_samples

            self._stall_sites, tables = read_pc_samples(members, log)
            self.tables += tables
            self._is_npu_compute |= bool(tables)

    def _read_traces(self, members: Sequence[Member], context: ReadContext) -> list[Trace]:
        """The merged trace, the cores' own and the one in the bin repeat each other: the first will do."""
        whole = files_of(members, Role.TRACE)
        traces = []
        for file in whole:
            traces += self._traces_in([file], context, labelled=len(whole) > 1)
        if not traces:
            traces = self._traces_in(files_of(members, Role.CORE_TRACE), context)
        if not traces and self._visualized.trace:
            traces = self._traces_in([self._visualized.trace], context)
        for file in files_of(members, Role.OTHER_TRACE):
            traces += self._traces_in([file], context, labelled=True)
        if self._is_measured:
            traces = [_on_board(trace) for trace in traces]
        return sorted(traces, key=lambda trace: not trace.has_pipes)

    def _traces_in(
        self, files: Sequence[DataFile], context: ReadContext, labelled: bool = False
    ) -> list[Trace]:
        """`labelled`: they are one of the launch's several files, and are called by its name."""
        read = self.log.attempt(read_traces, files, context) if files else None
        if read is None:
            return []
        self.log.extend(each for each in read.warnings if not (labelled and each.code == "no_pipes"))
        name = printable(files[0].name) if labelled else ""
        return [replace(trace, label=trace.label or name) for trace in read.traces]

    @property
    def _is_measured(self) -> bool:
        """Only a board has counters, and a duration that does not come from a trace."""
        return bool(self._has_rows or self.basics.duration_us)

    @property
    def _dialect(self) -> Dialect | None:
        return BY_NAME[self.traces[0].dialect] if self.traces else None

    @property
    def _mode(self) -> Mode | None:
        if self._has_rows:
            return "board"
        if self._dialect:
            return self._dialect.mode
        return "simulator" if self._instructions else "board"

    def kernel(self) -> Kernel:
        basics, counters = self.basics, self._counters
        if basics.chip is None:
            basics = replace(basics, chip=self._chip(None, None))
        clock_mhz = basics.clock_mhz or _counted_clock(counters)
        traces = self._clocked_traces(clock_mhz or basics.rated_mhz, basics.chip)
        untraced = self._untraced_cores()
        self._warn_of_warps()
        duration_us = basics.duration_us
        if not duration_us and self._dialect and self._dialect.spans_kernel and not untraced:
            duration_us = traces[0].in_us(traces[0].work_span)
        failure = self._failure(counters)
        kernel = Kernel(
            name=basics.name or printable(self.name),
            named=basics.name is not None,
            kind=basics.kind,
            chip=basics.chip,
            mode=self._mode,
            device=basics.device,
            blocks=basics.blocks,
            vector_blocks=basics.vector_blocks,
            clock_mhz=clock_mhz or (traces[0].clock_mhz if traces else None),
            rated_mhz=basics.rated_mhz,
            counters=counters,
            traces=traces,
            untraced_cores=untraced,
            instructions=tuple(self._instructions or self._visualized.instructions),
            lines=tuple(self._lines or self._visualized.lines),
            sources=self._visualized.sources,
            rooflines=tuple(self._visualized.rooflines),
            stalls=self._visualized.stalls or _by_reason(self._stall_sites),
            stall_sites=tuple(self._stall_sites),
            tables=tuple(self.tables),
            failure=failure,
            warnings=self.log.warnings,
        )
        if duration_us:
            kernel.durations_us = np.array([duration_us], np.float64)
            kernel.timing = "kernel profile" if basics.duration_us else "trace"
        return kernel

    def _clocked_traces(self, board_mhz: float | None, chip: Chip | None) -> tuple[Trace, ...]:
        """A board's clock is in its counters. A simulator runs at its chip's."""
        if (origins := sum(trace.has_pipes for trace in self.traces)) > 1:
            message = tr(
                "There are {count} traces, each with its own zero of time. They are never overlaid: "
                "the figures are those of {trace}.",
                count=origins,
                trace=self.traces[0].label,
            )
            self.log.warn("several_traces", message, origins)
        clock_mhz = board_mhz or (chip.clock_mhz if chip else None)
        return tuple(
            replace(trace, clock_mhz=trace.clock_mhz or clock_mhz) if trace.has_pipes else trace
            for trace in self.traces
        )

    def _warn_of_warps(self) -> None:
        if any(name.startswith("SIMT_LD") for trace in self.traces[:1] for name in trace.names):
            message = tr(
                "This is a SIMT kernel: VECTOR counts all that its warps do, also loads and stores. "
                "Source has the time of each instruction."
            )
            self.log.warn("simt_warps", message)

    def _chip(self, hardware: Chip | None, rows: BlockRows | None) -> Chip | None:
        """If nothing names it, the family that the profiler is made for, or that of the columns."""
        given, recorded = self._given_chip, self.basics.chip or hardware
        by_columns = family_of(rows.names) if rows else None
        by_producer = self._dialect.family if self._dialect else None
        if self._is_npu_compute:
            by_producer = "a5"
            # Before 2026 an A5 wrote some of the A2's column names.
            if (named := given or recorded) and named.family == "a5":
                by_columns = None
        chip = choose_chip(self.log, given=given, recorded=recorded, by_columns=by_columns)
        return chip or FAMILIES.get(by_producer or by_columns or "")

    def count(self, tables: Sequence[BlockRows], hardware: Chip | None = None) -> None:
        """Settles the chip and the counters. The rows, which are several times larger, are not kept."""
        rows, bin_rows = join_rows(tables) if tables else None, self._visualized.counters.rows()
        self.basics, self._has_rows = replace(self.basics, chip=self._chip(hardware, rows)), bool(rows)
        self._counters = merge_counters(
            counters_of(rows, self.basics) if rows else None,
            counters_of(bin_rows, self.basics, own_ratios=True) if bin_rows else None,
        )
        if self._counters and self._counters.distrust:
            message = tr("The counters cannot be true: {reason}.", reason=self._counters.distrust)
            self.log.warn("counters_implausible", message)

    def _untraced_cores(self) -> tuple[str, ...]:
        traced = {core.name for trace in self.traces for core in trace.cores}
        working = {each.core for each in self._instructions if each.core not in traced and does_work(each)}
        cores = tuple(sorted(working, key=natural_key))
        if not cores:
            return ()
        if traced and not any(each.core in traced and does_work(each) for each in self._instructions):
            message = trn(
                "{count} working core without a trace ({cores}). Every core on the timeline is idle; "
                "Source has its totals.",
                "{count} working cores without a trace ({cores}). Every core on the timeline is idle; "
                "Source has their totals.",
                len(cores),
                cores=first_few(cores, 4),
            )
        else:
            message = trn(
                "{count} working core without a trace ({cores}). The timeline lacks it; "
                "Source has its totals.",
                "{count} working cores without a trace ({cores}). The timeline lacks them; "
                "Source has their totals.",
                len(cores),
                cores=first_few(cores, 4),
            )
        self.log.warn("working_cores_untraced", message, len(cores))
        return cores

    def _failure(self, counters: Counters | None) -> str | None:
        has_code = self._instructions or self._lines or self._stall_sites or self._visualized.has_code
        if counters or self.traces or has_code or (self.basics.duration_us and not self._has_rows):
            return None
        failure = tr("the profiler wrote only NA")
        if self.log.errors:
            failure = tr("its counter files cannot be read")
        self.log.warn("collection_failed", tr("The collection failed: {reason}.", reason=failure))
        return failure


def _by_reason(sites: Sequence[StallSite]) -> dict[str, float]:
    totals: dict[str, float] = {}
    for site in sites:
        for reason, samples in site.samples.items():
            totals[reason] = totals.get(reason, 0) + samples
    return totals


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
    if not len(rates):
        return None
    return float(round(median(rates))) or None
