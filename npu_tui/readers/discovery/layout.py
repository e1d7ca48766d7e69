"""The folders that profilers make: which launch a file belongs to, and where its capture begins."""

import os
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from pathlib import PurePosixPath

from npu_tui.readers.discovery.roles import Member

Grouping = Callable[[Sequence[Member]], dict[str, list[Member]]]
"""Sorts files by the root of their capture."""

CORE_FOLDER = re.compile(r"core\d+(\.(cube|vec)core\d+)?|core_\d+")
MADE_BY_PROFILER = re.compile(
    r"OPPROF_\d+_\w+|PROF_\d+_\w+|.*_ascend_pt|(npu|cann)sim_\d.*|npu-compute-import-.*|"
    r"report_\d+_[0-9a-f]+|PARSER_\d.*|PROF_\w+_\d{8}_\d{6}"
)
BY_PRODUCTS = re.compile(
    r"summary\.(json|txt)|objdump\.txt|(aicore_utilization|manifest|prof_rule\w*)\.json|dump"
)
"""What profilers leave beside their data. It is not read, but naming it opens the capture."""
_MERGED_TRACE = re.compile(r"trace_chip\d+_kernel(\d+)")
_REPORTS = re.compile(r"(?:kernel_)?(\d+)_(?:.*_)?reports")
_OPERATOR = re.compile(r"op-.*|instance-\d+")
_INSIDE_LAUNCH = re.compile(rf"{CORE_FOLDER.pattern}|simulator")
_LAUNCH_OF_RUN = re.compile(r"collection-p\d+-\d+|.+_reports")
_ABOVE_LAUNCHES = re.compile(r"device\d+|pid-\d+|results|chip\d+_result")
_APPLICATION_OUTPUT = re.compile(r"mindstudio_profiler_output|ASCEND_PROFILER_OUTPUT|device_\d+")
STRUCTURAL = re.compile(
    "|".join(each.pattern for each in (_INSIDE_LAUNCH, _LAUNCH_OF_RUN, _ABOVE_LAUNCHES, _APPLICATION_OUTPUT))
    + r"|report|dump_data|op-.*|instance-\d+|\d+"
)
"""Folders that a capture's root may hold."""


def _above(path: PurePosixPath, folders: re.Pattern[str]) -> PurePosixPath:
    while folders.fullmatch(path.name):
        path = path.parent
    return path


def launch_folder(member: Member) -> str:
    folder, _, name = member.file.path.rpartition("/")
    while _INSIDE_LAUNCH.fullmatch(folder, folder.rfind("/") + 1):
        folder = os.path.dirname(folder)
    # npusim's merged traces lie side by side, one per launch.
    merged = _MERGED_TRACE.match(name)
    return os.path.join(folder, merged[0]) if merged else folder or "/"


def by_launch(members: Iterable[Member]) -> dict[str, list[Member]]:
    """By folder. npusim's merged trace of a kernel repeats those of its cores, and joins them."""
    launches = by_root(launch_folder)(list(members))
    paths = [PurePosixPath(folder) for folder in launches]
    reports = {
        (path.parent, int(match[1])): str(path) for path in paths if (match := _REPORTS.fullmatch(path.name))
    }
    for path in paths:
        merged = _MERGED_TRACE.fullmatch(path.name)
        if merged and (folder := reports.get((path.parent / "results", int(merged[1])))):
            launches[folder] += launches.pop(str(path))
    return launches


def by_root(root_of: Callable[[Member], str]) -> Grouping:
    """For a format in which each file alone tells where its capture begins."""

    def group(members: Sequence[Member]) -> dict[str, list[Member]]:
        groups: dict[str, list[Member]] = defaultdict(list)
        for member in members:
            groups[root_of(member)].append(member)
        return dict(groups)

    return group


def own_folder(member: Member) -> str:
    return os.path.dirname(member.file.path)


def by_kernel_root(members: Sequence[Member]) -> dict[str, list[Member]]:
    groups: dict[str, list[Member]] = defaultdict(list)
    for folder, launch in by_root(launch_folder)(members).items():
        groups[_kernel_root(folder, launch)] += launch
    return dict(groups)


def _kernel_root(folder: str, members: Sequence[Member]) -> str:
    """The capture that the launch in `folder` is part of."""
    path = PurePosixPath(folder)
    if _MERGED_TRACE.fullmatch(path.name) or _LAUNCH_OF_RUN.fullmatch(path.name):
        path = _above(path.parent, _ABOVE_LAUNCHES)
    elif path.name.isdigit():
        # `<kernel>/<n>` is the profiler's only if it stamped the files or named the root; `runs/1` is not.
        root = _above(path.parent.parent, _ABOVE_LAUNCHES)
        stamped = any(re.search(r"_\d{17}\.", member.file.name) for member in members)
        if stamped or _OPERATOR.fullmatch(path.parent.name) or MADE_BY_PROFILER.fullmatch(root.name):
            path = root
    return str(
        path.parent if path.name == "report" and MADE_BY_PROFILER.fullmatch(path.parent.name) else path
    )


def application_root(member: Member) -> str:
    """torch_npu keeps msprof's folder, with the same tasks, inside its own: they are one capture."""
    root = _above(PurePosixPath(member.file.path).parent, _APPLICATION_OUTPUT)
    in_torch = root.name.startswith("PROF_") and os.path.isdir(root.parent / "ASCEND_PROFILER_OUTPUT")
    return str(root.parent if in_torch else root)


def stamp_root(member: Member) -> str:
    """`PARSER_<time>/dump_data/<core>/`, or a folder of such tables."""
    folder = PurePosixPath(member.file.path).parent
    return str(folder.parent.parent if folder.parent.name == "dump_data" else folder)
