"""Why a device computes nothing: its idle gaps and its collectives, as tables."""

from npu_tui.analysis.application.collectives import CollectiveCall
from npu_tui.analysis.application.gaps import GapCause, IdleGap, IdleGaps
from npu_tui.model.language import tr, trn
from npu_tui.model.units import UNKNOWN, byte_size, microseconds, percent
from npu_tui.render.application.breakdown import Breakdown, Heading, muted, time_heading
from npu_tui.render.application.words import CAUSE_ROLES, CAUSES
from npu_tui.render.document.blocks import Paragraph, Share, Shares, Span
from npu_tui.service.assess.application import RunAssessment

_GAPS_LISTED = 2000


def _idle_sentence(gaps: IdleGaps) -> str:
    total_us, queued_us = gaps.total_us(), gaps.total_us(GapCause.QUEUED)
    host_us = gaps.total_us(GapCause.PYTHON_LATE) + gaps.total_us(GapCause.LAUNCH_LATE)
    if host_us > total_us / 2:
        return tr("Most idle time is the host's doing: it had not launched the next task yet.")
    if queued_us > total_us / 2:
        return tr("Most idle time is not the host's doing: the next task was already queued.")
    if gaps.total_us(GapCause.UNKNOWN) > total_us / 2:
        return tr("The capture does not show why the device idles. That needs the host's trace, at Level1.")
    return tr("No single cause holds most of the idle time.")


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
    headings: list[Heading[IdleGap]] = [
        Heading(
            tr("gap before"),
            32,
            lambda gap: gap.kernel or UNKNOWN,
            help=tr("the task that ends the gap; Enter shows it on the timeline"),
            grow=30,
        ),
        time_heading(tr("length"), lambda gap: gap.length_us),
        Heading(tr("cause"), 14, lambda gap: Span(tr(CAUSES[gap.cause]), CAUSE_ROLES[gap.cause])),
        Heading(tr("called by"), 18, lambda gap: gap.operator or UNKNOWN, grow=20, optional=True),
    ]
    return Breakdown(
        gaps.largest(_GAPS_LISTED),
        headings,
        [Paragraph(_idle_sentence(gaps)), Shares(shares)],
        time_us=lambda gap: gap.length_us,
        of_whole=lambda time_us: tr("{share} of the idle time", share=percent(100 * time_us / total_us)),
        count=len(gaps),
    )


def _waiting(call: CollectiveCall) -> str:
    if call.wait_us is None and call.likely_wait_us:
        return "~" + microseconds(call.likely_wait_us)
    return microseconds(call.wait_us)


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
    headings: list[Heading[CollectiveCall]] = [
        Heading(
            tr("collective"),
            32,
            lambda each: each.call.name,
            help=tr("Enter shows it on the timeline"),
            grow=10,
        ),
        time_heading(tr("length"), lambda each: each.call.duration_us),
        Heading(tr("waiting"), 8, _waiting, lambda each: each.likely_wait_us, tr("for a peer to arrive")),
        time_heading(tr("transfer"), lambda each: each.transfer_us, tr("what is left beside the waiting")),
        time_heading(
            tr("exposed"), lambda each: each.exposed_us, tr("with no compute beside it"), optional=True
        ),
    ]
    if any(each.call.bytes for each in calls.calls):
        headings.append(
            Heading(
                tr("size"),
                9,
                lambda each: byte_size(each.call.bytes),
                lambda each: each.call.bytes,
                optional=True,
            )
        )
    return Breakdown(
        calls.calls,
        headings,
        [Paragraph(note), Shares(shares), muted(lacking) if calls.unknown_us > total_us / 2 else None],
        time_us=lambda each: each.call.duration_us,
        of_whole=lambda time_us: tr("{share} of the collectives", share=percent(100 * time_us / total_us)),
    )
