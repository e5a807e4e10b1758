"""Text for widgets. Qt reads many strings as markup, and names from a model must stay text."""

import html
import re

from PySide6.QtCore import QSize, Qt
from PySide6.QtGui import QPainter, QPaintEvent, QPalette
from PySide6.QtWidgets import QLabel

_PASS_PREFIXES = {"input": "iree-input-conversion-"}


def tooltip(*lines: str) -> str:
    return "<qt>" + "<br>".join(html.escape(line) for line in lines if line) + "</qt>"


def without_mnemonic(text: str) -> str:
    """For buttons and menus, which take & as the mark of a shortcut."""
    return text.replace("&", "&&")


def plain_label(text: str = "", *, wrap: bool = False) -> QLabel:
    label = QLabel(text)
    label.setTextFormat(Qt.TextFormat.PlainText)
    label.setWordWrap(wrap)
    return label


def selectable_label() -> QLabel:
    label = plain_label(wrap=True)
    label.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
    return label


def hint_label(text: str) -> QLabel:
    """It stands where there is nothing to show yet."""
    label = plain_label(text, wrap=True)
    label.setAlignment(Qt.AlignmentFlag.AlignCenter)
    label.setForegroundRole(QPalette.ColorRole.PlaceholderText)
    return label


def duration(seconds: float) -> str:
    if seconds >= 1:
        return f"{seconds:.1f} s"
    return f"{seconds * 1000:.0f} ms" if seconds >= 0.001 else "<1 ms"


def file_size(size: int) -> str:
    return f"{size / 1e6:,.1f} MB" if size >= 1e6 else f"{size / 1e3:.1f} kB"


def signed(change: int) -> str:
    text = f"{change / 1000:+.0f}k" if abs(change) >= 10_000 else f"{change:+}"
    return text.replace("-", "−") if change else "0"


def counted(count: int, noun: str, plural: str = "") -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def short_pass_name(name: str, phase: str) -> str:
    """Without what it repeats of its phase, or a prefix so long that the rest would be cut."""
    name = name.removeprefix("iree-global-opt-").removeprefix("iree-dispatch-creation-")
    return name.removeprefix(_PASS_PREFIXES.get(phase, f"iree-{phase}-")).removeprefix("iree-")


def numbered(name: str, id: str) -> str:
    """Tells a repeated pass from the first of its name, by the number that its id ends with."""
    repeat = re.search(r"\.(\d+)(?:#\d+)?$", id)
    return f"{name} #{repeat[1]}" if repeat else name


def short_kernel_name(name: str) -> str:
    """Its number, its op and its sizes. All of IREE's kernels start with the same words."""
    return re.sub(r"^.*_dispatch_(\d+)_?", r"\1: ", name).removesuffix(": ")


def short_type(type: str) -> str:
    """`float32[1, 64]` as `f32[1,64]`."""
    short = re.sub(r"\b(b?f)loat(?=\d)|\b(i)nt(?=\d)|\b(u)int(?=\d)", r"\1\2\3", type)
    return short.replace(", ", ",")


def shortened(text: str, longest: int) -> str:
    """Without its middle. The end of a line has the types, and the end of a name the layer."""
    if len(text) <= longest:
        return text
    return f"{text[: longest // 2]}…{text[len(text) - longest // 2 :]}"


class ElidedLabel(QLabel):
    """One line of plain text that is cut short, where a QLabel would widen the window."""

    def __init__(self, *, bold: bool = False) -> None:
        """A `bold` one is a title, whose end tells it from others. It loses its middle."""
        super().__init__()
        self._cut = Qt.TextElideMode.ElideMiddle if bold else Qt.TextElideMode.ElideRight
        self.setTextFormat(Qt.TextFormat.PlainText)
        font = self.font()
        font.setBold(bold)
        self.setFont(font)

    def setText(self, text: str) -> None:
        super().setText(text)
        # QLabel repaints only inside the margins, and an underscore can reach below them.
        self.update()

    def minimumSizeHint(self) -> QSize:
        return QSize(0, super().minimumSizeHint().height())

    def paintEvent(self, event: QPaintEvent) -> None:
        area = self.contentsRect()
        text = self.fontMetrics().elidedText(self.text(), self._cut, area.width())
        with QPainter(self) as painter:
            painter.drawText(area, self.alignment(), text)
