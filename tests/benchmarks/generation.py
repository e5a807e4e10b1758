"""A language model's speed beside that of other runtimes, in turns, with equal threads.

python -m tests.benchmarks.generation [--llama-cpp FOLDER] [--onnx-runtime] [--rounds N] [MODEL]

FOLDER has llama.cpp's `llama-bench` and `llama-quantize`, and needs the package `gguf`. Build them
for this CPU: conda-forge's have no AVX. `--onnx-runtime` needs the package `onnxruntime-genai`.
"""

import argparse
import json
import subprocess
import tempfile
import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from statistics import median

import numpy as np

from passbench.engine import Control, Recipe, build, close_workers, open_model
from passbench.engine.generation.generation import generate_each, generate_in_framework
from passbench.engine.generation.requests import GenerationRequest, LanguageBuild, any_tokens
from tests.benchmarks.gguf_files import write_gguf
from tests.benchmarks.onnx_generation import export_for_onnx_runtime, generate_in_onnx_runtime
from tests.models.hub import SMOL

THREADS, NEW_TOKENS = 2, 32
SHORT, PREFILL, LONG = 128, 512, 2048
LLAMA_TYPES = {"f32": "F32", "f16": "F16", "int8": "Q8_0", "int4": "Q4_0"}


def figures_of(generations):
    """In milliseconds: a token at each context, and the prefill."""
    by_length = {len(each.prompt): each for each in generations}
    found = {f"token at {n}": 1000 / each.decode_tokens_per_second for n, each in by_length.items()}
    del found[f"token at {PREFILL}"]
    return found | {"prefill": by_length[PREFILL].first_token_ms}


def llama_cpp(programs, file):
    def milliseconds(*options):
        command = [programs / "llama-bench", "-m", file, "-t", THREADS, "-r", 1, "-o", "json"]
        done = subprocess.run([*map(str, [*command, *options])], capture_output=True, check=True)
        return json.loads(done.stdout)[0]["avg_ns"] / 1e6

    token = milliseconds("-p", 0, "-n", NEW_TOKENS, "-d", SHORT) / NEW_TOKENS
    return {f"token at {SHORT}": token, "prefill": milliseconds("-p", PREFILL, "-n", 0)}


def onnx_runtime(folder, requests):
    return figures_of(generate_in_onnx_runtime(folder, requests))


def reading_time(size):
    """The limit that memory sets: the faster of two ways to read so many bytes once."""
    matrix = np.ones((size // 4096, 1024), np.float32)
    vector, times = np.ones(1024, np.float32), []
    with ThreadPoolExecutor(THREADS) as pool:
        parts = np.array_split(matrix.view(np.int32), THREADS)
        for read in (lambda: matrix @ vector, lambda: list(pool.map(np.max, parts))):
            ends = [(read(), time.perf_counter())[1] for _ in range(8)]
            times.append(1000 * median(np.diff(ends)))
    return {f"token at {SHORT}": min(times)}


def contenders_for(model, arguments, folder):
    language, contenders, last = model.contents.language, {}, []
    lengths = [n for n in (SHORT, PREFILL, LONG) if n + NEW_TOKENS <= language.context]
    requests = [
        GenerationRequest(any_tokens(n, language), NEW_TOKENS, stops=False) for n in lengths
    ]

    def ours(trace):
        last[:] = generate_each(LanguageBuild.of(trace, None, THREADS), requests, Control())
        return figures_of(last)

    for precision in arguments.precisions:
        trace = build(model, Recipe(precision=precision))
        contenders[f"Passbench {precision}"] = partial(ours, trace)
    close_workers()
    contenders["transformers f32"] = lambda: figures_of(
        generate_in_framework(model, last[:2], THREADS, Control())
    )
    for title, tokens in (("the weights in f32", SHORT), ("and the longer cache", LONG)):
        size = model.contents.weight_bytes + tokens * language.cache_bytes
        contenders[f"Reading {title}"] = partial(reading_time, size)
    if programs := arguments.llama_cpp:
        original = write_gguf(model.source.folder, folder / "original.gguf")
        for precision in arguments.precisions:
            file, type = folder / f"{precision}.gguf", LLAMA_TYPES[precision]
            command = [programs / "llama-quantize", "--pure", original, file, type]
            subprocess.run(command, capture_output=True, check=True)
            contenders[f"llama.cpp {type}"] = partial(llama_cpp, programs, file)
    if arguments.onnx_runtime:
        for precision in arguments.precisions:
            made = export_for_onnx_runtime(
                model.source.folder, precision, folder / precision, THREADS
            )
            contenders[f"ONNX Runtime {precision}"] = partial(onnx_runtime, made, requests[:2])
    return contenders


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("model", nargs="?", default=SMOL)
    parser.add_argument("--precisions", nargs="+", default=["f32", "int8", "int4"])
    parser.add_argument("--llama-cpp", type=Path)
    parser.add_argument("--onnx-runtime", action="store_true")
    parser.add_argument("--rounds", type=int, default=3)
    arguments, times = parser.parse_args(), defaultdict(list)
    with tempfile.TemporaryDirectory() as folder:
        contenders = contenders_for(open_model(arguments.model), arguments, Path(folder))
        for _ in range(arguments.rounds):
            for title, measure in contenders.items():
                for figure, milliseconds in measure().items():
                    times[figure, title].append(milliseconds)
    for (figure, title), each in sorted(times.items()):
        print(f"{figure}, {title}: {median(each):.1f} ms ({min(each):.1f} to {max(each):.1f})")


if __name__ == "__main__":
    main()
