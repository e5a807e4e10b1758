"""What a precision gains and costs, and each layer's share of the error."""

from dataclasses import replace

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QTreeWidgetItem, QWidget

from passbench.app.session.document import Document
from passbench.app.session.precision import Precision
from passbench.engine.checks.precision_cost import PrecisionCost
from passbench.engine.compiler.diagnostics import StoredLayer
from passbench.ui.widgets.construction import beside, column, row
from passbench.ui.widgets.labels import plain_label
from passbench.ui.widgets.precision_box import PrecisionBox
from passbench.ui.widgets.tables import Table

_NO_COST = "Choose f16, int8 or int4 to see what it gains in size and speed, and what it costs."


class PrecisionPanel(QWidget):
    def __init__(self, precision: Precision, document: Document, box: PrecisionBox) -> None:
        super().__init__()
        self._document, self.box = document, box
        self.status = plain_label(wrap=True)
        self.cost = Table("Cost", ("", "Original", "This build", "Change"))
        titles = ("Layer (tick it to keep f32)", "Stored as", "Weights", "Error")
        self.layers = Table("Layers", titles, hint="No layer is compressed.")
        self.layers.headerItem().setToolTip(3, "The RMS change of its weights, over their RMS")
        bar = row(plain_label("Weights"), box, self.status)
        bar.setStretch(2, 1)
        layout = column(self, 4, (6, 4, 6, 4))
        layout.addLayout(bar)
        layout.addWidget(beside((self.cost, 1), (self.layers, 1)), 1)
        box.show()
        precision.status.watch(self._show_status)
        precision.cost.watch(self._show_cost)
        precision.layers.watch(self._show_layers)
        self.layers.itemChanged.connect(self._on_ticked)

    def _show_status(self, text: str) -> None:
        self.status.setText(text)
        self.cost.hint = "" if text else _NO_COST
        self.cost.viewport().update()

    def _show_cost(self, cost: PrecisionCost | None) -> None:
        self.cost.clear()
        for texts in cost.rows() if cost else ():
            self.cost.add_row(*texts)

    def _show_layers(self, layers: tuple[StoredLayer, ...]) -> None:
        """Those that are kept come first, and then the largest errors."""
        kept = self._document.recipe.full_precision
        self.layers.blockSignals(True)
        self.layers.clear()
        for layer in sorted(layers, key=lambda each: (each.precision != "f32", -each.error)):
            figures = layer.precision, f"{layer.count:,}", f"{layer.error:.2%}"
            item = self.layers.add_row(layer.name, *figures)
            state = Qt.CheckState.Checked if layer.name in kept else Qt.CheckState.Unchecked
            item.setCheckState(0, state)
        self.layers.blockSignals(False)

    def _on_ticked(self, item: QTreeWidgetItem) -> None:
        recipe, name = self._document.recipe, item.text(0)
        kept = tuple(each for each in recipe.full_precision if each != name)
        if item.checkState(0) == Qt.CheckState.Checked:
            kept += (name,)
        self._document.change("Full Precision", replace(recipe, full_precision=kept))
