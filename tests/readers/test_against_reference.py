"""Every dialect, chunk size and packaging gives what a cycle-by-cycle count gives."""

import gzip
import json
import random
from collections import Counter
from itertools import groupby

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from npu_tui.analysis.bubbles import trace_stats
from npu_tui.model.files import DataFile
from npu_tui.model.pipes import PIPES
from npu_tui.readers.chrome.load import read_traces
from npu_tui.readers.context import ReadContext
from npu_tui.service.assess.measure import event_arguments, measure, measure_range
from tests.readers.opening import kernel_at, write
from tests.readers.traces import AWKWARD_ARGS, FORMS, Span, envelope


def random_spans(seed, has_waits, count=30):
    """Work and waits last at least ten cycles, so that none ends within rounding of another's start."""
    dice, spans = random.Random(seed), []
    releases = dice.sample(range(5, 100), 40)
    for index in range(count):
        start = dice.randrange(95)
        spans.append(Span(dice.choice(PIPES), 10 * start, 10 * (start + dice.randint(1, 8))))
        if has_waits and index < len(releases):
            end, source = 10 * releases[index], dice.choice(("MTE2", "MTE3", "SCALAR"))
            spans.append(Span(dice.choice(("VECTOR", "CUBE")), end - 10 * dice.randint(0, 4), end, source))
    return spans


def counted_by_cycle(spans, window=None):
    work = {pipe: set() for pipe in PIPES}
    for span in spans:
        work[span.pipe] |= set() if span.waits_for else set(range(span.start, span.end))
    everything = set().union(*work.values())
    whole = range(min(everything), max(everything) + 1)
    cycles = {cycle for cycle in whole if window is None or window[0] <= cycle < window[1]}
    main = max(("CUBE", "VECTOR"), key=lambda pipe: len(work[pipe]))
    causes = ("MTE2", "MTE1", "FIXP", "MTE3", "SCALAR")
    bubbles = Counter(next((p for p in causes if cycle in work[p]), "idle") for cycle in cycles - work[main])
    waits = Counter()
    for is_busy, run in groupby(whole, key=lambda cycle: cycle in work[main]):
        gap = set() if is_busy else set(run)
        ended = [span for span in spans if span.waits_for and span.pipe == main and span.end - 1 in gap]
        if ended:
            waits[max(ended, key=lambda span: span.end).waits_for] += len(gap & cycles)
    return {
        "span": {"": len(cycles)},
        "busy": {pipe: len(work[pipe] & cycles) for pipe in PIPES if work[pipe] & cycles},
        "bubbles": dict(bubbles),
        "waits": dict(+waits),
        "beside loads": {"": len(work[main] & work["MTE2"] & cycles)},
    }


def measured(core, ticks_per_cycle):
    figures = {
        "span": {"": core.span},
        "busy": {pipe: ticks for pipe, ticks in core.busy.items() if ticks},
        "bubbles": core.bubbles,
        "waits": core.waits or {},
        "beside loads": {"": core.overlaps[core.main_pipe].get("MTE2", 0)},
    }
    return {name: {key: n / ticks_per_cycle for key, n in each.items()} for name, each in figures.items()}


def awkward(events):
    return [each | {"args": each.get("args", {}) | AWKWARD_ARGS} for each in events]


@pytest.mark.parametrize("name", FORMS)
@settings(max_examples=8)
@given(seed=st.integers(0, 10**6), start=st.integers(100, 500), length=st.integers(1, 500))
def test_figures_and_ranges_equal_the_count(name, tmp_path, seed, start, length):
    form = FORMS[name]
    spans = [*random_spans(seed, form.has_waits), Span("VECTOR", 90, 100), Span("MTE2", 900, 910)]
    kernel = kernel_at(write(tmp_path / "renamed.json", envelope(form.events(spans))))
    assert kernel.trace.dialect == form.dialect
    (core,) = measure(kernel).cores
    assert measured(core, form.ticks_per_cycle) == counted_by_cycle(spans)

    window = (start * form.ticks_per_cycle, (start + length) * form.ticks_per_cycle)
    ((part,), _) = measure_range(kernel.trace, window)
    assert measured(part, form.ticks_per_cycle) == counted_by_cycle(spans, (start, start + length))


@pytest.mark.parametrize("name", FORMS)
@settings(max_examples=5)
@given(
    seed=st.integers(0, 10**6),
    chunk_bytes=st.integers(1, 2000),
    indent=st.sampled_from((None, 1)),
    is_packed=st.booleans(),
)
def test_chunk_size_layout_and_gzip_change_nothing(name, tmp_path, seed, chunk_bytes, indent, is_packed):
    form = FORMS[name]
    spans = [*random_spans(seed, form.has_waits, 12), Span("VECTOR", 90, 100)]
    document = {"otherData": AWKWARD_ARGS, "traceEvents": awkward(form.events(spans)), "more": [{}, {}]}
    content = json.dumps(document, indent=indent, separators=(",", ":")).encode()
    path = write(tmp_path / "trace.json", gzip.compress(content) if is_packed else content)
    read = read_traces([DataFile.on_disk(path)], ReadContext(chunk_bytes=chunk_bytes))
    (trace,) = read.traces
    assert measured(trace_stats(trace)[0], form.ticks_per_cycle) == counted_by_cycle(spans)
    assert read.warnings == read.dialect.caveats
    assert event_arguments(trace, seed % len(trace.events))["note"] == AWKWARD_ARGS["note"]
