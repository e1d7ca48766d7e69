"""Real outputs against the schemas that their types give, and against those that are published."""

import json

import pytest
from jsonschema import Draft202012Validator

from npu_tui.cli.schema import OUTPUTS
from tests.conftest import ROOT

PAIR = ("add-single-buffer", "add-double-buffer")
COMMANDS = {
    "report": [
        ("report", "."),
        ("report", "model-two-ranks"),
        ("report", "simulator-add", "--what-if", "MTE2=2"),
    ],
    "report-brief": [("report", name, "--brief") for name in ("simulator-add", "model-two-ranks")],
    "compare": [("compare", *PAIR), ("compare", "model-two-ranks", "model-two-ranks")],
    "compare-brief": [("compare", *PAIR, "--brief")],
    "results": [("results", *PAIR, "--history")],
    "results-brief": [("results", *PAIR, "--brief")],
    "tiles": [
        ("tiles", "--soc", "a2", "--op", "elementwise", "--tensors", "4096x4096:fp16->4096x4096:fp16"),
        ("tiles", "--soc", "a2", "--op", "matmul", "--tensors", "512x512:fp16,512x512:fp16->512x512:fp16"),
    ],
    "runs": [("runs",)],
    "doctor": [("doctor",)],
}


def closed(schema):
    """A published schema allows more keys, as a release may add some. Here they are a fault."""
    for shape in schema["$defs"].values():
        if "properties" in shape:
            shape["additionalProperties"] = False
    Draft202012Validator.check_schema(schema)
    return Draft202012Validator(schema)


def faults(schema, document):
    return [f"{each.json_path}: {each.message[-200:]}" for each in closed(schema).iter_errors(document)]


@pytest.mark.parametrize("name", OUTPUTS)
def test_outputs_follow_their_schemas(run, name, samples, monkeypatch):
    monkeypatch.chdir(samples)
    run("import", PAIR[0])
    published = (ROOT / "docs" / "schemas" / f"{name}.json").read_text(encoding="utf-8")
    for command in COMMANDS[name]:
        document = json.loads(run(*command, "--format", "json")[1])
        assert faults(json.loads(run("schema", name)[1]), document) == []
        assert faults(json.loads(published), document) == [], "run `make schemas`"


def test_real_reports_follow_the_schema(run, corpus):
    schema = json.loads(run("schema", "report")[1])
    for folder in sorted(corpus.glob("*__*")):
        status, out, _ = run("report", folder, "--format", "json")
        if status == 0:
            document = json.loads(out)
            assert faults(schema, document | {"kernels": document["kernels"][:5]}) == [], folder.name
