"""The speed targets, each a bound on one median or on the ratio of two."""

import operator
from collections.abc import Iterator
from typing import NamedTuple

from benchmarks.explorer import OPENINGS
from benchmarks.results import Key, Results
from benchmarks.rows import API, AS_JSON, CACHED, COLD, EARLIER
from npu_tui.model.units import figure

NOT_MEASURED = "not measured"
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
            return self.title, wanted, "", NOT_MEASURED
        measured = f"{figure(value)} {self.key.unit}"
        if self.over:
            measured = f"{figure(value / base)}x ({measured} / {figure(base)} {self.over.unit})"
        is_met = _BOUNDS[self.bound](value / base, self.limit)
        return self.title, wanted, measured, "met" if is_met else "MISSED"


def _time(source: str, program: str = COLD) -> Key:
    return Key(source, program, "s")


def _faster(source: str, peer: str, factor: float, program: str = COLD) -> Target:
    title = f"{source}, {program}: speed against {peer}"
    return Target(title, "at least", factor, _time(source, peer), _time(source, program))


def _longer(source: str, baseline: str, factor: float, program: str = COLD) -> Target:
    title = f"{source}, {program}: time against {baseline}"
    return Target(title, "at most", factor, _time(source, program), _time(source, baseline))


def _growth(source: str, smaller: str, factor: float, program: str = COLD, unit: str = "s") -> Target:
    what = "memory" if unit == "MB" else "time"
    title = f"{source}, {program}: {what} against {smaller}"
    return Target(title, "at most", factor, Key(source, program, unit), Key(smaller, program, unit))


def _linear(source: str, smaller: str, factor: float = 10, program: str = COLD) -> Iterator[Target]:
    """Neither time nor memory grows faster than the input, which is `factor` times as large."""
    for unit in ("s", "MB"):
        yield _growth(source, smaller, factor, program, unit)


def _memory(source: str, most_mb: float, program: str = COLD) -> Target:
    return Target(f"{source}, {program}: memory", "at most", most_mb, Key(source, program, "MB"))


COMMAND_TARGETS = (
    _longer("1 sample", "imports", 2.5),
    _faster("1M rich", "json.load", 3),
    _faster("1M rich", "json.load", 3, AS_JSON),
    _memory("1M rich", 250),
    _memory("1M rich", 250, AS_JSON),
    _faster("1M unrolled", "json.load", 6),
    _memory("1M unrolled", 150),
    _growth("10M rich", "1M rich", 12),
    _growth("10M compact", "1M compact", 12),
    _memory("10M rich", 1200),
    _memory("10M compact", 1200),
    _longer("10M rich", COLD, 0.1, CACHED),
    _longer("10M compact", COLD, 0.1, CACHED),
    _longer("500 launches", "csv", 4),
    _memory("5k launches", 300),
    _faster("170M torch", "json.load", 5),
    _memory("170M torch", 170),
    *_linear("1700M torch", "170M torch"),
    *_linear("1700M zipped-torch", "170M zipped-torch"),
    *_linear("300k database", "30k database"),
    _longer("170M zipped-torch", COLD, 1, CACHED),
    _longer("500k op_summary", "polars", 3),
    _memory("500k op_summary", 400),
    _longer("50k many-kernels", "polars", 8),
    _longer("50k many-kernels", COLD, 4, "compare"),
    _longer("50k many-kernels", COLD, 5, AS_JSON),
    _longer("50k many-kernels", AS_JSON, 2, "compare as JSON"),
    _longer("50k many-kernels", COLD, 3, "--fail-on"),
    *_linear("500k many-kernels", "50k many-kernels"),
    *_linear("500k many-kernels", "50k many-kernels", program="compare"),
    _growth("1M steps", "100k steps", 12),
    _growth("1M steps", "100k steps", 10, unit="MB"),
    *_linear("64 ranks", "8 ranks", 8),
    *_linear("200 runs", "20 runs", program="results"),
    *(_longer(source, AS_JSON, 1.5, API) for source in ("1M rich", "170M torch", "50k many-kernels")),
    _longer("2k sources", "without --source", 2, "with --source"),
    _growth("600 settings", "30 settings", 22, "sweep", "s of CPU"),
    *(_longer(source, EARLIER, 1) for source in ("1 sample", "1M unrolled", "170M torch", "30k database")),
    *(_longer(source, EARLIER, 1) for source in ("500k op_summary", "50k many-kernels", "64 ranks")),
    _faster("1M rich", "Perfetto", 3),
    *(_faster(source, "Perfetto", 2) for source in ("1M compact", "1M unrolled", "170M torch")),
)


def explorer_targets(source: str, loading: str) -> Iterator[Target]:
    """`source` names the input of the keys, and `loading` that of the keys during a load."""
    frame, paint = Key(source, "first frame", "s"), Key(source, "key to paint, p95", "ms")
    empty, small = frame._replace(subject="empty Textual app"), paint._replace(subject="10k rich")
    yield Target(f"{source}: first frame against an empty Textual app", "at most", 2, frame, empty)
    if paint != small:
        yield Target(f"{source}: key to paint against 10k", "at most", 1.5, paint, small)
    opened = paint._replace(subject=loading.replace("rich", "overlapped"))
    few = opened._replace(subject="10k overlapped")
    yield Target(f"{opened.subject}, lanes open: key to paint against 10k", "at most", 1.5, opened, few)
    for model in ("170M torch", "30k database", "64 ranks"):
        title = f"{model}: opening against {COLD}"
        yield Target(title, "at most", 2, Key(model, "opening", "s"), _time(model))
    sort = Key("50k distinct-kernels", "the first sort by floor", "s")
    title = f"{sort.subject}: {sort.measure} against opening"
    yield Target(title, "at most", 1, sort, sort._replace(measure="opening"))
    for bound, limit, key in (
        ("at most", 35, paint),
        ("at most", 35, Key(source, "key to details, p95", "ms")),
        *(("at most", 35, Key(source, f"{measure}, p95", "ms")) for measure in OPENINGS),
        ("at most", 35, Key("170M torch", "opening a view, p95", "ms")),
        ("at most", 35, Key(sort.subject, "sorting the kernels, p95", "ms")),
        ("at most", 35, Key(sort.subject, f"{sort.measure}, to paint", "ms")),
        ("at most", 35, opened),
        ("at most", 35, Key(opened.subject, "heaviest key", "KB")),
        ("at most", 35, Key(loading, "key to paint during a load, p95", "ms")),
        ("at most", 35, Key(source, "heaviest key", "KB")),
        ("at most", 18, Key(source, "heaviest key, ASCII", "KB")),
        ("at most", 0, Key(source, "idle output", "B")),
        ("under", 1, Key(source, "idle CPU", "%")),
    ):
        yield Target(f"{key.subject}: {key.measure}", bound, limit, key)
