"""The menus of each kind of page."""

from PySide6.QtWidgets import QMenu

from passbench.ui.shell.module_bench import ModuleBench
from passbench.ui.shell.page import Page
from passbench.ui.shell.run_page import RunPage
from passbench.ui.shell.workbench import Workbench
from passbench.ui.widgets.actions import WindowActions
from passbench.ui.widgets.menus import ChoiceMenu, Item, menu, switch_for


def menus_of(page: Page, shared: WindowActions) -> list[QMenu]:
    if isinstance(page, Workbench):
        own = _of_workbench(page, shared)
    elif isinstance(page, ModuleBench):
        commands = page.commands
        own = [
            _file(page, shared, page.choose_weights, None, *_saving(page)),
            _view(page, shared, page.panel_menu),
            _run(page, (page.trust, commands.run), page.cancel, shared.timeout),
        ]
    else:
        own = [_file(page, shared, page.cancel), _view(page, shared)]
    return [*own, menu(page, "&Help", shared.copy_error, shared.about)]


def _of_workbench(bench: Workbench, shared: WindowActions) -> list[QMenu]:
    do = bench.commands
    pipelines = (do.open_pipeline, do.save_pipeline, do.save_pipeline_as)
    exports = (do.export, do.export_folder, *do.taking_a_step, *_saving(bench))
    editing = (*do.editing_a_step, do.insert, do.options, do.reset, do.reset_all)
    unchanged = switch_for(bench.passes.show_unchanged, "Show &Unchanged Steps", "Ctrl+U")
    steps = (do.search_steps, unchanged, do.previous_step, do.next_step)
    which = ChoiceMenu("&Which IR", bench.ir.mode)
    bench.code_changed.connect(lambda: which.setEnabled(bench.shows_step))
    shown = (which, switch_for(bench.ir.fold, "Fold Lines"))
    reading = (*shown, do.previous_change, do.next_change, do.pin)
    finding = (do.find, do.find_next, do.find_previous, do.find_step, do.jump)
    choices = (bench.route_menu, ChoiceMenu("Tar&get", bench.target), do.dimensions, do.flags)
    random = switch_for(bench.check.random, "Reduce with Random &Weights")
    blaming = (do.blame, do.reduce, random, do.save_reduced, do.save_report)
    sides = menu(bench, "Compare &Pipeline With", *do.sides)
    building = (do.compile, do.run_to_step, bench.cancel)
    return [
        _file(bench, shared, *pipelines, None, *exports),
        menu(bench, "&Edit", do.undo, do.redo, None, *editing),
        _view(bench, shared, *steps, None, *reading, None, *finding, None, bench.panel_menu),
        menu(bench, "&Build", *building, None, *choices, shared.timeout),
        _run(
            bench, (do.run, do.compare), bench.run.setup.rivals_menu, None, do.tune, do.stop_tuning
        ),
        menu(bench, "&Kernel", do.profile, None, *do.editing_a_kernel, do.scripts),
        menu(bench, "&Check", do.check, shared.check_builds, None, *blaming, None, sides),
    ]


def _file(page: Page, shared: WindowActions, *own: Item) -> QMenu:
    opening = (shared.open, shared.recent, shared.reopen, shared.save_workspace)
    return menu(page, "&File", *opening, None, *own, None, shared.close_tab, shared.quit)


def _view(page: Page, shared: WindowActions, *own: Item) -> QMenu:
    tabs = (shared.next_tab, shared.previous_tab)
    themes = menu(page, "&Theme", *shared.themes.values())
    banner = (page.banner.accept, page.banner.dismiss)
    return menu(page, "&View", *own, *tabs, None, *banner, None, themes, shared.palette)


def _run(page: RunPage, starting: tuple[Item, ...], *own: Item) -> QMenu:
    do, setup = page.commands, page.run.setup
    choices = (ChoiceMenu("&Device", setup.device), ChoiceMenu("&Function", setup.entry))
    running = (*starting, do.pause, do.stop, do.clear_runs)
    return menu(page, "&Run", *running, None, *choices, setup.inputs_menu, *own)


def _saving(page: RunPage) -> tuple[Item, ...]:
    return page.commands.save_outputs, page.commands.save_plot, page.commands.save_data
