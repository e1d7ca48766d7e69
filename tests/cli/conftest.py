import sys

import pytest

from tests.collect.stand_ins import stand_ins  # noqa: F401


@pytest.fixture
def run(monkeypatch, capfd):
    """The command as the shell would see it: exit status, stdout and stderr."""
    from npu_tui.cli import main

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["npu-tui", *map(str, arguments)])
        with pytest.raises(SystemExit) as stopped:
            main()
        return stopped.value.code, *capfd.readouterr()

    return run
