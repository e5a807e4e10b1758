"""The kernels, ranked by their time."""

from collections.abc import Container, Sequence

from PySide6.QtCore import QModelIndex, QPersistentModelIndex, Qt, Signal
from PySide6.QtGui import QColor, QPainter
from PySide6.QtWidgets import (
    QStyleOptionViewItem,
)

from passbench.engine.kernels.kernel_times import KernelTime
from passbench.engine.measuring.reports import rounded
from passbench.ui.widgets.labels import short_kernel_name, tooltip
from passbench.ui.widgets.tables import Cells, Table
from passbench.ui.widgets.theme import SERIES

_DATA = Qt.ItemDataRole.UserRole
_TITLES = ("Kernel", "Time in one call", "ms", "Share", "Count", "GFLOP/s")
_BAR = 1


class _Bars(Cells):
    def paint(
        self,
        painter: QPainter,
        option: QStyleOptionViewItem,
        index: QModelIndex | QPersistentModelIndex,
    ) -> None:
        super().paint(painter, option, index)
        bar = option.rect.adjusted(2, 3, -2, -3)
        bar.setWidth(round(bar.width() * (index.data(_DATA) or 0)))
        painter.fillRect(bar, QColor(SERIES[4]))


class KernelChart(Table):
    kernel_chosen = Signal(str)

    def __init__(self) -> None:
        super().__init__(
            "Kernels", _TITLES, range(_BAR + 1, len(_TITLES)), "The kernels come with the build."
        )
        self.setTextElideMode(Qt.TextElideMode.ElideMiddle)
        self.setItemDelegateForColumn(_BAR, _Bars(self))
        self.currentItemChanged.connect(lambda item: self.kernel_chosen.emit(item.data(0, _DATA)))

    def show_kernels(
        self, names: Sequence[str], times: Sequence[KernelTime], edited: Container[str]
    ) -> None:
        """Kernels with no time follow the others."""
        timed = {each.name: each for each in times}
        has_lost_events = any(each.partial and each.spans for each in times)
        self.blockSignals(True)
        self.clear()
        for name in dict.fromkeys((*timed, *names)):
            item = self.add_row(short_kernel_name(name))
            item.setData(0, _DATA, name)
            item.setToolTip(0, tooltip(name, "You have changed it." if name in edited else ""))
            if name in edited:
                item.setText(0, f"● {item.text(0)}")
                self.set_tone(item, 0, "accent")
            if (time := timed.get(name)) and time.dispatches:
                item.setData(_BAR, _DATA, time.share / (times[0].share or 1))
                ms = time.bound + rounded(1000 * time.seconds)
                figures = (ms, f"{time.share:.1%}", f"{time.bound}{time.dispatches}")
                for section, text in enumerate((*figures, rounded(time.gflops)), 2):
                    item.setText(section, text)
            elif times:
                item.setText(_BAR, "not timed" if time or has_lost_events else "not in a call")
                self.set_tone(item, _BAR, "muted")
        self.blockSignals(False)

    def choose(self, name: str) -> None:
        items = (self.topLevelItem(row) for row in range(self.topLevelItemCount()))
        self.choose_row(
            next((n for n, i in enumerate(items) if i and i.data(0, _DATA) == name), -1)
        )
