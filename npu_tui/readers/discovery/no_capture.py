"""Why a path holds no capture, and what would give one."""

import os

from npu_tui.model.files import DataFile
from npu_tui.model.language import tr
from npu_tui.readers import formats
from npu_tui.readers.streams import foreign_kind, read_head


def why_no_capture(path: str) -> str:
    if os.path.isfile(path):
        problem = foreign_kind(read_head(DataFile.on_disk(path))) or tr("not a profiler's file")
    else:
        problem = tr("no capture in this folder")
    listed = "; ".join(tr(each.looked_for) for each in formats.FORMATS)
    return tr("{problem}; looked for {formats}.", problem=problem, formats=listed)
