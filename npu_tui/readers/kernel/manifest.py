"""PyPTO's in-core run: manifest_export.csv lists the kernels, each with a simulator profile below it.

The manifest's paths are absolute and go stale when the run is moved, so they are matched against the
files that lie below it, and never opened.
"""

from collections.abc import Sequence

from msgspec.structs import replace

from npu_tui.model.capture import Capture, Kernel
from npu_tui.model.errors import InputError
from npu_tui.model.language import marked, tr
from npu_tui.model.trace import Kind
from npu_tui.model.warnings import CaptureWarning
from npu_tui.readers.context import ReadContext
from npu_tui.readers.discovery.layout import launch_folder
from npu_tui.readers.discovery.roles import Member, Role, files_of
from npu_tui.readers.kernel.profile import numbered, read_launches
from npu_tui.readers.tables.sheets import read_sheet
from npu_tui.readers.warning_log import WarningLog

_NEAR_EMPTY_VECTOR_CYCLES = 1000
_NEAR_EMPTY = CaptureWarning(
    "near_empty",
    marked(
        "This kernel did almost nothing: generated inputs of 0 and scalars of 1 can make its loops run zero "
        "times. Give it real inputs and collect again."
    ),
)


def is_manifest(names: set[str]) -> bool:
    return {"func", "status"} <= names


def read_manifest(root: str, members: Sequence[Member], context: ReadContext) -> Capture:
    sheet, log = read_sheet(files_of(members, Role.MANIFEST)[0], is_manifest), WarningLog()
    if not any(sheet.texts("status")):
        raise InputError(sheet.file.path, tr("lists no kernel"))
    below = [member for member in members if member.role != Role.MANIFEST]
    kernels = []
    for name, status, message, *paths in zip(
        *map(sheet.texts, ("func", "status", "message", "export_dir", "trace_json")), strict=True
    ):
        if not status:
            said = tr(
                "Left out of {file}: {name}, which has no status.", file=sheet.file.name, name=repr(name)
            )
            log.warn("rows_skipped", said)
            continue
        kernel = _profiled(root, _files_of_kernel(root, below, name, paths), context, log)
        if kernel is None:
            reason = status
            if status.lower() == "exported":
                reason = tr("its exported files are not below the manifest")
            failure = f"{reason}: {message}" if message else reason
            warning = CaptureWarning(
                "collection_failed", tr("The collection failed: {reason}.", reason=failure)
            )
            kernel = Kernel(
                name=name, mode="simulator", chip=context.chip, failure=failure, warnings=(warning,)
            )
        elif status.lower() != "exported":
            said = tr("Its status is {status}: {message}", status=status, message=message)
            kernel.warnings += (CaptureWarning("collection_incomplete", said),)
        elif "degenerate" in message.lower() or _is_near_empty(kernel):
            kernel.warnings += (_NEAR_EMPTY.translated(),)
        kernels.append(replace(kernel, name=name or "unnamed", named=True))
    warnings = (*sheet.warnings, *log.warnings)
    return Capture(
        path=root,
        producer="PyPTO in-core",
        kernels=numbered(kernels),
        tables=(sheet.table(),),
        warnings=warnings,
    )


def _files_of_kernel(root: str, members: Sequence[Member], name: str, paths: Sequence[str]) -> list[Member]:
    """The exported copy if there is one, else what the collection left."""

    def is_listed(member: Member) -> bool:
        folders = launch_folder(member).removeprefix(root).strip("/").split("/")
        leads = ("/" + "/".join(folders[:count]) for count in range(1, len(folders) + 1))
        own = member.file.path.removeprefix(root)
        return name in folders or any(
            f"/{path}".endswith(lead) for lead in (own, *leads) for path in paths if path
        )

    own = [member for member in members if is_listed(member)]
    return [member for member in own if "/export/" in member.file.path.removeprefix(root)] or own


def _profiled(root: str, members: Sequence[Member], context: ReadContext, log: WarningLog) -> Kernel | None:
    launches = read_launches(root, members, context, log).values()
    best = max(launches, key=lambda launch: bool(launch.traces), default=None)
    return best.kernel() if best else None


def _is_near_empty(kernel: Kernel) -> bool:
    """PyPTO's own test, except that a kernel which copies for a while is not empty."""
    cycles = sum(
        each.cycles or 0
        for each in kernel.instructions
        if each.kind == Kind.WORK and each.pipe in ("VECTOR", "MTE2", "MTE3")
    )
    multiplies = any(each.opcode.startswith("MMAD") for each in kernel.instructions)
    return bool(kernel.instructions) and not multiplies and cycles < _NEAR_EMPTY_VECTOR_CYCLES
