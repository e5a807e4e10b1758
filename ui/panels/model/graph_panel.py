"""The model's graph, with the choice of its colours and of how far it is folded."""

import html
import math
from collections.abc import Sequence

from PySide6.QtCore import Qt
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QComboBox, QLabel, QSizePolicy, QWidget

from passbench.app.session.nodes import Nodes, Shading
from passbench.app.session.observers import follow
from passbench.engine.measuring.reports import rounded
from passbench.engine.model.graph import SourceGraph
from passbench.ui.panels.model.graph_boxes import KINDS
from passbench.ui.panels.model.graph_picture import shade
from passbench.ui.panels.model.graph_view import GraphView
from passbench.ui.widgets.construction import column, having, row

_DEPTHS = ("All nodes", "Modules", "Modules, 2 deep", "Modules, 3 deep")
_MEANINGS = {
    Shading.TIME: "A kernel's time is shared equally among its nodes",
    Shading.ERROR: "The error as a multiple of the tolerance, with every value exposed",
}


class GraphPanel(QWidget):
    def __init__(self, nodes: Nodes) -> None:
        super().__init__()
        self._nodes, self.view = nodes, GraphView()
        self.shading = having(QComboBox(), accessibleName="Colour of the nodes")
        self.shading.addItems([f"Colour by {each}" for each in Shading])
        self.folding = having(QComboBox(), accessibleName="Folding of modules")
        self.folding.addItems(_DEPTHS)
        self.legend = having(QLabel(), textFormat=Qt.TextFormat.RichText)
        self.legend.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        self.bar = row(self.shading, self.folding, self.legend)
        self.bar.setStretch(2, 1)
        self.bar.setSpacing(6)
        layout = column(self, 4)
        layout.addLayout(self.bar)
        layout.addWidget(self.view, 1)
        self.setFocusProxy(self.view)
        self.shading.activated.connect(lambda index: nodes.shading.set(list(Shading)[index]))
        self.folding.activated.connect(self.view.fold_to)
        follow(
            self._shade, nodes.shading.changed, nodes.figures.changed, nodes.why_no_figures.changed
        )

    def show_graph(self, graph: SourceGraph) -> None:
        self.view.show_graph(graph, self._nodes.input_types)
        self.folding.setCurrentIndex(0)
        self._shade()

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._show_legend()

    def _shade(self) -> None:
        nodes, graph = self._nodes, self._nodes.graph.value
        shading, known = nodes.shading.value, nodes.figures.value
        self.shading.setCurrentIndex(list(Shading).index(shading))
        named = enumerate(node.name for node in (graph.nodes if graph else ()))
        figures = {position: known[name] for position, name in named if name in known}
        summary = _total_time if shading is Shading.TIME else _worst_error
        self.view.shade_by(None if shading is Shading.KIND else figures, summary)
        self._show_legend()

    def _show_legend(self) -> None:
        """It is left out where it does not fit, except in the tooltip."""
        shading, why = self._nodes.shading.value, self._nodes.why_no_figures.value
        if shading is Shading.KIND:
            text = " &nbsp;".join(
                f"{_swatch(colour)} {kind}" for kind, (colour, _) in KINDS.items()
            )
        else:
            scale = "".join(_swatch(shade(step / 4).name()) for step in range(5))
            text = html.escape(why) or f"Least {scale} most. &nbsp;{_MEANINGS[shading]}."
        self.legend.setText(text)
        self.legend.setToolTip(f"<qt>{text}</qt>")
        if not why and self.legend.sizeHint().width() > self.legend.width():
            self.legend.clear()


def _swatch(colour: str) -> str:
    return f'<span style="color:{colour}">■</span>'


def _total_time(seconds: Sequence[float]) -> tuple[float, str]:
    milliseconds = 1000 * sum(seconds)
    return sum(seconds), "<0.01 ms" if milliseconds < 0.01 else f"{rounded(milliseconds)} ms"


def _worst_error(excesses: Sequence[float]) -> tuple[float, str]:
    """The colour goes by its order of magnitude, from a thousandth to a thousand."""
    worst = max(excesses)
    return math.log10(min(max(worst, 1e-3), 1e3)) + 3, f"{worst:.2g}×"
