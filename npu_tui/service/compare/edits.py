"""What was edited between two collected runs."""

from msgspec import Struct

from npu_tui.collect.code_files import is_code
from npu_tui.collect.git import DIFF_BYTES, Checkout, GitFailed, diff_checkouts, patches_by_file
from npu_tui.model.language import tr
from npu_tui.model.secrets import Secrets
from npu_tui.model.text import first_few, printable
from npu_tui.model.units import byte_size
from npu_tui.service.runs.saved_code import run_checkout
from npu_tui.workspace.record import SavedRun


class RunDiff(Struct, frozen=True):
    base_commit: str
    new_commit: str
    text: str
    """A unified diff, masked and safe to show. Empty if nothing that is known of the two differs."""
    notes: tuple[str, ...] = ()
    """Sentences on what the diff lacks."""


def diff_between(base: SavedRun, new: SavedRun) -> RunDiff | None:
    """None unless both were collected in a git repository, and kept their diff."""
    before, after = run_checkout(base), run_checkout(new)
    if before is None or after is None:
        return None
    notes, patch = [], b""
    try:
        if (before.commit, before.patch) != (after.commit, after.patch):
            patch = diff_checkouts(before, after)
    except GitFailed:
        patch = after.patch
        if before.commit != after.commit or before.patch:
            notes.append(
                tr(
                    "{repository} lacks one of the commits. Only the new run's uncommitted edit is shown.",
                    repository=printable(after.repository),
                )
            )
    return _shown(before, after, patch, notes, Secrets([base.recipe, new.recipe]))


def own_diff(run: SavedRun) -> RunDiff | None:
    """From its commit to the code that it measured."""
    checkout = run_checkout(run)
    if checkout is None:
        return None
    return _shown(checkout, checkout, checkout.patch, [], Secrets([run.recipe]))


def _shown(before: Checkout, after: Checkout, patch: bytes, notes: list[str], secrets: Secrets) -> RunDiff:
    parts = patches_by_file(patch)
    patch = b"".join(part for name, part in parts.items() if is_code(name))
    not_code = [name for name in parts if not is_code(name)]
    if only_named := list(dict.fromkeys((*before.only_named, *after.only_named, *not_code))):
        files = printable(first_few(only_named))
        notes.append(tr("Not shown, since they are not tracked source or build files: {files}.", files=files))
    if left_out := list(dict.fromkeys(before.left_out + after.left_out)):
        files = printable(first_few(left_out))
        notes.append(tr("Changed, but binary or too large to keep: {files}.", files=files))
    if len(patch) > DIFF_BYTES:
        patch = patch[:DIFF_BYTES].rpartition(b"\n")[0]
        notes.append(tr("The diff is cut after {size}.", size=byte_size(DIFF_BYTES)))
    lines = secrets.mask(patch.decode(errors="replace")).rstrip("\n").split("\n")
    shown = [printable(line.expandtabs(4)) for line in lines if not line.startswith(("diff ", "index "))]
    return RunDiff(before.commit, after.commit, "\n".join(shown), tuple(notes))
