import pytest

from tests.collect.stand_ins import stand_ins  # noqa: F401


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    """The open screen searches the working folder."""
    folder = tmp_path / "work"
    folder.mkdir()
    monkeypatch.chdir(folder)
    return folder
