"""A search as it goes: the best latency so far, the changes that were kept, and the rest."""

import pyqtgraph as pg
from PySide6.QtWidgets import (
    QHeaderView,
    QSpinBox,
    QTreeWidget,
    QTreeWidgetItem,
    QWidget,
)

from passbench.app.session.observers import follow
from passbench.app.session.search import Search
from passbench.engine.tuning.progress import Tried, Tuning
from passbench.ui.widgets.commands import Commands
from passbench.ui.widgets.construction import beside, button_for, column, having, row
from passbench.ui.widgets.labels import plain_label, tooltip
from passbench.ui.widgets.plots import GREY, Plot
from passbench.ui.widgets.theme import SERIES, current_theme, scaled_font

_INVITATION = (
    "Tune tries each layer's kernels, flags, rewrites, layouts, passes and tile sizes, with the "
    "device, inputs and threads of the Performance panel. It keeps only what is faster and gives "
    "the right numbers."
)


class TunePanel(QWidget):
    def __init__(self, search: Search, commands: Commands) -> None:
        super().__init__()
        self._search, self._listed = search, 0
        self.budget = QSpinBox(minimum=5, maximum=86_400, suffix=" s", singleStep=60)
        self.budget.setAccessibleName("Time budget")
        self.summary = plain_label(wrap=True)
        self.plot = Plot("Best latency so far", "Latency (ms)", "Search time (s)")
        self.plot.addLegend(offset=(-8, -8), labelTextColor=current_theme().text)
        self.best = self.plot.plot(pen=pg.mkPen(SERIES[0], width=2), name="Best so far")
        dots = {"symbol": "o", "symbolSize": 7, "symbolPen": None}
        self.candidates = self.plot.plot(pen=None, symbolBrush=GREY, name="Candidate", **dots)
        self.list = having(QTreeWidget(), accessibleName="Changes", indentation=12)
        self.list.setHeaderLabels(["Change", "Result"])
        self.list.header().setSectionResizeMode(QHeaderView.ResizeMode.Stretch)
        self.picture = beside((self.plot, 2), (self.list, 3))
        left = (
            plain_label("Budget"),
            self.budget,
            *commands.buttons("tune", "stop_tuning"),
        )
        right = (
            button_for(commands["save_pipeline_as"], "Save Pipeline…"),
            button_for(commands["export"], "Export…"),
        )
        layout = column(self, 4, (6, 4, 6, 4))
        layout.addLayout(row(*left, None, *right))
        layout.addWidget(self.summary)
        layout.addWidget(self.picture, 1000)
        layout.addStretch(1)
        search.budget.watch(self.budget.setValue)
        self.budget.valueChanged.connect(lambda seconds: search.budget.set(seconds))
        search.summary.watch(lambda text: self.summary.setText(text or _INVITATION))
        self._clear()
        follow(self._show, search.changed)

    def _show(self) -> None:
        tried = self._search.tried
        if not tried:
            self._clear()
            return
        for each in tried[self._listed :]:
            if not each.kept:
                _child(self.others, each.title, each.outcome)
        self._listed = len(tried)
        self.picture.show()
        self._draw(tried)
        if self._search.best:
            self._show_gains(self._search.best)

    def _clear(self) -> None:
        self._listed = 0
        self.picture.hide()
        self.list.clear()
        self.kept, self.others = (_group(self.list, title) for title in ("Kept", "Not kept"))
        for curve in (self.best, self.candidates):
            curve.setData([], [])
        self.plot.setRange(xRange=(0, self._search.budget.value), yRange=(0, 10), padding=0)

    def _draw(self, tried: list[Tried]) -> None:
        timed = [(each, 1000 * each.latency) for each in tried if each.latency]
        self.candidates.setData([each.seconds for each, _ in timed], [ms for _, ms in timed])
        steps = [(each.seconds, ms) for each, ms in timed if each.kept]
        ends = [seconds for seconds, _ in steps[1:]] + [tried[-1].seconds]
        points = [
            (x, ms) for (start, ms), end in zip(steps, ends, strict=True) for x in (start, end)
        ]
        self.best.setData(*zip(*points, strict=True))
        top = min(max(ms for _, ms in timed), 2 * steps[0][1])
        self.plot.setYRange(0, 1.1 * top, padding=0)

    def _show_gains(self, tuning: Tuning) -> None:
        self.kept.takeChildren()
        for gain in tuning.gains:
            item = _child(self.kept, gain.title, str(gain))
            for detail in gain.details:
                _child(item, *detail.rsplit(": ", 1))


def _group(tree: QTreeWidget, title: str) -> QTreeWidgetItem:
    item = QTreeWidgetItem(tree, [title])
    item.setFont(0, scaled_font(1, bold=True))
    item.setExpanded(True)
    item.setHidden(True)
    return item


def _child(parent: QTreeWidgetItem, *texts: str) -> QTreeWidgetItem:
    parent.setHidden(False)
    item = QTreeWidgetItem(parent, list(texts))
    for section, text in enumerate(texts):
        item.setToolTip(section, tooltip(text))
    return item
