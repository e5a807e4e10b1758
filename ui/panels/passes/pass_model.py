"""The pipeline as a tree for Qt: phases, and steps that may hold steps to any depth."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from PySide6.QtCore import QMimeData, QModelIndex, QSize, Qt, Signal
from PySide6.QtGui import (
    QFont,
    QFontMetrics,
    QGuiApplication,
    QIcon,
    QStandardItem,
    QStandardItemModel,
)

from passbench.app.session.build import Build
from passbench.engine.pipeline.ordering import order_warnings
from passbench.engine.pipeline.pass_files import holds_pass
from passbench.engine.pipeline.steps import Phase, Step, start_of
from passbench.resources import LOCK_ICON
from passbench.ui.panels.passes.pass_rows import Look, Row, look_of, tooltip_of
from passbench.ui.widgets.item_models import Index, Role
from passbench.ui.widgets.theme import current_theme

STEPS_MIME = "application/x-passbench-steps"
PASS_MIME = "application/x-passbench-pass"
NAME, TIME, OPS, FOUND = range(4)

Flag = Qt.ItemFlag
_ID = Role.UserRole
_LEFT = Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignVCenter
_RIGHT = Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter
_OF_A_PHASE = Flag.ItemIsEnabled
_OF_A_STEP = Flag.ItemIsEnabled | Flag.ItemIsSelectable
_EDITABLE = _OF_A_STEP | Flag.ItemIsDragEnabled | Flag.ItemIsUserCheckable


class PassModel(QStandardItemModel):
    """Edits leave as signals, and come back as a new plan.

    Qt holds the cells, since a repaint that asked Python for each role of each cell would be slow.
    """

    move_requested = Signal(list, str)
    insert_requested = Signal(str, str)
    enable_requested = Signal(list, bool)
    file_dropped = Signal(str, str)

    def __init__(self, build: Build) -> None:
        super().__init__()
        self.rows: dict[str, Row] = {}
        self.edited: set[str] = set()
        self.matches: dict[str, int] = {}
        self._build = build
        self._phases: list[Row] = []
        self._lock, self._theme = QIcon(str(LOCK_ICON)), current_theme()
        for column, title in enumerate(("Pass", "Time", "Ops", "Found")):
            self.setHorizontalHeaderItem(column, item := QStandardItem(title))
            item.setTextAlignment(_RIGHT if column else _LEFT)

    def show_plan(self) -> list[Row]:
        """Replaces only the rows that have moved, come or gone. Returns the new ones."""
        plan = self._build.plan
        assert plan
        old, self.rows = self.rows, {}
        phases = [(phase.id, phase, None) for phase in plan.pipeline.phases]
        self._phases = self._merge(None, self._phases, phases)
        new = [row for id, row in self.rows.items() if old.get(id) is not row]
        were_edited, self.edited = self.edited, {e.step for e in plan.edits if plan.edit_of(e.step)}
        self.refresh(
            [*new, *(self.rows[id] for id in were_edited | self.edited if id in self.rows)]
        )
        return new

    def refresh(self, rows: Iterable[Row]) -> None:
        for row in rows:
            look = look_of(row, self._build, row.id in self.edited, self.matches.get(row.id, 0))
            if look != row.look:
                self._show_look(row, look)

    def refresh_edited(self) -> None:
        self.refresh(self.rows[id] for id in self.edited if id in self.rows)

    def restyle(self) -> None:
        self._theme = current_theme()
        for row in self.rows.values():
            self._colour(row)

    def tooltip_at(self, index: Index) -> str:
        row = self.row_at(index)
        return tooltip_of(row, self._build) if row else ""

    def index_of(self, id: str) -> QModelIndex:
        return row.items[NAME].index() if (row := self.rows.get(id)) else QModelIndex()

    def row_at(self, index: Index) -> Row | None:
        return self.rows.get(index.sibling(index.row(), NAME).data(_ID))

    @property
    def last_place(self) -> str:
        return _end_of(self._phases[-1])

    def place_before(self, row: Row) -> str:
        """Before a phase's header is the end of the phase before it."""
        if row.parent is None:
            return _end_of(self._phases[row.number - 1]) if row.number else start_of(row.id)
        return row.parent.children[row.number - 1].id if row.number else start_of(row.parent.id)

    def can_take(self, data: QMimeData) -> bool:
        """Whether it is a pass, a file that holds one, or steps of this pipeline."""
        ids = _dragged_ids(data)
        known = all(id in self.rows for id in ids) if ids else bool(_dragged_pass(data))
        return known and self._build.plan is not None

    def objection(self, data: QMimeData, place: str) -> str:
        """Why this drop would be refused, if it would."""
        assert self._build.plan
        return self._build.plan.objection(_dragged_ids(data), place)

    def drop(self, data: QMimeData, place: str) -> None:
        if ids := _dragged_ids(data):
            self.move_requested.emit(ids, place)
        elif data.hasFormat(PASS_MIME):
            self.insert_requested.emit(_dragged_pass(data), place)
        else:
            self.file_dropped.emit(_dragged_pass(data), place)

    def warning_for(self, data: QMimeData, place: str) -> str:
        """What would be wrong with the order after this drop, if anything."""
        assert self._build.plan
        ids = _dragged_ids(data)
        edits = (
            self._build.plan.move(ids, place)
            if ids
            else self._build.plan.insert(_dragged_pass(data), place)
        )
        warnings = order_warnings(replace(self._build.plan, edits=edits))
        return next(
            (w.text for w in warnings if w.step in ids or w not in self._build.warnings), ""
        )

    def setData(self, index: Index, value: Any, role: int = Role.EditRole) -> bool:
        row = self.row_at(index)
        if row is None or role != Role.CheckStateRole:
            return False
        self.enable_requested.emit([row.id], Qt.CheckState(value) == Qt.CheckState.Checked)
        return True

    def supportedDropActions(self) -> Qt.DropAction:
        return Qt.DropAction.MoveAction | Qt.DropAction.CopyAction

    def mimeTypes(self) -> list[str]:
        return [STEPS_MIME, PASS_MIME, "text/uri-list"]

    def mimeData(self, indexes: Sequence[QModelIndex]) -> QMimeData:
        chosen = {row.id for index in indexes if (row := self.row_at(index))}
        # A loop takes its body along.
        rows = (row for row in self.rows.values() if row.step and not row.is_inside(chosen))
        data = QMimeData()
        data.setData(STEPS_MIME, json.dumps([row.id for row in rows if row.id in chosen]).encode())
        return data

    def _merge(
        self, parent: Row | None, old: list[Row], wanted: Sequence[tuple[str, Phase, Step | None]]
    ) -> list[Row]:
        """Make `parent`'s rows those that are wanted. The ones that match at both ends stay."""
        holder = parent.items[NAME] if parent else self.invisibleRootItem()
        old_ids, ids = [row.id for row in old], [id for id, _, _ in wanted]
        head = _common_length(old_ids, ids)
        tail = _common_length(old_ids[head:][::-1], ids[head:][::-1])
        if gone := len(old) - head - tail:
            holder.removeRows(head, gone)
        made = [self._make_row(*each, parent) for each in wanted[head : len(wanted) - tail]]
        for number, row in enumerate(made, head):
            holder.insertRow(number, row.items)
        rows = [*old[:head], *made, *old[len(old) - tail :]]
        for number, (row, (id, phase, step)) in enumerate(zip(rows, wanted, strict=True)):
            differs = row.step is not step and row.step != step
            row.number, row.phase, row.step, self.rows[id] = number, phase, step, row
            if differs:
                self._show_step(row)
            inner = (step.body or ()) if step else phase.steps
            if inner or row.children:
                row.children = self._merge(row, row.children, [(s.id, phase, s) for s in inner])
        return rows

    def _make_row(self, id: str, phase: Phase, step: Step | None, parent: Row | None) -> Row:
        row = Row(id, phase, step, parent, [QStandardItem() for _ in range(FOUND + 1)])
        row.items[NAME].setData(id, _ID)
        for item in row.items[TIME:]:
            item.setTextAlignment(_RIGHT)
        if step is None:
            # All rows get the height of the first.
            height = QFontMetrics(QGuiApplication.font()).height() + 5
            row.items[NAME].setSizeHint(QSize(0, height))
        self._show_step(row)
        return row

    def _show_step(self, row: Row) -> None:
        step, name = row.step, row.items[NAME]
        for item in row.items:
            item.setFlags(_flags_of(step))
        if step and step.locked:
            name.setData(None, Role.CheckStateRole)
            # A group stays in its place, but its passes can be edited.
            name.setData(None if step.is_group else self._lock, Role.DecorationRole)
        elif step:
            name.setCheckState(Qt.CheckState.Checked if step.enabled else Qt.CheckState.Unchecked)
            name.setData(None, Role.DecorationRole)
        self._set_font(row)

    def _show_look(self, row: Row, look: Look) -> None:
        old, row.look = row.look, look
        for item, text, before in zip(row.items, look, old, strict=False):
            if text != before:
                item.setData(text, Role.DisplayRole)
        if look.tone != old.tone:
            self._colour(row)
        if look.bold != old.bold:
            self._set_font(row)

    def _colour(self, row: Row) -> None:
        colour = getattr(self._theme, row.look.tone) if row.look.tone else None
        for item in row.items:
            item.setData(colour, Role.ForegroundRole)

    def _set_font(self, row: Row) -> None:
        font = QFont()
        font.setBold(row.look.bold)
        font.setStrikeOut(bool(row.step and not row.step.enabled))
        row.items[NAME].setFont(font)


def _flags_of(step: Step | None) -> Flag:
    if step is None:
        return _OF_A_PHASE
    return _OF_A_STEP if step.locked else _EDITABLE


def _common_length(first: Sequence[str], second: Sequence[str]) -> int:
    differing = (n for n, (a, b) in enumerate(zip(first, second, strict=False)) if a != b)
    return next(differing, min(len(first), len(second)))


def _end_of(group: Row) -> str:
    return group.children[-1].id if group.children else start_of(group.id)


def _payload(data: QMimeData, format: str) -> str:
    return bytes(data.data(format).data()).decode()


def _dragged_ids(data: QMimeData) -> list[str]:
    ids: list[str] = json.loads(_payload(data, STEPS_MIME) or "[]")
    return ids


def _dragged_pass(data: QMimeData) -> str:
    """Its name, or the path of its file."""
    files = [url.toLocalFile() for url in data.urls()]
    return files[0] if len(files) == 1 and holds_pass(Path(files[0])) else _payload(data, PASS_MIME)
