"""Line icons in the colour of the text, which follow the theme."""

import functools

from PySide6.QtCore import QObject, QSize, Qt
from PySide6.QtGui import QAction, QIcon, QPainter, QPixmap
from PySide6.QtSvg import QSvgRenderer
from PySide6.QtWidgets import QAbstractButton, QToolButton

from passbench.app.session.observers import Value
from passbench.resources import ICONS
from passbench.ui.widgets.construction import having
from passbench.ui.widgets.theme import current_theme

SIZE = QSize(16, 16)
_NAME = "icon name"


def set_icon(owner: QAction | QAbstractButton, name: str) -> None:
    owner.setProperty(_NAME, name)
    owner.setIcon(coloured_icon(name, current_theme().text.name()))
    if isinstance(owner, QAction):
        owner.setIconVisibleInMenu(False)


def restyle_icons(root: QObject) -> None:
    for owner in root.findChildren(QObject):
        if isinstance(owner, QAction | QAbstractButton) and (name := owner.property(_NAME)):
            set_icon(owner, name)


def icon_button(icon: str, name: str) -> QToolButton:
    button = having(QToolButton(), autoRaise=True, toolTip=name, accessibleName=name, iconSize=SIZE)
    button.setFocusPolicy(Qt.FocusPolicy.TabFocus)
    set_icon(button, icon)
    return button


def icon_switch(icon: str, name: str, state: Value[bool]) -> QToolButton:
    button = having(icon_button(icon, name), checkable=True)
    state.watch(button.setChecked)
    button.toggled.connect(lambda on: state.set(on))
    return button


@functools.cache
def coloured_icon(name: str, colour: str) -> QIcon:
    drawing = (ICONS / f"{name}.svg").read_bytes().replace(b"currentColor", colour.encode())
    renderer, icon = QSvgRenderer(drawing), QIcon()
    for scale in (1, 2, 3):
        for mode, opacity in ((QIcon.Mode.Normal, 1.0), (QIcon.Mode.Disabled, 0.35)):
            pixmap = QPixmap(SIZE * scale)
            pixmap.fill(Qt.GlobalColor.transparent)
            with QPainter(pixmap) as painter:
                painter.setOpacity(opacity)
                renderer.render(painter)
            icon.addPixmap(pixmap, mode)
    return icon
