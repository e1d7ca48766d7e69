"""Hands the terminal to the user's editor, and takes it back."""

import os
import shlex
import signal
import subprocess
from pathlib import Path

from textual.app import SuspendNotSupported

from npu_tui.model.language import tr
from npu_tui.service.assess.excerpt import Excerpt
from npu_tui.ui.shell import Shell

_GO_TO_LINE = {
    **dict.fromkeys(("code", "codium", "cursor"), ("--goto", "{file}:{line}")),
    **dict.fromkeys(("hx", "subl", "zed"), ("{file}:{line}",)),
}
_AS_VI_DOES = ("+{line}", "{file}")


def editor_command(file: Path, line: int) -> list[str]:
    """The file's path is absolute, so no editor takes it for an option."""
    words = shlex.split(os.environ.get("VISUAL") or os.environ.get("EDITOR") or "") or ["vi"]
    place = _GO_TO_LINE.get(Path(words[0]).name, _AS_VI_DOES)
    return [*words, *(word.format(file=file.absolute(), line=line) for word in place)]


def edit(app: Shell, excerpt: Excerpt | None) -> None:
    if excerpt is None:
        app.say(tr("This has no source line. The Source view, 4, says how to get them."), "moderate")
    elif excerpt.file is None:
        app.say(tr("{file} is not here. Run npu-tui in its folder.", file=excerpt.name), "moderate")
    else:
        _hand_over(app, excerpt.file, excerpt.line)


def _hand_over(app: Shell, file: Path, line: int) -> None:
    # Ctrl+C is the editor's now. A handler, unlike SIG_IGN, is not passed on to it.
    handler = signal.signal(signal.SIGINT, lambda *_: None)
    try:
        with app.suspend():
            failure = _run_editor(file, line)
    except SuspendNotSupported:
        failure = tr("This terminal cannot be handed to an editor.")
    finally:
        signal.signal(signal.SIGINT, handler)
    app.action_redraw()
    if failure:
        app.say(failure, "critical")


def _run_editor(file: Path, line: int) -> str | None:
    """What went wrong. Raising it would leave the explorer suspended."""
    try:
        status = subprocess.call(editor_command(file, line))
    except (OSError, ValueError) as error:
        return tr("The editor did not start; check $EDITOR. {reason}", reason=error)
    return tr("The editor ended with status {status}.", status=status) if status else None
