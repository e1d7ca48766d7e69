"""A capture's place in a job of several processes, and the versions that made it."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

import msgspec
from msgspec import Struct

from npu_tui.model.application import JobRank, ParallelGroup
from npu_tui.model.text import printable
from npu_tui.readers.tables.sheets import number

_RANK_IN_FOLDER = re.compile(r"(?:^|[^a-z])rank[_-]?(?:id[_-]?)?(\d{1,6})(?!\d)", re.IGNORECASE)
_RANK_IN_FILE = re.compile(r"(?:profiler_info|_profiler|aicore_intermediate)_(\d{1,6})[._]")
_FOLDERS_ABOVE = 2


class _Group(Struct):
    group_name: str = ""
    global_ranks: tuple[int, ...] = ()


def provenance(info: Mapping[str, Any]) -> dict[str, str]:
    versions = ("cann_version", "torch_npu_version", "mindspore_version")
    return {key: printable(str(info[key])) for key in versions if info.get(key)}


def job_rank(facts: Mapping[str, Any], root: str, file_names: Sequence[str]) -> JobRank | None:
    """`facts` are the keys of profiler_info.json and profiler_metadata.json. Names are the last resort."""
    given = facts.get("distributed_args")
    arguments = given if isinstance(given, dict) else {}
    folders = reversed(root.split("/")[-_FOLDERS_ABOVE:])
    in_names = [*map(_RANK_IN_FILE.search, file_names), *map(_RANK_IN_FOLDER.search, folders)]
    candidates = [facts.get("rank_id"), arguments.get("rank"), *(match[1] for match in in_names if match)]
    rank = next((int(value) for value in map(number, candidates) if value is not None and value >= 0), None)
    if rank is None:
        return None
    groups = _groups(facts.get("parallel_group_info"))
    everyone = next((len(group.ranks) for group in groups if group.name == "default_group"), 0)
    return JobRank(
        id=rank, world_size=int(number(arguments.get("world_size")) or everyone) or None, groups=groups
    )


def _groups(written: object) -> tuple[ParallelGroup, ...]:
    try:
        groups = msgspec.convert(written, dict[str, _Group], strict=False)
    except msgspec.ValidationError:
        return ()
    return tuple(ParallelGroup(printable(each.group_name), each.global_ranks) for each in groups.values())
