"""Modules from another release of IREE, or for an architecture that cannot hold their types."""

import json

from tests.reference import FILES, tool

HALVES = """func.func @main(%a: tensor<8xf16>) -> tensor<8xf16> {
  %0 = arith.addf %a, %a : tensor<8xf16>
  return %0 : tensor<8xf16>
}"""


def test_a_module_from_iree_3_11_is_said_not_to_run():
    """It doubles four floats on vmvx. Its bytecode and its HAL have today's version numbers."""
    module = FILES / "iree_3_11.vmfb"
    found = json.loads(tool("passbench", "inspect", module, "--json").stdout)
    assert "another release of IREE" in found["obstacle"]
    assert found["functions"][0]["inputs"][0]["shape"] == [4]
    stock = tool("iree-run-module", f"--module={module}", "--input=4xf32=1", status=1)
    assert "hal.command_buffer.dispatch" in stock.stderr
    assert "hal.command_buffer.dispatch" in found["obstacle"]


def test_f16_for_the_portable_vulkan_profile_is_not_run(tmp_path):
    (source := tmp_path / "halves.mlir").write_text(HALVES)
    tool("iree-compile", source, "--iree-hal-target-device=vulkan", "-o", tmp_path / "m.vmfb")
    refusal = tool("passbench", "run", tmp_path / "m.vmfb", "--trust", status=1).stderr
    assert "has no 16-bit storage" in refusal
