import json
import re
import shlex
import shutil

import yaml

from tests.collect.stand_ins import write_executable


def test_every_command_of_the_skill_runs(run, stand_ins, samples, tmp_path, monkeypatch):
    skill = run("skill")[1]
    assert set(yaml.safe_load(skill.split("---")[1])) == {"name", "description"}
    monkeypatch.chdir(tmp_path)
    for program in (tmp_path / "app", tmp_path / "verify", stand_ins.bin / "make"):
        write_executable(program, "#!/bin/sh\n")
    for name in ("prof", "prof-after"):
        shutil.copytree(samples / "model-decode", tmp_path / name)

    answers = {}
    for line in "".join(re.findall(r"```sh\n(.*?)```", skill, re.DOTALL)).replace("\\\n", "").splitlines():
        program, *words = shlex.split(line)
        if "--again" in words:
            stand_ins.set(capture="add-double-buffer")
        status, out, err = run(*words)
        assert (program, status) == ("npu-tui", 0), f"{line}\n{err}"
        if "json" in words:
            answers[f"{words[0]} of a model" if "./prof" in words else words[0]] = json.loads(out)

    kernel = answers["report"]["kernels"][0]
    assert kernel["floor"] and kernel["verdict"]["findings"][0]["advice"][0]["lever"] == "double-buffer"
    assert answers["report"]["next"] == "npu-tui collect --again"
    assert answers["compare"]["decision"] == "KEEP"
    assert answers["report of a model"]["run"]["fixes"][0]["advice"][0]["lever"] == "quantise-weights"
