"""A saved test passes under FileCheck, and fails without its pass."""

import re
import subprocess

import pytest

from passbench.engine import Control, InputError, Recipe, build, open_model
from passbench.engine.pipeline.run_lines import pass_lists_in
from passbench.engine.sharing.lit_test import result_to_test, save_lit_test
from passbench.resources import SAMPLES
from tests.reference import CNN, FILES, MLP, tool, with_programs_on_path

REGIONS = "dispatch-creation/iree-dispatch-creation-form-dispatch-regions"


def passes(test, command):
    """As lit runs a RUN line."""
    command = command.replace("%s", f"'{test}'").replace("| FileCheck", "| filecheck")
    shell = ["bash", "-o", "pipefail", "-c", command]
    return subprocess.run(shell, env=with_programs_on_path(), capture_output=True).returncode == 0


def assert_tests_its_pass(test):
    command = test.read_text().partition("\n")[0].removeprefix("// RUN: ")
    assert passes(test, command)
    without, count = re.subn(r" --(\S+'[^']*'|\S+) \| FileCheck", " | FileCheck", command)
    assert count == 1 and not passes(test, without)
    assert passes(test, without.rpartition("|")[0]), "It must be FileCheck that fails."


@pytest.mark.claims
@pytest.mark.parametrize(
    ("model", "steps"),
    [
        (CNN, ["input/convert-torch-to-linalg", "flow/iree-flow-outline-dispatch-regions"]),
        (SAMPLES / "attention.pt2", ["input/torch-decompose-complex-ops", REGIONS]),
        (FILES / "cnn_int8.tflite", ["input/tosa-to-linalg", REGIONS]),
        (FILES / "jax_cnn.mlir", [REGIONS, "stream/iree-stream-schedule-execution"]),
    ],
    ids=["onnx", "torch", "tflite", "jax"],
)
def test_steps_of_each_format(model, steps, tmp_path):
    trace = build(open_model(model, trust=True), Recipe(), until=steps[-1])
    for step in steps:
        save_lit_test(trace, result_to_test(trace, step), test := tmp_path / "t.mlir", Control())
        assert_tests_its_pass(test)
        assert "%[[" in test.read_text() and len(pass_lists_in(test.read_text())) == 1


def test_a_models_strings_are_no_directives(tmp_path):
    (model := tmp_path / "m.mlir").write_text("""
    func.func @f(%a: i32) -> i32 attributes {note = "RUN: false CHECK: {{x}} [[y]]"} {
      %0 = arith.constant 0 : i32
      %1 = arith.addi %a, %0 : i32
      return %1 : i32
    }""")
    options = ("--pass-pipeline", "canonicalize", "--step", "passes/canonicalize")
    tool("passbench", "lit", model, *options, "-o", tmp_path / "my test é.mlir")
    assert_tests_its_pass(tmp_path / "my test é.mlir")


@pytest.mark.parametrize(
    ("step", "cause"), [("abi/cse", "changes nothing"), ("import/import-onnx", "No stock tool")]
)
def test_a_step_that_cannot_be_a_test_says_why(step, cause, tmp_path):
    trace = build(open_model(MLP), Recipe(), until="abi/cse")
    with pytest.raises(InputError, match=cause):
        save_lit_test(trace, result_to_test(trace, step), tmp_path / "t.mlir", Control())
    assert not list(tmp_path.iterdir())
