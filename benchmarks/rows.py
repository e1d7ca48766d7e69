"""The rows that time whole commands: each an input, and the programs that are run on it."""

from typing import NamedTuple

from benchmarks.inputs import Input

COLD, CACHED, AS_JSON, EARLIER = "cold report", "cached report", "cold JSON report", "the earlier version"
"""A cached report uses the cache that the program before it filled."""
API = "api.report"


class Trial(NamedTuple):
    source: Input
    programs: tuple[str, ...]
    """Keys of `loading.PROGRAMS`, in the order that they run."""


def _trial(size: str, shape: str, *programs: str) -> Trial:
    return Trial(Input(shape, size), programs)


_JSON_PEERS = ("json.load", "pysimdjson", "Perfetto")

ROWS = {
    "sample": [_trial("1", "sample", COLD, EARLIER, "imports")],
    "rich": [_trial("1M", "rich", COLD, CACHED, AS_JSON, API, *_JSON_PEERS)],
    "compact": [_trial("1M", "compact", COLD, CACHED, AS_JSON, "Perfetto")],
    "unrolled": [_trial("1M", "unrolled", COLD, CACHED, EARLIER, *_JSON_PEERS)],
    "torch": [_trial("170M", "torch", COLD, CACHED, EARLIER, AS_JSON, API, *_JSON_PEERS)],
    "archive": [_trial("170M", "zipped-torch", COLD, CACHED)],
    "database": [_trial("30k", "database", COLD, CACHED, EARLIER)],
    "op_summary": [_trial("500k", "op_summary", COLD, EARLIER, "polars")],
    "many-kernels": [
        _trial("50k", "many-kernels", COLD, EARLIER, "--fail-on", "compare", "polars"),
    ],
    "many-kernels-json": [_trial("50k", "many-kernels", COLD, AS_JSON, "compare as JSON", API)],
    "launches": [_trial("500", "launches", COLD, "csv")],
    "steps": [_trial("100k", "steps", COLD), _trial("1M", "steps", COLD)],
    "ranks": [_trial("8", "ranks", COLD), _trial("64", "ranks", COLD, CACHED, EARLIER)],
    "results": [_trial("20", "runs", "results"), _trial("200", "runs", "results")],
    "source": [_trial("2k", "sources", "without --source", "with --source")],
    "sweep": [_trial("30", "settings", "sweep"), _trial("600", "settings", "sweep")],
    # json.load would need 7 GB or more for these, and Perfetto's WASM engine stops at 4.
    "large-traces": [_trial("10M", "rich", COLD, CACHED), _trial("10M", "compact", COLD, CACHED)],
    "large-torch": [_trial("1700M", "torch", COLD, CACHED)],
    "large-archive": [_trial("1700M", "zipped-torch", COLD)],
    "large-database": [_trial("300k", "database", COLD)],
    "large-many-kernels": [_trial("500k", "many-kernels", COLD, "compare")],
    "large-launches": [_trial("5k", "launches", COLD)],
}
