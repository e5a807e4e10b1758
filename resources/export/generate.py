"""Generates text with the model in this folder. What you leave out is as its configuration says.

It needs only tokenizers, and iree-base-runtime in the version that manifest.json names. A chat
template that does more than surround the message also needs transformers.
"""

import argparse
import json
import sys
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from prompts import Chat, TextStream, prompt_tokens
from run import Export, to_device, to_host
from sampling import NoToken, Settings, fault_in, new_tokens
from tokenizers import Tokenizer


class Model:
    """The cache of keys and values stays in the module, on its device."""

    def __init__(self) -> None:
        self._module, context = Export().load()
        self._device = context.config.device

    def prefill(self, tokens: Sequence[int]) -> np.ndarray:
        return self._call("prefill", tokens)

    def decode(self, token: int, position: int) -> np.ndarray:
        return self._call("decode", [token], [position])

    def _call(self, function: str, *rows: Sequence[int]) -> np.ndarray:
        arguments = (to_device(np.array([row], np.int64), self._device) for row in rows)
        logits: np.ndarray = to_host(self._module[function](*arguments), self._device)
        return logits.ravel()


def parsed_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--prompt", required=True)
    parser.add_argument("--tokens", type=int, help="the most new tokens")
    parser.add_argument("--temperature", type=float, help="0 is greedy")
    parser.add_argument("--top-k", type=int, help="0 is no limit")
    parser.add_argument("--top-p", type=float)
    parser.add_argument("--repetition-penalty", type=float, help="1 is none")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--chat", action=argparse.BooleanOptionalAction, default=True)
    parser.add_argument("--json", action="store_true", help="print the text and its tokens")
    options = parser.parse_args()
    if options.tokens is not None and options.tokens < 1:
        parser.error("The number of tokens must be positive.")
    if fault := fault_in(
        options.temperature, options.top_k, options.top_p, options.repetition_penalty, options.seed
    ):
        parser.error(fault)
    return options


def main() -> None:
    options = parsed_options()
    language = Export().manifest["language"]
    context = language["context"]
    tokenizer = Tokenizer.from_file(str(Path(__file__).with_name("tokenizer.json")))
    tokenizer.encode_special_tokens = language["splits_special_tokens"]
    template = language["chat_template"] if options.chat else None
    prompt = prompt_tokens(tokenizer, options.prompt, Chat(**template) if template else None)
    if not 0 < len(prompt) <= context:
        sys.exit(f"The prompt has {len(prompt)} tokens. The context is 1 to {context}.")
    settings = Settings(**language["settings"]).overridden(
        max_new_tokens=options.tokens,
        temperature=options.temperature,
        top_k=options.top_k,
        top_p=options.top_p,
        repetition_penalty=options.repetition_penalty,
    )
    tokens = new_tokens(Model(), prompt, settings, options.seed, context, language["refill_at"])
    if options.json:
        ids = [token for token, _ in tokens]
        print(json.dumps({"tokens": ids, "text": tokenizer.decode(ids)}))
        return
    stream = TextStream(tokenizer)
    for token, ending in tokens:
        print(stream.step(token, is_last=bool(ending)), end="", flush=True)
    print()


if __name__ == "__main__":
    try:
        main()
    except NoToken as error:
        sys.exit(str(error))
