"""A saved test passes under FileCheck, and fails without its pass."""

import re
import subprocess

import pytest

from passbench.engine import Control, InputError, Recipe, build, open_model
from passbench.engine.pipeline.run_lines import pass_lists_in
from passbench.engine.sharing.check_lines import check_lines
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
        assert re.search(r"CHECK-LABEL: +\w+\.func .*@.*\(\n.*CHECK-SAME", test.read_text())
        assert ":.+]] = " in test.read_text() and len(pass_lists_in(test.read_text())) == 1


def function(name, arguments="%arg0: f32", result="%0", tail=""):
    return (
        f"  func.func @{name}({arguments}) -> f32 {{\n"
        f"    {result} = my.op %arg0{tail}\n    return %0 : f32\n  }}\n"
    )


F, G, DEAD = function("f"), function("g"), function("dead")


@pytest.mark.parametrize(
    "without_pass",
    [
        DEAD + F + G,
        F + DEAD + G,
        F + G + DEAD,
        G + F,
        "  util.global private @dead : f32\n" + F + G,
        function("f", arguments="%arg0: f32, %arg1: f32") + G,
        function("f", result="%1, %0") + G,
        function("f", tail=" {slow}") + G,
    ],
    ids=["first", "between", "last", "order", "global", "argument", "result", "attribute"],
)
def test_labels_and_short_captures_miss_nothing_that_a_pass_removes(without_pass, tmp_path):
    expected, other = (f"module {{\n{body}}}\n" for body in (F + G, without_pass))
    checks = check_lines(expected, other)
    assert "// CHECK-LABEL:   func.func @g(" in checks
    assert "//  CHECK-NEXT:     %[[OP:.+]] = my.op %[[ARG0]]" in checks
    (test := tmp_path / "checks.txt").write_text("\n".join([*checks, ""]))
    for text, matches in ((expected, True), (other, False)):
        (output := tmp_path / "output.mlir").write_text(text)
        assert passes(test, f"cat '{output}' | FileCheck %s") == matches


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
