"""The commands that generate text, and that say what a precision costs."""

import json
from typing import Annotated, Any

import typer

from passbench import engine
from passbench.app.cli.options import Options, with_options
from passbench.app.cli.program import (
    AsJson,
    ModelPath,
    built_to_run,
    command,
    opened_to_run,
    raise_if_failed,
)
from passbench.app.cli.terminal import reporting, say, show_table
from passbench.engine.checks.precision_cost import precision_cost
from passbench.engine.generation.generation import (
    generate_each,
    generate_in_framework,
    profile_phases,
)
from passbench.engine.generation.requests import (
    Generation,
    GenerationRequest,
    LanguageBuild,
    Sampling,
    language_of,
)
from passbench.engine.jobs.control import Note
from passbench.engine.kernels.kernel_times import as_data
from passbench.engine.model.language import Token

_LISTED = 10


@command
@with_options
def generate(
    model: ModelPath,
    options: Options,
    prompt: Annotated[str, typer.Option(metavar="TEXT", help="The text to continue or answer.")],
    tokens: Annotated[
        int | None, typer.Option(metavar="N", min=1, help="The most new tokens.")
    ] = None,
    as_json: AsJson = False,
    temperature: Annotated[float | None, typer.Option(metavar="X", help="0 is greedy.")] = None,
    top_k: Annotated[
        int | None, typer.Option(metavar="N", help="How many to sample from. 0 is all.")
    ] = None,
    top_p: Annotated[
        float | None, typer.Option(metavar="X", help="The share to sample from.")
    ] = None,
    repetition_penalty: Annotated[
        float | None, typer.Option(metavar="X", help="1 is no penalty.")
    ] = None,
    seed: Annotated[int, typer.Option(metavar="N", help="For sampling.")] = 0,
    chat: Annotated[bool, typer.Option(help="Use the chat template, if there is one.")] = True,
    compare: Annotated[bool, typer.Option("--compare", help="Time PyTorch too.")] = False,
    profile: Annotated[
        bool, typer.Option("--profile", help="Time the kernels of prefill and of decode.")
    ] = False,
) -> None:
    """Compile a causal language model, and generate text with it.

    What you leave out is as the model's generation_config.json says.
    """
    sampling = Sampling(temperature, top_p, seed, top_k, repetition_penalty)
    request = GenerationRequest(prompt, tokens, sampling, chat)
    with reporting("compiling", options.timeout) as control:
        opened, recipe, device = opened_to_run(model, options, control, generates=True)
        language_of(opened)
        built = engine.build(opened, recipe, control)
    raise_if_failed(built)
    build = LanguageBuild.of(built, device, options.threads)

    def listen(event: object) -> None:
        if isinstance(event, Token) and not as_json:
            typer.echo(event.text, nl=False)
        elif isinstance(event, Note):
            say(f"\nnote: {event.text}")

    (ours,) = generate_each(build, [request], engine.Control(listen, timeout=options.timeout))
    data: dict[str, Any] = ours.as_data()
    if not as_json:
        typer.echo()
        say(_speed_of(ours))
    with reporting("measuring", options.timeout) as control:
        if compare:
            (theirs,) = generate_in_framework(opened, [ours], options.threads, control)
            data["pytorch"] = theirs.as_data()
            say(f"PyTorch: {_speed_of(theirs)}")
        context = ours.tokens[-1].context
        times = profile_phases(built, build, len(ours.prompt), context, control) if profile else {}
    if as_json:
        kernels = {phase: [*map(as_data, each)] for phase, each in times.items()}
        typer.echo(json.dumps(data | ({"kernels": kernels} if profile else {}), indent=1))
        return
    for phase, each in times.items():
        rows = [
            (k.name, f"{k.bound}{1000 * k.seconds:.3f}", f"{k.share:.0%}") for k in each[:_LISTED]
        ]
        show_table((f"Kernel of {phase}", "ms", "Share"), rows)


def _speed_of(generation: Generation) -> str:
    rate = generation.decode_tokens_per_second
    first = f"{len(generation.prompt):,} tokens of prompt in {generation.first_token_ms:,.0f} ms"
    return f"{first}, then {rate:,.1f} tokens a second." if rate else f"{first}."


@command
@with_options
def precision(model: ModelPath, options: Options, as_json: AsJson = False) -> None:
    """Say what --precision gains in size and speed, and what it costs in accuracy."""
    built, device = built_to_run(model, options)
    with reporting("comparing", options.timeout) as control:
        cost = precision_cost(
            built,
            options.arrays,
            control,
            entry=options.entry,
            device=device,
            threads=options.threads,
        )
    if as_json:
        typer.echo(json.dumps(cost.as_data(), indent=1))
        return
    worst = sorted(cost.layers, key=lambda layer: -layer.error)[:_LISTED]
    rows = [(each.name, each.precision, f"{each.count:,}", f"{each.error:.2%}") for each in worst]
    show_table(
        (f"{len(worst)} of {len(cost.layers)} layers", "Stored as", "Weights", "Error"), rows
    )
    typer.echo()
    show_table((f"On {cost.inputs}", "Original", built.recipe.precision, "Change"), cost.rows())
