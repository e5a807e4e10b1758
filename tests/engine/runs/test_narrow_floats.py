"""Inputs of bfloat16 and 8-bit floats, as people save them."""

import ml_dtypes
import numpy as np
import pytest

from passbench.engine import InputError
from passbench.engine.model.arrays import load_arrays
from passbench.engine.model.model import Entry, TensorSpec
from passbench.engine.runs.inputs import match_inputs

NUMBERS = [1.5, -2, 0.25, 96]


def as_input(array, dtype, folder, save=np.save, name="x.npy"):
    save(folder / name, array)
    entry = Entry("f", (TensorSpec("x", dtype, (4,)),), ())
    (matched,) = match_inputs(entry, load_arrays([folder / name]), {}, print)
    assert matched.dtype.name == dtype
    return matched.astype(float).tolist()


@pytest.mark.parametrize("dtype", ["bfloat16", "float8_e4m3fn", "float8_e5m2", "float8_e4m3fnuz"])
def test_they_are_read_as_saved_as_bits_and_from_other_floats(dtype, tmp_path):
    array = np.array(NUMBERS, getattr(ml_dtypes, dtype))
    assert as_input(array, dtype, tmp_path) == NUMBERS
    assert as_input(array, dtype, tmp_path, np.savez_compressed, "x.npz") == NUMBERS
    for kind in "ui":
        assert as_input(array.view(f"{kind}{array.itemsize}"), dtype, tmp_path) == NUMBERS
    assert as_input(np.float32(NUMBERS), dtype, tmp_path) == NUMBERS


@pytest.mark.parametrize("dtype", ["float32", "float16", "int16", "float8_e4m3fn"])
def test_raw_bits_of_another_type_are_refused(dtype, tmp_path):
    with pytest.raises(InputError, match="raw values of 16 bits"):
        as_input(np.array(NUMBERS, ml_dtypes.bfloat16), dtype, tmp_path)
