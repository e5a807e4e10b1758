"""The editor of a pass in Python."""

from PySide6.QtCore import Qt

from passbench.ui.widgets.theme import current_theme
from tests.reference import TWO_FUNCTIONS

WAITING = '''\
"""It waits for a file,
if there is none."""
import pathlib, time
def run(module):  # for ever, if need be
    print("waiting")
    module.dump()
    while not pathlib.Path(__file__).with_name("go").exists():
        time.sleep(0.01)
    print("done")
'''


def colour_of(editor, word):
    block = editor.document().findBlock(index := editor.exact_text().index(word))
    column = index - block.position()
    spans = (each for each in block.layout().formats() if 0 <= column - each.start < each.length)
    return next((each.format.foreground().color() for each in spans), None)


def test_it_colours_python_and_shows_prints_while_the_pass_runs(user, tmp_path):
    user.drop(TWO_FUNCTIONS)
    user.select("abi/cse")
    user.choose_file(user.commands.new_python_pass, tmp_path / "mine.py")
    panel = user.bench.results.panels["Pass Code"].view
    panel.editor.setFocus()
    panel.editor.replace_text(WAITING)
    kinds = {"if there": "string", "while": "op", "run(": "symbol", "if need": "comment"}
    for word, kind in kinds.items():
        assert colour_of(panel.editor, word) == current_theme().tokens[kind], word
    assert colour_of(panel.editor, "time.sleep") is None

    user.press("Ctrl+S")
    user.wait_for(lambda: "return" in panel.output.toPlainText())
    so_far = panel.output.toPlainText()
    assert so_far.startswith("waiting\n") and "done" not in so_far and user.session.build.busy
    (tmp_path / "go").touch()
    user.wait()
    assert panel.output.toPlainText().endswith("done\n")
    assert panel.output.toPlainText().count("waiting") == 1

    panel.editor.go_to(6, 1000)
    user.qtbot.keyClick(panel.editor, Qt.Key.Key_Return)
    assert panel.editor.textCursor().block().text() == " " * 8
