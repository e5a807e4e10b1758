"""Asks for files without blocking the window. Each dialog starts beside a given file."""

from collections.abc import Callable
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QDialog, QDialogButtonBox, QFileDialog, QLineEdit, QWidget

Use = Callable[[Path], None]


class _FolderDialog(QFileDialog):
    """Takes a folder that is there or a new name. Each of Qt's own modes takes only one."""

    def __init__(self, parent: QWidget, title: str, folder: str) -> None:
        super().__init__(parent, title, folder)
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.setOptions(self.Option.DontUseNativeDialog | self.Option.ShowDirsOnly)
        self.setFileMode(self.FileMode.Directory)
        name, buttons = self.findChild(QLineEdit, "fileNameEdit"), self.findChild(QDialogButtonBox)
        assert name and buttons
        choose = buttons.button(QDialogButtonBox.StandardButton.Open)
        # Qt disables it for a name that is not there yet.
        for signal in (name.textChanged, self.directoryEntered):
            signal.connect(lambda: choose.setEnabled(True))

    def accept(self) -> None:
        for path in self.selectedFiles()[:1]:
            self.fileSelected.emit(path)
            QDialog.accept(self)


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
        dialog = self._dialog(title, f".{suffix} files (*.{suffix})")
        dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
        dialog.setDefaultSuffix(suffix)
        if self._beside:
            dialog.selectFile(f"{self._beside.stem}{ending}.{suffix}")
        dialog.fileSelected.connect(lambda path: save(Path(path)))
        dialog.open()

    def ask_existing_folder(self, title: str, use: Use) -> None:
        dialog = self._dialog(title, "")
        dialog.setFileMode(QFileDialog.FileMode.Directory)
        dialog.fileSelected.connect(lambda path: use(Path(path)))
        dialog.open()

    def ask_folder(self, title: str, use: Use, ending: str) -> None:
        dialog = _FolderDialog(self._parent, title, self._folder)
        if self._beside:
            dialog.selectFile(f"{self._beside.stem}{ending}")
        dialog.fileSelected.connect(lambda path: use(Path(path)))
        dialog.open()

    @property
    def _folder(self) -> str:
        return str(self._beside.absolute().parent) if self._beside else ""

    def _dialog(self, title: str, kinds: str) -> QFileDialog:
        filters = ";;".join(filter(None, (kinds, "All files (*)")))
        dialog = QFileDialog(self._parent, title, self._folder, filters)
        dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        return dialog
