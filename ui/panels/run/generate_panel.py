"""A prompt, the text that it leads to, and how fast that came."""

from typing import Any

import pyqtgraph as pg
from PySide6.QtGui import QTextCursor
from PySide6.QtWidgets import (
    QCheckBox,
    QDoubleSpinBox,
    QLineEdit,
    QPlainTextEdit,
    QSpinBox,
    QWidget,
)

from passbench.app.session.document import Document
from passbench.app.session.generation import Points, TextGeneration
from passbench.app.session.observers import follow
from passbench.engine.kernels.kernel_times import KernelTime
from passbench.engine.model.language import DECODE, PREFILL
from passbench.ui.widgets.commands import Commands
from passbench.ui.widgets.construction import beside, column, having, row
from passbench.ui.widgets.labels import plain_label, short_kernel_name
from passbench.ui.widgets.plots import Plot
from passbench.ui.widgets.precision_box import PrecisionBox
from passbench.ui.widgets.tab_widget import TabWidget
from passbench.ui.widgets.tables import Table
from passbench.ui.widgets.theme import SERIES, current_theme

_LONGEST_PROMPT = 1 << 24


class GeneratePanel(QWidget):
    def __init__(
        self, state: TextGeneration, document: Document, commands: Commands, has_chat: bool
    ) -> None:
        super().__init__()
        self._state, self._shown = state, ""
        self._make_fields(document, has_chat)
        self._make_results()
        settings = (
            *(plain_label("Tokens"), self.tokens, plain_label("Temperature"), self.temperature),
            *(plain_label("Weights"), self.precision, self.chat, self.with_framework),
        )
        layout = column(self, 4, (6, 4, 6, 4))
        layout.addLayout(row(self.prompt, *commands.buttons("generate", "stop_generating")))
        layout.addLayout(
            row(*settings, None, *commands.buttons("time_by_context", "profile_phases"))
        )
        layout.addWidget(beside((self.text, 2), (self.views, 3)), 1)
        layout.addWidget(self.status)
        self.chat.setVisible(has_chat)
        self.prompt.returnPressed.connect(commands["generate"].trigger)
        self.setFocusProxy(self.prompt)
        self._connect(state)

    def _make_fields(self, document: Document, has_chat: bool) -> None:
        self.prompt = having(QLineEdit(), accessibleName="Prompt", maxLength=_LONGEST_PROMPT)
        self.prompt.setPlaceholderText("Ask the model" if has_chat else "The start of a text")
        self.tokens = having(QSpinBox(minimum=1, maximum=1_000_000), accessibleName="New tokens")
        self.temperature = QDoubleSpinBox(maximum=4, singleStep=0.1, decimals=2)
        having(self.temperature, accessibleName="Temperature", specialValueText="greedy")
        self.precision = PrecisionBox(document)
        self.chat, self.with_framework = QCheckBox("Chat template"), QCheckBox("Beside PyTorch")

    def _make_results(self) -> None:
        self.text = having(QPlainTextEdit(), accessibleName="Generated text", readOnly=True)
        self.text.setPlaceholderText("The model's text appears here.")
        self.status = plain_label(wrap=True)
        self.first = Plot("Time to first token", "First token (ms)", "Prompt (tokens)")
        self.rate = Plot("Tokens a second", "Tokens a second", "Context (tokens)")
        self.first.addLegend(offset=(4, 1), labelTextColor=current_theme().text, verSpacing=-6)
        self._curves: dict[str, tuple[Any, Any]] = {}
        self.picture = beside((self.first, 1), (self.rate, 1))
        self.views = TabWidget("Speed and kernels")
        self.views.addTab(self.picture, "Speed")
        titles, hint = ("Kernel", "Dispatches", "ms", "Share"), "Profile times these kernels."
        self.kernels = {name: Table(name, titles, hint=hint) for name in (PREFILL, DECODE)}
        for name, table in self.kernels.items():
            self.views.addTab(table, f"{name.capitalize()} kernels")

    def _connect(self, state: TextGeneration) -> None:
        self.prompt.setText(state.prompt.value)
        self.prompt.textChanged.connect(lambda text: state.prompt.set(text))
        state.tokens.watch(self.tokens.setValue)
        self.tokens.valueChanged.connect(lambda count: state.tokens.set(count))
        state.temperature.watch(self.temperature.setValue)
        self.temperature.valueChanged.connect(lambda number: state.temperature.set(number))
        for value, box in ((state.chat, self.chat), (state.with_framework, self.with_framework)):
            value.watch(box.setChecked)
            box.toggled.connect(lambda on, value=value: value.set(on))
        state.text.watch(self._show_text)
        state.status.watch(self.status.setText)
        state.kernels.watch(self._show_kernels)
        follow(self._draw, state.changed)

    def _show_text(self, text: str) -> None:
        if not text.startswith(self._shown):
            self.text.clear()
            self._shown = ""
        self.text.moveCursor(QTextCursor.MoveOperation.End)
        self.text.insertPlainText(text.removeprefix(self._shown))
        self._shown = text

    def _show_kernels(self, kernels: dict[str, list[KernelTime]]) -> None:
        for name, times in kernels.items():
            self.kernels[name].clear()
            for each in times:
                count = f"{each.bound}{each.dispatches}"
                figures = count, f"{each.bound}{1000 * each.seconds:.3f}", f"{each.share:.0%}"
                self.kernels[name].add_row(short_kernel_name(each.name), *figures)
        if kernels:
            self.views.setCurrentWidget(self.kernels[DECODE])

    def _draw(self) -> None:
        speeds = self._state.speeds
        for title in speeds.keys() - self._curves.keys():
            colour = SERIES[list(speeds).index(title) % len(SERIES)]
            style = {"pen": pg.mkPen(colour), "symbolBrush": colour, "symbolPen": None}
            first = self.first.plot(name=title, symbolSize=7, **style)
            self._curves[title] = first, self.rate.plot(symbolSize=4, **style)
        firsts = {title: speed.first_tokens() for title, speed in speeds.items()}
        rates = {title: speed.rates() for title, speed in speeds.items()}
        for title, (first, rate) in self._curves.items():
            for curve, points in ((first, firsts[title]), (rate, rates[title])):
                curve.setData([x for x, _ in points], [y for _, y in points])
        _fit(self.first, [point for each in firsts.values() for point in each])
        _fit(self.rate, [point for each in rates.values() for point in each])
        if speeds:
            self.views.setCurrentWidget(self.picture)


def _fit(plot: Plot, points: Points) -> None:
    """Both axes start at 0."""
    right, top = (max((point[axis] for point in points), default=100) for axis in (0, 1))
    plot.setRange(xRange=(0, 1.08 * right), yRange=(0, 1.15 * top), padding=0)
