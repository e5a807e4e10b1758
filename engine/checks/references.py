"""What a model should compute, from something other than the build."""

import hashlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial

from passbench.engine.cache import Cache, key_of
from passbench.engine.errors import ModelError
from passbench.engine.extras import installed
from passbench.engine.jobs.control import Control
from passbench.engine.jobs.worker import call
from passbench.engine.model.model import Entry, Model, Source
from passbench.engine.pipeline.recipe import Recipe
from passbench.engine.pipeline.targets import VMVX_FLAGS
from passbench.engine.runs.arrays import Array
from passbench.engine.runs.devices import default_threads
from passbench.engine.runs.running import run_arrays
from passbench.engine.runs.sources import SourceCall, framework_of
from passbench.engine.trace.building import attempt

# The interpreter takes an element at a time. Past this, the next reference gets its turn.
_INTERPRETER_SECONDS = 20
VMVX = "IREE's vmvx backend"

_Compute = Callable[[Control], list[Array]]


@dataclass(frozen=True)
class Expected:
    """`title` names the reference that gave the outputs."""

    title: str
    outputs: list[Array]

    @property
    def independent(self) -> bool:
        return self.title != VMVX


def expected_of(model: Model, entry: Entry, arrays: Sequence[Array], control: Control) -> Expected:
    """From the first reference that runs the model. Raises ModelError if none does."""
    if model.contents.resumes_after:
        raise ModelError("No reference runs IR from the middle of a pipeline.")
    digests = [(x.dtype.name, x.shape, hashlib.sha256(x.tobytes()).digest()) for x in arrays]
    return Cache.default().remembered(
        key_of("expected", model.digest, entry.name, digests),
        lambda: _first(_references(model, entry, arrays), control),
    )


def expected_of_onnx(source: Source, given: dict[str, Array], control: Control) -> Expected:
    """For a file that need not declare its outputs' types."""
    return _first(
        _of_onnx(SourceCall(source, tuple(given.items()), default_threads(), True)), control
    )


def _first(references: Iterator[tuple[str, _Compute]], control: Control) -> Expected:
    refusals = []
    for title, compute in references:
        try:
            return Expected(title, compute(control.within(control.timeout)))
        except ModelError as error:
            refusals.append(f"{title}: {str(error).strip().splitlines()[0][:300]}")
    raise ModelError(f"No reference runs the model. {' '.join(refusals)}")


def _references(
    model: Model, entry: Entry, arrays: Sequence[Array]
) -> Iterator[tuple[str, _Compute]]:
    named = tuple((tensor.name, x) for tensor, x in zip(entry.inputs, arrays, strict=True))
    task = SourceCall(model.source, named, default_threads(), True)
    if model.contents.opset is not None:
        yield from _of_onnx(task)
        return
    if framework := framework_of(model):
        yield framework.title, _in_framework(framework.loader, task)
    elif model.contents.dialect.startswith("stablehlo") and installed("jaxlib"):
        arguments = (model.source, entry.name, list(arrays))
        yield "the StableHLO interpreter", partial(_interpreted, arguments)
        if installed("jax"):
            yield "XLA", partial(_in_worker, "steps.stablehlo:run_on_xla", arguments)
    yield VMVX, partial(_on_vmvx, model, entry, arrays)


def _of_onnx(task: SourceCall) -> Iterator[tuple[str, _Compute]]:
    yield "ONNX Runtime", _in_framework("runs.frameworks:OnnxRuntime", task)
    yield "onnx.reference", _in_framework("runs.frameworks:OnnxReference", task)


def _in_framework(loader: str, task: SourceCall) -> _Compute:
    return partial(_in_worker, "runs.frameworks:outputs_of", (loader, task))


def _interpreted(arguments: tuple[object, ...], control: Control) -> list[Array]:
    control = control.within(min(control.timeout or _INTERPRETER_SECONDS, _INTERPRETER_SECONDS))
    return _in_worker("steps.stablehlo:interpret", arguments, control)


def _in_worker(task: str, arguments: tuple[object, ...], control: Control) -> list[Array]:
    return list(call(task, *arguments, control=control, yields=True))


def _on_vmvx(model: Model, entry: Entry, arrays: Sequence[Array], control: Control) -> list[Array]:
    trace = attempt(model, Recipe(fast_flags=False, flags=VMVX_FLAGS), control)
    return list(run_arrays(trace, entry, arrays, control, "local-sync").values())
