"""The pipeline as a tree for Qt: phases, steps, and the bodies of loops."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from PySide6.QtCore import (
    QAbstractItemModel,
    QMimeData,
    QModelIndex,
    QPersistentModelIndex,
    QSize,
    Qt,
    Signal,
)
from PySide6.QtGui import QColor, QFont, QFontMetrics, QGuiApplication, QIcon

from passbench.engine.pipeline.edits import EditedPipeline
from passbench.engine.pipeline.ordering import OrderWarning, order_warnings
from passbench.engine.pipeline.steps import Phase, Step, start_of
from passbench.engine.trace.results import State, StepResult
from passbench.resources import LOCK_ICON
from passbench.ui.widgets.labels import duration, tooltip
from passbench.ui.widgets.theme import current_theme

STEPS_MIME = "application/x-passbench-steps"
PASS_MIME = "application/x-passbench-pass"
NAME, TIME, OPS = range(3)

Index = QModelIndex | QPersistentModelIndex
Role = Qt.ItemDataRole
Flag = Qt.ItemFlag
ROOT = QModelIndex()

_RIGHT = Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter
_ALIGNMENTS = (Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignVCenter, _RIGHT, _RIGHT)

_RUNNERS = {"torch-mlir": "torch-mlir", "torch-to-tosa": "torch-mlir", "jaxlib": "jaxlib"}
# What a pass's name repeats of the phase that it is in.
_PREFIXES = {"global-optimization": "iree-global-opt-", "input": "iree-input-conversion-"}


@dataclass
class Row:
    """A phase's own row has no step."""

    phase: Phase
    step: Step | None
    parent: "Row | None"
    number: int
    children: "list[Row]" = field(default_factory=list)

    @property
    def id(self) -> str:
        return self.step.id if self.step else self.phase.id

    @property
    def holds_steps(self) -> bool:
        return self.step is None or self.step.body is not None

    @cached_property
    def flags(self) -> Qt.ItemFlag:
        flags = Flag.ItemIsEnabled
        flags |= Flag.ItemIsDropEnabled if self.holds_steps else Flag.ItemNeverHasChildren
        if self.step:
            flags |= Flag.ItemIsSelectable
            if not self.step.locked:
                flags |= Flag.ItemIsDragEnabled | Flag.ItemIsUserCheckable
        return flags


class PassModel(QAbstractItemModel):
    """Edits leave as signals, and come back as a new plan."""

    move_requested = Signal(list, str)
    insert_requested = Signal(str, str)
    enable_requested = Signal(list, bool)

    def __init__(self) -> None:
        super().__init__()
        self.plan: EditedPipeline | None = None
        self.rows: dict[str, Row] = {}
        self.results: dict[str, list[StepResult]] = {}
        # The results of these steps are from before the last edit, and show until new ones come.
        self.stale: set[str] = set()
        self.running = ""
        self.warnings: list[OrderWarning] = []
        self._phases: list[Row] = []
        lock = QIcon(str(LOCK_ICON))
        size = QSize(0, QFontMetrics(QGuiApplication.font()).height() + 5)
        self._name_roles: dict[int, Callable[[Row, int], object]] = {
            Role.DisplayRole: lambda row, _: self._name(row),
            Role.CheckStateRole: lambda row, _: _check_state(row.step),
            Role.DecorationRole: lambda row, _: lock if row.step and row.step.locked else None,
            Role.FontRole: lambda row, _: self._font(row),
            Role.ForegroundRole: lambda row, _: self._colour(row),
            Role.SizeHintRole: lambda row, _: size,
            Role.ToolTipRole: lambda row, _: self._tooltip(row),
        }
        self._figure_roles: dict[int, Callable[[Row, int], object]] = {
            Role.DisplayRole: self._figure,
            Role.ForegroundRole: lambda row, _: self._colour(row),
            Role.TextAlignmentRole: lambda _, column: _ALIGNMENTS[column],
        }

    def set_plan(self, plan: EditedPipeline | None) -> None:
        self.beginResetModel()
        self.plan, self.rows = plan, {}
        self.warnings = order_warnings(plan) if plan else []
        phases = plan.pipeline.phases if plan else ()
        self._phases = [self._add(phase, None, None, n) for n, phase in enumerate(phases)]
        self.results = {id: results for id, results in self.results.items() if id in self.rows}
        self.endResetModel()

    def add_result(self, result: StepResult) -> None:
        if result.step in self.stale:
            self.stale.remove(result.step)
            self.results.pop(result.step, None)
        self.results.setdefault(result.step, []).append(result)

    def drop_stale_results(self) -> None:
        self.results = {id: rs for id, rs in self.results.items() if id not in self.stale}
        self.stale = set()

    def states(self, id: str) -> set[State]:
        return {result.state for result in self.results.get(id, ())}

    def index_of(self, id: str) -> QModelIndex:
        row = self.rows.get(id)
        return self.createIndex(row.number, NAME, row) if row else QModelIndex()

    def row_at(self, index: Index) -> Row | None:
        return index.internalPointer() if index.isValid() else None

    @property
    def last_place(self) -> str:
        return _end_of(self._phases[-1])

    def place_before(self, row: Row) -> str:
        """Before a phase's header is the end of the phase before it."""
        if row.parent is None:
            return _end_of(self._phases[row.number - 1]) if row.number else start_of(row.id)
        return row.parent.children[row.number - 1].id if row.number else start_of(row.parent.id)

    def can_take(self, data: QMimeData) -> bool:
        """Whether it is a pass, or steps of this pipeline."""
        ids = _dragged_ids(data)
        known = all(id in self.rows for id in ids) if ids else data.hasFormat(PASS_MIME)
        return known and self.plan is not None

    def objection(self, data: QMimeData, place: str) -> str:
        """Why this drop would be refused, if it would."""
        assert self.plan
        return self.plan.objection(_dragged_ids(data), place)

    def drop(self, data: QMimeData, place: str) -> None:
        if ids := _dragged_ids(data):
            self.move_requested.emit(ids, place)
        else:
            self.insert_requested.emit(_payload(data, PASS_MIME), place)

    def warning_for(self, data: QMimeData, place: str) -> str:
        """What would be wrong with the order after this drop, if anything."""
        assert self.plan
        ids = _dragged_ids(data)
        edits = (
            self.plan.move(ids, place)
            if ids
            else self.plan.insert(_payload(data, PASS_MIME), place)
        )
        warnings = order_warnings(replace(self.plan, edits=edits))
        return next((w.text for w in warnings if w.step in ids or w not in self.warnings), "")

    def index(self, row: int, column: int, parent: Index = ROOT) -> QModelIndex:
        rows = self._children(parent)
        return self.createIndex(row, column, rows[row]) if 0 <= row < len(rows) else QModelIndex()

    def parent(self, index: Index = ROOT) -> QModelIndex:  # type: ignore[override]
        row = self.row_at(index)
        return self.index_of(row.parent.id) if row and row.parent else QModelIndex()

    def rowCount(self, parent: Index = ROOT) -> int:
        return 0 if parent.column() > 0 else len(self._children(parent))

    def columnCount(self, parent: Index = ROOT) -> int:
        return 3

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = 0) -> Any:
        if role == Role.TextAlignmentRole:
            return _ALIGNMENTS[section]
        return ("Pass", "Time", "Ops")[section] if role == Role.DisplayRole else None

    def flags(self, index: Index) -> Qt.ItemFlag:
        return row.flags if (row := self.row_at(index)) else Flag.NoItemFlags

    def data(self, index: Index, role: int = Role.DisplayRole) -> Any:
        # A repaint asks for every role of every cell, so this must be quick to say "nothing".
        column = index.column()
        provide = (self._figure_roles if column else self._name_roles).get(role)
        return provide(index.internalPointer(), column) if provide and column >= 0 else None

    def setData(self, index: Index, value: Any, role: int = Role.EditRole) -> bool:
        row = self.row_at(index)
        if row is None or role != Role.CheckStateRole:
            return False
        self.enable_requested.emit([row.id], Qt.CheckState(value) == Qt.CheckState.Checked)
        return True

    def supportedDropActions(self) -> Qt.DropAction:
        return Qt.DropAction.MoveAction | Qt.DropAction.CopyAction

    def mimeTypes(self) -> list[str]:
        return [STEPS_MIME, PASS_MIME]

    def mimeData(self, indexes: Sequence[QModelIndex]) -> QMimeData:
        chosen = {row.id for index in indexes if (row := self.row_at(index))}
        # A loop takes its body along.
        rows = (row for row in self.rows.values() if row.parent and row.parent.id not in chosen)
        data = QMimeData()
        data.setData(STEPS_MIME, json.dumps([row.id for row in rows if row.id in chosen]).encode())
        return data

    def _add(self, phase: Phase, step: Step | None, parent: Row | None, number: int) -> Row:
        row = Row(phase, step, parent, number)
        self.rows[row.id] = row
        steps = step.body or () if step else phase.steps
        row.children = [self._add(phase, each, row, n) for n, each in enumerate(steps)]
        return row

    def _children(self, parent: Index) -> list[Row]:
        return row.children if (row := self.row_at(parent)) else self._phases

    def _edited(self, row: Row) -> bool:
        return bool(self.plan and self.plan.edit_of(row.id))

    def _name(self, row: Row) -> str:
        if row.step is None:
            return row.phase.title
        prefix = _PREFIXES.get(row.phase.id, f"iree-{row.phase.id}-")
        name = row.step.name.removeprefix(prefix).removeprefix("iree-")
        if rounds := max((len(self.results.get(c.id, ())) for c in row.children), default=0):
            name += f" ×{rounds}"
        mark = "⚠" if self._warnings_of(row) else "●"
        return f"{mark} {name}" if self._edited(row) else name

    def _warnings_of(self, row: Row) -> list[str]:
        return [warning.text for warning in self.warnings if warning.step == row.id]

    def _figure(self, row: Row, column: int) -> str:
        ids = [row.id] if row.step else [child.id for child in row.children]
        results = [r for id in ids for r in self.results.get(id, ()) if r.state != State.DISABLED]
        if row.id == self.running:
            return "running" if column == TIME else ""
        if any(result.state is State.FAILED for result in results):
            return "failed" if column == TIME else ""
        if not results:
            return ""
        if column == TIME:
            return duration(sum(result.seconds for result in results))
        change = sum(result.op_change for result in results)
        changed = any(result.state is State.CHANGED for result in results)
        return f"{change:+}".replace("-", "−") if change else "0" if changed else ""

    def _font(self, row: Row) -> QFont:
        font = QFont()
        font.setBold(row.step is None or self._edited(row))
        font.setStrikeOut(bool(row.step and not row.step.enabled))
        return font

    def _tooltip(self, row: Row) -> str | None:
        if not row.step or not self.plan:
            return None
        edit = self.plan.edit_of(row.id)
        error = next((r.error for r in self.results.get(row.id, ()) if r.error), "")
        runner = _RUNNERS.get(row.step.runner, "")
        state = f"Edited: {edit.describe()}" if edit else row.step.locked
        return tooltip(
            row.id, runner and f"Runs in {runner}.", state, *self._warnings_of(row), error
        )

    def _colour(self, row: Row) -> QColor | None:
        theme, states = current_theme(), self.states(row.id)
        current = row.id not in self.stale
        if State.FAILED in states and current:
            return theme.error
        if self._edited(row):
            return theme.warning if self._warnings_of(row) else theme.accent
        return None if row.step is None or (current and State.CHANGED in states) else theme.muted


def _end_of(group: Row) -> str:
    return group.children[-1].id if group.children else start_of(group.id)


def _check_state(step: Step | None) -> Qt.CheckState | None:
    if step is None or step.locked:
        return None
    return Qt.CheckState.Checked if step.enabled else Qt.CheckState.Unchecked


def _payload(data: QMimeData, format: str) -> str:
    return bytes(data.data(format).data()).decode()


def _dragged_ids(data: QMimeData) -> list[str]:
    ids: list[str] = json.loads(_payload(data, STEPS_MIME) or "[]")
    return ids
