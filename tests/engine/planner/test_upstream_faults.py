"""Faults that we work around. When one of these tests fails, its workaround can go."""

import subprocess
import sys

import numpy as np

from passbench.engine.planner.catalog import pass_catalog
from passbench.engine.targets.vulkan import PORTABLE_VULKAN
from tests.models import shader_faults
from tests.reference import iree_compile, iree_run_module, program, tool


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


_FOR_METAL = ("--iree-hal-target-device=metal", "--compile-to=executable-targets")


def for_metal(text, folder, status=0):
    source = shader_faults.written(text, folder)
    return tool("iree-compile", source, *_FOR_METAL, status=status)


def test_a_subgroup_cannot_share_out_a_sum_that_reads_its_index(tmp_path):
    assert "failed to legalize" in for_metal(shader_faults.SUM_BY_PLACE, tmp_path, status=1).stderr


def test_metal_is_given_an_instruction_that_its_spirv_lacks(tmp_path):
    assert "DotProduct" in for_metal(shader_faults.PRODUCT_OF_BYTES, tmp_path, status=1).stderr


def test_a_static_launch_exceeds_the_limit_in_the_description(tmp_path):
    code = for_metal(shader_faults.MANY_ROWS, tmp_path).stdout
    assert "max_workgroup_counts = [65535, 65535, 65535]" in code
    assert f"hal.return %c{shader_faults.ROWS}," in code


def test_a_vulkan_gpu_is_described_with_the_limits_of_hip(tmp_path):
    (tmp_path / "empty.mlir").write_text("module {}")
    flags = ("--iree-hal-target-device=vulkan", "--iree-vulkan-target=rdna3")
    done = tool("iree-compile", tmp_path / "empty.mlir", *flags, "--compile-to=preprocessing")
    assert "max_workgroup_counts = [2147483647, 2147483647, 2147483647]" in done.stdout


def on_vulkan(text, arch, inputs, folder):
    flags = ("--iree-hal-target-device=vulkan", f"--iree-vulkan-target={arch}")
    iree_compile(shader_faults.written(text, folder), flags, folder)
    return iree_run_module(folder / "stock.vmfb", "main", inputs, folder, "vulkan")


def test_a_product_of_bytes_loses_signs_without_the_instruction_for_it(tmp_path):
    inputs = [np.full(shape, -1, np.int8) for shape in ((32, 64), (64, 32))]
    assert on_vulkan(shader_faults.PRODUCT_OF_BYTES, "pascal", inputs, tmp_path).min() == -255 * 64


def test_emulated_bytes_are_read_as_words_in_a_vector(tmp_path):
    x = np.arange(4096).astype(np.int8)
    wide = on_vulkan(shader_faults.WIDENED_BYTES, PORTABLE_VULKAN, [x], tmp_path)
    assert wide[:4].tolist() == [0, 4, 8, 12]


def test_a_shader_cannot_scatter_into_a_slice(tmp_path):
    source = shader_faults.written(shader_faults.SCATTER_INTO_A_SLICE, tmp_path)
    command = [program("iree-compile"), source, *_FOR_METAL]
    assert subprocess.run(command, capture_output=True).returncode


def test_a_choice_between_vectors_needs_a_newer_spirv_than_metal_is_given(tmp_path):
    assert "arith.select" in for_metal(shader_faults.CHOICE_OF_VECTORS, tmp_path, status=1).stderr
