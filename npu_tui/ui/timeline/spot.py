"""What is at the timeline's cursor, and all that can be found out about it."""

from collections.abc import Sequence
from typing import NamedTuple

from npu_tui.analysis.application.gaps import IdleGap
from npu_tui.analysis.bubbles import Bubble, Window
from npu_tui.analysis.dependencies.links import Link, launch_chain, launch_of, task_links
from npu_tui.analysis.search import gap_at
from npu_tui.analysis.source import user_frame
from npu_tui.model.application import Application
from npu_tui.model.errors import InputError
from npu_tui.model.language import marked, tr
from npu_tui.model.progress import Monitor
from npu_tui.model.trace import Kind, Trace
from npu_tui.model.units import ticks
from npu_tui.render.application.words import gap_line
from npu_tui.render.drawing.lanes import moment
from npu_tui.render.kernel.figures import bubble_words
from npu_tui.render.operands import call_fields
from npu_tui.service.assess.dependencies import WaitChain, explain, explain_bubble
from npu_tui.service.assess.excerpt import Excerpt, find_excerpt
from npu_tui.service.assess.instructions import decode_event
from npu_tui.service.assess.measure import describe_gap, event_arguments
from npu_tui.ui.session import Subject
from npu_tui.ui.timeline.state import TimelineState

KINDS = {
    Kind.WORK: marked("work"),
    Kind.WAIT: marked("wait"),
    Kind.SYNC: marked("sync"),
    Kind.MARK: marked("mark"),
}
_STEPS_DRAWN = 3
_ARGUMENT_CHARACTERS = 2000


class Spot(NamedTuple):
    trace: Trace
    core: str
    event: int | None
    gap: Window | None
    """The bubble that it is in, or that ends where the event starts."""
    in_gap: bool
    idle: IdleGap | None

    @classmethod
    def of(cls, state: TimelineState) -> "Spot":
        track, core, event = state.row.track, state.row.core, state.event
        is_work = event is not None and track.trace.events.kind[event] == Kind.WORK.value
        gap, span = state.bubble, track.bubble_span(core, state.lane)
        if is_work and event is not None:
            gap = gap_at(state.lane.busy, state.extent_of(event)[0] - 1, *span) if span else None
        return cls(track.trace, core.name, event, gap, gap is not None and not is_work, state.idle)

    @property
    def is_empty(self) -> bool:
        return self.event is None and self.gap is None and self.idle is None


class Insight(NamedTuple):
    """What takes a worker to find out about a spot."""

    arguments: dict[str, str]
    bubble: Bubble | None
    chain: WaitChain | None
    links: Sequence[Link]
    excerpt: Excerpt | None


def look_into(spot: Spot, subject: Subject, monitor: Monitor) -> Insight:
    trace, event = spot.trace, spot.event
    try:
        arguments = {} if event is None else event_arguments(trace, event)
    except InputError as error:
        arguments = {tr("arguments"): tr("The file cannot be read again ({reason}).", reason=error.reason)}
    arguments = _decoded(spot, subject) | arguments
    chain = chain_behind(spot, subject, monitor)
    links = [Link(step.cause, step.waiting) for step in chain.steps[:_STEPS_DRAWN]] if chain else []
    if event is not None and not trace.has_pipes:
        links += task_links(trace, event)
    bubble = spot.gap and describe_gap(trace, spot.core, spot.gap)
    return Insight(arguments, bubble, chain, links, _excerpt(spot, subject, chain))


def _decoded(spot: Spot, subject: Subject) -> dict[str, str]:
    trace, event = spot.trace, spot.event
    if event is None or subject.kernel is None:
        return {}
    time = trace.in_unit(float(trace.events.end[event] - trace.events.start[event]))
    return call_fields(decode_event(subject.kernel, trace, event), time, trace.unit)


def _application(spot: Spot, subject: Subject) -> Application | None:
    return subject.capture.application if spot.trace is subject.capture.streams else None


def _launch(spot: Spot, application: Application) -> int | None:
    if spot.idle:
        return spot.idle.launch
    return None if spot.event is None else launch_of(application, spot.event)


def chain_behind(spot: Spot, subject: Subject, monitor: Monitor) -> WaitChain | None:
    """In an application, the whole way from a task to its operator, wherever on it the spot is."""
    if application := _application(spot, subject):
        row = _launch(spot, application)
        return None if row is None else launch_chain(spot.trace, application, row)
    if spot.in_gap and spot.gap:
        return explain_bubble(spot.trace, spot.core, *spot.gap, monitor=monitor)
    return None if spot.event is None else explain(spot.trace, spot.event, monitor=monitor)


def _excerpt(spot: Spot, subject: Subject, chain: WaitChain | None) -> Excerpt | None:
    """Of the event or, in a bubble, of the work that it waits for."""
    trace, event = spot.trace, spot.event
    if event is None and chain and chain.steps:
        event = chain.steps[0].cause
    frames = (
        [] if event is None else [user_frame(trace.codes[trace.events.code[event]]), trace.name_of(event)]
    )
    application = _application(spot, subject)
    if application and (host := application.host) and (row := _launch(spot, application)) is not None:
        frames += [host.names[host.line[row]]] if host.line[row] >= 0 else []
    sources = subject.kernel.sources if subject.kernel else {}
    return next(filter(None, (find_excerpt(frame, sources) for frame in frames)), None)


def spot_fields(spot: Spot, insight: Insight) -> list[tuple[str, str]]:
    """Everything that is known of it, as names and values."""
    fields = [] if spot.event is None else _event_fields(spot.trace, spot.event, insight.arguments)
    if bubble := insight.bubble:
        described = tr(
            "{time} from {start} on {core}, {cause}",
            time=ticks(spot.trace, bubble.length),
            start=moment(spot.trace, bubble.start, 1),
            core=spot.core,
            cause=bubble_words(bubble),
        )
        fields.append((tr("bubble") if spot.in_gap else tr("after"), described))
    if spot.idle:
        fields.append((tr("idle"), gap_line(spot.idle)))
    if insight.chain:
        fields.append((tr("why"), insight.chain.sentence))
    return fields


def _event_fields(trace: Trace, event: int, arguments: dict[str, str]) -> list[tuple[str, str]]:
    (core, lane), events = trace.lane_of(event), trace.events
    start, end = int(events.start[event]), int(events.end[event])
    place = tr(
        "{lane} of {core}, event {number} of {count}",
        lane=lane.name,
        core=core.name,
        number=f"{event - lane.first + 1:,}",
        count=f"{lane.stop - lane.first:,}",
    )
    return [
        (tr("event"), f"{trace.name_of(event)} ({tr(KINDS[Kind(events.kind[event])])})"),
        (tr("lane"), place),
        (tr("start"), moment(trace, start, 1)),
        (tr("end"), moment(trace, end, 1)),
        (tr("duration"), ticks(trace, end - start)),
        *((tr("source"), frame) for frame in trace.codes[events.code[event]].splitlines()),
        *((name, value[:_ARGUMENT_CHARACTERS]) for name, value in arguments.items() if name != "code"),
    ]
