"""Generates text with the model in this folder.

It needs only tokenizers, and iree-base-runtime in the version that manifest.json names.
"""

import argparse
import json
import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from run import load_module, manifest, to_device, to_host
from tokenizers import Tokenizer
from tokenizers.decoders import DecodeStream


def generate(prompt: list[int], count: int, temperature: float, seed: int) -> Iterator[int]:
    """The cache of keys and values stays in the module, on its device."""
    module, device = load_module()
    random, language = np.random.default_rng(seed), manifest["language"]
    function, arguments = "prefill", [prompt]
    for position in range(len(prompt), min(len(prompt) + count, language["context"] + 1)):
        result = module[function](*(to_device(np.array([x], np.int64), device) for x in arguments))
        logits = to_host(result, device).ravel()
        if temperature:
            logits = logits / temperature + random.gumbel(size=logits.size)
        yield (token := int(logits.argmax()))
        if token in language["stop_tokens"]:
            return
        function, arguments = "decode", [[token], [position]]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--prompt", required=True)
    parser.add_argument("--tokens", type=int, default=64)
    parser.add_argument("--temperature", type=float, default=0, help="0 is greedy")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--chat", action=argparse.BooleanOptionalAction, default=True)
    parser.add_argument("--json", action="store_true", help="print the text and its tokens")
    options, language = parser.parse_args(), manifest["language"]
    tokenizer = Tokenizer.from_file(str(Path(__file__).with_name("tokenizer.json")))
    tokenizer.no_truncation()
    tokenizer.no_padding()
    chat = options.chat and language["chat"]
    text = options.prompt.join(chat) if chat else options.prompt
    prompt = tokenizer.encode(text, add_special_tokens=not chat).ids
    if not 0 < len(prompt) <= language["context"]:
        sys.exit(f"The prompt has {len(prompt)} tokens. The context is 1 to {language['context']}.")
    tokens = generate(prompt, options.tokens, options.temperature, options.seed)
    if options.json:
        print(json.dumps({"tokens": (ids := list(tokens)), "text": tokenizer.decode(ids)}))
        return
    stream = DecodeStream(skip_special_tokens=True)
    for token in tokens:
        print(stream.step(tokenizer, token) or "", end="", flush=True)
    print()


if __name__ == "__main__":
    main()
