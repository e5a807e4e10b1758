"""What a chosen precision gains, and what it costs, against the model's own."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from passbench.engine.checks.cases import first_case
from passbench.engine.checks.rounded_weights import at_full_precision
from passbench.engine.checks.token_by_token import logits_by_token
from passbench.engine.compiler.diagnostics import StoredLayer
from passbench.engine.errors import InputError
from passbench.engine.generation import generator
from passbench.engine.generation.generation import in_runtime
from passbench.engine.generation.requests import LanguageBuild, any_tokens
from passbench.engine.jobs.control import Control, Progress
from passbench.engine.machines.registry import LOCAL
from passbench.engine.measuring.contenders import Contender, Workload
from passbench.engine.measuring.figures import LatencyRatio
from passbench.engine.measuring.rounds import measure
from passbench.engine.model.arrays import Array, widened
from passbench.engine.runs.calls import run_arrays
from passbench.engine.trace.building import build
from passbench.engine.trace.results import Trace
from passbench.resources import SAMPLE_TEXT

_SECONDS, _MOST_TOKENS, _CONTEXT = 3, 512, 128


@dataclass(frozen=True)
class PrecisionCost:
    """Each pair has the original's figure, and then this build's.

    `latency` is this build's over the original's, for one token of a language model. `error` is the
    RMS change of the first output over its RMS. Of its `choices` along the last axis, `agreeing`
    are the same. `inputs` says what those figures are for.
    """

    layers: tuple[StoredLayer, ...]
    bytes: tuple[int, int]
    seconds: tuple[float, float]
    latency: LatencyRatio
    error: float
    agreeing: int
    choices: int
    perplexity: tuple[float, float] | None
    inputs: str

    def rows(self) -> list[tuple[str, str, str, str]]:
        """A title, the original's figure, this build's, and the change."""
        (before, after), speed = self.bytes, self.latency
        sizes = (f"{each / 1e6:,.1f} MB" for each in self.bytes)
        times = (f"{1000 * each:,.3g} ms" for each in self.seconds)
        change = f"{speed.ratio:.2f}x" + (", within noise" if speed.is_noise else "")
        rows = [
            ("Size", *sizes, f"{after / before:.2f}x"),
            ("Latency", *times, change),
            ("Error of the output", "", f"{self.error:.2%}", ""),
        ]
        if self.choices:
            counts = (f"{each:,} of {self.choices:,}" for each in (self.choices, self.agreeing))
            rows.append(("Same top choice", *counts, f"{self.agreeing / self.choices:.1%}"))
        if self.perplexity:
            figures = (f"{each:,.2f}" for each in self.perplexity)
            rows.append(
                ("Perplexity", *figures, f"{self.perplexity[1] / self.perplexity[0] - 1:+.1%}")
            )
        return [(a, b, c, d) for a, b, c, d in rows]

    def as_data(self) -> dict[str, Any]:
        return asdict(self)


def precision_cost(
    trace: Trace,
    inputs: Mapping[str, Array] | None,
    control: Control,
    *,
    entry: str | None = None,
    device: str | None = None,
    threads: int | None = None,
) -> PrecisionCost:
    """A language model reads the first row of `inputs`, or else a passage of English."""
    trace.raise_if_failed()
    if not trace.layers or not trace.recipe.precision:
        raise InputError("No weights are compressed. Choose a precision: f16, int8 or int4.")
    control.emit(Progress("Compiling at the model's own precision"))
    original = build(trace.model, at_full_precision(trace.recipe), control.within(None))
    original.raise_if_failed()
    control.emit(Progress("Comparing with the model's own precision"))
    traces = (original, trace)
    function = trace.model.entry(entry)
    threads = threads or LOCAL.default_threads()
    arrays = first_case(trace, function, inputs).arrays
    perplexity = None
    if trace.model.contents.language:
        builds = [LanguageBuild.of(each, device, threads) for each in traces]
        tokens, title = _tokens(builds[1], arrays[0] if inputs else None, control)
        outputs = [logits_by_token(each, tokens, device, threads, control) for each in traces]
        perplexity = _perplexity(outputs[0], tokens), _perplexity(outputs[1], tokens)
        calls = [each.decode_at(min(_CONTEXT, each.context - 1)) for each in builds]
    else:
        title = "your inputs" if inputs else "generated inputs"
        results = (run_arrays(each, function, arrays, control, device, threads) for each in traces)
        outputs = [next(iter(each.values())) for each in results]
        calls = [Workload(function, arrays, threads).call(each, device) for each in traces]
    contenders = [
        Contender.of_module(name, task)
        for name, task in zip(("Original", trace.recipe.precision), calls, strict=True)
    ]
    series = measure(contenders, _SECONDS, control.quietly()).series
    theirs, ours = (np.array([sample.median for sample in each.samples]) for each in series)
    return PrecisionCost(
        trace.layers,
        (_size_of(original), _size_of(trace)),
        (float(np.median(theirs)), float(np.median(ours))),
        LatencyRatio.of(ours, theirs),
        *_changes(*outputs),
        perplexity,
        title,
    )


def _tokens(
    build: LanguageBuild, given: Array | None, control: Control
) -> tuple[tuple[int, ...], str]:
    if given is not None:
        tokens, title = given[0].tolist(), "your text"
    elif build.language.prompting.tokenizer:
        passage = SAMPLE_TEXT.read_text("utf-8")
        tokens, title = in_runtime(generator.encode, build, passage, control=control), "a passage"
    else:
        tokens, title = list(any_tokens(_CONTEXT, build.language)), "random tokens"
    if len(tokens) < 2:
        raise InputError("Perplexity needs a text of two tokens or more.")
    kept = tuple(tokens[: min(_MOST_TOKENS, build.context)])
    return kept, f"{title} of {len(kept)} tokens"


def _perplexity(logits: Array, tokens: tuple[int, ...]) -> float:
    scores = logits[0, :-1] - logits[0, :-1].max(axis=1, keepdims=True)
    chosen = scores[np.arange(len(scores)), list(tokens[1:])]
    return float(np.exp(np.mean(np.log(np.exp(scores).sum(axis=1)) - chosen)))


def _changes(before: Array, after: Array) -> tuple[float, int, int]:
    """The relative error, and how many top choices agree, of how many."""
    if before.shape != after.shape:
        return float("inf"), 0, 0
    scale = np.linalg.norm(widened(before))
    error = float(np.linalg.norm(widened(after) - before) / scale) if scale else 0.0
    if not before.ndim or before.shape[-1] < 2 or before.dtype.kind != "f":
        return error, 0, 0
    same = before.argmax(axis=-1) == after.argmax(axis=-1)
    return error, int(np.sum(same)), int(np.size(same))


def _size_of(trace: Trace) -> int:
    return sum(file.stat().st_size for file in (trace.module, trace.weights) if file)
