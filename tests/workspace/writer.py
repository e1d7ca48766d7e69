"""A real process that writes to the workspace, and meets trouble at its Nth step on the disk.

Usage: writer.py copy|link|delete SOURCE LABEL none|kill|full|quota N
It reads no capture, so that it starts quickly.
"""

import errno
import os
import resource
import signal
import sys
from datetime import datetime, timezone
from pathlib import Path

from npu_tui.model.errors import NpuTuiError
from npu_tui.model.progress import UNWATCHED
from npu_tui.workspace import contents, store
from npu_tui.workspace.record import SavedRun, Summary


def save(source: Path, label: str, link: bool = False) -> SavedRun:
    files = contents.hash_files(source, [str(path) for path in source.iterdir()], UNWATCHED)
    draft = SavedRun(
        id="",
        saved=datetime.now(timezone.utc),
        label=label,
        summary=Summary(),
        source=str(source),
        captures=(".",),
        digest=contents.digest_of(files),
        files=files,
    )
    return store.save_run(draft, store.read_runs(), link=link, beside={}, monitor=UNWATCHED)


def arrange(trouble: str, step: int) -> None:
    if trouble == "quota":
        resource.setrlimit(resource.RLIMIT_FSIZE, (step, step))

    def hook(event, arguments):
        nonlocal step
        writes = event == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR)
        makes_folder = event == "os.mkdir" and not os.path.isdir(arguments[0])
        needs_space = writes or makes_folder or event == "os.rename"
        if needs_space or (trouble == "kill" and event in ("os.remove", "shutil.rmtree")):
            step -= 1
            if step < 0 and trouble == "kill":
                os.kill(os.getpid(), signal.SIGKILL)
            if step < 0 and trouble == "full":
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    sys.addaudithook(hook)


if __name__ == "__main__":
    action, source, label, trouble, step = sys.argv[1:]
    sys.stdin.read()  # The starting gun.
    arrange(trouble, int(step))
    try:
        if action == "delete":
            store.remove_run(store.read_runs().find(label).id)
        else:
            save(Path(source), label, action == "link")
    except NpuTuiError as error:
        print(error)
        sys.exit(error.exit_code)
