"""Generates with a build, and with its source framework beside it."""

from collections.abc import Callable, Sequence
from typing import TypeVar, TypeVarTuple

from passbench.engine.errors import InputError, ModelError
from passbench.engine.extras import require
from passbench.engine.frontends.registry import frontend_of
from passbench.engine.generation.in_worker import generator
from passbench.engine.generation.requests import (
    Generation,
    LanguageBuild,
    Request,
    Sampling,
    any_tokens,
)
from passbench.engine.jobs.control import Control, Listener, Note
from passbench.engine.jobs.quiet import measuring
from passbench.engine.jobs.worker import WorkerDied, call
from passbench.engine.kernels.kernel_times import KernelTime, profile
from passbench.engine.model.language import DECODE, PREFILL, Token
from passbench.engine.model.model import Model
from passbench.engine.storage import toolchains
from passbench.engine.targets.devices import default_threads
from passbench.engine.trace.results import Trace

Args = TypeVarTuple("Args")
Result = TypeVar("Result")

_CONTEXTS, _TOKENS_AT_EACH = (32, 128, 512, 1024, 2048), 9


def generate(
    trace: Trace,
    prompt: str | Sequence[int],
    tokens: int = 64,
    control: Control | None = None,
    *,
    temperature: float = 0.0,
    top_p: float = 1.0,
    seed: int = 0,
    chat: bool = True,
    device: str | None = None,
    threads: int | None = None,
) -> Generation:
    """Continue a text, or its tokens, by up to so many. The listener gets each Token."""
    given = prompt if isinstance(prompt, str) else tuple(prompt)
    request = Request(given, tokens, Sampling(temperature, top_p, seed), chat)
    return generate_each(LanguageBuild.of(trace, device, threads), [request], control or Control())[
        0
    ]


def generate_each(
    build: LanguageBuild, requests: Sequence[Request], control: Control
) -> list[Generation]:
    if any(request.tokens < 1 for request in requests):
        raise InputError("The number of tokens must be positive.")
    with measuring(control):
        generations = in_runtime(generator.generate, build, requests, control=control)
    if any(each.ending == "context" for each in generations):
        control.emit(Note(f"The text ends where the context of {build.context:,} tokens is full."))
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


def requests_by_context(build: LanguageBuild) -> list[Request]:
    """For timing alone, with prompts of several lengths."""
    lengths = sorted({min(each, build.context - _TOKENS_AT_EACH) for each in _CONTEXTS})
    prompts = (any_tokens(max(length, 1), build.language) for length in lengths)
    return [Request(prompt, _TOKENS_AT_EACH, stops=False) for prompt in prompts]


def generate_in_framework(
    model: Model, like: Sequence[Generation], threads: int | None, control: Control
) -> list[Generation]:
    """As many greedy tokens, from the same prompts, on the CPU. The listener gets each Token."""
    task = frontend_of(model).generate
    assert task
    runs: list[list[Token]] = []

    def listen(event: object) -> None:
        if isinstance(event, Token):
            if event.is_first:
                runs.append([])
            runs[-1].append(event)
        control.emit(event)

    prompts, count = [each.prompt for each in like], max(len(each.tokens) for each in like)
    with measuring(control):
        arguments = model.source, prompts, count, threads or default_threads()
        call(task, *arguments, control=control, listener=listen)
    return [Generation(p, tuple(run), "", "length") for p, run in zip(prompts, runs, strict=True)]


def profile_phases(
    trace: Trace, build: LanguageBuild, prompt: int, context: int, control: Control
) -> dict[str, list[KernelTime]]:
    """By function: for a `prompt` of that length, and for a token after `context` others."""
    calls = {
        PREFILL: build.prefill_of(prompt),
        DECODE: build.decode_at(min(context, build.context - 1)),
    }
    return {name: profile(trace, task, None, control) for name, task in calls.items()}
