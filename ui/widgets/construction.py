"""Shorthand for setting up widgets."""

from typing import TypeVar

from PySide6.QtCore import QObject, Qt
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QHBoxLayout, QSplitter, QToolButton, QVBoxLayout, QWidget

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


def row(*widgets: QWidget | None) -> QHBoxLayout:
    """None is the space that stretches."""
    layout = QHBoxLayout()
    for widget in widgets:
        if widget:
            layout.addWidget(widget)
        else:
            layout.addStretch()
    return layout


def button_for(action: QAction, text: str = "") -> QToolButton:
    """`text` stands in for the action's own."""
    button = QToolButton()
    button.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextOnly)
    button.setDefaultAction(action)
    if text:
        # A change of the action would bring its text back.
        action.changed.connect(lambda: button.setText(text))
        button.setText(text)
    return button


def beside(*parts: tuple[QWidget, int]) -> QSplitter:
    """Widgets side by side, each with its share of the room."""
    return _split(Qt.Orientation.Horizontal, parts)


def above(*parts: tuple[QWidget, int]) -> QSplitter:
    return _split(Qt.Orientation.Vertical, parts)


def _split(orientation: Qt.Orientation, parts: tuple[tuple[QWidget, int], ...]) -> QSplitter:
    splitter = QSplitter(orientation, childrenCollapsible=False, handleWidth=5)
    for widget, _ in parts:
        splitter.addWidget(widget)
    # Sizes beyond any screen's are scaled down in proportion.
    splitter.setSizes([share << 16 for _, share in parts])
    return splitter


def leave_drops_to_the_window(root: QWidget) -> None:
    """Text fields would take a dropped file for themselves. A view with `takes_drops` keeps its."""
    for widget in (root, *root.findChildren(QWidget)):
        if widget.acceptDrops() and not any(
            hasattr(each, "takes_drops") for each in (widget, widget.parent())
        ):
            widget.setAcceptDrops(False)
