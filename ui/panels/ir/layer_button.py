"""The button that limits a pane's diffs to one layer, and then names it."""

from PySide6.QtCore import Qt
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QToolButton

from passbench.engine.model.graph import printable
from passbench.engine.trace.layer_diffs import Layer
from passbench.ui.widgets.icons import SIZE, set_icon
from passbench.ui.widgets.labels import short_kernel_name, tooltip, without_mnemonic
from passbench.ui.widgets.menus import menu

_WIDEST_NAME = 100
_NAMES_IN_TOOLTIP = 12


class LayerButton(QToolButton):
    def __init__(self) -> None:
        super().__init__()
        self.setAutoRaise(True)
        self.setCheckable(True)
        self.setIconSize(SIZE)
        self.setAccessibleName("Only this layer")
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
        self.setPopupMode(QToolButton.ToolButtonPopupMode.MenuButtonPopup)
        set_icon(self, "layer")
        self._keys = ""
        self.hide()

    def offer(self, of_nodes: QAction, of_dispatch: QAction) -> None:
        self._keys = of_nodes.shortcut().toString()
        self.setMenu(menu(self, "", of_nodes, of_dispatch))
        self.clicked.connect(of_nodes.trigger)
        of_nodes.enabledChanged.connect(self.setEnabled)
        self.setEnabled(of_nodes.isEnabled())
        self.show()

    def show_layer(self, layer: Layer | None) -> None:
        self.setChecked(layer is not None)
        if layer is None:
            self.setText("Layer")
            hint = "First click an op, or select a node or a kernel."
            self.setToolTip(tooltip(f"Limit the diffs to one layer ({self._keys})", hint))
            return
        names = [printable(name) for name in ((layer.kernel,) if layer.kernel else layer.nodes)]
        more = f" +{len(names) - 1}" if len(names) > 1 else ""
        # A kernel's name starts with what tells it from others, and a node's ends with that.
        if layer.kernel:
            name, cut = short_kernel_name(names[0]), Qt.TextElideMode.ElideRight
        else:
            name, cut = names[0] + more, Qt.TextElideMode.ElideLeft
        self.setText(without_mnemonic(self.fontMetrics().elidedText(name, cut, _WIDEST_NAME)))
        hint = f"Click to see all layers again ({self._keys})"
        self.setToolTip(tooltip("The diffs are limited to", *names[:_NAMES_IN_TOOLTIP], hint))
