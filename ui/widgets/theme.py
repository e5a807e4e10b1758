"""The light and the dark theme: Qt's palette, and the colours that it has no role for."""

from dataclasses import dataclass
from typing import Literal

from PySide6.QtGui import QColor, QFont, QFontDatabase, QGuiApplication, QPalette

THEMES = {"system": "Follow the &System", "light": "&Light", "dark": "&Dark"}
Tone = Literal["muted", "accent", "warning", "error"]


@dataclass(frozen=True)
class Theme:
    tokens: dict[str, QColor]
    window: QColor
    base: QColor
    button: QColor
    text: QColor
    highlight: QColor
    muted: QColor
    accent: QColor
    error: QColor
    warning: QColor
    removed: QColor
    added: QColor
    traced: QColor
    match: QColor
    named: QColor

    def palette(self) -> QPalette:
        role, palette = QPalette.ColorRole, QPalette(self.button, self.window)
        for colour, roles in (
            (self.text, (role.WindowText, role.Text, role.ButtonText, role.ToolTipText)),
            (self.base, (role.Base, role.ToolTipBase)),
            (self.window, (role.AlternateBase,)),
            (self.highlight, (role.Highlight, role.Accent)),
            (QColor("white"), (role.HighlightedText,)),
            (self.muted, (role.PlaceholderText,)),
            (self.accent, (role.Link,)),
        ):
            for each in roles:
                palette.setColor(each, colour)
        for each in (role.WindowText, role.Text, role.ButtonText):
            palette.setColor(QPalette.ColorGroup.Disabled, each, tinted(self.text, 105))
        return palette

    def outline_boxes(self, palette: QPalette) -> None:
        """Fusion outlines check boxes and menus darker than the window, which a dark one hides."""
        if self is DARK:
            palette.setColor(QPalette.ColorRole.Window, self.muted)


def _theme(tokens: str, surfaces: str, others: str) -> Theme:
    kinds = ("comment", "string", "value", "symbol", "attribute", "type", "number", "op")
    colours = dict(zip(kinds, map(QColor, tokens.split()), strict=True))
    return Theme(colours, *map(QColor, f"{surfaces} {others}".split()))


# A diff is orange and blue, since many readers cannot tell red from green.
LIGHT = _theme(
    "#636c76 #0a6640 #8a4600 #7643d1 #a3317c #0b7285 #0b7285 #0550ae",
    "#f1f2f4 #ffffff #f6f7f8 #1c2026 #1f6bc4",
    "#636c76 #0969da #c62828 #8f6000 #f0781e #2b8cf2 #8250df #ffd54f #1a9a6c",
)
DARK = _theme(
    "#939ca6 #8ddb8c #f0b072 #d2a8ff #f49ac8 #6cd3dc #6cd3dc #79b8ff",
    "#282b30 #1a1c20 #2a2d33 #e4e7eb #2a66b0",
    "#a3adb7 #58a6ff #ff7b72 #e3b341 #f0843d #3d97f5 #b98cf5 #8a6d00 #3fb98a",
)
# Okabe and Ito's colours, which readers with colour blindness can tell apart. The blue is lighter,
# to show on dark too.
SERIES = ("#1a7fdc", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00")
STACKED = (*SERIES, "#f0e442", "#6f4fa3", "#8c6d46", "#9aa4ae")


def current_theme() -> Theme:
    """The one in use. A widget that keeps a colour of it needs a `restyle` method."""
    return DARK if QGuiApplication.palette().base().color().lightness() < 128 else LIGHT


def tinted(colour: QColor, alpha: int) -> QColor:
    return QColor(colour.red(), colour.green(), colour.blue(), alpha)


def code_font(zoom: int = 0) -> QFont:
    font = QFontDatabase.systemFont(QFontDatabase.SystemFont.FixedFont)
    font.setPointSizeF(max(font.pointSizeF() + zoom, 4))
    font.setStyleHint(QFont.StyleHint.Monospace)
    return font


def scaled_font(factor: float, *, bold: bool = False) -> QFont:
    font = QGuiApplication.font()
    font.setPointSizeF(font.pointSizeF() * factor)
    font.setBold(bold)
    return font
