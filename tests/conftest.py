import os
import sys
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from npu_tui.model.host import cap_threads
from npu_tui.model.language import use_language
from tests.collect.stand_ins import stand_ins  # noqa: F401

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=40,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")

ROOT = Path(__file__).resolve().parent.parent
CORPUS = Path(os.environ.get("NPU_TUI_CORPUS", ROOT.parent / "shared" / "corpus"))


def pytest_collection():
    """As the commands do, before numpy and polars are imported."""
    cap_threads()


@pytest.fixture(autouse=True)
def private_home(tmp_path_factory, monkeypatch):
    """No test sees the user's saved runs, cache or settings."""
    home = tmp_path_factory.mktemp("home")
    for kind in ("CACHE", "CONFIG", "DATA", "STATE"):
        monkeypatch.setenv(f"XDG_{kind}_HOME", str(home / kind.lower()))
    monkeypatch.setenv("NPU_TUI_WORKSPACE", str(home / "workspace"))
    for name in ("NO_COLOR", "NPU_TUI_LANG", "LANG", "LC_ALL", "LC_MESSAGES"):
        monkeypatch.delenv(name, raising=False)
    use_language(None)
    return home


@pytest.fixture(scope="session")
def corpus():
    """Real captures, which their licences keep out of this repository."""
    if not CORPUS.is_dir():
        pytest.skip("the corpus of real captures is absent; NPU_TUI_CORPUS names its folder")
    return CORPUS


@pytest.fixture(scope="session")
def shared(corpus):
    """The folder above the corpus, which also holds `runs` and `measured`."""
    if not (corpus.parent / "runs").is_dir():
        pytest.skip("the real runs beside the corpus are absent")
    return corpus.parent


@pytest.fixture(scope="session")
def samples():
    return ROOT / "sample_data" / "captures"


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
