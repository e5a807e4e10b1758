"""Runs a model's folder in `transformers`, eagerly and with no export. For workers."""

import json
import time
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

import torch
import transformers

from passbench.engine.frontends.framework import OnHost, SourceCall
from passbench.engine.frontends.torch.hub.loading import Plain, load_model
from passbench.engine.frontends.torch.references import nudge_weights
from passbench.engine.jobs.control import Listener
from passbench.engine.model.arrays import Array
from passbench.engine.model.language import Prompted, Token
from passbench.engine.model.model import Source
from passbench.resources.export.sampling import Settings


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


def generate(emit: Listener, source: Source, asked: Sequence[Prompted], threads: int) -> None:
    """Emits the tokens for each prompt."""
    torch.set_num_threads(threads)
    model, _ = load_model(source)
    # The settings that come with each prompt are the only ones.
    model.generation_config = transformers.GenerationConfig()

    def run(prompt: Sequence[int], settings: Settings, emit: Listener) -> None:
        tokens = torch.tensor([prompt])
        model.generate(
            tokens,
            attention_mask=torch.ones_like(tokens),
            streamer=_Clock(emit, len(prompt)),
            pad_token_id=0,
            **_options_for(settings),
        )

    run(asked[0][0][:1], Settings(max_new_tokens=2), lambda _: None)
    for prompt, settings in asked:
        run(prompt, settings, emit)


def _options_for(settings: Settings) -> dict[str, Any]:
    """Those that differ from the defaults. The library takes lists, and no tuples."""
    given, defaults = (json.loads(json.dumps(asdict(each))) for each in (settings, Settings()))
    return {name: value for name, value in given.items() if value != defaults[name]}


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
