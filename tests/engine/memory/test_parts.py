"""The parts of a `.vmfb`, held against builds that leave one out."""

import pytest

from passbench.engine import InputError
from passbench.engine.modules import parts
from tests.reference import CPU, FILES, tool

SOURCE = FILES / "jax_cnn.mlir"


def sizes_with(folder, *flags):
    file = folder / "m.vmfb"
    tool("iree-compile", SOURCE, *CPU, *flags, "-o", file)
    sizes = {part.name: part.bytes for part in parts.parts_of(file)}
    assert sum(sizes.values()) == file.stat().st_size
    return sizes


def test_debug_data_are_what_stripping_saves(tmp_path):
    whole = sizes_with(tmp_path)
    no_map = sizes_with(tmp_path, "--iree-vm-bytecode-module-strip-source-map=true")
    assert whole.keys() - no_map.keys() == {parts.BYTECODE_DEBUG_DATA}
    saved = sum(whole.values()) - sum(no_map.values())
    assert whole[parts.BYTECODE_DEBUG_DATA] == pytest.approx(saved, abs=64)
    no_symbols = sizes_with(tmp_path, "--iree-llvmcpu-debug-symbols=false")
    assert whole.keys() - no_symbols.keys() == {parts.KERNEL_DEBUG_DATA}
    # The library's tables for unwinding go too.
    assert whole[parts.KERNEL_DEBUG_DATA] <= sum(whole.values()) - sum(no_symbols.values())


def test_with_no_directory_weights_and_code_are_not_told_apart(tmp_path):
    sizes = sizes_with(tmp_path, "--iree-vm-emit-polyglot-zip=false")
    assert parts.UNLISTED in sizes and parts.KERNEL_CODE not in sizes


def test_a_file_that_is_cut_off_is_refused(tmp_path):
    (cut := tmp_path / "cut.vmfb").write_bytes((FILES / "iree_3_11.vmfb").read_bytes()[:-1000])
    with pytest.raises(InputError, match=r"cut\.vmfb is cut off"):
        parts.parts_of(cut)
