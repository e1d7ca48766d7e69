"""A whole application's run, and the ranks of a job, as blocks."""

from rich.console import Group

from npu_tui.analysis.run import is_model
from npu_tui.model.language import tr
from npu_tui.model.warnings import distinct
from npu_tui.render.application.benchmark import report_lines
from npu_tui.render.application.breakdown import muted
from npu_tui.render.application.splits import rank_breakdown
from npu_tui.render.application.steps import answer_lines, steps_words
from npu_tui.render.application.topics import TOPICS
from npu_tui.render.application.words import split_lines
from npu_tui.render.document.blocks import Block, Drawing, Paragraph, Section
from npu_tui.render.kernel.verdict import verdict_sections, warning_list
from npu_tui.service.assess.application import JobAssessment, RunAssessment

_SPLIT_WIDTH = 72
_LEAST_IDLE_PCT_EXPLAINED = 1


def run_sections(run: RunAssessment) -> list[Block | None]:
    if run.stats.capture.tested:
        return [Section(tr("Benchmark"), list(map(Paragraph, report_lines(run.stats.capture))))]
    split = Drawing(lambda palette, width: Group(*split_lines(run.split, palette, min(width, _SPLIT_WIDTH))))
    topics = {name: _topic_section(name, run) for name in TOPICS if _is_reported(name, run)}
    steps = steps_words(run.stats)
    title = tr("Whole run: {steps}", steps=steps) if steps else tr("Whole run")
    return [
        Section(title, [split, *map(Paragraph, answer_lines(run.stats))]),
        topics.pop("fixes", None),
        *verdict_sections(run.verdict),
        *topics.values(),
    ]


def _is_reported(topic: str, run: RunAssessment) -> bool:
    """A run of a few kernels needs no totals, and one kernel no list of fixes."""
    capture = run.stats.capture
    special = {
        "fixes": is_model(capture) or (len(capture.kernels) > 1 and any(fix.kernel for fix in run.fixes)),
        "ranks": False,
        "steps": True,
        "layer": True,
        "idle": run.split.idle_pct >= _LEAST_IDLE_PCT_EXPLAINED,
    }
    return special.get(topic, is_model(capture))


def _topic_section(name: str, run: RunAssessment) -> Section | None:
    topic = TOPICS[name]
    breakdown = topic.breakdown(run)
    return Section(tr(topic.title), breakdown.blocks(topic.reported)) if breakdown else None


def job_section(job: JobAssessment) -> Section:
    others = [Section(_job_title(each), _job_blocks(each)) for each in job.others]
    return Section(_job_title(job), [*_job_blocks(job), *others], chapter=True)


def _job_title(job: JobAssessment) -> str:
    title = tr("{count} ranks of one job", count=len(job.ranks.rows))
    if job.ranks.name:
        title = f"{job.ranks.name}: {title}"
    if any(row.capture.synthetic for row in job.ranks.rows):
        return tr("{title} (synthetic)", title=title)
    return title


def _job_blocks(job: JobAssessment) -> list[Block | None]:
    leading = job.ranks.leading
    others = [row.capture for row in job.ranks.rows if row is not leading and row.capture.kernels]
    warnings = warning_list(distinct(warning for capture in others for warning in capture.warnings))
    blocks = [
        warnings,
        *rank_breakdown(job.ranks).blocks(TOPICS["ranks"].reported),
        *verdict_sections(job.verdict),
    ]
    if leading.capture.kernels:
        follows = tr(
            "Rank {rank} follows in full. Open another rank's folder for its own report.", rank=leading.rank
        )
        blocks.append(muted(follows))
    return blocks
