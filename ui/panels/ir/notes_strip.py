"""Below a kernel's assembly: what to know about it, and buttons that mark those lines."""

from collections.abc import Sequence

from PySide6.QtWidgets import QToolButton, QWidget

from passbench.engine.kernels.assembly import CodeNotes
from passbench.ui.panels.ir.code_view import CodeView
from passbench.ui.widgets.construction import having, row
from passbench.ui.widgets.labels import plain_label


class NotesStrip(QWidget):
    def __init__(self, code: CodeView) -> None:
        super().__init__()
        self._code = code
        self._notes: CodeNotes | None = None
        self.text = plain_label(wrap=True)
        self.loop = having(QToolButton(), text="Hot Loop", toolTip="Mark the innermost loop")
        self.spills = having(QToolButton(), text="Spills", toolTip="Mark them. F8 goes to the next")
        self.setLayout(layout := row(self.text, self.loop, self.spills))
        layout.setStretch(0, 1)
        layout.setContentsMargins(8, 1, 4, 3)
        self.loop.clicked.connect(lambda: self._mark(self._notes.loop if self._notes else ()))
        self.spills.clicked.connect(lambda: self._mark(self._notes.spills if self._notes else ()))
        self.hide()

    def show_notes(self, notes: CodeNotes | None) -> None:
        """Call it once the code is on screen. New code opens at its hot loop."""
        is_new, self._notes = notes != self._notes, notes
        self.setVisible(notes is not None)
        if notes:
            self.text.setText(str(notes))
            self.loop.setEnabled(bool(notes.loop))
            self.spills.setEnabled(bool(notes.spills))
            self._code.mark_lines(notes.loop, notes.loop.start if is_new and notes.loop else None)

    def _mark(self, lines: Sequence[int]) -> None:
        self._code.mark_lines(lines, lines[0] if lines else None)
