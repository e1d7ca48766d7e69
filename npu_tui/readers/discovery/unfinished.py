"""A program that writes a database keeps its latest changes in a log beside it, which is never read."""

import os

from npu_tui.model.language import tr

LOG_SUFFIX = "-wal"


def unmerged_log(database: str) -> str | None:
    """The log's path, if it holds anything."""
    log = database + LOG_SUFFIX
    if database.lower().endswith(".db") and os.path.isfile(log) and os.path.getsize(log):
        return log
    return None


def unfinished_words(log: str) -> str:
    return tr(
        "{file} may be incomplete: its latest changes are in the -wal file beside it, which is not read. "
        "Let the program that writes it finish.",
        file=os.path.basename(log).removesuffix(LOG_SUFFIX),
    )
