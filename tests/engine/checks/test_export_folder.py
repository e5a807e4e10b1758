import hashlib
import json
import subprocess
import sys

import ml_dtypes
import numpy as np
import pytest

from tests.models.onnx_text import model_of
from tests.reference import (
    CNN,
    MLP,
    assert_close,
    onnx_runtime,
    program,
    tool,
    with_programs_on_path,
)


@pytest.mark.parametrize("weights", ["embedded", "apart"])
def test_an_exported_folder_runs_without_passbench(weights, tmp_path):
    folder = tmp_path / "my model é"
    done = tool("passbench", "export", CNN, "--weights", weights, "-o", folder)
    assert "runs only on a CPU like this one" in done.stderr
    manifest = json.loads((folder / "manifest.json").read_text())
    assert manifest["check"]["matches"] and manifest["loaded"] and manifest["cpu_features"]
    assert ("model.irpa" in manifest["sha256"]) == (weights == "apart")
    for name, digest in manifest["sha256"].items():
        assert hashlib.sha256((folder / name).read_bytes()).hexdigest() == digest
    (expected,) = onnx_runtime(CNN, {"image": np.load(folder / "input0.npy")})
    assert_close(np.load(folder / "output0.npy"), expected)

    env = with_programs_on_path()
    subprocess.run(["sh", folder / "run.sh", f"--output=@{tmp_path}/y.npy"], env=env, check=True)
    assert_close(np.load(tmp_path / "y.npy"), expected)
    printed = subprocess.run([sys.executable, folder / "run.py"], capture_output=True, text=True)
    first = float(printed.stdout.partition("starting [")[2].split()[0])
    assert first == pytest.approx(expected.flat[0], abs=1e-4)


def test_a_folder_for_another_machine_says_that_it_was_not_loaded(tmp_path):
    done = tool("passbench", "export", MLP, "--target", "metal", "-o", tmp_path)
    assert "not loaded as a test" in done.stderr and "only on a CPU" not in done.stderr
    assert not json.loads((tmp_path / "manifest.json").read_text())["loaded"]


def test_a_folder_for_another_machine_checks_itself_there(tmp_path):
    """A module for this machine takes the place of the one that cannot run here."""
    there, here = tmp_path / "there", tmp_path / "here"
    done = tool("passbench", "export", MLP, "--arch", "riscv64", "-o", there)
    assert "run.py compares its outputs with those of ONNX Runtime" in " ".join(done.stderr.split())
    (expected,) = onnx_runtime(MLP, {"features": np.load(there / "input0.npy")})
    assert_close(np.load(there / "expected0.npy"), expected)

    tool("passbench", "compile", MLP, "-o", here)
    here.replace(there / "model.vmfb")
    scripts = [sys.executable, there / "run.py"], ["sh", there / "run.sh"]
    for error, status in ((0, 0), (0.01, 1)):
        np.save(there / "expected0.npy", expected + np.float32(error))
        for script in scripts:
            done = subprocess.run(script, env=with_programs_on_path(), capture_output=True)
            assert done.returncode == status, done.stderr


def test_the_script_of_a_bfloat16_model_reads_its_samples(tmp_path):
    path = model_of(tmp_path, "(bfloat16[3] x) => (bfloat16[3] y)", "y = Mul(x, x)")
    np.save(tmp_path / "x.npy", np.array([1, 2, 3], ml_dtypes.bfloat16))
    tool("passbench", "export", path, "--inputs", tmp_path / "x.npy", "-o", tmp_path / "out")
    script = [sys.executable, tmp_path / "out/run.py"]
    printed = subprocess.run(script, capture_output=True, text=True)
    assert "bfloat16[3], starting [1 4 9]" in printed.stdout, printed.stderr


@pytest.mark.parametrize(
    ("manifest", "named"),
    [
        (None, "pipeline.toml, run.py"),
        ({"format": "passbench-export", "sha256": {"pipeline.toml": ""}}, "run.py"),
        ({"format": "other", "sha256": {"run.py": ""}}, "manifest.json, pipeline.toml, run.py"),
        ([1], "manifest.json, pipeline.toml, run.py"),
    ],
)
def test_the_command_refuses_to_overwrite_files_that_no_export_wrote(manifest, named, tmp_path):
    files = {"run.py": "print('mine')", "pipeline.toml": "# mine", "notes.txt": "mine"}
    if manifest:
        files["manifest.json"] = json.dumps(manifest)
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    command = [program("passbench"), "export", MLP, "-o", tmp_path]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 2 and f"already holds {named}, which" in " ".join(done.stderr.split())
    assert {file.name: file.read_text() for file in tmp_path.iterdir()} == files
