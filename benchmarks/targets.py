"""The speed targets, each a bound on one median or on the ratio of two."""

import operator
from collections.abc import Iterator
from typing import NamedTuple

from benchmarks.explorer import OPENINGS
from benchmarks.results import Key, Results
from npu_tui.model.units import figure

_BOUNDS = {"at most": operator.le, "under": operator.lt, "at least": operator.ge}


class Target(NamedTuple):
    title: str
    bound: str
    limit: float
    key: Key
    over: Key | None = None

    def judge(self, results: Results) -> tuple[str, str, str, str]:
        """Its title, what it asks, what was measured, and the outcome."""
        wanted = f"{self.bound} {self.limit:g}{'x' if self.over else ' ' + self.key.unit}"
        value, base = results.median(self.key), results.median(self.over) if self.over else 1
        if value is None or base is None:
            return self.title, wanted, "", "not measured"
        measured = f"{figure(value)} {self.key.unit}"
        if self.over:
            measured = f"{figure(value / base)}x ({measured} / {figure(base)} {self.over.unit})"
        is_met = _BOUNDS[self.bound](value / base, self.limit)
        return self.title, wanted, measured, "met" if is_met else "MISSED"


def _loading_targets() -> Iterator[Target]:
    for report in ("cold report", "cold JSON report"):
        for source, peer, factor in (
            ("1M rich", "json.load", 3),
            ("1M rich", "Perfetto", 3),
            ("1M compact", "Perfetto", 2),
        ):
            title = f"{source}, {report}: speed against {peer}"
            yield Target(title, "at least", factor, Key(source, peer, "s"), Key(source, report, "s"))
        yield Target(f"1M rich, {report}: memory", "at most", 250, Key("1M rich", report, "MB"))
    for shape in ("rich", "compact"):
        source = f"10M {shape}"
        cold, cached = Key(source, "cold report", "s"), Key(source, "cached report", "s")
        yield Target(f"{source}: time against 1M", "at most", 12, cold, cold._replace(subject=f"1M {shape}"))
        yield Target(f"{source}: memory", "at most", 1200, cold._replace(unit="MB"))
        yield Target(f"{source}: cached time against cold", "at most", 0.1, cached, cold)


def _kernel_targets() -> Iterator[Target]:
    trace = Key("1M unrolled", "cold report", "s")
    yield Target(
        "1M unrolled: speed against json.load", "at least", 6, trace._replace(measure="json.load"), trace
    )
    for source, baseline, factor in (("500 launches", "csv", 4), ("1 sample", "imports", 2.5)):
        report = Key(source, "cold report", "s")
        title = f"{source}: time against {baseline}"
        yield Target(title, "at most", factor, report, report._replace(measure=baseline))
    for source, most_mb in (("1M unrolled", 150), ("5k launches", 300)):
        yield Target(f"{source}: memory", "at most", most_mb, Key(source, "cold report", "MB"))


def _application_targets() -> Iterator[Target]:
    for source, factor in (("500k op_summary", 3), ("50k many-kernels", 8)):
        report = Key(source, "cold report", "s")
        yield Target(
            f"{source}: time against polars", "at most", factor, report, report._replace(measure="polars")
        )
    trace = Key("150M torch", "cold report", "s")
    yield Target(
        "150M torch: speed against json.load", "at least", 1.5, trace._replace(measure="json.load"), trace
    )
    for source, most_mb in (("500k op_summary", 400), ("150M torch", 150), ("1500M torch", 1500)):
        yield Target(f"{source}: memory", "at most", most_mb, Key(source, "cold report", "MB"))


def _explorer_targets(source: str, loading: str) -> Iterator[Target]:
    frame, paint = Key(source, "first frame", "s"), Key(source, "key to paint, p95", "ms")
    empty, small = frame._replace(subject="empty Textual app"), paint._replace(subject="10k rich")
    yield Target(f"{source}: first frame against an empty Textual app", "at most", 2, frame, empty)
    if paint != small:
        yield Target(f"{source}: key to paint against 10k", "at most", 1.5, paint, small)
    opened = paint._replace(subject=loading.replace("rich", "overlapped"))
    few = opened._replace(subject="10k overlapped")
    yield Target(f"{opened.subject}, lanes open: key to paint against 10k", "at most", 1.5, opened, few)
    for bound, limit, key in (
        ("at most", 35, paint),
        ("at most", 35, Key(source, "key to details, p95", "ms")),
        *(("at most", 35, Key(source, f"{measure}, p95", "ms")) for measure in OPENINGS),
        ("at most", 35, Key("50k distinct-kernels", "sorting the kernels, p95", "ms")),
        ("at most", 35, opened),
        ("at most", 35, Key(opened.subject, "heaviest key", "KB")),
        ("at most", 35, Key(loading, "key to paint during a load, p95", "ms")),
        ("at most", 35, Key(source, "heaviest key", "KB")),
        ("at most", 18, Key(source, "heaviest key, ASCII", "KB")),
        ("at most", 0, Key(source, "idle output", "B")),
        ("under", 1, Key(source, "idle CPU", "%")),
    ):
        yield Target(f"{key.subject}: {key.measure}", bound, limit, key)


def targets(explored: str, loading: str) -> list[Target]:
    """`explored` names the input of the keys, and `loading` that of the keys during a load."""
    return [
        *_loading_targets(),
        *_kernel_targets(),
        *_application_targets(),
        *_explorer_targets(explored, loading),
    ]
