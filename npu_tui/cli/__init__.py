"""The commands, one module each. A module imports what its command needs only when the command runs."""

from npu_tui.cli.group import main, run

__all__ = ["main", "run"]
