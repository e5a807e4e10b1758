"""The list of the pipeline's steps."""

from collections.abc import Iterable

from PySide6.QtCore import QItemSelectionModel, QModelIndex, QSize, Qt, Signal
from PySide6.QtWidgets import (
    QAbstractItemView,
    QCheckBox,
    QHBoxLayout,
    QHeaderView,
    QWidget,
)

from passbench.engine.pipeline.edits import EditedPipeline
from passbench.engine.pipeline.steps import Step, start_of
from passbench.engine.trace.results import State, StepResult
from passbench.ui.panels.passes.pass_model import NAME, OPS, TIME, PassModel, Row
from passbench.ui.panels.passes.pass_tree import PassTree
from passbench.ui.widgets.construction import column, having
from passbench.ui.widgets.labels import plain_label
from passbench.ui.widgets.search_field import SearchField
from passbench.ui.widgets.theme import current_theme


class PassList(QWidget):
    """Steps that changed nothing are hidden unless they are edited, selected or searched for."""

    current_changed = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.model = PassModel()
        self.current = self._awaited = ""
        self._building = False
        self._hidden: set[str] = set()
        self._collapsed: set[str] = set()
        self.show_unchanged = QCheckBox("Show unchanged")
        self.tree = tree = having(
            PassTree(self.model), uniformRowHeights=True, indentation=14, accessibleName="Steps"
        )
        self.search = SearchField("Search steps", tree)
        tree.setSelectionMode(QAbstractItemView.SelectionMode.ExtendedSelection)
        tree.setDragDropMode(QAbstractItemView.DragDropMode.DragDrop)
        tree.setDefaultDropAction(Qt.DropAction.MoveAction)
        tree.setContextMenuPolicy(Qt.ContextMenuPolicy.ActionsContextMenu)
        tree.setTextElideMode(Qt.TextElideMode.ElideMiddle)
        tree.setIconSize(QSize(14, 14))
        header = tree.header()
        header.setStretchLastSection(False)
        header.setSectionResizeMode(NAME, QHeaderView.ResizeMode.Stretch)
        for section, widest in ((TIME, " running "), (OPS, " +99999 ")):
            header.resizeSection(section, self.fontMetrics().horizontalAdvance(widest) + 4)
        bar = QHBoxLayout()
        bar.addWidget(self.search, 1)
        bar.addWidget(self.show_unchanged)
        layout = column(self, 4, (6, 4, 0, 0))
        layout.addLayout(bar)
        layout.addWidget(tree)
        # It lies over the list, since rows that moved would change the place of the drop.
        self.warning = plain_label(wrap=True)
        self.warning.setParent(self)
        self.warning.setAttribute(Qt.WidgetAttribute.WA_TransparentForMouseEvents)
        self.warning.hide()
        tree.warning_changed.connect(self._show_warning)
        self.search.textChanged.connect(self._filter)
        self.search.returnPressed.connect(lambda: tree.setFocus())
        self.show_unchanged.toggled.connect(self._filter)
        tree.selectionModel().currentChanged.connect(self._on_current)
        tree.collapsed.connect(lambda index: self._collapsed.add(index.internalPointer().id))
        tree.expanded.connect(lambda index: self._collapsed.discard(index.internalPointer().id))

    def set_plan(self, plan: EditedPipeline | None) -> None:
        scroll, collapsed = self.tree.verticalScrollBar().value(), set(self._collapsed)
        self.model.set_plan(plan)
        self._hidden = set()
        for id, row in self.model.rows.items():
            if row.holds_steps:
                self.tree.setExpanded(self.model.index_of(id), id not in collapsed)
        if self.current not in self.model.rows:
            self.current = ""
        self._filter()
        self.tree.setAutoScroll(False)
        self._select_current()
        self.tree.setAutoScroll(True)
        self.tree.doItemsLayout()
        self.tree.verticalScrollBar().setValue(scroll)
        self.select(self._awaited)

    def begin_build(self) -> None:
        self._building = True
        self.model.stale = set(self.model.results)
        self.tree.viewport().update()

    def show_progress(self, results: Iterable[StepResult], running: str) -> None:
        for result in results:
            self.model.add_result(result)
        self.model.running = running
        self._filter()

    def end_build(self) -> None:
        self._building, self.model.running = False, ""
        self.model.drop_stale_results()
        self._filter()

    def current_step(self) -> Step | None:
        return row.step if (row := self.model.rows.get(self.current)) else None

    def selected_ids(self) -> list[str]:
        """In pipeline order."""
        chosen = {index.internalPointer().id for index in self.tree.selectedIndexes()}
        return [id for id in self.model.rows if id in chosen]

    def select(self, id: str) -> None:
        if id in self.model.rows:
            self.current, self._awaited = id, ""
            self._filter()
            self._select_current()
            self.tree.scrollTo(self.model.index_of(id))
            self.current_changed.emit()

    @property
    def wanted(self) -> str:
        return self._awaited or self.current

    def select_when_there(self, id: str) -> None:
        """Before the pipeline is known, too."""
        self._awaited = id
        self.select(id)

    def walk(self, direction: int) -> None:
        """Select the next step on show, or with -1 the previous one."""
        shown = [id for id, row in self.model.rows.items() if row.step and id not in self._hidden]
        index = shown.index(self.current) + direction if self.current in shown else 0
        if 0 <= index < len(shown):
            self.select(shown[index])

    def place_beside(self, direction: int) -> str | None:
        """The place that takes the current step past its neighbour on show."""
        row = self.model.rows.get(self.current)
        if not row or not row.parent:
            return None
        ids = [start_of(row.parent.id), *(sibling.id for sibling in row.parent.children)]
        here = row.number + 1
        shown = [n for n, id in enumerate(ids) if n and id not in self._hidden]
        beyond = [n for n in shown if (n - here) * direction > 0]
        if beyond:
            return ids[beyond[0]] if direction > 0 else ids[beyond[-1] - 1]
        # At the edge of a loop or a phase, leave it.
        group = row.parent
        if group.parent:
            outer = [start_of(group.parent.id), *(each.id for each in group.parent.children)]
            return outer[group.number + (direction > 0)]
        phases = [each for each in self.model.rows.values() if each.step is None]
        if not 0 <= group.number + direction < len(phases):
            return None
        other = phases[group.number + direction]
        return other.children[-1].id if direction < 0 and other.children else start_of(other.id)

    def _select_current(self) -> None:
        # The view's own method would take the Ctrl or Shift of a shortcut as that of a click.
        flag = QItemSelectionModel.SelectionFlag
        index = self.model.index_of(self.current)
        self.tree.selectionModel().setCurrentIndex(index, flag.ClearAndSelect | flag.Rows)

    def _show_warning(self, text: str, refused: bool) -> None:
        theme, label = current_theme(), self.warning
        colour = (theme.error if refused else theme.warning).name()
        label.setStyleSheet(f"background: palette(base); border: 2px solid {colour}; padding: 4px")
        label.setText(f"It cannot go here. {text}" if refused else f"⚠ {text}")
        label.setGeometry(0, 0, self.width(), label.heightForWidth(self.width()))
        label.setVisible(bool(text))
        label.raise_()

    def _on_current(self, index: QModelIndex) -> None:
        row = self.model.row_at(index)
        if row and row.step and row.id != self.current:
            self.current, self._awaited = row.id, ""
            self.current_changed.emit()

    def _filter(self) -> None:
        hidden: set[str] = set()
        words, everything = self.search.words(), self.show_unchanged.isChecked()
        for row in reversed(self.model.rows.values()):
            if not self._wanted(row, words, everything) and all(
                c.id in hidden for c in row.children
            ):
                hidden.add(row.id)
        for id in hidden ^ self._hidden:
            index = self.model.index_of(id)
            self.tree.setRowHidden(index.row(), index.parent(), id in hidden)
        self._hidden = hidden
        idle = sum(self.model.states(id) == {State.UNCHANGED} for id in self.model.rows)
        self.show_unchanged.setText(f"Show {idle} unchanged" if idle else "Show unchanged")
        self.tree.viewport().update()

    def _wanted(self, row: Row, words: list[str], everything: bool) -> bool:
        if row.step is None:
            return not words
        if row.id == self.current:
            return True
        if words:
            return all(word in row.id.lower() for word in words)
        if everything or (self.model.plan and self.model.plan.edit_of(row.id)):
            return True
        states = self.model.states(row.id)
        return states != {State.UNCHANGED} if states else not self._building
