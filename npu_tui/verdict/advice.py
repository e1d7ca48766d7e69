"""Advice cards: the levers for a finding and for the operator's family, as Markdown."""

import re
from functools import cache
from pathlib import Path

from msgspec import Struct

from npu_tui.model.capture import Kernel
from npu_tui.model.text import markdown_text
from npu_tui.verdict.result import Finding

_CARDS = Path(__file__).parent / "cards"
_SECTION = re.compile(r"^## ([\w-]+): (.+)\n((?:(?!## ).*\n)+)", re.MULTILINE)
_FAMILY_LEVER = re.compile(r"^- \[([\w -]+)\] (.+(?:\n  .+)*)", re.MULTILINE)

_FAMILIES = {
    "mc2": r"matmul_?(all_?reduce|reduce_?scatter|all_?to_?all)|(all_?gather|all_?to_?all)\w*matmul|mc2",
    "attention": r"attention|attn|flash|(^|_)(fa|mla)(_|$)",
    "matmul": r"mat_?mul|gem[mv]|(^|_)(b|add)?mm(_|$)|linear|conv(?!er)",
    "sort": r"sort|top_?k",
    "reduction": r"reduce|soft_?max|norm|arg_?m(ax|in)|sum|mean",
    "gather": r"gather|scatter|index|embedding|simt",
    "conversion": r"transpose|permute|trans_?data|concat|split|slice|strided",
    "broadcast": r"broadcast|expand|(^|_)tile(_|$)",
    "elementwise": r"add|mul|sub|div|[gr]elu|silu|glu|sigmoid|tanh|exp|sqrt|cast|abs|axpy|pow|elem",
}
"""The first whose pattern is in the operator's type, or else in the kernel's name."""


class Lever(Struct, frozen=True):
    title: str
    text: str
    check: str
    """Which number should move afterwards."""


@cache
def _sections(name: str) -> dict[str, tuple[str, str]]:
    text = (_CARDS / name).read_text(encoding="utf-8")
    return {match[1]: (match[2], match[3]) for match in _SECTION.finditer(text)}


@cache
def levers() -> dict[str, Lever]:
    found = {}
    for name, (title, body) in _sections("levers.md").items():
        text, _, check = " ".join(body.split()).partition(" Check: ")
        found[name] = Lever(title, text, check)
    return found


def family_of(kernel: Kernel) -> str | None:
    for name in (kernel.operator, kernel.name if kernel.named else None):
        for family, pattern in _FAMILIES.items():
            if re.search(pattern, (name or "")[:200].lower()):
                return family
    return None


def _family_section(family: str | None, finding: Finding) -> list[str]:
    title, body = _sections("families.md").get(family or "", ("", ""))
    ranked = []
    for match in _FAMILY_LEVER.finditer(body):
        if places := [finding.levers.index(name) for name in match[1].split() if name in finding.levers]:
            ranked.append((min(places), " ".join(match[2].split())))
    ranked.sort(key=lambda each: each[0])
    return [f"## {title}", "\n".join(f"- {text}" for _, text in ranked)] if ranked else []


def advice_card(kernel: Kernel | None, finding: Finding) -> str:
    """What to do about the finding. It does not repeat the finding itself."""
    blocks = []
    chosen = [levers()[name] for name in finding.levers if name in levers()]
    steps = [f"**{lever.title}.** {lever.text} *Afterwards:* {lever.check}" for lever in chosen]
    if finding.first_step and finding.first_step not in (lever.title for lever in chosen):
        steps.insert(0, f"**{markdown_text(finding.first_step)}**")
    if steps:
        blocks += ["## What to change", "\n".join(f"{n}. {step}" for n, step in enumerate(steps, 1))]
    family = family_of(kernel) if kernel else None
    # A matmul's levers are about L1 and L0, which vector cores lack.
    if (family, finding.side) != ("matmul", "vector"):
        blocks += _family_section(family, finding)
    blocks += [
        "## Then",
        "Change one thing, collect again and compare. Keep the change if the results are still right and "
        "the gain is beyond the noise.",
    ]
    return "\n\n".join(filter(None, blocks)) + "\n"
