"""Gives the application its theme, and changes it with the system's."""

from PySide6.QtCore import QObject, Qt
from PySide6.QtGui import QGuiApplication
from PySide6.QtWidgets import QApplication, QToolTip

from passbench.ui.widgets.theme import DARK, LIGHT


class Appearance(QObject):
    def __init__(self, parent: QObject, choice: str) -> None:
        super().__init__(parent)
        self._choice, hints = choice, QGuiApplication.styleHints()
        self._system = hints.colorScheme()
        # It keeps a widget with a style sheet in step with the palette.
        QApplication.setAttribute(Qt.ApplicationAttribute.AA_UseStyleSheetPropagationInWidgetStyles)
        hints.colorSchemeChanged.connect(self._on_system)
        self._apply()

    def choose(self, choice: str) -> None:
        """One of THEMES."""
        self._choice = choice
        self._apply()

    def _on_system(self, scheme: Qt.ColorScheme) -> None:
        self._system = scheme
        self._apply()

    def _apply(self) -> None:
        follows = self._choice == "system" and self._system == Qt.ColorScheme.Dark
        theme = DARK if follows or self._choice == "dark" else LIGHT
        if (palette := theme.palette()) == QApplication.palette():
            return
        QApplication.setPalette(palette)
        QToolTip.setPalette(palette)
        theme.outline_boxes(palette)
        # The stubs ask for bytes, which PySide refuses.
        for kind in ("QCheckBox", "QRadioButton", "QMenu"):
            QApplication.setPalette(palette, kind)  # type: ignore[arg-type]
        for widget in QApplication.allWidgets():
            if restyle := getattr(widget, "restyle", None):
                restyle()
