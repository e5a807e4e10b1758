"""Everything that the user can ask for. `menu_bars.py` gives each its place."""

from PySide6.QtGui import QActionGroup
from PySide6.QtWidgets import QMenu, QWidget

from passbench.ui.widgets.menus import action, switch
from passbench.ui.widgets.theme import THEMES


class WindowActions:
    """Those that all tabs share."""

    def __init__(self, owner: QWidget) -> None:
        self.open = action(owner, "&Open…", "Ctrl+O", "Open")
        self.recent = QMenu("Open &Recent", owner)
        self.reopen = action(owner, "Reopen the &Last Tabs", "Ctrl+Shift+T")
        self.save_workspace = action(owner, "Save &Workspace…", "Ctrl+Alt+S")
        self.close_tab = action(owner, "Close &Tab", "Ctrl+W")
        self.quit = action(owner, "&Quit", "Ctrl+Q")
        self.next_tab = action(owner, "Ne&xt Tab", "Ctrl+Tab; Ctrl+PgDown")
        self.previous_tab = action(owner, "Previous Ta&b", "Ctrl+Shift+Tab; Ctrl+PgUp")
        self.palette = action(owner, "C&ommand Palette…", "Ctrl+Shift+P")
        self.timeout = action(owner, "&Time-out…")
        self.check_builds = switch(owner, "Check After &Each Build")
        self.copy_error = action(owner, "&Copy the Last Internal Error")
        self.about = action(owner, "&About Passbench")
        self.themes = {name: switch(owner, title) for name, title in THEMES.items()}
        group = QActionGroup(owner)
        for each in self.themes.values():
            group.addAction(each)


class RunActions:
    """Those of any tab that can run something."""

    def __init__(self, owner: QWidget) -> None:
        self.run = action(owner, "&Run Model", "Ctrl+R", "Run")
        self.pause = switch(owner, "&Pause", "F6")
        self.stop = action(owner, "&Stop", "Shift+F6")
        self.clear_runs = action(owner, "C&lear the Plots", "", "Clear")
        self.save_outputs = action(owner, "Save O&utputs…")
        self.save_plot = action(owner, "Save Plot as P&NG…", "", "PNG…")
        self.save_data = action(owner, "Save Data as &CSV…", "", "CSV…")


class Actions(RunActions):
    """Those of a model's tab."""

    def __init__(self, owner: QWidget) -> None:
        super().__init__(owner)
        self.open_pipeline = action(owner, "Open &Pipeline…", "Ctrl+Shift+O")
        self.save_pipeline = action(owner, "&Save Pipeline", "Ctrl+S")
        self.save_pipeline_as = action(owner, "Save Pipeline &As…", "Ctrl+Shift+S")
        self.export = action(owner, "&Export .vmfb…", "Ctrl+E", "Export")
        self.export_folder = action(owner, "Export &Folder…", "Ctrl+Shift+E")
        self.save_ir = action(owner, "Save This Step's Full &IR…")
        self.open_ir = action(owner, "Open This Step's IR as a &Model…")
        self.copy_command = action(owner, "Copy This Step as a Stock Comman&d…")

        self.undo = action(owner, "&Undo", "Ctrl+Z")
        self.redo = action(owner, "&Redo", "Ctrl+Shift+Z; Ctrl+Y")
        self.move_up = action(owner, "Move Step U&p", "Ctrl+Up")
        self.move_down = action(owner, "Move Step &Down", "Ctrl+Down")
        self.toggle = action(owner, "&Enable or Disable Step", "Ctrl+/")
        self.repeat = action(owner, "Repea&t Step", "Ctrl+D")
        self.insert = action(owner, "&Insert a Pass", "Ctrl+I")
        self.options = action(owner, "Edit the Step's &Options", "Alt+Return")
        self.reset = action(owner, "Reset &Step", "Ctrl+Backspace")
        self.reset_all = action(owner, "Reset &All Steps", "", "Reset")

        self.search_steps = action(owner, "Searc&h Steps", "Ctrl+L")
        self.previous_step = action(owner, "&Previous Step", "Alt+Up")
        self.next_step = action(owner, "&Next Step", "Alt+Down")
        self.previous_change = action(owner, "Previous Change", "Shift+F7")
        self.next_change = action(owner, "Next &Change", "F7")
        self.pin = action(owner, "P&in This Step's IR", "Ctrl+P")
        self.find = action(owner, "&Find in IR", "Ctrl+F")
        self.find_next = action(owner, "Find Next", "F3")
        self.find_previous = action(owner, "Find Previous", "Shift+F3")
        self.find_step = action(owner, "Find the First &Step with This Text", "Ctrl+Shift+F")
        self.jump = action(owner, "&Go to Function or Kernel", "Ctrl+G")

        self.compile = action(owner, "&Compile", "Ctrl+B")
        self.run_to_step = action(owner, "Run to This &Step", "Ctrl+Return")
        self.dimensions = action(owner, "&Dimensions…")
        self.flags = action(owner, "Compiler &Flags…", "Ctrl+,", "Flags")

        self.compare = action(owner, "&Compare with the Last Pipeline", "Ctrl+Shift+R", "Compare")
        self.tune = action(owner, "&Tune", "Ctrl+T")
        self.stop_tuning = action(owner, "Stop Tuning and &Keep the Best", "", "Stop")

        self.profile = action(owner, "&Profile Kernels", "Ctrl+K", "Profile")
        self.tiles = action(owner, "&Tile Sizes…", "", "Tile Sizes…")
        self.edit_kernel = action(owner, "&Edit Kernel IR…", "", "Edit IR…")
        self.reset_kernel = action(owner, "&Reset Kernel", "", "Reset")
        self.scripts = action(owner, "Transform &Script or Tuning Spec…", "", "Scripts…")

        self.check = action(owner, "&Check Against the Source", "Ctrl+Shift+C", "Check")
        self.blame = action(owner, "&Blame", "Ctrl+Shift+B")
        self.reduce = action(owner, "&Reduce")
        self.save_reduced = action(owner, "Save Reduced &Model…", "", "Save Model…")
        self.save_report = action(owner, "Save B&ug Report…", "", "Bug Report…")
        self.side_last = action(owner, "The &Last Pipeline")
        self.side_stock = action(owner, "&Stock IREE")
        self.side_file = action(owner, "A Pipeline &File…", "", "A Pipeline File…")

        self.taking_a_step = (self.save_ir, self.open_ir, self.copy_command)
        self.sides = (self.side_last, self.side_stock, self.side_file)
        self.editing_a_kernel = (self.tiles, self.edit_kernel, self.reset_kernel)
        self.editing_a_step = (self.move_up, self.move_down, self.toggle, self.repeat)
