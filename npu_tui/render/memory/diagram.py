"""The memories and compute units as boxes, with the traffic on the arrows between them."""

from typing import NamedTuple

from msgspec.structs import replace
from rich.text import Text

from npu_tui.analysis.memory import EDGE_PIPES, EdgeUse, MemoryUse
from npu_tui.model.language import tr
from npu_tui.model.pipes import SIDES, Side
from npu_tui.model.units import percent
from npu_tui.render.drawing.palette import Palette
from npu_tui.render.memory.canvas import CharacterGrid
from npu_tui.render.memory.figures import marks, moved, peak_from, peak_range, rate

MIN_WIDTH = 75
_MAX_GAP = 22
_NEAR_PEAK_PCT = 60

_COLUMNS = {"GM": 0, "L2": 1, "L1": 2, "UB": 2, "L0A": 3, "L0B": 3, "CUBE": 4, "L0C": 4, "VECTOR": 4}
_TIGHT_BOXES = (8, 8, 6, 5, 8)
_ROOMY_BOXES = (8, 8, 8, 7, 10)
_ROOMY_WIDTH = 97


class _Part(NamedTuple):
    """One side of the core. Rows count from its top."""

    height: int
    boxes: dict[str, tuple[int, int]]
    """First and last row."""
    arrows: dict[str, int]
    """The row of each level arrow. Its labels take the rows above and below."""


_PARTS: dict[Side, _Part] = {
    "cube": _Part(
        12,
        {"L1": (0, 6), "L0A": (0, 2), "L0B": (4, 6), "CUBE": (0, 6), "L0C": (9, 11)},
        {"GM>L1": 3, "L1>L0A": 1, "L1>L0B": 5, "L0A>CUBE": 1, "L0B>CUBE": 5, "L0C>GM": 10},
    ),
    "vector": _Part(
        9, {"UB": (0, 8), "VECTOR": (0, 8)}, {"GM>UB": 2, "UB>GM": 6, "UB>VECTOR": 2, "VECTOR>UB": 6}
    ),
}
_STAND_INS = {"GM>UB": "GM>CORE", "UB>GM": "CORE>GM", "GM>L1": "GM>CORE", "L0C>GM": "CORE>GM"}
"""Where an edge was not counted, all of the core's traffic in that direction is an estimate of it."""


class _Box(NamedTuple):
    left: int
    right: int
    top: int
    bottom: int


class _Stroke(NamedTuple):
    line: str
    leaves_right: str
    leaves_left: str


_UNUSED = _Stroke("╌", "├", "┤")
_LIGHT = _Stroke("─", "├", "┤")
_HEAVY = _Stroke("━", "┝", "┥")
_MARKED = _Stroke("═", "╞", "╡")


def diagram(memory: MemoryUse, palette: Palette, width: int, highlight: str | None = None) -> Text:
    """At most `width` wide, which must be `MIN_WIDTH` or more. A legend follows it."""
    return _Diagram(memory, palette, width, highlight).draw()


def _has_traffic(memory: MemoryUse, side: Side) -> bool:
    return any((use := memory.edge(edge)) and use.bytes for edge in _PARTS[side].arrows)


class _Diagram:
    def __init__(self, memory: MemoryUse, palette: Palette, width: int, highlight: str | None) -> None:
        self.memory, self.palette, self.highlight = memory, palette, highlight
        self.sides = [side for side in SIDES if _has_traffic(memory, side)] or [
            use.side for use in memory.sides
        ]
        columns = [column for column in range(5) if column != 3 or "cube" in self.sides]
        widths = _TIGHT_BOXES if "cube" in self.sides and width < _ROOMY_WIDTH else _ROOMY_BOXES
        gap = min(_MAX_GAP, (width - sum(widths[column] for column in columns)) // (len(columns) - 1))
        spans, x = {}, 0
        for column in columns:
            spans[column] = (x, x + widths[column] - 1)
            x += widths[column] + gap

        self.boxes: dict[str, _Box] = {}
        self.arrows: dict[str, tuple[int, EdgeUse | None]] = {}
        top = 0
        for side in self.sides:
            part = _PARTS[side]
            for name, (first, last) in part.boxes.items():
                self.boxes[name] = _Box(*spans[_COLUMNS[name]], top + first, top + last)
            self.arrows |= {edge: (top + row, self._use(edge, side)) for edge, row in part.arrows.items()}
            top += part.height + 1
        height = top - 1
        for name in ("GM", "L2"):
            self.boxes[name] = _Box(*spans[_COLUMNS[name]], 0, height - 1)
        rows = [row for edge, (row, _) in self.arrows.items() if "GM" in edge]
        self.arrows["GM>L2"] = min(rows), memory.edge("GM>L2")
        self.arrows["L2>GM"] = max(rows), memory.edge("L2>GM")
        self.canvas = CharacterGrid(x - gap, height)

    def _use(self, edge: str, side: Side) -> EdgeUse | None:
        if use := self.memory.edge(edge):
            return use
        whole = self.memory.edge(_STAND_INS.get(edge, ""), side)
        return replace(whole, estimated=True) if whole else None

    def draw(self) -> Text:
        for name, box in self.boxes.items():
            self._box(name, box)
        for edge, (row, use) in self.arrows.items():
            self._arrow(edge, row, use)
        if "cube" in self.sides:
            self._accumulator_arrows()
        uses = [use for _, use in self.arrows.values() if use]
        legend = [tr("% of peak"), *marks(uses)]
        if len(uses) < len(self.arrows):
            legend.append(f"{_UNUSED.line * 2} {tr('not collected')}")
        return Text.assemble(self.canvas.text(), "\n", ("   ".join(legend), self.palette["muted"]))

    def _is_used(self, name: str) -> bool:
        """A box is dimmed only where the counters say that nothing reaches it."""
        touching = [use for use in self.memory.edges if name in use.edge.split(">") and use.edge != "L1>GM"]
        return name in ("GM", "L2") or not touching or any(use.bytes for use in touching)

    def _facts(self, name: str) -> list[tuple[str, str]]:
        """Figures for the inside of a box, each with its caption."""
        memory = self.memory
        level = {"GM": memory.gm, "L2": memory.l2}.get(name)
        busy = next((side.busy_pct[name] for side in memory.sides if name in side.busy_pct), None)
        facts = [(percent(busy), tr("busy"))] if busy is not None else []
        if name == "L2" and memory.l2_hit_pct is not None:
            facts.append((percent(memory.l2_hit_pct), tr("hits")))
        if level and level.peak_pct is not None:
            facts.append((peak_from(level), tr("peak")))
        return facts

    def _box(self, name: str, box: _Box) -> None:
        canvas, palette, used = self.canvas, self.palette, self._is_used(name)
        unit = name in ("CUBE", "VECTOR")
        border, title, ground = palette["muted"], palette["text"], palette["surface"]
        if unit:
            border, title, ground = palette[name], palette[name], palette.tint(name, 0.12)
        if not used:
            border, title = palette["border"], palette["faint"]
        fill = f" on {ground}" if used else ""
        inside = box.right - box.left - 1
        canvas.put(box.left, box.top, f"╭{'─' * inside}╮", border)
        canvas.put(box.left, box.bottom, f"╰{'─' * inside}╯", border)
        for y in range(box.top + 1, box.bottom):
            canvas.put(box.left, y, f"│{' ' * inside}│", border)
            canvas.put(box.left + 1, y, " " * inside, fill.strip())

        lines = [(name.capitalize() if unit else name, f"bold {title}")]
        room = box.bottom - box.top - 1
        facts = self._facts(name)[: (room - 1) // 2]
        gap = [("", title)] if 1 + 3 * len(facts) <= room else []
        for value, caption in facts:
            lines += [*gap, (value, palette["text"]), (caption, palette["muted"])]
        for y, (text, style) in enumerate(lines, box.top + 1 + (room - len(lines)) // 2):
            canvas.centre(box.left, box.right, y, (text, style + fill))

    def _look(self, edge: str, use: EdgeUse | None) -> tuple[_Stroke, str]:
        palette = self.palette
        if edge == self.highlight:
            return _MARKED, f"bold {palette['accent']}"
        if use is None or not use.bytes:
            return _UNUSED, palette["faint"]
        unit = next((place for place in edge.split(">") if place in ("CUBE", "VECTOR")), "task")
        near_peak = (use.peak_pct or 0) >= _NEAR_PEAK_PCT
        return _HEAVY if near_peak else _LIGHT, palette[EDGE_PIPES.get(edge, unit)]

    def _arrow(self, edge: str, y: int, use: EdgeUse | None) -> None:
        # A core's view of global memory is L2.
        names = edge.split(">") if "L2" in edge else edge.replace("GM", "L2").split(">")
        source, target = (self.boxes[name] for name in names)
        forward = source.left < target.left
        first, second = (source, target) if forward else (target, source)
        left, right = first.right + 1, second.left - 1
        canvas, (stroke, colour) = self.canvas, self._look(edge, use)
        shaft = stroke.line * (right - left)
        if forward:
            canvas.put(left - 1, y, f"{stroke.leaves_right}{shaft}▶", colour)
        else:
            canvas.put(left, y, f"◀{shaft}{stroke.leaves_left}", colour)
        if edge == "L0C>GM":
            right = self.boxes["L1"].left - 1
        if use is not None:
            self._label(edge, use, left, right, y, colour)

    def _label(self, edge: str, use: EdgeUse, left: int, right: int, y: int, colour: str) -> None:
        canvas, palette = self.canvas, self.palette
        if not use.bytes:
            canvas.centre(left, right, y - 1, (tr("unused"), palette["faint"]))
            return
        marked = edge == self.highlight
        above = [(moved(use), colour if marked else palette["text"])]
        if edge in EDGE_PIPES and right - left >= 13:
            above.insert(0, (f"{EDGE_PIPES[edge]} ", colour))
        canvas.centre(left, right, y - 1, *above)
        if use.gbps is not None:
            canvas.centre(left, right, y + 1, (rate(use.gbps), colour if marked else palette["muted"]))
        if use.peak_pct is not None:
            share = peak_range(use) if right - left >= 11 else peak_from(use)
            canvas.centre(
                left, right, y, (f" {share} ", f"bold reverse {colour}" if marked else f"bold {colour}")
            )

    def _accumulator_arrows(self) -> None:
        """The edges of L0C that run up and down."""
        canvas, cube, l0c, l1 = self.canvas, self.boxes["CUBE"], self.boxes["L0C"], self.boxes["L1"]
        for edge, x, glyphs in (("CUBE>L0C", cube.left + 2, "┬│▼"), ("L0C>CUBE", cube.right - 2, " ▲│┴")):
            colour = self._look(edge, self.memory.edge(edge))[1]
            for y, glyph in enumerate(glyphs, cube.bottom):
                canvas.put(x, y, glyph.strip(), colour)
        if (written := self.memory.edge("CUBE>L0C")) and written.bytes:
            self._note(written, cube.left + 1, l0c.top - 1, before=True)
        if (kept := self.memory.edge("L0C>L1")) and kept.bytes:
            for y, glyph in enumerate("▲││┴", l1.bottom + 1):
                canvas.put(l1.left + 3, y, glyph, self._look(kept.edge, kept)[1])
            self._note(kept, l1.left + 5, l0c.top, before=False)

    def _note(self, use: EdgeUse, x: int, y: int, *, before: bool) -> None:
        size, speed = f"{moved(use)}  ", rate(use.gbps) if use.gbps is not None else ""
        if before:
            x -= len(size + speed)
        self.canvas.put(x, y, size, self.palette["accent" if use.edge == self.highlight else "text"])
        self.canvas.put(x + len(size), y, speed, self.palette["muted"])
