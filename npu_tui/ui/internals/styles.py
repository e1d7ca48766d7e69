"""A stylesheet for each theme, which sets on a widget only the rules that change."""

from textual.app import App
from textual.color import Color
from textual.css.styles import RulesMap
from textual.css.stylesheet import Stylesheet
from textual.dom import DOMNode
from textual.screen import Screen
from textual.theme import Theme


class ThemeSheet(Stylesheet):
    """It parses each source once. Textual would parse them all again at every change of theme."""

    @classmethod
    def of(cls, theme: Theme) -> "ThemeSheet":
        return cls(variables=theme.to_color_system().generate() | theme.variables)

    @classmethod
    def replace_rules(cls, node: DOMNode, rules: RulesMap, animate: bool = False) -> None:
        """Nothing here is animated."""
        styles, is_recoloured = node.styles.base, False
        before = styles.get_rules()
        for name in before.keys() | rules.keys():
            if (value := rules.get(name)) == before.get(name):
                continue
            if isinstance(value, Color):
                is_recoloured |= styles.set_rule(name, value)
            else:
                setattr(styles, name, value)
        if is_recoloured:
            # Only a change of theme recolours the application and its screens, and that repaints all.
            styles.refresh(children=not isinstance(node, App | Screen))
        node.notify_style_update()
