"""Faults that we work around. When one of these tests fails, its workaround can go."""

import subprocess
import sys

from passbench.engine.planner.catalog import pass_catalog
from tests.reference import tool


def python(code):
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    return done.stdout + done.stderr


PRELUDE = """
from iree.compiler import ir
from iree.compiler.passmanager import PassManager
ir.Context().__enter__()
"""


def test_printed_pipelines_hide_their_passes():
    assert "iree-op-pipeline-adaptor" not in pass_catalog()
    code = "print(PassManager.parse('builtin.module(iree-flow-transformation-pipeline)'))"
    assert "iree-op-pipeline-adaptor," in python(PRELUDE + code)


def test_the_bindings_know_no_targets():
    passes = (
        "iree-hal-assign-target-devices{targetDevices=local},iree-hal-materialize-target-devices"
    )
    code = f"PassManager.parse('builtin.module({passes},iree-hal-resolve-device-aliases)')"
    assert "unregistered device" in python(PRELUDE + code + ".run(ir.Module.parse('').operation)")


def test_a_fixed_point_loop_from_text_runs_nothing(tmp_path):
    (tmp_path / "dead.mlir").write_text("func.func private @dead() { return }")
    loop = "builtin.module(iree-util-fixed-point-iterator{pipeline=builtin.module(symbol-dce)})"
    assert "@dead" in tool("iree-opt", tmp_path / "dead.mlir", f"--pass-pipeline={loop}").stdout


def test_the_catalog_reads_long_names_and_choices():
    catalog = pass_catalog()
    # This name is so long that the compiler prints no space before its description.
    assert catalog[
        "iree-dispatch-creation-fuse-encoding-ops-into-dispatch-regions-pass"
    ].description
    options = {option.name: option for option in catalog["canonicalize"].options}
    assert options["region-simplify"].choices == ("disabled", "normal", "aggressive")
    assert (options["top-down"].kind, options["max-iterations"].kind) == ("bool", "long")
