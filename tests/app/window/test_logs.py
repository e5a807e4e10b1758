"""Logs of dumps and trace folders in the window."""

from pathlib import Path

from tests.driver import LEFT, click_text
from tests.models.mlir_texts import AFTER, FUNCTIONS, ILLEGAL, VERIFYING, log_of

RELEASED = Path(__file__).parents[2] / "release" / "0.1.0" / "trace"


def listed(user):
    model = user.tab.views.list.model
    return [model.index(row, 0).data() for row in range(model.rowCount())]


def click_row(user, row):
    table = user.tab.views.list.table
    user.qtbot.mouseClick(
        table.viewport(), LEFT, pos=table.visualRect(table.model().index(row, 0)).center()
    )
    user.wait()


def test_a_log_has_steps_diffs_search_and_a_chart(user, tmp_path):
    user.drop(log_of(tmp_path, AFTER))
    ir = user.tab.views.ir
    assert len(listed(user)) == 4 and "run" not in vars(user.commands)
    click_row(user, 1)
    assert ir.view.after_title.text() == "After canonicalize on func.func @first"
    assert b"arith.addi" in ir.view.comparison.before.data

    click_row(user, 0)
    click_text(ir.view.after, "arith.mulf")
    user.press("F9")
    user.wait()
    assert user.session.step.step == "log/cse.2"
    ir.search.setText("remf")
    user.pause()
    assert [user.session.ir.matches[f"log/{id}"] for id in ("strip-debuginfo", "cse.2")] == [2, 1]
    assert user.open_panel("Ops per Pass").isVisible()


def test_a_pasted_log_opens_on_its_failed_pass(user, tmp_path):
    user.paste(log_of(tmp_path, AFTER, passes=VERIFYING, text=ILLEGAL, status=1).read_text())
    assert user.session.step.name == "iree-verify-input-legality"
    assert user.bench.problems.isVisible() and user.session.problems.listed


def test_comparing_two_logs_goes_to_where_they_part(user, tmp_path):
    theirs = log_of(tmp_path, AFTER, name="theirs.log")
    theirs.write_text(theirs.read_text().replace("mulf %0, %0", "addf %0, %0"))
    user.drop(log_of(tmp_path, AFTER, text=FUNCTIONS))
    user.choose_file(user.commands.compare, theirs)
    assert user.session.step.step == "log/cse.2" and listed(user)[2].startswith("≠")
    assert user.tab.views.ir.view.before_title.text().startswith("theirs.log")
    user.commands.stop_comparing.trigger()
    assert not any("≠" in name for name in listed(user))


def test_folders_open_too(user, tmp_path):
    log_of(tmp_path, AFTER, f"--mlir-print-ir-tree-dir={tmp_path / 'tree'}")
    user.drop(tmp_path / "tree")
    assert len(listed(user)) == 4
    user.drop(RELEASED)
    user.session.select("input/convert-torch-to-linalg")
    user.wait()
    comparison = user.tab.views.ir.view.comparison
    assert b"linalg." in comparison.after.data and b"linalg." not in comparison.before.data
