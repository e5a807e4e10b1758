"""Disks that are really full or read-only: small file systems in memory."""

import shutil
import subprocess
import tempfile

import onnx
import pytest

from passbench.engine import Recipe, build, export_module, export_trace, open_model
from passbench.engine.errors import StorageError
from passbench.engine.jobs.job import Job
from passbench.engine.model.arrays import save_arrays
from tests.reference import TWO_FUNCTIONS, floats, tool

FULL, READ_ONLY = "No space left on device", "Read-only file system"


class Disk:
    def __init__(self, folder):
        self.folder = folder

    def leave(self, free):
        """Fill it, but for this many bytes."""
        (self.folder / "filler").unlink(missing_ok=True)
        (self.folder / "filler").write_bytes(bytes(shutil.disk_usage(self.folder).free - free))

    def set_read_only(self):
        subprocess.run(["mount", "-o", "remount,ro", self.folder], check=True)

    def partial_files(self):
        return list(self.folder.rglob("*.partial"))


@pytest.fixture
def disk(tmp_path):
    (folder := tmp_path / "disk").mkdir()
    command = ["mount", "-t", "tmpfs", "-o", "size=48m", "tmpfs", folder]
    if subprocess.run(command, capture_output=True).returncode:
        pytest.skip("This user cannot mount a file system.")
    yield Disk(folder)
    subprocess.run(["umount", "--lazy", folder], check=True)


def test_a_build_goes_on_once_the_cache_has_room_again(disk, undisturbed, planned_cache):
    planned_cache(disk.folder)
    for free in (0, 600 << 10):
        disk.leave(free)
        with pytest.raises(StorageError, match=f"the cache in {disk.folder}: {FULL}"):
            build(undisturbed.model, Recipe())
        assert not disk.partial_files()
    (disk.folder / "filler").unlink()
    assert build(undisturbed.model, Recipe()).compiled_module().read_bytes() == undisturbed.module


@pytest.mark.parametrize("weights", ["apart", pytest.param("auto", marks=pytest.mark.slow)])
def test_a_cache_with_no_room_for_the_weights(weights, disk, tmp_path, planned_cache):
    model = onnx.parser.parse_model(
        '<ir_version: 8, opset_import: ["" : 17]> '
        "main (float[2, 2048] x) => (float[2, 1024] y) { y = MatMul(x, w) }"
    )
    model.graph.initializer.append(onnx.numpy_helper.from_array(floats(2048, 1024), "w"))
    onnx.save(model, tmp_path / "wide.onnx")
    planned_cache(disk.folder)
    disk.leave(6 << 20)
    with pytest.raises(StorageError, match=FULL):
        build(open_model(tmp_path / "wide.onnx"), Recipe(weights=weights, microkernels=False))
    assert not disk.partial_files()


def test_a_full_temporary_folder_is_named(disk, undisturbed, planned_cache, monkeypatch):
    planned_cache()
    disk.leave(0)
    with monkeypatch.context() as patch:
        patch.setattr(tempfile, "tempdir", str(disk.folder))
        with pytest.raises(StorageError, match=f"temporary folder {disk.folder}: its disk is full"):
            build(undisturbed.model, Recipe())
        disk.set_read_only()
        with pytest.raises(StorageError, match=f"temporary folder: {READ_ONLY}"):
            build(undisturbed.model, Recipe())
    assert [file.name for file in disk.folder.iterdir()] == ["filler"]
    assert build(undisturbed.model, Recipe()).compiled_module().read_bytes() == undisturbed.module


@pytest.mark.parametrize("cause", [FULL, READ_ONLY])
def test_outputs_that_cannot_be_written_stay_whole(cause, disk, undisturbed, monkeypatch):
    monkeypatch.setenv("PASSBENCH_CACHE_DIR", str(undisturbed.built))
    trace, folder = build(undisturbed.model, Recipe()), disk.folder
    export_trace(trace, folder)
    save_arrays({"y": floats(3)}, folder / "y.npz")
    disk.leave(0) if cause == FULL else disk.set_read_only()
    before = {file: file.read_bytes() for file in folder.iterdir()}
    for write in (
        lambda: export_module(trace, folder / "module.vmfb"),
        lambda: export_trace(trace, folder),
        lambda: save_arrays({"y": floats(9000)}, folder / "y.npz"),
        lambda: build(trace.model, Recipe(), until="abi/cse", save_ir=folder / "trace.json"),
    ):
        with pytest.raises(StorageError, match=f"Cannot write {folder}/.*: {cause}"):
            write()
    assert {file: file.read_bytes() for file in folder.iterdir()} == before


def test_a_read_only_cache_serves_what_it_has(disk, undisturbed, planned_cache, tmp_path):
    planned_cache(disk.folder)
    build(undisturbed.model, Recipe())
    disk.set_read_only()
    output = tmp_path / "out.vmfb"
    tool("passbench", "compile", TWO_FUNCTIONS, "-o", output)
    edit = ("--skip", "stream/symbol-dce")
    refused = tool("passbench", "compile", TWO_FUNCTIONS, *edit, "-o", output, status=2)
    assert f"{READ_ONLY}. PASSBENCH_CACHE_DIR can name another folder." in refused.stderr
    assert output.read_bytes() == undisturbed.module


def test_a_job_that_meets_a_full_disk_says_so(disk):
    disk.leave(0)
    job = Job(lambda control: (disk.folder / "scratch").write_bytes(b"data"))
    job.wait()
    assert str(job.error) == f"Cannot write a temporary file: {FULL}."
