"""Gives kernels the tensors and the operator type that their capture lacks, so that they have a floor."""

import re
import unicodedata
from collections.abc import Sequence

from msgspec.structs import replace

from npu_tui.analysis.floor.missing import NoFloor
from npu_tui.analysis.floor.workload import workload_of
from npu_tui.model.capture import Capture, Kernel
from npu_tui.model.errors import UsageError
from npu_tui.model.language import tr
from npu_tui.model.operators import operator_named
from npu_tui.model.tensors import parse_tensors
from npu_tui.model.text import printable

_NAMES_LISTED = 5


def with_tensors(kernel: Kernel, tensors: str | None = None, op: str | None = None) -> Kernel:
    """A copy with `tensors`, such as `8x64:fp16->8x64:fp16`, and the operator type. None changes nothing."""
    return replace(
        kernel,
        tensors=kernel.tensors if tensors is None else parse_tensors(tensors),
        operator=printable(op or "").strip() or kernel.operator,
        own=kernel.own or tensors is not None or bool(op),
    )


def parse_context(text: str) -> int:
    """The mean context length, as a user types it."""
    digits = unicodedata.normalize("NFKC", text).strip().replace(",", "")
    if not re.fullmatch(r"[0-9]{1,9}", digits) or not int(digits):
        raise UsageError(tr("{text} is no context length: give a number of tokens above 0", text=repr(text)))
    return int(digits)


def needs_context(kernel: Kernel) -> bool:
    """Whether its floor rests on the context length."""
    if operator_named(kernel.operator or "").cube != "attention":
        return False
    work = workload_of(replace(kernel, context_tokens=None))
    return isinstance(work, NoFloor) and work.cause == "no_context"


def describe_kernels(
    captures: Sequence[Capture],
    *,
    tensors: str | None = None,
    op: str | None = None,
    context: int | None = None,
    chosen: Sequence[Kernel] | None = None,
) -> tuple[Capture, ...]:
    """`with_tensors` for the `chosen` kernels or, without any, for those that have no shapes of their own.

    One set of tensors describes one kernel, so several names are refused.
    `context` is for all paged attention.
    """
    described = _described(captures, tensors, op, chosen) if tensors is not None or op else {}
    if context is not None:
        tokens = parse_context(str(context))
        for kernel in (kernel for capture in captures for kernel in capture.kernels):
            current = described.get(id(kernel), kernel)
            if needs_context(current):
                described[id(kernel)] = replace(current, context_tokens=tokens)
    if not described:
        return tuple(captures)
    return tuple(
        replace(capture, kernels=tuple(described.get(id(kernel), kernel) for kernel in capture.kernels))
        for capture in captures
    )


def _described(
    captures: Sequence[Capture], tensors: str | None, op: str | None, chosen: Sequence[Kernel] | None
) -> dict[int, Kernel]:
    """By the id of the kernel that each replaces."""
    if chosen is None:
        kernels = [kernel for capture in captures for kernel in capture.kernels if not kernel.failure]
        on_cores = [kernel for kernel in kernels if kernel.runs_on_cores and not kernel.is_set_aside]
        chosen = [kernel for kernel in on_cores if not kernel.tensors] or on_cores
    names = list(dict.fromkeys(kernel.name for kernel in chosen))
    if len(names) > 1:
        listed = ", ".join(names[:_NAMES_LISTED]) + (", ..." if len(names) > _NAMES_LISTED else "")
        raise UsageError(
            tr("--tensors and --op describe one kernel. Choose it with --kernel: {names}", names=listed)
        )
    return {id(kernel): with_tensors(kernel, tensors, op) for kernel in chosen}
