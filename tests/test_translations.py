import ast
import json
import re
import subprocess
import sys

import pytest
from rich.cells import cell_len
from rich.console import Console
from rich.text import Text

from npu_tui.model.language import in_sequence, language, locale_language, use_language
from npu_tui.render.drawing.line_breaks import allow_chinese_breaks
from translations.catalogues import TRANSLATED, compiled, po_path, read_catalogue
from translations.messages import calls, template

CHINESE = re.compile("[\u4e00-\u9fff]")


def placeholders(text):
    return set(re.findall(r"\{[^{}]*\}", text))


@pytest.fixture(scope="module", params=TRANSLATED)
def code(request):
    return request.param


def test_no_translation_is_missing_or_stale(code):
    catalogue = read_catalogue(code)
    wanted, present = ({each.id for each in messages if each.id} for messages in (template(), catalogue))
    assert (wanted - present, present - wanted) == (set(), set()), "run `make translations`"
    assert [each.id for each in catalogue if each.id and (each.fuzzy or not "".join(each.string))] == []
    assert po_path(code).with_suffix(".mo").read_bytes() == compiled(catalogue), "run `make translations`"


def test_translations_keep_their_placeholders(code):
    pairs = [
        (each.id[-1], each.string[0]) if each.pluralizable else (each.id, each.string)
        for each in read_catalogue(code)
        if each.id
    ]
    assert [english for english, theirs in pairs if placeholders(english) != placeholders(theirs)] == []


def test_messages_are_whole_and_their_placeholders_are_named():
    for file, call, arguments in calls():
        where = f"{file}:{call.lineno}"
        assert not any(isinstance(each, ast.JoinedStr | ast.BinOp) for each in arguments), where
        texts = [each.value for each in arguments if isinstance(each, ast.Constant)]
        assert not any(re.search(r"\{[0-9]*[:}]", text) for text in texts), where


@pytest.mark.parametrize(
    ("variables", "expected"),
    [
        ({}, "en"),
        ({"LANG": "zh_CN.UTF-8"}, "zh"),
        ({"LANG": "zh_CN.UTF-8", "LC_ALL": "C"}, "en"),
        ({"LANG": "de"}, "en"),
    ],
)
def test_the_locale_chooses(monkeypatch, variables, expected):
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    assert locale_language() == expected
    use_language(None)
    assert language() == "en", "a script is not moved by the locale"


def output(*arguments):
    done = subprocess.run(
        [sys.executable, "-m", "npu_tui", *arguments], capture_output=True, encoding="utf-8"
    )
    return done.stdout + done.stderr


def test_commands_follow_the_locale_and_json_does_not(samples, monkeypatch):
    path = samples / "add-single-buffer"
    english = json.loads(output("report", path, "--format", "json"))
    monkeypatch.setenv("LANG", "zh_CN.UTF-8")
    monkeypatch.setenv("PYTHONUTF8", "1")
    for arguments in (("report", path), ("sweep", "--help"), ("report", "absent"), ("report", "--soc")):
        text = output(*arguments)
        assert CHINESE.search(text) and max(map(cell_len, text.splitlines())) <= 110 + len(str(path))
    assert json.loads(output("report", path, "--format", "json")) == english

    monkeypatch.setenv("NPU_TUI_LANG", "en")
    assert not CHINESE.search(output("report", path))

    monkeypatch.setenv("NPU_TUI_LANG", "zh")
    verdict = json.loads(output("report", path, "--format", "json"))["kernels"][0]["verdict"]
    first, theirs = verdict["findings"][0], english["kernels"][0]["verdict"]["findings"][0]
    assert CHINESE.search(first["advice"][0]["text"]) and verdict["verdict"] == "NEEDS_OPTIMIZATION"
    assert [first[key] for key in ("rule_id", "severity", "levers")] == [
        theirs[key] for key in ("rule_id", "severity", "levers")
    ]


@pytest.mark.parametrize(
    "words",
    ["runs absent", "report --soc", "report --ascii=1", "doctor extra", "collect --repeat 0 -- app"],
)
def test_a_mistyped_command_is_explained_in_chinese(monkeypatch, words):
    monkeypatch.setenv("NPU_TUI_LANG", "zh")
    monkeypatch.setenv("PYTHONUTF8", "1")
    problem = output(*words.split()).splitlines()[-1]
    assert CHINESE.search(problem) and not re.search("[a-z]+ [a-z]+", problem)


def test_only_english_sentences_have_a_space_between_them():
    assert in_sequence(["Stop.", None, "Fuse it.", ""]) == "Stop. Fuse it."
    assert in_sequence(["停止。", "融合。"]) == "停止。融合。"


def test_chinese_fills_its_lines_and_no_line_starts_with_a_closing_mark():
    allow_chinese_breaks()
    lines = Text("用 InitBuffer 为输入队列（两个），分配缓冲。 plain words stay whole").wrap(Console(), 20)
    assert [line.plain.strip() for line in lines] == [
        "用 InitBuffer 为输入",
        "队列（两个），分配缓",
        "冲。 plain words",
        "stay whole",
    ]
