"""One output in a few figures: its range, its histogram, and its largest values."""

from PySide6.QtCore import QRectF, Qt, Signal
from PySide6.QtGui import QColor, QPainter, QPaintEvent
from PySide6.QtWidgets import QWidget

from passbench.engine.model.arrays import Array
from passbench.engine.model.statistics import Statistics
from passbench.ui.widgets.construction import column, row
from passbench.ui.widgets.tables import Table
from passbench.ui.widgets.theme import SERIES, current_theme

_FIGURES = ("Minimum", "Maximum", "Mean", "Standard deviation")


def number_text(value: Array) -> str:
    return str(value) if value.dtype.kind in "iubc" else f"{float(value):.5g}"


class _Histogram(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.found: Statistics | None = None
        self.setAccessibleName("Histogram of the values")
        self.setMinimumSize(120, 50)

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), self.palette().base())
            painter.setPen(self.palette().mid().color())
            painter.drawRect(self.rect().adjusted(0, 0, -1, -1))
            if self.found and self.found.figures:
                self._paint_bars(painter, self.found.histogram, *self.found.figures[:2])

    def _paint_bars(self, painter: QPainter, counts: list[int], low: float, high: float) -> None:
        area, line, align = (
            self.rect().adjusted(6, 4, -6, -3),
            self.fontMetrics().height(),
            Qt.AlignmentFlag,
        )
        width, floor = area.width() / len(counts), area.bottom() - line - 2
        for number, count in enumerate(counts):
            # A rare value must still show.
            height = max((floor - area.top() - line) * count / max(counts), 1.5 if count else 0)
            bar = QRectF(area.left() + number * width, floor - height, width * 0.85, height)
            painter.fillRect(bar, QColor(SERIES[0]))
        painter.setPen(current_theme().muted)
        painter.drawText(area, align.AlignTop, f"Histogram, up to {max(counts):,} in a bar")
        painter.drawText(area, align.AlignBottom, f"{low:.4g}")
        painter.drawText(area, align.AlignBottom | align.AlignRight, f"{high:.4g}")


class OutputStatistics(QWidget):
    index_chosen = Signal(tuple)

    def __init__(self) -> None:
        super().__init__()
        self.figures, self.histogram = Table("Statistics", ("Statistic", "Value")), _Histogram()
        self.top = Table("Largest values", ("Largest at", "Value"))
        self._indexes: list[tuple[int, ...]] = []
        layout = row(self.figures, self.histogram, self.top)
        for number, share in enumerate((5, 6, 4)):
            layout.setStretch(number, share)
        column(self, 0).addLayout(layout)
        self.top.currentItemChanged.connect(self._choose)

    def show_statistics(self, array: Array, found: Statistics | None) -> None:
        self._indexes, self.histogram.found = [], found
        self.figures.clear()
        self.top.clear()
        self.histogram.update()
        if not found:
            return
        for name, value in zip(_FIGURES, found.figures or (), strict=False):
            self.figures.add_row(name, f"{value:.5g}")
        self.figures.add_row("Elements", f"{found.elements:,}")
        for name, count in (
            ("Zeros", found.zeros),
            ("NaN", found.nans),
            ("Infinite", found.infinities),
        ):
            item = self.figures.add_row(name, f"{count:,}")
            if count and name != "Zeros":
                self.figures.set_tone(item, 1, "error")
        for index in found.top:
            self.top.add_row(f"[{', '.join(map(str, index))}]", number_text(array[index]))
        self._indexes = found.top

    def _choose(self) -> None:
        if 0 <= self.top.current_row < len(self._indexes):
            self.index_chosen.emit(self._indexes[self.top.current_row])
