"""Scratches, text models and lit tests, edited in the window."""

import shutil

from PySide6.QtGui import QTextCursor

from passbench.app.controllers.builds import NO_MODULE
from passbench.engine.ir.text import read_ir
from passbench.engine.storage.state import state_folder
from passbench.engine.trace.results import State
from tests.driver import User, choose
from tests.models.mlir_texts import FUNCTIONS, PASSES
from tests.reference import MLP
from tests.traces import result_of

LIT = """\
// RUN: iree-opt --split-input-file --canonicalize %s | FileCheck %s
// RUN: iree-opt --split-input-file --pass-pipeline='builtin.module(func.func(cse))' %s
""" + FUNCTIONS.replace("func.func @second", "// -----\nfunc.func @second")


def retype(user, old, new):
    editor = user.bench.text.editor
    editor.moveCursor(QTextCursor.MoveOperation.Start)
    assert editor.find(old)
    user.qtbot.keyClicks(editor, new)
    user.pause()


def last_ir(user):
    return read_ir(user.trace.results[-1].after).decode()


def test_a_scratch_is_built_as_it_is_typed_and_keeps_its_last_good_ir(user):
    user.press("Ctrl+N")
    user.wait()
    assert user.trace.module and user.bench.text.message.text() == "No errors"
    retype(user, "math.tanh", "math.nothing")
    assert user.bench.text.message.text().startswith("Line 3: ")
    assert b"math.tanh" in user.bench.ir.view.comparison.after.data
    retype(user, "math.nothing", "math.absf")
    assert user.bench.text.message.text() == "No errors"
    assert b"math.absf" in user.bench.ir.view.comparison.after.data
    assert user.run()[0].min() >= 0


def test_pasted_ir_takes_pasted_passes_or_none(user):
    user.paste(FUNCTIONS.replace("\n", "\r\n"))
    user.paste(f"--pass-pipeline='{PASSES}'")
    assert len(user.desktop.tabs.all) == 1
    user.press("Ctrl+R")
    assert user.banner == NO_MODULE
    assert "arith.addi" not in last_ir(user) and "@unused" not in last_ir(user)
    user.commands.no_passes.trigger()
    user.wait()
    assert "arith.addi" in last_ir(user)
    user.commands.insert.trigger()
    user.qtbot.keyClicks(user.bench.library.search, "canonicalize\r")
    user.wait()
    assert "arith.addi" not in last_ir(user) and "@first" in last_ir(user)


def test_a_scratch_that_does_not_parse_comes_back_and_travels_in_a_workspace(user, qtbot, tmp_path):
    user.paste("func.func @unfinished(")
    assert user.bench.text.message.text().startswith("Line 1: ")
    retype(user, "unfinished", "renamed")
    user.choose_file(user.commands.save_workspace, tmp_path / "w.passbench")
    scratch = user.tab.path
    user.window.close()

    again = User(qtbot)
    again.commands.reopen.trigger()
    again.wait()
    assert again.bench.text.editor.toPlainText() == "func.func @renamed("
    again.window.close()

    assert scratch.is_relative_to(state_folder())
    shutil.rmtree(state_folder())
    colleague = User(qtbot)
    colleague.drop(tmp_path / "w.passbench")
    assert colleague.bench.text.editor.toPlainText() == "func.func @renamed("
    colleague.window.close()


def test_a_text_model_changes_on_disk_only_when_it_is_saved(user, qtbot, tmp_path):
    original = MLP.read_bytes().replace(b"\n", b"\r\n")
    (model := tmp_path / "my mlp é.onnxtxt").write_bytes(original)
    user.drop(model)
    user.press("F2")
    retype(user, "Softmax", "LogSoftmax")
    assert user.run()[0].max() < 0 and model.read_bytes() == original
    user.window.close()

    again = User(qtbot)
    again.drop(model)
    assert "edits that you have not saved" in again.banner and again.run()[0].max() < 0
    again.press("Shift+F2")
    again.wait()
    assert model.read_bytes() == original.replace(b"Softmax", b"LogSoftmax")
    again.window.close()


def test_a_lit_test_has_a_choice_of_cases_and_run_lines(user, tmp_path):
    (test := tmp_path / "test.mlir").write_text(LIT)
    user.drop(test)
    panel = user.bench.text
    assert (panel.cases.currentText(), panel.runs.currentIndex()) == ("Case 1 @first", 0)
    assert user.step == "passes/canonicalize" and panel.editor.textCursor().blockNumber() == 2
    assert "@second" not in last_ir(user) and "arith.addi" not in last_ir(user)
    choose(panel.cases, "Case 2")
    choose(panel.runs, "RUN 2")
    user.wait()
    assert result_of(user.trace, "passes/cse").state is State.CHANGED
    assert last_ir(user).count("arith.remf") == 1
    user.commands.undo.trigger()
    assert panel.runs.currentIndex() == 0


def test_a_run_line_is_never_run_and_one_that_reaches_a_file_needs_trust(user, tmp_path):
    run = (
        f"touch {tmp_path}/ran; iree-opt --iree-hal-dump-executable-sources=path={tmp_path}/out %s"
    )
    (test := tmp_path / "test.mlir").write_text(f"// RUN: {run}\n{FUNCTIONS}")
    user.drop(test)
    assert "does not know to be harmless" in user.banner and user.recipe.passes == ""
    assert list(tmp_path.iterdir()) == [test]
