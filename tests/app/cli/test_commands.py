import json
import os
import pty
import shutil
import subprocess

import numpy as np
import pytest

from passbench.engine import Edit, Recipe, save_recipe
from tests.reference import (
    CPU,
    FILES,
    MLP,
    TWO_FUNCTIONS,
    assert_close,
    floats,
    iree_compile,
    onnx_runtime,
    program,
    tool,
)

DEDUPLICATE = "flow/iree-flow-deduplicate-executables"


def test_passes_lays_options_over_the_pipeline_file(tmp_path):
    save_recipe(Recipe(edits=(Edit("abi/cse", enabled=False),)), tmp_path / "p.toml")
    options = (
        "--pipeline",
        tmp_path / "p.toml",
        "--skip",
        DEDUPLICATE,
        "--until",
        "flow/symbol-dce",
    )
    steps = json.loads(tool("passbench", "passes", MLP, "--json", *options).stdout)["steps"]
    assert [(s["id"], s["name"], s["phase"]) for s in steps if not s["enabled"]] == [
        ("abi/cse", "cse", "abi"),
        (DEDUPLICATE, "iree-flow-deduplicate-executables", "flow"),
    ]
    assert steps[-1]["id"] == "flow/symbol-dce"
    assert f"[ ] {DEDUPLICATE}\n" in tool("passbench", "passes", MLP, *options).stdout


def test_compile(tmp_path):
    done = tool("passbench", "compile", TWO_FUNCTIONS, "--stock", "-o", tmp_path / "a.vmfb")
    assert (done.stdout, done.stderr) == ("", "")
    assert (tmp_path / "a.vmfb").read_bytes() == iree_compile(TWO_FUNCTIONS, CPU, tmp_path)


def test_compile_until_writes_ir_that_iree_compile_can_finish(tmp_path):
    tool(
        "passbench",
        "compile",
        MLP,
        "--stock",
        "--until",
        "flow/symbol-dce",
        "-o",
        tmp_path / "f.mlir",
    )
    assert iree_compile("f.mlir", (*CPU, "--compile-from=flow"), tmp_path)


def test_trace_writes_a_file_for_each_changed_step_and_clears_its_own_old_files(tmp_path):
    (tmp_path / "notes.txt").touch()
    for options, others in (((), {"module.vmfb"}), (("--until", "abi/cse"), set())):
        tool("passbench", "trace", MLP, "-o", tmp_path, *options)
        steps = json.loads((tmp_path / "trace.json").read_text())["steps"]
        files = {step["file"] for step in steps if step["file"]}
        assert len(files) > 10
        assert {p.name for p in tmp_path.iterdir()} == files | others | {"trace.json", "notes.txt"}
        assert all(step["state"] == "changed" for step in steps if step["file"])


@pytest.mark.parametrize(
    "where", [("--threads", "1"), ("--device", "vulkan")], ids=["cpu", "vulkan"]
)
def test_run(where, tmp_path):
    np.savez(tmp_path / "in.npz", floats(3, 4))
    files = ("--inputs", tmp_path / "in.npz", "-o", tmp_path / "out.npz")
    done = tool("passbench", "run", MLP, "--dim", "batch=3", *files, *where)
    assert done.stdout == "probabilities: float32[3, 3]\n"
    with np.load(tmp_path / "out.npz") as outputs:
        assert_close(outputs["probabilities"], onnx_runtime(MLP, {"features": floats(3, 4)})[0])


@pytest.mark.parametrize(
    ("args", "status", "message"),
    [
        (("compile", "gone.onnx"), 2, "gone.onnx: No such file"),
        (("compile", MLP, "--dim", "rows=2"), 2, "no symbolic dimension 'rows'. It has: batch"),
        (("compile", MLP, "--dim", "batch=x"), 2, "positive whole number"),
        (("compile", MLP, "--skip", "nothing"), 2, "no step 'nothing'"),
        (("compile", MLP, "--target", "tpu"), 2, "--target must be one of"),
        (("compile", MLP, "--wrong"), 2, "--wrong"),
        (("run", TWO_FUNCTIONS), 2, "Choose an entry from: matmul, scale"),
        (("compile", FILES / "unique.onnxtxt", "--stock"), 1, "crashed (SIGSEGV)"),
        (("compile", FILES / "endless_pass.mlir", "--timeout", "4"), 1, "timed out after 4 s"),
    ],
)
def test_failures_have_a_status_and_a_message_and_keep_the_old_output(
    args, status, message, tmp_path
):
    (tmp_path / "out").write_text("old")
    done = tool("passbench", *args, "-o", tmp_path / "out", status=status)
    assert message in done.stderr
    assert (done.stdout, (tmp_path / "out").read_text()) == ("", "old")


def test_the_model_is_never_the_output(tmp_path):
    model = shutil.copy(MLP, tmp_path)
    assert "model's own file" in tool("passbench", "compile", model, "-o", model, status=2).stderr


def test_a_terminal_gets_a_progress_bar(tmp_path):
    screen, terminal = pty.openpty()
    command = [program("passbench"), "compile", MLP, "--dim", "batch=77", "-o", tmp_path / "a.vmfb"]
    with subprocess.Popen(command, stderr=terminal, env=os.environ | {"TERM": "xterm"}) as process:
        os.close(terminal)
        shown = b""
        with pytest.raises(OSError):  # Linux ends a terminal with an error.
            while True:
                shown += os.read(screen, 1 << 16)
    os.close(screen)
    assert process.returncode == 0
    assert "━" in shown.decode()


def test_inspect_summarizes_a_model():
    assert "features: float32[batch, " in tool("passbench", "inspect", MLP).stdout
    found = json.loads(tool("passbench", "inspect", MLP, "--json").stdout)
    assert found["weights_bytes"] > 0 and found["functions"][0]["inputs"][0]["name"] == "features"
