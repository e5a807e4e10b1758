"""The worker that generates: a compiled module, and the model's tokenizer."""

import functools
import time
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from tokenizers import Tokenizer
from tokenizers.decoders import DecodeStream

from passbench.engine.errors import InputError, ModelError, first_line
from passbench.engine.generation.requests import (
    CACHE_STEP,
    Generation,
    LanguageBuild,
    Request,
    Sampling,
)
from passbench.engine.jobs.control import Listener
from passbench.engine.model.arrays import Array
from passbench.engine.model.language import DECODE, PREFILL, TOKENIZER, Token
from passbench.engine.runs.runtime import CompiledModel
from passbench.engine.storage.files import read_text
from passbench.engine.storage.limits import GRAPH_BYTES


def generate(emit: Listener, build: LanguageBuild, requests: Sequence[Request]) -> list[Generation]:
    """Emits each Token. A first call that is not timed brings the weights into memory."""
    prompts = [_prompt_of(request, build) for request in requests]
    model = _Model(emit, build)
    model.prefill([0])
    model.decode(0, 1)
    pairs = zip(prompts, requests, strict=True)
    return [_generated(emit, model, build, prompt, request) for prompt, request in pairs]


def logits_by_token(
    emit: Listener, build: LanguageBuild, tokens: Sequence[int], prompts: Sequence[int]
) -> Array:
    """As [1, tokens, vocabulary]. It prefills anew at each of the lengths in `prompts`."""
    model, rows = _Model(emit, build), []
    for position, token in enumerate(tokens):
        is_prompt = position == 0 or position + 1 in prompts
        rows.append(
            model.prefill(tokens[: position + 1]) if is_prompt else model.decode(token, position)
        )
    return np.stack(rows)[None]


def encode(emit: Listener, build: LanguageBuild, text: str) -> list[int]:
    return list(_tokenizer(build).encode(text).ids)


class _Model:
    def __init__(self, emit: Listener, build: LanguageBuild) -> None:
        self._module = CompiledModel(emit, build.call)

    def prefill(self, tokens: Sequence[int]) -> Array:
        return self._module.call(PREFILL, np.array([tokens], np.int64))[0].ravel()

    def decode(self, token: int, position: int) -> Array:
        arguments = (np.array([[each]], np.int64) for each in (token, position))
        return self._module.call(DECODE, *arguments)[0].ravel()


def _generated(
    emit: Listener, model: _Model, build: LanguageBuild, prompt: tuple[int, ...], request: Request
) -> Generation:
    tokenizer = _tokenizer(build) if isinstance(request.prompt, str) else None
    stream, pick = DecodeStream(skip_special_tokens=True), _picker(request.sampling)
    tokens: list[Token] = []
    ending = ""
    while not ending:
        started, context = time.perf_counter(), len(prompt) + len(tokens)
        id = pick(model.decode(tokens[-1].id, context - 1) if tokens else model.prefill(prompt))
        text = (stream.step(tokenizer, id) or "") if tokenizer else ""
        tokens.append(Token(id, text, context, time.perf_counter() - started, not tokens))
        emit(tokens[-1])
        if request.stops and id in build.language.stop_tokens:
            ending = "stop"
        elif len(tokens) == request.tokens:
            ending = "length"
        elif context == build.context:
            ending = "context"
    text = tokenizer.decode([token.id for token in tokens]) if tokenizer else ""
    return Generation(prompt, tuple(tokens), text, ending)


def _picker(sampling: Sampling) -> Callable[[Array], int]:
    random = np.random.default_rng(sampling.seed)

    def pick(logits: Array) -> int:
        # NumPy takes the first NaN for the greatest.
        if not np.isfinite(logits[best := int(logits.argmax())]):
            raise ModelError("The model gives logits that are not finite. Check the build.")
        if not sampling.temperature:
            return best
        order = np.argsort(-logits) if sampling.top_p < 1 else np.arange(logits.size)
        totals = np.exp((logits[order] - np.float64(logits[best])) / sampling.temperature).cumsum()
        kept = totals[np.searchsorted(totals, sampling.top_p * totals[-1])]
        return int(order[np.searchsorted(totals, random.random() * kept, side="right")])

    return pick


def _prompt_of(request: Request, build: LanguageBuild) -> tuple[int, ...]:
    prompt, language = request.prompt, build.language
    if isinstance(prompt, str):
        chat = language.chat if request.chat else None
        # A template has the special tokens that it needs.
        text = prompt.join(chat) if chat else prompt
        text = text.encode(errors="replace").decode()
        prompt = tuple(_tokenizer(build).encode(text, add_special_tokens=not chat).ids)
    if not prompt:
        raise InputError("The prompt is empty.")
    if not 0 <= min(prompt) <= max(prompt) < language.vocabulary:
        raise InputError(
            f"The prompt has a token that is not among {build.name}'s {language.vocabulary:,}."
        )
    if len(prompt) > language.context:
        raise InputError(
            f"The prompt has {len(prompt):,} tokens, which is past {build.name}'s context of "
            f"{language.context:,}."
        )
    if len(prompt) > build.context:
        raise InputError(
            f"The prompt has {len(prompt):,} tokens, and this build's cache holds a context of "
            f"{build.context:,}. Raise the option `context` of {CACHE_STEP}."
        )
    return prompt


@functools.cache
def _tokenizer(build: LanguageBuild) -> Any:
    if not (file := build.folder / TOKENIZER).is_file():
        raise InputError(f"{build.name} has no {TOKENIZER}. Save its tokenizer into its folder.")
    text = read_text(file, GRAPH_BYTES)
    try:
        tokenizer = Tokenizer.from_str(text)
    except Exception as error:  # The library has no class of its own.
        raise InputError(
            f"The {TOKENIZER} of {build.name} is damaged: {first_line(error)}"
        ) from error
    tokenizer.no_truncation()
    tokenizer.no_padding()
    return tokenizer
