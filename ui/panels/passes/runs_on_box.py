"""Chooses the ops that a pass runs on."""

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QComboBox, QLineEdit

from passbench.engine.compiler.dumps import MODULE
from passbench.ui.widgets.construction import having
from passbench.ui.widgets.labels import tooltip

_AUTOMATIC = "Automatic"
_COMMON = (
    MODULE,
    "util.func",
    "util.func, util.initializer",
    "func.func",
    "hal.executable",
    "hal.executable.variant",
    f"hal.executable.variant/{MODULE}",
    "llvm.func",
    "vm.module",
    "vm.func",
)
_HELP = (
    "Names of ops, with commas between. A name stands for those ops at any depth, and a path such "
    f"as {MODULE}/util.func for one place."
)


class RunsOnBox(QComboBox):
    """While it is empty, it shows in grey where the pass runs by itself."""

    chosen = Signal(object)

    def __init__(self) -> None:
        super().__init__(editable=True)
        self._ops: tuple[str, ...] = ()
        self.line = having(QLineEdit(), acceptDrops=False)
        self.setLineEdit(self.line)
        self.addItems((_AUTOMATIC, *_COMMON))
        self.setInsertPolicy(QComboBox.InsertPolicy.NoInsert)
        self.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self.setMinimumContentsLength(12)
        self.view().setMinimumWidth(self.view().sizeHintForColumn(0))
        self.setAccessibleName("Ops that the pass runs on")
        self.activated.connect(self._take_text)
        self.line.editingFinished.connect(self._take_text)
        self.show_automatic(None)

    def show_choice(self, ops: tuple[str, ...]) -> None:
        self._ops = ops
        self.line.setText(", ".join(ops))
        self.line.setCursorPosition(0)

    def show_automatic(self, anchors: tuple[str, ...] | None) -> None:
        paths = [f"{MODULE}/{anchor}".removesuffix("/") for anchor in anchors or ()]
        names = ", ".join(dict.fromkeys(path.rpartition("/")[2] for path in paths))
        found = "" if anchors is None else f": {names or 'nothing here'}"
        self.line.setPlaceholderText(_AUTOMATIC + found)
        self.setToolTip(tooltip(_HELP, *paths))

    def _take_text(self) -> None:
        words = self.currentText().replace(",", " ").split()
        ops = tuple(word for word in words if word != _AUTOMATIC)
        has_changed = ops != self._ops
        self.show_choice(ops)
        if has_changed:
            self.chosen.emit(ops)
