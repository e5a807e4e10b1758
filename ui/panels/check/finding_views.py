"""What Blame has found along the model and the pipeline, and the bug report's text."""

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QHBoxLayout, QPlainTextEdit, QSizePolicy, QVBoxLayout, QWidget

from passbench.engine.blame.blame import Blame
from passbench.engine.blame.findings import Findings
from passbench.ui.panels.check.error_plots import ErrorsAlong
from passbench.ui.widgets.commands import Commands
from passbench.ui.widgets.construction import beside, column, having
from passbench.ui.widgets.labels import short_pass_name, tooltip
from passbench.ui.widgets.tables import Table
from passbench.ui.widgets.theme import code_font


class BlameView(QWidget):
    """The error at each node, and the steps if there is more than one suspect."""

    step_chosen = Signal(str)

    def __init__(self) -> None:
        super().__init__()
        self.along = ErrorsAlong()
        self.suspects = Table("Suspects", ("Suspected step", "Node"))
        self.suspects.headerItem().setToolTip(1, "Whether the step changes the blamed node")
        self._ids: tuple[str, ...] = ()
        self._shown: Blame | None = None
        column(self, 0).addWidget(beside((self.along, 2), (self.suspects, 3)))
        self.suspects.currentItemChanged.connect(self._choose)
        self.suspects.itemClicked.connect(self._choose)

    @staticmethod
    def can_show(blame: Blame | None) -> bool:
        return bool(blame and (blame.errors or (blame.steps and not blame.steps.only)))

    def show_blame(self, blame: Blame | None) -> None:
        if blame is self._shown:
            return
        self._shown = blame
        self.along.show_errors(blame.errors if blame else (), blame.node if blame else None)
        steps = blame.steps if blame else None
        self._ids = ()
        self.suspects.clear()
        if steps and not steps.only:
            others = (id for id in steps.ids if id not in steps.of_node)
            self._ids = (*steps.of_node, *others)
            for id in self._ids:
                name = short_pass_name(id.rpartition("/")[2], id.partition("/")[0])
                item = self.suspects.add_row(name, "changed" if id in steps.of_node else "")
                item.setToolTip(0, tooltip(id))
        self.suspects.setVisible(bool(self._ids))

    def _choose(self) -> None:
        if 0 <= (index := self.suspects.current_row) < len(self._ids):
            self.step_chosen.emit(self._ids[index])


class ReportView(QWidget):
    def __init__(self, commands: Commands) -> None:
        super().__init__()
        self.text = having(QPlainTextEdit(), readOnly=True, accessibleName="Bug report")
        self.text.setFont(code_font())
        self.text.setPlaceholderText("The text to paste into an issue comes when Reduce finishes.")
        self.text.setAcceptDrops(False)
        buttons = QVBoxLayout()
        for button in commands.buttons("copy_report", "save_report", "save_reduced"):
            button.setSizePolicy(QSizePolicy.Policy.Minimum, QSizePolicy.Policy.Fixed)
            buttons.addWidget(button)
        buttons.addStretch()
        layout = QHBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(4)
        layout.addWidget(self.text)
        layout.addLayout(buttons)

    def show_report(self, findings: Findings) -> None:
        text = findings.report.text if findings.report else ""
        if text != self.text.toPlainText():
            self.text.setPlainText(text)
