"""Independent answers to compare with: the stock IREE tools and ONNX Runtime."""

import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import psutil

from passbench.engine.jobs.pool import POOL
from passbench.resources import SAMPLES

FILES = Path(__file__).parent / "samples"
CNN, MLP, TWO_FUNCTIONS = (SAMPLES / n for n in ("cnn.onnx", "mlp.onnxtxt", "two_functions.mlir"))
# A small model in each format: ONNX, PyTorch, TFLite and JAX.
ONE_OF_EACH_FORMAT = (
    CNN,
    SAMPLES / "attention.pt2",
    FILES / "cnn_f32.tflite",
    FILES / "jax_cnn.mlir",
)

CPU = (
    "--iree-hal-target-device=local",
    "--iree-hal-local-target-device-backends=llvm-cpu",
    "--iree-llvmcpu-target-cpu=host",
)
FAST = ("--iree-opt-level=O3", "--iree-opt-data-tiling", "--iree-global-opt-use-im2col-for-convs")


def program(name):
    return str(Path(sys.executable).parent / name)


def with_programs_on_path():
    """The environment for a script that calls this installation's programs by name."""
    return os.environ | {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}


def tool(name, *args, cwd=None, status=0):
    done = subprocess.run([program(name), *map(str, args)], cwd=cwd, capture_output=True, text=True)
    assert done.returncode == status, done.stderr
    assert "Traceback" not in done.stderr
    # How many of these there are depends on the machine's speed.
    done.stderr = re.sub(r"(?m)^progress: .*\n", "", done.stderr)
    return done


def load_onnx(path):
    path = Path(path)
    return (
        onnx.parser.parse_model(path.read_text()) if path.suffix == ".onnxtxt" else onnx.load(path)
    )


def iree_compile(source, flags, folder):
    """The .vmfb from the stock tools."""
    if Path(source).suffix.startswith(".onnx"):
        onnx.save(load_onnx(source), folder / "stock.onnx")
        tool("iree-import-onnx", "stock.onnx", "-o", "model.mlir", cwd=folder)
        source = "model.mlir"
    tool("iree-compile", source, *flags, "-o", "stock.vmfb", cwd=folder)
    return (folder / "stock.vmfb").read_bytes()


def iree_run_module(module, function, inputs, folder, device="local-task"):
    """The first output."""
    arguments = []
    for index, array in enumerate(inputs):
        np.save(folder / f"input{index}.npy", array)
        arguments.append(f"--input=@{folder}/input{index}.npy")
    output = folder / "output.npy"
    call = (f"--module={module}", f"--function={function}", f"--device={device}")
    tool("iree-run-module", *call, *arguments, f"--output=@{output}")
    return np.load(output)


def onnx_runtime(path, inputs):
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 3
    # Without this, a product of uint8 and int8 saturates on CPUs that lack VNNI.
    options.add_session_config_entry("session.x64quantprecision", "1")
    model = load_onnx(path).SerializeToString()
    return onnxruntime.InferenceSession(model, options).run(None, inputs)


def floats(*shape, seed=1):
    return np.random.default_rng(seed).standard_normal(shape).astype(np.float32)


def assert_close(actual, expected, tolerance=1e-4):
    np.testing.assert_allclose(actual, expected, rtol=tolerance, atol=tolerance, strict=True)


def workers(parent=None):
    """The live worker processes of a process. By default, those of this one that are at work."""
    found = []
    for child in psutil.Process(parent).children():
        try:
            if "passbench.engine.jobs.child" in child.cmdline():
                found.append(child)
        except psutil.NoSuchProcess:
            continue
    return found if parent else [each for each in found if each.pid not in POOL.idle_pids]
