import pytest

from npu_tui.ui.views.syntax import Token, tokens_by_line


@pytest.mark.parametrize("path", ["k.asc", "k.py"])
@pytest.mark.parametrize("tail", ["", "x" * 2000])
def test_every_line_keeps_its_number_and_holds_no_control_code(path, tail):
    lines = ["", "/* a\rb", "[bold]\x1b[2J */\x0c", '\t"""', tail]
    shown = ["".join(token.text for token in line) for line in tokens_by_line(path, lines)]
    assert shown == ["", "/* a b", "[bold]?[2J */ ", '    """', tail[:400]]


def test_a_comment_keeps_its_colour_over_lines():
    tokens = tokens_by_line("k.cpp", ["/* for", "for */", "for (;;) Add(1);"])
    assert Token("for */", "muted") in tokens[1]
    assert {Token("for", "CUBE"), Token("Add", "accent"), Token("1", "MTE1")} <= set(tokens[2])
