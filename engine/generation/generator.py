"""The worker that generates: a compiled module, and the model's tokenizer."""

import time
from collections.abc import Sequence
from typing import Any

import numpy as np

from passbench.engine.errors import InputError, ModelError
from passbench.engine.generation.requests import (
    CACHE_STEP,
    Generation,
    GenerationRequest,
    LanguageBuild,
)
from passbench.engine.jobs.control import Listener
from passbench.engine.model.arrays import Array
from passbench.engine.model.language import DECODE, PREFILL, Token
from passbench.resources.export.prompts import TextStream, prompt_tokens
from passbench.resources.export.sampling import NoToken, new_tokens


def generate(
    emit: Listener, build: LanguageBuild, requests: Sequence[GenerationRequest]
) -> list[Generation]:
    """Emits each Token. A first call that is not timed brings the weights into memory."""
    tokenizers = [_tokenizer(build) if isinstance(r.prompt, str) else None for r in requests]
    prompts = [_prompt_of(*each, build) for each in zip(requests, tokenizers, strict=True)]
    model = _Model(emit, build)
    model.prefill([0])
    model.decode(0, 1)
    try:
        asked = zip(requests, prompts, tokenizers, strict=True)
        return [_generated(emit, model, build, *each) for each in asked]
    except NoToken as error:
        raise ModelError(str(error)) from error


def logits_by_token(
    emit: Listener, build: LanguageBuild, tokens: Sequence[int], prompts: Sequence[int]
) -> Array:
    """As [1, tokens, vocabulary]. It prefills anew at each of the lengths in `prompts`."""
    model, rows = _Model(emit, build), []
    for position, token in enumerate(tokens):
        is_prompt = position in (0, build.language.refill_at) or position + 1 in prompts
        rows.append(
            model.prefill(tokens[: position + 1]) if is_prompt else model.decode(token, position)
        )
    return np.stack(rows)[None]


def encode(emit: Listener, build: LanguageBuild, text: str) -> list[int]:
    return list(_tokenizer(build).encode(text).ids)


class _Model:
    def __init__(self, emit: Listener, build: LanguageBuild) -> None:
        self._module = build.call.machine.load(emit, build.call)

    def clock(self) -> float:
        """It stands still while a call is on its way to another machine, or back."""
        return time.perf_counter() - self._module.seconds_on_the_way

    def prefill(self, tokens: Sequence[int]) -> Array:
        return self._module.call(PREFILL, np.array([tokens], np.int64))[0].ravel()

    def decode(self, token: int, position: int) -> Array:
        arguments = (np.array([[each]], np.int64) for each in (token, position))
        return self._module.call(DECODE, *arguments)[0].ravel()


def _generated(
    emit: Listener,
    model: _Model,
    build: LanguageBuild,
    request: GenerationRequest,
    prompt: tuple[int, ...],
    tokenizer: Any,
) -> Generation:
    build.call.machine.refuse_to_time()
    settings = request.settings_for(build.language)
    stream = TextStream(tokenizer) if tokenizer else None
    seed = request.sampling.seed
    tokens: list[Token] = []
    started = model.clock()
    for id, ending in new_tokens(
        model, prompt, settings, seed, build.context, build.language.refill_at
    ):
        text = stream.step(id, is_last=bool(ending)) if stream else ""
        seconds = model.clock() - started
        tokens.append(Token(id, text, len(prompt) + len(tokens), seconds, not tokens))
        emit(tokens[-1])
        started = model.clock()
    text = tokenizer.decode([token.id for token in tokens]) if tokenizer else ""
    return Generation(prompt, tuple(tokens), text, ending, settings)


def _prompt_of(request: GenerationRequest, tokenizer: Any, build: LanguageBuild) -> tuple[int, ...]:
    language = build.language
    prompt = request.prompt
    if isinstance(prompt, str):
        if request.chat and (refusal := language.prompting.chat_refusal):
            raise InputError(f"{refusal.rstrip('.')}. Generate without the template.")
        chat = language.prompting.chat if request.chat else None
        prompt = tuple(prompt_tokens(tokenizer, prompt, chat))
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


def _tokenizer(build: LanguageBuild) -> Any:
    prompting = build.language.prompting
    if not prompting.tokenizer:
        raise InputError(prompting.refusal)
    return prompting.tokenizer.load(build.folder)
