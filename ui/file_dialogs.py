"""Asks for files without blocking the window. Each dialog starts beside a given file."""

from collections.abc import Callable
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFileDialog, QWidget

Use = Callable[[Path], None]


class FileDialogs:
    def __init__(self, parent: QWidget, beside: Path | None = None) -> None:
        self._parent, self._beside = parent, beside

    def ask_file(self, title: str, kinds: str, use: Use) -> None:
        dialog = self._dialog(title, kinds)
        dialog.setFileMode(QFileDialog.FileMode.ExistingFile)
        dialog.fileSelected.connect(lambda path: use(Path(path)))
        dialog.open()

    def ask_files(self, title: str, kinds: str, use: Callable[[list[str]], None]) -> None:
        dialog = self._dialog(title, kinds)
        dialog.setFileMode(QFileDialog.FileMode.ExistingFiles)
        dialog.filesSelected.connect(use)
        dialog.open()

    def ask_to_save(self, title: str, suffix: str, save: Use, ending: str = "") -> None:
        """With no `suffix`, it is for a folder to make."""
        dialog = self._dialog(title, f".{suffix} files (*.{suffix})" if suffix else "")
        dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
        dialog.setDefaultSuffix(suffix)
        if self._beside:
            dialog.selectFile(f"{self._beside.stem}{ending}.{suffix}".removesuffix("."))
        dialog.fileSelected.connect(lambda path: save(Path(path)))
        dialog.open()

    def _dialog(self, title: str, kinds: str) -> QFileDialog:
        folder = str(self._beside.absolute().parent) if self._beside else ""
        filters = ";;".join(filter(None, (kinds, "All files (*)")))
        dialog = QFileDialog(self._parent, title, folder, filters)
        dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        return dialog
