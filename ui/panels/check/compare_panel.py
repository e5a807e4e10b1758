"""Two pipelines side by side: their figures, and the places whose IR can be compared."""

from PySide6.QtWidgets import QWidget

from passbench.app.session.comparison import Comparison
from passbench.app.session.observers import follow
from passbench.ui.widgets.commands import Commands
from passbench.ui.widgets.construction import beside, column, row
from passbench.ui.widgets.labels import plain_label
from passbench.ui.widgets.tables import Table

_INVITATION = "Choose another pipeline to see where it parts from this one, and what that costs."


class ComparePanel(QWidget):
    def __init__(self, comparison: Comparison, commands: Commands) -> None:
        super().__init__()
        self._comparison = comparison
        self.summary = plain_label(wrap=True)
        self.figures = Table("Figures", ("", "This pipeline", "The other"))
        self.figures.setSelectionMode(Table.SelectionMode.NoSelection)
        self.places = Table("Places to compare", ("IR after", "The two are"), range(0))
        self._halves = beside((self.figures, 1), (self.places, 1))
        layout = column(self, 4, (6, 4, 6, 4))
        others = commands.buttons("side_last", "side_stock", "side_file")
        layout.addLayout(row(plain_label("Compare with"), *others, None))
        layout.addWidget(self.summary)
        layout.addWidget(self._halves, 1000)
        layout.addStretch(1)
        self.places.currentItemChanged.connect(self._choose)
        self.places.clicked.connect(self._choose)
        follow(self._show, comparison.changed)

    def _choose(self) -> None:
        self._comparison.choose_place(self.places.current_row)

    def _show(self) -> None:
        both, message = self._comparison.sides, self._comparison.message
        self.places.blockSignals(True)
        self.figures.clear()
        self.places.clear()
        self._halves.setVisible(both is not None)
        self.summary.setText(str(both) if both else message or _INVITATION)
        self.figures.headerItem().setText(2, both.other if both else "The other")
        if both:
            for cells in both.rows():
                self.figures.add_row(*cells)
            for place in both.places:
                state = "the same" if place.ours == place.theirs else "different"
                self.places.add_row(
                    place.title, state if place.ours and place.theirs else "not both there"
                )
            self.places.choose_row(self._comparison.place_index)
        self.places.blockSignals(False)
