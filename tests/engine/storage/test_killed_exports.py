"""Real processes are killed before each change that an export makes to the file system."""

import json
import os
import pickle
import signal
import subprocess
import sys
from dataclasses import replace

import pytest

from passbench.engine import Recipe, build, export_trace
from passbench.engine.checks.export_folder import export_file, export_folder
from passbench.engine.errors import StorageError
from passbench.engine.frontends.opening import open_model
from passbench.engine.jobs.control import Control
from passbench.engine.storage.cache import Cache
from passbench.engine.storage.folders import replacing_files
from tests.rewriting import write_sum

# For each number in turn, a fork exports to its own folder and dies at the change of that number.
KILLED_AT_EACH_CHANGE = """
import itertools, os, pickle, shutil, signal, sys
from pathlib import Path
from passbench import engine

root, function, name = Path(sys.argv[1]), getattr(engine, sys.argv[2]), sys.argv[3]
trace = pickle.loads((root / "trace.pickle").read_bytes())
CHANGES = {"os.rename", "os.remove", "os.link", "os.mkdir", "os.rmdir", "ctypes.dlopen"}
for number in itertools.count():
    place = shutil.copytree(root / "old", root / f"try{number}" / "out", symlinks=True)
    if not (child := os.fork()):
        changes = itertools.count()
        def die(event, _):
            if event in CHANGES and next(changes) == number:
                os.kill(os.getpid(), signal.SIGKILL)
        sys.addaudithook(die)
        function(trace, place / name)
        os._exit(0)
    if not os.WIFSIGNALED(os.waitpid(child, 0)[1]):
        break
"""
KILLED_WITH_A_SCRATCH_FOLDER = """
import os, pathlib, signal
from passbench.engine.storage.leftovers import scratch_folder
with scratch_folder() as name:
    pathlib.Path(name, "a.o").touch()
    os.kill(os.getpid(), signal.SIGKILL)
"""
MINE = {"notes.txt": b"mine", "results/a.csv": b"1,2"}


@pytest.fixture(scope="module")
def trace(tmp_path_factory):
    return build(open_model(write_sum(tmp_path_factory.mktemp("sum"))), Recipe())


def variant(trace, steps, module, weights=None):
    """A short trace with other files, which an export only copies."""
    put = Cache.default().put_bytes
    first = replace(trace.results[0], weights=weights and put(".irpa", weights))
    return replace(trace, results=(first, *trace.results[1:steps]), module=put(".vmfb", module))


def content(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


def with_my_files(folder):
    (folder / "results").mkdir(parents=True)
    for name, data in MINE.items():
        (folder / name).write_bytes(data)
    return folder


def killed_exports(root, trace, function, name):
    (root / "trace.pickle").write_bytes(pickle.dumps(trace))
    script = [sys.executable, "-P", "-c", KILLED_AT_EACH_CHANGE, root, function, name]
    subprocess.run(script, check=True)
    return list(root.glob("try*/out"))


def test_a_killed_trace_export_leaves_the_old_folder_or_the_new(trace, tmp_path):
    old, new = variant(trace, 20, b"old", b"old weights"), variant(trace, 1, b"new")
    export_trace(old, with_my_files(tmp_path / "old"))
    export_trace(new, tmp_path / "new")
    before, after = content(tmp_path / "old"), content(tmp_path / "new") | MINE
    assert "module.irpa" in before and "module.irpa" not in after

    folders = killed_exports(tmp_path, new, "export_trace", "")
    found = [content(folder) for folder in folders]
    assert found.count(before) > 3 and found.count(after) > 3
    assert all(each in (before, after) for each in found)
    for folder in folders:
        export_trace(new, folder)
        assert (os.listdir(folder.parent), content(folder)) == (["out"], after)  # noqa: PTH208


def test_a_killed_export_never_pairs_a_module_with_other_weights(trace, tmp_path):
    (tmp_path / "old").mkdir()
    for name in ("m.vmfb", "m.irpa"):
        (tmp_path / "old" / name).write_bytes(b"old")
    folders = killed_exports(tmp_path, variant(trace, 1, b"new", b"new"), "export_module", "m.vmfb")
    pairs = {(files.get("m.vmfb"), files["m.irpa"]) for files in map(content, folders)}
    assert {pair for pair in pairs if pair[0]} == {(b"old", b"old"), (b"new", b"new")}


def test_an_export_folder_loses_its_old_files_and_keeps_the_users(trace, tmp_path, monkeypatch):
    folder = with_my_files(tmp_path / "out")
    earlier = {"format": "passbench-export", "sha256": {"model.irpa": "", "notes.txt": ""}}
    (folder / "manifest.json").write_text(json.dumps(earlier))
    (folder / "model.irpa").touch()
    monkeypatch.chdir(folder)
    export_folder(trace, folder, None, Control())
    listed = json.loads((folder / "manifest.json").read_text())["sha256"]
    assert content(folder).keys() == {*listed, "manifest.json", *MINE}
    assert "model.irpa" not in listed and folder.samefile(os.curdir)


def test_a_folder_too_full_to_swap_is_updated_in_place(tmp_path):
    for number in range(2100):
        (tmp_path / f"{number}.txt").touch()
    with replacing_files(tmp_path, ["0.txt"], "index") as draft:
        (draft / "index").write_bytes(b"new")
    assert content(tmp_path) == {f"{n}.txt": b"" for n in range(1, 2100)} | {"index": b"new"}


def test_a_folder_of_the_users_in_the_way_is_refused(trace, tmp_path):
    with_my_files(tmp_path / "module.vmfb")
    with pytest.raises(StorageError, match=r"module\.vmfb: it is a folder"):
        export_trace(trace, tmp_path)
    assert content(tmp_path) == {f"module.vmfb/{name}": data for name, data in MINE.items()}


def test_the_scratch_folder_of_a_killed_process_goes(tmp_path):
    script = [sys.executable, "-P", "-c", KILLED_WITH_A_SCRATCH_FOLDER]
    left = []
    for _ in range(2):
        done = subprocess.run(script, env=os.environ | {"TMPDIR": str(tmp_path)})
        assert done.returncode == -signal.SIGKILL
        left.append(list(tmp_path.iterdir()))
    assert len(left[0]) == len(left[1]) == 1 and left[0] != left[1]


def test_an_export_for_another_cpu_says_so_once(trace, tmp_path):
    foreign = build(trace.model, Recipe(arch="riscv64"))
    for shipped in (
        export_folder(foreign, tmp_path / "out", None, Control()),
        export_file(foreign, tmp_path / "out.vmfb", Control()),
    ):
        (warning,) = shipped.warnings
        assert warning.startswith("The module is for another CPU (riscv64) and does not run")
        assert "failed" not in warning
