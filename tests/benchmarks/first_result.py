"""The wait for a first result with an empty cache, each beside its peer, as whole processes.

python -m tests.benchmarks.first_result COMMIT [--rounds N] [CASE]...

COMMIT is the release to compare with.
"""

import argparse
import io
import os
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

from huggingface_hub import snapshot_download

from tests.benchmarks.measuring import measure
from tests.benchmarks.scaling import NODES_IN_A_LAYER, stack
from tests.benchmarks.trace import plain, report
from tests.models import hub, real_onnx, resnet
from tests.reference import program, tool
from tests.test_docs import ROOT

PROMPT = "The capital of France is"
TRANSFORMERS = """
import sys
from transformers import AutoModelForCausalLM, AutoTokenizer

tokenizer = AutoTokenizer.from_pretrained(sys.argv[1])
model = AutoModelForCausalLM.from_pretrained(sys.argv[1])
tokens = model.generate(**tokenizer(sys.argv[2], return_tensors="pt"), max_new_tokens=1)
print(tokenizer.decode(tokens[0]))
"""


def passbench(*arguments, tree=None, cache=None):
    """With today's code or that in `tree`, and a new cache unless one is given."""
    with tempfile.TemporaryDirectory() as new:
        env = os.environ | {"PASSBENCH_CACHE_DIR": str(cache or new)}
        env |= {"PYTHONPATH": str(tree)} if tree else {}
        return measure([program("passbench"), *arguments], env)


def first_token(name):
    folder = snapshot_download(name, allow_patterns=["*.json", "*.txt", "model.safetensors"])
    return "generate", folder, "--prompt", PROMPT, "--tokens", "1"


def gpt2(folder, release):
    command = first_token("openai-community/gpt2")
    with tempfile.TemporaryDirectory() as cache:
        theirs = measure([sys.executable, "-c", TRANSFORMERS, command[1], PROMPT])
        for title in ("GPT-2's first token", "The same, warm"):
            yield f"{title}, over transformers", passbench(*command, cache=cache), theirs


def smollm2(folder, release):
    command = first_token(hub.SMOL.removeprefix("hf:"))
    yield "SmolLM2's first token", passbench(*command), passbench(*command, tree=release)


def stock(folder, release):
    mlir = folder / "resnet18.mlir"
    tool("iree-import-onnx", resnet.export_onnx(folder / "resnet18.onnx"), "-o", mlir)
    traced = passbench("trace", mlir, "--stock", "-o", folder / "trace")
    yield "trace --stock, over iree-compile", traced, plain(mlir, stock=True)


def builds(folder, release):
    models = {
        "ResNet-18": resnet.export_onnx(folder / "resnet18.onnx"),
        "MiniLM": real_onnx.minilm(folder)[0],
    }
    for title, model in models.items():
        command = ("compile", model, "-o", folder / "model.vmfb")
        yield f"A build of {title}", passbench(*command), passbench(*command, tree=release)


def layers(folder, release):
    models = (stack(count * NODES_IN_A_LAYER, folder / f"{count}.onnx") for count in (100, 10))
    deep, shallow = (passbench("compile", each, "-o", folder / "model.vmfb") for each in models)
    yield "100 equal layers, over 10", deep, shallow


CASES = {each.__name__: each for each in (gpt2, smollm2, stock, builds, layers)}


def checked_out(commit, folder):
    archive = subprocess.run(["git", "archive", commit], cwd=ROOT, capture_output=True, check=True)
    with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as files:
        files.extractall(folder / "passbench", filter="data")
    subprocess.run([sys.executable, "-m", "compileall", "-q", folder], check=True)
    return folder


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("commit")
    parser.add_argument("cases", nargs="*")
    parser.add_argument("--rounds", type=int, default=3)
    given = parser.parse_intermixed_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        release = checked_out(given.commit, folder / "release")
        for case in given.cases or CASES:
            rounds = [list(CASES[case](folder, release)) for _ in range(given.rounds)]
            for rows in zip(*rounds, strict=True):
                print(rows[0][0])
                report("Its own time", [ours.seconds for _, ours, _ in rows], " s")
                report("Time", [ours.seconds / peer.seconds for _, ours, peer in rows])
                report("Peak memory", [ours.peak_bytes / peer.peak_bytes for _, ours, peer in rows])


if __name__ == "__main__":
    main()
