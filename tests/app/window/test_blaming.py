"""Blame's step, the bug report, and results that outlive the window."""

import subprocess

import pytest
from PySide6.QtWidgets import QApplication

from passbench.engine import Edit, Recipe
from passbench.ui.panels.check.badge import BUILD_FAILED, DIFFERS, MATCHES, NOT_CHECKED
from tests.driver import LEFT, User
from tests.models.onnx_text import model_of
from tests.reference import TWO_FUNCTIONS, with_programs_on_path

SIGNATURE = "(float[1,12,2,2] x) => (float[1,3,4,4] y)"
SHUFFLE = 'a = Tanh(x) shuffled = DepthToSpace<blocksize=2, mode="CRD">(a) y = Abs(shuffled)'
NO_REWRITE = Recipe(edits=(Edit("import/onnx-op-transform/onnx-decompose", enabled=False),))
CONVERSION = "input/convert-torch-onnx-to-torch"


def fenced(text, language):
    return text.partition(f"```{language}\n")[2].partition("\n```")[0]


def restarted(user, qtbot, model):
    user.window.close()
    again = User(qtbot)
    again.wait()
    if not again.tab:
        again.drop(model)
    return again


@pytest.mark.claims
def test_pixel_shuffle_from_its_badge_to_an_issue_and_through_a_restart(user, qtbot, tmp_path):
    model = model_of(tmp_path, SIGNATURE, SHUFFLE)
    user.drop(model)
    user.session.document.change("Disable", NO_REWRITE)
    for command in (user.commands.check, user.commands.blame):
        command.trigger()
        user.wait()
    findings = user.bench.check.findings.text()
    assert f"The step to blame is {CONVERSION}." in findings
    assert (user.step, user.session.nodes.selected.value) == (CONVERSION, ("shuffled",))
    code = user.bench.ir.view.after
    assert any("transpose" in code.rows.text.line(line) for line in code.marks.lines)

    user.commands.reduce.trigger()
    user.wait()
    reduction = user.session.verdict.reduction
    assert reduction.nodes == ("shuffled",) and reduction.compiles <= 2
    user.commands.copy_report.trigger()
    text = QApplication.clipboard().text()
    assert text.startswith("# Wrong numbers for `DepthToSpace` in `convert-torch-onnx-to-torch`")
    assert 'mode: string = "CRD"' in text and "**Reference:** ONNX Runtime" in text
    assert "iree-base-compiler 3." in text and str(tmp_path) not in text
    (folder := tmp_path / "upstream").mkdir()
    (folder / "input.mlir").write_text(fenced(text, "mlir"))
    script = ["sh", "-c", fenced(text, "sh")]
    done = subprocess.run(script, cwd=folder, env=with_programs_on_path(), capture_output=True)
    assert b"[FAILED]" in done.stdout
    of_the_pass = text.partition("## The pass's input")[2]
    (folder / "pass_input.mlir").write_text(fenced(text, "mlir"))
    script = ["sh", "-c", fenced(of_the_pass, "sh")]
    done = subprocess.run(script, cwd=folder, env=with_programs_on_path(), capture_output=True)
    assert "It is the same as `input.mlir`" in of_the_pass
    assert "onnx.DepthToSpace" in fenced(text, "mlir") and b"torch.aten.transpose" in done.stdout

    findings = user.bench.check.findings.text()
    again = restarted(user, qtbot, model)
    assert again.bench.badge.text() == DIFFERS and again.bench.check.findings.text() == findings
    assert again.bench.check.report.text.toPlainText() == text
    again.session.document.change("Mend", Recipe())
    again.wait()
    assert again.bench.badge.text() == NOT_CHECKED and not again.bench.check.findings.text()
    assert not again.commands.save_report.isEnabled()
    again.session.document.undo()
    again.wait()
    assert again.bench.check.findings.text() == findings
    again.window.close()


def test_a_verdict_comes_back_only_for_the_same_model(user, qtbot, tmp_path):
    model = model_of(tmp_path, "(float[8] x) => (float[8] y)", "y = Abs(x)")
    user.drop(model)
    user.commands.check.trigger()
    user.wait()
    assert "earlier check" not in user.bench.check.summary.text()

    again = restarted(user, qtbot, model)
    assert again.bench.badge.text() == MATCHES and again.bench.check.outputs.topLevelItemCount()
    assert "earlier check" in again.bench.check.summary.text()
    model_of(tmp_path, "(float[8] x) => (float[8] y)", "y = Neg(x)")
    again = restarted(again, qtbot, model)
    assert again.bench.badge.text() == NOT_CHECKED
    again.window.close()


def test_a_failed_build_has_a_red_badge_that_opens_problems(user):
    user.drop(TWO_FUNCTIONS)
    edit = Edit("flow/iree-flow-outline-dispatch-regions", enabled=False)
    user.session.document.change("Disable", Recipe(edits=(edit,)))
    user.wait()
    badge = user.bench.badge
    red = badge.grab().toImage().pixelColor(badge.width() // 2, 3)
    assert badge.text() == BUILD_FAILED and red.red() > 1.5 * red.green()
    user.open_panel("Check")
    user.qtbot.mouseClick(badge, LEFT)
    assert user.session.shows("Problems")
    user.session.document.undo()
    user.wait()
    assert badge.text() == NOT_CHECKED
