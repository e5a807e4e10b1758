"""Two pipelines side by side: their figures, and the places whose IR can be compared."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QWidget

from passbench.app.session.comparison import PipelineComparison
from passbench.app.session.observers import follow
from passbench.ui.widgets.commands import Commands
from passbench.ui.widgets.construction import beside, column, row
from passbench.ui.widgets.labels import plain_label, short_kernel_name, short_pass_name, tooltip
from passbench.ui.widgets.tables import Table

_INVITATION = (
    "Choose another pipeline or IREE to see where it parts from this one, and what that costs."
)


class ComparePanel(QWidget):
    def __init__(self, comparison: PipelineComparison, commands: Commands) -> None:
        super().__init__()
        self._comparison = comparison
        self.summary = plain_label(wrap=True)
        self.figures = Table("Figures", ("", "This pipeline", "The other"))
        self.figures.setSelectionMode(Table.SelectionMode.NoSelection)
        self.places = Table("Places to compare", ("IR after", "The two are"), range(0))
        self.one_sided = Table(
            "Passes and kernels on one side",
            ("Pass or kernel", "It is"),
            range(0),
            "Both have the same passes and kernels.",
        )
        self.one_sided.setSelectionMode(Table.SelectionMode.NoSelection)
        self.one_sided.setTextElideMode(Qt.TextElideMode.ElideMiddle)
        self._halves = beside((self.figures, 9), (self.places, 6), (self.one_sided, 8))
        layout = column(self, 4, (6, 4, 6, 4))
        others = commands.buttons(
            "side_last", "side_stock", "side_file", "side_compiler", "side_installed"
        )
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
        self.one_sided.clear()
        self._halves.setVisible(both is not None)
        self.summary.setText(str(both) if both else message or _INVITATION)
        self.figures.headerItem().setText(2, both.other if both else "The other")
        if both:
            for cells in both.rows():
                self.figures.add_row(*cells)
            for kind, name, side in both.only_on_one_side():
                short = short_pass_name(name.rpartition("/")[2], name.partition("/")[0])
                item = self.one_sided.add_row(
                    short if kind == "Pass" else short_kernel_name(name), side
                )
                item.setToolTip(0, tooltip(f"{kind} {name}"))
            for place in both.places:
                state = "the same" if place.ours == place.theirs else "different"
                self.places.add_row(
                    place.title, state if place.ours and place.theirs else "not both there"
                )
            self.places.choose_row(self._comparison.place_index)
        self.places.blockSignals(False)
