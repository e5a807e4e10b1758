"""The tooltip of a name in the IR: its type or value, its definition, and its source layer."""

import html
from collections.abc import Callable

from PySide6.QtCore import QObject, QPoint, Signal
from PySide6.QtGui import QCursor
from PySide6.QtWidgets import QToolTip

from passbench.engine.compiler.mlir.in_worker import value_types
from passbench.engine.ir.descriptions import ValueTypes, alias_value, type_of
from passbench.engine.ir.text import IrSource, Position
from passbench.engine.jobs.worker import call
from passbench.engine.model.graph import first_few
from passbench.ui.panels.ir.code_view import CodeView
from passbench.ui.widgets.job_slot import JobSlot
from passbench.ui.widgets.labels import counted, shortened
from passbench.ui.widgets.theme import current_theme

_LONGEST_VALUE, _LONGEST_LINE, _MOST_LAYERS = 600, 76, 3


class Hover(QObject):
    """Types and layers take a moment, and are added while the pointer rests.

    `layers_of` gives the source layers of a line of the new text, once they are known.
    """

    layers_wanted = Signal()

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.layers_of: Callable[[int], tuple[str, ...]] = lambda line: ()
        self._typing = JobSlot(self)
        self._typing.done.connect(self._on_types)
        self._sources: tuple[IrSource | None, IrSource | None] = None, None
        self._types: dict[IrSource, ValueTypes] = {}
        self._resting: tuple[CodeView, Position, QPoint] | None = None

    def watch(self, view: CodeView) -> None:
        view.hovered.connect(lambda position, point: self._on_hover(view, position, point))

    def set_sources(self, before: IrSource | None, after: IrSource | None) -> None:
        self._typing.abandon()
        self._sources, self._resting = (before, after), None
        self._types = {}

    def refresh(self) -> None:
        if self._resting and (QCursor.pos() - self._resting[2]).manhattanLength() < 8:
            self._show(*self._resting)

    def text_at(self, view: CodeView, position: Position) -> str:
        """Rich text, or nothing."""
        is_old, line = view.rows.source_of(position.line)
        text, found, parts = view.rows.side(is_old), view.name_at(position), []
        if found:
            source = self._sources[0 if is_old else 1]
            types = self._types_of(source) if source and found.name[0] == "%" else {}
            type = type_of(text, found, Position(line, position.column), types)
            value = shortened(alias_value(text, found), _LONGEST_VALUE)
            detail = f" : {type}" if type else f" = {value}" if value else ""
            parts.append(f"<code><b>{html.escape(found.name)}</b>{html.escape(detail)}</code>")
            uses = counted(found.uses, "use")
            if (definition := found.definition) and definition.line != line and not value:
                code = html.escape(shortened(text.line(definition.line).strip(), _LONGEST_LINE))
                parts += [f"<code>{code}</code>", _muted(f"Line {definition.line + 1:,}, {uses}")]
            else:
                parts.append(_muted(uses))
            line = definition.line if definition and found.name[0] not in "@#!" else line
        if layers := () if is_old else self.layers_of(line):
            parts.append(f"{_muted('From')} {html.escape(first_few(layers, _MOST_LAYERS))}")
        wraps = "normal" if found and alias_value(text, found) else "pre"
        return f"<p style='white-space: {wraps}'>{'<br>'.join(parts)}</p>" if parts else ""

    def _on_hover(self, view: CodeView, position: Position | None, point: QPoint) -> None:
        self._resting = (view, position, point) if position else None
        if position:
            self.layers_wanted.emit()
            self._show(view, position, point)
        else:
            QToolTip.hideText()

    def _show(self, view: CodeView, position: Position, point: QPoint) -> None:
        if position.line < len(view.rows.text):
            QToolTip.showText(point, self.text_at(view, position), view.viewport())

    def _types_of(self, source: IrSource) -> ValueTypes:
        if source not in self._types and not self._typing.busy:
            # If the parser fails, it is not asked again.
            self._types[source] = {}
            self._typing.start(
                lambda control: (source, call(value_types.types_in, source, control=control))
            )
        return self._types.get(source, {})

    def _on_types(self, found: tuple[IrSource, ValueTypes]) -> None:
        self._types[found[0]] = found[1]
        self.refresh()


def _muted(text: str) -> str:
    return f"<span style='color: {current_theme().muted.name()}'>{text}</span>"
