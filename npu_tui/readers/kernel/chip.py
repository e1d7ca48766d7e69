"""Which chip a launch ran on, where the user, the files and their columns may each say so."""

from npu_tui.model.chips import FAMILIES, Chip, Family
from npu_tui.model.language import tr
from npu_tui.readers.warning_log import WarningLog

_WRITES_COLUMNS_OF: dict[Family, Family] = {"a2": "a2", "a3": "a2", "a5": "a5", "310p": "310p"}
"""The columns of the other families are not known, so they contradict nothing."""


def choose_chip(
    log: WarningLog, *, given: Chip | None, recorded: Chip | None, by_columns: Family | None
) -> Chip | None:
    """The user's word, then a name in the capture that its columns do not contradict."""
    named = given or recorded
    if given and recorded and recorded.name:
        if given.name not in (None, recorded.name):
            message = tr(
                "--soc says {given}, but the capture names {recorded}.",
                given=given.name,
                recorded=recorded.name,
            )
            log.warn("soc_conflict", message)
        elif given.family == recorded.family:
            named = recorded  # It agrees with the user, and knows more.
    if not (named and by_columns) or _WRITES_COLUMNS_OF.get(named.family, by_columns) == by_columns:
        return named
    if given:
        message = tr(
            "--soc says {given}, but the columns are those of {family}.",
            given=named.label,
            family=FAMILIES[by_columns].label,
        )
    else:
        message = tr(
            "The capture names {recorded}, but its columns are those of {family}, which is used.",
            recorded=named.label,
            family=FAMILIES[by_columns].label,
        )
    log.warn("soc_conflict", message)
    return named if given else None
