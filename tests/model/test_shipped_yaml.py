import sys

from npu_tui.model import shipped_yaml
from npu_tui.model.shipped_yaml import load_shipped


def test_what_is_kept_is_used_only_while_it_is_whole_and_its_source_is_unchanged(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.setattr(shipped_yaml, "cache_from_source", lambda source: tmp_path / "module.pyc")
    path = tmp_path / "a.yaml"
    for number in (1, 1, 2):
        path.write_text(f"a: [{number}]")
        assert load_shipped(path) == {"a": [number]}
    (kept,) = tmp_path.glob("*.msgpack")
    kept.write_bytes(kept.read_bytes()[:-1])
    assert load_shipped(path) == {"a": [2]}
