"""From a model's folder or name to text, a smaller precision and an export, in the window."""

import subprocess
import sys

import pytest
from PySide6.QtCore import Qt

from passbench.ui.shell.input_dialogs import HubDialog, PictureDialog
from tests.driver import choose
from tests.models import hub
from tests.reference import CNN


@pytest.mark.claims
def test_from_a_prompt_to_an_export_in_int8(user, llama, tmp_path):
    user.drop(llama)
    panel, state = user.bench.generate, user.session.generation
    assert panel.isVisible()
    panel.tokens.setValue(20)
    user.qtbot.keyClicks(panel.prompt, "Hello\r")
    user.wait()
    tokens = [token.id for token in state.speeds["IREE bf16"].runs[0]]
    assert tokens == hub.greedy_tokens(llama, hub.chat_tokens(llama, "Hello"), 20)
    assert panel.text.toPlainText() and "PyTorch: first token" in panel.status.text()
    assert [len(curve.xData) for curve in panel.rate.listDataItems()] == [3, 3]

    user.commands.profile_phases.trigger()
    user.wait()
    assert all(table.topLevelItemCount() for table in panel.kernels.values())

    choose(panel.precision, "int8")
    user.open_panel("Precision")
    user.wait_for(lambda: user.session.precision.cost.value)
    costs = user.bench.precision
    assert costs.cost.topLevelItem(4).text(0) == "Perplexity"
    assert costs.layers.topLevelItemCount() == 15

    user.choose_file(user.commands.export_folder, tmp_path / "out")
    script = [
        sys.executable,
        tmp_path / "out" / "generate.py",
        "--prompt",
        "Hello",
        "--tokens",
        "20",
    ]
    exported = subprocess.run(script, capture_output=True, check=True).stdout.decode()
    panel.with_framework.setChecked(False)
    user.commands.generate.trigger()
    user.wait()
    assert exported == f"{state.text.value}\n" and "IREE int8" in state.speeds


def test_a_dropped_picture_gets_its_top_classes_and_a_layer_is_kept(user, tmp_path):
    user.drop(CNN)
    user.drop(hub.picture(tmp_path / "cat.JPG"))
    form = user.window.findChild(PictureDialog)
    assert (form.across.value(), form.order.currentText()) == (32, "Channels first (NCHW)")
    (tmp_path / "labels.txt").write_text("\n".join(f"<b>{n}</b>" for n in range(10)))
    form.use_labels(tmp_path / "labels.txt")
    form.accept()
    user.wait()
    user.run()
    (scores,) = user.session.runs.outputs.values()
    assert user.bench.outputs.classes.topLevelItem(0).text(0) == f"<b>{scores.argmax()}</b>"

    user.open_panel("Precision")
    panel = user.bench.precision
    choose(panel.box, "int4")
    user.wait_for(lambda: user.session.precision.cost.value)
    assert "your inputs" in panel.status.text()
    name = (worst := panel.layers.topLevelItem(0)).text(0)
    user.open_panel("Outputs")
    worst.setCheckState(0, Qt.CheckState.Checked)
    user.wait()
    assert [layer.name for layer in user.trace.layers if layer.precision == "f32"] == [name]


def test_a_name_is_asked_for_until_it_is_one(user):
    user.window.commands["open_hub"].trigger()
    dialog = user.window.findChild(HubDialog)
    dialog.name.setText("two words")
    dialog.accept()
    assert dialog.isVisible() and "OWNER/NAME" in dialog.complaint.text()
    dialog.name.setText("Xenova/all-MiniLM-L6-v2")
    dialog.accept()
    user.wait()
    assert "hf:Xenova/all-MiniLM-L6-v2 has no config.json, or no weights" in user.banner
