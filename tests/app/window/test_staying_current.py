"""What the window shows and does is about the files and the pipeline as they are now."""

from dataclasses import replace

import numpy as np
import pytest
from PySide6.QtWidgets import QApplication

from passbench.engine import Edit, Recipe
from passbench.engine.pipeline.steps import FIXED_POINT, start_of
from tests.driver import choose
from tests.reference import floats
from tests.rewriting import (
    PDL_PASS,
    overwrite_unseen,
    pattern,
    write_sum,
    write_with_external_weights,
)

STEP, CSE = f"added/{PDL_PASS}", "abi/cse"


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return write_sum(tmp_path_factory.mktemp("sum"))


def change(user, **fields):
    user.session.document.change("Test", replace(user.recipe, **fields))
    user.wait()


def patterns_from(path):
    options = (("patterns-file", str(path)),)
    return (Edit(STEP, PDL_PASS, after="preprocessing/start", options=options),)


def shown_text(panel):
    comparison = panel.view.comparison
    return "\n".join(map(comparison.after.line, range(len(comparison.after)))) if comparison else ""


def test_the_diff_follows_a_patterns_file(user, model, tmp_path, qtbot):
    patterns, dumps = tmp_path / "my patterns.mlir", tmp_path
    user.drop(model)
    flags = (f"--iree-hal-dump-executable-files-to={dumps}",)
    change(user, edits=patterns_from(patterns), flags=flags)
    assert user.trace.failure.step == STEP
    user.click_step(STEP)

    (tmp_path / "saving").write_bytes(pattern("mulf"))
    (tmp_path / "saving").replace(patterns)
    user.wait_for(lambda: "arith.mulf" in shown_text(user.bench.ir) and user.trace)
    assert "my patterns.mlir has changed" in user.banner
    overwrite_unseen(patterns, pattern("subf"))
    user.wait_for(lambda: "arith.subf" in shown_text(user.bench.ir) and user.trace)
    assert list(dumps.glob("*.s"))
    trace = user.trace
    qtbot.wait(2500)
    assert user.trace is trace


def test_a_flag_whose_file_is_missing_is_watched_too(user, model, tmp_path):
    patterns = tmp_path / "p.mlir"
    user.drop(model)
    change(user, flags=(f"--iree-preprocessing-pdl-spec-filename={patterns}",))
    assert "IREE refuses these flags" in user.banner
    patterns.write_bytes(pattern("divf"))
    user.wait_for(lambda: user.trace)
    assert any("arith.divf" in result.after.read_text() for result in user.trace.results)


def test_external_weights_are_watched(user, tmp_path):
    write_with_external_weights(tmp_path, 512)
    np.save(tmp_path / "x.npy", np.zeros(512, np.float32))
    user.drop(tmp_path / "m.onnx", tmp_path / "x.npy")
    overwrite_unseen(tmp_path / "w.bin", floats(512, seed=2).tobytes())
    user.wait_for(lambda: "w.bin has changed" in user.banner)
    np.testing.assert_array_equal(user.run()[0], floats(512, seed=2))


def test_the_compare_diff_follows_an_undo(user, model, tmp_path, monkeypatch):
    monkeypatch.setattr("passbench.engine.checks.pipelines._SECONDS", 0.2)
    (patterns := tmp_path / "p.mlir").write_bytes(pattern("mulf"))
    user.drop(model)
    change(user, edits=patterns_from(patterns))
    user.commands.side_last.trigger()
    user.wait()
    assert "arith.mulf" in shown_text(user.bench.shown_ir)
    user.commands.undo.trigger()
    assert not shown_text(user.bench.shown_ir)
    user.wait()
    assert user.bench.shown_ir is user.bench.sides_ir
    assert "arith.addf" in shown_text(user.bench.shown_ir)


def test_an_error_goes_with_the_build_that_had_it(user, model):
    user.drop(model)
    change(user, arch="no-such-cpu")
    assert "CPU" in user.banner and not user.trace
    user.commands.undo.trigger()
    user.wait()
    assert user.trace.module and not user.banner


@pytest.mark.parametrize("group", ["flow", FIXED_POINT])
def test_a_drop_under_a_header_goes_to_the_start_of_its_group(group, user, model):
    user.drop(model)
    user.passes.show_unchanged.setChecked(True)
    group = next(id for id in user.passes.model.rows if id.rpartition("/")[2] == group)
    user.drag_step(CSE, below=group)
    assert user.recipe.edits == (Edit(CSE, after=start_of(group)),)


def test_a_refused_drop_says_why(user, model):
    user.drop(model)
    user.drag_step(CSE, below="import", drop=False)
    assert user.passes.warning.isVisible() and "cannot go here" in user.passes.warning.text()
    user.drag_from_library("cse", below="import")
    assert "before the model is read" in user.banner and user.recipe == Recipe()


def test_step_commands_leave_the_list_alone_while_a_kernel_is_shown(user, model, tmp_path):
    user.drop(model)
    user.select(CSE)
    commands, kernels = user.commands, user.bench.kernels
    user.open_panel("Kernels")
    kernels.chart.choose(next(iter(user.session.kernels.built)))
    user.wait()
    choose(kernels.code_choice, "Assembly")
    user.wait()
    of_the_list = (commands.toggle, commands.move_up, commands.run_to_step, commands.copy_command)
    assert not any(action.isEnabled() for action in (*of_the_list, commands.open_ir))
    user.press("Ctrl+/")
    assert user.recipe == Recipe()
    user.choose_file(commands.save_ir, tmp_path / "kernel.s")
    assert (tmp_path / "kernel.s").read_text().strip() == shown_text(user.bench.shown_ir).strip()

    user.click_step(CSE)
    assert all(action.isEnabled() for action in of_the_list)


def test_kernels_without_their_device_have_no_times(user, model):
    user.drop(model)
    change(user, target="metal")
    user.open_panel("Kernels")
    user.wait()
    assert user.bench.kernels.status.text() == "No times" and not user.banner
    assert user.session.kernels.built and not user.session.kernels.times


def test_export_folder_takes_an_empty_folder_and_spares_the_users_files(user, model, tmp_path):
    user.drop(model)
    (empty := tmp_path / "empty").mkdir()
    user.choose_file(user.commands.export_folder, empty)
    assert (empty / "model.vmfb").read_bytes() == user.trace.module.read_bytes()
    assert not QApplication.activeModalWidget()

    (tmp_path / "run.py").write_text("mine")
    user.choose_file(user.commands.export_folder, tmp_path)
    assert "would replace your run.py" in user.banner
    assert (tmp_path / "run.py").read_text() == "mine"
