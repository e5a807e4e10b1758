"""What to generate, with which build, and what came of it."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np

from passbench.engine.errors import InputError
from passbench.engine.machines.machine import ModuleCall
from passbench.engine.model.language import (
    CANNOT_GENERATE,
    DECODE,
    PREFILL,
    Language,
    Token,
    cannot_generate,
    not_a_language_model,
)
from passbench.engine.model.model import Entry, Model
from passbench.engine.passes.registry import ALLOCATE_CACHE
from passbench.engine.runs.calls import call_of
from passbench.engine.trace.results import Trace
from passbench.resources.export.sampling import Settings, fault_in

CACHE_STEP = f"preprocessing/{ALLOCATE_CACHE.name}"


@dataclass(frozen=True)
class Sampling:
    """What the user gives. Each that is None is as the model's `generation_config.json` says.

    A `temperature` of 0 is greedy, and any other samples.
    """

    temperature: float | None = None
    top_p: float | None = None
    seed: int = 0
    top_k: int | None = None
    repetition_penalty: float | None = None

    def __post_init__(self) -> None:
        if fault := fault_in(
            self.temperature, self.top_k, self.top_p, self.repetition_penalty, self.seed
        ):
            raise InputError(fault)


@dataclass(frozen=True)
class GenerationRequest:
    """`prompt` is a text, or its tokens. With `chat`, a text goes into any chat template.

    One that never `stops` is for timing, and takes none of the model's settings.
    """

    prompt: str | tuple[int, ...]
    tokens: int | None
    sampling: Sampling = Sampling()
    chat: bool = True
    stops: bool = True

    def settings_for(self, language: Language) -> Settings:
        return (language.settings if self.stops else Settings()).overridden(
            max_new_tokens=self.tokens,
            temperature=self.sampling.temperature,
            top_k=self.sampling.top_k,
            top_p=self.sampling.top_p,
            repetition_penalty=self.sampling.repetition_penalty,
        )


@dataclass(frozen=True)
class Generation:
    """`ending` is "stop" for the model's own end, "length" or "context"."""

    prompt: tuple[int, ...]
    tokens: tuple[Token, ...]
    text: str
    ending: str
    settings: Settings = field(default_factory=Settings)

    @property
    def ids(self) -> list[int]:
        return [token.id for token in self.tokens]

    @property
    def first_token_ms(self) -> float:
        return 1000 * self.tokens[0].seconds

    @property
    def decode_tokens_per_second(self) -> float | None:
        later = [token.seconds for token in self.tokens[1:]]
        return 1 / fmean(later) if later else None

    def as_data(self) -> dict[str, Any]:
        return {
            "text": self.text,
            "tokens": self.ids,
            "first_token_ms": self.first_token_ms,
            "decode_tokens_per_second": self.decode_tokens_per_second,
            "prompt_tokens": list(self.prompt),
            "ending": self.ending,
        }


@dataclass(frozen=True)
class LanguageBuild:
    """All that a worker needs. `context` is the tokens that this build's cache holds."""

    call: ModuleCall
    name: str
    language: Language
    context: int
    folder: Path

    @staticmethod
    def of(trace: Trace, device: str | None, threads: int | None) -> "LanguageBuild":
        model, language = trace.model, language_of(trace.model)
        call = call_of(trace, Entry(PREFILL, (), ()), (), device, threads)
        held = ALLOCATE_CACHE.settings(trace.pipeline.step(CACHE_STEP))["context"]
        context = min(held, language.context)
        return LanguageBuild(call, model.name, language, context, model.source.folder)

    @property
    def steady_context(self) -> int:
        """Up to here, a token's logits do not depend on how many others follow it."""
        return min(self.context, self.language.steady_context or self.context)

    def prefill_of(self, length: int) -> ModuleCall:
        tokens = np.array([any_tokens(length, self.language)])
        return replace(self.call, function=PREFILL, arguments=(tokens,))

    def decode_at(self, position: int) -> ModuleCall:
        arguments = np.array([any_tokens(1, self.language)]), np.array([[position]])
        return replace(self.call, function=DECODE, arguments=arguments)


def language_of(model: Model) -> Language:
    """Raises InputError, with the reason, for a model that cannot generate."""
    if model.contents.language:
        return model.contents.language
    if notes := [note for note in model.contents.notes if note.startswith(CANNOT_GENERATE)]:
        raise cannot_generate(model.name, notes[0])
    raise not_a_language_model(model.name)


def any_tokens(count: int, language: Language) -> tuple[int, ...]:
    """Seeded, for where their meaning does not matter."""
    return tuple(np.random.default_rng(0).integers(0, language.vocabulary, count).tolist())
