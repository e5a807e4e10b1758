"""Shorthand for setting up widgets."""

from typing import TypeVar

from PySide6.QtCore import QObject
from PySide6.QtWidgets import QVBoxLayout, QWidget

T = TypeVar("T", bound=QObject)


def having(widget: T, **properties: object) -> T:
    """Set Qt properties. Constructors take them too, but PySide's stubs lack the inherited ones."""
    for name, value in properties.items():
        if not widget.setProperty(name, value):
            raise AttributeError(name)
    return widget


def column(
    owner: QWidget, spacing: int, margins: tuple[int, int, int, int] = (0, 0, 0, 0)
) -> QVBoxLayout:
    layout = QVBoxLayout(owner)
    layout.setSpacing(spacing)
    layout.setContentsMargins(*margins)
    return layout
