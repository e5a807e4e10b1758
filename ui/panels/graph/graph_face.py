"""A step's graph, with the choice of its function, a legend, and the list of its changes."""

from bisect import bisect_left, bisect_right
from collections.abc import Collection
from functools import partial

from PySide6.QtCore import QStringListModel, Qt, Signal
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QCheckBox, QComboBox, QLabel, QListView, QSizePolicy, QWidget

from passbench.app.session.reading import Reading
from passbench.engine.ir.comparison import IrComparison
from passbench.engine.ir.graph.loading import load_graph
from passbench.engine.ir.graph.ops import Role
from passbench.engine.ir.graph.step_graph import Change, GraphOp, StepGraph
from passbench.engine.jobs.control import Control
from passbench.engine.model.graph import printable
from passbench.ui.panels.graph.change_list import ChangeList, OpDetails, ink_of
from passbench.ui.panels.graph.op_boxes import SIGNS, diagram_of
from passbench.ui.panels.graph.op_view import OpView
from passbench.ui.panels.model.graph_boxes import Diagram
from passbench.ui.panels.model.graph_layout import GraphLayout, layout_of
from passbench.ui.widgets.construction import above, beside, column, having, row
from passbench.ui.widgets.icons import icon_button
from passbench.ui.widgets.job_slot import JobSlot
from passbench.ui.widgets.labels import ElidedLabel, counted, short_kernel_name, tooltip
from passbench.ui.widgets.theme import current_theme

_MEANINGS = (
    "Fused: a dispatch that has taken in ops, or an op that now does the work of several.",
    "Added: also a new dispatch round a single op.",
    "Changed: the same op, with other types, attributes or contents.",
)
_NO_GRAPH = "This text has no function of MLIR or ONNX, so it has no graph."


class GraphFace(QWidget):
    """It reads a comparison only while it is on screen. Its signals give a GraphOp."""

    op_chosen = Signal(object)
    op_opened = Signal(object)

    def __init__(self, reading: Reading) -> None:
        super().__init__()
        self._shows_all = reading.shows_all
        self._comparison: IrComparison | None = None
        self._function = ""
        self._is_stale = False
        # Their ops are selected once the graph is there. It goes to the function of the first.
        self._line: int | None = None
        self._lines: Collection[int] = ()
        self.loader = JobSlot(self)
        self.view = OpView()
        self.changes = ChangeList()
        self.details = OpDetails()
        self.title = ElidedLabel(bold=True)
        self.functions = _function_box()
        self.legend = having(QLabel(), textFormat=Qt.TextFormat.RichText)
        self.legend.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        self.legend.setToolTip(tooltip(*_MEANINGS))
        self.constants = QCheckBox("Constants")
        fit = icon_button("fit", "Show it all (0)")
        bar = row(self.functions, self.legend, self.constants, fit)
        bar.setStretch(1, 1)
        bar.setSpacing(8)
        bar.setContentsMargins(6, 2, 2, 2)
        self.title.setContentsMargins(8, 2, 8, 2)
        layout = column(self, 0)
        layout.addWidget(self.title)
        layout.addLayout(bar)
        side = above((self.changes, 3), (self.details, 2))
        layout.addWidget(beside((self.view, 2), (side, 1)), 1)
        self.setFocusProxy(self.view)
        fit.clicked.connect(self.view.fit)
        self._connect()

    @property
    def graph(self) -> StepGraph:
        return self.view.graph

    def show_comparison(self, comparison: IrComparison | None) -> None:
        if comparison is not self._comparison:
            self._comparison = comparison
            self._line = None
            self._lines = ()
            self._load()

    def show_function(self, name: str) -> None:
        """Later steps show it too, as long as they have it."""
        self._function = name
        if name != self.graph.function or self.loader.busy:
            self._load()

    def go_to_line(self, line: int) -> None:
        """Select the op that has this line of the new text, in whichever function it is."""
        self._line = line
        self._select_wanted()

    def select_lines(self, lines: Collection[int]) -> None:
        """Select the ops of this function that have any of them."""
        self._lines = lines
        self._select_wanted()

    def go_to_change(self, direction: int) -> None:
        changed = [position for position, op in enumerate(self.graph.ops) if op.change]
        if changed:
            changed = changed[::direction]
            here = min(self.view.selected, default=changed[0] - direction)
            self._choose(next((n for n in changed if (n - here) * direction > 0), changed[0]))

    def restyle(self) -> None:
        muted = current_theme().muted.name()
        entries = []
        for change, count in self.graph.counts().items():
            colour = ink_of(change).name()
            label = f"{SIGNS[change]}&nbsp;{count:,}&nbsp;{change}"
            entries += [f'<b style="color:{colour}">{label}</b>'] if count else []
        shown = len(self.graph.ops) - self.graph.counts()[Change.REMOVED]
        entries.append(f'<span style="color:{muted}">{counted(shown, "op")}</span>')
        self.legend.setText(" &nbsp; ".join(entries) if self.graph.ops else "")

    def showEvent(self, event: QShowEvent) -> None:
        if self._is_stale:
            self._load()

    def _connect(self) -> None:
        self.loader.done.connect(lambda loaded: self._show(*loaded))
        self.loader.failed.connect(self._show_nothing)
        self.functions.activated.connect(self._choose_function)
        self.view.function_wanted.connect(self.show_function)
        self.view.op_clicked.connect(self._choose)
        self.view.op_opened.connect(lambda position: self.op_opened.emit(self.graph.ops[position]))
        self.changes.op_chosen.connect(self._choose)
        self._shows_all.watch(self.constants.setChecked)
        self._shows_all.changed.connect(self._load)
        self.constants.toggled.connect(lambda on: self._shows_all.set(on))

    def _load(self) -> None:
        self.loader.abandon()
        self._is_stale = not self.isVisible()
        if self._is_stale or not self._comparison:
            self._show_nothing("Loading…")
            return
        self.legend.setText("Loading…")
        self.loader.start(
            partial(_laid_out, self._comparison, self._function, self._shows_all.value)
        )

    def _show_nothing(self, why: str) -> None:
        empty = Diagram([], [], [])
        self._show_graph(StepGraph(), empty, layout_of(empty))
        self.view.hint = why

    def _show(self, graph: StepGraph, diagram: Diagram, layout: GraphLayout) -> None:
        self.view.hint = "This function has only constants." if graph.functions else _NO_GRAPH
        self._show_graph(graph, diagram, layout)
        self._select_wanted()

    def _show_graph(self, graph: StepGraph, diagram: Diagram, layout: GraphLayout) -> None:
        self.view.show_graph(graph, diagram, layout)
        self.changes.show_graph(graph, bool(self._comparison and self._comparison.before))
        self.details.show_op(None)
        names = [each.name for each in graph.functions]
        titles = [_title_of(name, name in graph.changed) for name in names]
        self.functions.setModel(QStringListModel(titles, self.functions))
        self.functions.setCurrentIndex(names.index(graph.function) if names else -1)
        self.functions.setEnabled(bool(names))
        left_out = f"{graph.hidden:,} are left out, and {graph.hidden_changes:,} changes of theirs."
        self.constants.setToolTip(tooltip("Show constants, sizes, casts and the like.", left_out))
        self.restyle()

    def _select_wanted(self) -> None:
        if self.loader.busy or self._is_stale:
            return
        graph = self.graph
        if self._line is not None:
            if (function := graph.function_at(self._line)) not in ("", graph.function):
                self.show_function(function)
                return
            found = graph.op_at(self._line)
            self._select([] if found is None else [found])
        elif self._lines:
            kept = ((n, op) for n, op in enumerate(graph.ops) if op.change is not Change.REMOVED)
            lines = sorted(self._lines)
            self._select([n for n, op in kept if _has_any(op, lines)])
        self._line = None
        self._lines = ()

    def _select(self, ops: list[int]) -> None:
        self.view.select(ops)
        self.details.show_op(self.graph.ops[ops[0]] if ops else None)

    def _choose(self, position: int) -> None:
        self._select([position])
        self.op_chosen.emit(self.graph.ops[position])

    def _choose_function(self, index: int) -> None:
        self.show_function(self.graph.functions[index].name)


def _laid_out(
    comparison: IrComparison, function: str, shows_all: bool, control: Control
) -> tuple[StepGraph, Diagram, GraphLayout]:
    graph = load_graph(comparison.before, comparison.after, function, shows_all, control)
    control.raise_if_cancelled()
    diagram = diagram_of(graph)
    return graph, diagram, layout_of(diagram)


def _has_any(op: GraphOp, lines: list[int]) -> bool:
    """The `lines` are in order. Those inside a loop belong to the ops there."""
    last = op.line if op.role is Role.REGION else op.last
    return bisect_left(lines, op.line) < bisect_right(lines, last)


def _title_of(function: str, is_changed: bool) -> str:
    return ("● " if is_changed else "") + printable(short_kernel_name(function))


def _function_box() -> QComboBox:
    name = "Function of the graph"
    box = having(QComboBox(), accessibleName=name, maxVisibleItems=24, minimumContentsLength=16)
    box.setToolTip(f"{name}. ● marks those that the step has changed.")
    box.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
    # Otherwise Qt measures each of what may be thousands of rows.
    box.setStyleSheet("combobox-popup: 0")
    box.setView(having(QListView(), uniformItemSizes=True, minimumWidth=440))
    return box
