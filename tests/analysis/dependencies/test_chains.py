import pytest

from npu_tui.model.errors import UsageError
from npu_tui.service.assess.dependencies import critical_path, explain, explain_bubble
from npu_tui.service.runs.captures import open_captures
from tests.analysis.dependencies.handmade import (
    DIALECTS,
    TWO_TILES,
    Op,
    event_at,
    pipe_trace,
    set_flag,
    trace_of,
    wait_flag,
)


def _bubble(trace, start, end):
    return explain_bubble(trace, trace.cores[0].name, round(start * trace.cycle), round(end * trace.cycle))


@pytest.mark.parametrize("dialect", DIALECTS)
def test_a_bubble_is_told_as_a_chain_of_waits(tmp_path, dialect):
    trace = trace_of(tmp_path, TWO_TILES, dialect)
    chain = _bubble(trace, 1401, 2403)
    assert chain.sentence == (
        "VECTOR waits for MTE2's copy at add.cpp:41, which waited for VECTOR to free its buffer "
        "(after add.cpp:52)."
    )
    second_add, load, first_add = (
        event_at(trace, *at) for at in (("VADD", 2803), ("MOV", 2402), ("VADD", 1401))
    )
    assert [(step.waiting, step.cause) for step in chain.steps] == [(second_add, load), (load, first_add)]


def test_causes_lead_back_to_the_first_work(tmp_path):
    trace = trace_of(tmp_path, TWO_TILES)
    event, ends = event_at(trace, "WAIT_FLAG", 2403), []
    while steps := explain(trace, event).steps:
        event = steps[0].cause
        ends.append(int(trace.events.end[event]))
    assert ends == [2402, 1401, 1000]


def test_the_drain_is_told_from_the_last_work(tmp_path):
    store = [
        set_flag("VECTOR", "MTE3", 2803),
        wait_flag("VECTOR", "MTE3", 700, 2804),
        Op("MTE3", "MOV", 2804, 3000),
    ]
    assert _bubble(trace_of(tmp_path, [*TWO_TILES, *store]), 2803, 3000).sentence == (
        "VECTOR has finished, and the core ends with MTE3's copy, "
        "which waited for VECTOR's VADD at add.cpp:52."
    )


def test_late_issue_is_blamed_on_the_scalar_unit(tmp_path):
    ops = [
        Op("SCALAR", "DIV", 0, 900, code="k.cpp:3"),
        Op("CUBE", "MMAD", 900, 999),
        set_flag("CUBE", "FIXP", 999),
    ]
    sentence = _bubble(trace_of(tmp_path, ops), 0, 900).sentence
    assert sentence == "CUBE waits for the scalar unit to issue it (after k.cpp:3)."


def test_a_wait_that_did_not_block_says_so(tmp_path):
    ops = [set_flag("MTE2", "VECTOR", 0), Op("VECTOR", "VMUL", 0, 500), wait_flag("MTE2", "VECTOR", 500, 501)]
    trace = trace_of(tmp_path, ops)
    assert explain(trace, event_at(trace, "WAIT", 501)).sentence.startswith("This wait does not block")


def test_no_cause_is_invented(tmp_path):
    lost = _bubble(trace_of(tmp_path, TWO_TILES[:6] + TWO_TILES[8:]), 1401, 2403)
    assert lost.steps == ()
    assert lost.sentence == "VECTOR waits for MTE2, but the trace does not show what released it."
    late = _bubble(trace_of(tmp_path, [*TWO_TILES, Op("VECTOR", "VMUL", 4000, 4100)]), 2803, 4000)
    assert late.sentence == "Nothing in the trace explains why VECTOR starts only then."


def test_without_dependencies_there_is_no_chain(tmp_path):
    trace = pipe_trace(tmp_path, [op for op in TWO_TILES if not op.flag])
    assert (explain(trace, 1), _bubble(trace, 1401, 2403)) == (None, None)


def test_an_unknown_core_is_a_usage_error(tmp_path):
    with pytest.raises(UsageError, match="no core 'core9'"):
        explain_bubble(trace_of(tmp_path, TWO_TILES), "core9", 0, 1)


def test_following_waits_from_the_critical_chain_stays_on_it(corpus):
    trace = open_captures(corpus / "swimlane__ffn-dense-small")[0].kernels[0].trace
    path = critical_path(trace)
    events = [task.event for task in path.tasks]
    assert len(events) > 2
    assert [explain(trace, event).steps[0].cause for event in events[1:]] == events[:-1]
    assert path.length + sum(task.gap for task in path.tasks) == trace.events.end[events[-1]] - path.start
