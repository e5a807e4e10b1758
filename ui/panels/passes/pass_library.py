"""The compiler's registered passes, to search and to drag into the pipeline."""

from collections.abc import Mapping, Sequence
from typing import Any

from PySide6.QtCore import QAbstractListModel, QMimeData, QModelIndex, QSize, Qt, QTimer, Signal
from PySide6.QtGui import QAction, QGuiApplication, QPainter, QPaintEvent
from PySide6.QtWidgets import (
    QAbstractItemView,
    QListView,
    QStyle,
    QStyledItemDelegate,
    QStyleOptionViewItem,
    QWidget,
)

from passbench.engine.passes.info import Catalog, PassInfo
from passbench.engine.pipeline.pass_needs import need_of
from passbench.engine.planner.suggestions import suited
from passbench.engine.trace.assignment import PassTrial
from passbench.engine.trace.results import State
from passbench.ui.panels.passes.dragging import start_drag
from passbench.ui.panels.passes.pass_model import PASS_MIME
from passbench.ui.widgets.construction import button_for, column, having, row
from passbench.ui.widgets.item_models import ROOT, Index, Role
from passbench.ui.widgets.labels import signed, tooltip
from passbench.ui.widgets.search_field import SearchField, best_matches
from passbench.ui.widgets.tables import paint_hint
from passbench.ui.widgets.theme import current_theme

DESCRIPTION, OUTCOME = Role.AccessibleDescriptionRole, Role.StatusTipRole
_SETTLING_MS = 150
_IDLE = {State.UNCHANGED: "no change", State.FAILED: "fails", State.DISABLED: "nothing to run on"}


def _outcome_of(trial: PassTrial) -> str:
    change = f"{signed(trial.op_change)} ops" if trial.op_change else "changes it"
    return _IDLE.get(trial.state, change)


class _Passes(QAbstractListModel):
    def __init__(self) -> None:
        super().__init__()
        self.listed: list[PassInfo] = []
        self.trials: dict[str, PassTrial] = {}

    def set_passes(self, passes: list[PassInfo]) -> None:
        self.beginResetModel()
        self.listed = passes
        self.endResetModel()

    def rowCount(self, parent: Index = ROOT) -> int:
        return 0 if parent.isValid() else len(self.listed)

    def data(self, index: Index, role: int = Role.DisplayRole) -> Any:
        info = self.listed[index.row()]
        trial = self.trials.get(info.name)
        if role == Role.ToolTipRole:
            need = need_of(info.name) if trial and trial.state is State.FAILED else ""
            return tooltip(info.name, info.description, trial.error if trial else "", need)
        if role == OUTCOME:
            return _outcome_of(trial) if trial else ""
        return {Role.DisplayRole: info.name, DESCRIPTION: info.description}.get(Role(role))

    def flags(self, index: Index) -> Qt.ItemFlag:
        return super().flags(index) | Qt.ItemFlag.ItemIsDragEnabled

    def mimeTypes(self) -> list[str]:
        return [PASS_MIME]

    def mimeData(self, indexes: Sequence[QModelIndex]) -> QMimeData:
        data = QMimeData()
        data.setData(PASS_MIME, self.listed[indexes[0].row()].name.encode())
        return data


class _TwoLines(QStyledItemDelegate):
    def sizeHint(self, option: QStyleOptionViewItem, index: Index) -> QSize:
        return QSize(0, 2 * option.fontMetrics.height() + 6)

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        palette, metrics = option.palette, option.fontMetrics
        colours = palette.text().color(), current_theme().muted
        if option.state & QStyle.StateFlag.State_Selected:
            painter.fillRect(option.rect, palette.highlight())
            colours = (palette.highlightedText().color(),) * 2
        area = option.rect.adjusted(6, 3, -6, -3)
        outcome, cut = index.data(OUTCOME), Qt.TextElideMode
        is_plain = outcome in _IDLE.values() or option.state & QStyle.StateFlag.State_Selected
        painter.setPen(colours[1] if is_plain else current_theme().accent)
        painter.drawText(area, Qt.AlignmentFlag.AlignRight, outcome)
        room = area.width() - metrics.horizontalAdvance(f" {outcome}")
        painter.setPen(colours[0])
        painter.drawText(area, metrics.elidedText(index.data(), cut.ElideLeft, room))
        painter.setPen(colours[1])
        description = metrics.elidedText(index.data(DESCRIPTION), cut.ElideRight, area.width())
        painter.drawText(area.adjusted(0, metrics.height(), 0, 0), description)


class _List(QListView):
    def startDrag(self, actions: Qt.DropAction) -> None:
        start_drag(self, Qt.DropAction.CopyAction)

    def paintEvent(self, event: QPaintEvent) -> None:
        super().paintEvent(event)
        paint_hint(self, "No pass has these words.")


class PassLibrary(QWidget):
    """First come the passes that were seen to change the step's IR, and then those that suit it."""

    insert_requested = Signal(str)

    def __init__(self, try_passes: QAction) -> None:
        super().__init__()
        self._catalog: Catalog = {}
        self._ops: Mapping[str, int] = {}
        self._suited: list[str] = []
        self._passes = _Passes()
        self.list = having(_List(), uniformItemSizes=True, accessibleName="Pass library")
        self.search = SearchField("Search passes", self.list)
        self.list.setModel(self._passes)
        self.list.setItemDelegate(_TwoLines(self))
        self.list.setDragDropMode(QAbstractItemView.DragDropMode.DragOnly)
        layout = column(self, 4, (4, 4, 4, 4))
        layout.addLayout(row(self.search, button_for(try_passes)))
        layout.addWidget(self.list)
        # The selection may be passing through, and its IR comes first.
        self._settling = QTimer(self, singleShot=True, interval=_SETTLING_MS)
        self._settling.timeout.connect(self._settle)
        self.search.textChanged.connect(self._filter)
        self.list.activated.connect(self._insert)
        self.search.returnPressed.connect(self._insert)

    def take_focus(self) -> None:
        self.search.take_focus()

    def set_catalog(self, catalog: Catalog) -> None:
        self._catalog = catalog
        self.search.setPlaceholderText(f"Search {len(catalog)} passes, then drag one in")
        self._filter()

    def set_dialects(self, ops: Mapping[str, int]) -> None:
        """Those of another step's IR, for which no pass has been tried."""
        is_alike = ops.keys() == self._ops.keys() and not self._passes.trials
        self._ops, self._passes.trials = ops, {}
        if not is_alike:
            self._settling.start()

    def names_to_try(self) -> list[str]:
        """Those that the search has found, or else those that suit the step."""
        self._filter()
        return [info.name for info in self._passes.listed] if self.search.words() else self._suited

    def add_trials(self, trials: Sequence[PassTrial]) -> None:
        self._passes.trials |= {trial.name: trial for trial in trials}
        self.list.viewport().update()

    def sort_by_trials(self) -> None:
        self._filter()

    def _insert(self) -> None:
        if name := self.list.currentIndex().data():
            self.insert_requested.emit(name)

    def _settle(self) -> None:
        """Filling the list anew would take a row from under the button, and so end its drag."""
        if QGuiApplication.mouseButtons() == Qt.MouseButton.NoButton:
            self._filter()
        else:
            self._settling.start()

    def _filter(self) -> None:
        self._settling.stop()
        self._suited = suited(self._catalog, self._ops)
        words, places = self.search.words(), {name: n for n, name in enumerate(self._suited)}
        trials = self._passes.trials.values()
        changing = {trial.name for trial in trials if trial.state is State.CHANGED}

        def rank(info: PassInfo) -> tuple[bool, int]:
            return info.name not in changing, places.get(info.name, len(places))

        self._passes.set_passes(best_matches(sorted(self._catalog.values(), key=rank), words))
        if words:
            self.list.setCurrentIndex(self._passes.index(0))
