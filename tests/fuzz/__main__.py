"""Coverage-guided fuzzing of the readers. From the project's root, after `pip install atheris`:

    python -m tests.fuzz TARGET -max_total_time=60 -artifact_prefix=/tmp/

TARGET is a key of `TARGETS`, such as `trace`.
Further options are libFuzzer's. Name a saved `crash-...` file in their place to run it again.
"""

import sys
import tempfile
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["npu_tui"]):
    from tests.fuzz.targets import TARGETS, check

name, *options = sys.argv[1:]
with tempfile.TemporaryDirectory() as scratch:
    corpus = Path(scratch, "corpus")
    corpus.mkdir()
    for index, seed in enumerate(TARGETS[name].seeds):
        (corpus / str(index)).write_bytes(seed)
    inputs = [] if any(not option.startswith("-") for option in options) else [str(corpus)]
    atheris.Setup([sys.argv[0], *options, *inputs], lambda content: check(name, content, Path(scratch)))
    atheris.Fuzz()
