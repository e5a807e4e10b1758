"""The kernels with their times or their facts, and the layers that they compute."""

from collections.abc import Container, Iterator, Sequence
from contextlib import contextmanager
from itertools import pairwise

from PySide6.QtCore import QModelIndex, QPersistentModelIndex, Qt, Signal
from PySide6.QtGui import QColor, QPainter, QResizeEvent
from PySide6.QtWidgets import QHeaderView, QStyleOptionViewItem, QTreeWidgetItem

from passbench.engine.kernels.explanation import OUTSIDE, Explanation, KernelWhy
from passbench.engine.kernels.fact_table import fact_table
from passbench.engine.kernels.kernel_times import KernelTime, OutsideKernels, Spread
from passbench.engine.kernels.notes import Note, stake_in_ms
from passbench.engine.measuring.reports import rounded
from passbench.ui.widgets.labels import counted, short_kernel_name, tooltip
from passbench.ui.widgets.tables import Cells, Table
from passbench.ui.widgets.theme import SERIES, tinted

_NAME = Qt.ItemDataRole.UserRole
_BAR = Qt.ItemDataRole.UserRole + 2
_OF_TIMES = ("Kernel", "ms in a call", "Spread", "Count", "GFLOP/s", "At stake", "Why")
_OF_LAYERS = ("Layer", "ms in a call", "At stake", "Candidate", "Why")
_NAMES = ("Kernel", "Layer")
# These give way in turn until the names have that width: of the times, and of a GPU's facts.
_OPTIONAL_TIMES = ("At stake", "GFLOP/s")
_OPTIONAL_FACTS = ("Threads", "Bytes")
_WIDE_NAME = 200
_NARROWEST_NAME = 130
_PADDING = 14
_MOST_LAYERS = 200


class _Bars(Cells):
    def paint(
        self,
        painter: QPainter,
        option: QStyleOptionViewItem,
        index: QModelIndex | QPersistentModelIndex,
    ) -> None:
        super().paint(painter, option, index)
        if length := index.data(_BAR):
            bar = option.rect.adjusted(2, 2, -2, -2)
            bar.setWidth(round(bar.width() * length))
            painter.fillRect(bar, tinted(QColor(SERIES[4]), 110))


class _Chart(Table):
    """Each row leads to a kernel. The first column takes the room that the others leave."""

    kernel_chosen = Signal(str)

    def __init__(self, name: str, hint: str) -> None:
        super().__init__(name, (name,), range(0), hint)
        self._widths: dict[str, int] = {}
        self.setItemDelegate(_Bars(self))
        self.header().setSectionResizeMode(QHeaderView.ResizeMode.Interactive)
        self.header().setMinimumSectionSize(40)
        self.currentItemChanged.connect(self._on_row)

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self._fit_names()

    @contextmanager
    def _refilling(self, titles: Sequence[str]) -> Iterator[None]:
        place = self.verticalScrollBar().value()
        self.blockSignals(True)
        self.clear()
        self.setColumnCount(len(titles))
        self.setHeaderLabels(list(titles))
        yield
        for section, title in enumerate(titles):
            side = Qt.AlignmentFlag.AlignLeft if title in _NAMES else Qt.AlignmentFlag.AlignRight
            for item in (self.headerItem(), *self._items()):
                item.setTextAlignment(section, side | Qt.AlignmentFlag.AlignVCenter)
            self.showColumn(section)
        self._widths = {title: self._width_of(n) for n, title in enumerate(titles) if n}
        self._fit_names()
        self.doItemsLayout()
        self.verticalScrollBar().setValue(place)
        self.blockSignals(False)

    def _fit_names(self) -> None:
        room = self.viewport().width() - sum(self._widths.values())
        hidden = []
        for title in self._optional_titles():
            if room < _WIDE_NAME:
                hidden.append(title)
                room += self._widths[title]
        for section, (title, width) in enumerate(self._widths.items(), 1):
            self.setColumnWidth(section, width)
            self.setColumnHidden(section, title in hidden)
        self.setColumnWidth(0, max(room, _NARROWEST_NAME))

    def _optional_titles(self) -> Sequence[str]:
        if "Spread" in self._widths:
            return _OPTIONAL_TIMES
        return _OPTIONAL_FACTS if "Threads" in self._widths else ()

    def _width_of(self, section: int) -> int:
        """Qt would measure only the rows that are near the screen."""
        metrics = self.fontMetrics()
        texts = {item.text(section) for item in (self.headerItem(), *self._items())}
        return max(map(metrics.horizontalAdvance, texts)) + _PADDING

    def _items(self) -> list[QTreeWidgetItem]:
        return [item for n in range(self.topLevelItemCount()) if (item := self.topLevelItem(n))]

    def _on_row(self, item: QTreeWidgetItem | None) -> None:
        if item and (name := item.data(0, _NAME)):
            self.kernel_chosen.emit(name)

    def _show_note(self, item: QTreeWidgetItem, note: Note | None) -> None:
        if note:
            last = self.columnCount() - 1
            item.setText(last, note.topic)
            item.setToolTip(last, tooltip(note.cause, note.step))
            if note.is_background:
                self.set_tone(item, last, "muted")


class KernelChart(_Chart):
    def __init__(self) -> None:
        super().__init__("Kernels", "The kernels come with the build.")

    def show_times(
        self,
        names: Sequence[str],
        times: Sequence[KernelTime],
        why: Explanation,
        edited: Container[str],
    ) -> None:
        """The slowest first, with the time in no kernel among them, and then those with no time."""
        explained = {each.facts.name: each for each in why.kernels}
        timed = {each.name: each for each in times}
        tied = {each.name for a, b in pairwise(times) if a.overlaps(b) for each in (a, b)}
        outside = why.outside
        longest = max(times[0].seconds, outside.seconds if outside else 0) or 1
        has_lost_events = any(each.partial and each.spans for each in times)
        with self._refilling(_OF_TIMES):
            for name in dict.fromkeys((*timed, *names)):
                item = self._add_kernel(name, edited)
                if (time := timed.get(name)) and time.dispatches:
                    self._show_time(item, time, longest, is_tied=name in tied)
                    self._show_why(item, explained.get(name))
                else:
                    item.setText(1, "not timed" if time or has_lost_events else "not in a call")
                    self.set_tone(item, 1, "muted")
            if outside:
                slower = sum(each.seconds > outside.seconds for each in times)
                self.insertTopLevelItem(slower, self._outside_row(outside, longest))

    def show_facts(
        self, names: Sequence[str], why: Explanation, edited: Container[str], *, is_gpu: bool
    ) -> None:
        titles, rows = fact_table((each.facts for each in why.kernels), is_gpu=is_gpu)
        cells = {name: texts for name, *texts in rows}
        with self._refilling(titles):
            for name in dict.fromkeys((*cells, *names)):
                item = self._add_kernel(name, edited)
                for section, text in enumerate(cells.get(name, ()), 1):
                    item.setText(section, text)

    def choose(self, name: str) -> None:
        """With no name, no row is chosen."""
        if item := next((each for each in self._items() if each.data(0, _NAME) == name), None):
            self.setCurrentItem(item)
        else:
            self.selectionModel().clear()

    def _add_kernel(self, name: str, edited: Container[str]) -> QTreeWidgetItem:
        item = self.add_row(short_kernel_name(name))
        item.setData(0, _NAME, name)
        item.setToolTip(0, tooltip(name, "You have changed it." if name in edited else ""))
        if name in edited:
            item.setText(0, f"● {item.text(0)}")
            self.set_tone(item, 0, "accent")
        return item

    def _show_time(
        self, item: QTreeWidgetItem, time: KernelTime, longest: float, *, is_tied: bool
    ) -> None:
        item.setText(1, time.bound + _ms(time.seconds))
        item.setData(1, _BAR, time.seconds / longest)
        item.setToolTip(1, tooltip(f"{time.share:.1%} of the kernels' time"))
        noise = "Its rank is noise: that overlaps its neighbour's." if is_tied else ""
        _show_spread(item, time.seconds, time.spread, noise)
        item.setText(3, f"{time.bound}{time.dispatches:,}")
        item.setText(4, rounded(time.gflops))

    def _show_why(self, item: QTreeWidgetItem, kernel: KernelWhy | None) -> None:
        if kernel:
            item.setText(5, stake_in_ms(kernel.stake))
            self._show_note(item, next(iter(kernel.notes), None))

    def _outside_row(self, outside: OutsideKernels, longest: float) -> QTreeWidgetItem:
        item = QTreeWidgetItem([OUTSIDE, _ms(outside.seconds)])
        item.setData(0, _NAME, OUTSIDE)
        item.setData(1, _BAR, outside.seconds / longest)
        _show_spread(item, outside.seconds, outside.spread, "")
        item.setText(5, _ms(outside.seconds))
        item.setText(6, f"{outside.seconds / outside.latency:.0%} of the call")
        font = self.font()
        font.setItalic(True)
        item.setFont(0, font)
        return item


class LayerChart(_Chart):
    def __init__(self) -> None:
        super().__init__("Layers", "No layer of the model is known for these kernels yet.")
        self.setTextElideMode(Qt.TextElideMode.ElideMiddle)

    def show_layers(self, why: Explanation) -> None:
        longest = max((layer.seconds or 0 for layer in why.layers), default=0) or 1
        with self._refilling(_OF_LAYERS):
            for layer in why.layers[:_MOST_LAYERS]:
                candidates = ", ".join(layer.candidates)
                item = self.add_row(
                    layer.name, _ms(layer.seconds), stake_in_ms(layer.stake), candidates
                )
                item.setData(0, _NAME, layer.kernels[0].facts.name if layer.kernels else "")
                item.setData(1, _BAR, (layer.seconds or 0) / longest)
                item.setToolTip(3, tooltip(candidates, *layer.reasons))
                self._show_note(item, next(iter(layer.notes), None))
            if (more := len(why.layers) - _MOST_LAYERS) > 0:
                self.set_tone(self.add_row(f"and {counted(more, 'more layer')}"), 0, "muted")


def _show_spread(item: QTreeWidgetItem, seconds: float, spread: Spread | None, noise: str) -> None:
    if spread and seconds:
        margin = max(spread.high - seconds, seconds - spread.low)
        item.setText(2, f"{'≈ ' if noise else ''}±{margin / seconds:.0%}")
        item.setToolTip(2, tooltip(f"95% interval: {spread} ms", noise))


def _ms(seconds: float | None) -> str:
    return "0" if seconds == 0 else rounded(seconds and 1000 * seconds)
