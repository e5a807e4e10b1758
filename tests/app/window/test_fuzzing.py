import pytest

from passbench.engine import Edit, Recipe
from passbench.engine.fuzzing.findings import Finding, Tally
from passbench.engine.fuzzing.judging import Kind
from tests.driver import choose
from tests.engine.fuzzing.test_campaign import PLANTED, SEED
from tests.reference import FILES, MLP, workers


@pytest.mark.claims
def test_a_fault_of_ones_own_pass_is_listed_and_opens_as_a_tab(user, tmp_path):
    (path := tmp_path / "planted.py").write_text(PLANTED)
    user.drop(MLP)
    edit = Edit("added/planted", insert=str(path), after="abi/cse")
    user.session.document.change("Add", Recipe(dims=(("batch", 2),), edits=(edit,)))
    user.wait()
    user.commands.fuzz.trigger()
    panel = user.bench.results.panels["Fuzz"].view
    assert panel.isVisible() and not panel.open.isEnabled()
    choose(panel.format, "ONNX")
    panel.seed.setValue(SEED)
    panel.count.setValue(1)
    user.choose_file(user.commands.start_fuzzing, tmp_path / "faults")
    assert not workers() and not user.bench.status.progress.isVisible()
    row = panel.faults.topLevelItem(0)
    assert [row.text(column) for column in (0, 1, 3)] == ["Wrong", "Tanh", "ONNX"]
    assert " wrong" in panel.counts.text()
    user.commands.undo.trigger()
    assert panel.outdated.isVisible()

    panel.open.click()
    user.wait()
    assert user.tab.path.parent == tmp_path / "faults" and user.recipe == Recipe(edits=(edit,))
    assert user.banner == f"Found by the fuzzer. Wrong: Tanh. {row.text(2)}"
    user.commands.check.trigger()
    user.wait()
    assert "Differs" in user.bench.badge.text()


def test_the_gravest_faults_come_first_and_the_chosen_one_stays_chosen(user):
    def fault(kind, op):
        return Finding(kind, f"{op} has failed", "onnx", 0, (op * 40,), f"{op}.onnx", f"{op}.npz")

    user.drop(FILES / "broadcast_rows.onnxtxt")
    user.commands.fuzz.trigger()
    panel = user.bench.results.panels["Fuzz"].view
    refused, wrong = fault(Kind.REFUSED, "Abs"), fault(Kind.WRONG, "Tanh")
    user.session.fuzzing.tally.set(Tally(faults=(refused,)))
    user.session.fuzzing.tally.set(Tally(faults=(refused, wrong)))
    user.wait()
    assert [panel.faults.topLevelItem(row).text(0) for row in (0, 1)] == ["Wrong", "Refused"]
    assert panel.faults.current_row == 1 and panel.details.text() == "Abs has failed"
    assert not panel.faults.horizontalScrollBar().isVisible()
