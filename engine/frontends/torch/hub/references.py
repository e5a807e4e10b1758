"""Runs a model's folder in `transformers`, eagerly and with no export. For workers."""

import time
from collections.abc import Sequence
from typing import Any

import torch

from passbench.engine.frontends.framework import OnHost, SourceCall
from passbench.engine.frontends.torch.hub.loading import Plain, load_model
from passbench.engine.frontends.torch.references import nudge_weights
from passbench.engine.jobs.control import Listener
from passbench.engine.model.arrays import Array
from passbench.engine.model.language import Token
from passbench.engine.model.model import Source


class Transformers(OnHost):
    def __init__(self, emit: Listener, call: SourceCall) -> None:
        torch.set_num_threads(call.threads)
        self._model = Plain(load_model(call.source)[0], [name for name, _ in call.arguments])
        nudge_weights(self._model.parameters(), call.nudge)
        self._inputs = [torch.tensor(array) for _, array in call.arguments]

    def invoke(self) -> None:
        self._outputs = self._model(*self._inputs)

    def outputs(self) -> list[Array]:
        return [each.numpy() for each in self._outputs]


def generate(
    emit: Listener, source: Source, prompts: Sequence[Sequence[int]], count: int, threads: int
) -> None:
    """Emits `count` greedy tokens for each prompt."""
    torch.set_num_threads(threads)
    model, _ = load_model(source)

    def run(prompt: Sequence[int], count: int, emit: Listener) -> None:
        tokens, clock = torch.tensor([prompt]), _Clock(emit, len(prompt))
        plain = {"do_sample": False, "num_beams": 1, "repetition_penalty": 1.0, "eos_token_id": []}
        mask = torch.ones_like(tokens)
        model.generate(
            tokens,
            attention_mask=mask,
            max_new_tokens=count,
            streamer=clock,
            pad_token_id=0,
            **plain,
        )

    run(prompts[0][:1], 2, lambda _: None)
    for prompt in prompts:
        run(prompt, count, emit)


class _Clock:
    """A streamer, which is given the prompt and then each new token."""

    def __init__(self, emit: Listener, prompt: int) -> None:
        self._emit, self._prompt, self._count = emit, prompt, -1
        self._last = time.perf_counter()

    def put(self, tokens: Any) -> None:
        if self._count >= 0:
            seconds = time.perf_counter() - self._last
            self._emit(Token(int(tokens), "", self._prompt + self._count, seconds, not self._count))
        self._count, self._last = self._count + 1, time.perf_counter()

    def end(self) -> None:
        pass
