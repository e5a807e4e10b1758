"""A language model in ONNX Runtime, as its own package `onnxruntime-genai` exports and runs it."""

import json
import subprocess
import sys
import time

import numpy as np

from passbench.engine.generation.requests import Generation
from passbench.engine.model.language import Token

PRECISIONS = {"f32": "fp32", "f16": "fp16", "int8": "int8", "int4": "int4"}


def export_for_onnx_runtime(source, precision, folder, threads):
    """Like ours, it has groups of 32 weights, and logits for a prompt's last token only."""
    command = [sys.executable, "-m", "onnxruntime_genai.models.builder", "-e", "cpu"]
    command += ["-i", source, "-o", folder, "-c", folder / "cache", "-p", PRECISIONS[precision]]
    command += ["--extra_options", "block_size=32", "prune_lm_head=true", "hf_token=false"]
    subprocess.run(command, stdout=subprocess.DEVNULL, check=True)
    file = folder / "genai_config.json"
    config = json.loads(file.read_text())
    config["model"]["decoder"]["session_options"]["intra_op_num_threads"] = threads
    file.write_text(json.dumps(config))
    return folder


def generate_in_onnx_runtime(folder, requests):
    """A Generation for each request. The time of its first token includes the prefill."""
    import onnxruntime_genai as genai

    model = genai.Model(str(folder))

    def generate(request):
        length = len(request.prompt) + request.tokens
        options = genai.GeneratorParams(model)
        options.set_search_options(do_sample=False, min_length=length, max_length=length)
        generator, ends = genai.Generator(model, options), [time.perf_counter()]
        generator.append_tokens(np.array(request.prompt, np.int32))
        for _ in range(request.tokens):
            generator.generate_next_token()
            ends.append(time.perf_counter())
        start = len(request.prompt)
        timed = enumerate(zip(generator.get_sequence(0)[start:], np.diff(ends), strict=True))
        tokens = (Token(int(id), "", start + n, seconds, n == 0) for n, (id, seconds) in timed)
        return Generation(request.prompt, tuple(tokens), "", "length")

    # The first calls allocate.
    generate(requests[0])
    return [generate(request) for request in requests]
