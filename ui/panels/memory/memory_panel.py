"""The bytes along a call, the buffers at one dispatch, and the file's bytes, side by side."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QComboBox, QToolButton, QWidget

from passbench.app.session.memory import Memory
from passbench.app.session.observers import follow
from passbench.engine.memory import summaries
from passbench.engine.memory.plan import Buffer, Weight
from passbench.engine.storage.byte_sizes import readable_size
from passbench.ui.panels.memory.file_tree import FileTree
from passbench.ui.panels.memory.memory_plot import MemoryPlot
from passbench.ui.widgets.construction import beside, column, having, row
from passbench.ui.widgets.labels import ElidedLabel, hint_label, tooltip
from passbench.ui.widgets.outdated_note import OutdatedNote
from passbench.ui.widgets.tables import Table

# More rows than this would stall the window. The smallest buffers are left out.
_MOST_ROWS = 300


class MemoryPanel(QWidget):
    def __init__(self, memory: Memory) -> None:
        super().__init__()
        self._memory = memory
        self._listed: list[Buffer] = []
        self.function = having(QComboBox(), accessibleName="Function")
        self.function.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToContents)
        self.summary = ElidedLabel()
        self.explanation = ElidedLabel()
        self.warning = OutdatedNote("")
        self.hint = hint_label("")
        self.to_peak = having(QToolButton(), text="Peak", toolTip="List the buffers at the peak")
        tip = "Go to the line of the selected buffer, or else of the dispatch"
        self.to_ir = having(QToolButton(), text="Show in IR", toolTip=tip)
        self.picture = MemoryPlot()
        self.buffers = Table("Buffers", ("Buffers", "Size", "Lifetime"))
        self.buffers.setTextElideMode(Qt.TextElideMode.ElideMiddle)
        self.file = FileTree()
        self._views = QWidget()
        self._lay_out()
        self.function.textActivated.connect(lambda name: memory.choose_function(name))
        self.to_peak.clicked.connect(self._go_to_peak)
        self.to_ir.clicked.connect(self._go_to_ir)
        self.picture.command_chosen.connect(self._choose_command)
        self.buffers.currentItemChanged.connect(lambda: self.picture.show_lifetime(self._buffer))
        self.buffers.itemClicked.connect(self._pick_buffer)
        self.buffers.itemActivated.connect(self._go_to_ir)
        self.file.weight_chosen.connect(lambda weight: memory.picked.emit(weight.nodes[:1]))
        self.file.weight_opened.connect(self._go_to_weight)
        follow(self._show_plan, memory.changed)
        follow(self._show_message, memory.changed, memory.message_changed)
        follow(self._show_buffers, memory.changed, memory.index_changed)

    def _lay_out(self) -> None:
        bar = row(self.function, self.summary, self.to_peak, self.to_ir)
        bar.setStretch(1, 1)
        views = column(self._views, 4)
        views.addLayout(bar)
        views.addWidget(self.warning)
        views.addWidget(beside((self.picture, 7), (self.buffers, 6), (self.file, 6)), 1)
        views.addWidget(self.explanation)
        layout = column(self, 0, (6, 4, 6, 4))
        layout.addWidget(self.hint)
        layout.addWidget(self._views)

    @property
    def _buffer(self) -> Buffer | None:
        row = self.buffers.current_row
        return self._listed[row] if 0 <= row < len(self._listed) else None

    def _show_plan(self) -> None:
        plan = self._memory.plan
        self.hint.setVisible(plan is None)
        self._views.setVisible(plan is not None)
        if plan is None:
            return
        call = plan.call(self._memory.function)
        self.function.clear()
        self.function.addItems([each.function for each in plan.calls])
        self.function.setCurrentText(call.function)
        self.function.setVisible(len(plan.calls) > 1)
        _set_sentences(self.summary, summaries.about_the_peak(plan, call))
        _set_sentences(self.explanation, summaries.about_the_file(plan))
        self.explanation.setVisible(bool(self.explanation.text()))
        self.picture.show_call(call)
        self.file.show_plan(plan)

    def _show_message(self) -> None:
        message = self._memory.message
        call = self._memory.call
        warning = message or " ".join(call.unknowns if call else ())
        self.hint.setText(message)
        self.warning.setText(f"⚠ {warning}")
        self.warning.setToolTip(tooltip(warning))
        self.warning.setVisible(bool(warning))

    def _show_buffers(self) -> None:
        call = self._memory.call
        index = self._memory.index
        self.buffers.clear()
        self._listed = []
        self.picture.show_index(index)
        self.picture.show_lifetime(None)
        self.to_ir.setEnabled(index is not None)
        self.to_peak.setEnabled(call is not None and index != call.peak)
        header = self.buffers.headerItem()
        if call is None or index is None:
            header.setText(0, "Buffers")
            return
        live = call.buffers_at(index)
        self._listed = live[:_MOST_ROWS]
        which = "Buffers" if self._listed == live else f"The {_MOST_ROWS} largest"
        where = "the peak" if index == call.peak else f"position {index}"
        header.setText(0, f"{which} at {where}")
        header.setToolTip(0, tooltip(summaries.title_of(call.commands[index])))
        for buffer in self._listed:
            kind = "" if buffer.kind == "temporary" else f" ({buffer.kind})"
            name = summaries.layers_of(buffer.nodes) + kind
            size = readable_size(buffer.bytes)
            item = self.buffers.add_row(name, size, summaries.lifetime_of(buffer))
            first = f"From {summaries.title_of(call.commands[buffer.first])}"
            last = f"To {summaries.title_of(call.commands[buffer.last])}"
            item.setToolTip(0, tooltip(name, first, last))

    def _choose_command(self, index: int) -> None:
        self._memory.choose_command(index)
        if call := self._memory.call:
            self._memory.picked.emit(call.commands[index].nodes)

    def _go_to_peak(self) -> None:
        if (call := self._memory.call) and call.peak is not None:
            self._choose_command(call.peak)

    def _pick_buffer(self) -> None:
        if buffer := self._buffer:
            self._memory.picked.emit(buffer.nodes)

    def _go_to_ir(self) -> None:
        call = self._memory.call
        index = self._memory.index
        if self._buffer and self._buffer.line:
            self._memory.line_wanted.emit(self._buffer.line)
        elif call and index is not None:
            self._memory.line_wanted.emit(call.commands[index].line)

    def _go_to_weight(self, weight: Weight) -> None:
        if weight.readers:
            self._memory.line_wanted.emit(weight.readers[0].line)


def _set_sentences(label: ElidedLabel, sentences: list[str]) -> None:
    label.setText(" ".join(sentences))
    label.setToolTip(tooltip(*sentences))
