"""Why a device computes nothing: its idle gaps and its collectives, as tables."""

from functools import partial

from npu_tui.analysis.application.collectives import CollectiveCall, CommunicationSplit
from npu_tui.analysis.application.gaps import GapCause, IdleGap, IdleGaps
from npu_tui.analysis.application.host_waits import HostWait
from npu_tui.model.language import tr, trn
from npu_tui.model.units import UNKNOWN, byte_size, figure, microseconds, percent
from npu_tui.render.application.breakdown import Breakdown, Heading, TimeUnit, muted
from npu_tui.render.application.words import CAUSE_ROLES, CAUSES
from npu_tui.render.document.blocks import Paragraph, Share, Shares, Span
from npu_tui.service.assess.application import RunAssessment

_GAPS_LISTED = 2000


def _idle_sentence(gaps: IdleGaps) -> str:
    total_us, queued_us = gaps.total_us(), gaps.total_us(GapCause.QUEUED)
    host_us = gaps.total_us(GapCause.PYTHON_LATE) + gaps.total_us(GapCause.LAUNCH_LATE)
    if host_us > total_us / 2:
        return tr("Most idle time is caused by the host: it had not launched the next task yet.")
    if queued_us > total_us / 2:
        return tr("Most idle time is not caused by the host: the next task was already queued.")
    if gaps.total_us(GapCause.UNKNOWN) > total_us / 2:
        return tr("The capture does not show why the device idles. That needs the host's trace, at Level1.")
    return tr("No single cause holds most of the idle time.")


def _host_wait(wait: HostWait | None) -> Paragraph | None:
    if wait is None:
        return None
    text = trn(
        "For {time} of it the host is in {count} call of {call}.",
        "For {time} of it the host is in {count} calls of {call}.",
        wait.calls,
        time=microseconds(wait.idle_us),
        call=wait.call,
    )
    return Paragraph(text)


def idle_breakdown(run: RunAssessment) -> Breakdown[IdleGap] | None:
    if not (gaps := run.gaps):
        return None
    total_us = gaps.total_us()
    shares = [
        Share(
            trn("{cause}, {count} gap", "{cause}, {count} gaps", gaps.count(cause), cause=tr(CAUSES[cause])),
            100 * gaps.total_us(cause) / total_us,
            CAUSE_ROLES[cause],
            microseconds(gaps.total_us(cause)),
        )
        for cause in GapCause
        if gaps.count(cause)
    ]
    largest = gaps.largest(_GAPS_LISTED)
    headings: list[Heading[IdleGap]] = [
        Heading(
            tr("gap before"),
            32,
            lambda gap: gap.kernel or UNKNOWN,
            help=tr("the task that ends the gap; Enter shows it on the timeline"),
            grow=30,
        ),
        TimeUnit(gap.length_us for gap in largest).heading(tr("length"), lambda gap: gap.length_us),
    ]
    has_causes = gaps.count(GapCause.UNKNOWN) < len(gaps)
    if has_causes:
        headings.append(
            Heading(tr("cause"), 14, lambda gap: Span(tr(CAUSES[gap.cause]), CAUSE_ROLES[gap.cause]))
        )
    if any(gap.operator for gap in largest):
        headings.append(
            Heading(tr("called by"), 18, lambda gap: gap.operator or UNKNOWN, grow=20, optional=True)
        )
    return Breakdown(
        largest,
        headings,
        [
            Paragraph(_idle_sentence(gaps)),
            _host_wait(run.stats.host_wait),
            Shares(shares) if has_causes else None,
        ],
        time_us=lambda gap: gap.length_us,
        of_whole=lambda time_us: tr("{share} of the idle time", share=percent(100 * time_us / total_us)),
        count=len(gaps),
    )


def _waiting(unit: TimeUnit, call: CollectiveCall) -> str:
    if call.wait_us is None and call.likely_wait_us:
        return "~" + unit.show(call.likely_wait_us)
    return unit.show(call.wait_us)


def _traffic(calls: CommunicationSplit) -> Paragraph | None:
    if calls.bytes is None or calls.gb_per_s is None:
        return None
    return Paragraph(
        tr("They move {size} at {rate} GB/s.", size=byte_size(calls.bytes), rate=figure(calls.gb_per_s))
    )


def communication_breakdown(run: RunAssessment) -> Breakdown[CollectiveCall] | None:
    if (calls := run.stats.communication) is None:
        return None
    total_us = calls.total_us
    parts = (
        (tr("waiting for a peer"), calls.wait_us, "moderate"),
        (tr("transfer"), calls.transfer_us, "accent"),
        (tr("probably waiting"), calls.inferred_wait_us, "moderate"),
        (tr("not told apart"), calls.unknown_us - calls.inferred_wait_us, "muted"),
    )
    shares = [Share(label, 100 * us / total_us, role, microseconds(us)) for label, us, role in parts if us]
    note = tr(
        "The collectives last {total} in all. For {exposed} no compute runs beside them.",
        total=microseconds(total_us),
        exposed=microseconds(run.split.communication_us),
    )
    lacking = tr("To tell waiting from transfer, profile at Level1, or open all the ranks together.")
    unit = TimeUnit(each.call.duration_us for each in calls.calls)
    headings: list[Heading[CollectiveCall]] = [
        Heading(
            tr("collective"),
            32,
            lambda each: each.call.name,
            help=tr("Enter shows it on the timeline"),
            grow=10,
        ),
        unit.heading(tr("length"), lambda each: each.call.duration_us),
        Heading(
            tr("waiting"),
            9,
            partial(_waiting, unit),
            lambda each: each.likely_wait_us,
            tr("for a peer to arrive; ~ is inferred"),
        ),
        unit.heading(tr("transfer"), lambda each: each.transfer_us, tr("what is left beside the waiting")),
        unit.heading(
            tr("exposed"), lambda each: each.exposed_us, tr("with no compute beside it"), optional=True
        ),
        Heading(
            tr("size"),
            9,
            lambda each: byte_size(each.call.bytes),
            lambda each: each.call.bytes,
            optional=True,
        ),
        Heading(
            "GB/s",
            5,
            lambda each: figure(each.gb_per_s),
            lambda each: each.gb_per_s,
            tr("its size over its transfer"),
            optional=True,
        ),
    ]
    unsplit_us = calls.unknown_us - calls.inferred_wait_us
    return Breakdown(
        calls.calls,
        [heading for heading in headings if heading.says_something(calls.calls)],
        [
            Paragraph(note),
            _traffic(calls),
            Shares(shares),
            muted(lacking) if unsplit_us > total_us / 2 else None,
        ],
        time_us=lambda each: each.call.duration_us,
        of_whole=lambda time_us: tr("{share} of the collectives", share=percent(100 * time_us / total_us)),
    )
