"""What a model should compute, from something other than the build."""

import hashlib
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from passbench.engine.errors import ModelError, first_line
from passbench.engine.extras import installed
from passbench.engine.jobs.control import Control
from passbench.engine.jobs.worker import Worker, WorkerDied
from passbench.engine.model.model import Entry, Model, Source, Tensor
from passbench.engine.pipeline.recipe import Recipe
from passbench.engine.pipeline.targets import VMVX_FLAGS
from passbench.engine.runs.arrays import Array
from passbench.engine.runs.devices import default_threads
from passbench.engine.runs.running import run_arrays
from passbench.engine.runs.sources import SourceCall, framework_of
from passbench.engine.storage.cache import Cache, key_of
from passbench.engine.trace.building import attempt
from passbench.engine.trace.results import Trace

# The interpreter takes an element at a time. Past this, the next reference gets its turn.
_INTERPRETER_SECONDS = 20
# For a file of this size or more, XLA has the first turn.
_INTERPRETER_BYTES = 1 << 20
VMVX = "IREE's vmvx backend"


class ReferenceDied(ModelError):
    """It crashed or ran out of time, and is likely to do so on other inputs too."""


class Reference:
    """One way to compute a model's outputs. `close` ends its worker, until it is next asked."""

    independent = True

    def __init__(self, title: str, identity: tuple[object, ...] | None) -> None:
        """`identity` has all that decides its outputs but the inputs. Without it, none are kept."""
        self.title, self._identity = title, identity

    def outputs(self, arrays: Sequence[Array], control: Control) -> list[Array]:
        """Raises ModelError if it refuses these inputs. The time limit holds for this call."""
        limited = control.within(control.timeout)
        compute = partial(self._compute, arrays, limited)
        try:
            if self._identity is None:
                return compute()
            given = [(x.dtype.name, x.shape, hashlib.sha256(x.tobytes()).digest()) for x in arrays]
            key = key_of("expected", self.title, self._identity, given)
            return Cache.default().remembered(key, compute)
        except ModelError as error:
            kind = ReferenceDied if _died(error) or limited.expired else ModelError
            raise kind(f"{self.title}: {first_line(error)[:300]}") from error

    def close(self) -> None:
        pass

    def _compute(self, arrays: Sequence[Array], control: Control) -> list[Array]:
        raise NotImplementedError


class _InWorker(Reference):
    """It keeps its worker from call to call, since a framework takes seconds to import."""

    def __init__(
        self,
        title: str,
        identity: tuple[object, ...] | None,
        task: str,
        arguments: Callable[[Sequence[Array]], tuple[object, ...]],
        seconds: float | None = None,
    ) -> None:
        super().__init__(title, identity)
        self._task, self._arguments, self._seconds = task, arguments, seconds
        self._worker: Worker | None = None

    def close(self) -> None:
        if self._worker:
            self._worker.close()
        self._worker = None

    def _compute(self, arrays: Sequence[Array], control: Control) -> list[Array]:
        control = control.within(min(filter(None, (control.timeout, self._seconds)), default=None))
        self._worker = self._worker or Worker(yields=True)
        try:
            return list(self._worker.ask(self._task, *self._arguments(arrays), control=control))
        except WorkerDied:
            self.close()
            raise


class BuildReference(Reference):
    """Another build of the model. It shares the front end, and so hides that one's faults."""

    independent = False

    def __init__(
        self,
        title: str,
        identity: tuple[object, ...],
        build: Callable[[Control], Trace],
        entry: Entry,
        device: str | None,
    ) -> None:
        super().__init__(title, identity)
        self._build, self._entry, self._device = build, entry, device

    def _compute(self, arrays: Sequence[Array], control: Control) -> list[Array]:
        trace = self._build(control)
        return list(run_arrays(trace, self._entry, arrays, control, self._device).values())


@dataclass(frozen=True)
class Expected:
    """`title` names the reference that gave the outputs."""

    title: str
    outputs: list[Array]
    independent: bool = True


def references_for(model: Model, entry: Entry) -> list[Reference]:
    """The best first. The last is never independent, except for an ONNX model."""
    if model.contents.resumes_after:
        return []
    identity = (model.digest, entry.name)
    if model.contents.opset is not None:
        return list(_of_onnx(model.source, entry, identity))
    found: list[Reference] = []
    if framework := framework_of(model):
        versioned = (*identity, _version_of(framework.library))
        found = [_in_framework(framework.title, framework.loader, model.source, entry, versioned)]
    elif model.contents.dialect.startswith("stablehlo") and installed("jaxlib"):
        found = _of_stablehlo(model, entry, (*identity, _version_of("jaxlib")))
    on_vmvx = partial(attempt, model, Recipe(fast_flags=False, flags=VMVX_FLAGS))
    return [*found, BuildReference(VMVX, identity, on_vmvx, entry, "local-sync")]


def expected_of(model: Model, entry: Entry, arrays: Sequence[Array], control: Control) -> Expected:
    """From the first reference that runs the model. Raises ModelError if none does."""
    return _first(references_for(model, entry), arrays, control)


def expected_of_onnx(source: Source, given: dict[str, Array], control: Control) -> Expected:
    """For a file that need not declare its outputs' types."""
    entry = Entry("", tuple(Tensor(name, "", None) for name in given), ())
    return _first(list(_of_onnx(source, entry, None)), list(given.values()), control)


def no_reference(refusals: Sequence[str]) -> ModelError:
    if not refusals:
        return ModelError("No reference runs IR from the middle of a pipeline.")
    return ModelError(f"No reference runs the model. {' '.join(refusals)}")


def _first(references: list[Reference], arrays: Sequence[Array], control: Control) -> Expected:
    refusals = []
    for reference in references:
        try:
            with closing(reference):
                outputs = reference.outputs(arrays, control)
            return Expected(reference.title, outputs, reference.independent)
        except ModelError as error:
            refusals.append(str(error))
    raise no_reference(refusals)


def _of_onnx(
    source: Source, entry: Entry, identity: tuple[object, ...] | None
) -> Iterator[Reference]:
    for title, loader, library in (
        ("ONNX Runtime", "runs.frameworks:OnnxRuntime", "onnxruntime"),
        ("onnx.reference", "runs.frameworks:OnnxReference", "onnx"),
    ):
        versioned = identity and (*identity, _version_of(library))
        yield _in_framework(title, loader, source, entry, versioned)


def _in_framework(
    title: str, loader: str, source: Source, entry: Entry, identity: tuple[object, ...] | None
) -> Reference:
    def arguments(arrays: Sequence[Array]) -> tuple[object, ...]:
        named = tuple((tensor.name, x) for tensor, x in zip(entry.inputs, arrays, strict=True))
        outputs = tuple(tensor.name for tensor in entry.outputs)
        return loader, SourceCall(source, named, default_threads(), True, outputs)

    return _InWorker(title, identity, "runs.frameworks:outputs_of", arguments)


def _of_stablehlo(model: Model, entry: Entry, identity: tuple[object, ...]) -> list[Reference]:
    def arguments(arrays: Sequence[Array]) -> tuple[object, ...]:
        return model.source, entry.name, list(arrays)

    title, task = "the StableHLO interpreter", "steps.stablehlo:interpret"
    found: list[Reference] = [_InWorker(title, identity, task, arguments, _INTERPRETER_SECONDS)]
    if installed("jax"):
        found.append(_InWorker("XLA", identity, "steps.stablehlo:run_on_xla", arguments))
    with suppress(OSError):
        if Path(model.path).stat().st_size >= _INTERPRETER_BYTES:
            found.reverse()
    return found


def _version_of(library: str) -> list[str]:
    """From the names of its `.dist-info` folders, since `onnxruntime-gpu` installs it as well."""
    found = (path for folder in sys.path for path in Path(folder).glob(f"{library}[-_]*-info"))
    return [path.name for path in found]


def _died(error: BaseException) -> bool:
    return isinstance(error, WorkerDied) or isinstance(error.__cause__, WorkerDied)
