"""The brief report as text. It says what the brief JSON says, and no more."""

from collections.abc import Iterable, Iterator

from npu_tui.model.kernel_names import demangled
from npu_tui.model.language import in_sequence, marked, tr, trn
from npu_tui.model.units import in_unit, in_unit_of, microseconds, percent, times
from npu_tui.render.application.fixes import whole_gain
from npu_tui.render.document.blocks import Block, Bullets, Code, Fields, Paragraph, Section, Span
from npu_tui.render.floor.report import BOUND_NAMES
from npu_tui.render.kernel.verdict import severity_words
from npu_tui.render.report.brief_keys import (
    BriefAdviceJson,
    BriefFindingJson,
    BriefFixJson,
    BriefKernelJson,
    BriefRunJson,
    BriefVerdictJson,
    ReportBriefJson,
)
from npu_tui.verdict.result import LEAST_GAIN


def brief_blocks(brief: ReportBriefJson) -> list[Block]:
    blocks: list[Block] = []
    if brief["synthetic"]:
        blocks.append(
            Paragraph(f"{tr('SYNTHETIC')} {tr('This data comes from a model, not from hardware.')}")
        )
    if ranks := brief["ranks"]:
        blocks.append(
            Section(trn("{count} rank", "{count} ranks", ranks["count"]), [*_verdict(ranks["verdict"])])
        )
    if run := brief["run"]:
        blocks.append(Section(run["capture"], [*_run(run)]))
    blocks += [Section(_title(kernel["label"]), [*_kernel(kernel)]) for kernel in brief["kernels"]]
    if more := brief["kernel_count"] - len(brief["kernels"]):
        blocks.append(
            Paragraph(trn("{count} more kernel is not shown.", "{count} more kernels are not shown.", more))
        )
    warnings = [each["message"] for each in brief["warnings"]]
    if more := brief["warning_count"] - len(warnings):
        warnings.append(trn("The full report has {count} more.", "The full report has {count} more.", more))
    return [
        *blocks,
        Section(tr("Warnings"), [Bullets(warnings)]),
        Paragraph(brief["next_reason"]),
        Code(brief["next"]),
    ]


def _title(label: str) -> str:
    name, sign, ordinal = label.partition("#")
    return demangled(name) + sign + ordinal


def _run(run: BriefRunJson) -> Iterator[Block]:
    if run["benchmark"]:
        yield from map(Paragraph, run["summary"])
        return
    split = marked("{span}: {compute} compute, {idle} idle.")
    if run["idle_pct"] is None:
        split = marked("{span} of tasks: {compute} compute, {communication} communication.")
    elif run["communication_pct"]:
        split = marked("{span}: {compute} compute, {communication} communication, {idle} idle.")
    yield Paragraph(
        tr(
            split,
            span=microseconds(run["span_us"]),
            compute=percent(run["compute_pct"]),
            communication=percent(run["communication_pct"]),
            idle=percent(run["idle_pct"]),
        )
    )
    yield from map(Paragraph, run["summary"])
    yield from _verdict(run["verdict"])
    first, others = run["fixes"][:1], run["fixes"][1:]
    yield from map(_fix, [*first, *(fix for fix in others if (fix["gain"] or LEAST_GAIN) >= LEAST_GAIN)])


def _fix(fix: BriefFixJson) -> Section:
    gain = ""
    if fix["gain"]:
        gain = tr(
            "It saves the whole run at most {time}, which is {gain}.",
            time=microseconds(fix["saves_us"]),
            gain=whole_gain(fix["gain"]),
        )
    return _finding(fix, gain, fix["kernel"])


def _kernel(kernel: BriefKernelJson) -> Iterator[Block]:
    time = microseconds(kernel["duration_us"])
    if traced := kernel["traced"]:
        time = tr("{time} traced", time=in_unit(traced["time"], traced["unit"]))
    rows = [(tr("Time"), time)]
    if floor := kernel["floor"]:
        reached = tr(
            "{time}, set by {bound}; {share} reached",
            time=microseconds(floor["us"]),
            bound=tr(BOUND_NAMES[floor["bound"]]),
            share=percent(floor["reached_pct"]),
        )
        rows.append((tr("Floor"), reached))
    elif kernel["no_floor"]:
        rows.append((tr("Floor"), kernel["no_floor"]))
    for line in kernel["lines"]:
        share = "" if line["share_pct"] is None else percent(line["share_pct"])
        rows.append((tr("Lines"), "  ".join(filter(None, (share, line["line"], line["text"])))))
    if kernel["budget"]:
        total_us = sum(part["us"] for part in kernel["budget"])
        parts = (f"{part['cause']} {in_unit_of(total_us, part['us'])}" for part in kernel["budget"])
        rows.append((tr("Budget"), ", ".join(parts)))
    yield Fields(rows)
    yield from _verdict(kernel["verdict"])


def _verdict(verdict: BriefVerdictJson) -> Iterator[Block]:
    yield Paragraph((Span(f"{verdict['verdict']}  ", bold=True), verdict["headline"]))
    yield Paragraph(verdict["reason"] or "")
    for finding in verdict["findings"]:
        ceiling = finding["ceiling"]
        gain = tr("It can gain up to {gain}.", gain=times(ceiling)) if ceiling else ""
        yield _finding(finding | {"advice": []} if verdict["edits"] else finding, gain)
    yield Section(tr("What to change"), list(_changes(verdict)))


def _changes(verdict: BriefVerdictJson) -> Iterator[Block]:
    rows = []
    for edit in verdict["edits"]:
        rows.append((edit["lever"], ": ".join(filter(None, (edit["title"], edit["text"])))))
        for place in edit["places"]:
            quoted = (f"{place['file']}:{place['line']}", place["text"], ", ".join(place["numbers"]))
            rows.append((edit["lever"], "  ".join(filter(None, quoted))))
    rows += [(tr("Left out"), f"{each['lever']}: {each['reason']}") for each in verdict["done"]]
    yield Fields(rows)
    yield Paragraph(verdict["source_note"] or "")


def _edits(edits: Iterable[BriefAdviceJson]) -> Bullets:
    return Bullets([": ".join(filter(None, (each["title"], each["text"]))) for each in edits])


def _finding(finding: BriefFindingJson, gain: str, kernel: str | None = None) -> Section:
    title = ": ".join(filter(None, (kernel and _title(kernel), finding["title"])))
    doubt = tr("The evidence is weak.") if finding["confidence"] == "low" else None
    said = in_sequence((finding["sentence"], gain, doubt))
    return Section(
        (Span(f"{severity_words(finding['severity'])} ", finding["severity"]), title),
        [Paragraph(said), _edits(finding["advice"]), Paragraph(finding["doubt"] or "")],
    )
