"""What the random user can do. Each gesture takes the user, and dice of its own."""

from PySide6.QtCore import QPoint, Qt
from PySide6.QtGui import QTextCursor
from PySide6.QtTest import QTest
from PySide6.QtWidgets import (
    QAbstractItemView,
    QApplication,
    QComboBox,
    QHeaderView,
    QPushButton,
)

from passbench.app.window.model_tab import ModelTab
from passbench.engine.pipeline.kernel_scopes import scope_of
from passbench.ui.panels.ir.code_area import CodeArea
from passbench.ui.widgets.menus import entries
from tests.driver import LEFT
from tests.random_use.files import LIT_TEST

# These start compilers or frameworks, and so are drawn less often. Any other has a weight of 1.
_COSTLY = (
    "new paste quit manual tune start_fuzzing try_passes report export_folder open_ir side_stock "
    "side_last side_file compare run check_builds add_pass new_python_pass new_pdl_pass "
    "new_transform_pass flags Target Route Device Precision Theme"
).split()
_REQUESTS = (
    "check run profile export save_ir blame reduce time_kernel open_kernel tune start_fuzzing"
).split()
_MOST_TABS = 4
_PASTED = (LIT_TEST, "--canonicalize", "not IR", "")


def give_a_command(user, dice):
    """From the page's own menus and table. One that has seldom been on offer comes first."""
    offered = _commands_on_offer(user)
    weights = [
        (0.15 if name in _COSTLY else 1) * (1 if user.drawn[name] else 12) for name in offered
    ]
    (name,) = dice.choices(list(offered), weights)
    choices = offered[name]
    QApplication.clipboard().setText(dice.choice(_PASTED))
    # The first of a menu's choices is the usual one, whose builds the cache has.
    user.give(name, choices[0] if dice.random() < 0.4 else dice.choice(choices), dice)


def _commands_on_offer(user):
    """By its name, or by that of the submenu that it is a choice of."""
    named = {action: name for name, action in vars(user.commands).items() if action.text()}
    offered = {}
    for path, action in entries(user.window.menuBar().actions()):
        name = named.get(action) or path.split(" > ")[1].removesuffix(" of Weights")
        offered.setdefault(name, []).append(action)
    for action, name in named.items():
        if action.isEnabled() and action.isVisible():
            offered.setdefault(name, [action])
    user.seen.update(offered, named.values())
    return offered


def _giving(title, *names):
    def give_one(user, dice):
        offered = [name for name in names if _is_on_offer(user, name)]
        if not offered:
            return give_a_command(user, dice)
        name = dice.choice(offered)
        return user.give(name, getattr(user.commands, name), dice)

    give_one.__name__ = title
    return give_one


def _is_on_offer(user, name):
    action = getattr(user.commands, name, None)
    return bool(action and action.isEnabled())


def open_a_file(user, dice):
    if len(user.window.pages) >= _MOST_TABS:
        user.give("close_tab", user.commands.close_tab, dice)
    path = dice.choice(user.files.models if dice.random() < 0.75 else user.files.others)
    user.requests.expect_tab(path)
    user.drop(path, wait=False)
    if dice.random() < 0.7:
        user.wait_for(lambda: not user.desktop.opening.job.busy)


def close_and_reopen(user, dice):
    if not user.tab:
        return open_a_file(user, dice)
    path = user.tab.path
    user.give("close_tab", user.commands.close_tab, dice)
    user.requests.expect_tab(path)
    return user.drop(path, wait=False)


def drop_a_companion(user, dice):
    user.drop(dice.choice([*user.files.pipelines, user.files.inputs]), wait=False)


def look_into_a_fault(user, dice):
    """The commands for that are on offer only for a while, which a random user would miss."""
    if not (isinstance(user.tab, ModelTab) and user.recipe.passes is None):
        return open_a_file(user, dice)
    if user.session.verdict.check and user.session.verdict.check.fault:
        return _giving("", "blame", "reduce", "save_reduced", "save_report")(user, dice)
    if dice.random() < 0.5:
        return give_a_command(user, dice)
    user.drop(user.files.failing_pipeline, wait=False)
    wait_for_the_build(user, dice)
    user.wait_for(lambda: not user.session.verdict.checking)
    return _giving("", "blame", "reduce")(user, dice)


def _on_a_model(gesture):
    """Where there is no pipeline to work on, the user goes to one."""

    def on_a_model(user, dice):
        if isinstance(user.tab, ModelTab) and user.session.build.steps:
            gesture(user, dice)
        elif isinstance(user.tab, ModelTab) and user.session.build.busy:
            build = user.session.build
            user.wait_for(lambda: build.steps or not build.busy)
        else:
            open_a_file(user, dice)

    on_a_model.__name__ = gesture.__name__
    return on_a_model


@_on_a_model
def select_a_step(user, dice):
    build = user.session.build
    # Looking into a group runs its passes again.
    outer = [id for id in build.steps if not build.group_of(id)]
    user.select(dice.choice(outer if dice.random() < 0.95 else list(build.steps)))


def _select_for_an_edit(user, dice):
    """Mostly one of a few, so that the same recipes come again. None if the list is hidden."""
    steps = user.session.build.steps
    editable = [id for id, step in steps.items() if not step.locked and step.body is None]
    usual = [id for id in editable if scope_of(id) and id.endswith("/cse")][:1]
    usual += [id for id in editable if id in ("flow/cse", "stream/cse") or "added/" in id]
    ids = usual if usual and dice.random() < 0.9 else editable
    if ids:
        user.select(id := dice.choice(ids))
        view = user.passes.tree.viewport()
        is_in_view = view.isVisible() and view.rect().contains(user.row(id))
        return id if is_in_view else None
    return None


def _assert_effect(user, name, gesture):
    before = user.recipe, user.requests.messages
    gesture()
    QApplication.processEvents()
    assert (user.recipe, user.requests.messages) != before, f"{name} has had no effect."


@_on_a_model
def tick_a_step(user, dice):
    if id := _select_for_an_edit(user, dice):
        _assert_effect(user, "A click on a checkbox", lambda: user.click_checkbox(id))


@_on_a_model
def drag_a_step(user, dice):
    if id := _select_for_an_edit(user, dice):
        shown = [row.id for row in user.passes.model.rows[id].parent.children if not row.hidden]
        here = shown.index(id)
        user.drag_step(id, below=dice.choice(shown[max(here - 2, 0) : here + 2]))


@_on_a_model
def drag_from_the_library(user, dice):
    has_library = user.desktop.tabs.installation.passes
    if has_library and (id := _select_for_an_edit(user, dice)):
        _assert_effect(user, "A drop of a pass", lambda: user.drag_from_library("cse", below=id))


@_on_a_model
def type_an_option(user, dice):
    steps = user.session.build.steps.values()
    if ids := [step.id for step in steps if step.name == "canonicalize" and not step.locked]:
        user.select(ids[0])
        if field := user.bench.options.editors.get("max-iterations"):
            field.setText(dice.choice(("5", "5", "many")))
            QTest.keyClick(field, Qt.Key.Key_Return)


@_on_a_model
def type_in_the_text(user, dice):
    if not (text := user.session.text):
        return
    text.is_shown.set(True)
    editor = user.bench.text.editor
    editor.moveCursor(QTextCursor.MoveOperation.End)
    ending = editor.exact_text()[-1:]
    if ending in (" ", "!"):
        editor.textCursor().deletePreviousChar()
    else:
        QTest.keyClicks(editor, dice.choice("  !"))
    user.edits.note_text(user.tab, editor.exact_text())


@_on_a_model
def type_in_a_pass(user, dice):
    if not user.session.pass_code.path:
        return tick_a_step(user, dice)
    path = user.session.pass_code.path
    editor = user.open_panel("Pass Code").editor
    editor.moveCursor(QTextCursor.MoveOperation.End)
    editor.insertPlainText(note := f"{'#' if path.suffix == '.py' else '//'} {dice.random()}\n")
    return user.edits.note_code(path, note)


@_on_a_model
def choose_a_kernel(user, dice):
    kernels = user.session.kernels
    if kernels.names:
        user.open_panel("Kernels")
        kernels.chosen.set(dice.choice(kernels.names))


def click_somewhere(user, dice):
    """In a list, a table or a pane of IR."""
    page = user.window.page
    views = (*page.findChildren(QAbstractItemView), *page.findChildren(CodeArea))
    shown = [each for each in views if each.isVisible() and not isinstance(each, QHeaderView)]
    if shown:
        area = dice.choice(shown).viewport()
        # To the right of the checkboxes.
        x = dice.randrange(100, max(area.width(), 101))
        QTest.mouseClick(area, LEFT, pos=QPoint(x, dice.randrange(1, max(area.height(), 2))))


def use_a_control(user, dice):
    """A button or a choice in a panel, which is no command."""
    page = user.window.page
    controls = (*page.findChildren(QPushButton), *page.findChildren(QComboBox))
    usable = [each for each in controls if each.isVisible() and each.isEnabled()]
    # The menus have those of the toolbar.
    usable = [each for each in usable if each.accessibleName() not in ("Target", "Route", "Device")]
    if not usable:
        return
    control = dice.choice(usable)
    if isinstance(control, QComboBox):
        if control.count():
            control.setCurrentIndex(index := dice.randrange(control.count()))
            control.activated.emit(index)
    elif control.menu():
        user.give("a button's menu", dice.choice(control.menu().actions()), dice)
    else:
        control.click()


@_on_a_model
def search(user, dice):
    fields = (user.passes.search, user.bench.shown_ir.search)
    dice.choice(fields).setText(dice.choice(("", "", "", "cse", "add", "no such text")))


def let_it_work(user, dice):
    user.edits.gesture = ""
    user.qtbot.wait(dice.randrange(1, 150))


def wait_for_the_build(user, dice):
    user.edits.gesture = ""
    tab = user.tab
    # A build waits for a measurement, which may be paused.
    if isinstance(tab, ModelTab) and not tab.session.runs.paused.value:
        user.wait_for(lambda: not tab.builds.job.busy or _is_on_offer(user, "stop"))


def cancel_and_rest(user, dice):
    for page in user.window.pages:
        page.commands["cancel"].trigger()
    user.come_to_rest()


def rest(user, dice):
    user.come_to_rest()


# With how often each is drawn.
GESTURES = {
    let_it_work: 4,
    give_a_command: 48,
    select_a_step: 6,
    click_somewhere: 7,
    use_a_control: 3,
    search: 2,
    tick_a_step: 2,
    drag_a_step: 1,
    drag_from_the_library: 1,
    type_an_option: 1,
    type_in_the_text: 1,
    type_in_a_pass: 1,
    choose_a_kernel: 1,
    drop_a_companion: 1,
    look_into_a_fault: 1,
    _giving("undo", "undo", "undo", "undo", "redo"): 5,
    _giving("change tabs", "next_tab", "previous_tab"): 3,
    _giving("cancel", "cancel", "stop", "stop_tuning", "stop_fuzzing", "stop_comparing"): 2,
    _giving("ask for a result", *_REQUESTS): 2,
    open_a_file: 1,
    close_and_reopen: 1,
    wait_for_the_build: 3,
    cancel_and_rest: 1,
    rest: 2,
}
