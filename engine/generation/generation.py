"""Generates with a build, and with its source framework beside it."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TypeVar, TypeVarTuple

from passbench.engine.errors import InputError, ModelError
from passbench.engine.extras import require
from passbench.engine.frontends.registry import frontend_of
from passbench.engine.generation import generator
from passbench.engine.generation.requests import (
    Generation,
    GenerationRequest,
    LanguageBuild,
    Sampling,
    any_tokens,
)
from passbench.engine.jobs.control import Control, Listener, Note
from passbench.engine.jobs.quiet import measuring
from passbench.engine.jobs.worker import WorkerDied, call
from passbench.engine.kernels.kernel_times import KernelTime, profile
from passbench.engine.machines.registry import LOCAL
from passbench.engine.model.language import DECODE, PREFILL, Token
from passbench.engine.model.model import Model
from passbench.engine.storage import toolchains
from passbench.engine.trace.results import Trace
from passbench.resources.export.sampling import Settings

Args = TypeVarTuple("Args")
Result = TypeVar("Result")

_CONTEXTS, _TOKENS_AT_EACH = (32, 128, 512, 1024, 2048), 9


def generate(
    trace: Trace,
    prompt: str | Sequence[int],
    tokens: int | None = None,
    control: Control | None = None,
    *,
    temperature: float | None = None,
    top_p: float | None = None,
    seed: int = 0,
    chat: bool = True,
    device: str | None = None,
    threads: int | None = None,
    top_k: int | None = None,
    repetition_penalty: float | None = None,
) -> Generation:
    """Continue a text, or its tokens, by up to so many. The listener gets each Token.

    What is None is as the model's `generation_config.json` says.
    """
    given = prompt if isinstance(prompt, str) else tuple(prompt)
    sampling = Sampling(temperature, top_p, seed, top_k, repetition_penalty)
    build = LanguageBuild.of(trace, device, threads)
    return generate_each(
        build, [GenerationRequest(given, tokens, sampling, chat)], control or Control()
    )[0]


def generate_each(
    build: LanguageBuild, requests: Sequence[GenerationRequest], control: Control
) -> list[Generation]:
    if any(request.tokens is not None and request.tokens < 1 for request in requests):
        raise InputError("The number of tokens must be positive.")
    with measuring(control):
        generations = in_runtime(generator.generate, build, requests, control=control)
    if any(each.ending == "context" for each in generations):
        control.emit(Note(f"The text ends where the context of {build.context:,} tokens is full."))
    if build.language.not_applied and any(request.stops for request in requests):
        names = ", ".join(build.language.not_applied)
        control.emit(Note(f"These settings of generation_config.json were not applied: {names}."))
    return generations


def in_runtime(
    task: Callable[[Listener, LanguageBuild, *Args], Result],
    build: LanguageBuild,
    *args: *Args,
    control: Control,
) -> Result:
    require("tokenizers", "Generating text")
    try:
        with toolchains.using(build.call.compiler):
            return call(task, build, *args, control=control)
    except WorkerDied as death:
        raise ModelError(f"The run of {build.name} {death.cause}.") from death


def requests_by_context(build: LanguageBuild) -> list[GenerationRequest]:
    """For timing alone, with prompts of several lengths."""
    lengths = sorted({min(each, build.context - _TOKENS_AT_EACH) for each in _CONTEXTS})
    prompts = (any_tokens(max(length, 1), build.language) for length in lengths)
    return [GenerationRequest(prompt, _TOKENS_AT_EACH, stops=False) for prompt in prompts]


def generate_in_framework(
    model: Model, like: Sequence[Generation], threads: int | None, control: Control
) -> list[Generation]:
    """From the same prompts and settings, on the CPU. The listener gets each Token."""
    task = frontend_of(model).generate
    assert task
    runs: list[list[Token]] = []

    def listen(event: object) -> None:
        if isinstance(event, Token):
            if event.is_first:
                runs.append([])
            runs[-1].append(event)
        control.emit(event)

    with measuring(control):
        asked = [(each.prompt, _settings_to_repeat(each)) for each in like]
        arguments = model.source, asked, threads or LOCAL.default_threads()
        call(task, *arguments, control=control, listener=listen)
    return [
        Generation(each.prompt, tuple(run), "", "length", each.settings)
        for each, run in zip(like, runs, strict=True)
    ]


def _settings_to_repeat(generation: Generation) -> Settings:
    """For as many tokens. Other random numbers would make a sampled text stop elsewhere."""
    settings = replace(generation.settings, max_new_tokens=len(generation.tokens))
    if generation.ending != "length":
        settings = replace(settings, forced_eos_token_id=())
    return replace(settings, eos_token_id=()) if settings.do_sample else settings


def profile_phases(
    trace: Trace, build: LanguageBuild, prompt: int, context: int, control: Control
) -> dict[str, list[KernelTime]]:
    """By function: for a `prompt` of that length, and for a token after `context` others."""
    calls = {
        PREFILL: build.prefill_of(prompt),
        DECODE: build.decode_at(min(context, build.context - 1)),
    }
    return {name: profile(trace, task, None, control) for name, task in calls.items()}
