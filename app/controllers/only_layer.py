"""The commands that limit the diffs to the selected source nodes, or to their dispatch."""

from passbench.app.controllers.context import Context, Controller
from passbench.app.session.conditions import Condition
from passbench.app.session.selection import Pane
from passbench.engine.trace.layer_diffs import Layer, is_kernel, kernel_at
from passbench.ui.panels.ir.ir_panel import IrPanel


def offer_limit(panel: IrPanel, tab: Context) -> None:
    """For the pane of the steps, once the page has all its commands."""
    commands = tab.page.commands
    panel.offer_limit(tab.session.limit, commands["only_layer"], commands["only_dispatch"])


class OnlyLayer(Controller):
    """The limit moves to a node or a kernel that the user chooses, but not with a click in IR."""

    def __init__(self, tab: Context) -> None:
        super().__init__(tab)
        session = tab.session
        self._nodes = nodes = session.nodes
        self._layer = layer = session.limit.layer
        self._clicked: int | None = None
        has_nodes = Condition(
            lambda: nodes.selected.value or layer.value, nodes.selected.changed, layer.changed
        )
        has_kernel = Condition(
            lambda: nodes.kernels.value or self._is_dispatch, nodes.kernels.changed, layer.changed
        )
        add = tab.page.commands.add
        self._of_nodes = add(
            "only_layer", "only layer", "Only This La&yer", self._toggle, "Alt+L", enabled=has_nodes
        )
        self._of_kernel = add(
            "only_dispatch",
            "only layer",
            "Only This Dispatch",
            self._toggle_dispatch,
            "Alt+Shift+L",
            enabled=has_kernel,
        )
        for command in (self._of_nodes, self._of_kernel):
            command.setCheckable(True)
        layer.changed.connect(self._check_commands)
        nodes.chosen.connect(self._on_node)
        session.kernels.chosen.changed.connect(self._on_kernel)
        session.ir.line_clicked.connect(self._note_click)
        session.ir.loaded.connect(lambda: self._note_click(None))

    @property
    def _is_dispatch(self) -> bool:
        return bool(self._layer.value and self._layer.value.kernel)

    def _note_click(self, line: int | None) -> None:
        self._clicked = line

    def _toggle(self) -> None:
        self._limit_to(None if self._layer.value else Layer(self._nodes.selected.value))

    def _toggle_dispatch(self) -> None:
        self._limit_to(None if self._is_dispatch else self._dispatch(self._likeliest_kernel()))

    def _limit_to(self, layer: Layer | None) -> None:
        self._layer.set(layer)
        if layer:
            self._session.selection.pane.set(Pane.STEP)

    def _check_commands(self) -> None:
        self._of_nodes.setChecked(self._layer.value is not None)
        self._of_kernel.setChecked(self._is_dispatch)

    def _dispatch(self, kernel: str) -> Layer:
        return Layer(self._nodes.of_kernels[kernel], kernel)

    def _likeliest_kernel(self) -> str:
        """Of the selected nodes': that of the clicked line, the chosen one, or the slowest."""
        kernels = [name for name, _, _ in self._nodes.kernels.value]
        origins = self._session.ir.origins.value
        clicked = kernel_at(origins, self._clicked) if origins and self._clicked is not None else ""
        for name in (clicked, self._session.kernels.chosen.value):
            if found := next((each for each in kernels if is_kernel(name, each)), None):
                return found
        return kernels[0]

    def _on_node(self) -> None:
        self._clicked = None
        if self._layer.value and self._nodes.selected.value:
            self._layer.set(Layer(self._nodes.selected.value))

    def _on_kernel(self) -> None:
        self._clicked = None
        kernel = self._session.kernels.chosen.value
        if self._is_dispatch and kernel in self._nodes.of_kernels:
            self._layer.set(self._dispatch(kernel))
