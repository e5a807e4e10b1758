import os
import pickle

import ml_dtypes
import numpy as np
import pytest

from passbench.engine.machines import wire
from passbench.engine.machines.pieces import pieces_of


@pytest.mark.parametrize("dtype", [np.bool_, np.complex64, ml_dtypes.bfloat16, np.uint64])
@pytest.mark.parametrize("shape", [(), (0, 3), (2, 3)])
def test_an_array_arrives_as_it_was(dtype, shape):
    array = np.arange(np.prod(shape, dtype=int)).astype(dtype).reshape(shape).T
    np.testing.assert_array_equal(wire.decoded(wire.encoded(array)), array, strict=True)


def test_an_answer_cannot_name_a_function():
    with pytest.raises(pickle.UnpicklingError, match="has no place in a message"):
        wire.decoded(pickle.dumps(os.getcwd))


@pytest.mark.parametrize("content", [b"", b"abc", bytes(3_000_001)], ids=len)
def test_pieces_cover_their_file(content, tmp_path):
    (tmp_path / "file").write_bytes(content)
    pieces = pieces_of(tmp_path / "file")
    assert b"".join(content[start : start + size] for _, start, size in pieces) == content


def test_weights_that_have_moved_give_the_same_pieces(tmp_path):
    weights = np.random.default_rng(0).random(1 << 20, np.float32).tobytes()
    (tmp_path / "a").write_bytes(bytes(640) + weights)
    (tmp_path / "b").write_bytes(bytes(1984) + weights + b"end")
    known = {name for name, *_ in pieces_of(tmp_path / "a")}
    new = [size for name, _, size in pieces_of(tmp_path / "b") if name not in known]
    assert len(new) == 2 and sum(new) < 0.1 * len(weights)
