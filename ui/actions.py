"""Everything that the user can ask for, and its place in the menus."""

from PySide6.QtGui import QAction, QKeySequence
from PySide6.QtWidgets import QMainWindow, QMenu


class Actions:
    def __init__(self, window: QMainWindow) -> None:
        menus = window.menuBar()
        menu = menus.addMenu("&File")
        self.open = _add(menu, "&Open Model…", "Ctrl+O", "Open")
        self.recent = menu.addMenu("Open &Recent")
        menu.addSeparator()
        self.open_pipeline = _add(menu, "Open &Pipeline…", "Ctrl+Shift+O")
        self.save_pipeline = _add(menu, "&Save Pipeline", "Ctrl+S")
        self.save_pipeline_as = _add(menu, "Save Pipeline &As…", "Ctrl+Shift+S")
        menu.addSeparator()
        self.export = _add(menu, "&Export .vmfb…", "Ctrl+E", "Export")
        self.export_folder = _add(menu, "Export &Folder…", "Ctrl+Shift+E")
        self.save_ir = _add(menu, "Save This Step's Full &IR…")
        self.open_ir = _add(menu, "Open This Step's IR as a &Model…")
        self.copy_command = _add(menu, "Copy This Step as a Stock Comman&d…")
        self.save_outputs = _add(menu, "Save O&utputs…")
        self.save_plot = _add(menu, "Save Plot as P&NG…", "", "PNG…")
        self.save_data = _add(menu, "Save Data as &CSV…", "", "CSV…")
        menu.addSeparator()
        self.quit = _add(menu, "&Quit", "Ctrl+Q")

        menu = menus.addMenu("&Edit")
        self.undo = _add(menu, "&Undo", "Ctrl+Z")
        self.redo = _add(menu, "&Redo", "Ctrl+Shift+Z")
        self.redo.setShortcuts([QKeySequence("Ctrl+Shift+Z"), QKeySequence("Ctrl+Y")])
        menu.addSeparator()
        self.move_up = _add(menu, "Move Step U&p", "Ctrl+Up")
        self.move_down = _add(menu, "Move Step &Down", "Ctrl+Down")
        self.toggle = _add(menu, "&Enable or Disable Step", "Ctrl+/")
        self.repeat = _add(menu, "Repea&t Step", "Ctrl+D")
        self.reset = _add(menu, "Reset &Step", "Ctrl+Backspace")
        self.reset_all = _add(menu, "Reset &All Steps", "", "Reset")

        menu = menus.addMenu("&View")
        self.previous_step = _add(menu, "&Previous Step", "Alt+Up")
        self.next_step = _add(menu, "&Next Step", "Alt+Down")
        self.previous_change = _add(menu, "Previous Change", "Shift+F7")
        self.next_change = _add(menu, "Next &Change", "F7")
        self.pin = _add(menu, "P&in This Step's IR", "Ctrl+P")
        menu.addSeparator()
        self.find = _add(menu, "&Find in IR", "Ctrl+F")
        self.find_next = _add(menu, "Find Next", "F3")
        self.find_previous = _add(menu, "Find Previous", "Shift+F3")
        self.find_step = _add(menu, "Find the First &Step with This Text", "Ctrl+Shift+F")
        self.jump = _add(menu, "&Go to Function or Kernel", "Ctrl+G")
        menu.addSeparator()
        self.palette = _add(menu, "C&ommand Palette…", "Ctrl+Shift+P")

        menu = menus.addMenu("&Build")
        self.compile = _add(menu, "&Compile", "Ctrl+B")
        self.run_to_step = _add(menu, "Run to This &Step", "Ctrl+Return")
        self.cancel = _add(menu, "C&ancel", "Ctrl+.")
        menu.addSeparator()
        self.dimensions = _add(menu, "&Dimensions…")
        self.flags = _add(menu, "Compiler &Flags…", "", "Flags")
        self.timeout = _add(menu, "&Time-out…")

        menu = menus.addMenu("&Run")
        self.run = _add(menu, "&Run Model", "Ctrl+R", "Run")
        self.compare = _add(menu, "&Compare with the Last Pipeline", "Ctrl+Shift+R", "Compare")
        self.pause = _add(menu, "&Pause", "F6")
        self.pause.setCheckable(True)
        self.stop = _add(menu, "&Stop", "Shift+F6")
        self.clear_runs = _add(menu, "C&lear the Plots", "", "Clear")
        menu.addSeparator()
        self.tune = _add(menu, "&Tune", "Ctrl+T")
        self.stop_tuning = _add(menu, "Stop Tuning and &Keep the Best", "", "Stop")

        menu = menus.addMenu("&Kernel")
        self.profile = _add(menu, "&Profile Kernels", "Ctrl+K", "Profile")
        menu.addSeparator()
        self.tiles = _add(menu, "&Tile Sizes…", "", "Tile Sizes…")
        self.edit_kernel = _add(menu, "&Edit Kernel IR…", "", "Edit IR…")
        self.reset_kernel = _add(menu, "&Reset Kernel", "", "Reset")
        self.scripts = _add(menu, "Transform &Script or Tuning Spec…", "", "Scripts…")

        menu = menus.addMenu("&Check")
        self.check = _add(menu, "&Check Against the Source", "Ctrl+Shift+C", "Check")
        self.check_builds = _add(menu, "Check After &Each Build")
        self.check_builds.setCheckable(True)
        menu.addSeparator()
        self.blame = _add(menu, "&Blame", "Ctrl+Shift+B")
        self.reduce = _add(menu, "&Reduce")
        self.save_reduced = _add(menu, "Save Reduced &Model…", "", "Save Model…")
        self.save_report = _add(menu, "Save B&ug Report…", "", "Bug Report…")
        sides = menu.addMenu("Compare &Pipeline With")
        self.side_last = _add(sides, "The &Last Pipeline")
        self.side_stock = _add(sides, "&Stock IREE")
        self.side_file = _add(sides, "A Pipeline &File…", "", "A Pipeline File…")

        self.taking_a_step = (self.save_ir, self.open_ir, self.copy_command)
        self.sides = (self.side_last, self.side_stock, self.side_file)
        self.editing_a_kernel = (self.tiles, self.edit_kernel, self.reset_kernel)
        self.editing_a_step = (self.move_up, self.move_down, self.toggle, self.repeat)
        self.needing_a_model = (
            *(self.open_pipeline, self.save_pipeline, self.save_pipeline_as, self.export),
            *(self.previous_step, self.next_step, self.previous_change, self.next_change, self.pin),
            *(self.find, self.find_next, self.find_previous, self.jump),
            *(self.compile, self.run, self.flags, self.tune, self.profile, self.scripts),
            *(self.export_folder, self.check, self.side_stock, self.side_file),
        )


def _add(menu: QMenu, text: str, keys: str = "", button_text: str = "") -> QAction:
    action = menu.addAction(text)
    action.setShortcut(QKeySequence(keys))
    name = text.replace("&", "").removesuffix("…")
    action.setIconText(button_text or name)
    action.setToolTip(f"{name} ({keys})" if keys else name)
    return action
