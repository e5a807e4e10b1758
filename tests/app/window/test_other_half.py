"""HAL and VM passes, a kernel's passes, the user's own passes and other IREEs, in the window."""

import shutil
from dataclasses import replace

import pytest
from PySide6.QtCore import QMimeData, QPoint, QUrl

from passbench.app.controllers.compilers import Compilers
from passbench.app.session.kernels import ROOFLINE, TIMELINE
from passbench.engine.storage.toolchains import RELEASES_TRIED
from passbench.engine.trace.results import State
from passbench.resources import EXAMPLE_PASSES
from tests.driver import drag_to
from tests.reference import CNN, FILES, TWO_FUNCTIONS
from tests.releases import as_source_build, only_tools

CONVERSION = "hal/hal/iree-hal-conversion"
VECTORIZE = "iree-codegen-generic-vectorization"


def shown_text(pane):
    return pane.view.comparison.after.data.decode()


def open_kernel(user, name):
    user.session.kernels.chosen.set(name)
    if not user.commands.open_kernel.isChecked():
        user.commands.open_kernel.trigger()
    user.wait()


def is_vectorized(user, kernel):
    open_kernel(user, kernel)
    return bool(user.session.kernels.code.notes.vector_bits)


def switch_off_vectorization(user, kernel):
    """It gives the notes on the code before and after."""
    kernels = user.session.kernels
    open_kernel(user, kernel)
    assert user.step == f"kernel/{kernel}/generate-code"
    before = kernels.code.notes
    user.commands.time_kernel.trigger()
    user.wait()
    assert "unedited" not in kernels.timing.value and " ms (" in kernels.timing.value
    user.click_checkbox(f"kernel/{kernel}/{VECTORIZE}")
    user.wait_for(lambda: "unedited" in kernels.timing.value)
    user.click_step(f"kernel/{kernel}/generate-code")
    user.wait()
    assert user.bench.ir.view.before_title.text() == "Assembly, unedited"
    assert user.bench.ir.notes.text.text() == str(kernels.code.notes)
    return before, kernels.code.notes


def test_a_hal_pass_gets_its_ir_when_its_group_is_expanded(user):
    user.drop(TWO_FUNCTIONS)
    build, tree, group = user.session.build, user.passes.tree, user.passes.model.index_of("hal/hal")
    assert not tree.isExpanded(group) and CONVERSION not in build.results
    tree.expand(group)
    user.wait()
    user.click_step(CONVERSION)
    assert "hal.command_buffer" in shown_text(user.bench.ir)
    assert user.commands.copy_command.isEnabled()
    user.session.edits.enable(["flow/cse"], False)
    user.wait()
    assert build.states(CONVERSION) == {State.CHANGED} and not build.stale
    user.click_checkbox(CONVERSION)
    user.wait()
    assert user.trace.failure and CONVERSION in [each.step for each in build.warnings]


def test_a_kernels_passes_are_edited_in_the_pass_list(user):
    user.drop(FILES / "jax_cnn.mlir")
    document, kernels = user.session.document, user.session.kernels
    document.change("Flags", replace(user.recipe, fast_flags=False, microkernels=False))
    user.wait()
    name = max(kernels.built.values(), key=lambda kernel: kernel.flop or 0).name
    before, after = switch_off_vectorization(user, name)
    assert before.vector_bits >= 128 and after.vector_bits == 0
    assert name in kernels.edited

    user.commands.edit_kind.trigger()
    user.wait()
    (edit,) = user.recipe.edits
    assert edit.step.startswith("kernels/") and edit.step in user.step_ids()
    user.commands.undo.trigger()
    user.wait()
    assert not user.commands.edit_kind.isChecked() and user.recipe.edits[0].step in user.step_ids()
    user.commands.reset_kernel.trigger()
    user.wait()
    assert not user.recipe.edits and kernels.code.notes == before
    user.commands.open_kernel.trigger()
    assert not any(id.startswith("kernel") for id in user.step_ids())


def test_the_roofline_and_the_timeline_have_the_profiles_kernels(user):
    user.drop(CNN)
    kernels, panel = user.session.kernels, user.open_panel("Kernels")
    user.wait()
    kernels.view.set(TIMELINE)
    timeline = panel.picture.view
    drawn = {each.name for lane in timeline.lanes for each in lane}
    assert drawn == {each.name for each in kernels.times}
    assert len(timeline.titles) == len(timeline.lanes) and all(timeline.titles)
    kernels.view.set(ROOFLINE)
    user.wait()
    assert panel.status.text().startswith("Measured peak")
    dots = panel.picture.view.dots
    name = dots.points()[0].data()
    dots.sigClicked.emit(dots, dots.points()[:1], None)
    assert kernels.chosen.value == name
    assert panel.picture.view.labels()


def test_the_diff_follows_each_save_of_a_python_pass(user, tmp_path):
    user.drop(TWO_FUNCTIONS)
    user.select("abi/cse")
    user.choose_file(user.commands.new_python_pass, file := tmp_path / "mine.py")
    panel = user.bench.results.panels["Pass Code"].view
    assert user.step == "added/mine.py" and '"seen"' in shown_text(user.bench.ir)
    assert "linalg.matmul" in panel.output.toPlainText()

    panel.editor.setFocus()
    panel.editor.replace_text(file.read_text().replace('"seen"', '"typed"'))
    user.press("Ctrl+S")
    user.wait()
    assert '"typed"' in file.read_text() and '"typed"' in shown_text(user.bench.ir)

    file.write_text("def run(module):\n    raise ValueError('no')\n")
    user.wait_for(lambda: panel.message.text() == "Line 2: ValueError: no")
    assert panel.editor.exact_text() == file.read_text()


def test_a_file_that_is_dropped_on_the_list_is_a_step_once_it_is_trusted(user, tmp_path):
    user.drop(TWO_FUNCTIONS)
    data = QMimeData()
    data.setUrls(
        [QUrl.fromLocalFile(shutil.copy(EXAMPLE_PASSES / "example_transform.mlir", tmp_path))]
    )
    below = next(
        r.step for r in user.trace.results if r.step[:4] == "abi/" and r.state is State.CHANGED
    )
    row = user.row(below)
    drag_to(user.passes.tree.viewport(), data, QPoint(row.center().x(), row.bottom()))
    assert "is code" in user.banner and not user.recipe.edits
    user.bench.banner.remedy.click()
    user.wait()
    assert user.recipe.edits[0].after == below
    assert "linalg.matmul" not in shown_text(user.bench.ir)


def test_the_picker_takes_a_build_or_only_its_tools(user, tmp_path):
    user.drop(TWO_FUNCTIONS)
    user.choose_file(user.commands.other_iree, folder := as_source_build(tmp_path / "build"))
    assert user.trace.module and user.trace.pipeline.compiler == str(folder)
    assert (
        user.commands.compiler.isVisible()
        and user.bench.findChild(Compilers).button.text() == "IREE in build"
    )
    user.commands.installed_iree.trigger()
    user.choose_file(user.commands.other_iree, only_tools(tmp_path / "tools"))
    assert "read-only trace" in user.banner and not user.recipe.compiler
    user.choose_file(user.bench.banner.accept, tmp_path / "dumps.log")
    user.wait_for(lambda: user.tab.path.name == "dumps.log")


@pytest.mark.claims
def test_resnets_slowest_vector_kernel_without_vectorization(user, resnet18):
    user.drop(resnet18)
    kernels = user.session.kernels
    user.open_panel("Kernels")
    user.wait()
    open_kernel(user, kernels.times[0].name)
    assert "microkernel" in user.banner
    user.bench.banner.remedy.click()
    user.wait_for(lambda: user.trace and kernels.times)
    # IREE leaves some of the convolutions scalar, and which is slowest depends on the CPU.
    by_time = [each.name for each in kernels.times]
    slowest = next(name for name in by_time if is_vectorized(user, name))
    before, after = switch_off_vectorization(user, slowest)
    assert before.vector_bits >= 128 and after.vector_bits == 0


@pytest.mark.claims
def test_the_step_at_which_two_releases_part(user, release):
    user.drop(CNN)
    user.choose_file(user.commands.side_compiler, release(RELEASES_TRIED[0]))
    both = user.session.comparison.sides
    assert both.parting and both.parting in user.bench.sides.summary.text()
    assert user.bench.sides.one_sided.topLevelItemCount() > 0
    assert user.bench.shown_ir.view.before_title.text() == f"IREE {RELEASES_TRIED[0]}"
    assert user.bench.shown_ir.view.comparison.diff.changed.any()
