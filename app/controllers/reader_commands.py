"""The commands that read IR, in a model's tab and in a log's."""

from collections.abc import Callable

from passbench.app.session.reading import Reading
from passbench.ui.panels.graph.ir_pane import IrPane
from passbench.ui.panels.ir.code_view import CodeView
from passbench.ui.shell.run_page import RunPage
from passbench.ui.widgets.menus import menu

_FOLDS = (
    *("fold", "fold_constants", "fold_attributes", None),
    *("fold_region", "fold_functions", "unfold"),
)
_CONTEXT_MENU = ("definition", "back", "next_use", "fold_region")
_OF_AN_OP = ("previous_op_change", "next_op_change")


class ReaderCommands:
    """They act on the panel that `shown` gives."""

    def __init__(self, page: RunPage, reading: Reading, shown: Callable[[], IrPane]) -> None:
        self._page, self._reading, self._shown = page, reading, shown
        self._add_view_commands()
        self._add_moving_commands()

    def new_panel(self, *, follows_ops: bool = False) -> IrPane:
        panel, commands = IrPane(self._reading), self._page.commands
        for name in _FOLDS:
            if name:
                panel.bar.folds.addAction(commands[name])
            else:
                panel.bar.folds.addSeparator()
        for view in (panel.view.before, panel.view.after):
            view.addActions([commands[name] for name in _CONTEXT_MENU])
        if follows_ops:
            panel.view.after.addActions([commands[name] for name in _OF_AN_OP])
        return panel

    def _add_view_commands(self) -> None:
        commands, reading, view = self._page.commands, self._reading, self._view
        add, add_switch = commands.add, commands.add_switch
        add_switch("as_graph", "view IR", "As a &Graph", reading.as_graph, "Ctrl+Shift+G")
        add_switch("unified", "view IR", "Unifie&d Diff", reading.unified, "Alt+D")
        add_switch("wrap", "view IR", "Wrap &Long Lines", reading.wrap, "Alt+Z")
        add_switch("fold", None, "&Unchanged Lines", reading.fold_unchanged)
        add_switch("fold_constants", None, "Runs of &Constants", reading.fold_constants)
        add_switch("fold_attributes", None, "Long &Attributes", reading.fold_attributes)
        add("fold_region", None, "Fold This &Region", lambda: view().fold_at_cursor(), "Ctrl+[")
        text = "Fold All &Functions"
        add("fold_functions", None, text, lambda: self._shown().view.after.fold_functions())
        add("unfold", None, "Unfold A&ll", lambda: view().unfold_all(), "Ctrl+]")
        folds = menu(self._page, "&Fold", *(commands[name] if name else None for name in _FOLDS))
        zooms = (
            add("zoom_in", None, "Zoom &In", lambda: reading.zoom_by(1), "Ctrl+=; Ctrl++"),
            add("zoom_out", None, "Zoom &Out", lambda: reading.zoom_by(-1), "Ctrl+-"),
            add("zoom_reset", None, "&Normal Size", lambda: reading.zoom.set(0), "Ctrl+Alt+0"),
        )
        commands.place("view IR", folds, menu(self._page, "&Zoom", *zooms))

    def _add_moving_commands(self) -> None:
        add, shown, view = self._page.commands.add, self._shown, self._view
        add("previous_step", "walk", "&Previous Step", lambda: self._walk(-1), "Alt+Up")
        add("next_step", "walk", "&Next Step", lambda: self._walk(1), "Alt+Down")
        add("previous_change", "changes", "Previous Change", lambda: self._go(-1), "Shift+F7")
        add("next_change", "changes", "Next &Change", lambda: self._go(1), "F7")
        add("definition", "names", "Go to &Definition", lambda: view().go_to_definition(), "F12")
        add("back", "names", "Go &Back", lambda: view().go_back(), "Alt+Left")
        add("next_use", "names", "Next &Use", lambda: view().go_to_use(1), "Shift+F12")
        add("pin", "read IR", "P&in This Step's IR", lambda: shown().pin_ir(), "Ctrl+P")
        add("find", "find", "&Find in IR", lambda: shown().focus_search(), "Ctrl+F")
        add("find_next", "find", "Find Next", lambda: shown().find_again(), "F3")
        add("find_previous", "find", "Find Previous", lambda: shown().find_again(True), "Shift+F3")
        add("jump", "jump", "&Go to Function or Kernel", lambda: shown().jump.showPopup(), "Ctrl+G")

    def _view(self) -> CodeView:
        return self._shown().view.focused

    def _walk(self, direction: int) -> None:
        self._shown().step_requested.emit(direction)

    def _go(self, direction: int) -> None:
        self._shown().go_to_change(direction)
