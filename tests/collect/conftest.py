import sys

import pytest

from npu_tui.cli import main
from tests.collect.stand_ins import stand_ins

__all__ = ["stand_ins"]


@pytest.fixture
def run(monkeypatch, capsys):
    """A command, in this process: its exit status, stdout and stderr."""

    def npu_tui(*arguments):
        monkeypatch.setattr(sys, "argv", ["npu-tui", *map(str, arguments)])
        with pytest.raises(SystemExit) as exit:
            main()
        return exit.value.code, *capsys.readouterr()

    return npu_tui
