import numpy as np
from iree import runtime

from passbench.engine.storage.archives import extents_in, save_archive


def test_weights_are_found_where_iree_finds_them():
    sizes = {"a": 3, "größer": 1000, "last.weight": 64}
    archive = save_archive({key: np.full(size, 7, np.uint8) for key, size in sizes.items()})
    index = runtime.ParameterIndex()
    index.load(str(archive), format="irpa")
    theirs = {key: (entry.file_storage[1], entry.length) for key, entry in index.items()}
    assert extents_in(archive) == theirs
    assert {key: length for key, (_, length) in theirs.items()} == sizes
