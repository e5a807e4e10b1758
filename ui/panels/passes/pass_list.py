"""The list of the pipeline's steps."""

from PySide6.QtCore import QItemSelectionModel, QModelIndex, QSignalBlocker, QSize, Qt, QTimer
from PySide6.QtWidgets import (
    QAbstractItemView,
    QCheckBox,
    QHBoxLayout,
    QHeaderView,
    QWidget,
)

from passbench.app.session.build import Build
from passbench.app.session.selection import Pane, Selection
from passbench.app.session.step_ir import StepIr
from passbench.engine.pipeline.steps import start_of
from passbench.engine.trace.results import State
from passbench.ui.panels.passes.pass_model import FOUND, NAME, OPS, TIME, PassModel
from passbench.ui.panels.passes.pass_rows import Row
from passbench.ui.panels.passes.pass_tree import PassTree
from passbench.ui.widgets.construction import column, having
from passbench.ui.widgets.labels import plain_label
from passbench.ui.widgets.search_field import SearchField
from passbench.ui.widgets.theme import current_theme

# A build's progress is drawn this often, so that the list takes little of the time that it needs.
_PROGRESS_MS = 200


class PassListView(QWidget):
    """Steps that changed nothing are hidden unless they are edited, selected or searched for."""

    def __init__(self, build: Build, selection: Selection, ir: StepIr) -> None:
        super().__init__()
        self.model = PassModel(build)
        self._build, self._selection = build, selection
        self._replanning = self._awaited_row = False
        self._progress = QTimer(self, singleShot=True, interval=_PROGRESS_MS)
        self._collapsed: set[str] = set()
        self.show_unchanged = having(
            QCheckBox("Unchanged"), toolTip="Show the steps that changed nothing"
        )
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
        for section, widest in ((TIME, " running "), (OPS, " +9999 "), (FOUND, " Found ")):
            header.resizeSection(section, self.fontMetrics().horizontalAdvance(widest) + 4)
        tree.setColumnHidden(FOUND, True)
        self.bar = bar = QHBoxLayout()
        bar.setSpacing(4)
        bar.addWidget(self.search, 1)
        bar.addWidget(self.show_unchanged)
        layout = column(self, 4, (6, 3, 0, 0))
        layout.addLayout(bar)
        layout.addWidget(tree)
        # It lies over the list, since rows that moved would change the place of the drop.
        self.warning = plain_label(wrap=True)
        self.warning.setParent(self)
        self.warning.setAttribute(Qt.WidgetAttribute.WA_TransparentForMouseEvents)
        self.warning.hide()
        tree.warning_changed.connect(self._show_warning)
        self.search.textChanged.connect(self._on_search)
        self.search.returnPressed.connect(self._take_match)
        self.show_unchanged.toggled.connect(self._filter)
        tree.selectionModel().currentChanged.connect(self._on_current)
        tree.selectionModel().selectionChanged.connect(self._on_selection)
        tree.collapsed.connect(self._on_collapsed)
        tree.expanded.connect(self._on_expanded)
        tree.pressed.connect(lambda: selection.pane.set(Pane.STEP))
        tree.pressed.connect(lambda: selection.pressed.emit())
        self._progress.timeout.connect(self._refresh)
        build.replanned.connect(self._show_plan)
        build.started.connect(self._progress.start)
        build.warned.connect(self.model.refresh_edited)
        build.progressed.connect(lambda _: self._refresh_soon())
        build.finished.connect(self._refresh)
        build.revised.connect(self._refresh)
        ir.matches_changed.connect(lambda: self._show_matches(ir))
        selection.jumped.connect(self._reveal)
        selection.changed.connect(self._follow_step)
        selection.walk_wanted.connect(self.walk)

    def walk(self, direction: int) -> None:
        """Select the next step on show, or with -1 the previous one."""
        rows = self.model.rows.values()
        groups = (row.id for row in rows if row.step and row.step.is_group)
        shut = {id for id in groups if not self.tree.isExpanded(self.model.index_of(id))}
        shown = [row.id for row in rows if row.step and not row.hidden and not row.is_inside(shut)]
        current = self._selection.current
        index = shown.index(current) + direction if current in shown else 0
        if 0 <= index < len(shown):
            self._selection.select(shown[index])

    def place_beside(self, direction: int) -> str | None:
        """The place that takes the current step past its neighbour on show."""
        row = self.model.rows.get(self._selection.current)
        if not row or not row.parent:
            return None
        ids = [start_of(row.parent.id), *(sibling.id for sibling in row.parent.children)]
        here = row.number + 1
        shown = [n for n, sibling in enumerate(row.parent.children, 1) if not sibling.hidden]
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

    def _show_plan(self) -> None:
        # Qt moves the cursor off a row that is taken out.
        self._replanning = True
        scroll = self.tree.verticalScrollBar().value()
        self.tree.setAutoScroll(False)
        for row in self.model.show_plan():
            if row.holds_steps:
                self.tree.setExpanded(self.model.index_of(row.id), self._starts_expanded(row))
        self._filter()
        self._select_current()
        self.tree.setAutoScroll(True)
        self.tree.doItemsLayout()
        self.tree.verticalScrollBar().setValue(scroll)
        self._replanning = False
        if self._awaited_row:
            self._reveal()

    def _starts_expanded(self, row: Row) -> bool:
        if row.step and row.step.is_group and not row.step.opened:
            return row.id in self._build.looked_at.value
        return row.id not in self._collapsed

    def _on_expanded(self, index: QModelIndex) -> None:
        self._collapsed.discard(self._id_at(index))
        if (row := self.model.row_at(index)) and row.step and row.step.is_group:
            self._build.look_at(row.id)

    def _on_collapsed(self, index: QModelIndex) -> None:
        self._collapsed.add(id := self._id_at(index))
        self._build.looked_at.set(self._build.looked_at.value - {id})

    def _show_matches(self, ir: StepIr) -> None:
        self.model.matches = ir.matches
        self.tree.setColumnHidden(FOUND, not ir.needle.value)
        self.tree.setColumnHidden(TIME, bool(ir.needle.value))
        self._refresh_soon()

    def _refresh_soon(self) -> None:
        if not self._progress.isActive():
            self._progress.start()

    def _refresh(self) -> None:
        self._progress.stop()
        self.model.refresh(self.model.rows.values())
        self._filter()

    def _reveal(self) -> None:
        row = self.model.rows.get(self._selection.current)
        # A step can be selected as its plan arrives, before its row is made.
        self._awaited_row = row is None
        if row:
            self._filter()
            self._select_current()
            self.tree.scrollTo(self.model.index_of(row.id))

    def _follow_step(self) -> None:
        if self.tree.hasFocus():
            self._selection.pane.set(Pane.STEP)

    def _select_current(self) -> None:
        # The view's own method would take the Ctrl or Shift of a shortcut as that of a click.
        flag = QItemSelectionModel.SelectionFlag
        index = self.model.index_of(self._selection.current)
        ids = self._selection.ids
        rows = self.tree.selectionModel()
        rows.setCurrentIndex(index, flag.ClearAndSelect | flag.Rows)
        for id in ids:
            rows.select(self.model.index_of(id), flag.Select | flag.Rows)

    def _take_match(self) -> None:
        """The current step if it matches, and else the first that has changed the IR."""
        words = self.search.words()
        rows = self.model.rows.values()
        found = [row.id for row in rows if row.step and _has_words(row, words)]
        changed = [id for id in found if State.CHANGED in self._build.states(id)]
        if words and found and self._selection.current not in found:
            self._selection.select((changed or found)[0])
        self.tree.setFocus()

    def _show_warning(self, text: str, refused: bool) -> None:
        theme, label = current_theme(), self.warning
        colour = (theme.error if refused else theme.warning).name()
        label.setStyleSheet(f"background: palette(base); border: 2px solid {colour}; padding: 4px")
        label.setText(f"It cannot go here. {text}" if refused else f"⚠ {text}")
        label.setGeometry(0, 0, self.width(), label.heightForWidth(self.width()))
        label.setVisible(bool(text))
        label.raise_()

    def _id_at(self, index: QModelIndex) -> str:
        return row.id if (row := self.model.row_at(index)) else ""

    def _on_current(self, index: QModelIndex) -> None:
        row = self.model.row_at(index)
        if row and row.step and not self._replanning:
            self._selection.move_to(row.id)

    def _on_selection(self) -> None:
        if not self._replanning:
            self._selection.set_ids({self._id_at(index) for index in self.tree.selectedIndexes()})

    def _on_search(self) -> None:
        """The step that was found stays in view when the others come back."""
        self._filter()
        if not self.search.words():
            self.tree.scrollTo(self.tree.currentIndex(), self.tree.ScrollHint.PositionAtCenter)

    def _filter(self) -> None:
        words, everything = self.search.words(), self.show_unchanged.isChecked()
        results = self._build.results.items()
        idle = {id for id, rounds in results if all(r.state is State.UNCHANGED for r in rounds)}
        for row in reversed(self.model.rows.values()):
            hidden = not self._wanted(row, words, everything, idle)
            if hidden and row.children:
                hidden = all(child.hidden for child in row.children)
            if hidden != row.hidden:
                row.hidden = hidden
                self.tree.setRowHidden(row.number, self.model.index_of(row.id).parent(), hidden)
            if words and not hidden and row.step and row.step.is_group and row.children:
                self._show_matches_inside(row)
        self.show_unchanged.setText(f"{len(idle)} unchanged" if idle else "Unchanged")

    def _show_matches_inside(self, group: Row) -> None:
        """A search is no look at the group's IR, so it starts no work."""
        with QSignalBlocker(self.tree):
            self.tree.expand(self.model.index_of(group.id))

    def _wanted(self, row: Row, words: list[str], everything: bool, idle: set[str]) -> bool:
        if row.step is None:
            return not words
        if row.id == self._selection.current:
            return True
        if words:
            return _has_words(row, words)
        if everything or row.id in self.model.edited:
            return True
        return row.id not in idle if row.id in self._build.results else not self._build.busy


def _has_words(row: Row, words: list[str]) -> bool:
    return all(word in row.id.lower() for word in words)
