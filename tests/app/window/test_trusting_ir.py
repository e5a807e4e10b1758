import numpy as np
import pytest

from passbench.engine.pipeline.workspace import SavedTab, Workspace, save_workspace
from tests.models.reaching_ir import OFFSET, WITH_ASSEMBLY, expecting


def accept(user):
    user.bench.banner.remedy.click()
    user.wait()


def test_dropped_native_code_is_stepped_and_runs_only_once_it_is_trusted(user, tmp_path):
    (file := tmp_path / "asm.mlir").write_text(WITH_ASSEMBLY)
    np.savez(inputs := tmp_path / "inputs.npz", np.zeros(4, np.float32))
    user.commands.check_builds.setChecked(True)
    user.drop(file, inputs)
    assert user.trace.module and "llvm.inline_asm at line 8" in user.banner
    assert not user.session.verdict.check and "inline_asm" in user.session.verdict.message

    user.commands.check_builds.setChecked(False)
    assert not user.run() and user.bench.banner.remedy.text() == "Trust and Run"
    accept(user)
    (output,) = user.session.runs.outputs.values()
    assert output.tolist() == OFFSET and not user.banner and not user.commands.trust.isEnabled()

    # Trust was for the text as it was.
    user.session.text.edit(WITH_ASSEMBLY.replace('"nop"', '"nop; nop"'))
    user.pause()
    assert "llvm.inline_asm" in user.banner and user.commands.trust.isEnabled()
    user.session.text.edit(expecting("harmless", 4))
    user.pause()
    assert not user.banner


@pytest.mark.claims
def test_the_text_in_a_workspace_needs_trust_of_its_own(user, tmp_path):
    tab = SavedTab("scratch-1.mlir", text=WITH_ASSEMBLY, scratch=True)
    save_workspace(Workspace((tab,)), file := tmp_path / "shared.passbench")
    user.commands.check_builds.setChecked(True)
    user.drop(file)
    user.pause()
    assert user.trace.module and "llvm.inline_asm" in user.banner
    assert not user.session.verdict.check


@pytest.mark.claims
def test_each_functions_expectations_are_checked_and_run(user):
    user.commands.check_builds.setChecked(True)
    user.paste(expecting("right", 4) + expecting("wrong", 5))
    user.pause()
    assert user.session.choices.entry.value == "right" and user.bench.badge.text() == "✗ Differs"
    assert "wrong fails" in user.session.verdict.message
    user.run()
    assert "got [2.0, 4.0], expected [2.0, 5.0]" in user.banner

    user.session.text.edit(expecting("right", 4) + expecting("mended", 4))
    user.pause()
    assert user.bench.badge.text() == "✓ Matches"
