import os
import shutil

import pytest

from passbench.engine import Edit, InputError, Recipe, build, open_model
from passbench.engine.cache import Cache
from tests.reference import CNN, TWO_FUNCTIONS


def test_trim_drops_the_least_recently_used(tmp_path):
    cache = Cache(tmp_path, max_bytes=250)
    paths = [cache.put_text(letter * 100) for letter in "abcd"]
    for age, path in enumerate(paths):
        os.utime(path, (1000 + age, 1000 + age))
    cache.find(paths[0].name)
    cache.trim(spare_since=2000)
    assert [path.exists() for path in paths] == [True, False, False, True]


def test_a_build_survives_damaged_checkpoints_and_records(empty_cache):
    entries = empty_cache()
    model, recipe = open_model(CNN), Recipe(edits=(Edit("stream/symbol-dce", enabled=False),))
    expected = build(model, recipe).compiled_module().read_bytes()
    for record in entries.glob("*.value"):
        record.with_suffix(".mlirbc").write_bytes(b"ML\xefR, and then nonsense")
    for module in entries.glob("*.vmfb"):
        module.with_suffix(".value").write_bytes(b"\x80")
        module.unlink()
    assert build(model, recipe).compiled_module().read_bytes() == expected


def test_a_model_that_changed_after_opening_is_not_cached_as_the_old_one(tmp_path):
    path = shutil.copy(TWO_FUNCTIONS, tmp_path / "model.mlir")
    model = open_model(path)
    path.write_text(path.read_text().replace("math.absf", "math.exp"))
    with pytest.raises(InputError, match="has changed"):
        build(model, Recipe())
    first = build(open_model(path), Recipe(), until="import/read-model").results[0]
    assert "math.exp" in first.after.read_text()
