"""Two pipelines side by side: their figures, and the places whose IR can be compared."""

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QWidget

from passbench.engine.checks.pipelines import IrPair, SideBySide
from passbench.ui.widgets.actions import Actions
from passbench.ui.widgets.construction import beside, button_for, column, row
from passbench.ui.widgets.labels import plain_label
from passbench.ui.widgets.tables import Table

_INVITATION = "Choose another pipeline to see where it parts from this one, and what that costs."


class ComparePanel(QWidget):
    place_chosen = Signal()

    def __init__(self, commands: Actions) -> None:
        super().__init__()
        self.shown: SideBySide | None = None
        self.summary = plain_label(wrap=True)
        self.figures = Table("Figures", ("", "This pipeline", "The other"))
        self.figures.setSelectionMode(Table.SelectionMode.NoSelection)
        self.places = Table("Places to compare", ("IR after", "The two are"), range(0))
        self._halves = beside((self.figures, 1), (self.places, 1))
        layout = column(self, 4, (6, 4, 6, 4))
        layout.addLayout(row(plain_label("Compare with"), *map(button_for, commands.sides), None))
        layout.addWidget(self.summary)
        layout.addWidget(self._halves, 1000)
        layout.addStretch(1)
        self.places.currentItemChanged.connect(self.place_chosen)
        self.places.clicked.connect(self.place_chosen)
        self.show_sides(None, "")

    @property
    def place(self) -> IrPair | None:
        index = self.places.current_row
        return self.shown.places[index] if self.shown and index >= 0 else None

    def show_sides(self, both: SideBySide | None, message: str) -> None:
        self.shown = None
        self.figures.clear()
        self.places.clear()
        self.shown = both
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
            self.places.choose_row(0)
