"""Colours and fonts that Qt's palette has no role for."""

from dataclasses import dataclass

from PySide6.QtGui import QColor, QFont, QFontDatabase, QPalette


@dataclass(frozen=True)
class Theme:
    tokens: dict[str, QColor]
    muted: QColor
    accent: QColor
    error: QColor
    warning: QColor
    removed: QColor
    added: QColor
    match: QColor


def _theme(tokens: str, others: str) -> Theme:
    kinds = ("comment", "string", "value", "symbol", "attribute", "type", "number", "op")
    colours = dict(zip(kinds, map(QColor, tokens.split()), strict=True))
    return Theme(colours, *map(QColor, others.split()))


_LIGHT = _theme(
    "#6e7781 #0a6640 #8a4600 #8250df #a3317c #0b7285 #0b7285 #0550ae",
    "#6e7781 #0969da #c62828 #9a6700 #f0642d #1f9d6b #ffd54f",
)
_DARK = _theme(
    "#8b949e #8ddb8c #f0b072 #d2a8ff #f49ac8 #6cd3dc #6cd3dc #79b8ff",
    "#9aa4ae #58a6ff #ff7b72 #e3b341 #f0743d #2fb77f #8a6d00",
)

# Okabe and Ito's colours, which readers with colour blindness can tell apart.
SERIES = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00")
STACKED = (*SERIES, "#f0e442", "#6f4fa3", "#8c6d46", "#9aa4ae")


def theme_of(palette: QPalette) -> Theme:
    return _DARK if palette.base().color().lightness() < 128 else _LIGHT


def tinted(colour: QColor, alpha: int) -> QColor:
    return QColor(colour.red(), colour.green(), colour.blue(), alpha)


def code_font() -> QFont:
    font = QFontDatabase.systemFont(QFontDatabase.SystemFont.FixedFont)
    font.setStyleHint(QFont.StyleHint.Monospace)
    return font
