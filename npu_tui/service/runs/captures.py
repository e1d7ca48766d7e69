"""Opens the captures that the user names: by a path, or as a saved run."""

import os
import re
from collections.abc import Callable, Sequence
from functools import partial
from itertools import chain

from msgspec.structs import replace

from npu_tui.analysis.launch_groups import short_label
from npu_tui.model.capture import Capture, Kernel
from npu_tui.model.errors import InputError, UsageError
from npu_tui.model.language import tr
from npu_tui.model.progress import UNWATCHED, Monitor
from npu_tui.model.sharing import in_order
from npu_tui.model.text import first_few
from npu_tui.service.runs.names import is_path, pack_holding, saved_run_named
from npu_tui.service.runs.reading import read_captures
from npu_tui.service.runs.tensors import describe_kernels


def open_captures(
    path: str | os.PathLike[str],
    *,
    soc: str | None = None,
    use_cache: bool = True,
    monitor: Monitor = UNWATCHED,
) -> tuple[Capture, ...]:
    """Every capture at `path`: a file, a folder at any level of a capture, or a saved run's id or label.

    One that cannot be read becomes a warning on the others. Raises `InputError` if there are no others.
    """
    if run := saved_run_named(path):
        from npu_tui.service.runs import saved_runs
        from npu_tui.service.runs.isolation import with_saved_halves

        captures = saved_runs.open_run(run, soc=soc, use_cache=use_cache, monitor=monitor)
        return with_saved_halves(run, captures)
    if not is_path(path):
        raise InputError(path, tr("no such file or folder, and no saved run has this id or label"))
    captures = read_captures(path, soc=soc, use_cache=use_cache, monitor=monitor)
    return _with_records_of_packs(
        captures, path, partial(open_captures, soc=soc, use_cache=use_cache, monitor=monitor)
    )


def _with_records_of_packs(
    captures: Sequence[Capture], root: str | os.PathLike[str], opener: Callable[[str], Sequence[Capture]]
) -> tuple[Capture, ...]:
    """A packed run that a search comes upon is opened as that run, with its tensors, check and notes."""
    opened: list[Capture] = []
    packs = set()
    for capture in captures:
        pack = pack_holding(capture.path, root)
        if pack is None:
            opened.append(capture)
        elif pack not in packs:
            from npu_tui.service.runs.packed import path_in_pack

            packs.add(pack)
            opened += [replace(each, path=path_in_pack(pack, each.path)) for each in opener(pack)]
    return tuple(opened)


def open_described(
    paths: Sequence[str | os.PathLike[str]],
    *,
    kernel: str | None = None,
    step: int | None = None,
    whole_run: bool = False,
    tensors: str | None = None,
    op: str | None = None,
    context: int | None = None,
    compute_only: str | None = None,
    comm_only: str | None = None,
    soc: str | None = None,
    use_cache: bool = True,
    monitor: Monitor = UNWATCHED,
) -> tuple[Capture, ...]:
    """The captures at all the paths, with `tensors` and `op` on the kernel that they describe.

    `compute_only` and `comm_only` are the runs of an MC² kernel's halves.
    """
    opener = partial(open_captures, soc=soc, use_cache=use_cache)
    opened = in_order(opener, paths, tr("Opening"), monitor)
    captures = tuple(chain.from_iterable(opened))
    if whole_run:
        from npu_tui.analysis.benchmark.roles import as_whole_runs

        captures = as_whole_runs(captures)
    if step is not None:
        from npu_tui.analysis.application.steps import select_step

        captures = select_step(captures, step)

    def chosen() -> list[Kernel] | None:
        return [each for _, each in select_kernels(captures, kernel)] if kernel else None

    if compute_only or comm_only:
        from npu_tui.analysis.mc2 import with_isolation
        from npu_tui.service.runs.isolation import open_halves

        halves = open_halves(compute_only, comm_only, partial(opener, monitor=monitor))
        captures = with_isolation(captures, *halves, chosen() or ())
    return describe_kernels(captures, tensors=tensors, op=op, context=context, chosen=chosen())


def select_kernels(captures: Sequence[Capture], wanted: str | None) -> list[tuple[Capture, Kernel]]:
    """The kernels called `NAME` or `NAME#N`, or all. A part of a name will do if only one name has it."""
    kernels = [(capture, kernel) for capture in captures for kernel in capture.kernels]
    if wanted is None:
        return kernels
    if chosen := [each for each in kernels if wanted in (each[1].name, each[1].label, f"{each[1].label}#0")]:
        return chosen
    if chosen := [each for each in kernels if wanted in (short_label(each[1]), *each[1].node_names)]:
        return chosen
    return select_kernels(captures, _whole_name([kernel for _, kernel in kernels], wanted))


def _whole_name(kernels: Sequence[Kernel], wanted: str) -> str:
    """The one name that `wanted` is a part of. Otherwise a UsageError offers the choices."""
    names = list(dict.fromkeys(kernel.name for kernel in kernels))
    numbered = re.fullmatch(r"(.*)(#[0-9]+)", wanted)
    part, ordinal = numbered.groups() if numbered else (wanted, "")
    containing = [name for name in names if part and part.lower() in name.lower()]
    if part in names:
        last = max(kernel.ordinal or 0 for kernel in kernels if kernel.name == part)
        raise UsageError(
            tr(
                "no kernel {name}: those of that name are numbered #0 to #{last}",
                name=repr(wanted),
                last=last,
            )
        )
    if len(containing) == 1:
        return containing[0] + ordinal
    if containing:
        raise UsageError(
            tr("{name} matches several kernels: {kernels}", name=repr(wanted), kernels=first_few(containing))
        )
    from difflib import get_close_matches

    offered = first_few(get_close_matches(wanted, names) or names) or tr("none")
    raise UsageError(
        tr("{name} is no kernel of this capture; it has: {kernels}", name=repr(wanted), kernels=offered)
    )
