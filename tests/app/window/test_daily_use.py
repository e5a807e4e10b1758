"""Steps outside the bench, searches, the palette, reloading, and trust in pipeline files."""

import os
import re
import shlex
import shutil

import pytest
from PySide6.QtCore import Qt
from PySide6.QtGui import QGuiApplication

from passbench.engine import (
    Control,
    Edit,
    KernelEdit,
    Recipe,
    UntrustedError,
    load_recipe,
    save_recipe,
)
from passbench.engine.pipeline.hazards import hazards_in
from passbench.engine.planner.catalog import flag_catalog
from passbench.engine.targets.registry import TARGETS
from passbench.ui.shell.command_palette import CommandPalette
from tests.driver import User
from tests.reference import MLP, assert_close, tool

REGIONS = "dispatch-creation/iree-dispatch-creation-form-dispatch-regions"
LINALG = "input/convert-torch-to-linalg"


def test_a_step_is_found_copied_as_a_command_and_opened_as_a_model(user, tmp_path):
    user.drop(MLP)
    bench, commands = user.bench, user.commands
    (expected,) = user.run()
    bench.ir.search.setText("flow.dispatch.region")
    commands.find_step.trigger()
    user.wait_for(lambda: user.step == REGIONS)
    user.wait()
    assert bench.ir.view.after.selected_text() == "flow.dispatch.region"

    user.choose_file(commands.copy_command, tmp_path / "in put.mlir")
    assert "flow.dispatch.region" not in (tmp_path / "in put.mlir").read_text()
    printed = tool(*shlex.split(QGuiApplication.clipboard().text())).stdout
    assert printed.count("flow.dispatch.region") == bench.ir.view.comparison.after.data.count(
        b"flow.dispatch.region"
    )

    user.click_step(LINALG)
    user.choose_file(commands.open_ir, tmp_path / "linalg.mlir")
    user.wait_for(lambda: user.trace and user.trace.model.name == "linalg.mlir")
    assert_close(user.run()[0], expected)


def test_a_changed_file_is_built_again_with_the_edits_and_the_palette_undoes_one(user, tmp_path):
    user.drop(model := shutil.copy(MLP, tmp_path))
    user.passes.show_unchanged.setChecked(True)
    user.click_checkbox("stream/cse")
    user.wait()
    (tmp_path / "new").write_text(MLP.read_text().replace("Relu", "Tanh").replace("batch", "rows"))
    os.replace(tmp_path / "new", model)  # noqa: PTH105
    user.wait_for(lambda: user.trace and user.trace.model.dimensions == ("rows",))
    assert user.trace.recipe.edits and "has changed" in user.banner
    assert "rows" in user.commands.dimensions.iconText()

    user.commands.palette.trigger()
    palette = user.window.findChild(CommandPalette)
    user.qtbot.keyClicks(palette.search, "edit undo")
    user.qtbot.keyClick(palette.search, Qt.Key.Key_Return)
    assert user.recipe == Recipe()


def test_the_layout_is_remembered(qtbot):
    first = User(qtbot)
    first.drop(MLP)
    first.window.resize(1300, 700)
    first.wait()
    first.bench.splitters[0].setSizes([500, 800])
    sizes = first.bench.splitters[0].sizes()
    first.window.close()
    second = User(qtbot)
    second.drop(MLP)
    assert second.window.height() == 700 and second.bench.splitters[0].sizes() == sizes
    second.window.close()


@pytest.mark.parametrize(
    "recipe",
    [
        *(
            Recipe(flags=(flag,))
            for flag in (
                "--iree-hal-preprocess-executables-with=sh",
                "--iree-load-plugin=a=b.so",
                "--iree-llvmcpu-embedded-linker-path=ld",
                "--iree-hal-dump-executable-files-to=out",
                "--iree-opt-export-parameters=w.irpa",
                "--iree-vm-bytecode-source-listing=x",
                "--iree-preprocessing-pass-pipeline=builtin.module(iree-util-dump-module{path=x})",
                "--mlir-pass-pipeline-crash-reproducer=x",
                "--mlir-print-ir-tree-dir=x",
                "--load=b.so",
            )
        ),
        Recipe(
            edits=(Edit("added/x", insert="iree-flow-dump-dispatch-graph-pass", after="abi/cse"),)
        ),
        Recipe(edits=(Edit("abi/cse", options=(("top-down", "{a} path=x {b}"),)),)),
        Recipe(kernels=(KernelEdit("k", source="code"),)),
        Recipe(tuning_spec='transform.apply_registered_pass "any"'),
    ],
)
def test_a_pipeline_file_that_reaches_outside_needs_trust(recipe, tmp_path):
    save_recipe(recipe, tmp_path / "p.toml")
    with pytest.raises(UntrustedError, match=r"p\.toml"):
        load_recipe(tmp_path / "p.toml")
    assert load_recipe(tmp_path / "p.toml", trust=True) == recipe


def test_each_flag_that_takes_free_text_needs_trust_or_is_known_to_be_harmless():
    """A release of IREE with a new one fails this, until someone has looked at it."""
    harmless = (
        "target|-device|-backends|ukernels|-scope|-(break|trace)-dispatch|vscale-range|resolver"
        "|pass-pipeline|input-type"
    )
    for flag in (each for each in flag_catalog(Control()) if each.kind == "string"):
        risky = any(hazards_in(Recipe(flags=(f"--{flag.name}=1",))))
        assert risky or re.search(harmless, flag.name), flag


def test_what_passbench_saves_on_its_own_needs_none():
    flags = ("--iree-llvmcpu-link-embedded=false", "--iree-input-demote-f64-to-f32=true")
    edit = Edit("added/x", insert="iree-preprocessing-convert-conv-to-channels-last", after="a")
    assert not list(hazards_in(Recipe(flags=(*flags, *TARGETS["cpu"].fast_flags), edits=(edit,))))


def test_the_window_and_the_command_line_ask_for_that_trust(user, tmp_path):
    recipe = Recipe(flags=(f"--iree-hal-dump-executable-sources-to={tmp_path}/out",))
    save_recipe(recipe, file := tmp_path / "p.toml")
    assert "--trust" in tool("passbench", "passes", MLP, "--pipeline", file, status=2).stderr
    user.drop(MLP, file)
    assert user.recipe == Recipe() and not (tmp_path / "out").exists()
    user.bench.banner.remedy.click()
    user.wait()
    assert user.recipe == recipe and (tmp_path / "out").exists()
