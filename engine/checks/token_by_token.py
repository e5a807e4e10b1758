"""Feeds `prefill` and `decode` the tokens that a language model's reference is given at once."""

import numpy as np

from passbench.engine.generation import generator
from passbench.engine.generation.generation import in_runtime
from passbench.engine.generation.requests import LanguageBuild, any_tokens, language_of
from passbench.engine.jobs.control import Control
from passbench.engine.model.arrays import Array
from passbench.engine.model.model import Entry
from passbench.engine.trace.results import Trace

TOKEN_BY_TOKEN = "token by token with the cache"
# The prompts end in a part of a tile, and the last has several blocks of keys.
_PROMPTS, _LENGTH = (2, 21, 139), 150


def arguments_of_main(entry: Entry, tokens: list[int] | tuple[int, ...]) -> tuple[Array, ...]:
    ids = np.array([tokens], np.int64)
    others = {"attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
    return tuple(others.get(tensor.name, ids) for tensor in entry.inputs)


def tokens_to_check(trace: Trace) -> tuple[int, ...]:
    context = LanguageBuild.of(trace, None, None).steady_context
    return any_tokens(min(_LENGTH, context), language_of(trace.model))


def logits_by_token(
    trace: Trace, tokens: tuple[int, ...], device: str | None, threads: int | None, control: Control
) -> Array:
    build = LanguageBuild.of(trace, device, threads)
    return in_runtime(generator.logits_by_token, build, tokens, _PROMPTS, control=control)
