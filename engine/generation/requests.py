"""What to generate, with which build, and what came of it."""

from dataclasses import dataclass, replace
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np

from passbench.engine.errors import InputError
from passbench.engine.model.language import CANNOT_GENERATE, DECODE, PREFILL, Language, Token
from passbench.engine.model.model import Entry, Model
from passbench.engine.passes.registry import ALLOCATE_CACHE
from passbench.engine.runs.calls import Call, call_of
from passbench.engine.trace.results import Trace

CACHE_STEP = f"preprocessing/{ALLOCATE_CACHE.name}"


@dataclass(frozen=True)
class Sampling:
    """A `temperature` of 0 is greedy. Otherwise the likeliest tokens up to `top_p` take part."""

    temperature: float = 0.0
    top_p: float = 1.0
    seed: int = 0

    def __post_init__(self) -> None:
        if not (0 <= self.temperature < np.inf and 0 < self.top_p <= 1 and self.seed >= 0):
            raise InputError(
                "The temperature and the seed must not be negative, and top-p must be in (0, 1]."
            )


@dataclass(frozen=True)
class Request:
    """`prompt` is a text, or its tokens. With `chat`, a text goes into any chat template."""

    prompt: str | tuple[int, ...]
    tokens: int
    sampling: Sampling = Sampling()
    chat: bool = True
    stops: bool = True


@dataclass(frozen=True)
class Generation:
    """`ending` is "stop" for the model's own end, "length" or "context"."""

    prompt: tuple[int, ...]
    tokens: tuple[Token, ...]
    text: str
    ending: str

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

    call: Call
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

    def prefill_of(self, length: int) -> Call:
        tokens = np.array([any_tokens(length, self.language)])
        return replace(self.call, function=PREFILL, arguments=(tokens,))

    def decode_at(self, position: int) -> Call:
        arguments = np.array([any_tokens(1, self.language)]), np.array([[position]])
        return replace(self.call, function=DECODE, arguments=arguments)


def language_of(model: Model) -> Language:
    """Raises InputError, with the reason, for a model that cannot generate."""
    if model.contents.language:
        return model.contents.language
    if notes := [note for note in model.contents.notes if note.startswith(CANNOT_GENERATE)]:
        raise InputError(f"{model.name} is a language model. {notes[0]}")
    raise InputError(
        f"{model.name} is no causal language model from Hugging Face. Open one by its folder, or "
        "as hf:OWNER/NAME."
    )


def any_tokens(count: int, language: Language) -> tuple[int, ...]:
    """Seeded, for where their meaning does not matter."""
    return tuple(np.random.default_rng(0).integers(0, language.vocabulary, count).tolist())
