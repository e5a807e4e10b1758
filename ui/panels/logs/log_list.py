"""The steps of a log. There may be a hundred thousand, so a row is made only to be painted."""

from typing import Any

from PySide6.QtCore import QAbstractTableModel, QItemSelectionModel, QModelIndex, Qt
from PySide6.QtGui import QPaintEvent
from PySide6.QtWidgets import QAbstractItemView, QCheckBox, QHeaderView, QTableView, QWidget

from passbench.app.session.log_session import LogSession
from passbench.engine.logs.steps import LoggedStep
from passbench.engine.trace.results import State
from passbench.ui.widgets.construction import column, having, row
from passbench.ui.widgets.item_models import ROOT, Index, Role
from passbench.ui.widgets.labels import numbered, short_kernel_name, signed, tooltip
from passbench.ui.widgets.search_field import SearchField
from passbench.ui.widgets.tables import paint_hint
from passbench.ui.widgets.theme import current_theme

_TITLES = ("Pass", "On", "Ops", "Found")
NAME, SCOPE, OPS, FOUND = range(4)
_LEFT = Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignVCenter
_RIGHT = Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter


class _Steps(QAbstractTableModel):
    """`rows` are the positions of the steps on show."""

    def __init__(self, session: LogSession, parent: QWidget) -> None:
        super().__init__(parent)
        self.rows: list[int] = []
        self._session = session

    def replace(self, rows: list[int]) -> None:
        self.beginResetModel()
        self.rows = rows
        self.endResetModel()

    def extend(self, rows: list[int]) -> None:
        if rows:
            self.beginInsertRows(ROOT, len(self.rows), len(self.rows) + len(rows) - 1)
            self.rows += rows
            self.endInsertRows()

    def rowCount(self, parent: Index = ROOT) -> int:
        return 0 if parent.isValid() else len(self.rows)

    def columnCount(self, parent: Index = ROOT) -> int:
        return len(_TITLES)

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = 0) -> Any:
        if orientation == Qt.Orientation.Horizontal and role == Role.DisplayRole:
            return _TITLES[section]
        return (_RIGHT if section >= OPS else _LEFT) if role == Role.TextAlignmentRole else None

    def data(self, index: Index, role: int = Role.DisplayRole) -> Any:
        step, section = self._session.steps[self.rows[index.row()]], index.column()
        if role == Role.DisplayRole:
            return self._text(step, section)
        if role == Role.TextAlignmentRole:
            return _RIGHT if section >= OPS else _LEFT
        if role == Role.ToolTipRole:
            return tooltip(step.step, step.scope, step.options, step.error)
        if role != Role.ForegroundRole:
            return None
        if step.state is State.FAILED:
            return current_theme().error
        if self._session.differs(step):
            return current_theme().warning
        return None if step.state is State.CHANGED and section != SCOPE else current_theme().muted

    def _text(self, step: LoggedStep, section: int) -> str:
        if section == NAME:
            name = numbered(step.name.removeprefix("iree-"), step.step)
            name += f", round {step.round}" if step.round > 1 else ""
            return f"≠ {name}" if self._session.differs(step) else name
        if section == SCOPE:
            return short_kernel_name(step.scope.partition(" ")[2] or step.scope)
        if section == FOUND:
            count = self._session.ir.matches.get(step.step)
            return f"{count:,}" if count else ""
        if step.state is State.FAILED:
            return "failed"
        return signed(step.op_change) if step.state is State.CHANGED else ""


class _Table(QTableView):
    def paintEvent(self, event: QPaintEvent) -> None:
        super().paintEvent(event)
        paint_hint(self, "No steps")


class LogList(QWidget):
    """Steps that changed nothing are hidden unless they are selected or searched for."""

    def __init__(self, session: LogSession, corner: QWidget) -> None:
        super().__init__()
        self._session, self._listed, self._unchanged = session, 0, 0
        self.model = _Steps(session, self)
        self.table = table = having(
            _Table(), accessibleName="Steps", showGrid=False, wordWrap=False
        )
        self.search, self.show_unchanged = SearchField("Search steps", table), QCheckBox()
        table.setModel(self.model)
        table.setSelectionBehavior(QAbstractItemView.SelectionBehavior.SelectRows)
        table.setSelectionMode(QAbstractItemView.SelectionMode.SingleSelection)
        table.setTextElideMode(Qt.TextElideMode.ElideMiddle)
        table.setTabKeyNavigation(False)
        table.verticalHeader().hide()
        table.verticalHeader().setMinimumSectionSize(0)
        table.verticalHeader().setDefaultSectionSize(self.fontMetrics().height() + 5)
        header = having(table.horizontalHeader(), highlightSections=False, sectionsClickable=False)
        header.setSectionResizeMode(NAME, QHeaderView.ResizeMode.Stretch)
        for section, widest in ((SCOPE, "12: matmul_128x64"), (OPS, " +9999 "), (FOUND, " Found ")):
            header.resizeSection(section, self.fontMetrics().horizontalAdvance(widest) + 8)
        layout = column(self, 4, (6, 3, 0, 0))
        layout.addLayout(row(self.search, self.show_unchanged, corner))
        layout.addWidget(table)
        self.setFocusProxy(table)
        self.search.textChanged.connect(self._filter)
        self.search.returnPressed.connect(lambda: table.setFocus())
        self.show_unchanged.toggled.connect(self._filter)
        table.selectionModel().currentRowChanged.connect(self._on_row)
        session.grown.connect(self._list_new)
        session.replaced.connect(self._filter)
        session.current.changed.connect(self._reveal)
        session.ir.matches_changed.connect(self._show_matches)
        self._filter()
        self._show_matches()

    def walk(self, direction: int) -> None:
        """Select the next step on show, or with -1 the previous one."""
        if 0 <= (number := self.table.currentIndex().row() + direction) < len(self.model.rows):
            self._session.current.set(self.model.rows[number])

    def _filter(self) -> None:
        self._listed = self._unchanged = 0
        self.model.replace([])
        self.table.setColumnHidden(SCOPE, True)
        self._list_new()
        self._reveal()

    def _list_new(self) -> None:
        session, words = self._session, self.search.words()
        everything, new = self.show_unchanged.isChecked(), session.steps[self._listed :]

        def is_wanted(number: int, step: LoggedStep) -> bool:
            if number == session.current.value:
                return True
            if words:
                return all(word in f"{step.step} {step.scope}".lower() for word in words)
            return everything or step.state is not State.UNCHANGED

        self.model.extend([n for n, step in enumerate(new, self._listed) if is_wanted(n, step)])
        if any(step.scope for step in new):
            self.table.setColumnHidden(SCOPE, False)
        self._listed += len(new)
        self._unchanged += sum(step.state is State.UNCHANGED for step in new)
        self.show_unchanged.setText(f"{self._unchanged:,} unchanged")

    def _reveal(self) -> None:
        current = self._session.current.value
        if current not in self.model.rows:
            if 0 <= current < self._listed:
                self._filter()
            return
        flags = QItemSelectionModel.SelectionFlag
        index = self.model.index(self.model.rows.index(current), NAME)
        if index != self.table.currentIndex() and not self._is_in_view(index):
            self.table.scrollTo(index, QAbstractItemView.ScrollHint.PositionAtCenter)
        self.table.selectionModel().setCurrentIndex(index, flags.ClearAndSelect | flags.Rows)

    def _is_in_view(self, index: QModelIndex) -> bool:
        return self.table.viewport().rect().intersects(self.table.visualRect(index))

    def _on_row(self, index: QModelIndex) -> None:
        if index.isValid():
            self._session.current.set(self.model.rows[index.row()])

    def _show_matches(self) -> None:
        self.table.setColumnHidden(FOUND, not self._session.ir.needle.value)
        self.table.viewport().update()
