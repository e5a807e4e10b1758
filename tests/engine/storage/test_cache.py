import os
import pickle
import random
import shutil
import subprocess
import sys
import time

import pytest

from passbench.engine import (
    Control,
    InputError,
    PassbenchError,
    Recipe,
    build,
    export_module,
    export_trace,
    open_model,
)
from passbench.engine.storage.cache import Cache
from passbench.engine.trace.results import StepStarted
from tests.reference import CNN, TWO_FUNCTIONS, program

BLOCK = 4096
TRIM_EVERYTHING = """
import time
from passbench.engine.storage.cache import Cache
Cache(Cache.default().folder, 0).trim(time.time() + 1)
"""


def size_of(folder):
    return sum(file.stat().st_blocks * 512 for file in folder.iterdir() if file.is_file())


def age(*paths):
    for order, path in enumerate(paths):
        os.utime(path, (1000 + order, 1000 + order))


def damage(file, how):
    data = file.read_bytes()
    middle = len(data) // 2
    flipped = data[:middle] + bytes([data[middle] ^ 1]) + data[middle + 1 :]
    forms = (b"", data[:middle], bytes(len(data)), flipped, pickle.dumps(["a wrong type"]))
    file.write_bytes(forms[how % len(forms)])


def test_trim_drops_the_least_recently_used(tmp_path):
    cache = Cache(tmp_path, max_bytes=3 * BLOCK)
    age(*(paths := [cache.put_text(letter * 100) for letter in "abcd"]))
    assert cache.has(paths[0])
    cache.trim(spare_since=2000)
    assert [path.exists() for path in paths] == [True, False, False, True]


def test_trim_holds_the_cap_and_seldom_lists_the_folder(tmp_path):
    cache, evictions = Cache(tmp_path, max_bytes=1000 * BLOCK), 0
    for round in range(200):
        age(*(cache.put_text(f"{round} {n}" * 200 * n) for n in range(1, 8)))
        before = size_of(tmp_path)
        cache.trim(spare_since=time.time())
        assert size_of(tmp_path) <= cache.max_bytes
        evictions += size_of(tmp_path) < before
    assert size_of(tmp_path) > 0.8 * cache.max_bytes
    assert 0 < evictions < 25


def test_a_value_under_another_key_is_not_believed(tmp_path):
    cache = Cache(tmp_path, BLOCK)
    cache.put_value("one", 1)
    shutil.copy(tmp_path / "one.value", tmp_path / "two.value")
    assert (cache.value("one"), cache.value("two")) == (1, None)


@pytest.mark.parametrize("seed", [0, *(pytest.param(n, marks=pytest.mark.slow) for n in (1, 2, 3))])
def test_damaged_entries_are_rebuilt(seed, undisturbed, planned_cache):
    entries, choice = planned_cache(), random.Random(seed)
    known = set(entries.iterdir())
    trace = build(undisturbed.model, Recipe())
    texts = [result.after.read_bytes() for result in trace.results]
    records = sorted(set(entries.glob("*.value")) - known)
    for files in (
        [trace.module, *entries.glob("*.mlirbc")],
        [*choice.sample(sorted(entries.glob("*.txt")), 10), *choice.sample(records, 10)],
    ):
        for how, file in enumerate(files, 3 + seed):
            damage(file, how)
        again = build(undisturbed.model, Recipe())
        assert again.compiled_module().read_bytes() == undisturbed.module
        assert [result.after.read_bytes() for result in again.results] == texts


def test_what_is_damaged_after_a_build_is_never_exported(tmp_path):
    model, recipe, output = open_model(CNN), Recipe(weights="apart"), tmp_path / "out.vmfb"
    trace = build(model, recipe)
    export_module(trace, output)
    exported = {file: file.read_bytes() for file in tmp_path.iterdir()}
    for file in (trace.weights, trace.module):
        damage(file, 3)
        with pytest.raises(PassbenchError, match=r"damaged\. Compile again"):
            export_module(trace, output)
        assert {file: file.read_bytes() for file in tmp_path.iterdir()} == exported
    export_module(build(model, recipe), output)
    assert {file: file.read_bytes() for file in tmp_path.iterdir()} == exported
    damage(trace.results[0].after, 1)
    with pytest.raises(PassbenchError, match=r"damaged\. Compile again"):
        export_trace(trace, tmp_path)


def test_another_instance_spares_what_is_in_use(undisturbed, planned_cache):
    def trim_elsewhere():
        subprocess.run([sys.executable, "-P", "-c", TRIM_EVERYTHING], check=True)

    def listen(event):
        if event in (StepStarted("abi/cse"), StepStarted("hal/executable-targets")):
            trim_elsewhere()

    entries = planned_cache()
    trace = build(undisturbed.model, Recipe(), Control(listen))
    trim_elsewhere()
    assert trace.compiled_module().read_bytes() == undisturbed.module
    assert all(result.after.read_text() for result in trace.results)
    assert not list(entries.glob("*.value"))
    del trace
    trim_elsewhere()
    assert size_of(entries) == 0


def test_two_instances_on_a_cache_with_no_room(undisturbed, planned_cache, tmp_path, monkeypatch):
    planned_cache()
    monkeypatch.setenv("PASSBENCH_CACHE_MB", "0")
    commands = (("compile", "-o", tmp_path / "out.vmfb"), ("trace", "-o", tmp_path / "trace"))
    instances = [
        subprocess.Popen([program("passbench"), name, TWO_FUNCTIONS, *rest])
        for name, *rest in commands
    ]
    assert [instance.wait() for instance in instances] == [0, 0]
    for output in ("out.vmfb", "trace/module.vmfb"):
        assert (tmp_path / output).read_bytes() == undisturbed.module


@pytest.mark.slow
def test_edits_in_a_row_keep_the_cache_under_its_cap(undisturbed, planned_cache, monkeypatch):
    entries, sizes = planned_cache(), []
    monkeypatch.setenv("PASSBENCH_CACHE_MB", "6")
    # Each edit must change the IR: after a harmless one, the build goes on from the cache.
    for rows in range(2, 14):
        build(undisturbed.model, Recipe(dims=(("arg0.0", rows),))).raise_if_failed()
        sizes.append(size_of(entries))
    assert 4 << 20 < max(sizes) <= 6 << 20
    assert sizes != sorted(sizes)


def test_a_model_that_changed_after_opening_is_not_cached_as_the_old_one(tmp_path):
    path = shutil.copy(TWO_FUNCTIONS, tmp_path / "model.mlir")
    model = open_model(path)
    path.write_text(path.read_text().replace("math.absf", "math.exp"))
    with pytest.raises(InputError, match="has changed"):
        build(model, Recipe())
    first = build(open_model(path), Recipe(), until="import/read-model").results[0]
    assert "math.exp" in first.after.read_text()


def test_by_default_it_takes_a_quarter_of_the_free_disk_within_limits(tmp_path, monkeypatch):
    monkeypatch.delenv("PASSBENCH_CACHE_MB", raising=False)
    monkeypatch.setenv("PASSBENCH_CACHE_DIR", str(tmp_path / "not made yet"))
    quarter = shutil.disk_usage(tmp_path).free / 4
    expected = min(max(quarter, 4 << 30), 40 << 30)
    assert Cache.default().max_bytes == pytest.approx(expected, rel=0.05)
